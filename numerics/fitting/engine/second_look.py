"""Another attempt at a fit that stopped short, or that found a direction in which the objective is flat."""

import numpy as np

from derivations.loss import Loss
from numerics.fitting.engine.launch import ACCEPTED_GAP, launch
from numerics.fitting.engine.loss_kernel import loss_kernel
from numerics.fitting.floats import bottom, orientation
from numerics.fitting.results import Fit, Fits, Status
from numerics.fitting.separation import find_separation

# Columns count as dependent if they are so to within this many roundings of their entries.
RANK_NOISE = 100 * np.finfo(float).eps
# Penalties, relative to the largest variance, along which a hard fit is approached.
APPROACH = np.logspace(0, -24, 49)


def look_again(
    loss: Loss,
    fits: Fits,
    at: tuple[int, int],
    ridge: float,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> None:
    """x is p-by-n, and `weights` is empty if there are none."""
    present = x[:, weights > 0] if weights.size else x
    centre = present.mean(axis=1)
    # A ridge allows only a rotation; with none, the fit is the same in any basis.
    basis = _principal_axes(present - centre[:, None])[1] if ridge > 0 else _orthonormalising(present, centre)
    other = _refit(loss, basis @ (x - centre[:, None]), y, weights, ridge)
    slack = ACCEPTED_GAP * abs(other.objective) + other.gap
    if fits.status[at] == Status.OPTIMAL or other.status != Status.OPTIMAL:
        slack = -ACCEPTED_GAP * abs(other.objective) / 10  # then only a real gain counts
    # What the first fit gained from dependent columns was their rounding error.
    settled = other.status == Status.SEPARABLE or (other.status == Status.OPTIMAL and len(basis) < len(x))
    if settled or other.objective <= fits.objective[at] + slack:
        slopes = other.beta[1:] @ basis
        fits.beta[at] = np.append(other.beta[0] - centre @ slopes, slopes)
        fits.objective[at], fits.gap[at], fits.status[at] = other.objective, other.gap, other.status
    if ridge == 0 and fits.status[at] != Status.SEPARABLE and bottom(loss) == np.inf:
        found = find_separation(x.T, y, weights if weights.size else None)
        if found and found.complete:
            fits.beta[at], fits.status[at] = orientation(loss) * found.direction, Status.SEPARABLE
        elif found:
            fits.status[at] = Status.QUASI_SEPARABLE


def _refit(loss: Loss, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float) -> Fit:
    """Directly; or else along a path of falling penalties, where few points change piece at each step."""

    def last_of(ridges: np.ndarray) -> Fit:
        return launch(loss, 1, x[None], y[None], weights[None], ridges[None])[0][0, -1]

    direct = last_of(np.array([ridge]))
    if direct.status != Status.INACCURATE:
        return direct
    kernel = loss_kernel(loss)
    ridges = APPROACH * x.var(axis=1).max(initial=0) * kernel.size / kernel.unit**2
    return last_of(np.append(ridges[ridges > ridge], ridge))


def _principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard deviations and their axes, by QR, which squares no condition number."""
    triangle = np.linalg.qr(centred.T, mode="r")
    return np.linalg.svd(triangle / np.sqrt(centred.shape[1]), full_matrices=False)[1:]


def _orthonormalising(x: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """A matrix that turns the centred columns into uncorrelated ones of variance 1, as many as their rank."""
    reciprocal = np.divide(1, x.std(axis=1), out=np.zeros(len(x)), where=np.ptp(x, axis=1) > 0)
    spreads, axes = _principal_axes((x - centre[:, None]) * reciprocal[:, None])
    kept = spreads > RANK_NOISE * (1 + np.abs(axes) @ (np.abs(centre) * reciprocal))
    return axes[kept] / spreads[kept, None] * reciprocal
