"""A bound on the tail of an integral, from quadratics that enclose the logarithm of its integrand."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from flint import arb

from derivations.errors import Undefined, Unresolved
from derivations.special import Phi, phi
from numerics.ranges.conditions import span_of
from numerics.ranges.spans import INFINITY, End, Span

_UNBOUNDED = "No bound is known."

Quadratic = tuple[Any, Any, Any]
"""The coefficients of 1, t and t²."""


def tail_bound(f: sympy.Expr, t: sympy.Symbol, values: Mapping[Any, arb], cut: arb) -> arb:
    """If log|f| ≤ g for a concave g, the integral beyond the cut is at most exp(g)/(−g′) there."""
    if any(values[factor].is_zero() for factor in sympy.Mul.make_args(f) if factor in values):
        return arb(0)
    try:
        c, b, a = _Envelopes(t, values, cut).above(f)
    except Undefined:
        return INFINITY
    fall = -(b + 2 * a * cut)
    return (c + (b + a * cut) * cut).exp() / fall if a <= 0 and fall > 0 else INFINITY


class _Envelopes:
    """Quadratics in t that lie above and below the logarithm of an expression's size, from `cut` on."""

    def __init__(self, t: sympy.Symbol, values: Mapping[Any, arb], cut: arb) -> None:
        self.t, self.values, self.cut = t, values, cut

    def _span(self, part: sympy.Expr) -> Span:
        beyond = Span(End(self.cut.lower(), False), End(INFINITY, True))
        return span_of(part, {self.t: beyond} | {symbol: Span.of(x) for symbol, x in self.values.items()})

    def _exponent(self, part: sympy.Expr, side: int) -> Quadratic | None:
        """Of exp and φ, where it is itself a quadratic."""
        if not isinstance(part, sympy.exp | phi):
            return None
        exponent = (
            part.args[0]
            if isinstance(part, sympy.exp)
            else -(part.args[0] ** 2 + sympy.log(2 * sympy.pi)) / 2
        )
        if (polynomial := exponent.as_poly(self.t)) is None or polynomial.degree() > 2:
            return None
        spans = [self._span(polynomial.nth(k)) for k in range(3)]
        c, b, a = ((each.high if side > 0 else each.low).value for each in spans)
        return c, b, a

    def above(self, part: sympy.Expr) -> Quadratic:
        if exponent := self._exponent(part, 1):
            return exponent
        if part == self.t:
            # The logarithm lies below its tangent at the cut.
            return self.cut.log() - 1, 1 / self.cut, arb(0)
        if isinstance(part, Phi) and (self._span(part.args[0]) + 1).signs == {-1}:
            return self.above(phi(part.args[0]))
        if isinstance(part, sympy.cosh | sympy.sinh):
            return self.above(part.rewrite(sympy.exp))
        if part.has(self.t) and part.is_Mul:
            return _sum(map(self.above, part.args))
        if part.has(self.t) and part.is_Pow and not part.exp.has(self.t):
            return self._power(part, 1)
        if part.has(self.t) and isinstance(
            part, sympy.Add | sympy.Max | sympy.Min | sympy.Abs | sympy.Piecewise
        ):
            options = [case[0] for case in part.args] if part.is_Piecewise else part.args
            c, b, a = (
                reduce(arb.max, each)
                for each in zip(*(self.above(x) for x in options if x != 0), strict=True)
            )
            return c + arb(len(options)).log(), b, a
        if isinstance(part, sympy.log) and part.has(self.t):
            size = sum(map(abs, (*self.above(part.args[0]), *self.below(part.args[0]))), arb(1))
            return _sum([(size.log(), arb(0), arb(0)), self.above(self.t**2)])
        return abs(self._span(part)).high.value.log(), arb(0), arb(0)

    def below(self, part: sympy.Expr) -> Quadratic:
        if exponent := self._exponent(part, -1):
            return exponent
        if part.has(self.t) and part.is_Mul:
            return _sum(map(self.below, part.args))
        if part.has(self.t) and part.is_Pow and not part.exp.has(self.t):
            return self._power(part, -1)
        if part.has(self.t) and part.is_Add and all(self._span(term).signs == {1} for term in part.args):
            return max(map(self.below, part.args), key=lambda each: [x.mid() for x in reversed(each)])
        if isinstance(part, sympy.cosh):
            return self.below(part.rewrite(sympy.exp))
        return abs(self._span(part)).low.value.log(), arb(0), arb(0)

    def _power(self, part: sympy.Expr, side: int) -> Quadratic:
        span = self._span(part.exp)
        if len(span.signs) > 1:
            raise Unresolved(_UNBOUNDED)
        base = (self.above if side in span.signs else self.below)(part.base)
        return _times(base, span.low.value.union(span.high.value))


def _sum(quadratics: Any) -> Quadratic:
    c, b, a = map(sum, zip(*quadratics, strict=True))
    return c, b, a


def _times(quadratic: Quadratic, factor: arb) -> Quadratic:
    c, b, a = (coefficient * factor for coefficient in quadratic)
    return c, b, a
