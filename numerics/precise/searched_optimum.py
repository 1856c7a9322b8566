"""The quadrature route's conditional optimum: a bisection on the slope of the loss as it was written.

It knows nothing of the loss's pieces.
"""

from collections.abc import Callable

import mpmath
import sympy
from flint import arb, ctx

from derivations.bracket import narrowed
from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.program import mpmath_number
from numerics.precise.balls import from_mpmath
from numerics.precise.original_expression import OriginalExpression
from numerics.precise.route import ConditionalOptimum

# A slope that is flat at its zero, or a loss whose terms cancel far out, needs a multiple of the bits.
WORKING_FACTOR, ROUNDING_FACTOR = 4, 3
# A limit at infinity is read off once all but one part in this many of the fall is behind.
SETTLED = 1000


def conditional_optimum(loss: Loss, eta: sympy.Expr, is_positive: bool) -> ConditionalOptimum:
    bits = ctx.prec
    with mpmath.workprec(WORKING_FACTOR * bits):
        rho, far = OriginalExpression(loss.expression).in_mpmath, mpmath.mpf(2) ** bits
        share, rest = mpmath_number(eta), mpmath_number(1 - eta)

        def risk(f: mpmath.mpf) -> mpmath.mpf:
            return share * rho(f)[0] + rest * rho(-f)[0]

        def fall(f: mpmath.mpf) -> mpmath.mpf:
            """About as much as the risk moves when f doubles. It must shrink if the risk has a limit."""
            return abs(f * (share * rho(f)[1] - rest * rho(-f)[1]))

        def sign_of_slope(f: mpmath.mpf) -> int:
            own, mirror = share * rho(f)[1], rest * rho(-f)[1]
            is_level = abs(own - mirror) <= abs(own) / far**ROUNDING_FACTOR
            return 0 if is_level else 1 if own > mirror else -1

        ends = [_change(lambda f, least=least: sign_of_slope(f) >= least, far) for least in (0, 1)]
        lower, upper = (mpmath.mpf(max(end, 0) if is_positive else end) for end in ends)
        finite = [end for end in (lower, upper) if mpmath.isfinite(end)]
        if finite:
            step = (1 + abs(finite[0])) * 4 / far
            value, others = risk(finite[0]), [risk(finite[0] + side * step) for side in (1, -1)]
        else:
            step, side = mpmath.mpf(0), mpmath.sign(upper)
            value, others = risk(side * far), [risk(side * mpmath.sqrt(far))]
        error = max(abs(value - other) for other in others) + abs(value) / far
        least = from_mpmath(value) + arb(0, from_mpmath(error))
        if not finite and error > mpmath.sqrt(far):
            least = arb("-inf")
        elif not finite and 0 < eta < 1 and upper == lower:
            raise Unresolved("The conditional risk still falls at the end of the search.")
        elif not finite and (
            error * SETTLED > abs(value - risk(mpmath.mpf(0)))
            or fall(side * far) > fall(side * mpmath.sqrt(far))
        ):
            least = arb.nan()
        is_unique = lower == upper or upper - lower < step * mpmath.sqrt(far)
        low, high = (from_mpmath(mpmath.mpf(end)) + arb(0, from_mpmath(step)) for end in (lower, upper))
    return ConditionalOptimum(low, high, least, is_unique)


def _change(holds: Callable[..., bool], far: mpmath.mpf) -> mpmath.mpf:
    """Where it starts to hold; infinite if that is beyond ±`far`."""
    reach = mpmath.mpf(1)
    while holds(-reach) or not holds(reach):
        if (reach := 2 * reach) > far:
            return -mpmath.inf if holds(-reach) else mpmath.inf
    return sum(narrowed(lambda f: 1 if holds(f) else -1, (-reach, reach), share=1 / far)) / 2
