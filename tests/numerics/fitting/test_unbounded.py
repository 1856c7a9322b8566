import numpy as np
import pytest
from scipy.optimize import linprog

from derivations import Population
from derivations.errors import Refusal
from numerics import MarginClassifier, simulate
from numerics.fitting import FITTERS, Status, fit, fit_many
from numerics.simulation.sampling import draw

UNBIASED = "(0.8*log(1+exp(-s)) - 0.2*log(1+exp(s)))/0.6"
NOISY = Population.canonical(2, p=3).with_label_noise("0.2")


def is_unbounded(x, y, left, right):
    """No slopes between the loss's two limits can balance the points."""
    points = y * np.vstack([np.ones(len(y)), x])
    return not linprog(0 * y, A_eq=points, b_eq=0 * points[:, 0], bounds=(left, right)).success


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize(
    ("loss", "n", "left", "right"),
    [(UNBIASED, 60, -4 / 3, -1 / 3), ("Max(1 - 4*s, -s)", 60, -4, -1), ("exp(-s) - s/10", 12, None, -0.1)],
)
def test_exactly_the_unbounded_samples_are_marked(fitter, loss, n, left, right):
    x, y = draw(NOISY, n, 25, np.random.default_rng(0))
    expected = np.array([is_unbounded(*sample, left, right) for sample in zip(x, y, strict=True)])
    fits = fit_many(loss, x, y, fitter=fitter)
    assert 0 < expected.sum() < 25
    assert ((fits.status == Status.UNBOUNDED) == expected).all()
    assert (np.isnan(fits.beta).all(axis=1) == expected).all()


@pytest.mark.parametrize("fitter", FITTERS)
def test_a_ridge_holds_the_slopes_but_not_the_intercept(fitter):
    x = np.arange(10.0)[:, None]
    statuses = [fit(UNBIASED, x, np.sign(x[:, 0] - cut), 0.1, fitter=fitter).status for cut in (4.5, 0.5)]
    assert statuses == [Status.OPTIMAL, Status.UNBOUNDED]
    assert fit(UNBIASED, x, np.sign(x[:, 0] - 4.5), fitter=fitter).status == Status.UNBOUNDED


def test_a_study_counts_them_and_leaves_them_out():
    study = simulate(UNBIASED, NOISY, 60, 120, jobs=1)
    assert study.tally.unbounded == 120 - study.replicates > 10
    assert np.abs(study.mean_beta).max() < 20


def test_the_classifier_refuses_with_the_cause():
    with pytest.raises(Refusal, match="falls without bound"):
        MarginClassifier(UNBIASED).fit([[0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1])
