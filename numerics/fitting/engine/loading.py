"""From the caller's arrays to a `PackedSample`, in one pass, and from a sample to a thinner one."""

import math

import numpy as np

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import (
    Doubles,
    Indices,
    as_row,
    every,
    if_positive,
    lanes,
    prefetch,
    read_block,
    total,
)
from numerics.fitting.engine.linear import fill, multiple
from numerics.fitting.engine.records import CHUNK, PackedSample, blocks_of, chunk_weights
from numerics.fitting.engine.vector_math import WIDTH

# A column whose spread is this many times that of its typical points is ruled by a wild value.
WILD = 1e4
# Added to each square, so that a column of tiny values is not taken for a constant.
UNDERFLOW, LEAST_SCALE = 1e-300, 1e-120


@kernel
def load(
    room: PackedSample, x: np.ndarray, y: np.ndarray, weights: np.ndarray, kept: Indices, centre: Doubles
) -> PackedSample:
    """Points of weight 0 are left out. A column is centred on a median of three, which no outlier can be.

    A label that is not ±1, or a value that is not finite, leaves a scale that is not finite.
    """
    n = _load_weights(room.weight, weights, len(y), kept)
    terms, blocks = room.terms, blocks_of(n)
    for j in range(1, terms):
        a, b, c = x[j - 1, kept[0]], x[j - 1, kept[n // 2]], x[j - 1, kept[n - 1]]
        centre[j] = _median(a, b, c)
    fill(room.scale, 0.0, terms)
    sample = PackedSample(room.z, room.weight, room.scale, n, terms, len(weights) == 0)
    for start in range(0, blocks, CHUNK):
        stop = min(start + CHUNK, blocks)
        room.scale[0] += _load_labels(sample, _column(room.z[0], y, kept, n, start, stop), start, stop)
        for j in range(1, terms):
            column = _column(room.z[j], x[j - 1], kept, n, start, stop)
            room.scale[j] += _sign_and_centre(sample, j, column, centre[j], start, stop)
    room.scale[0] = 1.0 if room.scale[0] == 0 else math.nan
    for j in range(1, terms):
        room.scale[j] = 1.0 if room.scale[j] == 0 else math.sqrt(room.scale[j])
    return sample


@kernel
def _load_weights(target: Doubles, weights: np.ndarray, count: int, kept: Indices) -> int:
    """With no weights, `kept` stays every point, and `target` is filled once for the whole batch."""
    n, summed = count, 0.0
    if len(weights):
        n = 0
        for i in range(count):
            kept[n], target[n] = i, weights[i]
            summed += weights[i]
            n += weights[i] > 0
        multiple(target, 1 / summed, target, n)
    elif target[0] == 0:
        fill(target, 1 / n, n)
    for i in range(n, blocks_of(n) * WIDTH):
        target[i] = 0.0
    return n


@kernel
def _column(spare: Doubles, source: np.ndarray, kept: Indices, n: int, start: int, stop: int) -> Doubles:
    """A row with blocks [start, stop) of the kept points: the source itself, or else a copy in `spare`."""
    if n == len(source) and source.strides[0] == source.itemsize:
        return as_row(source.ctypes.data)
    for i in range(start * WIDTH, min(stop * WIDTH, n)):
        spare[i] = source[kept[i]]
    return spare


@kernel
def _load_labels(sample: PackedSample, y: Doubles, start: int, stop: int) -> float:
    """Returns how far they are from ±1."""
    target, error, last = sample.z[0], every(0.0), _padding(y, sample.n, stop)
    for b in range(start, stop):
        prefetch(y, b + CHUNK)
        lanes(target)[b] = read_block(y, b, sample.n, last)
        error += abs(abs(lanes(target)[b]) - 1.0)
    return total(error)


@kernel
def _sign_and_centre(sample: PackedSample, j: int, x: Doubles, centre: float, start: int, stop: int) -> float:
    """Returns the weighted sum of squares."""
    target, squares, last = sample.z[j], every(0.0), _padding(x, sample.n, stop)
    y, weight = lanes(sample.z[0]), lanes(chunk_weights(sample, start, stop))
    for b in range(start, stop):
        prefetch(x, b + CHUNK)
        value = (read_block(x, b, sample.n, last) - centre) * y[b]
        lanes(target)[b] = value
        squares += if_positive(abs(value), weight[b - start] * value * value + UNDERFLOW, value * 0.0)
    return total(squares)


@kernel
def _padding(row: Doubles, n: int, stop: int) -> float:
    """The last point, which changes no least or greatest margin."""
    return row[min(stop * WIDTH, n) - 1]


@kernel
def thin(room: PackedSample, sample: PackedSample, spacing: int) -> PackedSample:
    """Every `spacing`-th block, so that a sample sorted by class keeps both."""
    blocks, summed = blocks_of(sample.n) // spacing, every(0.0)
    for j in range(sample.terms):
        source, target = lanes(sample.z[j]), lanes(room.z[j])
        for b in range(blocks):
            target[b] = source[b * spacing]
    for b in range(blocks):
        lanes(room.weight)[b] = lanes(sample.weight)[b * spacing]
        summed += lanes(room.weight)[b]
    multiple(room.weight, 1 / total(summed), room.weight, blocks * WIDTH)
    return PackedSample(room.z, room.weight, sample.scale, blocks * WIDTH, sample.terms, sample.even)


@kernel
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def is_in_range(sample: PackedSample) -> bool:
    within = True
    for j in range(sample.terms):
        within &= LEAST_SCALE < sample.scale[j] < 1 / LEAST_SCALE
    return within


@kernel
def has_wild_value(sample: PackedSample) -> bool:
    n, wild = sample.n, False
    for j in range(1, sample.terms):
        row = sample.z[j]
        typical = _median(abs(row[n // 4]), abs(row[n // 3]), abs(row[3 * n // 4]))
        wild |= sample.scale[j] > WILD * typical > 0
    return wild


@kernel
def has_one_class(sample: PackedSample) -> bool:
    y = sample.z[0]
    i = 1
    while i < sample.n and y[i] == y[0]:
        i += 1
    return i == sample.n
