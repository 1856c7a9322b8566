"""Statements whose truth is known beforehand, above all the ones that are easy to get wrong."""

import re
from pathlib import Path

import mpmath
import pytest

import verify
from derivations.errors import Refusal
from numerics.precise import quadrature
from numerics.ranges import model_route
from verify.checks.statement.check import check_statement
from verify.language.quantities import theory_of
from verify.model.claim import Claim
from verify.model.options import Options

PAPERS = Path(verify.__file__).parent / "papers"


def check(holds, routes=("symbolic", "quadrature"), **fields):
    given = {
        key: fields.pop(key) for key in ("loss", "setting", "limit", "tolerance", "define") if key in fields
    }
    return check_statement(Claim("test", holds=holds, over=fields, **given), Options(routes=routes))


def thresholds(finding):
    return [float(number) for number in re.findall(r"\d+\.?\d*", finding.correction.after)]


@pytest.mark.parametrize(
    "holds",
    [
        "are(hinge) < are(logistic)",
        "are(hinge) < are(logistic) < are(squared_hinge) < 1",
        "decreasing(are(hinge), Delta) and not increasing(bayes_error, Delta)",
        "consistent(hinge) and not consistent(hinge, prior=0.6)",
        "exists(V(hinge))",
        "bayes_error > 0.04 or are(hinge) > 2*are(exponential)",
        "are(hinge, delta=Delta + 1) < are(hinge)",
        "Abs(are(hinge) - are(exponential)) < 0.23",
        "somewhere(are(hinge) < are(exponential))",
    ],
)
def test_true_statements_are_certified(holds):
    finding = check(holds, delta="[1, 4]")
    assert (finding.verdict, finding.basis) == ("confirmed", "certified")
    assert finding.route("quadrature").status == "agrees"


def test_the_value_is_the_least_margin_inside_the_interval():
    finding = check("(Delta^2 - 5)^2 + 0.25 > 0", delta="[1, 4]")
    assert float(finding.value) == pytest.approx(0.25, rel=1e-3)


def test_a_false_ordering_gets_its_threshold():
    def difference(delta):
        a = mpmath.findroot(lambda a: mpmath.npdf(a) / mpmath.ncdf(a) - delta / 2, 0)
        return mpmath.ncdf(a) - mpmath.exp(-(delta**2) / 4)

    finding = check("are(hinge) > are(exponential)", delta="[1, 4]")
    assert (finding.verdict, finding.basis) == ("refuted", "certified")
    assert finding.counterexample.setting == {"delta": "1"}
    assert float(finding.counterexample.printed) < float(finding.counterexample.true)
    assert (finding.correction.kind, finding.correction.basis) == ("range", "certified")
    assert 0 <= thresholds(finding)[0] - mpmath.findroot(difference, 2) < 1e-6


def test_existence_stops_at_the_constant_rule():
    a = mpmath.findroot(lambda a: mpmath.npdf(a) / mpmath.ncdf(a) - 2, -1)
    edge = float(1 / (1 + mpmath.ncdf(a)))
    finding = check("exists(H)", loss="hinge", setting={"delta": 2}, prior="(0, 1)")
    assert finding.verdict == "refuted"
    assert thresholds(finding) == pytest.approx([1 - edge, edge], abs=2e-7)


@pytest.mark.parametrize(
    ("holds", "delta"),
    [
        ("are(hinge) > exp(-((Delta^2 - 5)*1e5)^2)", "[1, 4]"),
        ("1/Delta > Max(0, 1 - 1e6*Abs(Delta^2 - 70))", "(0, inf)"),
        ("1 - 2*exp(-((Delta^2 - 300)*1e5)^2) > 0", "(0, inf)"),
        ("Delta^2 < 5 or Delta^2 > 5 + 1e-15", "(0, inf)"),
        ("1/(Delta^2 - 5) > -1e9", "[1, 4]"),
        ("(Delta - 7/3)^2 > 0", "[1, 4]"),
        ("Delta^2 != 2", "[1, 4]"),
        ("Delta^2 < 1e10", "(0, inf)"),
        ("Delta^2 > 1e-20", "(0, inf)"),
        ("increasing(Piecewise((Delta, Delta^2 < 5), (Delta - 0.001, True)), Delta)", "[1, 4]"),
        ("(Delta - 2.3)^2 + (prior - 0.61)^2 > 1e-8", "[1, 4]"),
        ("100*(Delta - 3.7*prior)^2 + (3*prior - 1.9)^2 > 1e-4", "[1, 4]"),
        ("are(squared) >= 1 + 1e-100", "[1, 4]"),
    ],
)
def test_a_narrow_violation_is_found(holds, delta):
    assert check(holds, delta=delta).verdict == "refuted"


