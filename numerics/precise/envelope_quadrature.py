"""The quadrature route's Moreau envelope, from the loss's expression as it was written.

It follows the graph of ρ′, along which T = s + τρ′ rises, and on which a kink is one more segment. ρ″ comes
from differences. A segment is halved until its rule reproduces integrals whose values its two ends give.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from itertools import count, pairwise
from operator import mul

import gmpy2
import mpmath
from flint import arb, ctx
from gmpy2 import mpfr

from derivations.envelope import Envelope, EnvelopeMoments
from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.program import mpmath_number
from numerics.precise.balls import from_mpfr, to_mpfr
from numerics.precise.gauss_rule import gauss_rule
from numerics.precise.original_expression import OriginalExpression, as_mpfr

# The search aims this far below the working precision, and the result at it. Sums have bits to spare.
SEARCH_BITS, SPARE_BITS = 16, 24
# In standard deviations of T.
WIDEST_SEGMENT = 7
REMEMBERED_SUMS = 8
MAX_SEGMENTS, MAX_DOUBLINGS = 5000, 400
# How far a moment may move, as a multiple of its size, when m, σ or τ moves by its own unit.
SENSITIVITY = 64

GraphPoint = tuple[mpfr, mpfr]
"""s and ρ′(s)."""


def envelope(loss: Loss, with_error: bool) -> Envelope:
    return partial(_moments, loss, with_error)


def _moments(loss: Loss, with_error: bool, mean: arb, spread: arb, tau: arb) -> EnvelopeMoments:
    if not (spread > 0 and tau > 0 and mean.is_finite()):
        raise Unresolved("The margin's law is lost at this precision.")

    def at(bits: int) -> list[arb]:
        with gmpy2.context(precision=bits + SPARE_BITS):
            return _graph(loss, bits).sums_within((mean, spread, tau))

    sums = rough = at(ctx.prec - SEARCH_BITS)
    if with_error:
        drift = 2 * ((mean.rad() + spread.rad()) / spread + tau.rad() / tau) + arb(2) ** -ctx.prec
        fine, sums = at(ctx.prec), []
        for group in (slice(0, 4), slice(4, 7), slice(7, 9)):
            size = sum(map(abs, fine[group])) * (SENSITIVITY + mean * mean / (spread * spread))
            error = size * drift + sum(abs(a - b) for a, b in zip(rough[group], fine[group], strict=True))
            sums += [value + arb(0, error.upper()) for value in fine[group]]
    # Stein's identity: the j-th derivative in m is the mean against Heⱼ(Z), over σʲ.
    g0, g1, g2, g3, q0, q1, q2, _, c1 = sums
    return EnvelopeMoments(
        [g0, g1 / spread, (g2 - g0) / spread**2, (g3 - 3 * g1) / spread**3],
        [q0, q1 / spread, (q2 - q0) / spread**2],
        c1 / spread,
    )


class _Graph:
    def __init__(self, loss: Loss, bits: int) -> None:
        self.bits, self._recent = bits, deque[tuple[list[arb], list[arb]]](maxlen=REMEMBERED_SUMS)
        with self.fine_precision():
            self._loss, gap = OriginalExpression(loss.expression), gmpy2.exp2(-bits - SPARE_BITS)
            self.rule = [(to_mpfr(x), to_mpfr(w)) for x, w in gauss_rule(14 + bits // 5, 2 * bits)]
            # A break is bridged by a straight segment, whatever ρ′ does there.
            self.straight = 4 * gap
            cuts = [as_mpfr(mpmath_number(at)) for at in loss.breaks] or [mpfr(0)]
            points = [self.point(at + side * gap) for at in cuts for side in (-1, 1)]
        self._inner = [_Segment(self, *pair) for pair in pairwise(points)]
        self._outer = {-1: [self._inner[0]], 1: [self._inner[-1]]}

    @contextmanager
    def fine_precision(self) -> Iterator[None]:
        """The expression may cancel, and its differences do."""
        bits = 2 * (self.bits + SPARE_BITS)
        with mpmath.workprec(bits), gmpy2.context(precision=bits):
            yield

    def point(self, margin: mpfr) -> GraphPoint:
        return margin, self.slopes([margin])[0]

    def slopes(self, margins: list[mpfr]) -> list[mpfr]:
        return self._loss(margins)[1]

    def sums_within(self, balls: tuple[arb, arb, arb]) -> list[arb]:
        """At some point of the balls of m, σ and τ. A box around a centre thus reuses the centre's sums."""
        for point, sums in self._recent:
            if all(ball.contains(value) for ball, value in zip(balls, point, strict=True)):
                return sums
        sums = list(map(from_mpfr, self._relative_sums(*map(to_mpfr, balls))))
        self._recent.appendleft(([ball.mid() for ball in balls], sums))
        return sums

    def _relative_sums(self, mean: mpfr, spread: mpfr, tau: mpfr) -> list[mpfr]:
        """E gZʲ for j ≤ 3, E g²Zʲ for j ≤ 2 and E g³Zʲ for j ≤ 1, to a tolerance that follows E g²."""
        size = mpfr(1)
        for _ in range(8):
            sums = self._sums(mean, spread, tau, tolerance := size * gmpy2.exp2(-self.bits))
            if sums[4] > size / 2**12:
                return sums
            size = max(sums[4], tolerance)
        raise Unresolved("The envelope's moments are too small for the quadrature.")

    def _sums(self, mean: mpfr, spread: mpfr, tau: mpfr, tolerance: mpfr) -> list[mpfr]:
        pending, rows, inverse = list(self._inner), [[mpfr(0)] * 9], 1 / spread
        rounding = gmpy2.exp2(-self.bits) * (1 + abs(mean) * inverse)

        def standard(point: GraphPoint) -> mpfr:
            return (point[0] + tau * point[1] - mean) * inverse

        def height(distance: mpfr) -> mpfr:
            return (2 + distance) ** 3 * gmpy2.exp(-distance * distance / 2)

        for side in (-1, 1):
            for k in count(1):
                pending.append(segment := self._outer_segment(side, k))
                distance = side * standard(segment.ends[side > 0])
                if (
                    distance > WIDEST_SEGMENT
                    and height(distance) * (segment.size + (1 + spread / tau) ** 3) < tolerance
                ):
                    break
        for _ in range(MAX_SEGMENTS):
            if not pending:
                return [
                    gmpy2.fsum(column) / gmpy2.sqrt(2 * gmpy2.const_pi())
                    for column in zip(*rows, strict=True)
                ]
            segment = pending.pop()
            low, high = map(standard, segment.ends)
            top = height(max(low, -high, mpfr(0)))
            if top * (high - low) * segment.size < tolerance:
                continue
            if (
                high - low < WIDEST_SEGMENT
                and segment.miss * top * (1 + tau * inverse) < tolerance + top * segment.size * rounding
            ):
                sums, miss = segment.sums(mean, inverse, tau, low, high)
                if miss * segment.size < tolerance + top * segment.size * rounding:
                    rows.append(sums)
                    continue
            pending += segment.halves
        raise Unresolved("The quadrature needs too many panels.")

    def _outer_segment(self, side: int, k: int) -> "_Segment":
        """They double in width, outwards."""
        segments = self._outer[side]
        if k > MAX_DOUBLINGS:
            raise Unresolved("The quadrature needs too many panels.")
        if k == len(segments):
            with self.fine_precision():
                near = segments[-1].ends[side > 0]
                segments.append(_Segment(self, *(near, self.point(near[0] + side * 2**k))[::side]))
        return segments[k]


