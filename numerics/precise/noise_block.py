"""Noise dimensions are alike, so a vector or a matrix is a leading block and one more diagonal entry."""

from typing import Any

from flint import arb, arb_mat

from derivations.population import Population


def split_noise(value: Any, population: Population) -> tuple[Any, arb | None]:
    """A theory's value without its last, noise coordinate; and for a matrix, that diagonal entry."""
    if not (isinstance(value, arb_mat) and population.noise_dimensions):
        return value, None
    size = value.nrows() - 1
    return arb_mat([row[:size] for row in value.tolist()[:size]]), value[
        size, size
    ] if value.ncols() > 1 else None


def with_noise(leading: arb_mat, noise: arb | None, size: int) -> arb_mat:
    """A leading block, padded to `size` rows with zeros and, for a matrix, `noise` on the diagonal."""
    if size == leading.nrows():
        return leading
    whole = arb_mat(size, 1 if noise is None else size)
    for i, row in enumerate(leading.tolist()):
        for j, entry in enumerate(row):
            whole[i, j] = entry
    for i in range(leading.nrows(), 0 if noise is None else size):
        whole[i, i] = noise
    return whole
