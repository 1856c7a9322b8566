"""The catalogue under class weights, costs, fixed sizes and Student-t classes: do the routes agree?

With --simulation the third route runs too, which takes some minutes.
"""

import sys
import time
from collections import Counter

from timing import duration, print_table

from derivations.catalogue import examples
from derivations.problem import Problem
from derivations.rule import read_rule
from derivations.settings import changed
from numerics.precise.result import Asymptotics
from verify.checks.routes.comparison import compare_theories
from verify.checks.simulation.route import simulation_routes
from verify.commands.loss.evaluation import solve
from verify.model.options import Options

DIGITS = 25
BASE = {"delta": 2, "p": 3}
WEIGHTS, COSTS = {"prior": "0.2", "weight_pos": 3}, {"cost_pos": 4}
FIXED, STUDENT = {"sampling": "fixed"}, {"df": 7}
SETTINGS = {
    "weights": WEIGHTS,
    "costs": COSTS,
    "fixed sizes": FIXED,
    "Student-t": STUDENT,
    "weights, costs, fixed sizes": WEIGHTS | COSTS | FIXED,
    "all four": WEIGHTS | COSTS | FIXED | STUDENT,
    "all four, C = 2, noise, ridge": WEIGHTS
    | COSTS
    | FIXED
    | STUDENT
    | {"cov_ratio": 2, "noise": "0.05", "ridge": "0.1"},
    "weights, costs, fixed sizes, κ = 0.1": WEIGHTS | COSTS | FIXED | {"kappa": "0.1"},
}


def counts(statuses: list[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in sorted(Counter(statuses).items()))


def row(name: str, with_simulation: bool) -> list[str]:
    problems = [Problem.at(read_rule(rule), changed(BASE, SETTINGS[name])) for rule in (*examples(), "lda")]
    found, times = [], []
    for route in ("symbolic", "quadrature"):
        start = time.process_time()
        found.append([solve(problem, route, DIGITS) for problem in problems])
        times.append(duration((time.process_time() - start) / len(problems)))
    theories = {i: each for i, each in enumerate(found[0]) if isinstance(each, Asymptotics)}
    simulated = simulation_routes(theories, Options(jobs=1)) if with_simulation else {}
    return [
        name,
        counts([compare_theories(*pair).status for pair in zip(*found, strict=True)]),
        str(len(problems) - len(theories)),
        *times,
        counts([finding.status for finding in simulated.values()]),
    ]


if __name__ == "__main__":
    headings = ["setting", "deterministic routes", "refused by both", "symbolic", "quadrature", "simulation"]
    print_table(headings, (row(name, "--simulation" in sys.argv) for name in SETTINGS))
