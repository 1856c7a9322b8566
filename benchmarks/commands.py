"""Whole commands and Python calls, each in a new process, against the time of importing SymPy.

Usage: python benchmarks/commands.py
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import duration, print_table

ROOT = Path(__file__).parent.parent
REPEATS = 3

# The formulas are not among the bundled ones; the last three are wrong, and so are repaired as well.
FORMULAS = [
    "'Phi(a_star)' --quantity 'G[0, 0]' --loss hinge",
    "'6*beta[1]*(a_star*Phi(a_star) + phi(a_star))' --quantity 'H[0, 0]' --loss cubed_hinge",
    "'1/(1 + Delta^2/4)' --quantity risk --loss squared",
    "'3/2*phi(a_star)/beta[1]' --quantity 'H[0, 0]' --loss 'pinball(tau=1/2)'",
    "'2*sqrt(prior*(1 - prior))*exp(-Delta^2/8)' --quantity risk --loss exponential",
    "'Delta' --quantity 'beta[1]' --loss logistic",
    "'1/H[0, 0]' --quantity 'V[0, 0]' --loss logistic",
    "'phi(a_star)/beta[1]^2' --quantity 'H[0, 0]' --loss hinge",
    "'2*Phi(a_star) + 2*Phi(-1/beta[1] - Delta/2)' --quantity 'H[0, 0]' --loss modified_huber",
    "'Delta/2' --quantity 'beta[1]' --loss logistic",
]
COMMANDS = [
    "--help",
    "list",
    *(f"formula {formula}" for formula in FORMULAS),
    "show lee-wang/smooth-svm/are",
    "show lee-wang/appendix/huberized-svm/kappa2",
    "show lee-wang/table2/hinge/delta=2",
    "init",
    "check claims.toml",
    "loss hinge --delta 2",
    "loss hinge logistic exponential --delta 1:4:0.5",
    "simulate --loss hinge --delta 2 --p 5 --n 1000 --replicates 1000",
    "fit examples/made_up_trial.csv --label responded --loss hinge",
]

# Each call is timed first with its imports, and then again on another input.
SET_UP = "import numpy as np, derivations as d, numerics as n, verify; rng = np.random.default_rng(0)"
CALLS = [
    "d.Loss(f'Max(0, {k} - s)^3')",
    "d.derive(f'Max(0, {k} - s)^3').formulas",
    "n.asymptotics('hinge', d.Population.canonical(k))",
    "n.asymptotics('logistic', d.Population.canonical(k, 0.7, 1000))",
    "n.asymptotics('logistic', d.Population.canonical(k, 0.7, 1000), 'quadrature')",
    "n.asymptotics('hinge', d.Population.gaussian(rng.normal(size=40) / 4, [0] * 40))",
    "n.simulate('hinge', d.Population.canonical(k, p=5), 500, 1000)",
    "n.MarginClassifier('hinge').fit(x := rng.normal(size=(10000, 10)), "
    "x[:, 0] > rng.normal(size=10000)).summary()",
    "verify.check('examples/paper/claims.toml', routes='symbolic,quadrature', digits=30 + k)",
]
TIMED = "import time\n{0}\nfor k in (2, 3):\n t = time.perf_counter(); {1}; print(time.perf_counter() - t)"


def run(
    arguments: list[str], folder: str, **variables: str
) -> tuple[float, subprocess.CompletedProcess[str]]:
    environment, start = os.environ | {"PYTHONPATH": str(ROOT), **variables}, time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, done


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder) / "examples")
        floor = min(run(["-c", "import sympy"], folder)[0] for _ in range(2 * REPEATS))
        times = {'python -c "import sympy"': floor}
        for command in COMMANDS:
            arguments = ["-m", "verify", *shlex.split(command)]
            times[command] = min(
                run(arguments, folder)[0] for _ in range(1 if command == "init" else REPEATS)
            )
        times["the last, compiling the engine"] = run(arguments, folder, MARGIN_VERIFY_CACHE=folder)[0]
        rows = (
            [f"`{command}`", duration(seconds), f"{seconds / floor:.1f}×"]
            for command, seconds in times.items()
        )
        print_table(["command", "wall time", "÷ importing SymPy"], rows)
        outputs = ((call, run(["-c", TIMED.format(SET_UP, call)], folder)[1].stdout) for call in CALLS)
        calls = (
            [f"`{call}`", *(duration(float(line)) for line in output.split())] for call, output in outputs
        )
        print_table(["call, for k = 2 and then 3", "first", "second"], calls)


if __name__ == "__main__":
    main()
