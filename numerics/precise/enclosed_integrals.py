"""Enclosures of the integrals that have no closed form: ∫ f(s)·Heₖ(z)·φ(z)/σ ds for f = ρ or ρ′² on a piece.

Panels lie on a binary grid in the margin s, so the values of f serve every Newton step and every setting.
A panel gets a Gauss rule with a proved error, or is negligible by convexity, or is halved.
"""

import math
from functools import cached_property, lru_cache

import sympy
from flint import acb, arb, arb_mat, ctx

from derivations.loss import Loss
from derivations.pieces import Piece, one_sided
from derivations.program import Program
from derivations.special import s
from numerics.precise.balls import ANALYTIC, REAL, Undefined, ball
from numerics.precise.gauss_rule import gauss_rule
from numerics.precise.growth import growth

# If |f| ≤ M on Bernstein's ellipse of parameter 4, n Gauss nodes err by at most 4.6·M·16^−n on [−1, 1].
GAUSS_ERROR, BITS_PER_NODE = 4.6, 4
ELLIPSE_REAL, ELLIPSE_IMAGINARY = 2.125, 1.875
NODE_COUNT_STEP = 8
# A panel of the grid is 3 to 6 standard deviations wide, which took the fewest nodes in all.
WIDEST_PANEL = 6
MAX_REACH = 1000
MAX_PANELS = 40_000
_HERMITE = arb_mat([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [-1, 0, 1, 0, 0], [0, -3, 0, 1, 0], [3, 0, -6, 0, 1]])


class PieceIntegrals:
    """`power` 1 integrates ρ, and 2 integrates ρ′². Use it at the precision at which it was made."""

    def __init__(self, loss: Loss, piece: Piece, power: int) -> None:
        self.piece, self.power, self.growth = piece, power, growth(loss)
        forms = [form if power == 1 else form.diff(s) ** 2 for form in _continuations(piece.expression)]
        self.integrand = Program(forms[:1], [s], REAL)
        self.continuations = [Program([form], [s], ANALYTIC) for form in forms]
        self._value_and_slope = [piece.expression, piece.expression.diff(s)]
        self._real = Program(self._value_and_slope, [s], REAL)
        self._ends = [ball(piece.lower), ball(piece.upper)]
        self._grid: dict[tuple[int, int], _Panel] = {}

    def __call__(self, mean: arb, spread: arb) -> list[arb]:
        """The integrals for k = 0 to 4."""
        size = arb(1)
        for _ in range(8):
            moments = self._moments(mean, spread, size * arb(2) ** -ctx.prec)
            found = max(abs(moments[k, 0].mid()) for k in (0, 2)) + moments[0, 0].rad()
            # The tolerance is relative to the integral's size, which is known only afterwards.
            if not found < size / 2**16 or found < arb(2) ** (-8 * ctx.prec):
                break
            size = found.mid()
        return (_HERMITE * moments).entries()

    def _moments(self, mean: arb, spread: arb, tolerance: arb) -> arb_mat:
        reach = math.sqrt(2 * math.log(2) * ctx.prec) + 1
        while not (error := self.growth.tail(mean, spread, arb(reach), self.power)) < tolerance:
            reach *= 1.08
            if reach > MAX_REACH:
                raise Undefined("The tails of an integral are too heavy to be bounded.")
        moments, inverse = arb_mat(5, 1), 1 / spread
        pending = self._cover(mean - spread * reach, mean + spread * reach, spread)
        for _ in range(MAX_PANELS):
            if not pending:
                return moments * (inverse / (2 * arb.pi()).sqrt()) + arb_mat(5, 1, [arb(0, error)] * 5)
            panel = pending.pop()
            distance, half = abs(panel.centre - mean) * inverse, abs(panel.half) * inverse
            if (whole := panel.real_bound * 2 * half * _kernel_bound(distance, half, arb(0))) < tolerance:
                error += whole.upper()
            elif panel.analytic_bound.is_finite():
                kernel = _kernel_bound(distance, half * ELLIPSE_REAL, half * ELLIPSE_IMAGINARY)
                size = (panel.analytic_bound * kernel * half * GAUSS_ERROR).upper()
                needed = max(1.0, float((size / tolerance + 1).log()) / math.log(2) / BITS_PER_NODE)
                count = NODE_COUNT_STEP * math.ceil(needed / NODE_COUNT_STEP)
                moments += panel.moments(count, mean, inverse)
                error += size * arb(2) ** (-BITS_PER_NODE * count)
            else:
                pending += panel.halves
        raise Undefined("An integral needs too many panels to be enclosed.")

    def _cover(self, lower: arb, upper: arb, spread: arb) -> list["_Panel"]:
        level = math.floor(float((spread * WIDEST_PANEL).log()) / math.log(2))
        width = arb(2) ** level

        def cell(margin: arb) -> int:
            return int((margin / width).mid().floor().unique_fmpz())

        start, stop = (cell(end) if end.is_finite() else None for end in self._ends)
        first, last = cell(lower.lower()), cell(upper.upper())
        cells = range(
            first if start is None else max(first, start), 1 + (last if stop is None else min(last, stop))
        )
        for i in cells:
            if (level, i) not in self._grid:
                left = self._end(0) if i == start else self.point(width * i)
                self._grid[level, i] = _Panel(
                    self, left, self._end(1) if i == stop else self.point(width * (i + 1))
                )
        return [self._grid[level, i] for i in cells]

    def point(self, margin: arb) -> tuple[arb, ...]:
        """A margin, with ρ and ρ′ there."""
        if any(end.is_exact() and margin == end for end in self._ends):
            return self._end(int(margin == self._ends[1]))
        return (margin, *self._real(margin))

    def _end(self, side: int) -> tuple[arb, ...]:
        limits = (one_sided(f, self.piece[side], "+-"[side]) for f in self._value_and_slope)
        return (self._ends[side], *map(ball, limits))


