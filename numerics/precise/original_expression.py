"""A loss as it was written, and its derivative, at any margin: in mpmath, and in MPFR for speed."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import gmpy2
import mpmath
import sympy
from flint import arb, ctx
from gmpy2 import mpfr

from derivations.errors import Undefined
from derivations.program import MPMATH, Arithmetic, Program, mpmath_number
from derivations.special import s
from numerics.precise.balls import FAR_TAIL, from_mpmath, to_mpmath


def derivative(expression: sympy.Expr) -> sympy.Expr:
    """The derivative between breaks, with each Max and Min left to choose as it does in the expression."""
    if not expression.has(s) or expression == s:
        return sympy.Integer(expression == s)
    if isinstance(expression, sympy.Max | sympy.Min):
        slope = derivative(expression.args[-1])
        for case in expression.args[:-1]:
            slope = _IfChosen(case, expression, derivative(case), slope)
        return slope
    if isinstance(expression, sympy.Piecewise):
        return sympy.Piecewise(
            *((derivative(value), test) for value, test in expression.args), evaluate=False
        )
    if not expression.has(sympy.Max, sympy.Min, sympy.Piecewise, sympy.Abs):
        return expression.diff(s)
    slots = [sympy.Dummy(real=True) if part.has(s) else part for part in expression.args]
    outer, back = expression.func(*slots), dict(zip(slots, expression.args, strict=True))
    with_margin = [slot for slot in slots if isinstance(slot, sympy.Dummy)]
    return sympy.Add(
        *(_Chain(_put(sympy.powsimp(outer.diff(slot)), back), derivative(back[slot])) for slot in with_margin)
    )


def _put(expression: sympy.Expr, values: dict[Any, Any]) -> sympy.Expr:
    with sympy.evaluate(False):
        return expression.xreplace(values)


class _Chain(sympy.Function):
    """outer·inner, which is 0 where the inner function is flat even if the outer slope is infinite."""


class _IfChosen(sympy.Function):
    """Of (case, extreme, slope, otherwise): the case's slope where the Max or Min is that case."""


def _power(base: Any, exponent: Any) -> Any:
    """The loss is real, so a negative base is a 0 that was rounded, as in (1.8 − s + |1.8 − s|)^1.5."""
    if base > 0:
        return base**exponent
    return mpmath.inf if exponent < 0 else mpmath.mpf(0)


def _normal_cdf(x: mpmath.mpf) -> mpmath.mpf:
    """mpmath's own error function takes half a millisecond in the tails, but Arb's fails very far out."""
    if x < -FAR_TAIL:
        with mpmath.extraprec(2 * mpmath.mag(x)):
            return mpmath.ncdf(x)
    with ctx.workprec(mpmath.mp.prec + 32):
        return +to_mpmath((-from_mpmath(x) / arb(2).sqrt()).erfc() / 2)


_ARITHMETIC: Arithmetic = {
    **MPMATH,
    "power": _power,
    "_Chain": lambda outer, inner: outer * inner if inner else inner,
    "_IfChosen": lambda case, extreme, slope, otherwise: slope if case == extreme else otherwise,
    "Phi": _normal_cdf,
    "log_Phi": lambda x: mpmath.log1p(-_normal_cdf(-x)) if x > 0 else mpmath.log(_normal_cdf(x)),
}


def as_mpfr(number: mpmath.mpf) -> mpfr:
    sign, mantissa, exponent, _ = number._mpf_
    if not mpmath.isfinite(number) or exponent > gmpy2.get_emax_max() // 4:
        raise Undefined("The loss is not finite at a margin that the quadrature needs.")
    return mpfr(-mantissa if sign else mantissa) * gmpy2.exp2(exponent)


def as_mpmath(number: mpfr) -> mpmath.mpf:
    return mpmath.mpf(tuple(map(int, number.as_mantissa_exp())))


_MPFR: Arithmetic = {
    **{
        name: getattr(gmpy2, name) for name in ("exp", "log", "log1p", "cosh", "sinh", "tanh", "atan", "sign")
    },
    **{name: _ARITHMETIC[name] for name in ("Abs", "_Chain", "_IfChosen")},
    **{
        name: lambda x, function=_ARITHMETIC[name]: as_mpfr(function(as_mpmath(x)))
        for name in ("Phi", "phi", "log_Phi")
    },
    "constant": lambda number: as_mpfr(mpmath_number(number)) if number.is_finite else mpfr("nan"),
    "power": lambda base, exponent: max(base, mpfr(0)) ** exponent,
}
_with_derivative = lru_cache(maxsize=64)(lambda expression: (expression, derivative(expression)))


class OriginalExpression:
    """Make it and call it with mpmath and gmpy2 at one precision."""

    def __init__(self, expression: sympy.Expr) -> None:
        # The derivative of a Piecewise repeats its powers, which are most of the work.
        self.in_mpmath, self._in_mpfr = (
            Program(_with_derivative(expression), [s], {**table, "power": lru_cache(256)(table["power"])})
            for table in (_ARITHMETIC, _MPFR)
        )

    def __call__(self, margins: list[mpfr], quickly: bool = True) -> list[list[mpfr]]:
        """ρ and ρ′. MPFR's exponent is bounded and mpmath's is not, so mpmath takes over where it fails."""
        if quickly:
            with suppress(ArithmeticError, ValueError, Undefined):
                values, slopes = self._in_mpfr.over(margins)
                if gmpy2.is_finite(sum(values) + sum(slopes)):
                    return [values, slopes]
        return [list(map(as_mpfr, column)) for column in self.in_mpmath.over(list(map(as_mpmath, margins)))]
