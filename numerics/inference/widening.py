"""Covariances made larger, so that no contrast's variance falls."""

import numpy as np

from numerics.inference.covariance import TINY

# Enough to factorise a correlation matrix that is singular but for rounding.
JITTER = 1e-11


def variances(covariance: np.ndarray) -> np.ndarray:
    return np.maximum(covariance.diagonal(), TINY)


def widened(covariance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each term's variance times at least its factor, by stretching the axes of a Cholesky factor.

    Scaling rows and columns would do the same for the terms. But it would turn the narrow axis of nearly
    collinear columns, and a joint test of them would then find effects in noise.
    """
    order, scale = np.argsort(-factors, kind="stable"), np.sqrt(variances(covariance))
    correlation = _scaled(covariance, 1 / scale)[order][:, order]
    root = np.linalg.cholesky(correlation + JITTER * np.eye(len(order)))
    parts, wanted, stretch = root * root, (factors[order] - 1).tolist(), np.zeros(len(order))
    for j, row in enumerate(parts):
        stretch[j] = max(min((wanted[j] - row @ stretch) / row[j], wanted[0]), 0)
    added = (root * np.sqrt(stretch))[np.argsort(order)] * scale[:, None]
    return covariance + added @ added.T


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
