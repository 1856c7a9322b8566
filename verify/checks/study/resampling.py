"""Standard errors for any function of means: each mean is carried beside its values on resamples."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

Means = Callable[[np.ndarray], np.ndarray]
"""From a value for each replicate to their mean, followed by the mean of each resample."""

RESAMPLES = 2000
# Larger resamples are drawn at this size and scaled, which keeps their spread and overstates their skew.
MAX_RESAMPLE_SIZE = 1000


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
