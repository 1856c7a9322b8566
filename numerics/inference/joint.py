"""The default's test of several contrasts, in the terms of the sample's design.

An interval is widened for its own term. A joint test is widened for the span of its contrasts, so that it
does not depend on how they are written, as on a factor's reference level.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtri

from numerics.inference.covariance import TINY
from numerics.inference.sandwich import sandwich

# Hotelling's law is matched to χ² at this level.
LEVEL = 0.95
# Chosen by simulation: raising the small variances is worth so many degrees of freedom for each contrast.
GAINED_FREEDOM = 4


@dataclass(frozen=True)
class JointLaw:
    """`covariance` has `freedom` degrees of freedom, and a rank of at most `rank`.

    The bread Ĥ⁻¹ is root′·root. Along a direction c, the variance grows by c′·wide·c over c′·narrow·c,
    and the clusters that inform it number c′Ĥ⁻¹c over c′·concentration·c.
    """

    covariance: np.ndarray
    freedom: float
    rank: int
    root: np.ndarray
    concentration: np.ndarray | None = None
    wide_and_narrow: tuple[np.ndarray, np.ndarray] | None = None

    def statistic(self, rows: np.ndarray, differences: np.ndarray) -> float:
        """Wald's statistic for the contrasts `rows`, rescaled to have χ²'s 5% point."""
        # In this basis the bread is the identity, so a trace is a mean over the span.
        basis = np.linalg.inv(np.linalg.qr(self.root @ rows.T).R.T)
        count, rows = len(rows), basis @ rows

        def mean(matrix: np.ndarray) -> float:
            return max(float(sandwich(rows, matrix).trace()) / count, TINY)

        # A covariance from few rows has axes that are narrow by chance, and noise along them looks like a
        # finding. Hotelling's law alone would pay for that with nearly all the test's power.
        sizes, axes = np.linalg.eigh(sandwich(rows, self.covariance))
        sizes += np.maximum(sizes.mean() - sizes, 0) * count / (count + self.freedom)
        freedom = self.freedom + GAINED_FREEDOM * count
        # The allowance for rows has already made a single error as wide as Student's.
        excess = _hotelling(count, freedom) / _hotelling(1, freedom)
        if self.concentration is not None:
            excess *= _hotelling(1, max(1 / mean(self.concentration) - 1, 1))
        if self.wide_and_narrow is not None:
            wide, narrow = map(mean, self.wide_and_narrow)
            excess *= wide / narrow
        return float((np.square(basis @ differences @ axes) / sizes).sum() / excess)


def _hotelling(count: int, freedom: float) -> float:
    """The critical value of Hotelling's T², over that of χ²."""
    left = freedom - count + 1
    return float(fdtri(count, left, LEVEL) * count * freedom / left / chdtri(count, 1 - LEVEL))
