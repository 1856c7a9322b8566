"""The engine against cvxpy on seeded problems that are awkward in every way we could think of."""

import numpy as np
import pytest

from derivations.catalogue import examples
from numerics.fitting import Status, fit
from numerics.fitting.floats import objective

LOSSES = [
    *examples(),
    "Max(0, 1 - s, 1 - 2*s, -1 - 4*s)",
    "Max(0, 1 - s)^1.5",
    "Max(0, 1 - s)^1.1",
    "Abs(1 - s)^1.25",
    "Max(0, 1 - s) + exp(-s)",
    "Max(0, 1 - s)^2 + Max(0, 1/2 - s)",
    "Max(0, Abs(s - 2) - 1)",
    "log(cosh(1 - s))",
    "(1 - s)^4",
    "sqrt(1 + s^2) - s",
    "log(1 + exp(20*(1 - s)))",
    "huberized_hinge(k=0.99)",
    "1000*Max(0, 1/100 - s)",
    "Max(0, 1 + s)",
]


def awkward_problem(seed, sizes=(6, 20, 60, 200, 700), dimensions=(1, 2, 5, 12, 30)):
    rng = np.random.default_rng(seed)
    n, p = rng.choice(sizes), rng.choice(dimensions)
    y = np.where(rng.random(n) < rng.choice([0.5, 0.5, 0.8, 0.95]), 1.0, -1.0)
    y[:2] = 1, -1
    x = rng.standard_t(rng.choice([2, 30]), (n, p))
    x[:, 0] += y * rng.choice([0, 0.5, 1, 2])
    ties, binary, duplicates, collinear, nearly, constant, scaled, shifted, ordered = rng.random(9) < 0.2
    x = np.round(x) if ties else 1.0 * (x > 0.5) if binary else x
    if duplicates:
        rows = np.append([0, 1], rng.integers(n // 2, size=n - 2))
        x, y = x[rows], y[rows]
    if p > 2 and (collinear or nearly):
        x[:, 1] = x[:, 0] - 2 * x[:, 2] + (not collinear) * 1e-4 * rng.normal(size=n)
    if p > 1 and constant:
        x[:, -1] = 0.3
    x = (x + shifted * 100) * (10.0 ** rng.integers(-4, 5, p) if scaled else 1)
    rows = np.argsort(y) if ordered else np.arange(n)
    weights = np.append([1, 1], rng.poisson(1, n - 2)) * rng.lognormal(size=n) if rng.random() < 0.3 else None
    ridge = rng.choice([0, 0, 0, 1e-6, 1e-3, 0.1, 10])
    return x[rows], y[rows], ridge, None if weights is None else weights[rows]


@pytest.mark.parametrize("seed", range(12 * len(LOSSES)))
def test_the_engine_is_never_beaten(seed):
    loss, problem = LOSSES[seed % len(LOSSES)], awkward_problem(seed)
    ours, theirs = fit(loss, *problem), fit(loss, *problem, fitter="cvxpy")
    value = objective(loss, ours.beta, *problem)
    assert ours.status in (Status.OPTIMAL, Status.SEPARABLE, Status.QUASI_SEPARABLE)
    assert ours.objective == pytest.approx(value, rel=1e-8, abs=1e-8)
    assert theirs.status != Status.MISMATCH
    assert (ours.status == Status.SEPARABLE) == (theirs.status == Status.SEPARABLE)
    if ours.status == Status.SEPARABLE:
        assert not np.linalg.norm(ours.beta[1:]) > np.linalg.norm(theirs.beta[1:]) * (1 + 1e-6)
    elif theirs.status != Status.FAILED:
        assert value <= objective(loss, theirs.beta, *problem) + 1e-8


@pytest.mark.parametrize("seed", [*range(8), 93, 208])
def test_large_awkward_samples(seed):
    """Seed 93 has ties that flatter a condensed sample, and 208 has collinear columns far from the origin."""
    loss, problem = LOSSES[seed % len(LOSSES)], awkward_problem(seed, (2500, 6000, 15000), (1, 2, 3, 4))
    ours, theirs = fit(loss, *problem), fit(loss, *problem, fitter="cvxpy")
    assert ours.objective == pytest.approx(objective(loss, ours.beta, *problem), abs=1e-8)
    lead = objective(loss, theirs.beta, *problem) - ours.objective
    assert -1e-8 < lead < (1e-6 if theirs.status == Status.OPTIMAL else np.inf)
