"""The quadrature route's moments for a Student-t margin, on cells that widen as the density flattens.

Far out, each octave of the margin adds nearly the same share of the last, so the rest is a geometric series.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from operator import add, mul

import gmpy2
from gmpy2 import mpfr

from derivations.errors import Unresolved
from numerics.precise.margin_quadrature import MarginQuadrature, Nodes
from numerics.precise.student_law import density_at_centre

MAX_CELLS = 4000
# A cell is at most this many scales wide at the centre, and this share of its distance from a pole.
WIDEST_CELL, ACROSS_POLES, ALONG_POLES = 6, 0.7, 1.1
# Where the density's logarithm is below this, the walk no longer looks for a break.
FAINTEST = -5000
_GROUPS = (slice(0, 1), slice(1, 5), slice(5, 8))


class StudentQuadrature(MarginQuadrature):
    """`moments` takes ν too. Its moments of ρ′ are those of ρ′/(1 + T²/ν), which Stein's identity needs."""

    def _moments(self, mean: mpfr, spread: mpfr, with_squares: bool, df: mpfr) -> list[mpfr]:  # type: ignore[override]
        halves = (self._outwards(side, mean, spread, with_squares, df) for side in (1, -1))
        scale = density_at_centre(df) / spread
        return [total * scale for total in map(add, *halves)]

    def _outwards(self, side: int, mean: mpfr, spread: mpfr, with_squares: bool, df: mpfr) -> list[mpfr]:
        zeros = [mpfr(0)] * (8 if with_squares else 5)
        total, size, octave, last_octave, last_estimate = zeros, zeros, zeros, zeros, zeros
        last_cut, negligible = max(side * cut for cut in self._cuts), gmpy2.exp2(-self.bits)
        for nodes, edge, ends_octave in self._walk(side, mean, spread, df):
            sums = _sums(nodes, mean, spread, with_squares, df)
            total, octave = list(map(add, total, sums)), list(map(add, octave, sums))
            size = list(map(add, size, _by_group(sums)))
            z = side * (edge - mean) / spread
            is_past = z > 1 and (side * edge > last_cut or -(df + 1) / 2 * gmpy2.log1p(z * z / df) < FAINTEST)
            if is_past and all(
                256 * abs(part) <= whole * negligible for part, whole in zip(sums, size, strict=True)
            ):
                return total
            if ends_octave:
                ratios = [
                    a / b if a * b > 0 and abs(a) < abs(b) else 0
                    for a, b in zip(octave, last_octave, strict=True)
                ]
                estimate = [t + a * r / (1 - r) for t, a, r in zip(total, octave, ratios, strict=True)]
                changes = zip(estimate, last_estimate, ratios, size, strict=True)
                if is_past and all(
                    abs(a - b) * (1 - r) ** 2 <= 4 * whole * negligible for a, b, r, whole in changes
                ):
                    return estimate
                octave, last_octave, last_estimate = zeros, octave, estimate
        raise Unresolved("The integrand does not decay within the range that the quadrature covers.")

    def _walk(self, side: int, mean: mpfr, spread: mpfr, df: mpfr) -> Iterator[tuple[Nodes, mpfr, bool]]:
        """Cells of the grid from the mean outwards, each with its far edge, and whether that is ±2ᵏ."""

        def level_at(z: mpfr) -> int:
            width = max(ACROSS_POLES * gmpy2.sqrt(df + z * z), ALONG_POLES * z) * min(
                1, WIDEST_CELL / gmpy2.sqrt(df)
            )
            return math.floor(gmpy2.log2(width * spread))

        finest = level_at(mpfr(0))
        unit = gmpy2.exp2(finest)
        place = int(gmpy2.floor(mean / unit))
        for _ in range(MAX_CELLS):
            step = 1 << (level_at(max(mpfr(0), side * (place * unit - mean) / spread)) - finest)
            # The lowest bit of a place is the widest cell that can start there.
            step = min(step, place & -place or step)
            nodes = self._cell(finest + step.bit_length() - 1, min(place, place + side * step) // step)
            place += side * step
            yield nodes, place * unit, side * place == place & -place != 0


def _sums(nodes: Nodes, mean: mpfr, spread: mpfr, with_squares: bool, df: mpfr) -> list[mpfr]:
    inverse, exponent = 1 / spread, -(df + 1) / 2
    standard = [(margin - mean) * inverse for margin in nodes.margins]
    ratios = [z * z / df for z in standard]
    density = [gmpy2.exp(gmpy2.log1p(ratio) * exponent) for ratio in ratios]
    damped = [height / (1 + ratio) for height, ratio in zip(density, ratios, strict=True)]
    families = (nodes.value, density, 0), (nodes.slope, damped, 3), (nodes.squared_slope, density, 2)
    sums = []
    for values, weights, highest in families[: 2 + with_squares]:
        terms = list(map(mul, values, weights))
        sums.append(gmpy2.fsum(terms))
        for _ in range(highest):
            terms = list(map(mul, terms, standard))
            sums.append(gmpy2.fsum(terms))
    return sums


def _by_group(sums: list[mpfr]) -> list[mpfr]:
    """For each sum, the size of the largest that has the same integrand."""
    return [max(map(abs, sums[group])) for group in _GROUPS for _ in sums[group]]


student_quadrature = lru_cache(maxsize=64)(StudentQuadrature)
