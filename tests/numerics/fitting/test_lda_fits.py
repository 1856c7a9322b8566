import numpy as np
import pytest

from derivations.population import Population
from numerics.fitting.lda import fit_lda, fit_lda_path
from numerics.simulation.sampling import draw


def textbook(x, y, weight):
    positive, negative = x[:, y > 0], x[:, y < 0]
    pooled = sum(np.cov(part, bias=True) * part.shape[1] for part in (positive, negative)) / len(y)
    blend = weight * np.diag(np.diag(pooled)) + (1 - weight) * pooled
    slope = np.linalg.solve(blend, positive.mean(axis=1) - negative.mean(axis=1))
    middle = (positive.mean(axis=1) + negative.mean(axis=1)) / 2
    return np.r_[np.log(positive.shape[1] / negative.shape[1]) - slope @ middle, slope]


@pytest.mark.parametrize(("n", "p", "weights"), [(60, 3, [0, 0.3, 1]), (20, 30, [0.1, 1])])
def test_every_weight_gives_the_textbook_rule(n, p, weights):
    x, y = draw(Population.canonical(2, "0.6", p), n, 3, np.random.default_rng(0))
    path = fit_lda_path(x, y, weights)
    for k, weight in enumerate(weights):
        expected = np.array([textbook(*sample, weight) for sample in zip(x, y, strict=True)])
        assert path[:, k] == pytest.approx(expected)
        assert fit_lda(x, y, weight) == pytest.approx(expected)


def test_a_repeated_predictor_leaves_the_scores_unchanged():
    x, y = draw(Population.canonical(2, p=2), 50, 4, np.random.default_rng(0))
    single, double = fit_lda(x, y), fit_lda(x[:, [0, 1, 1]], y)
    assert np.c_[double[:, :2], double[:, 2] + double[:, 3]] == pytest.approx(single)


def test_one_class_gives_the_constant_rule():
    x = np.random.default_rng(0).standard_normal((2, 2, 9))
    assert fit_lda(x, np.array([[1.0] * 9, [-1.0] * 9])).tolist() == [[1, 0, 0], [-1, 0, 0]]
