"""Dense linear algebra for compiled code. Loops compile far faster than NumPy's forms, and never raise."""

import numpy as np

from numerics.compiling import kernel


@kernel
def divide(matrix: np.ndarray, right: np.ndarray) -> None:
    """right ← matrix⁻¹·right, with 0 for an unknown that nothing determines. The matrix is used up."""
    size = len(matrix)
    for j in range(size):
        pivot = j
        for i in range(j + 1, size):
            if abs(matrix[i, j]) > abs(matrix[pivot, j]):
                pivot = i
        inverse = 1 / matrix[pivot, j] if matrix[pivot, j] != 0 else 0.0
        for rows in (matrix, right):
            for column in range(rows.shape[1]):
                scaled = rows[pivot, column] * inverse
                rows[pivot, column] = rows[j, column]
                rows[j, column] = scaled
        for i in range(size):
            factor = matrix[i, j]
            if i != j and factor != 0:
                add_scaled(matrix[i], -factor, matrix[j])
                add_scaled(right[i], -factor, right[j])


@kernel
def add_scaled(target: np.ndarray, factor: float, row: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * row[i]


@kernel
def inner(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(second)):
        total += first[i] * second[i]
    return total


@kernel
def blend(weights: np.ndarray, factors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Σ weight·factor·matrix."""
    total = np.zeros(matrices.shape[1:])
    for k in range(len(matrices)):
        for i in range(len(total)):
            add_scaled(total[i], weights[k] * factors[k], matrices[k, i])
    return total


@kernel
def each_times(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = np.empty(matrices.shape)
    for k in range(len(matrices)):
        np.dot(matrices[k], right, products[k])
    return products


@kernel
def traces(diagonal: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """tr(diag·A·B) for each A of `first` and B of `second`."""
    found = np.zeros((len(first), len(second)))
    for k in range(len(first)):
        for other in range(len(second)):
            for i in range(len(diagonal)):
                for j in range(len(diagonal)):
                    found[k, other] += diagonal[i] * first[k, i, j] * second[other, j, i]
    return found
