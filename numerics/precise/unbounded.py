"""Whether the risk of a loss that keeps falling at a linear rate has no lower bound.

Far along a direction β the risk changes at the rate E[right·s₊ − left·s₋], where `left` and `right` are the
limits of ρ′. It is unbounded below just if that rate is negative for some β.
"""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, arb_mat, ctx

from derivations.errors import NoMinimiser
from derivations.frame import Frame, total
from derivations.loss import Loss
from derivations.properties import properties
from numerics.precise.balls import ball, normal_cdf, normal_pdf
from numerics.precise.student_tails import student_kernel


def _shortfall(mean: arb, spread: arb, df: sympy.Expr | None) -> arb:
    """E s₋, for a margin of that centre and scale."""
    if spread.is_zero():
        return (-mean).max(arb(0))
    if df is None:
        return spread * normal_pdf(mean / spread) - mean * normal_cdf(-mean / spread)
    kernel = student_kernel(df, 0, ctx.prec)
    chance, partial_mean = kernel.tails(mean / spread, 1)
    return (spread * partial_mean - mean * chance) * kernel.height


@lru_cache(maxsize=256)
def _limits_if_falling(loss: Loss) -> tuple[sympy.Expr, ...] | None:
    ends = loss.pieces[0].expression, loss.pieces[-1].expression
    # Either shows at once what the limits of the slope take long to.
    if any(not end.free_symbols for end in ends) or all(end.is_nonnegative for end in ends):
        return None
    left, right = properties(loss).slope_range
    return (left, right) if left.is_finite and right.is_finite and left * right > 0 else None


def require_lower_bound(loss: Loss, frame: Frame, has_ridge: bool) -> None:
    """A direction is sought in floating point, and then checked in balls."""
    if (limits := _limits_if_falling(loss)) is None:
        return
    from scipy.optimize import minimize

    left, right = map(ball, limits)

    def rate(beta: arb_mat) -> arb:
        terms = []
        for component in frame.components:
            mean, variance, _ = component.margin(beta)
            below = _shortfall(mean, variance.sqrt(), component.df)
            terms.append(component.weight * (right * mean + (right - left) * below))
        return total(terms)

    def column(entries: Any) -> arb_mat:
        return arb_mat([[float(entry)] for entry in entries])

    directions = [frame.intercept, -frame.intercept]
    if not has_ridge:
        # With a square added, the least value is below 0 just if the rate is somewhere.
        steepest = frame.second_moment.solve(total(c.mean * (c.weight * c.label) for c in frame.components))
        start = [float(entry) * -float(right / abs(right)) for entry in steepest.entries()]
        found = minimize(
            lambda b: float(
                rate(column(b)) + (column(b).transpose() * frame.second_moment * column(b))[0, 0]
            ),
            start,
        )
        directions += [column(start), column(found.x)]
    if any(rate(direction) < 0 for direction in directions):
        raise NoMinimiser(
            f"{loss} keeps falling at a linear rate, and in this setting that outweighs its errors: "
            "the risk falls without bound, and has no minimiser. Use a loss that levels off or turns up."
        )
