import numpy as np
import pytest
from scipy.stats import norm

from derivations.errors import Refusal
from derivations.population import Population
from numerics.simulation.sampling import draw, gaussians

UNEQUAL = Population.gaussian(
    [1, 0], [-1, "0.5"], [[2, 1], [1, 1]], "0.3", covariance_neg=[1, 3], cov_ratio=2, p=3
)


def test_each_class_has_its_share_mean_and_covariance():
    x, y = draw(UNEQUAL, 400_000, 1, np.random.default_rng(0))
    positive, negative = x[0][:, y[0] > 0], x[0][:, y[0] < 0]
    assert (y > 0).mean() == pytest.approx(0.3, abs=0.004)
    assert positive.mean(axis=1) == pytest.approx([1, 0, 0], abs=0.02)
    assert negative.mean(axis=1) == pytest.approx([-1, 0.5, 0], abs=0.02)
    assert np.cov(positive) == pytest.approx(np.array([[2, 1, 0], [1, 1, 0], [0, 0, 1]]), abs=0.04)
    assert np.cov(negative) == pytest.approx(np.diag([2, 6, 2]), abs=0.07)


def test_class_counts_are_binomial():
    _, y = draw(Population.canonical(2), 100, 4000, np.random.default_rng(0))
    assert (y > 0).sum(axis=1).var() == pytest.approx(25, rel=0.1)


def test_label_noise_flips_the_labels_of_the_same_points():
    clean = Population.canonical(2, p=2)
    x, y = draw(clean, 50_000, 1, np.random.default_rng(0))
    noisy_x, noisy_y = draw(clean.with_label_noise("0.2"), 50_000, 1, np.random.default_rng(0))
    assert np.array_equal(x, noisy_x)
    assert (y != noisy_y).mean() == pytest.approx(0.2, abs=0.01)


def test_the_exact_error_is_the_error_on_a_large_sample():
    beta = np.array([0.3, 1.0, -0.4, 0.5])
    x, y = draw(UNEQUAL, 400_000, 1, np.random.default_rng(1))
    assert gaussians(UNEQUAL).error(np.array(beta)) == pytest.approx(
        (y[0] * (beta[0] + beta[1:] @ x[0]) < 0).mean(), abs=0.003
    )


def test_rules_are_scored_on_clean_labels_and_may_be_constant():
    population = Population.canonical(2, prior="0.8").with_label_noise("0.3")
    errors = gaussians(population.test).error(np.array([[0.0, 1], [1, 0], [-1, 0], [0, 0]]))
    assert errors == pytest.approx([norm.cdf(-1), 0.2, 0.8, 0.5])


def test_infinitely_many_dimensions_are_refused():
    with pytest.raises(Refusal, match="whole number"):
        draw(Population.canonical(2, p="inf"), 10, 1, np.random.default_rng(0))
