"""A sample's predictors, centred and scaled, so that no result depends on their units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

# A block of this many numbers stays in the processor's cache.
BLOCK = 2**16
# A column whose spread is this small a share of its size varies only by rounding.
ROUNDING = 1e-14
# So many rows almost always show that a column, or a rule, takes several values.
FIRST_ROWS = 32


@dataclass(frozen=True)
class Design:
    """`terms` is (p + 1)-by-n: a row of ones, then (x − centre)/scale for each predictor."""

    terms: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray | None = None) -> "Design":
        """`columns` is p-by-n, in any memory order. A constant column keeps the scale 1."""
        p, n = columns.shape
        terms = np.empty((p + 1, n))
        terms[0], rest = 1, terms[1:]
        for block in blocks(p, n):
            np.subtract(columns[:, block], columns[:, :1], out=rest[:, block])
        shift = rest.sum(axis=1) / n if weights is None else rest @ weights / weights.sum()
        rest -= shift[:, None]
        scale = np.sqrt(np.einsum("jn,jn->j", rest, rest) / n)
        centre = columns[:, 0] + shift
        constant = scale <= ROUNDING * np.abs(centre)
        scale[constant] = 1
        rest *= 1 / scale[:, None]
        return cls(terms, centre, scale, constant)

    @property
    def to_original(self) -> np.ndarray:
        """The matrix that takes coefficients of the terms to coefficients of 1 and x."""
        matrix = np.diag(np.append(1, 1 / self.scale))
        matrix[0, 1:] = -self.centre / self.scale
        return matrix

    def standardised(self, beta: np.ndarray) -> np.ndarray:
        """Coefficients of 1 and x, along the last axis, as coefficients of the terms."""
        slopes = beta[..., 1:]
        return np.concatenate([beta[..., :1] + slopes @ self.centre[:, None], slopes * self.scale], axis=-1)

    def penalty(self, ridge: float) -> np.ndarray:
        """The Hessian of (ridge/2)‖β‖² in the terms' coefficients."""
        return np.diag(np.append(0, ridge / self.scale**2))


def blocks(rows: int, n: int) -> Iterator[slice]:
    width = max(BLOCK // max(rows, 1), 256)
    return (slice(start, start + width) for start in range(0, n, width))


def gram(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ wᵢzᵢzᵢ′ over the columns zᵢ of `terms`."""
    total = np.zeros((len(terms), len(terms)))
    # A matrix times its own transpose takes half the work.
    root = np.sqrt(weights) if weights.min() >= 0 else None
    for block in blocks(*terms.shape):
        scaled = terms[:, block] * (weights if root is None else root)[block]
        total += scaled @ (terms[:, block] if root is None else scaled).T
    return total


def whitening_of(matrix: np.ndarray) -> np.ndarray:
    """W, with W·matrix·W′ = I; NaN if there is none."""
    root, failed = lapack.dpotrf(matrix, lower=True)
    return np.full_like(root, np.nan) if failed else lapack.dtrtri(root, lower=True)[0]


def squared_lengths(matrix: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """‖matrix·zᵢ‖² for each column zᵢ of `terms`."""
    lengths = np.empty(terms.shape[1])
    for block in blocks(*terms.shape):
        images = matrix @ terms[:, block]
        np.einsum("jn,jn->n", images, images, out=lengths[block])
    return lengths


def measured_terms(design: Design) -> np.ndarray:
    """Which terms are not indicators. An indicator may be rare, but it has no tail."""
    measured = np.append(True, ~_has_two_values(design.terms[1:, :FIRST_ROWS]))
    for j in np.flatnonzero(~measured):
        measured[j] = not _has_two_values(design.terms[j])
    return measured


def _has_two_values(values: np.ndarray) -> np.ndarray:
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    return ((values == low) | (values == high)).all(axis=-1)
