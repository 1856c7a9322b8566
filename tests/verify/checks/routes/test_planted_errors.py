"""An error in any one route, or in the steps that two of them share, must end as a conflict.

Each runs in a process of its own, so that no cache holds a result from before the error or after it.
"""

import json
import subprocess
import sys

import pytest

HINGE, SMOOTH = "lee-wang/table2/hinge/delta=2", "lee-wang/table2/squared_hinge/delta=2"

DROPPED_DIRAC_TERM = """
from numerics.precise import symbolic
whole = symbolic.evaluated
# The hinge's second derivative is all Dirac term.
symbolic.evaluated = lambda moment, *rest: [form * int(k < 2) for k, form in enumerate(whole(moment, *rest))]
"""
WRONG_TRUNCATED_MOMENT = """
from derivations import gaussian
right = gaussian.partial_moment
gaussian.partial_moment = lambda order, a: right(order, a) + gaussian.phi(a) * int(order == 2) / 10**6
"""
WRONG_QUADRATURE_WEIGHT = """
from numerics.precise import quadrature
right = quadrature.score_moment
quadrature.score_moment = lambda *arguments: right(*arguments) * (10**20 + 1) / 10**20
"""
MIS_SCALED_OBJECTIVE = """
from numerics.fitting import conic
right = conic.mean_loss
conic.mean_loss = lambda *arguments, **named: 1.1 * right(*arguments, **named)
"""
WRONG_SHARED_EXCESS = """
from derivations.theory import Theory
right = Theory._excess_matrix
Theory._excess_matrix = property(lambda theory: right.fget(theory) * 2)
"""
WRONG_SHARED_EFFICIENCY = """
from derivations.theory import Theory
right = Theory.are
Theory.are = property(lambda theory: 1 / right.fget(theory))
"""


WRONG_ENVELOPE = """
from numerics.precise import {route} as route
right = route.envelope
def wrong(*arguments):
    def moments(*at):
        found = right(*arguments)(*at)
        return found._replace(square=[x * {factor} for x in found.square])
    return moments
route.envelope = wrong
"""
WRONG_SHARED_NOISE = """
from numerics.precise.proportional import ProportionalTheory
right = ProportionalTheory.noise_energy
ProportionalTheory.noise_energy = property(lambda theory: right.fget(theory) * 2)
"""
UNDER_KAPPA = ["formula", "0.2640", "--quantity", "limit_error", "--loss", "hinge"]
UNDER_KAPPA += ["--delta", "2", "--kappa", "0.5", "--ridge", "0.05"]


def run_with(error, claim, routes):
    arguments = ["all", "--only", claim] if isinstance(claim, str) else list(claim)
    arguments += ["--routes", routes, "--jobs", "1", "--json"]
    program = f"{error}\nfrom verify.commands import main\nmain({arguments!r})"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["claims"][0]


@pytest.mark.parametrize(
    ("error", "claim_id"),
    [
        (DROPPED_DIRAC_TERM, HINGE),
        (WRONG_TRUNCATED_MOMENT, SMOOTH),
        (WRONG_TRUNCATED_MOMENT, "lee-wang/smooth-svm/are"),
        (WRONG_QUADRATURE_WEIGHT, HINGE),
        (WRONG_TRUNCATED_MOMENT, UNDER_KAPPA),
        (WRONG_ENVELOPE.format(route="quadrature", factor=1.01), UNDER_KAPPA),
        (WRONG_ENVELOPE.format(route="symbolic", factor=50), UNDER_KAPPA),
    ],
    ids=[
        "Dirac term",
        "truncated moment",
        "truncated moment, in a formula",
        "quadrature",
        "envelope",
        "envelope by quadrature",
        "envelope, grossly",
    ],
)
def test_the_deterministic_routes_catch_each_other(error, claim_id):
    status, claim = run_with(error, claim_id, "symbolic,quadrature")
    assert (status, claim["verdict"]) == (3, "conflict")


@pytest.mark.parametrize(
    ("error", "claim_id"),
    [
        (MIS_SCALED_OBJECTIVE, HINGE),
        (WRONG_SHARED_EXCESS, HINGE),
        (WRONG_SHARED_EFFICIENCY, HINGE),
        (MIS_SCALED_OBJECTIVE, UNDER_KAPPA),
        (WRONG_SHARED_NOISE, UNDER_KAPPA),
    ],
    ids=["objective", "excess constant", "efficiency", "objective, under kappa", "noise energy"],
)
def test_only_the_simulation_catches_these(error, claim_id):
    status, claim = run_with(error, claim_id, "symbolic,quadrature,simulation")
    assert (status, claim["verdict"]) == (3, "conflict")
    assert [route["status"] for route in claim["routes"].values()] == ["agrees", "agrees", "disagrees"]


def test_with_no_error_all_three_agree():
    status, claim = run_with("", HINGE, "symbolic,quadrature,simulation")
    assert status == 0
    assert [route["status"] for route in claim["routes"].values()] == ["agrees"] * 3
