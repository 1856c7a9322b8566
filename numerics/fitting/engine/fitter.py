"""The engine from Python: the compiled loop, and the rare cases that it hands back."""

import numpy as np

from derivations.loss import Loss
from numerics.fitting.engine.errorless import set_errorless_rule
from numerics.fitting.engine.launch import ACCEPTED_GAP, UNWEIGHTED, launch
from numerics.fitting.engine.second_look import RANK_NOISE, look_again
from numerics.fitting.floats import batch_margins, bottom, slope_has_vanished
from numerics.fitting.results import Fits, Status

# Below this pivot the Hessian has lost half its digits: columns are collinear, or a minimiser is at infinity.
FLAT = 1e-8
# With more columns than this for each point, it pays to rotate them into the points' span.
WIDE = 1.5


def fit_samples(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> Fits:
    if len(ridges) > 1 and (np.diff(ridges) > 0).any():
        falling = np.argsort(-ridges, kind="stable")
        return fit_samples(loss, samples, x, y, weights, ridges[falling]).at_penalty(np.argsort(falling))
    if x.shape[1] > WIDE * x.shape[2]:
        return _fit_in_span(loss, samples, x, y, weights, ridges)
    weights = UNWEIGHTED if weights is None else weights
    fits, firmness = launch(loss, samples, x, y, weights, ridges[None])
    flat = firmness < FLAT
    if loss.jumps and bottom(loss) == np.inf:  # the interior point's firmness does not show a vanishing slope
        for k in np.flatnonzero(ridges == 0):
            flat[:, k] |= slope_has_vanished(loss, batch_margins(fits.beta[:, k], x, y), ACCEPTED_GAP)
    if not fits.status.any() and not flat.any():
        return fits
    doubtful = (fits.status == Status.INACCURATE) | (
        (fits.status == Status.OPTIMAL) & flat & ((ridges == 0) | (firmness < 0))
    )
    for i, k in np.argwhere(doubtful):
        look_again(loss, fits, (i, k), ridges[k], *(array[i % len(array)] for array in (x, y, weights)))
    for status in (Status.SEPARABLE, Status.ONE_CLASS):
        rows, penalties = np.nonzero(fits.status == status)
        if rows.size:
            part = [array if len(array) == 1 else array[rows] for array in (x, y, weights)]
            set_errorless_rule(loss, fits, (rows, penalties), *part)
    return fits


def _fit_in_span(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> Fits:
    """The slopes lie in the span of the centred points, and a rotation changes no norm: n columns do."""
    centre = x.mean(axis=2, keepdims=True)
    basis, coordinates = np.linalg.qr(x - centre)
    # What is left in the directions that the points do not span is rounding error.
    noise = RANK_NOISE * np.abs(x).max(axis=(1, 2))
    coordinates[np.abs(coordinates).max(axis=2) <= noise[:, None]] = 0
    fits = fit_samples(loss, samples, coordinates, y, weights, ridges)
    slopes = fits.beta[..., 1:] @ basis.mT
    beta = np.concatenate([fits.beta[..., :1] - slopes @ centre, slopes], axis=2)
    return Fits(beta, fits.objective, fits.gap, fits.status, fits.fitter)
