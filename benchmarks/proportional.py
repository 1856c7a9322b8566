"""p growing with n, against mpmath, SciPy and our own simulation: `python benchmarks/proportional.py`."""

import subprocess
import sys
import time

import mpmath
import numpy as np
import plain_proportional as plain
from losses import PRECISE, WORKING_DIGITS, cold, command, require_equal, timed
from timing import best_time, duration, print_table

from derivations.problem import Problem
from derivations.rule import read_rule
from numerics.predicted.expected import expected
from numerics.simulation.experiment import Experiment, Learner, Task, run_block
from numerics.simulation.prediction import bayes_error
from numerics.simulation.sampling import gaussians

KAPPAS, SAMPLED = "0.0025:0.25:0.0025", 60
# n, p and the ridge, at Δ = 2 and π₊ = 0.6.
SIZES = ((100, 5, 0), (200, 30, 0), (100, 300, 0.3), (2000, 100, 0.01))
PILOT_REPLICATES = 400
COMMANDS = {
    "three learning curves of 20 sizes": "loss hinge logistic exponential --p 20 --n 100:2000:100",
    "a sample size": "loss logistic --p 20 --target-excess 0.01 --routes symbolic,quadrature",
    "a best ridge": "loss hinge --p 100 --n 100 --best ridge=[0.001,100] --routes symbolic,quadrature",
}


def sweep_rows():
    """The baseline is timed at one κ, from its solution at the κ before; it is scaled up."""
    for name in ("hinge", "logistic"):
        ours, document = cold(command, "loss", name, "--kappa", KAPPAS, *PRECISE)
        before, result = document["results"][SAMPLED - 1 : SAMPLED + 1]
        with mpmath.workdps(WORKING_DIGITS):
            kappas = [mpmath.mpf(each["setting"]["kappa"]) for each in (before, result)]
            start = mpmath.mpf(before["beta"][1]), mpmath.sqrt(before["noise_energy"]), 1.5
            start = plain.limit_error(getattr(plain, name), 2, kappas[0], start)[1]
        seconds, (error, _) = timed(plain.limit_error, getattr(plain, name), 2, kappas[1], start)
        require_equal([result["limit_error"]], [error])
        theirs = seconds * len(document["results"])
        yield f"`loss {name}`, 100 values of κ", duration(ours), duration(theirs), f"{theirs / ours:.0f}×"


def simulation_time(problem, least):
    """For a standard error of 1% of the excess, scaled from a pilot run with no audit."""
    n, population = int(problem.n), gaussians(problem.population)
    task = Task(Learner(problem.rule, (float(problem.ridge),)), n, False, (), False)
    blocks = list(Experiment(population, population, n, (task,), 0, "engine").blocks(0, PILOT_REPLICATES))
    excess = np.concatenate([run_block(block)[0].error for block in blocks]) - least
    seconds = best_time(lambda: list(map(run_block, blocks)), repeats=1)
    return seconds * (100 * excess.std() / excess.mean()) ** 2 / PILOT_REPLICATES


def prediction_rows():
    for name in ("hinge", "logistic"):
        for n, p, ridge in SIZES:
            problem = Problem.at(read_rule(name), {"delta": 2, "prior": 0.6, "n": n, "p": p, "ridge": ridge})
            least, setting = bayes_error(problem.population), (getattr(plain, name), 2, 0.6, n, p, ridge)
            excess = expected(problem, least).excess
            assert abs(plain.expected_error(*setting) - least - excess) < 0.1 * excess
            ours = best_time(lambda problem=problem, least=least: expected.__wrapped__(problem, least))
            others = (
                best_time(lambda at=setting: plain.expected_error(*at), 2),
                simulation_time(problem, least),
            )
            cells = (cell for time in others for cell in (duration(time), f"{time / ours:.0f}×"))
            yield f"{name}, n = {n}, p = {p}, λ = {ridge}", duration(ours), *cells


def wall_time(*arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def command_rows():
    unit = wall_time("-c", "import sympy")
    for job, text in COMMANDS.items():
        seconds = wall_time("-m", "verify", *text.split())
        yield job, f"`{text}`", duration(seconds), f"{seconds / unit:.1f}×"


if __name__ == "__main__":
    print_table(["job, at 30 digits", "both routes", "mpmath.quad with findroot", "ratio"], sweep_rows())
    print_table(
        ["prediction", "ours", "SciPy's quad with root", "ratio", "simulation to 1%", "ratio"],
        prediction_rows(),
    )
    print_table(["job", "command", "wall time", "÷ importing SymPy"], command_rows())
