"""Fits of one sample under many sets of weights.

Under a piecewise linear loss, the rows that stay on one piece act as one row at their weighted mean. So only
those near a kink are kept apart, and each fit is then checked on all (Portnoy and Koenker's preprocessing).
"""

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Status, fit_many
from numerics.fitting.floats import margins
from numerics.inference.curvature import kinks

# About this multiple of √(rows·terms) rows can reach a kink in a resample. Too few cost only another round.
NEAR_ROWS = 5.5
# Merging the far rows pays while they are at least this share.
LEAST_FAR_SHARE = 0.5
# After so many fits the near rows are widened, if some have strayed.
AT_ONCE = 32


class Refitter:
    """x is n-by-p, and `beta` its fit under weights that the others scatter about."""

    def __init__(self, loss: Loss, x: np.ndarray, y: np.ndarray, ridge: float, beta: np.ndarray) -> None:
        self.loss, self.x, self.y, self.ridge = loss, x, y, ridge
        self.near = np.ones(len(y), dtype=bool)
        if not all(piece.is_linear for piece in loss.pieces):
            return
        knots, margin = np.array([at for at, _ in kinks(loss)]), margins(beta, x, y)
        piece = np.searchsorted(knots, margin)
        self.floor, self.ceiling = np.append(-np.inf, knots)[piece], np.append(knots, np.inf)[piece]
        self.group = 2 * piece + (y > 0)
        # An outlying row's margin moves the most.
        reach = np.sqrt(sum(((c - c.mean()) / (c.std() or 1)) ** 2 for c in x.T) + 1)
        self.by_distance = np.argsort(np.minimum(margin - self.floor, self.ceiling - margin) / reach)
        self.near[self.by_distance[round(NEAR_ROWS * np.sqrt(len(y) * len(beta))) :]] = False

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Coefficients for each row of positive `weights`; NaN where there is no minimiser."""
        found, left = np.empty((len(weights), self.x.shape[1] + 1)), np.arange(len(weights))
        while left.size and 1 - self.near.mean() >= LEAST_FAR_SHARE:
            now, left = np.split(left, [AT_ONCE])
            found[now] = self._merged(weights[now])
            margin = self.y * (found[now, :1] + found[now, 1:] @ self.x.T)
            strayed = ~((self.floor <= margin) & (margin <= self.ceiling) | self.near)
            self._widen(strayed.any(axis=0))
            left = np.append(now[strayed.any(axis=1)], left)
        if left.size:
            found[left] = self._fitted(self.x.T[None], self.y, weights[left])
        return found

    def _widen(self, strayed: np.ndarray) -> None:
        """Many strays show only that the fit was wild for want of nearer rows."""
        if strayed.sum() < self.near.sum():
            self.near |= strayed
        else:
            self.near[self.by_distance[: 2 * self.near.sum()]] = True

    def _merged(self, weights: np.ndarray) -> np.ndarray:
        """The fits share one sample, in which each gives no weight to the others' merged rows."""
        groups, rows = np.flatnonzero(np.bincount(self.group[~self.near])), np.flatnonzero(self.near)
        x, totals = [self.x[rows]], []
        for group in groups:
            members = np.flatnonzero((self.group == group) & ~self.near)
            shares = weights.take(members, axis=1)
            totals.append(shares.sum(axis=1))
            x.append(shares @ self.x[members] / totals[-1][:, None])
        labels = np.append(self.y[rows], np.repeat(2 * (groups % 2) - 1, len(weights)))
        shares = np.hstack([weights.take(rows, axis=1), *map(np.diag, totals)])
        return self._fitted(np.ascontiguousarray(np.vstack(x).T)[None], labels, shares)

    def _fitted(self, columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        fits = fit_many(self.loss, columns, y[None], self.ridge, weights)
        return np.where(fits.status[:, None] == Status.OPTIMAL, fits.beta, np.nan)
