"""Class weights, costs and fixed class sizes: reference values, laws, and the agreement of the routes."""

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations import Component, Population, Refusal, derive
from numerics import asymptotics
from verify.checks.routes.comparison import compare_theories

canonical = Population.canonical
FACTORS = st.sampled_from(["1/3", "1", "2", "7/2"])
PRIORS = st.sampled_from(["1/5", "1/2", "2/3"])


def same(first, second):
    with mpmath.workdps(40):
        return (
            mpmath.norm(mpmath.matrix([first - second]) if not hasattr(first, "rows") else first - second)
            < 1e-25
        )


@pytest.mark.parametrize("route", ["symbolic", "quadrature"])
def test_reference_values(route):
    weighted = asymptotics("hinge", canonical(2, "0.2"), route, weight_pos=3)
    assert weighted.text("beta", 18) == ["-0.205717488784686605", "1.42835237666699549"]
    assert weighted.text("V", 18)[0][0] == "7.75660510071762285"
    lda = (
        asymptotics("lda", canonical("2.56", p=4).with_design(sampling=s), route) for s in ("fixed", "random")
    )
    assert [each.text("excess_constant", 6) for each in lda] == ["0.656241", "0.724931"]


@settings(max_examples=8)
@given(st.sampled_from(["hinge", "logistic", "exponential", "lda"]), PRIORS, FACTORS)
def test_equal_weights_change_nothing_without_a_ridge(rule, prior, weight):
    plain = canonical(2, prior, p=3)
    first, second = (
        asymptotics(rule, p) for p in (plain, plain.with_design(weight_pos=weight, weight_neg=weight))
    )
    assert all(
        same(getattr(first, name), getattr(second, name)) for name in ("beta", "V", "limit_error", "are")
    )


def test_equal_weights_divide_the_ridge():
    plain = canonical(2, "0.3", p=2)
    weighted = asymptotics("squared_hinge", plain.with_design(weight_pos=4, weight_neg=4), ridge=1)
    assert same(weighted.V, asymptotics("squared_hinge", plain, ridge="1/4").V)


@settings(max_examples=8)
@given(st.sampled_from(["logistic", "exponential", "lda"]), PRIORS, FACTORS, FACTORS)
def test_a_rule_for_the_log_odds_is_consistent_just_when_the_weights_are_the_costs(rule, prior, pos, neg):
    costly = canonical(2, prior).with_design(cost_pos=pos, cost_neg=neg)
    weighted = asymptotics(rule, costly.with_design(weight_pos=pos, weight_neg=neg))
    assert (weighted.consistent, weighted.limit_excess, weighted.basis) == (True, 0, "certified")
    assert asymptotics(rule, costly).consistent == (pos == neg)


def test_weights_that_even_out_the_priors_cure_the_constant_rule():
    rare = canonical(1, "0.1")
    constant = asymptotics("hinge", rare.with_design(weight_pos=2))
    assert (list(constant.beta), constant.text("risk", 3), constant.basis) == ([-1, 0], "0.400", "certified")
    cured = asymptotics("hinge", rare.with_design(weight_pos=9))
    assert same(cured.beta, asymptotics("hinge", canonical(1)).beta)
    assert not cured.consistent
    assert asymptotics("hinge", rare.with_design(weight_pos=9, cost_pos=9)).consistent
    assert not asymptotics("hinge", canonical(1).with_design(cost_pos=2)).consistent


@settings(max_examples=4)
@given(PRIORS, st.sampled_from(["1", "5/2"]))
def test_fixed_sizes_take_a_known_variance_from_the_logistic_intercept_alone(prior, delta):
    population = canonical(delta, prior, p=2)
    random, fixed = (asymptotics("logistic", population.with_design(sampling=s)) for s in ("random", "fixed"))
    with mpmath.workdps(40):
        share = mpmath.mpf(population.prior.p) / population.prior.q
        assert same(random.V - fixed.V, mpmath.diag([1 / (share * (1 - share)), 0]))
    assert same(random.noise_diagonal["V"], fixed.noise_diagonal["V"])


@pytest.mark.parametrize(
    "population",
    [
        canonical(2, "0.3"),
        canonical(2, "0.3", cov_ratio=3),
        Population.mixture([Component("0.3", 1, [1]), Component("0.5", -1, [-1]), Component("0.2", -1, [4])]),
    ],
)
def test_the_bayes_error_is_the_least_expected_cost(population):
    def cost(x):
        stakes = {1: 0, -1: 0}
        for c in population.components:
            stakes[c.label] += float(c.weight) * mpmath.npdf(
                x, float(c.mean[0]), float(c.covariance[0][0]) ** 0.5
            )
        return min(5 * stakes[1], 2 * stakes[-1])

    result = asymptotics("lda", population.with_design(cost_pos=5, cost_neg=2))
    assert float(result.bayes_error) == pytest.approx(
        sum(cost(k / 100) for k in range(-1200, 1200)) / 100, rel=1e-4
    )
    assert result.bayes_error <= result.best_linear_error < result.limit_error


@pytest.mark.parametrize("rule", ["hinge", "dwd(1)", "exponential", "lda"])
def test_the_routes_agree_on_every_setting_at_once(rule):
    population = canonical(3, "0.3", p=3, cov_ratio=2).with_label_noise("0.05", "0.1")
    population = population.with_design(weight_pos=2, weight_neg="3/4", cost_neg=3, sampling="fixed")
    first, second = (asymptotics(rule, population, r, 25, ridge="0.1") for r in ("symbolic", "quadrature"))
    assert first.V is not None and compare_theories(first, second).status == "agrees"


def test_the_derived_formulas_have_the_weights_and_the_fixed_sizes():
    population = canonical(2, "0.3").with_design(weight_pos=3, sampling="fixed")
    result, formulas = asymptotics("exponential", population), derive("exponential", population)
    at = dict(zip(formulas.beta, map(sympy.Float, result.beta), strict=True))
    for name in "HG":
        found = [float(entry) for entry in getattr(formulas, name).xreplace(at)]
        assert found == pytest.approx([float(entry) for entry in getattr(result, name)])


def test_an_observations_influence_has_its_weight():
    plain, weighted = (
        asymptotics("hinge", canonical(2, p).with_design(weight_pos=w)) for p, w in ((0.5, 1), (0.2, 4))
    )
    # H is 1.6 times as large.
    assert float(weighted.influence([0], 1)[0]) == pytest.approx(float(plain.influence([0], 1)[0]) * 4 / 1.6)


@pytest.mark.parametrize(
    "design", [{"weight_pos": 0}, {"cost_neg": -1}, {"weight_neg": "inf"}, {"sampling": "fix"}]
)
def test_a_bad_design_is_refused_by_name(design):
    with pytest.raises(Refusal, match=next(iter(design))):
        canonical(2).with_design(**design)
