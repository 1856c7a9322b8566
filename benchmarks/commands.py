"""Whole commands, each in a new process, against the time of importing SymPy.

Usage: python benchmarks/commands.py
"""

import os
import shlex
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
]


def wall_time(arguments: list[str], folder: str, repeats: int = REPEATS) -> tuple[float, int]:
    environment, times = os.environ | {"PYTHONPATH": str(ROOT)}, []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
        times.append(time.perf_counter() - start)
        if done.returncode > 1:
            raise RuntimeError(done.stderr.decode())
    return min(times), done.returncode


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        floor = wall_time(["-c", "import sympy"], folder, 2 * REPEATS)[0]
        rows = [['python -c "import sympy"', 0, duration(floor), "1×"]]
        for command in COMMANDS:
            seconds, status = wall_time(
                ["-m", "verify", *shlex.split(command)], folder, 1 if command == "init" else REPEATS
            )
            rows.append([f"`{command}`", status, duration(seconds), f"{seconds / floor:.1f}×"])
    print_table(["command", "exit status", "wall time", "÷ importing SymPy"], rows)


if __name__ == "__main__":
    main()
