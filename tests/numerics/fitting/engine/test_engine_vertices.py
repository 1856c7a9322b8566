"""Piecewise linear losses with no ridge, whose minimiser is a vertex unless there are several."""

import numpy as np
import pytest
from scipy.optimize import linprog

from numerics.fitting import Status, fit
from numerics.fitting.floats import margins


def draw(n, p):
    rng = np.random.default_rng(n + p)
    x, y = rng.normal(size=(n, p)), rng.choice([-1.0, 1.0], n)
    x[:, 0] += y / 2
    return x, y, rng.lognormal(size=n)


@pytest.mark.parametrize(("loss", "least_share"), [("hinge", 0), ("pinball(tau=0.2)", -0.2)])
@pytest.mark.parametrize(("n", "p"), [(33, 1), (100, 5), (128, 7), (151, 8), (600, 15), (900, 39), (9001, 3)])
def test_the_fit_is_the_linear_programmes_vertex(loss, least_share, n, p):
    x, y, weights = draw(n, p)
    bounds = np.outer(weights / weights.sum(), [least_share, 1])
    dual = linprog(-np.ones(n), A_eq=np.vstack([y, x.T * y]), b_eq=np.zeros(p + 1), bounds=bounds)
    found = fit(loss, x, y, weights=weights)
    assert found.status == Status.OPTIMAL
    assert found.objective == pytest.approx(-dual.fun, abs=1e-12)
    assert found.beta == pytest.approx(-dual.eqlin.marginals, abs=1e-9)
    # The interior point alone stops further from the kinks than this.
    assert (np.abs(margins(found.beta, x, y) - 1) < 1e-13).sum() == p + 1


def test_among_several_minimisers_the_fit_is_no_vertex():
    """Each x has both labels, so every rule with margins in [−1, 1] is optimal."""
    found = fit("hinge", [[-1.0], [-1], [2], [2]], [1, -1, 1, -1])
    assert found.status == Status.OPTIMAL
    assert found.beta == pytest.approx([0, 0], abs=1e-6)