def test_a_touch_that_cannot_be_told_is_undecided():
    assert check("(Delta^2 - 2)^2 > 0", delta="[1, 4]").verdict == "undecided"


@pytest.mark.parametrize(
    ("holds", "verdict"),
    [
        ("are(squared) <= 1", "confirmed"),
        ("are(squared) < 1", "refuted"),
        ("nondecreasing(are(squared), Delta)", "confirmed"),
        ("increasing(are(squared), Delta)", "refuted"),
        ("V(hinge) == V(hinge).T and are(squared) == 1", "confirmed"),
    ],
)
def test_an_equality_fails_only_a_strict_comparison(holds, verdict):
    finding = check(holds, delta="[1, 4]")
    assert finding.verdict == verdict


def test_a_margin_that_fades_is_no_equality():
    finding = check("Phi(Delta) < 1")
    assert (finding.verdict, finding.basis) == ("confirmed", "proved")
    assert check("limit_error(hinge, noise=0.1) > 0").verdict == "supported"


def test_an_end_counts_only_if_it_is_closed():
    assert check("Delta > 1", delta="(1, 4]").verdict == "confirmed"
    assert check("Delta > 1", delta="[1, 4]").correction.after == "Δ ∈ (1, 4]"


@pytest.mark.parametrize(
    ("holds", "verdict"),
    [
        ("Delta == 1.05", "confirmed"),
        ("Delta == 0.95", "refuted"),
        ("Delta < 1.05", "confirmed"),
        ("not Delta > 1.05", "confirmed"),
        ("Delta < 0.95", "refuted"),
        ("Delta != 1.15", "refuted"),
        ("increasing(-Delta/100, Delta)", "refuted"),
    ],
)
def test_tolerance(holds, verdict):
    assert check(holds, delta="[1, 1.1]", tolerance="0.1").verdict == verdict


def test_limits():
    bent = {"limit": {"k": "-inf"}, "delta": [1, 2]}
    assert check("are(huberized_hinge) >= are(squared_hinge)", **bent).verdict == "confirmed"
    assert check("are(huberized_hinge) < are(squared_hinge)", **bent).verdict == "refuted"
    assert check("log(Delta) < 1000", limit={"delta": "inf"}).verdict == "refuted"
    kink = check("(Abs(t + h) - 2*Abs(t) + Abs(t - h))/Abs(h) <= 0", limit={"h": "0"}, t="[-1, 1]")
    assert kink.correction.after == "t ∈ [-1, 0) ∪ (0, 1]"


def test_lists_and_whole_numbers():
    assert check("are(hinge) > 0.7", delta=[1, 2, 3]).correction.after == "Δ = 1; Δ = 2"
    assert check("decreasing(are(hinge), Delta)", delta=[1, 2, 3]).basis == "certified"
    dimensions = check("are(exponential) > 0.66", setting={"delta": 2, "prior": "0.75"}, p="[1, inf)")
    assert dimensions.correction.after == "p ∈ [1, 8]"


def test_consistency_is_not_granted_to_a_near_miss():
    finding = check("consistent(hinge)", setting={"delta": 2}, prior="[0.5, 0.9]")
    assert finding.correction.after == "π₊ ∈ {0.5}"


def test_what_does_not_exist_satisfies_nothing():
    scope = {"loss": "hinge", "setting": {"delta": 1}, "prior": [0.5, 0.9]}
    assert check("not V[1, 1] < 0", **scope).verdict == "refuted"
    assert check("not exists(V) or V[1, 1] > 0", **scope).verdict == "confirmed"
    assert check("somewhere(V[1, 1] < 0)", **scope).verdict == "refuted"


def test_quadrature_alone_certifies_nothing():
    finding = check("are(hinge) < 1", routes=("quadrature",), delta="[1, 4]")
    assert (finding.verdict, finding.basis, list(finding.routes)) == ("supported", "numeric", ["quadrature"])


def test_quadrature_does_not_refute_an_equality_by_its_own_error():
    holds = "1 <= are(squared) <= 1"
    assert check(holds, routes=("quadrature",), delta=["1.3", "2.7"]).verdict == "confirmed"


def test_routes_that_disagree_are_a_conflict(monkeypatch):
    moment = quadrature.score_moment
    monkeypatch.setattr(quadrature, "score_moment", lambda *arguments: moment(*arguments) * 1.000001)
    try:
        assert check("are(hinge) < 1", delta="[1.01, 1.02]").verdict == "conflict"
    finally:
        theory_of.cache_clear()


def test_an_enclosure_that_contradicts_the_points_is_a_conflict(monkeypatch):
    moment = model_route.score_moment
    monkeypatch.setattr(model_route, "score_moment", lambda *arguments: moment(*arguments) / 2)
    assert check("are(Max(0, 3 - s)) < 1", delta="[1.5, 1.6]").verdict == "conflict"


