"""One face for both fitters. Each is imported only when it is asked for."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from derivations.errors import Refusal, UnknownName
from derivations.exclusion import exclusive
from numerics.fitting.results import Fit, Fits

if TYPE_CHECKING:
    from derivations.loss import Loss

FITTERS = ("engine", "cvxpy")
# Both fitters square the values, which must not overflow or underflow.
LARGEST_VALUE = 1e100


@exclusive
def fit(
    loss: "Loss | str",
    x: ArrayLike,
    y: ArrayLike,
    ridge: float = 0.0,
    weights: ArrayLike | None = None,
    fitter: str = "engine",
) -> Fit:
    """Minimise the weighted mean of ρ(y(β₀ + β′x)) plus (ridge/2)‖β‖².

    Parameters
    ----------
    loss : Loss or str
    x : array of shape (n, p)
    y, weights : arrays of shape (n,)
        Each label is +1 or -1.
    ridge : float
    fitter : {"engine", "cvxpy"}

    Examples
    --------
    >>> fit("squared", [[0], [1], [2], [3]], [-1, -1, 1, 1]).beta.round(6)
    array([-1.2,  0.8])
    """
    columns = np.asarray(x).T[None]
    shares = None if weights is None else np.asarray(weights)[None]
    return fit_path(loss, columns, np.asarray(y)[None], [ridge], shares, fitter)[0, 0]


@exclusive
def fit_many(
    loss: "Loss | str",
    x: ArrayLike,
    y: ArrayLike,
    ridge: float = 0.0,
    weights: ArrayLike | None = None,
    fitter: str = "engine",
) -> Fits:
    """Fit R samples at once; otherwise as `fit`.

    Parameters
    ----------
    x : array of shape (R, p, n)
    y, weights : arrays of shape (R, n)
        A leading axis of length 1 is shared by all samples.

    Examples
    --------
    >>> fit_many("squared", [[[0, 1, 2]]], [[-1, 1, 1], [1, 1, -1]]).beta.shape
    (2, 2)
    """
    return fit_path(loss, x, y, [ridge], weights, fitter).at_penalty(0)


@exclusive
def fit_path(
    loss: "Loss | str",
    x: ArrayLike,
    y: ArrayLike,
    ridges: ArrayLike,
    weights: ArrayLike | None = None,
    fitter: str = "engine",
) -> Fits:
    """Fit R samples, as `fit_many` does, at each of K penalties. The results are indexed (R, K).

    Parameters
    ----------
    ridges : array of shape (K,), in any order

    Examples
    --------
    >>> fit_path("squared", [[[0, 1, 2]]], [[-1, 1, 1]], ridges=[1, 0.1, 0]).objective.shape
    (1, 3)
    """
    from derivations.loss import as_loss
    from numerics.fitting.unbounded import mark_unbounded

    require_fitter(fitter)
    if fitter == "engine":
        from numerics.fitting.engine.fitter import fit_samples
    else:
        from numerics.fitting.conic_fitter import fit_samples

    x, y, ridges = (np.asarray(array, dtype=float) for array in (x, y, ridges))
    shares = None if weights is None else np.asarray(weights, dtype=float)
    samples = _sample_count(x, y, shares)
    if ridges.ndim != 1 or not all(0 <= ridge < np.inf for ridge in ridges.tolist()):
        raise Refusal("A ridge penalty must be a finite number, 0 or more.")
    # The engine fails on a bad value as it reads it, so a plain sample needs this pass only after a failure.
    if fitter != "engine" or shares is not None or x.shape[1] > x.shape[2]:
        _check_values(x, y, shares)
    loss = as_loss(loss).require_values()
    fits = fit_samples(loss, samples, x, y, shares, ridges)
    if np.isnan(fits.objective).any():
        _check_values(x, y, shares)
    if fitter == "engine":
        mark_unbounded(loss, fits, x, y, shares, ridges)
    return fits


def _sample_count(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> int:
    by_point = [y] if weights is None else [y, weights]
    if x.ndim != 3 or any(array.ndim != 2 or array.shape[1] != x.shape[2] for array in by_point):
        raise Refusal(
            "x must be a matrix for each sample, with one label and one weight for each of its points."
        )
    if x.shape[2] == 0:
        raise Refusal("The sample has no points.")
    counts = {len(array) for array in (x, *by_point)} - {1}
    if len(counts) > 1:
        raise Refusal(f"x, y and the weights hold different numbers of samples: {sorted(counts)}.")
    return counts.pop() if counts else 1


def _check_values(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
    if not (np.abs(y) == 1).all():
        raise Refusal("Each label must be +1 or -1.")
    sizes = np.maximum(x.max(axis=2), -x.min(axis=2))
    if not np.isfinite(sizes).all():
        raise Refusal("x has a missing or infinite value. Remove its row or fill it in.")
    if ((sizes > LARGEST_VALUE) | ((sizes > 0) & (sizes < 1 / LARGEST_VALUE))).any():
        raise Refusal(
            f"A column's size is outside {1 / LARGEST_VALUE:g} to {LARGEST_VALUE:g}. Change its unit."
        )
    if weights is not None and not (
        np.isfinite(weights).all() and (weights >= 0).all() and weights.any(1).all()
    ):
        raise Refusal("Weights must be finite, not negative, and not all 0.")


def require_fitter(fitter: str) -> None:
    if fitter not in FITTERS:
        raise UnknownName(f"Unknown fitter {fitter!r}.", fitter, FITTERS)
