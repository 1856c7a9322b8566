"""The default's test of several contrasts, in the terms of the sample's design.

An interval is widened for its own term. A joint test is widened for the span of its contrasts, so that it
does not depend on how they are written, as on a factor's reference level.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from numerics.inference.covariance import TINY
from numerics.inference.sandwich import sandwich
from numerics.inference.tails import MATCHED, as_chi_squared, stretch

# Chosen by simulation: raising the small variances is worth so many degrees of freedom for each contrast.
GAINED_FREEDOM = 4


@dataclass(frozen=True)
class JointLaw:
    """`covariance` has `freedom` degrees of freedom, and a rank of at most `rank`.

    The bread Ĥ⁻¹ is root′·root. Along a direction c, the variance grows by c′·wide·c over c′·narrow·c,
    and the clusters that inform it number c′Ĥ⁻¹c over c′·concentration·c.
    Where the fit moves in jumps, the rows of `jumps` are the resamples' errors.
    """

    covariance: np.ndarray
    freedom: float
    rank: int
    observations: float
    root: np.ndarray
    concentration: np.ndarray | None = None
    wide_and_narrow: tuple[np.ndarray, np.ndarray] | None = None
    jumps: np.ndarray | None = None

    def statistic(self, rows: np.ndarray, differences: np.ndarray) -> float:
        """Wald's statistic for the contrasts `rows`, as the value of χ² that is as rare."""
        # In this basis the bread is the identity, so a trace is a mean over the span.
        basis = np.linalg.inv(np.linalg.qr(self.root @ rows.T).R.T)
        count, rows = len(rows), basis @ rows

        def mean(matrix: np.ndarray) -> float:
            return max(float(sandwich(rows, matrix).trace()) / count, TINY)

        # A covariance from few rows has axes that are narrow by chance, and noise along them looks like a
        # finding. Hotelling's law alone would pay for that with nearly all the test's power. An axis may rest
        # on its own share of the rows, as a factor's level does.
        sizes, axes = np.linalg.eigh(sandwich(rows, self.covariance))
        each_axis = min(self.freedom, self.observations / count)
        sizes += np.maximum(sizes.mean() - sizes, 0) * count / (count + each_axis)
        freedom = self.freedom + GAINED_FREEDOM * count
        left = freedom - count + 1
        # The allowance for rows has already made a single error as wide as Student's.
        excess = stretch(count, left) * freedom / left / stretch(1, freedom)
        if self.jumps is not None:
            # As for a single term, the test reaches all but the 2.5% of resamples that jump furthest.
            resampled = (np.square(self.jumps @ rows.T @ axes) / sizes).sum(axis=1)
            excess *= max(np.quantile(resampled, 1 - MATCHED / 2) / chdtri(count, MATCHED), 1)
        if self.wide_and_narrow is not None:
            wide, narrow = map(mean, self.wide_and_narrow)
            excess *= wide / narrow
        statistic = (np.square(basis @ differences @ axes) / sizes).sum() / excess
        if self.concentration is None:
            return float(statistic)
        informing = max(1 / mean(self.concentration) - 1, 1)
        return float(as_chi_squared(statistic / stretch(1, informing), count, informing))
