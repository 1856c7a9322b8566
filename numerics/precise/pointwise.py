"""`minimiser`, `least_risk` and `psi`, from where a route finds the conditional risk to be least."""

from functools import lru_cache

import sympy
from flint import arb, ctx

from derivations.doubts import doubt
from derivations.errors import BadPopulation, NotUnique, Unresolved
from derivations.loss import Loss
from derivations.pieces import seems_zero
from derivations.quantities import QUANTITIES
from derivations.scalar import decimal_text
from numerics.precise.route import ConditionalOptimum, Route

SHOWN_DIGITS = 6


def pointwise(route: Route, loss: Loss, name: str, at: sympy.Expr) -> arb:
    """`at` is the value of the quantity's variable."""
    if not at.is_Rational and any(seems_zero(at - end) for end in (0, 1)):
        raise Unresolved(f"{QUANTITIES[name].variable} cannot be told from an end of its range.")
    if not 0 <= at <= 1:
        raise BadPopulation(f"{QUANTITIES[name].variable} must be in [0, 1], not {decimal_text(at)}.")
    doubt(route.doubt(loss))
    if name == "minimiser":
        lower, upper, _, is_unique = _optimum(route, loss, at, False, ctx.prec)
        if not is_unique:
            ends = " to ".join(f"{float(end):.{SHOWN_DIGITS}g}" for end in (lower, upper))
            raise NotUnique(
                f"At η = {decimal_text(at)} the minimiser is not unique: every f from {ends} is one.",
                lower,
                upper,
            )
        return lower.union(upper) if lower.is_finite() else lower
    if name == "least_risk":
        return _risk(route, loss, at, False)
    # At η = 1/2 the conditional risk is even, so it is least at 0, where it is ρ(0) for every η.
    return _risk(route, loss, sympy.S.Half, True) - _risk(route, loss, (1 + at) / 2, True)


def _risk(route: Route, loss: Loss, eta: sympy.Expr, is_positive: bool) -> arb:
    if (risk := _optimum(route, loss, eta, is_positive, ctx.prec).risk).is_nan():
        raise Unresolved("The conditional risk is least at infinity, and its limit there is not known.")
    return risk


@lru_cache(maxsize=1024)
def _optimum(route: Route, loss: Loss, eta: sympy.Expr, is_positive: bool, bits: int) -> ConditionalOptimum:
    return route.conditional_optimum(loss, eta, is_positive)
