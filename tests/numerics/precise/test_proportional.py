"""The limit in which p grows with n, by both deterministic routes."""

import mpmath
import pytest

from derivations import Population, Refusal
from derivations.catalogue import examples
from numerics import asymptotics
from numerics.precise.agreement import agree

CANONICAL = Population.canonical(2)
NAMES = ("beta", "noise_energy", "limit_error", "separability_threshold")


def by_both(rule, population, kappa, ridge=0):
    first, second = (
        asymptotics(rule, population, route, 25, ridge, kappa=kappa) for route in ("symbolic", "quadrature")
    )
    assert all(agree(first.balls[name], second.balls[name], 25) for name in NAMES)
    return first


# From a separate calculation in plain mpmath.
@pytest.mark.parametrize(
    ("rule", "prior", "kappa", "ridge", "values"),
    [
        ("logistic", 0.5, 0.1, 0, "0 2.42406993451453064 1.55493097280222025 0.186936405951665342"),
        ("hinge", 0.5, 0.1, 0, "0 1.72956490662879911 0.927104126359413388 0.191132790077656266"),
        ("hinge", 0.5, 0.5, 0.05, "0 1.17695169427531409 2.09214236407427827 0.263970574076485822"),
        (
            "hinge",
            0.7,
            0.5,
            0.05,
            "0.630201995230494322 1.09098749057025672 2.01502477542043992 0.23725954385995564",
        ),
        ("dwd(q=1)", 0.5, 1, 0, "0 0.68979427082109137 1.22338885803223367 0.298343137399584778"),
    ],
)
def test_reference_values(rule, prior, kappa, ridge, values):
    found = by_both(rule, Population.canonical(2, prior), kappa, ridge)
    with mpmath.workdps(30):
        pairs = zip([*found.beta, found.noise_energy, found.limit_error], values.split(), strict=True)
        assert all(abs(value - mpmath.mpf(text)) < 1e-17 for value, text in pairs)
    assert found.basis == "certified"


def test_the_threshold_belongs_to_the_population():
    assert asymptotics("lda", CANONICAL).text("separability_threshold", 18) == "0.270267826487715856"
    # Labels that say nothing are separable from Cover's 1/2.
    assert float(asymptotics("lda", Population.canonical("1e-4")).separability_threshold) == pytest.approx(
        0.5
    )


@pytest.mark.parametrize("loss", examples())
def test_the_routes_agree_on_the_catalogue(loss):
    by_both(loss, CANONICAL, "0.001")
    by_both(loss, CANONICAL, "0.268")
    by_both(loss, Population.canonical(2, "0.7", cov_ratio=2).with_label_noise("0.1"), 10, "0.1")


@pytest.mark.parametrize(("prior", "kappa"), [(0.5, 0.1), (0.8, 0.6)])
def test_lda_has_the_classical_formula(prior, kappa):
    found = by_both("lda", Population.canonical(2, prior), kappa)
    distance = 4 + kappa / (prior * (1 - prior))
    intercept = mpmath.log(prior / (1 - prior)) + kappa * (1 / (1 - prior) - 1 / prior) / (2 * (1 - kappa))
    mean, spread = 2 / (1 - kappa), mpmath.sqrt(distance / (1 - kappa) ** 3)
    error = prior * mpmath.ncdf(-(mean + intercept) / spread) + (1 - prior) * mpmath.ncdf(
        (intercept - mean) / spread
    )
    assert float(found.limit_error) == pytest.approx(float(error), rel=1e-12)


@pytest.mark.parametrize(
    ("loss", "prior"),
    [("logistic", "1/2"), ("hinge", "1/2"), ("modified_huber", "1/2"), ("exponential", "0.9")],
)
def test_a_vanishing_kappa_gives_the_efficiency_for_endless_p(loss, prior):
    near = asymptotics(loss, Population.canonical(2, prior), digits=12, kappa="1e-9").are
    assert float(near) == pytest.approx(
        float(asymptotics(loss, Population.canonical(2, prior, "inf")).are), rel=1e-6
    )


