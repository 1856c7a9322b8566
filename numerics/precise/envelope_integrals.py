"""Enclosures of the Moreau envelope's moments on a piece of the loss that is not quadratic.

They are integrals over the margin s after training, so no proximal point is solved for: T = s + τρ′(s), and
dT = (1 + τρ″)ds. A panel gets a Gauss rule with a proved error, or is negligible by convexity, or is halved.
"""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import count
from operator import mul

from flint import acb, arb, arb_mat, ctx

from derivations.errors import Unresolved
from derivations.pieces import Piece
from derivations.program import Program
from derivations.special import s
from numerics.precise.balls import REAL
from numerics.precise.continuation import ANALYTIC, continuations
from numerics.precise.gauss_rule import gauss_rule
from numerics.precise.panels import (
    BITS_PER_NODE,
    ELLIPSE_IMAGINARY,
    ELLIPSE_REAL,
    GAUSS_ERROR,
    MAX_PANELS,
    NODE_COUNT_STEP,
    Integrand,
    Point,
    too_many_panels,
)

# Each moment's power of g, and the order of its Hermite polynomial, which is that of its derivative in m.
_MOMENTS = ((1, 0), (1, 1), (1, 2), (1, 3), (2, 0), (2, 1), (2, 2), (3, 1))
_HERMITE = arb_mat([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -3, 0, 1]])
# The bound on a tail holds from this many standard deviations.
NEAREST_TAIL = 7
MAX_DOUBLINGS = 400

Standardiser = Callable[[acb, acb], acb]
"""From s and ρ′(s) to z."""


class CurvedPiece:
    """Use it at the precision at which it was made."""

    def __init__(self, piece: Piece) -> None:
        self.integrand = integrand = Integrand(piece, 1)
        forms = [[form.diff(s), form.diff(s, 2)] for form in continuations(piece.expression)]
        with ctx.workprec(integrand.fine_bits):
            self.real = Program(forms[0], [s], REAL)
            self.complex = [Program(form, [s], ANALYTIC) for form in forms]
        ends = [integrand.end(side) for side in (0, 1) if integrand.ends[side].is_finite()]
        self._inner = [_SlopePanel(self, *ends)] if len(ends) == 2 else []
        self._origin = ends[0] if ends else integrand.point(arb(0))
        self._outer = {
            side: list[_SlopePanel]() for side in (-1, 1) if not integrand.ends[side > 0].is_finite()
        }

    def __call__(self, mean: arb, spread: arb, tau: arb) -> list[arb]:
        if not (spread > 0 and tau > 0 and mean.is_finite()):
            raise Unresolved("The margin's law is lost at this precision.")
        size = arb(1)
        for _ in range(8):
            sums, error = self._sums(mean, spread, tau, size * arb(2) ** -ctx.prec)
            # The tolerance is relative to the size of E g², which is known only afterwards.
            if not (found := (abs(sums[0, 1]) + error).mid()) < size / 2**16:
                break
            size = found
        sums = _HERMITE * sums * (1 / (2 * arb.pi()).sqrt())
        return [(sums[order, power - 1] + arb(0, error)) / spread**order for power, order in _MOMENTS]

    def _sums(self, mean: arb, spread: arb, tau: arb, tolerance: arb) -> tuple[arb_mat, arb]:
        """∫ zʲ·gᵏ·exp(−z²/2) dz in row j and column k − 1, and a bound on each moment's error."""
        inverse, sums, error, pending = 1 / spread, arb_mat(4, 3), arb(0), list(self._inner)

        def standard(margin: arb | acb, slope: arb | acb) -> arb | acb:
            return (margin + tau * slope - mean) * inverse

        for side in self._outer:
            for k in count():
                pending.append(panel := self._outer_panel(side, k))
                margin, _, slope = panel.right if side > 0 else panel.left
                # Further out, g moves by at most σ/τ for each unit of z.
                if (reach := (side * standard(margin, slope)).lower()) > NEAREST_TAIL and (
                    tail := (1 + abs(slope) + spread / tau) ** 3 * _kernel(reach, reach)
                ) < tolerance:
                    error += tail.upper()
                    break
        for _ in range(MAX_PANELS):
            if not pending:
                return sums, error.upper()
            panel = pending.pop()
            low, high = (standard(margin, slope) for margin, _, slope in (panel.left, panel.right))
            nearest = low.max(-high).lower().max(arb(0))
            if (
                whole := panel.real_bound * abs(high - low) * _kernel(nearest, nearest.max(arb(2)))
            ) < tolerance:
                error += whole.upper()
            elif rule := panel.nodes_for(standard, tau, inverse, tolerance):
                sums += panel.gauss_sums(rule[0], mean, inverse, tau)
                error += rule[1]
            else:
                pending += panel.halves
        raise too_many_panels()

    def _outer_panel(self, side: int, k: int) -> "_SlopePanel":
        """They double in width, outwards."""
        panels = self._outer[side]
        if k > MAX_DOUBLINGS:
            raise too_many_panels()
        if k == len(panels):
            near = self._origin if not k else panels[-1].right if side > 0 else panels[-1].left
            with ctx.workprec(self.integrand.fine_bits):
                far = self.integrand.point((near[0] + side * 2**k).mid())
            panels.append(_SlopePanel(self, *(near, far)[::side]))
        return panels[k]


