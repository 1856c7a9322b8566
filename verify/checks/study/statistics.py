"""The summaries that a study's expressions may use: over replicates, and along a sweep."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verify.checks.study.resampling import Means


def _covariance(means: Means, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(), y - y.mean()
    return (means(x * y) - means(x) * means(y)) * len(x) / (len(x) - 1)


def _skewness(means: Means, x: np.ndarray) -> np.ndarray:
    first, second, third = (means((x - x.mean()) ** power) for power in (1, 2, 3))
    return (third - 3 * first * second + 2 * first**3) / (second - first**2) ** 1.5


def averaged(name: str, *values: np.ndarray) -> np.ndarray:
    """What a reduction takes the mean of, at its highest power."""
    first, last = (each - each.mean() for each in (values[0], values[-1]))
    return values[0] if name == "mean" else first**3 if name == "skewness" else first * last


def _slope(x: np.ndarray, y: np.ndarray) -> Any:
    """Of the least-squares line; y has a row for each x."""
    x = x - x.mean()
    return x @ y / (x @ x)


def _r_squared(x: np.ndarray, y: np.ndarray) -> Any:
    return _slope(x, y) ** 2 * x.var() / y.var(axis=0)


REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "mean": lambda means, x: means(x),
    "var": lambda means, x: _covariance(means, x, x),
    "sd": lambda means, x: np.sqrt(_covariance(means, x, x)),
    "cov": _covariance,
    "skewness": _skewness,
}
ACROSS: dict[str, Callable[..., Any]] = {
    "min_over": np.min,
    "max_over": np.max,
    "mean_over": np.mean,
    "median_over": np.median,
}
REGRESSIONS = {"slope": _slope, "r_squared": _r_squared}
