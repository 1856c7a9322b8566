"""From the caller's arrays to a `Sample`, in one pass, and from a sample to a thinner one."""

import math

import numpy as np

from numerics.fitting.engine.compiling import kernel
from numerics.fitting.engine.lanes import Indices, Row, as_row, every, lanes, shifted, total
from numerics.fitting.engine.linear import fill, multiple
from numerics.fitting.engine.records import CHUNK, Sample, blocks_of
from numerics.fitting.engine.vector_math import WIDTH


@kernel
def load(
    room: Sample, x: np.ndarray, y: np.ndarray, weights: np.ndarray, kept: Indices, centre: Row
) -> Sample:
    """Points of weight 0 are left out. A column is centred on a median of three, which no outlier can be."""
    n = _load_weights(room.weight, weights, len(y), kept)
    whole, terms, blocks = n == len(y), room.terms, blocks_of(n)
    for j in range(1, terms):
        a, b, c = x[j - 1, kept[0]], x[j - 1, kept[n // 2]], x[j - 1, kept[n - 1]]
        centre[j] = max(min(a, b), min(max(a, b), c))
    fill(room.scale, 0.0, terms)
    for start in range(0, blocks, CHUNK):
        stop = min(start + CHUNK, blocks)
        _copy(room.z[0], y, kept, whole, start * WIDTH, min(stop * WIDTH, n))
        for j in range(1, terms):
            _copy(room.z[j], x[j - 1], kept, whole, start * WIDTH, min(stop * WIDTH, n))
            room.scale[j] += _sign_and_centre(room.z[j], room.z[0], centre[j], room.weight, start, stop)
    for j in range(terms):
        room.scale[j] = 1.0 if room.scale[j] == 0 else math.sqrt(room.scale[j])
    return Sample(room.z, room.weight, room.scale, n, terms)


@kernel
def _load_weights(target: Row, weights: np.ndarray, count: int, kept: Indices) -> int:
    """With no weights, `kept` is left as it was made: every point."""
    n, summed = count, 0.0
    if len(weights):
        n = 0
        for i in range(count):
            kept[n], target[n] = i, weights[i]
            summed += weights[i]
            n += weights[i] > 0
        multiple(target, 1 / summed, target, n)
    else:
        fill(target, 1 / n, n)
    for i in range(n, blocks_of(n) * WIDTH):
        target[i] = 0.0
    return n


@kernel
def _copy(target: Row, source: np.ndarray, kept: Indices, whole: bool, start: int, stop: int) -> None:
    """The padding repeats the last point, so that it changes no least or greatest margin."""
    if whole and source.strides[0] == source.itemsize:
        first, place = shifted(as_row(source.ctypes.data), start), shifted(target, start)
        for i in range(stop - start):
            place[i] = first[i]
    else:
        for i in range(start, stop):
            target[i] = source[kept[i]]
    for i in range(stop, blocks_of(stop) * WIDTH):
        target[i] = target[stop - 1]


@kernel
def _sign_and_centre(row: Row, y: Row, centre: float, weight: Row, start: int, stop: int) -> float:
    squares = every(0.0)
    for b in range(start, stop):
        value = (lanes(row)[b] - centre) * lanes(y)[b]
        lanes(row)[b] = value
        squares += lanes(weight)[b] * value * value
    return total(squares)


@kernel
def thin(room: Sample, sample: Sample, spacing: int) -> Sample:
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
    return Sample(room.z, room.weight, sample.scale, blocks * WIDTH, sample.terms)


@kernel
def has_one_class(sample: Sample) -> bool:
    y = sample.z[0]
    i = 1
    while i < sample.n and y[i] == y[0]:
        i += 1
    return i == sample.n
