"""Whether a sample's objective falls without bound.

Far along a direction d, the mean loss changes at the rate R(d) = Σ wᵢ·max(a·zᵢ′d, b·zᵢ′d), where
zᵢ = yᵢ(1, xᵢ), and a and b are the loss's slopes at −∞ and +∞. The objective is unbounded if some R(d) < 0,
which needs a and b of one sign. Under a ridge, d can move only the intercept.
"""

from functools import lru_cache

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import FAR_MARGIN, batch_margins, loss_values
from numerics.fitting.results import Fits, Status

# A slope has reached its limit if it is the same, to this share, at two margins this far out.
SETTLED, REMOTE = 1e-6, np.array([1e50, 1e100])
# For standardised points and |d| ≤ 1, a slower fall than this share of the gentler slope is a solver's error.
LEAST_FALL = 1e-7


@lru_cache(maxsize=256)
def far_slopes(loss: Loss) -> tuple[float, float]:
    """a and b, either of which may be infinite."""

    def limit(way: int) -> float:
        near, far = loss_values(loss, way * REMOTE, 1).tolist()
        if abs(far - near) <= SETTLED * abs(near):
            return far
        return 0.0 if abs(far) < abs(near) else way * np.inf

    return limit(-1), limit(1)


def falling_slopes(loss: Loss) -> tuple[float, float] | None:
    """The same; or None if the loss levels off or turns up."""
    left, right = far_slopes(loss)
    return (left, right) if left > 0 or right < 0 else None


def mark_unbounded(
    loss: Loss, fits: Fits, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> None:
    """Settle the engine's fits. One that ran away is itself such a direction, so few need a programme."""
    if (slopes := falling_slopes(loss)) is None:
        return
    shares = np.ones((1, y.shape[1])) if weights is None else weights
    by_intercept = _falls(slopes, y, shares) | _falls(slopes, -y, shares)
    for k, ridge in enumerate(ridges):
        unbounded = np.broadcast_to(by_intercept, len(fits)).copy()
        if ridge == 0:
            with np.errstate(all="ignore"):
                margin = batch_margins(fits.beta[:, k], x, y)
                unbounded |= _falls(slopes, margin, shares)
            settled = (fits.status[:, k] == Status.OPTIMAL) & (np.abs(margin).max(axis=1) < FAR_MARGIN)
            for i in np.flatnonzero(~unbounded & ~settled):
                unbounded[i] = _has_no_balance(slopes, *(array[i % len(array)] for array in (x, y, shares)))
        fits.beta[unbounded, k], fits.objective[unbounded, k] = np.nan, -np.inf
        fits.gap[unbounded, k], fits.status[unbounded, k] = 0, Status.UNBOUNDED


def _falls(slopes: tuple[float, float], margin: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Whether R < 0 along the directions that give these margins."""
    below, above = ((shares * part).sum(axis=1) for part in (np.minimum(margin, 0), np.maximum(margin, 0)))
    rate = np.where(below < 0, slopes[0], 0) * below + np.where(above > 0, slopes[1], 0) * above
    return rate < -LEAST_FALL * min(map(abs, slopes)) * (above - below)


def _has_no_balance(slopes: tuple[float, float], x: np.ndarray, y: np.ndarray, shares: np.ndarray) -> bool:
    """By duality, the steepest fall is the least ‖Σ wᵢuᵢzᵢ‖₁ with each uᵢ between a and b. x is p-by-n."""
    from scipy.optimize import linprog

    x, y, shares = x[:, shares > 0], y[shares > 0], shares[shares > 0] / shares[shares > 0].mean()
    spread = np.where(np.ptp(x, axis=1) > 0, x.std(axis=1), np.inf)
    points = y * shares * np.vstack([np.ones(len(y)), (x - x.mean(axis=1, keepdims=True)) / spread[:, None]])
    slack, gentler = np.eye(len(points)), min(map(abs, slopes))
    answer = linprog(
        np.append(np.zeros(len(y)), np.ones(2 * len(points))),
        A_eq=np.hstack([points, slack, -slack]),
        b_eq=np.zeros(len(points)),
        bounds=[(slopes[0] / gentler, slopes[1] / gentler)] * len(y) + [(0, np.inf)] * (2 * len(points)),
    )
    return bool(answer.success and answer.fun > LEAST_FALL * len(y))
