"""Whether a loss's moments are finite under Student-t tails.

If ρ grows like |s|ᵈ, and so ρ′ like |s|^(d − 1), the risk needs ν > d. G holds ρ′²x², and needs ν > 2d.
"""

import math
from functools import lru_cache

import mpmath
import sympy

from derivations.errors import InfiniteInPart, InfiniteMoment, Unresolved
from derivations.loss import Loss
from derivations.program import Program
from derivations.properties import properties
from derivations.roots import SCAN_DIGITS, real_value
from derivations.scalar import decimal_text
from derivations.special import GUARDED, s
from numerics.precise.growth import growth

# This many octaves past its last break, a loss shows its degree to within the slack.
FAR_OCTAVES, DEGREE_SLACK = 40, 1e-9


def slope_limits(loss: Loss) -> tuple[sympy.Expr, ...]:
    """ρ′ at −∞ and at ∞. Both are given as infinite unless they are proved."""
    found = properties(loss)
    return found.slope_range if found.slope_basis == "proved" else (-sympy.oo, sympy.oo)


@lru_cache(maxsize=256)
def degree_bound(loss: Loss) -> float:
    """An upper bound on d. A convex loss that is not constant has d ≥ 1."""
    outer = [loss.pieces[i].expression for i in (0, -1)]
    if all(piece.is_polynomial(s) for piece in outer):
        return float(max(1, *(sympy.degree(piece, s) for piece in outer)))
    if all(limit.is_finite for limit in slope_limits(loss)):
        return 1
    bound = growth(loss)
    return max(1, float(bound.degree)) if bound.linear == 0 and bound.quadratic == 0 else math.inf


@lru_cache(maxsize=256)
def _degree_far_out(loss: Loss) -> float:
    far = mpmath.mpf(2) ** FAR_OCTAVES * max([1, *(abs(float(at)) for at in loss.breaks)])
    degrees = [1.0]
    with mpmath.workdps(SCAN_DIGITS):
        for piece, side in ((loss.pieces[0], -1), (loss.pieces[-1], 1)):
            program = Program([sympy.log(1 + piece.expression**2) / 2], [s], GUARDED)
            try:
                near, further = (real_value(program, side * far * k) for k in (1, 2))
            except OverflowError:
                return math.inf
            degrees += [float((further[0] - near[0]) / mpmath.log(2))] if near and further else []
    return max(degrees)


def has_moment(loss: Loss, df: sympy.Expr, power: int) -> bool:
    """Whether the risk (power 1) or G (power 2) is certainly finite."""
    bound = power * degree_bound(loss)
    return bound < math.inf and bool(df > sympy.Rational(bound))


def require_moment(loss: Loss, df: sympy.Expr | None, power: int) -> None:
    if df is None or has_moment(loss, df, power):
        return
    what, degree = ("The risk", "G")[power - 1], _degree_far_out(loss)
    if float(df) > power * degree + DEGREE_SLACK:
        raise Unresolved(f"{what} is not shown to be finite for {loss} at df = {decimal_text(df)}.")
    cause = (
        "grows faster than any power of s, and no df is enough"
        if degree > 2 ** (FAR_OCTAVES // 4)
        else f"grows like |s|^{degree:.6g}, which needs df > {power * degree:.6g}"
    )
    consequence = " There is no sandwich and no √n limit law." * (power == 2)
    raise (InfiniteMoment, InfiniteInPart)[power - 1](
        f"{what} is infinite for {loss} with Student-t classes of df = {decimal_text(df)}: the loss {cause}."
        f"{consequence} Use a loss that grows more slowly, or lighter tails."
    )
