"""The symbolic route's conditional optimum: exact at a cut, and else enclosed by a change of sign."""

import mpmath
import sympy
from flint import arb, ctx

from derivations.bracket import narrowed
from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.pointwise import BetweenCuts, ConditionalRisk
from derivations.pointwise import eta as eta_symbol
from derivations.program import Program
from derivations.special import s
from numerics.precise.balls import REAL, ball, from_mpmath, to_mpmath
from numerics.precise.route import ConditionalOptimum

# The minimiser is sought up to 2 to this power.
MAX_DOUBLINGS = 5000


def conditional_optimum(loss: Loss, eta: sympy.Expr, is_positive: bool) -> ConditionalOptimum:
    def at_eta(expression: sympy.Expr) -> sympy.Expr:
        return expression.xreplace({eta_symbol: eta})

    risk = ConditionalRisk(loss, lambda expression: _sign(at_eta(expression)))
    lower, upper, value, stretch = risk.least_on(1) if is_positive else risk.least()
    if stretch is None:
        return ConditionalOptimum(ball(lower), ball(upper), ball(at_eta(value)), lower == upper)
    root = _zero(Program([at_eta(value).diff(s)], [s], REAL), stretch)
    return ConditionalOptimum(root, root, Program([at_eta(value)], [s], REAL)(root)[0], True)


def _sign(number: sympy.Expr) -> int:
    if (value := ball(number)) != 0:
        return 1 if value > 0 else -1
    if number.expand() != 0:
        raise Unresolved("The minimiser is too near a break of the loss to tell on which side it lies.")
    return 0


def _zero(slope: Program, stretch: BetweenCuts) -> arb:
    """The slope rises through 0 inside the stretch. Outside it, the stretch's own formula means nothing."""
    lower, upper = ball(stretch.lower), ball(stretch.upper)

    def rise(f: arb) -> arb:
        return (
            arb(-1)
            if f <= lower
            else arb(1)
            if f >= upper
            else slope(f)[0]
            if lower < f < upper
            else arb.nan()
        )

    side, near = (1, lower) if lower.is_finite() else (-1, upper)
    steps = (near.mid() + side * arb(2) ** k for k in range(MAX_DOUBLINGS))
    if (far := next((f.mid() for f in steps if rise(f) * side > 0), None)) is None:
        raise Unresolved("The minimiser is too large to be found.")

    def height(f: mpmath.mpf) -> mpmath.mpf:
        found = rise(from_mpmath(f))
        return (
            to_mpmath(found)
            if found.is_finite()
            else mpmath.mpf(-side if abs(f - start) < abs(f - stop) else side)
        )

    with mpmath.workprec(ctx.prec):
        start, stop = to_mpmath(near.lower() if side > 0 else near.upper()), to_mpmath(far)
        centre = from_mpmath(sum(narrowed(height, sorted((start, stop)), share=4 * mpmath.eps)) / 2)
    for bits in range(ctx.prec - 4, 0, -8):
        radius = (abs(far) * arb(2) ** -bits).upper()
        if rise((centre - radius).lower()) < 0 < rise((centre + radius).upper()):
            return arb(centre, 2 * radius)
    raise Unresolved("The minimiser could not be enclosed.")
