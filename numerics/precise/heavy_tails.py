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
# No power in a loss is higher.
MAX_DEGREE = 1024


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


def _local_degree(piece: sympy.Expr, place: mpmath.mpf) -> float:
    """By how many octaves it grows in the octave after that place."""
    with mpmath.workdps(SCAN_DIGITS):
        program = Program([sympy.log(1 + piece**2) / 2], [s], GUARDED)
        try:
            near, further = (real_value(program, place * k) for k in (1, 2))
        except OverflowError:
            return math.inf
        return float((further[0] - near[0]) / mpmath.log(2)) if near and further else 1.0


@lru_cache(maxsize=256)
def _least_degree(loss: Loss) -> sympy.Expr:
    """What d is at least, as read far out.

    A factor such as log |s| adds to the local degree a part that halves as the octaves double, and nothing
    to d. So a fall is taken to go on for twice as far again.
    """
    scale, degree = max([1, *(abs(float(at)) for at in loss.breaks)]), 1.0
    for piece, side in ((loss.pieces[0], -1), (loss.pieces[-1], 1)):
        places = (side * scale * mpmath.mpf(2) ** (k * FAR_OCTAVES) for k in (1, 2))
        near, far = (_local_degree(piece.expression, place) for place in places)
        if near > MAX_DEGREE:
            return sympy.oo
        degree = max(degree, min(near, near + 3 * (far - near)))
    simple = sympy.Rational(degree).limit_denominator(MAX_DEGREE)
    return simple if abs(simple - degree) < DEGREE_SLACK else sympy.Rational(degree - DEGREE_SLACK)


def has_moment(loss: Loss, df: sympy.Expr, power: int) -> bool:
    """Whether the risk (power 1) or G (power 2) is certainly finite."""
    bound = power * degree_bound(loss)
    return bound < math.inf and bool(df > sympy.Rational(bound))


def require_moment(loss: Loss, df: sympy.Expr | None, power: int) -> None:
    if df is None or has_moment(loss, df, power):
        return
    what, degree = ("The risk", "G")[power - 1], _least_degree(loss)
    if df > power * degree:
        raise Unresolved(f"{what} is not shown to be finite for {loss} at df = {decimal_text(df)}.")
    cause = (
        "grows faster than any power of s, and no df is enough"
        if degree.is_infinite
        else f"grows at least like |s|^{float(degree):.6g}, which needs df > {float(power * degree):.6g}"
    )
    consequence = " There is no sandwich and no √n limit law." * (power == 2)
    raise (InfiniteMoment, InfiniteInPart)[power - 1](
        f"{what} is infinite for {loss} with Student-t classes of df = {decimal_text(df)}: the loss {cause}."
        f"{consequence} Use a loss that grows more slowly, or lighter tails."
    )
