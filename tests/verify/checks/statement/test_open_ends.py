"""Statements on scopes that run further than any point that can be tested."""

import pytest

from verify.checks.runner import check_claim
from verify.model.claim import Claim
from verify.model.options import Options


def judge(holds, **fields):
    return check_claim(Claim("mine", holds=holds, **fields), Options(("symbolic",)))


@pytest.mark.parametrize(
    ("holds", "fields"),
    [
        ("V(lda)[1, 1] < 10000", {}),
        ("bayes_error > 1e-200", {}),
        ("beta(lda)[1] < 150", {}),
        ("risk(squared) > 0.0001", {}),
        ("20 - log(Delta) > 0", {}),
        ("beta(exponential)[0] < 10", {"setting": {"delta": 2}, "over": {"prior": "(0, 1)"}}),
    ],
)
def test_one_that_fails_far_out_is_not_confirmed(holds, fields):
    assert judge(holds, **fields).verdict in ("undecided", "refuted")


@pytest.mark.parametrize(
    "holds", ["bayes_error > 0", "risk(squared) > 0", "are(exponential) < 1", "1/Delta < 1 + 1/Delta"]
)
def test_a_margin_that_only_fades_is_confirmed(holds):
    assert judge(holds).verdict == "confirmed"


def test_a_witness_out_of_reach_is_not_denied():
    assert judge("somewhere(beta(lda)[1] > 150)").verdict != "refuted"


def test_a_range_stops_where_the_evidence_does():
    assert "inf" not in judge("beta(squared)[1] > 0.01").correction.after
