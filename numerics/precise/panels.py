"""Panels of the margin, on which f = ρ or ρ′² is bounded and integrated by Gauss rules of proved error."""

import math
from functools import cached_property

from flint import acb, arb, arb_mat, ctx

from derivations.errors import Unresolved
from derivations.pieces import Piece, one_sided
from derivations.program import Program
from derivations.special import s
from numerics.precise.balls import REAL, ball
from numerics.precise.continuation import ANALYTIC, continuations
from numerics.precise.gauss_rule import gauss_rule

# If |f| ≤ M on Bernstein's ellipse of parameter 4, n Gauss nodes err by at most 4.6·M·16^−n on [−1, 1].
GAUSS_ERROR, BITS_PER_NODE = 4.6, 4
ELLIPSE_REAL, ELLIPSE_IMAGINARY = 2.125, 1.875
NODE_COUNT_STEP = 8
MAX_PANELS = 5000
# A singularity this near an end takes about as many panels as one on it.
NEAR_END_BITS = 12

Point = tuple[arb, ...]
"""A margin, with ρ and ρ′ there."""


class Integrand:
    """`power` 1 is ρ on a piece, and 2 is ρ′².

    Its values are computed once, at `fine_bits`: the expression may cancel, and panels that close in on a
    singular end are narrower than the working precision can tell.
    """

    def __init__(self, piece: Piece, power: int) -> None:
        self.piece, self.power, self.fine_bits = piece, power, 2 * ctx.prec + 64
        self.most_nodes = ctx.prec // 2
        forms = continuations(piece.expression)
        integrands = [form if power == 1 else form.diff(s) ** 2 for form in forms]
        with ctx.workprec(self.fine_bits):
            self.real = Program(integrands[:1], [s], REAL)
            self.complex = [Program([form], [s], ANALYTIC) for form in integrands]
            self._value_and_slope = Program([forms[0], forms[0].diff(s)], [s], REAL)
            self.ends = [ball(piece.lower), ball(piece.upper)]

    def point(self, margin: arb) -> Point:
        for side, end in enumerate(self.ends):
            if margin == end:
                return self.end(side)
        with ctx.workprec(self.fine_bits):
            return (margin, *self._value_and_slope(margin))

    def end(self, side: int) -> Point:
        outputs = self.piece.expression, self.piece.expression.diff(s)
        with ctx.workprec(self.fine_bits):
            return (self.ends[side], *(ball(one_sided(f, self.piece[side], "+-"[side])) for f in outputs))

    def is_singular_at(self, end: arb) -> bool:
        return self._singular_ends[end is self.ends[1]]

    @cached_property
    def _singular_ends(self) -> list[bool]:
        radius = arb(0, arb(2) ** -NEAR_END_BITS)
        with ctx.workprec(self.fine_bits):
            boxes = [acb(end + radius, radius) for end in self.ends]
            return [not any(acb(form(box)[0]).is_finite() for form in self.complex) for box in boxes]


class GaussPanel:
    def __init__(self, integrand: Integrand, left: Point, right: Point) -> None:
        self.integrand, self.left, self.right = integrand, left, right
        with ctx.workprec(integrand.fine_bits):
            self.centre, self.half = (left[0] + right[0]) / 2, (right[0] - left[0]) / 2
        # The slope of a convex function is monotone, so its ends bound it.
        slope = abs(left[2]) + abs(right[2])
        bound = abs(left[1]) + 2 * abs(self.half) * slope if integrand.power == 1 else slope * slope
        self.real_bound = bound.upper()
        self._rules: dict[int, tuple[list[arb], arb_mat]] = {}

    @cached_property
    def analytic_bound(self) -> arb:
        """Of |f| on the ellipse, or infinite where f may not be analytic inside it."""
        with ctx.workprec(self.integrand.fine_bits):
            half = self.half.abs_upper()
            box = acb(self.centre + arb(0, half * ELLIPSE_REAL), arb(0, half * ELLIPSE_IMAGINARY))
            values = (acb(form(box)[0]) for form in self.integrand.complex)
            return next((value.abs_upper() for value in values if value.is_finite()), arb("inf"))

    @cached_property
    def halves(self) -> list["GaussPanel"]:
        middle = self.integrand.point(self.centre)
        return [GaussPanel(self.integrand, self.left, middle), GaussPanel(self.integrand, middle, self.right)]

    @cached_property
    def end_of_piece(self) -> arb | None:
        ends = (point[0] for point in (self.left, self.right))
        return next((at for at in ends if any(at is end for end in self.integrand.ends)), None)

    @property
    def is_singular(self) -> bool:
        return self.end_of_piece is not None and self.integrand.is_singular_at(self.end_of_piece)

    def nodes_for(self, weight: arb, tolerance: arb) -> tuple[int, arb] | None:
        """A count of nodes and its error, for f times a factor of at most `weight` on the ellipse."""
        size = (self.analytic_bound * weight * abs(self.half) * GAUSS_ERROR).upper()
        if not size.is_finite():
            return None
        needed = max(1.0, float((size / tolerance + 1).log()) / math.log(2) / BITS_PER_NODE)
        if needed > self.integrand.most_nodes:
            return None
        count = NODE_COUNT_STEP * math.ceil(needed / NODE_COUNT_STEP)
        return count, size * arb(2) ** (-BITS_PER_NODE * count)

    def rule(self, count: int) -> tuple[list[arb], arb_mat]:
        """The nodes, and a column of the weights times f."""
        if count not in self._rules:
            with ctx.workprec(self.integrand.fine_bits):
                rule = [(self.centre + self.half * x, self.half * w) for x, w in gauss_rule(count, ctx.prec)]
                weighted = [weight * self.integrand.real(node)[0] for node, weight in rule]
            self._rules[count] = [node for node, _ in rule], arb_mat(count, 1, [+value for value in weighted])
        return self._rules[count]


def too_many_panels() -> Unresolved:
    return Unresolved("An integral needs too many panels to be enclosed.")
