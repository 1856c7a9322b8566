"""The engine from Python: the compiled loop, and the rare cases that it hands back."""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from derivations.loss import Loss, as_loss
from numerics.fitting.engine import batch
from numerics.fitting.engine.compiling import entry_point
from numerics.fitting.engine.loss_kernel import loss_kernel
from numerics.fitting.engine.records import BLOCK_BYTES
from numerics.fitting.floats import bottom, loss_values, orientation, separating_margin
from numerics.fitting.results import Fits, Status
from numerics.fitting.separation import find_separation

# A fit is optimal if its gap is below this share of the objective, or of the loss's own scale.
ACCEPTED_GAP = 1e-9
# Below this pivot the Hessian has lost half its digits: columns are collinear, or a minimiser is at infinity.
FLAT = 1e-8
# Columns count as dependent if they are so to within this many roundings of their entries.
RANK_ROUNDINGS = 100
# With more columns than this for each point, it pays to rotate them into the points' span.
WIDE = 1.5
MAX_MARGIN_ROUNDS = 6

_UNWEIGHTED = np.empty((1, 0))


def fit_samples(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> Fits:
    if len(ridges) > 1 and (np.diff(ridges) > 0).any():
        falling = np.argsort(-ridges, kind="stable")
        return fit_samples(loss, samples, x, y, weights, ridges[falling]).at_penalty(np.argsort(falling))
    if x.shape[1] > WIDE * x.shape[2]:
        return _fit_in_span(loss, samples, x, y, weights, ridges)
    weights = _UNWEIGHTED if weights is None else weights
    fits, firmness = _run(loss, samples, x, y, weights, ridges[None])
    if not fits.status.any() and not (firmness < FLAT).any():
        return fits
    doubtful = (fits.status == Status.INACCURATE) | ((fits.status == Status.OPTIMAL) & (firmness < FLAT))
    for i, k in np.argwhere(doubtful & (ridges == 0)):
        _look_again(loss, fits, (i, k), *(array[i % len(array)] for array in (x, y, weights)))
    for status in (Status.SEPARABLE, Status.ONE_CLASS):
        rows, penalties = np.nonzero(fits.status == status)
        if rows.size:
            part = [array if len(array) == 1 else array[rows] for array in (x, y, weights)]
            _set_errorless_rule(loss, fits, (rows, penalties), status, *part)
    return fits


@cache
def _compiled() -> Any:
    def given(dimensions: int) -> Any:
        return types.Array(types.float64, dimensions, "A", readonly=True)

    description = types.Tuple([types.intp] * 2 + [types.boolean] * 3 + [types.float64])
    kinks, arena, results = types.float64[:, ::1], types.intp[::1], types.float64[:, :, ::1]
    inputs = (given(3), given(2), given(2), given(2))
    return entry_point(batch.fit_batch, (description, kinks, *inputs, arena, results, results))


def _run(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridges: np.ndarray
) -> tuple[Fits, np.ndarray]:
    """The compiled loop's fits, in the loss's own units, and their firmness. `ridges` has a row for each sample."""
    kernel, fit_batch = loss_kernel(loss), _compiled()
    beta, found = (
        np.empty((samples, ridges.shape[1], x.shape[1] + 1)),
        np.empty((samples, ridges.shape[1], 4)),
    )
    arena = np.zeros(2, np.intp)
    problem = (kernel.description, kernel.kinks, x, y, weights, ridges * (kernel.unit**2 / kernel.size))
    fit_batch(*problem, arena, beta, found)
    memory = np.zeros(arena[0] + BLOCK_BYTES, np.uint8)
    arena[:] = -(-memory.ctypes.data // BLOCK_BYTES) * BLOCK_BYTES, True
    fit_batch(*problem, arena, beta, found)
    objective, gap, obstacle = found[..., batch.OBJECTIVE], found[..., batch.GAP], found[..., batch.SEPARATED]
    status = np.zeros(gap.shape, np.int8)
    unfinished = ~(gap <= ACCEPTED_GAP * np.maximum(np.abs(objective), 1))
    if unfinished.any() or obstacle.any():
        status[unfinished] = Status.INACCURATE
        status[~np.isfinite(objective)] = Status.FAILED
        status[obstacle == 1], status[obstacle == batch.ONE_CLASS] = Status.SEPARABLE, Status.ONE_CLASS
        beta[status == Status.FAILED] = np.nan
    beta *= kernel.unit
    return Fits(beta, objective * kernel.size, gap * kernel.size, status, "engine"), found[
        ..., batch.FIRMNESS
    ]


def _fit_in_span(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> Fits:
    """The slopes lie in the span of the centred points, and a rotation changes no norm: n columns are enough."""
    centre = x.mean(axis=2, keepdims=True)
    basis, coordinates = np.linalg.qr(x - centre)
    # What is left in the directions that the points do not span is rounding error.
    noise = RANK_ROUNDINGS * np.finfo(float).eps * np.abs(x).max(axis=(1, 2))
    coordinates[np.abs(coordinates).max(axis=2) <= noise[:, None]] = 0
    fits = fit_samples(loss, samples, coordinates, y, weights, ridges)
    slopes = fits.beta[..., 1:] @ basis.mT
    beta = np.concatenate([fits.beta[..., :1] - slopes @ centre, slopes], axis=2)
    return Fits(beta, fits.objective, fits.gap, fits.status, fits.fitter)


def _look_again(
    loss: Loss, fits: Fits, at: tuple[int, int], x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> None:
    """An unpenalised fit with a flat direction: refit on orthonormal columns, and ask whether it has a minimiser."""
    shares = weights if weights.size else None
    centre, rotation = _orthonormalising(x if shares is None else x[:, shares > 0])
    rotated = rotation @ (x - centre[:, None])
    again = _run(loss, 1, rotated[None], y[None], weights[None], np.zeros((1, 1)))[0][0, 0]
    if again.status == Status.SEPARABLE or again.objective <= fits.objective[
        at
    ] + again.gap + ACCEPTED_GAP * abs(again.objective):
        slopes = again.beta[1:] @ rotation
        fits.beta[at] = np.append(again.beta[0] - centre @ slopes, slopes)
        fits.objective[at], fits.gap[at], fits.status[at] = again.objective, again.gap, again.status
    if (
        fits.status[at] != Status.SEPARABLE
        and bottom(loss) == np.inf
        and (found := find_separation(x.T, y, shares))
    ):
        fits.status[at] = Status.SEPARABLE if found.complete else Status.QUASI_SEPARABLE
        if found.complete:
            fits.beta[at] = orientation(loss) * found.direction


def _orthonormalising(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and a matrix that turns the centred columns into as many uncorrelated ones as their rank."""
    centre, varies = x.mean(axis=1), np.ptp(x, axis=1) > 0
    reciprocal = np.divide(1, x.std(axis=1), out=np.zeros(len(x)), where=varies)
    triangle = np.linalg.qr(((x - centre[:, None]) * reciprocal[:, None]).T, mode="r")
    _, spreads, axes = np.linalg.svd(triangle / np.sqrt(x.shape[1]), full_matrices=False)
    noise = RANK_ROUNDINGS * np.finfo(float).eps * (1 + np.abs(axes) @ (np.abs(centre) * reciprocal))
    kept = spreads > noise
    return centre, axes[kept] / spreads[kept, None] * reciprocal


def _set_errorless_rule(
    loss: Loss,
    fits: Fits,
    at: tuple[np.ndarray, np.ndarray],
    status: Status,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Where every point can be classified rightly: the constant rule for one class, else the maximum-margin rule."""
    beta = orientation(loss) * fits.beta[at]
    shares = np.broadcast_to(weights if weights.size else 1.0, (len(beta), y.shape[1]))
    present, gap = shares > 0, np.zeros(len(beta))
    if status == Status.ONE_CLASS:
        beta[:, 0] = np.sign((present * y).sum(axis=1))
    else:
        beta, gap = _maximum_margin(beta, x, y, present)
    beta *= separating_margin(loss)
    values = loss_values(loss, np.where(present, _margins(beta, x, y), 0))
    fits.beta[at], fits.gap[at] = beta, gap
    fits.objective[at] = (shares * values).sum(axis=1) / shares.sum(axis=1)


def _margins(beta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return y * (beta[:, :1] + (beta[:, None, 1:] @ x)[:, 0])


def _maximum_margin(
    beta: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From rules that separate, the hard-margin ones, and their relative duality gaps.

    The hard-margin multipliers sum to ‖β‖². So if a rule of norm r has no margin below 1, the mean hinge loss with
    a ridge of 1/(2nr²) has the same minimiser. It is fitted again while r was so loose as to cost accuracy.
    """

    def least_margin(rules: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> np.ndarray:
        return np.where(present, _margins(rules, x, y), np.inf).min(axis=1, keepdims=True)

    beta, gap, rows = beta / least_margin(beta, x, y, present), np.zeros(len(beta)), np.arange(len(beta))
    for _ in range(MAX_MARGIN_ROUNDS):
        part = [array if len(array) in (1, len(rows)) else array[rows] for array in (x, y, present)]
        squares = (beta[rows, 1:] ** 2).sum(axis=1)
        ridges = 0.5 / (part[2].sum(axis=1) * squares)
        fits = _run(as_loss("hinge"), len(rows), part[0], part[1], part[2].astype(float), ridges[:, None])[0]
        least = least_margin(fits.beta[:, 0], *part)
        separates = least[:, 0] > 0
        beta[rows[separates]] = fits.beta[separates, 0] / least[separates]
        gap[rows] = fits.gap[:, 0] / fits.objective[:, 0]
        rows = rows[(beta[rows, 1:] ** 2).sum(axis=1) < squares / 100]
        if not rows.size:
            break
    return beta, gap
