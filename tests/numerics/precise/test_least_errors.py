import math

import numpy as np
import pytest
from scipy import stats

from derivations import Component, Population
from derivations.errors import BadPopulation
from numerics import asymptotics
from numerics.precise import estimated_rules
from verify.checks.routes.comparison import compare_theories

UNEQUAL = Population.gaussian([1, 0], [-1, "0.5"], [[1, "0.3"], ["0.3", 2]], "0.6", covariance_neg=[2, "0.5"])
LINE = Population.mixture([Component("0.3", 1, 1), Component("0.1", 1, -4, "0.5"), Component("0.6", -1, -1)])
PLANE = Population.mixture(
    [Component("0.3", 1, [1, 1]), Component("0.1", 1, [-4, 0], "0.5"), Component("0.6", -1, [-1, 0])]
)


def on_a_grid(population):
    """The Bayes error by summing the smaller class density."""
    axis, step = np.linspace(-12, 12, 601 if population.dimension == 2 else 20001, retstep=True)
    points = np.stack(np.meshgrid(*[axis] * population.dimension), axis=-1)
    density = {1: 0, -1: 0}
    for c in population.components:
        law = stats.multivariate_normal(np.array(c.mean, float), np.array(c.covariance, float))
        density[c.label] += float(c.weight) * law.pdf(points)
    return np.minimum(density[1], density[-1]).sum() * step**population.dimension


def linear_errors(population, beta):
    def wrong(c):
        spread = np.sqrt(np.einsum("ri,ij,rj->r", beta[:, 1:], np.array(c.covariance, float), beta[:, 1:]))
        return float(c.weight) * stats.norm.cdf(-c.label * (beta @ np.array([1, *c.mean], float)) / spread)

    return sum(map(wrong, population.components))


@pytest.mark.parametrize("population", [Population.canonical(2, "0.6", 1, 3), UNEQUAL, LINE, PLANE])
def test_the_least_errors_match_brute_force(population):
    first, second = (
        asymptotics("best_linear", population, route, 20) for route in ("symbolic", "quadrature")
    )
    assert compare_theories(first, second).status != "disagrees"
    assert float(first.bayes_error) == pytest.approx(on_a_grid(population), abs=3e-5)
    rules = np.random.default_rng(0).normal(size=(50_000, 1 + population.dimension))
    assert 0 <= linear_errors(population, rules).min() - float(first.best_linear_error) < 1e-3
    own = np.array(first.beta.T.tolist(), float)
    assert linear_errors(population, own)[0] == pytest.approx(float(first.best_linear_error), rel=1e-9)


@pytest.mark.parametrize(
    "setting", [(2, "0.5", 1, 4), ("0.1", "0.5", 1, "1.01"), (20, "0.5", 2, "1.5"), (2, "0.9", 1000, "0.9")]
)
def test_the_contour_integral_is_within_its_stated_error_of_the_chi_square_formula(setting):
    population = Population.canonical(*setting)
    *estimate, log_unit = estimated_rules.bayes_error(population)
    value, error = (each * math.exp(log_unit) for each in estimate)
    assert abs(value - asymptotics("lda", population).bayes_error) < error < 1e-8 * value


def test_excess_errors_far_below_the_working_precision_still_give_a_ratio():
    population = Population.canonical("0.3", "0.1", cov_ratio=2)
    first, second = (asymptotics("exponential", population, route) for route in ("symbolic", "quadrature"))
    assert compare_theories(first, second).status != "disagrees" and first.basis == "certified"
    assert 0 < first.lda_limit_excess < 1e-15 and first.are > 0


def test_classes_with_one_mean():
    with pytest.raises(BadPopulation, match="one distribution"):
        asymptotics("hinge", Population.gaussian([0], [0]))
    wider = Population.gaussian(["0.1"], ["0.1"], cov_ratio=2)
    result = asymptotics("lda", wider)
    assert result.limit_error == 0.5 > result.best_linear_error
    assert float(result.bayes_error) == pytest.approx(on_a_grid(wider), abs=1e-6)


def test_an_estimate_states_its_error_and_shows_no_more_digits():
    result = asymptotics("hinge", PLANE)
    assert result.basis == "numeric" and "The Bayes error is within" in result.basis_reason
    assert len(result.text("bayes_error")) < 8 < 30 < len(result.text("limit_error"))


def test_a_mixture_with_a_flat_boundary_is_consistent_on_a_line_and_undecided_beyond():
    def mirrored(*rest):
        return Population.mixture([Component("1/4", y, [y * at, *rest]) for y in (1, -1) for at in (1, 3)])

    assert asymptotics("hinge", mirrored()).are_regime == "both"
    undecided = asymptotics("hinge", mirrored(0))
    assert undecided.are is None and "cannot be told" in undecided.reasons["are"]
