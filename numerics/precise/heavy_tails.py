"""Whether a loss's moments are finite under Student-t tails.

If ρ grows like |s|ᵈ, and so ρ′ like |s|^(d − 1), the risk needs ν > d. G holds ρ′²x², and needs ν > 2d.
"""

import math
from contextlib import suppress
from functools import lru_cache

import sympy

from derivations.deadline import OutOfTime, deadline
from derivations.errors import InfiniteInPart, InfiniteMoment, Unresolved
from derivations.loss import Loss
from derivations.properties import properties
from derivations.scalar import decimal_text
from derivations.special import s
from numerics.precise.growth import LIMIT_SECONDS, growth

_far = sympy.Dummy("x", positive=True)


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
    if not (bound.linear == 0 and bound.quadratic == 0):
        return math.inf
    degree = float(bound.degree)
    return max(1, degree if bound.degree <= degree else math.nextafter(degree, math.inf))


def _limit(expression: sympy.Expr) -> sympy.Expr:
    """Far out; 0 where it is not found. No value at any one place shows how a loss ends."""
    with suppress(NotImplementedError, ValueError, sympy.PoleError, OutOfTime), deadline(LIMIT_SECONDS):
        found = sympy.limit(expression.rewrite(sympy.erfc), _far, sympy.oo)
        return found if found.is_comparable else sympy.S.Zero
    return sympy.S.Zero


@lru_cache(maxsize=256)
def _least_degree(loss: Loss) -> tuple[sympy.Expr, bool]:
    """What d is proved to be at least, and whether |ρ| keeps up with |s|ᵈ, as |s|ᵈ/log |s| does not."""
    found = [(sympy.S.One, True)]
    for piece, side in ((loss.pieces[0], -1), (loss.pieces[-1], 1)):
        tail = piece.expression.xreplace({s: side * _far})
        if tail.is_polynomial(_far):
            found.append((sympy.degree(tail, _far), True))
        elif (degree := _limit(sympy.log(tail) / sympy.log(_far))) > 1:
            found.append((degree, degree.is_finite and bool(_limit(tail / _far**degree) > 0)))
    return max(found)


def has_moment(loss: Loss, df: sympy.Expr, power: int) -> bool:
    """Whether the risk (power 1) or G (power 2) is certainly finite."""
    bound = power * degree_bound(loss)
    return bound < math.inf and bool(df > sympy.Rational(bound))


def require_moment(loss: Loss, df: sympy.Expr | None, power: int) -> None:
    if df is None or has_moment(loss, df, power):
        return
    what, (degree, is_reached) = ("The risk", "G")[power - 1], _least_degree(loss)
    if not (df < power * degree or (is_reached and df <= power * degree)):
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
