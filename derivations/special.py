"""The margin symbol, and the functions that SymPy lacks."""

from functools import lru_cache
from typing import Any

import mpmath
import sympy

from derivations.bracket import narrowed
from derivations.program import MPMATH, Arithmetic, Program, mpmath_number

s = sympy.Symbol("s", real=True)

# exp of a number with more binary places than this would take mpmath seconds, and soon all memory.
MAX_EXPONENT_BITS = 20_000
# Past this size, Φ's tail is φ(x)/|x| to more digits than any scan uses.
FAR_TAIL = 1e70


def _guarded(function: Any) -> Any:
    def evaluate(x: Any) -> Any:
        if mpmath.isfinite(x) and mpmath.mag(x) > MAX_EXPONENT_BITS:
            if function is mpmath.exp and x < 0:
                return mpmath.mpf(0)
            raise OverflowError
        return function(x)

    return evaluate


def _normal_cdf(x: Any) -> Any:
    if abs(x) < FAR_TAIL:
        return mpmath.ncdf(x)
    return mpmath.mpf(1) if x > 0 else mpmath.npdf(x) / -x


def _power(base: Any, exponent: Any) -> Any:
    return _guarded(lambda y: base**y)(exponent)


GUARDED: Arithmetic = {
    **MPMATH,
    **{name: _guarded(MPMATH[name]) for name in ("exp", "cosh", "sinh", "phi")},
    "Phi": _guarded(_normal_cdf),
    "log_Phi": _guarded(lambda x: mpmath.log1p(-_normal_cdf(-x)) if x > 0 else mpmath.log(_normal_cdf(x))),
    "power": _power,
}
"""mpmath for an expression that is not yet trusted: it raises OverflowError where it would hang."""


class phi(sympy.Function):
    """φ(x) = exp(−x²/2)/√(2π), the standard normal density."""

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if x.is_infinite:
            return sympy.S.Zero
        return 1 / sympy.sqrt(2 * sympy.pi) if x == 0 else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -self.args[0] * self

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_mpmath(self) -> tuple[Any, tuple[sympy.Expr, ...]]:
        return mpmath.npdf, self.args

    def _eval_rewrite_as_erfc(self, x: sympy.Expr, **hints: Any) -> sympy.Expr:
        return sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi)


class Phi(sympy.Function):
    """Φ(x), the standard normal distribution function."""

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        return {sympy.oo: sympy.S.One, -sympy.oo: sympy.S.Zero, sympy.S.Zero: sympy.S.Half}.get(x)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return phi(self.args[0])

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_mpmath(self) -> tuple[Any, tuple[sympy.Expr, ...]]:
        return mpmath.ncdf, self.args

    def _eval_rewrite_as_erfc(self, x: sympy.Expr, **hints: Any) -> sympy.Expr:
        return sympy.erfc(-x / sympy.sqrt(2)) / 2


class Phi_inverse(sympy.Function):
    """Φ⁻¹(u), the normal quantile."""

    def _eval_mpmath(self) -> tuple[Any, tuple[sympy.Expr, ...]]:
        return lambda u: mpmath.sqrt(2) * mpmath.erfinv(2 * u - 1), self.args

    def _latex(self, printer: Any) -> str:
        return rf"\Phi^{{-1}}\left({printer.doprint(self.args[0])}\right)"


class log_Phi(sympy.Function):
    """log Φ(x), whole: in the complex plane its parts overflow and wind where it does neither."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return hazard(self.args[0])


class hazard(sympy.Function):
    """φ(x)/Φ(x)."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -self * (self.args[0] + self)


class Crossing(sympy.AtomicExpr):
    """The zero of `gap`(s) between two rationals where it changes sign: a break with no closed form."""

    is_number = True
    is_real = True
    is_commutative = True
    gap: sympy.Expr
    lower: sympy.Rational
    upper: sympy.Rational

    def __new__(cls, gap: sympy.Expr, lower: sympy.Rational, upper: sympy.Rational) -> "Crossing":
        crossing = super().__new__(cls)
        crossing.gap, crossing.lower, crossing.upper = gap, lower, upper
        return crossing

    def _hashable_content(self) -> tuple[sympy.Expr, ...]:
        return self.gap, self.lower, self.upper

    def __getnewargs__(self) -> tuple[sympy.Expr, ...]:
        return self._hashable_content()

    def _eval_evalf(self, bits: int) -> sympy.Float:
        # Whole words of precision, so that nearby requests share one search.
        return sympy.Float(_bracketed_zero(self, 64 * (bits // 64 + 2)), precision=bits)

    def _sympystr(self, printer: Any) -> str:
        return f"{float(self):.12g}…"

    def _latex(self, printer: Any) -> str:
        return rf"{float(self):.12g}\ldots"


@lru_cache(maxsize=1024)
def _bracketed_zero(crossing: Crossing, bits: int) -> mpmath.mpf:
    with mpmath.workprec(bits):
        gap = Program([crossing.gap], [s], GUARDED)
        ends = map(mpmath_number, (crossing.lower, crossing.upper))
        return sum(narrowed(lambda x: gap(x)[0], ends, share=4 * mpmath.eps)) / 2
