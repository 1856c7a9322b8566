"""Dense linear algebra on padded rows. At these sizes a call into BLAS would cost more than the work."""

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import (
    Doubles,
    Lanes,
    Rows,
    every,
    if_positive,
    lanes,
    positions,
    prefetch,
    total,
)
from numerics.fitting.engine.records import CHUNK, Factors, blocks_of
from numerics.fitting.engine.vector_math import WIDTH

# A pivot below this share of its diagonal entry is rounding error: its column depends on the earlier ones.
LOST_PIVOT = 4e-15
# Products of rows are summed over this many blocks at a time, which stay in cache from tile to tile.
GRAM_CHUNK = 64


@kernel
def fill(row: Doubles, value: float, count: int) -> None:
    for b in range(blocks_of(count)):
        lanes(row)[b] = every(value)


@kernel
def add_multiple(target: Doubles, base: Doubles, factor: float, row: Doubles, count: int) -> None:
    """target = base + factor·row."""
    for b in range(blocks_of(count)):
        lanes(target)[b] = lanes(base)[b] + factor * lanes(row)[b]


@kernel
def multiple(target: Doubles, factor: float, row: Doubles, count: int) -> None:
    for b in range(blocks_of(count)):
        lanes(target)[b] = factor * lanes(row)[b]


@kernel
def dot(first: Doubles, second: Doubles, count: int) -> float:
    summed = every(0.0)
    for b in range(blocks_of(count)):
        summed += lanes(first)[b] * lanes(second)[b]
    return total(summed)


@kernel
def combine(target: Doubles, rows: Rows, factors: Doubles, count: int, start: int, stop: int) -> None:
    """Blocks [start, stop) of Σⱼ factors[j]·rows[j]; four at a time, so that the sums overlap."""
    out = lanes(target)
    while start + 4 <= stop:
        first = second = third = fourth = every(0.0)
        for j in range(count):
            row, factor = lanes(rows[j]), factors[j]
            first += factor * row[start]
            second += factor * row[start + 1]
            third += factor * row[start + 2]
            fourth += factor * row[start + 3]
        out[start], out[start + 1], out[start + 2], out[start + 3] = first, second, third, fourth
        start += 4
    while start < stop:
        first = every(0.0)
        for j in range(count):
            first += factors[j] * lanes(rows[j])[start]
        out[start] = first
        start += 1


@kernel
def add_projections(target: Doubles, rows: Rows, row: Doubles, count: int, start: int, stop: int) -> None:
    """target[j] += rows[j]·row, over blocks [start, stop)."""
    for j in range(0, count, 3):
        sums = (every(0.0), every(0.0), every(0.0))
        first, second, third = _three_rows(rows, j, count)
        for b in range(start, stop):
            # A sweep's next chunk, fetched while this one is in use.
            prefetch(first, b + CHUNK)
            prefetch(second, b + CHUNK)
            prefetch(third, b + CHUNK)
            sums = _add_products(sums, lanes(row)[b], (first[b], second[b], third[b]))
        _add_totals(target, j, count, sums)


@kernel
def _three_rows(rows: Rows, j: int, count: int) -> tuple[Lanes, Lanes, Lanes]:
    """Past the end, the last row stands in, and its sums are dropped."""
    return lanes(rows[j]), lanes(rows[min(j + 1, count - 1)]), lanes(rows[min(j + 2, count - 1)])


@kernel
def _add_products(sums: Lanes, factor: Lanes, values: Lanes) -> Lanes:
    return sums[0] + factor * values[0], sums[1] + factor * values[1], sums[2] + factor * values[2]


@kernel
def _add_totals(target: Doubles, at: int, count: int, sums: Lanes) -> None:
    target[at] += total(sums[0])
    if at + 1 < count:
        target[at + 1] += total(sums[1])
    if at + 2 < count:
        target[at + 2] += total(sums[2])


@kernel
def add_gram(target: Rows, rows: Rows, weight: Doubles, count: int, blocks: int) -> None:
    """The upper triangle of target += rows·diag(weight)·rows′, in tiles of three by three."""
    for start in range(0, blocks, GRAM_CHUNK):
        stop = min(start + GRAM_CHUNK, blocks)
        for j in range(0, count, 3):
            left = _three_rows(rows, j, count)
            for k in range(j, count, 3):
                if k == j:
                    top, middle, low = _diagonal_tile(left, weight, start, stop)
                else:
                    top, middle, low = _tile(left, _three_rows(rows, k, count), weight, start, stop)
                _add_totals(target[j], k, count, top)
                if j + 1 < count:
                    _add_totals(target[j + 1], k, count, middle)
                if j + 2 < count:
                    _add_totals(target[j + 2], k, count, low)


@kernel
def _tile(left: Lanes, right: Lanes, weight: Doubles, start: int, stop: int) -> tuple[Lanes, Lanes, Lanes]:
    top = middle = low = (every(0.0), every(0.0), every(0.0))
    for b in range(start, stop):
        w, values = lanes(weight)[b], (right[0][b], right[1][b], right[2][b])
        top = _add_products(top, w * left[0][b], values)
        middle = _add_products(middle, w * left[1][b], values)
        low = _add_products(low, w * left[2][b], values)
    return top, middle, low


@kernel
def _diagonal_tile(rows: Lanes, weight: Doubles, start: int, stop: int) -> tuple[Lanes, Lanes, Lanes]:
    """The products below the diagonal go unused, so the compiler drops them."""
    top, middle, low = _tile(rows, rows, weight, start, stop)
    return top, (every(0.0), middle[1], middle[2]), (every(0.0), every(0.0), low[2])


@kernel
def factorise(factors: Factors, size: int) -> int:
    """Factor the upper triangle of `factors.matrix`. Dependent columns are left out; returns the rank."""
    blocks, rank = blocks_of(size), 0
    for j in range(size):
        row, given = factors.upper[j], factors.matrix[j]
        for k in range(j):
            factors.lower[j][k] = factors.upper[k][j]
            factors.scratch[k] = factors.upper[k][j] * factors.pivot[k]
        combine(row, factors.upper, factors.scratch, j, j >> 3, blocks)
        pivot = given[j] - row[j]
        kept = pivot > LOST_PIVOT * given[j]
        reciprocal = 1 / pivot if kept else 0.0
        factors.pivot[j], factors.reciprocal[j] = pivot if kept else 0.0, reciprocal
        rank += kept
        for b in range(j >> 3, blocks):
            column = positions() + float(b * WIDTH)
            inside = (column - float(j)) * (float(size) - column)
            lanes(row)[b] = if_positive(inside, (lanes(given)[b] - lanes(row)[b]) * reciprocal, 0.0)
    return rank


@kernel
def solve(factors: Factors, vector: Doubles, size: int) -> None:
    """vector ← A⁻¹·vector, with 0 for the columns that were left out."""
    x, blocks = lanes(vector), blocks_of(size)
    for j in range(size - 1):
        known, row = vector[j], lanes(factors.upper[j])
        for b in range(j >> 3, blocks):
            x[b] -= known * row[b]
    for b in range(blocks):
        x[b] *= lanes(factors.reciprocal)[b]
    for j in range(size - 1, 0, -1):
        known, row = vector[j], lanes(factors.lower[j])
        for b in range(blocks_of(j)):
            x[b] -= known * row[b]


@kernel
def firmness(factors: Factors, scale: Doubles, size: int) -> float:
    """The least pivot, as if every column had scale 1."""
    least = 1.0
    for j in range(size):
        least = min(least, factors.pivot[j] / (scale[j] * scale[j]))
    return least
