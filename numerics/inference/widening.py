"""Covariances made larger, so that no contrast's variance falls."""

import numpy as np

from numerics.inference.covariance import TINY


def variances(covariance: np.ndarray) -> np.ndarray:
    return np.maximum(covariance.diagonal(), TINY)


def widened(covariance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each term's variance times its own factor, if that is above 1, whatever the other terms' are.

    The excess is added. Scaling the covariance itself would turn the narrow axis of nearly collinear columns,
    and a test along it would then find effects in noise.
    """
    return covariance + _scaled(covariance, np.sqrt(np.maximum(factors - 1, 0)))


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
