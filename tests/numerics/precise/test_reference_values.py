"""Values that were found apart from this code, and formulas worked by hand."""

import pickle

import mpmath
import pytest
from mpmath import mpf

from derivations import Population
from derivations.errors import BadLoss, InfiniteMoment, Refusal
from numerics import asymptotics
from verify.checks.routes.comparison import compare_theories

ROUTES = ["symbolic", "quadrature"]


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(60):
        yield


def close(value, expected, digits=29):
    return abs(value - mpf(expected)) <= abs(mpf(expected)) * mpf(10) ** -digits


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("loss", "are"),
    [
        ("hinge", "0.762171208456145810727267869400"),
        ("logistic", "0.899199018413345659423361002356"),
        ("Max(0, 1 - s)**3", "0.900951989956591692407898424572"),
        ("dwd(q=1)", "0.823622299892892089258634882499"),
        ("squared", "1"),
    ],
)
def test_efficiencies(loss, are, route):
    result = asymptotics(loss, Population.canonical(2), route)
    assert close(result.are, are)
    assert result.basis == ("certified" if route == "symbolic" else "numeric")


@pytest.mark.parametrize("route", ROUTES)
def test_the_hinges_sandwich(route):
    result = asymptotics("hinge", Population.canonical(2, p=1000), route)
    assert close(result.beta[1], "1.43396074615683805", 17)
    for name, first, second in [
        ("H", "0.265757347437453523", "0.129244108288100264"),
        ("G", "0.381085604228072905", "0.115328256790619383"),
        ("V", "5.39575202711685453", "6.90421359473677839"),
    ]:
        matrix = getattr(result, name)
        assert close(matrix[0, 0], first, 17) and close(matrix[1, 1], second, 17) and matrix[0, 1] == 0
        assert close(result.noise_diagonal[name], first, 17)
    beta = asymptotics("hinge", Population.canonical(2, "0.8"), route).beta
    assert close(beta[0], "0.932147251028843185", 17) and close(beta[1], "1.30042335609530970", 17)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("delta", "prior"), [("0.05", "0.01"), ("1.3", "0.5"), ("20", "0.99"), ("101", "0.5")]
)
def test_boosting_over_the_whole_range(delta, prior, route):
    """With β* half of Fisher's, a noise coefficient of 2β̂ has the variance exp(Δ²/4)/(π₊π₋)."""
    result = asymptotics("exponential", Population.canonical(delta, prior, "inf"), route)
    distance, both = mpf(delta), mpf(prior) * (1 - mpf(prior))
    assert close(result.beta[1], distance / 2)
    assert close(result.are, (1 + distance**2 * both) * mpmath.exp(-(distance**2) / 4))


@pytest.mark.parametrize("loss", ["logistic", "hinge", "huberized_hinge(k=-1)"])
@pytest.mark.parametrize(
    ("delta", "prior"), [("0.05", "0.5"), ("0.05", "0.01"), ("20", "0.5"), ("20", "0.99")]
)
def test_the_routes_agree_at_the_ends_of_the_range(loss, delta, prior):
    first, second = (asymptotics(loss, Population.canonical(delta, prior, 1000), route) for route in ROUTES)
    assert compare_theories(first, second).status != "disagrees" and not first.unresolved + second.unresolved
    assert len(first.text("limit_error").split("e")[0].replace(".", "").lstrip("0")) == 30
    if loss == "logistic":
        assert close(second.beta[1], delta)


@pytest.mark.parametrize(("delta", "below", "above"), [(1, "0.72406", "0.72408"), (2, "0.94518", "0.9452")])
def test_the_hinges_constant_rule_starts_at_its_threshold(delta, below, above):
    assert asymptotics("hinge", Population.canonical(delta, below)).V is not None
    result = asymptotics("hinge", Population.canonical(delta, above))
    assert result.V is None and "constant rule" in result.reasons["V"]
    assert list(result.beta) == [1, 0]
    assert close(result.limit_error, 1 - mpf(above))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("loss", "delta", "error", "cause"),
    [
        ("exp(Max(0, 1 - s)^2)", 4, InfiniteMoment, "G is infinite"),
        ("exp(exp(-s))", 2, InfiniteMoment, "risk is infinite"),
        ("Max(1 - s, 1/2 - s/2)", 2, BadLoss, "no minimiser"),
    ],
)
def test_what_diverges_is_refused(loss, delta, error, cause, route):
    with pytest.raises(error, match=cause):
        asymptotics(loss, Population.canonical(delta), route)


def test_more_digits_and_warm_starts_change_no_digit():
    near = [asymptotics("dwd(1)", Population.canonical(delta)) for delta in ("1.8", "1.9")]
    warm = asymptotics("dwd(1)", Population.canonical(2), near=near)
    fine = asymptotics("dwd(1)", Population.canonical(2), digits=60)
    assert warm.text("V") == fine.text("V", 30)
    assert len(fine.text("are")) == 62


def test_influence_is_minus_the_bread_times_the_score():
    result = pickle.loads(pickle.dumps(asymptotics("hinge", Population.canonical(2, p=2))))
    expected = [1 / result.H[0, 0], 0.5 / result.H[1, 1], 2 / result.H[0, 0]]
    assert all(map(close, result.influence([0.5, 2], 1), expected))
    assert not any(result.influence([3, 0], 1))
    with pytest.raises(Refusal, match="label"):
        result.influence([1], 0)
