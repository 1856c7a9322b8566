"""What holds of every member of a family of losses need not hold of its limit."""

import pytest

from derivations.catalogue import Definition
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

FAMILIES = {
    # Past Δ = 3.448 only the last break stops the slope, which grows with it.
    "walled": Definition("Max(0, 1 - s) - s/100 + Max(0, s - 2 - k/10^40)", {"k": "(1, inf)"}),
    # A kink at 0 leaves H singular, so only the last term keeps it regular.
    "far_bend": Definition("Max(0, c - s) - s/10 + Max(0, k - 1 - s)^2", {"c": "(-1, 2)", "k": "(-inf, 0)"}),
    "faint_bend": Definition("Max(0, c - s) - s/10 + exp(k)*s^2", {"c": "(-1, 2)", "k": "(-inf, 0)"}),
}
AT_BETA = {"delta": 2, "beta": [0, 1]}


def verdict(holds, **fields):
    claim = Claim("mine", holds=holds, definitions=FAMILIES, format_version=2, **fields)
    return run([claim], Options(routes=("symbolic",), jobs=1)).claims[0].verdict


@pytest.mark.parametrize("holds", ["beta[1] < inf", "risk > -inf", "beta[1]/k == 0"])
def test_a_minimiser_may_escape_on_part_of_the_scope(holds):
    assert verdict(holds, loss="walled", over={"delta": "[1, 4]"}, limit={"k": "inf"}) != "confirmed"


@pytest.mark.parametrize("loss", ["far_bend", "faint_bend"])
@pytest.mark.parametrize("holds", ["det(H) > 0", "V[1,1] < inf", "V[1,1]/k == 0"])
def test_a_hessian_may_become_singular(loss, holds):
    assert verdict(holds, loss=loss, setting=AT_BETA, limit={"k": "-inf"}) != "confirmed"


@pytest.mark.parametrize("fields", [{"setting": AT_BETA}, {"over": {"delta": "[1, 4]"}}])
def test_what_is_left_of_a_loss_may_be_a_loss(fields):
    holds = "V[1,1] == V(squared_hinge)[1,1]" if "over" in fields else "V[1,1] < inf"
    assert verdict(holds, loss="huberized_hinge", limit={"k": "-inf"}, **fields) == "confirmed"


@pytest.mark.parametrize("one", ["(cosh(1)^2 - sinh(1)^2)", "(log(2) + log(3))/log(6)"])
def test_a_break_that_is_no_kink_gives_no_curvature(one):
    loss = f"Piecewise((-2*s, s < 0), (-s, s < 1), (-s*{one}, True))"
    assert verdict("exists(V)", loss=loss, setting=AT_BETA) != "confirmed"