@pytest.mark.parametrize(
    ("holds", "message"),
    [
        ("are(hinge)", "Expected a condition"),
        ("increasing(Delta)", "an expression and a variable"),
        ("increasing(Delta, q)", "needs q to range"),
        ("exists(Delta) + 1 > 0", "is a statement"),
        ("Delta > 0 and somewhere(Delta > 2)", "whole statement"),
        ("V(hinge) > 0", "where a number is needed"),
    ],
)
def test_refusals(holds, message):
    with pytest.raises(Refusal, match=message):
        check(holds, delta="[1, 4]")


def test_the_errors_in_the_prose_are_found():
    only = ["*/twice-the-data", "*/svm-above-boosting", "*/smooth-above-logistic"]
    report = verify.check(PAPERS / "lee-wang" / "statements.toml", only, routes=("symbolic",), jobs=1)
    assert sorted(finding.verdict for finding in report.claims) == ["confirmed", *["refuted"] * 2]
    assert report.ok


@pytest.mark.parametrize(
    ("factor", "limit"),
    [
        ("p^(1/log(p))", "e"),
        ("(1/p)^(1/log(p))", "1/e"),
        ("exp(-p)^(1/p)", "1/e"),
        ("integral(1/p, t, 0, p)", "1"),
        ("integral(Piecewise((1, t/p > 0), (0, True)), t, 0, 1)", "1"),
        ("inv([[1/p, 0], [0, 1]])[1, 1]", "1"),
        ("(-1)^(1/p)", "1"),
        ("sqrt(-1/p)", "0"),
        ("Piecewise((1, 1/p > 0), (2, True))", "1"),
        ("Piecewise((1, p + 1 > p), (2, True))", "1"),
    ],
)
@pytest.mark.parametrize("name", ["p", "df"])
def test_an_operation_that_jumps_at_an_infinite_setting_decides_nothing(factor, limit, name):
    true = re.sub(r"\bp\b", name, f"Abs({factor} - {limit}) < bayes_error/10")
    assert check(true, setting={name: "inf", "delta": 2}).verdict == "undecided"


def test_a_case_may_name_infinite_p():
    holds = "Piecewise((1, 1/p > 1/2), (2, p < inf), (3, True)) > 2 + are(hinge)"
    assert check(holds, setting={"p": "inf", "delta": 2}).verdict == "confirmed"


def test_a_crossing_is_found_where_the_means_move_with_delta():
    assert check("bayes_error != 0.1", delta="[1, 3]", setting={"covariance": 4}).verdict == "refuted"


@pytest.mark.parametrize("power", ["((((Sigma^2)^2)^2)^2)^2", "Sigma^32", "*".join(["Sigma"] * 32)])
def test_a_faded_eigenvalue_is_not_taken_for_zero(power):
    setting = {"mu_pos": [1, 2], "mu_neg": [-1, -2], "covariance": [["0.3", "0.6"], ["0.6", "1.2001"]]}
    holds = f"are(logistic)*det({power}) <= 0"  # the determinant is 0.00003^32
    assert check(holds, setting=setting).verdict != "confirmed"


def test_a_pole_at_an_ordinary_setting_refutes():
    assert check("1/(Delta - 2) < bayes_error", setting={"delta": 2}).verdict == "refuted"


def test_an_infinite_end_does_not_let_two_infinities_be_compared():
    holds = "p*integral(phi(t), t, -inf, inf) >= 2*p"
    assert check(holds, setting={"p": "inf"}).verdict == "undecided"


@pytest.mark.parametrize(("keyword", "verdict"), [("p=p", "confirmed"), ("cov_ratio=1 + 1/p", "undecided")])
def test_a_keyword_may_pass_on_an_infinite_setting_but_not_compute_with_it(keyword, verdict):
    assert check(f"bayes_error({keyword}) > 0.1", setting={"p": "inf", "delta": 2}).verdict == verdict


@pytest.mark.parametrize("prior", ["1e-15", "1e-30", "1 - 1e-20"])
def test_the_routes_agree_on_a_rare_class(prior):
    assert check("0.1 < are(exponential) < 0.2", setting={"delta": 2, "prior": prior}).verdict == "confirmed"


@pytest.mark.parametrize("routes", [("symbolic", "quadrature"), ("quadrature",)])
def test_a_faint_endless_fall_is_no_finite_limit(routes):
    found = check("least_risk < -1", routes, loss="exp(-s) - s/10^60", setting={"eta": 1})
    assert found.verdict == ("confirmed" if "symbolic" in routes else "undecided")
