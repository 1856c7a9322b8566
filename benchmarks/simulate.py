"""`simulate`: the engine against cvxpy and against only drawing the samples, and its growth with the work."""

import resource
import subprocess
import sys
from functools import partial

import numpy as np
from timing import best_time, duration, print_table

from derivations import Population
from numerics import simulate
from numerics.simulation.experiment import CHUNK_VALUES
from numerics.simulation.sampling import gaussians

# Each is (loss, n, p, replicates for the engine, replicates for cvxpy): a few seconds of work for both.
COMMANDS = [
    ("hinge", 100, 5, 200_000, 500),
    ("logistic", 100, 5, 200_000, 300),
    ("hinge", 1000, 5, 40_000, 150),
    ("Max(0, 1 - s)^3", 300, 8, 60_000, 150),
]
GROWTH = [(1000, 1000), (10_000, 1000), (1000, 10_000), (10_000, 10_000)]


def command_time(loss: str, n: int, p: int, replicates: int, fitter: str) -> float:
    """CPU seconds for the whole command: start-up, theory, audit and printing."""
    flags = f"--delta 2 --n {n} --p {p} --replicates {replicates} --fitter {fitter} --jobs 1 --json".split()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "verify", "simulate", "--loss", loss, *flags], check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def command_row(loss: str, n: int, p: int, many: int, few: int) -> list[object]:
    whole = command_time(loss, n, p, many, "engine")
    engine, added = whole / many, (whole - command_time(loss, n, p, 2, "engine")) / (many - 2)
    # Start-up would weigh unfairly on cvxpy's few replicates, so it is taken off that side alone.
    plain = (command_time(loss, n, p, few + 2, "cvxpy") - command_time(loss, n, p, 2, "cvxpy")) / few
    # As a study draws: with its generator, and in its chunks.
    rng, chunk = np.random.Generator(np.random.SFC64(0)), CHUNK_VALUES // (n * (p + 1))
    floor = best_time(partial(gaussians(Population.canonical(2, p=p)).draw, n, chunk, rng, True)) / chunk
    return [
        f"`{loss}`, n = {n:,}, p = {p}",
        f"{duration(engine)} ({many:,})",
        f"{duration(plain)} ({few:,})",
        f"{plain / engine:.0f}×",
        f"{engine / floor:.1f}×",
        f"{added / floor:.1f}×",
    ]


def growth_row(n: int, replicates: int) -> list[object]:
    seconds = best_time(partial(simulate, "hinge", Population.canonical(2, p=5), n, replicates, jobs=1), 1)
    return [f"{n:,}", f"{replicates:,}", duration(seconds), f"{seconds / (n * replicates) * 1e9:.0f} ns"]


def main() -> None:
    simulate("hinge", Population.canonical(2), 50, 2)
    print(
        "For each replicate (their number is in brackets): the whole command, and cvxpy's without start-up.\n"
    )
    headings = [
        "study",
        "engine",
        "`--fitter cvxpy`",
        "cvxpy ÷ engine",
        "engine ÷ drawing alone",
        "without start-up",
    ]
    print_table(headings, (command_row(*case) for case in COMMANDS))
    print("`numerics.simulate` for the hinge at p = 5, from the papers' largest sizes to ten times them:\n")
    print_table(["n", "replicates", "time", "for each point"], (growth_row(*case) for case in GROWTH))


if __name__ == "__main__":
    main()
