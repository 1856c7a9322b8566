import pytest
import sympy

from derivations.loss import Loss
from derivations.properties import fisher_scale, properties

INF = float("inf")


@pytest.mark.parametrize(
    ("text", "smoothness", "strict", "bounded", "calibrated", "consistent"),
    [
        ("logistic", INF, True, True, True, True),
        ("exponential", INF, True, False, True, True),
        ("hinge", 0, False, True, True, False),
        ("squared_hinge", 1, False, False, True, False),
        ("Max(0, 1 - s)^7", 6, False, False, True, False),
        ("Max(0, 1 - s)^2.5", 2, False, False, True, False),
        ("dwd(1)", 1, False, True, True, False),
        ("squared", INF, True, False, True, False),
        ("probit", INF, True, False, True, False),
        ("phi(s) - s*Phi(-s)", INF, True, True, True, False),
        ("Max(0, 1 - s, 1 - 2*s)", 0, False, True, False, False),
        ("exp(s)", INF, True, False, False, False),
    ],
)
def test_properties(text, smoothness, strict, bounded, calibrated, consistent):
    found = properties(Loss(text))
    assert (found.smoothness, found.strictly_convex, found.bounded_slope) == (smoothness, strict, bounded)
    assert (found.calibrated, found.consistent) == (calibrated, consistent)


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("logistic", 1),
        ("log(cosh(s/2)) - s/2", 1),
        ("Piecewise((1 - s, s < 0), (exp(-s), True))", 1),
        ("exponential", sympy.S.Half),
        ("exp(-s) + log(1 + exp(-2*s))", sympy.S.Half),
        ("2^(-s)", 1 / (2 * sympy.log(2))),
        ("exp(-s) + log(1 + exp(-s))", None),
        ("logistic + 1e-30*Max(0, -50 - s)", None),
        ("huberized_hinge", None),
    ],
)
def test_fisher_scale(text, scale):
    assert fisher_scale(Loss(text)) == scale


def test_fisher_scale_in_a_free_parameter():
    assert str(fisher_scale(Loss("g*log(1 + exp(-s/g))", {"g": "(0, inf)"}))) == "g"