def _kernel(nearest: arb, farthest: arb) -> arb:
    """Bounds |Heⱼ(z)|·exp(−z²/2) for j ≤ 3, with |z| between those. The bound falls from |z| = 2 on."""
    return (1 + farthest) ** 3 * (-nearest * nearest / 2).exp()


class _SlopePanel:
    def __init__(self, piece: CurvedPiece, left: Point, right: Point) -> None:
        self.piece, self.left, self.right = piece, left, right
        with ctx.workprec(piece.integrand.fine_bits):
            self.centre, self.half = (left[0] + right[0]) / 2, (right[0] - left[0]) / 2
        # The slope of a convex function is monotone, so its ends bound it.
        self.real_bound = _largest_power(left[2].abs_upper().max(right[2].abs_upper()))
        self._rules: dict[int, tuple[arb_mat, arb_mat, arb_mat]] = {}

    @cached_property
    def halves(self) -> list["_SlopePanel"]:
        if not self.half > self.half.rad() * 2**16:
            raise too_many_panels()
        middle = self.piece.integrand.point(self.centre)
        return [_SlopePanel(self.piece, self.left, middle), _SlopePanel(self.piece, middle, self.right)]

    @cached_property
    def _on_ellipse(self) -> tuple[acb, acb, arb] | None:
        """Boxes of s and of ρ′, and a bound on ρ″; None where ρ′ may not be analytic."""
        with ctx.workprec(self.piece.integrand.fine_bits):
            half = self.half.abs_upper()
            box = acb(self.centre + arb(0, half * ELLIPSE_REAL), arb(0, half * ELLIPSE_IMAGINARY))
            values = [tuple(map(acb, form(box))) for form in self.piece.complex]
        finite = [(box, slope, bend.abs_upper()) for slope, bend in values if (slope + bend).is_finite()]
        return min(finite, key=lambda each: each[1].rad(), default=None)

    def nodes_for(
        self, standard: Standardiser, tau: arb, inverse: arb, tolerance: arb
    ) -> tuple[int, arb] | None:
        """A count of nodes, and its error."""
        if self._on_ellipse is None:
            return None
        box, slope, bend = self._on_ellipse
        z = standard(box, slope)
        size = _kernel(z.real.abs_lower(), z.abs_upper()) * (z.imag.abs_upper() ** 2 / 2).exp()
        size *= _largest_power(slope.abs_upper()) * (1 + tau * bend) * inverse * self.half * GAUSS_ERROR
        needed = float((size.upper() / tolerance + 1).log()) / math.log(2) / BITS_PER_NODE
        if not needed <= self.piece.integrand.most_nodes:
            return None
        nodes = NODE_COUNT_STEP * math.ceil(max(1.0, needed) / NODE_COUNT_STEP)
        return nodes, size.upper() * arb(2) ** (-BITS_PER_NODE * nodes)

    def gauss_sums(self, nodes: int, mean: arb, inverse: arb, tau: arb) -> arb_mat:
        if nodes not in self._rules:
            with ctx.workprec(self.piece.integrand.fine_bits):
                rule = [(self.centre + self.half * x, self.half * w) for x, w in gauss_rule(nodes, ctx.prec)]
                rows = [(margin, weight, *self.piece.real(margin)) for margin, weight in rule]
            self._rules[nodes] = (
                arb_mat([[+margin, +g, 1] for margin, _, g, _ in rows]),
                arb_mat([[w * g, w * g * g, w * g * g * g] for _, w, g, _ in rows]),
                arb_mat([[w * b * g, w * b * g * g, w * b * g * g * g] for _, w, g, b in rows]),
            )
        points, plain, bent = self._rules[nodes]
        standard, minus_half = (
            (points * arb_mat([[inverse], [tau * inverse], [-mean * inverse]])).entries(),
            arb(-0.5),
        )
        terms = [(z * z * minus_half).exp() for z in standard]
        for _ in range(3):
            terms += map(mul, terms[-nodes:], standard)
        kernels = arb_mat(4, nodes, terms)
        return (kernels * plain + kernels * bent * tau) * inverse


def _largest_power(size: arb) -> arb:
    return size.max(size * size * size)
