"""Another attempt at a fit that stopped short, or that found a direction in which the objective is flat."""

from dataclasses import replace

import numpy as np

from derivations.loss import Loss
from numerics.fitting.engine.launch import ACCEPTED_GAP, launch
from numerics.fitting.engine.loading import WILD
from numerics.fitting.engine.loss_kernel import loss_kernel
from numerics.fitting.floats import bottom, loss_values, margins, objective, orientation
from numerics.fitting.results import Fit, Fits, Status
from numerics.fitting.separation import find_separation, robust_scaling

# Columns count as dependent if they are so to within this many roundings of their entries.
RANK_NOISE = 100 * np.finfo(float).eps
# Penalties, relative to the largest variance, along which a hard fit is approached.
APPROACH = np.logspace(0, -24, 49)
# An objective within this share of the loss's fall from its least value has no errors left in it.
LEVELLED = 1e-7
# A fit whose objective moves by more than this on its way back to the given columns rests on their rounding.
CHANGE_OF_BASIS = 1e-6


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
    tamed = _fit_without_wild_points(loss, ridge, x, y, weights if weights.size else np.ones(len(y)))
    fits.set(at, tamed or _fit_in_better_basis(loss, fits[at], ridge, x, y, weights))
    if ridge == 0 and fits.status[at] != Status.SEPARABLE and _may_be_separated(loss, fits[at]):
        found = find_separation(x.T, y, weights if weights.size else None)
        if found and found.complete:
            fits.beta[at], fits.status[at] = orientation(loss) * found.direction, Status.SEPARABLE
        elif found and bottom(loss) == np.inf:
            fits.status[at] = Status.QUASI_SEPARABLE


def _may_be_separated(loss: Loss, fit: Fit) -> bool:
    """Where the loss levels off, only complete separation matters, and the objective is at that level."""
    end = bottom(loss)
    if end is None or end == np.inf:
        return end is not None
    level, at_zero = loss_values(loss, [orientation(loss) * end, 0.0])
    return fit.status != Status.OPTIMAL or fit.objective - level <= LEVELLED * (at_zero - level)


def _fit_in_better_basis(
    loss: Loss, first: Fit, ridge: float, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Fit:
    """A ridge allows only a rotation of the columns; with none, the fit is the same in any basis."""
    present = x[:, weights > 0] if weights.size else x
    centre = present.mean(axis=1)
    basis = _principal_axes(present - centre[:, None])[1] if ridge > 0 else _orthonormalising(present, centre)
    other = _refit(loss, basis @ (x - centre[:, None]), y, weights, ridge)
    # What the first fit gained from dependent columns was their rounding error.
    settled = other.status == Status.SEPARABLE or (other.status == Status.OPTIMAL and len(basis) < len(x))
    gain, noise = first.objective - other.objective, ACCEPTED_GAP * abs(other.objective)
    finished = other.status == Status.OPTIMAL != first.status and gain >= -noise - other.gap
    if not (settled or finished or gain > noise / 10):
        return first
    slopes = other.beta[1:] @ basis
    beta = np.append(other.beta[0] - centre @ slopes, slopes)
    reached = objective(loss, beta, x.T, y, ridge, weights if weights.size else None)
    survives = abs(reached - other.objective) <= CHANGE_OF_BASIS * loss_kernel(loss).size
    return replace(other, beta=beta) if survives else first


def _wild_points(x: np.ndarray, present: np.ndarray) -> np.ndarray:
    centre, scale = robust_scaling(present.T)
    return (np.abs(x - centre[:, None]) > WILD * scale[:, None]).any(axis=0)


def _fit_without_wild_points(
    loss: Loss, ridge: float, x: np.ndarray, y: np.ndarray, shares: np.ndarray
) -> Fit | None:
    """Wild points can pin a slope near 0. A fit to the others that classifies them at no cost is optimal."""
    wild = _wild_points(x, x[:, shares > 0]) & (shares > 0)
    tame = np.where(wild, 0, shares)
    if bottom(loss) is None or not wild.any() or not tame.any():
        return None
    found = _refit(loss, x, y, tame, ridge * shares.sum() / tame.sum())
    margin = margins(found.beta, x.T[wild], y[wild])
    if found.status != Status.OPTIMAL or (orientation(loss) * margin <= 0).any():
        return None
    value = objective(loss, found.beta, x.T, y, ridge, shares)
    cost = shares[wild] @ (loss_values(loss, margin) - loss_values(loss, WILD * margin)) / shares.sum()
    return (
        replace(found, objective=value, gap=found.gap + cost) if cost <= ACCEPTED_GAP * abs(value) else None
    )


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
    # A long sum leaves error in the centre, which would pass for spread.
    triangle = np.linalg.qr(centred.T - centred.mean(axis=1), mode="r")
    return np.linalg.svd(triangle / np.sqrt(centred.shape[1]), full_matrices=False)[1:]


def _orthonormalising(x: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """A matrix that turns the centred columns into uncorrelated ones of variance 1, as many as their rank."""
    reciprocal = np.divide(1, x.std(axis=1), out=np.zeros(len(x)), where=np.ptp(x, axis=1) > 0)
    spreads, axes = _principal_axes((x - centre[:, None]) * reciprocal[:, None])
    kept = spreads > RANK_NOISE * (1 + np.abs(axes) @ (np.abs(centre) * reciprocal))
    return axes[kept] / spreads[kept, None] * reciprocal
