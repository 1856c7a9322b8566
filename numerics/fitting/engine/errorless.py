"""The rule for a sample that can be classified with no error, and so has no single minimiser."""

import numpy as np

from derivations.loss import Loss, as_loss
from numerics.fitting.engine.launch import launch
from numerics.fitting.engine.objective import CLEARANCE
from numerics.fitting.floats import batch_margins, loss_values, orientation, separating_margin
from numerics.fitting.results import Fits, Status

# A bound on ‖β‖² that was too large by this factor has cost accuracy: fit again with the new one.
LOOSE_BOUND = 100
MAX_ROUNDS = 6


def set_errorless_rule(
    loss: Loss, fits: Fits, at: tuple[np.ndarray, ...], x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> None:
    """The constant rule for one class, else the maximum-margin rule. The fits `at` have one status."""
    beta = orientation(loss) * fits.beta[at]
    shares = np.broadcast_to(weights if weights.size else 1.0, (len(beta), y.shape[1]))
    present, gap = shares > 0, np.zeros(len(beta))
    if fits.status[at][0] == Status.ONE_CLASS:
        beta[:, 0] = np.sign((present * y).sum(axis=1))
    else:
        beta, gap = _maximum_margin(beta, x, y, present)
    beta *= separating_margin(loss)
    values = loss_values(loss, np.where(present, batch_margins(beta, x, y), 0))
    fits.beta[at], fits.gap[at] = beta, gap
    fits.objective[at] = (shares * values).sum(axis=1) / shares.sum(axis=1)


def _maximum_margin(
    beta: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From rules that separate, the hard-margin ones, and their relative duality gaps.

    The hard-margin multipliers sum to ‖β‖². So if a rule of norm r has no margin below 1, the mean hinge
    loss with a ridge of 1/(2nr²) has the same minimiser.
    """
    beta = beta / np.maximum(_least_margin(beta, x, y, present), CLEARANCE)
    gap, rows = np.zeros(len(beta)), np.arange(len(beta))
    for _ in range(MAX_ROUNDS):
        columns, labels, kept = (a if len(a) in (1, len(rows)) else a[rows] for a in (x, y, present))
        bound = (beta[rows, 1:] ** 2).sum(axis=1)
        ridges = 0.5 / (kept.sum(axis=1) * bound)
        fits = launch(as_loss("hinge"), len(rows), columns, labels, kept.astype(float), ridges[:, None])[0]
        least = _least_margin(fits.beta[:, 0], columns, labels, kept)
        separates = least[:, 0] > 0
        beta[rows[separates]] = fits.beta[separates, 0] / least[separates]
        gap[rows] = fits.gap[:, 0] / np.maximum(fits.objective[:, 0], ridges * bound * np.finfo(float).eps)
        rows = rows[(beta[rows, 1:] ** 2).sum(axis=1) * LOOSE_BOUND < bound]
        if not rows.size:
            break
    return beta, gap


def _least_margin(beta: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(present, batch_margins(beta, x, y), np.inf).min(axis=1, keepdims=True)
