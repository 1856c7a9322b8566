"""The margin symbol, and the functions that SymPy lacks."""

from typing import Any

import mpmath
import sympy

s = sympy.Symbol("s", real=True)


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
        with mpmath.workprec(bits + 30):
            root = mpmath.findroot(
                lambda x: mpmath.mpf(self.gap.evalf(mpmath.mp.dps, subs={s: x})),
                [mpmath.mpf(end.p) / end.q for end in (self.lower, self.upper)],
                solver="anderson",
                verify=False,
            )
            return sympy.Float(root, precision=bits)

    def _sympystr(self, printer: Any) -> str:
        return f"{float(self):.12g}…"

    def _latex(self, printer: Any) -> str:
        return rf"{float(self):.12g}\ldots"
