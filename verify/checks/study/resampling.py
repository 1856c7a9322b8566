"""Standard errors for any function of means: each mean is carried beside its values on resamples."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

Means = Callable[[np.ndarray], np.ndarray]
"""From a value for each replicate to their mean, followed by the mean of each resample."""

RESAMPLES = 2000
# Larger resamples are drawn at this size and scaled, which keeps their spread and overstates their skew.
MAX_RESAMPLE_SIZE = 1000
# So many pairs of shifts reach about three standard errors. Each gives a sign to each batch of replicates.
SHIFTS, BATCHES = 250, 256
# A mean within so many standard errors of 0 may be 0, as many are by symmetry.
MAY_BE_ZERO = 4.0
FAR_VALUES, UNBOUNDED = 3, 1e100
# Of 1 over a tail's index, which is 1/2 or more where the variance is infinite, and 1 where the mean is.
HEAVY_HILL_ESTIMATE = 0.5


def jackknife(values: np.ndarray) -> np.ndarray:
    """Leaves out each replicate in turn. Rules and settings share replicates, so differences are paired."""
    mean = values.mean()
    return np.append(mean, mean + (mean - values) / (len(values) - 1))


def estimate(jackknifed: np.ndarray | float) -> tuple[float, float]:
    """The value and its standard error, which is 0 for a number that no sample enters."""
    values = np.atleast_1d(jackknifed)
    if len(values) == 1:
        return float(values[0]), 0.0
    with np.errstate(all="ignore"):
        return float(values[0]), float(np.sqrt(len(values) - 2) * (values[1:] - values[0]).std())


def score_error(jackknifed: np.ndarray, errors: float) -> float:
    """The standard error if the truth lay so many of them away, as in a score test.

    The variance of a rare event's rate grows with the rate. The excess kurtosis shows how rare events are.
    """
    squares = np.square(jackknifed[1:] - jackknifed[1:].mean())
    excess = max(np.square(squares / squares.sum()).sum() - 3 / len(squares), 0)
    half = errors * np.sqrt(excess) / 2
    return float(estimate(jackknifed)[1] * (half + np.hypot(half, 1)))


def shifted(values: np.ndarray) -> np.ndarray:
    """The mean; its `FAR_VALUES`, the first of which is 0 if it may be; then its shifts, in opposite pairs.

    The jackknife's steps are so small that it sees no bend, pole or kink of a function of means. These do.
    """
    mean, count = values.mean(), len(values)
    totals = np.bincount(np.arange(count) % BATCHES, values - mean, BATCHES) / count
    shifts, may_be_zero = _signs() @ totals, abs(mean) < MAY_BE_ZERO * np.linalg.norm(totals)
    return np.concatenate([[mean, 0.0 if may_be_zero else mean, mean, mean], mean + shifts, mean - shifts])


def with_tails(summary: np.ndarray, averaged: np.ndarray) -> np.ndarray:
    """A `shifted` summary, with a far value on each side where what it averages has a heavy tail."""
    summary, count = summary.copy(), int(np.sqrt(len(averaged)))
    for place, side in ((2, 1), (3, -1)):
        threshold, *largest = np.sort(side * (averaged - np.median(averaged)))[-count - 1 :]
        if threshold > 0 and np.log(largest / threshold).mean() > HEAVY_HILL_ESTIMATE:
            summary[place] += side * UNBOUNDED * threshold
    return summary


@cache
def _signs() -> np.ndarray:
    return np.random.default_rng(0).choice([-1.0, 1.0], (SHIFTS, BATCHES))


def studies_of(size: int) -> Means:
    """Resamples as many replicates as a source used, to show how its own estimate would vary."""

    def means(values: np.ndarray) -> np.ndarray:
        drawn, mean = min(size, MAX_RESAMPLE_SIZE), values.mean()
        deviations = (values - mean).take(_indices(len(values), drawn)).mean(axis=1)
        return np.append(mean, mean + deviations * np.sqrt(drawn / size))

    return means


@lru_cache(maxsize=2)
def _indices(count: int, size: int) -> np.ndarray:
    return np.random.default_rng([count, size]).integers(count, size=(RESAMPLES, size))
