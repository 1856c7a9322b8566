"""Enclosures of ∫ zⁿ·k(z) dz over a tail, for k(z) = (1 + z²/ν)^−e. Student's density has e = (ν + 1)/2."""

import math
from functools import lru_cache

import sympy
from flint import arb, ctx

from numerics.precise.balls import ball

EXTRA_BITS = 16


class StudentKernel:
    """Its e is (ν + 1)/2 + `lift`, and `height`·k is the density where `lift` is 0."""

    def __init__(self, df: sympy.Expr, lift: int) -> None:
        self._exact = df, (df + 1) / 2 + lift
        self.df, self.exponent = map(ball, self._exact)
        self.height = 1 / _whole_integral(df, (df + 1) / 2, ctx.prec)

    def __call__(self, z: arb) -> arb:
        return (-self.exponent * (z * z / self.df).log1p()).exp()

    def tails(self, z: arb, highest: int) -> list[arb]:
        """The integrals from z to ∞ for each n up to `highest`, which must be below 2e − 1. By parts."""
        edge = self(z) * (self.df + z * z)
        found = [self._tail(z.mid()) + arb(0, (z.rad() * self(z)).upper())]
        for n in range(1, highest + 1):
            found.append(
                (edge + (n - 1) * self.df * (found[-2] if n > 1 else 0)) / (2 * self.exponent - n - 1)
            )
            edge *= z
        return found

    def tail_bound(self, z: arb, degree: arb) -> arb:
        """For n = `degree` and z > 0. Beyond z, k falls faster than the power that it has there."""
        excess = 2 * self.exponent * z * z / (self.df + z * z) - degree - 1
        return (z ** (degree + 1) * self(z) / excess).upper() if excess > 0 else arb("inf")

    def _tail(self, z: arb) -> arb:
        if z < 0:
            return _whole_integral(*self._exact, ctx.prec) - self._tail(-z)
        if not z.is_finite():
            return arb.nan()
        lost = float(self.exponent * (z * z / self.df).log1p()) / math.log(2)
        if z * z > 2 * self.df or lost > ctx.prec + EXTRA_BITS:
            return self._far_tail(z)
        with ctx.workprec(ctx.prec + 32 * (1 + int(lost) // 32)):
            df, exponent = map(ball, self._exact)
            inner = z * (-exponent * (z * z / df).log1p()).exp() * _series(exponent, z * z / (df + z * z))
            return _whole_integral(*self._exact, ctx.prec) / 2 - inner

    def _far_tail(self, z: arb) -> arb:
        """By ₂F₁(1/2, 1; e + 1/2; −ν/z²). It is a Stieltjes function, so a term bounds the rest."""
        total, term, ratio, negligible = arb(0), arb(1), -self.df / (z * z), arb(2) ** -ctx.prec
        for n in range(4 * ctx.prec):
            total, term = total + term, term * ratio * (n + 0.5) / (self.exponent + n + 0.5)
            if abs(term) < negligible:
                break
        return (
            (total + arb(0, term.abs_upper())) * self(z) * (self.df + z * z) / (z * (2 * self.exponent - 1))
        )


def _series(exponent: arb, x: arb) -> arb:
    """₂F₁(e, 1; 3/2; x), for 0 ≤ x ≤ 2/3. The ratio of its terms is monotone, and tends to x."""
    total, term, negligible, n = arb(0), arb(1), arb(2) ** -ctx.prec, 0
    while True:
        ratio = x * (exponent + n) / (n + 1.5)
        if term < negligible and ratio < 1:
            return total + arb(0, (term / (1 - ratio.max(x))).upper())
        total, term, n = total + term, term * ratio, n + 1


@lru_cache(maxsize=256)
def _whole_integral(df: sympy.Expr, exponent: sympy.Expr, bits: int) -> arb:
    """√(νπ)·Γ(e − 1/2)/Γ(e). The logarithms cancel in as many bits as ν has."""
    with ctx.workprec(bits + EXTRA_BITS + int(df).bit_length()):
        e = ball(exponent)
        return (ball(df) * arb.pi()).sqrt() * ((e - 0.5).lgamma() - e.lgamma()).exp()


@lru_cache(maxsize=256)
def student_kernel(df: sympy.Expr, lift: int, bits: int) -> StudentKernel:
    with ctx.workprec(bits):
        return StudentKernel(df, lift)
