"""Fisher's rule, with the pooled covariance S, its diagonal D, or w·D + (1 − w)·S.

β = (w·D + (1 − w)·S)⁻¹(x̄₊ − x̄₋) and β₀ = log(n₊/n₋) − β′(x̄₊ + x̄₋)/2, from maximum-likelihood estimates.
Class weights, the positive class's first, add the log of their ratio to β₀.
"""

from collections.abc import Sequence

import numpy as np

# Smaller eigenvalues of a correlation matrix are rounding, as when p ≥ n − 1; their directions are left out.
NULL_EIGENVALUE = 1e-10

Numbers = Sequence[float] | np.ndarray


def fit_lda(
    x: np.ndarray, y: np.ndarray, diagonal_weight: float = 0.0, class_weights: Numbers = (1, 1)
) -> np.ndarray:
    """β, of shape (R, p + 1), for x of shape (R, p, n) and y = ±1 of shape (R, n). A weight of 1 is DLDA."""
    return fit_lda_path(x, y, [diagonal_weight], class_weights)[:, 0]


def fit_lda_path(
    x: np.ndarray, y: np.ndarray, diagonal_weights: Numbers, class_weights: Numbers = (1, 1)
) -> np.ndarray:
    """β, of shape (R, K, p + 1), for K weights of the diagonal. A sample of one class gives (±1, 0, …, 0)."""
    weights = np.asarray(diagonal_weights, dtype=float)
    member = np.stack([y > 0, y < 0], axis=1).astype(float)
    counts = member.sum(axis=2)
    means = x @ member.transpose(0, 2, 1) / np.maximum(counts, 1)[:, None]
    residuals = means @ member
    residuals -= x
    slope = _slopes(residuals, means[..., 0] - means[..., 1], weights)
    odds = np.log(np.maximum(counts[:, :1], 1) / np.maximum(counts[:, 1:], 1))
    odds += np.log(class_weights[0] / class_weights[1])
    intercept = odds - np.einsum("rkp,rp->rk", slope, means.mean(axis=2))
    beta = np.concatenate([intercept[..., None], slope], axis=2)
    one_class = (counts == 0).any(axis=1)
    beta[one_class] = 0
    beta[one_class, :, 0] = np.sign(y[one_class, :1])
    return beta


def _slopes(residuals: np.ndarray, difference: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With the correlation matrix C, the covariance is D^½(w·I + (1 − w)·C)D^½."""
    _, p, n = residuals.shape
    deviation = np.sqrt(np.einsum("rpn,rpn->rp", residuals, residuals) / n)
    deviation[deviation == 0] = 1
    target = difference / deviation
    if (weights == 1).all():
        return np.repeat((target / deviation)[:, None], len(weights), axis=1)
    correlation = residuals @ residuals.transpose(0, 2, 1) / (n * deviation[:, :, None] * deviation[:, None])
    if len(weights) == 1 and n > 2 * p + 2:
        try:
            blend = weights[0] * np.eye(p) + (1 - weights[0]) * correlation
            if np.linalg.cholesky(blend).diagonal(axis1=1, axis2=2).min() ** 2 > NULL_EIGENVALUE:
                return (np.linalg.solve(blend, target[..., None])[..., 0] / deviation)[:, None]
        except np.linalg.LinAlgError:
            pass  # Collinear predictors: the eigenvectors serve.
    values, vectors = np.linalg.eigh(correlation)
    blended = weights[:, None] + (1 - weights[:, None]) * values[:, None]
    coordinates = target[:, None] @ vectors / np.where(blended > NULL_EIGENVALUE, blended, np.inf)
    return coordinates @ vectors.transpose(0, 2, 1) / deviation[:, None]