class _Panel:
    def __init__(self, owner: PieceIntegrals, left: tuple[arb, ...], right: tuple[arb, ...]) -> None:
        self.owner, self.left, self.right = owner, left, right
        self.centre, self.half = (left[0] + right[0]) / 2, (right[0] - left[0]) / 2
        # The slope of a convex function is monotone, so its ends bound it.
        slope = abs(left[2]) + abs(right[2])
        self.real_bound = (
            abs(left[1]) + 2 * abs(self.half) * slope if owner.power == 1 else slope * slope
        ).upper()
        self._rules: dict[int, tuple[list[arb], arb_mat]] = {}

    @cached_property
    def analytic_bound(self) -> arb:
        """Of |f| on the ellipse, or infinite where f may not be analytic inside it."""
        half = self.half.abs_upper()
        box = acb(self.centre + arb(0, half * ELLIPSE_REAL), arb(0, half * ELLIPSE_IMAGINARY))
        values = (acb(form(box)[0]) for form in self.owner.continuations)
        return next((value.abs_upper() for value in values if value.is_finite()), arb("inf"))

    @cached_property
    def halves(self) -> list["_Panel"]:
        middle = self.owner.point(self.centre)
        return [_Panel(self.owner, self.left, middle), _Panel(self.owner, middle, self.right)]

    def moments(self, count: int, mean: arb, inverse_spread: arb) -> arb_mat:
        """The Gauss sums of f(s)·zᵏ·exp(−z²/2)."""
        if count not in self._rules:
            rule = [(self.centre + self.half * x, self.half * w) for x, w in gauss_rule(count, ctx.prec)]
            weighted = [weight * self.owner.integrand(node)[0] for node, weight in rule]
            self._rules[count] = [node for node, _ in rule], arb_mat(count, 1, weighted)
        nodes, values = self._rules[count]
        minus_half = arb(-0.5)
        standard = [(node - mean) * inverse_spread for node in nodes]
        terms = [(z * z * minus_half).exp() for z in standard]
        for _ in range(4):
            terms += [term * z for term, z in zip(terms[-count:], standard, strict=True)]
        return arb_mat(5, count, terms) * values


def _kernel_bound(distance: arb, real: arb, imaginary: arb) -> arb:
    """Bounds |zᵏφ(z)| for k ≤ 4 on a box of those half-widths whose centre is `distance` from 0."""
    nearest = (distance - real).lower().max(arb(0))
    return (1 + distance + real + imaginary) ** 4 * ((imaginary * imaginary - nearest * nearest) / 2).exp()


def _continuations(expression: sympy.Expr) -> list[sympy.Expr]:
    """Forms that are equal on the real line. log(1 + eˣ) is x + log(1 + e⁻ˣ), whose branch cuts lie
    elsewhere.
    """

    def factor_out(logarithm: sympy.Expr) -> sympy.Expr:
        terms = logarithm.args[0].args
        scale, largest = next(t for t in terms if t.has(s)).as_independent(s, as_Add=False)
        if not (isinstance(largest, sympy.exp) and scale.is_positive):
            return logarithm
        return largest.args[0] + sympy.log(sympy.Add(*(sympy.powsimp(term / largest) for term in terms)))

    other = expression.replace(
        lambda e: isinstance(e, sympy.log) and e.args[0].is_Add and e.has(s), factor_out
    )
    return list(dict.fromkeys([expression, other]))


@lru_cache(maxsize=64)
def piece_integrals(loss: Loss, lower: sympy.Expr, power: int, bits: int) -> PieceIntegrals:
    """Those of the piece that starts at `lower`."""
    with ctx.workprec(bits):
        return PieceIntegrals(loss, next(piece for piece in loss.pieces if piece.lower == lower), power)
