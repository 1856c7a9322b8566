"""Gaussian moments of an expression and its derivative, by quadrature of the expression as it was written.

The expression is evaluated on panels that are cut at the breaks and at margin 0. The panels lie on a binary
grid in the margin, so those values serve every Newton step and every setting; only the normal density is
computed afresh. MPFR's floats serve the search; the values that are reported come from mpmath's.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count, pairwise
from operator import mul
from typing import Any, NamedTuple, Self

import gmpy2
import mpmath
import sympy
from gmpy2 import mpfr

from derivations.errors import Unresolved
from derivations.program import mpmath_number
from numerics.precise.balls import to_mpfr
from numerics.precise.gauss_rule import gauss_rule
from numerics.precise.original_expression import OriginalExpression, as_mpfr

WIDEST_PANEL = 6
MAX_REACH = 1000
MAX_PANELS = 2000
# A panel with a singular end gets the tanh-sinh rule once it is this narrow beside the density and the loss.
HALVINGS_BEFORE_TANH_SINH, WIDEST_TANH_SINH = 2, 1
# A break is singular if not even a panel this narrow beside it is resolved.
PROBE_WIDTH = 2.0**-12


class Nodes(NamedTuple):
    """Margins, and there the rule's weight times ρ, ρ′ and ρ′²."""

    margins: list[mpfr]
    value: list[mpfr]
    slope: list[mpfr]
    squared_slope: list[mpfr]


class _Stretch(NamedTuple):
    lower: mpfr
    upper: mpfr
    is_singular: bool
    nodes: Nodes


