"""The tails of a statistic whose variance is estimated from few clusters.

A default covariance is widened until its tests keep their size at 5%. Their law is then an F, scaled to have
χ²'s 5% point, whose longer tail decides at stricter levels. At looser ones χ² stays, since the freedom is a
cautious count, and too low a count would there make a test liberal. Without clusters it is infinite: a label
has two values, so even a few heavy rows lack Student's longest tails.
"""

import numpy as np
from scipy.special import chdtri, fdtrc, fdtri, ndtri, stdtrit

MATCHED = 0.05


def stretch(count: int, freedom: np.ndarray | float) -> np.ndarray:
    """The 5% point of count·F(count, freedom), over that of χ²: for one contrast, (t/z)²."""
    return count * fdtri(count, freedom, 1 - MATCHED) / chdtri(count, MATCHED)


def as_chi_squared(statistic: np.ndarray, count: int, freedom: np.ndarray | float) -> np.ndarray:
    """The value of χ² that is as rare as `statistic`, unless the chance is too small for a float."""
    if np.isinf(freedom).all():
        return statistic
    chance = fdtrc(count, freedom, statistic * stretch(count, freedom) / count)
    return np.minimum(chdtri(count, chance), statistic)


def half_widths(alpha: float, freedom: np.ndarray) -> np.ndarray:
    """Of intervals, in standard errors."""
    if alpha >= MATCHED or np.isinf(freedom).all():
        return -ndtri(alpha / 2)
    return -stdtrit(freedom, alpha / 2) / np.sqrt(stretch(1, freedom))
