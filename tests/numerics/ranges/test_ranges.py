"""Every enclosure must hold the value that the theory at a point gives, and be narrow enough to be of use."""

from fractions import Fraction

import pytest
import sympy
from flint import arb, ctx

from derivations.loss import as_loss
from derivations.problem import Problem
from numerics.precise.balls import ball, normal_cdf
from numerics.precise.route import route_named
from numerics.precise.theory import BallTheory
from numerics.ranges.swept import Sweep, swept_theory
from numerics.ranges.taylor import TooWide

T = sympy.Symbol("t", positive=True)
PLACES = [Fraction(k, 3) for k in range(-3, 4)]
STEP = Fraction(1, 10**12)
FUNCTIONS = {
    "exp": lambda x: (-x * x).exp(),
    "log": lambda x: (1 + x * x).log() / x,
    "powers": lambda x: x**-3 + x ** arb(0.3) + 2**x + x.sqrt(),
    "Phi": lambda x: normal_cdf(3 * x - 4),
    "others": lambda x: x.tanh() - x.atan() * x.cosh() + x.sinh().log1p(),
}


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def exactly(number):
    return ball(sympy.Rational(number))


def assert_encloses(model, sweep, truth):
    for u in PLACES:
        assert model.polynomial(exactly(u)).overlaps(truth(sweep.centre + sweep.radius * u))


def slope_of(function):
    """A central difference, with room for its own error."""
    return lambda t: (function(t + STEP) - function(t - STEP)) / exactly(2 * STEP) + arb(0, 1e-18)


@pytest.mark.parametrize("radius", [Fraction(1, 2), Fraction(1, 16)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_model_holds_its_function_and_its_slope(name, radius):
    function, sweep = FUNCTIONS[name], Sweep(T, Fraction(3, 2), radius, sloped=True)
    model = function(sweep.model(T))
    assert_encloses(model.value, sweep, lambda t: function(exactly(t)))
    assert_encloses(model.slope, sweep, slope_of(lambda t: function(exactly(t))))
    assert radius > 0.1 or model.value.error < 1e-9


def test_the_remainder_is_needed():
    sweep = Sweep(T, Fraction(3, 2), Fraction(1, 2))
    bare = FUNCTIONS["exp"](sweep.model(T)).without_error()
    assert not bare.polynomial(arb(1)).overlaps(FUNCTIONS["exp"](arb(2)))


def test_a_pole_in_the_interval_gives_no_model():
    with pytest.raises(TooWide):
        1 / (Sweep(T, Fraction(1), Fraction(1, 4)).model(T) - arb(1.2))


@pytest.mark.parametrize(
    ("loss", "key", "centre", "radius", "setting", "quantity"),
    [
        ("hinge", "delta", "2", "1/8", {}, "are"),
        ("hinge", "delta", "2", "1/8", {}, "a_star"),
        ("logistic", "delta", "9/8", "1/16", {}, "are"),
        ("logistic", "prior", "3/4", "1/32", {"delta": 2, "p": "inf"}, "are"),
        ("dwd(q=1)", "delta", "2", "1/16", {"p": 3}, "excess_constant"),
        ("exponential", "cov_ratio", "2", "1/8", {"delta": 2}, "limit_error"),
        ("huberized_hinge(k=0)", "prior", "7/8", "1/128", {"delta": 2}, "limit_excess"),
        ("squared_hinge", "noise", "1/8", "1/64", {"delta": 2}, "excess_constant"),
        ("hinge", "ridge", "1/2", "1/16", {"mu_pos": [1, 1], "mu_neg": [0, -1]}, "risk"),
    ],
)
def test_a_swept_quantity_holds_the_values_at_points(loss, key, centre, radius, setting, quantity):
    def posed(value):
        return Problem.at(as_loss(loss), setting | {key: value})

    def truth(value):
        return BallTheory(posed(value), route_named("symbolic"), 110).get(quantity)

    sweep = Sweep(T, Fraction(centre), Fraction(radius), sloped=True)
    model = swept_theory(posed(T), posed(sweep.centre), sweep).get(quantity)
    assert_encloses(model.value, sweep, truth)
    assert_encloses(model.slope, sweep, slope_of(truth))
    assert model.value.error < 1e-6


def test_no_minimiser_is_enclosed_across_the_threshold_of_the_constant_rule():
    sweep, hinge = Sweep(T, Fraction(72, 100), Fraction(1, 100)), as_loss("hinge")
    posed = [Problem.at(hinge, {"delta": 1, "prior": prior}) for prior in (T, sweep.centre)]
    with pytest.raises(TooWide):
        swept_theory(*posed, sweep).get("beta")