def test_the_error_is_continuous_at_the_threshold():
    below, above = (asymptotics("logistic", CANONICAL, digits=10, kappa=k) for k in ("0.27026", "0.27028"))
    assert float(below.limit_error) == pytest.approx(float(above.limit_error), abs=2e-4)


def test_the_constant_rule_gives_way_to_enough_noise():
    skewed = Population.canonical(1, "0.9")
    constant, tilted = (by_both("hinge", skewed, kappa) for kappa in ("0.02", "0.1"))
    assert (constant.text("beta", 3), constant.noise_energy, constant.basis) == (["1.00", "0"], 0, "numeric")
    assert tilted.noise_energy > 0.2 and tilted.basis == "certified"


@pytest.mark.parametrize(
    ("rule", "kappa", "words"),
    [("lda", 1, "no inverse"), ("squared", 2, "no single minimiser"), ("dlda", 0.1, "not for dlda")],
)
def test_a_missing_limit_has_its_reason(rule, kappa, words):
    found = asymptotics(rule, CANONICAL, kappa=kappa)
    assert found.limit_error is None and words in found.reasons["limit_error"]


def test_what_belongs_to_a_fixed_p_is_null():
    found = asymptotics("hinge", CANONICAL, kappa=0.1)
    assert (found.V, found.excess_constant, found.consistent) == (None, None, None)
    assert "fixed p" in found.reasons["V"]


def test_equal_weights_divide_the_ridge():
    weighted = asymptotics("hinge", CANONICAL, kappa="0.5", ridge="0.15", weight_pos=3, weight_neg=3)
    assert weighted.text("noise_energy", 18) == "2.09214236407427827"


@pytest.mark.parametrize("rule", ["squared_hinge", "lda"])
def test_weights_and_costs_tend_to_those_of_a_fixed_p(rule):
    population = CANONICAL.with_design(weight_pos=3, weight_neg="1/2", cost_neg=2, sampling="fixed")
    near, other = (
        asymptotics(rule, population, route, 25, kappa="1e-7") for route in ("symbolic", "quadrature")
    )
    fixed = asymptotics(rule, population.with_noise_dimensions(1).with_design(sampling="random"))
    assert near.text("beta") == other.text("beta")
    assert list(near.beta) == pytest.approx(list(fixed.beta), rel=1e-5)
    assert float(near.limit_error) == pytest.approx(float(fixed.limit_error), rel=1e-5)
    assert float(near.noise_energy) == pytest.approx(1e-7 * float(fixed.noise_diagonal["V"]), rel=1e-5)


def test_weights_do_not_move_the_largest_margin():
    assert (
        asymptotics("hinge", CANONICAL, kappa=1, weight_pos=3).text("limit_error", 18)
        == "0.298343137399584778"
    )


@pytest.mark.parametrize(
    ("p", "keys"), [(5, {"kappa": 1}), (1, {"kappa": 1, "n": 9}), (1, {"kappa": 0}), ("inf", {"n": 100})]
)
def test_settings_that_exclude_each_other(p, keys):
    with pytest.raises(Refusal):
        asymptotics("hinge", Population.canonical(2, p=p), **keys)


@pytest.mark.parametrize("delta", [5, 8])
def test_lda_has_its_closed_form_for_classes_far_apart(delta):
    found = asymptotics("lda", Population.canonical(delta), kappa="0.3", digits=15)
    exact = mpmath.ncdf(-(delta**2) * mpmath.sqrt(0.7) / (2 * mpmath.sqrt(delta**2 + 1.2)))
    assert float(found.limit_error / exact) == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize(
    ("rule", "delta", "ridge"), [("Abs(1 - s)", 4, 0), ("hinge", 14, 0.1), ("hinge", 14, 0)]
)
def test_the_equations_are_solved_for_classes_far_apart(rule, delta, ridge):
    found = asymptotics(rule, Population.canonical(delta), ridge=ridge, kappa="0.3", digits=15)
    assert found.basis == "certified" and found.bayes_error < found.limit_error < 0.1
