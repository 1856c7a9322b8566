"""What the kernels pass to one another, and where it lives: one block of zeroed memory, cut into rows."""

from typing import NamedTuple

import numpy as np

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import Doubles, Indices, Rows, as_indices, as_matrix, as_row, shifted
from numerics.fitting.engine.vector_math import WIDTH

# Points go through a sweep in chunks of this many blocks, which stay in the fastest cache.
CHUNK = 16
BLOCK_BYTES = 8 * WIDTH


class CompiledLoss(NamedTuple):
    """ρ(s) = g(s) + Σ jumps[k]·max(0, knots[k] − s). The first two fields are addresses of machine code."""

    smooth_part: int
    smoothed: int
    linear: bool  # whether g is linear, so that ρ is piecewise linear
    has_breaks: bool
    has_cusps: bool  # breaks at which ρ″ is unbounded
    never_rises: bool
    at_zero: float
    knots: Doubles
    jumps: Doubles
    kinks: int


class PackedSample(NamedTuple):
    """Row j of z holds yᵢ·(1, xᵢ − centre)ⱼ. The weights sum to 1, and are 0 in the padding."""

    z: Rows
    weight: Doubles
    scale: Doubles
    n: int
    terms: int
    even: bool  # the weights are all the same


class Factors(NamedTuple):
    """A = L·diag(pivot)·L′, with L's strict lower triangle kept by rows and by columns."""

    matrix: Rows
    lower: Rows
    upper: Rows
    pivot: Doubles
    reciprocal: Doubles
    scratch: Doubles


class Work(NamedTuple):
    """The coefficients, and what the last sweep found."""

    beta: Doubles
    trial: Doubles
    step: Doubles
    gradient: Doubles
    margin: Doubles
    slope: Doubles
    curvature: Doubles
    band: Doubles  # how near a kink each point must be to become an entry
    keeps_margins: bool  # if not, each chunk overwrites the last one's


class Entries(NamedTuple):
    """The pairs (point, kink) that a step treats exactly."""

    z: Rows
    cap: Doubles  # the point's weight times the kink's jump
    shortfall: Doubles  # knot − margin
    residual: Doubles  # the shortfall after the step
    share: Doubles  # the multiplier, as a share of its cap
    rest: Doubles  # 1 − share, kept apart so that it is accurate near 0
    pull: Doubles
    point: Indices
    pinned: Indices
    tableau: Rows
    by_entry: Rows  # working rows
    by_term: Rows
    hessian: Rows
    capacity: int
    tabled: int


class Descent(NamedTuple):
    """`firmness` is the least pivot of the scaled Hessian: near 0, the objective has a flat direction."""

    objective: float
    gap: float
    separated: bool
    firmness: float


@kernel
def blocks_of(count: int) -> int:
    return (count + WIDTH - 1) >> 3


@kernel
def chunk_weights(sample: PackedSample, start: int, stop: int) -> Doubles:
    """The weights from block `start` on. Even ones are read from the first chunk, which is in cache."""
    return shifted(sample.weight, 0 if sample.even and stop * WIDTH <= sample.n else start * WIDTH)


@kernel
def _reserve(arena: np.ndarray, count: int) -> int:
    """`arena` is (next free address, whether there is memory behind it): a dry run only measures."""
    address = arena[0]
    # An odd number of blocks keeps successive rows out of one another's cache sets.
    arena[0] += (blocks_of(count) | 1) * BLOCK_BYTES
    return address


@kernel
def new_row(arena: np.ndarray, count: int) -> Doubles:
    return as_row(_reserve(arena, count))


@kernel
def new_indices(arena: np.ndarray, count: int) -> Indices:
    return as_indices(_reserve(arena, count))


@kernel
def new_matrix(arena: np.ndarray, rows: int, columns: int) -> Rows:
    matrix = as_matrix(_reserve(arena, rows))
    for j in range(rows):
        row = new_row(arena, columns)
        if arena[1]:
            matrix[j] = row
    return matrix


@kernel
def new_sample(arena: np.ndarray, terms: int, n: int) -> PackedSample:
    return PackedSample(
        new_matrix(arena, terms, n), new_row(arena, n), new_row(arena, terms), n, terms, False
    )


@kernel
def new_factors(arena: np.ndarray, size: int) -> Factors:
    matrix, lower, upper = (
        new_matrix(arena, size, size),
        new_matrix(arena, size, size),
        new_matrix(arena, size, size),
    )
    return Factors(matrix, lower, upper, new_row(arena, size), new_row(arena, size), new_row(arena, size))


@kernel
def new_work(arena: np.ndarray, terms: int, n: int, kinked: bool) -> Work:
    beta, trial = new_row(arena, terms), new_row(arena, terms)
    step, gradient = new_row(arena, terms), new_row(arena, terms)
    kept = n if kinked else min(n, CHUNK * WIDTH)
    margin, slope, curvature = new_row(arena, kept), new_row(arena, kept), new_row(arena, n)
    return Work(beta, trial, step, gradient, margin, slope, curvature, new_row(arena, kept), kinked)


@kernel
def new_entries(arena: np.ndarray, terms: int, capacity: int, working_rows: int, tabled: int) -> Entries:
    """The tableau has room for `tabled` entries."""
    z, hessian = new_matrix(arena, terms, capacity), new_matrix(arena, terms, terms)
    cap, shortfall, residual = new_row(arena, capacity), new_row(arena, capacity), new_row(arena, capacity)
    share, rest, pull = new_row(arena, capacity), new_row(arena, capacity), new_row(arena, capacity)
    point, pinned = new_indices(arena, capacity + 1), new_indices(arena, terms)
    tableau = new_matrix(arena, terms + 1, tabled + WIDTH + terms if tabled else 0)
    by_entry, by_term = new_matrix(arena, working_rows, capacity), new_matrix(arena, working_rows, terms)
    return Entries(
        z, cap, shortfall, residual, share, rest, pull, point, pinned, tableau, by_entry, by_term, hessian,
        capacity, tabled,
    )  # fmt: skip