class MarginQuadrature:
    """Call it under a gmpy2 context of `bits` bits.

    One that follows a `search` of fewer bits takes over its panels, and puts more nodes on each.
    """

    def __init__(
        self, expression: sympy.Expr, breaks: Sequence[sympy.Expr], bits: int, search: "Self | None" = None
    ) -> None:
        self.bits, self._search = bits, search
        # The expression may cancel, as √(1 + s²) − s does, so it gets twice the precision.
        self._inner_bits = 2 * bits
        with self._inner_precision():
            self._loss = OriginalExpression(expression)
            self._breaks = [as_mpfr(mpmath_number(at)) for at in breaks]
            near_zero = [side * gmpy2.const_pi() * PROBE_WIDTH for side in (1, -1)]
            self._unit = max(map(abs, self._loss(near_zero)[1]))
        self._cuts = sorted({mpfr(0), *self._breaks})
        self._node_count = 12 + bits // 5
        self._singular: dict[tuple[mpfr, int], bool] = {}
        self._sizes: dict[tuple[int, int], list[tuple[float, ...]]] = search._sizes if search else {}
        self._panels: dict[tuple[int, int], list[_Stretch]] = {}
        self._cells: dict[tuple[int, int], Nodes] = {}
        self.moments = lru_cache(maxsize=8)(self._moments)

    @contextmanager
    def _inner_precision(self, extra_bits: int = 0) -> Iterator[None]:
        bits = self._inner_bits + extra_bits
        with mpmath.workprec(bits), gmpy2.context(precision=bits):
            yield

    def _moments(self, mean: mpfr, spread: mpfr, with_squares: bool) -> list[mpfr]:
        """E ρ, then E ρ′Zᵏ for k ≤ 3, then perhaps E ρ′²Zᵏ for k ≤ 2."""
        level = int(gmpy2.floor(gmpy2.log2(spread * WIDEST_PANEL)))
        cells = [self._cell(level, i) for i in self._window(level, mean, spread, with_squares)]
        nodes = Nodes(*([entry for cell in cells for entry in cell[k]] for k in range(4)))
        inverse, minus_half, exp = 1 / spread, mpfr(-0.5), gmpy2.exp
        standard = [(margin - mean) * inverse for margin in nodes.margins]
        density = [exp(z * z * minus_half) for z in standard]
        sums = []
        for values, highest in ((nodes.value, 0), (nodes.slope, 3), (nodes.squared_slope, 2))[
            : 2 + with_squares
        ]:
            terms = list(map(mul, values, density))
            sums.append(gmpy2.fsum(terms))
            for _ in range(highest):
                terms = list(map(mul, terms, standard))
                sums.append(gmpy2.fsum(terms))
        scale = inverse / gmpy2.sqrt(2 * gmpy2.const_pi())
        return [total * scale for total in sums]

    def _window(self, level: int, mean: mpfr, spread: mpfr, with_squares: bool) -> list[int]:
        """The cells that matter, found outwards from the mean: the integrand's peak may be far from it."""
        position = mean / gmpy2.exp2(level)
        home, width = int(gmpy2.floor(position)), float(gmpy2.exp2(level) / spread)
        offset, negligible = float(position - home), self.bits * math.log(2)
        cuts = (abs(float((cut - mean) / spread)) + width for cut in self._cuts)
        least_reach = max([math.sqrt(2 * negligible), *(cut for cut in cuts if cut < MAX_REACH / 10)])
        peaks, heights = [-math.inf] * (2 + with_squares), {}
        for step in count():
            for i in {home - step, home + step}:
                ends = (i - home - offset) * width, (i + 1 - home - offset) * width
                nearest, sizes = max(0.0, ends[0], -ends[1]), self._size(level, i)[: len(peaks)]
                # A cell's height is bounded from above, and the peak from below, by attained values.
                heights[i] = [max(pair) - nearest**2 / 2 for pair in sizes]
                peaks = [
                    max(peak, left - ends[0] ** 2 / 2, right - ends[1] ** 2 / 2)
                    for peak, (left, right) in zip(peaks, sizes, strict=True)
                ]

            def matters(i: int, peaks: list[float] = peaks) -> bool:
                return any(height > peak - negligible for height, peak in zip(heights[i], peaks, strict=True))

            if step * width > least_reach and not (matters(home - step) or matters(home + step)):
                return [i for i in sorted(heights) if matters(i)]
            if step * width > MAX_REACH:
                break
        raise Unresolved("The integrand does not decay within the range that the quadrature covers.")

    def _size(self, level: int, i: int) -> list[tuple[float, ...]]:
        """Logarithms of |ρ|, |ρ′| and ρ′² at a cell's two ends, where a convex loss has their largest."""
        if (level, i) not in self._sizes:
            with mpmath.workprec(self._inner_bits):
                inset = mpmath.ldexp(mpmath.pi, -30)
                ends = [self._loss.in_mpmath(mpmath.ldexp(i + share, level)) for share in (inset, 1 - inset)]
            value, slope = (
                tuple(math.log(2) * max(min(mpmath.mag(x), 1e300), -1e300) if x else -math.inf for x in pair)
                for pair in zip(*ends, strict=True)
            )
            self._sizes[level, i] = [value, slope, tuple(2 * size for size in slope)]
        return self._sizes[level, i]

    def _cell(self, level: int, i: int) -> Nodes:
        if (level, i) not in self._cells:
            # Far out, a factor such as exp(−s²/2) loses as many bits as s² has.
            extra_bits = 2 * max(0, level + i.bit_length() - self.bits // 4)
            panels = (self._search or self)._panels_of(level, i, extra_bits)
            with self._inner_precision(extra_bits):
                rules = [self._apply(*panel[:3]) if self._search else panel.nodes for panel in panels]
            self._cells[level, i] = Nodes(
                *([+entry for rule in rules for entry in rule[k]] for k in range(4))
            )
        return self._cells[level, i]

    def _panels_of(self, level: int, i: int, extra_bits: int) -> list[_Stretch]:
        """Those on which the loss is not 0."""
        if (level, i) not in self._panels:
            with self._inner_precision(extra_bits):
                lower, upper = i * gmpy2.exp2(level), (i + 1) * gmpy2.exp2(level)
                ends = [lower, *(cut for cut in self._cuts if lower < cut < upper), upper]
                panels = [panel for a, b in pairwise(ends) for panel in self._resolved(a, b)]
            self._panels[level, i] = [p for p in panels if any(p.nodes.value) or any(p.nodes.slope)]
        return self._panels[level, i]

    def _resolved(self, lower: mpfr, upper: mpfr) -> list[_Stretch]:
        """The interval, in panels that are halved until each is resolved."""
        panels, pending = list[_Stretch](), [(lower, upper, 0)]
        for _ in range(MAX_PANELS):
            if not pending:
                return panels
            a, b, halvings = pending.pop()
            if is_singular := self._is_singular(a, 1) or self._is_singular(b, -1):
                is_narrow = halvings >= HALVINGS_BEFORE_TANH_SINH and b - a <= WIDEST_TANH_SINH
                nodes = self._apply(a, b, True) if is_narrow else None
            else:
                nodes = self._gauss_nodes(a, b, halvings >= 2 * self.bits)
            panels += [_Stretch(a, b, is_singular, nodes)] if nodes else []
            pending += [] if nodes else [(a, (a + b) / 2, halvings + 1), ((a + b) / 2, b, halvings + 1)]
        raise Unresolved("The quadrature needs too many panels.")

    def _gauss_nodes(self, lower: mpfr, upper: mpfr, anyway: bool = False) -> Nodes | None:
        """None, unless a rule of half the nodes gets half the digits of the expression."""
        full = self._apply(lower, upper)
        return (
            full if anyway or self._agree(full, self._apply(lower, upper, share=2), upper - lower) else None
        )

    def _is_singular(self, at: mpfr, side: int) -> bool:
        if at in self._breaks and (at, side) not in self._singular:
            room = min((abs(other - at) / 2 for other in self._breaks if other != at), default=1)
            ends = sorted([at, at + side * min(room, 1) * PROBE_WIDTH])
            self._singular[at, side] = self._gauss_nodes(*ends) is None
        return self._singular.get((at, side), False)

    def _apply(self, lower: mpfr, upper: mpfr, is_singular: bool = False, share: int = 1) -> Nodes:
        rule = _tanh_sinh(self.bits) if is_singular else _gauss(self._node_count // share, self._inner_bits)
        centre, half = (lower + upper) / 2, (upper - lower) / 2
        margins, weights = [centre + half * x for x, _ in rule], [half * w for _, w in rule]
        values, slopes = self._loss(margins, quickly=self._search is None)
        weighted = list(map(mul, weights, slopes))
        return Nodes(margins, list(map(mul, weights, values)), weighted, list(map(mul, weighted, slopes)))

    def _agree(self, full: Nodes, half: Nodes, width: mpfr) -> bool:
        noise, tolerance = width * gmpy2.exp2(-self.bits), gmpy2.exp2(-self.bits * 0.6)
        units = {1: self._unit, 2: self._unit, 3: self._unit**2}
        return all(
            abs(sum(full[k]) - sum(half[k])) <= tolerance * (sum(map(abs, full[k])) + noise * units[k])
            for k in (1, 2, 3)
        )


@lru_cache(maxsize=32)
def _gauss(nodes: int, bits: int) -> list[tuple[Any, Any]]:
    return [(to_mpfr(x), to_mpfr(w)) for x, w in gauss_rule(nodes, bits)]


@lru_cache(maxsize=32)
def _tanh_sinh(bits: int) -> list[tuple[Any, Any]]:
    step, pi, rule = mpfr(5) / bits, gmpy2.const_pi(), []
    reach = int(gmpy2.asinh(bits * math.log(2) / pi) / step)
    for k in range(-reach, reach + 1):
        inner = pi / 2 * gmpy2.sinh(k * step)
        rule.append((gmpy2.tanh(inner), step * pi / 2 * gmpy2.cosh(k * step) / gmpy2.cosh(inner) ** 2))
    return rule


margin_quadrature = lru_cache(maxsize=64)(MarginQuadrature)