_graph = lru_cache(maxsize=64)(_Graph)


class _Segment:
    def __init__(self, graph: _Graph, left: GraphPoint, right: GraphPoint) -> None:
        self.graph, self.ends = graph, (left, right)
        largest = max(abs(left[1]), abs(right[1]))
        self.size, self.is_straight = max(largest, largest**3), right[0] - left[0] < graph.straight

    @cached_property
    def halves(self) -> list["_Segment"]:
        left, right = self.ends
        with self.graph.fine_precision():
            margin = (left[0] + right[0]) / 2
            middle = (margin, (left[1] + right[1]) / 2) if self.is_straight else self.graph.point(margin)
            return [_Segment(self.graph, left, middle), _Segment(self.graph, middle, right)]

    @cached_property
    def _nodes(self) -> list[list[mpfr]]:
        """s, ρ′, and the rule's weights for ds and for dρ′."""
        (lower, first), (upper, last), graph = *self.ends, self.graph
        with graph.fine_precision():
            half, rise = (upper - lower) / 2, (last - first) / 2
            margins, widths = (
                [lower + half * (1 + x) for x, _ in graph.rule],
                [half * w for _, w in graph.rule],
            )
            if self.is_straight or not rise:
                slopes, rises = (
                    [first + rise * (1 + x) for x, _ in graph.rule],
                    [rise * w for _, w in graph.rule],
                )
            else:
                step = half * gmpy2.exp2(-graph.bits // 2 - SPARE_BITS)
                before, after = (graph.slopes([at + side * step for at in margins]) for side in (-1, 1))
                slopes = [(a + b) / 2 for a, b in zip(before, after, strict=True)]
                rises = [(b - a) / (2 * step) * ds for a, b, ds in zip(before, after, widths, strict=True)]
        return [[+entry for entry in column] for column in (margins, slopes, widths, rises)]

    @cached_property
    def miss(self) -> mpfr:
        """By how much the rule misses ∫ dρ′ and ∫ ρ′²dρ′."""
        (_, first), (_, last), (_, slopes, _, rises) = *self.ends, self._nodes
        cubes = gmpy2.fsum([g * g * dg for g, dg in zip(slopes, rises, strict=True)])
        return abs(gmpy2.fsum(rises) - last + first) + abs(cubes - (last**3 - first**3) / 3)

    def sums(self, mean: mpfr, inverse: mpfr, tau: mpfr, low: mpfr, high: mpfr) -> tuple[list[mpfr], mpfr]:
        """Its part of the sums, and by how much the rule misses ∫ zφ dz and ∫ (z² − 1)φ dz."""
        (margins, slopes, widths, rises), exp, minus_half = self._nodes, gmpy2.exp, mpfr(-0.5)
        standard = [(margin + tau * g - mean) * inverse for margin, g in zip(margins, slopes, strict=True)]
        masses = [
            exp(z * z * minus_half) * (ds + tau * dg)
            for z, ds, dg in zip(standard, widths, rises, strict=True)
        ]
        sums = []
        for highest in (2, 3, 2, 1):
            terms = masses
            for order in range(highest + 1):
                terms = list(map(mul, terms, standard)) if order else terms
                sums.append(gmpy2.fsum(terms) * inverse)
            masses = list(map(mul, masses, slopes))
        before, after = exp(low * low * minus_half), exp(high * high * minus_half)
        return sums[3:], abs(sums[1] - before + after) + abs(sums[2] - sums[0] - low * before + high * after)
