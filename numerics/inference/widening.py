"""Covariances made larger, so that no contrast's variance falls."""

import numpy as np

from numerics.inference.covariance import TINY
from numerics.inference.linearisation import Linearisation


def variances(covariance: np.ndarray) -> np.ndarray:
    return np.maximum(covariance.diagonal(), TINY)


def widened(found: Linearisation, covariance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each slope's variance times its own factor, if that is above 1, whatever the other terms' are.

    The excess is added. Scaling the covariance itself would turn the narrow axis of nearly collinear columns,
    and a test along it would then find effects in noise. The intercept's factor bears on the decision value
    amid the rows with a score, since one far value can put the columns' mean far from all the others.
    """
    gains, squares = np.sqrt(np.maximum(factors - 1, 0)), found.scores**2 * found.sample.repeats
    excess = np.diag(gains)
    excess[0] += (gains[0] - gains) * (found.sample.design.terms @ squares) / max(squares.sum(), TINY)
    return covariance + excess @ covariance @ excess.T


def at_least(covariance: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The larger of the two along each of their common axes."""
    scale = np.sqrt(variances(covariance + least))
    sizes, axes = np.linalg.eigh(_scaled(covariance + least, 1 / scale))
    kept = sizes > sizes[-1] * len(sizes) * np.finfo(float).eps
    root, whitening = axes[:, kept] * np.sqrt(sizes[kept]), axes[:, kept] / np.sqrt(sizes[kept])
    shares, common = np.linalg.eigh(whitening.T @ _scaled(covariance, 1 / scale) @ whitening)
    factor = root @ common * np.sqrt(np.maximum(shares, 1 - shares))
    return _scaled(factor @ factor.T, scale)


def _scaled(covariance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return covariance * factors * factors[:, None]
