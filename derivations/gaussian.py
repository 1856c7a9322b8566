"""E f(m + σZ) for a piecewise f, in closed form where one exists, and its derivatives in m."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import sympy

from derivations.pieces import Piece
from derivations.special import Phi, phi, s

m = sympy.Symbol("m", real=True)
sigma = sympy.Symbol("sigma", positive=True)

Terms = dict[sympy.Expr, sympy.Expr]
"""Σ polynomial(s)·exp(rate·s), as {rate: polynomial}."""


class NormalIntegral(sympy.Function):
    """NormalIntegral(k, f, a, b, m, σ) = ∫ₐᵇ f(s)·Heₖ(z)·φ(z)/σ ds, with z = (s − m)/σ and Hermite's Heₖ."""

    is_real = True

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        # Differentiating the density, not f, raises k; so a kink needs no Dirac term here.
        order, *rest, mean, spread = self.args
        next_, after = (self.func(order + step, *rest, mean, spread) for step in (1, 2))
        return (mean.diff(symbol) * next_ + spread.diff(symbol) * (after + order * self)) / spread

    def as_integral(self) -> sympy.Integral:
        order, integrand, lower, upper, mean, spread = self.args
        z = (s - mean) / spread
        return sympy.Integral(integrand * sympy.hermite_prob(order, z) * phi(z) / spread, (s, lower, upper))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = printer._print(self.as_integral())
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


@dataclass(frozen=True)
class Expectation:
    """E f(s) for s ~ N(m, σ²), written in σ, m and the standardised breaks `thresholds`, aᵢ = (bᵢ − m)/σ."""

    value: sympy.Expr
    thresholds: tuple[tuple[sympy.Symbol, sympy.Expr], ...]

    @cached_property
    def derivative(self) -> "Expectation":
        """∂/∂m. The derivative in σ² is half of the second in m, by the heat equation, so these give all."""
        standardised, slope = tuple(a for a, _ in self.thresholds), []
        # The product rule by hand: SymPy's own `diff` is five times slower on a flat sum of products.
        for term in sympy.Add.make_args(self.value):
            factors = sympy.Mul.make_args(term)
            for i, factor in enumerate(factors):
                others = (*factors[:i], *factors[i + 1 :])
                slope += [sympy.Mul(part, *others) for part in _factor_slope(factor, standardised)]
        return Expectation(sympy.Add(*slope), self.thresholds)

    def derivatives(self, highest: int) -> list[sympy.Expr]:
        """The value and its derivatives up to that order."""
        return [self.value, *(self.derivative.derivatives(highest - 1) if highest else [])]


@lru_cache(maxsize=4096)
def _factor_slope(factor: sympy.Expr, thresholds: tuple[sympy.Symbol, ...]) -> tuple[sympy.Expr, ...]:
    """The terms of ∂/∂m, under which each threshold moves by −1/σ."""
    if not factor.has(m, *thresholds):
        return ()
    if factor in thresholds:
        return (-1 / sigma,)
    if factor.is_Pow and factor.exp.is_Integer:
        outer = factor.exp * factor.base ** (factor.exp - 1)
        return tuple(outer * part for part in _factor_slope(factor.base, thresholds))
    if isinstance(factor, Phi | phi) and factor.args[0] in thresholds:
        return (-factor.fdiff() / sigma,)
    if isinstance(factor, NormalIntegral) and factor.args[-2:] == (m, sigma):
        return (factor.func(factor.args[0] + 1, *factor.args[1:]) / sigma,)
    slope = factor.diff(m) - sum(factor.diff(a) for a in thresholds if factor.has(a)) / sigma
    return sympy.Add.make_args(_expanded(slope))


@lru_cache(maxsize=256)
def expectation(pieces: tuple[Piece, ...]) -> Expectation:
    """f is its last piece on the whole line, plus, below each break, the change of piece there."""
    closed = [exponential_polynomial(piece.expression) for piece in pieces]
    integrals = [
        NormalIntegral(0, piece.expression, piece.lower, piece.upper, m, sigma)
        for piece, terms in zip(pieces, closed, strict=True)
        if terms is None
    ]
    parts = [_whole_line(rate, polynomial) for rate, polynomial in (closed[-1] or {}).items()]
    thresholds = []
    for i, (left, right) in enumerate(pairwise(terms or {} for terms in closed)):
        at, a = pieces[i].upper, sympy.Symbol("a" if len(pieces) == 2 else f"a_{i + 1}", real=True)
        thresholds.append((a, (at - m) / sigma))
        for rate in left | right:
            parts.append(_below(rate, left.get(rate, sympy.S.Zero) - right.get(rate, 0), at, a))
    return Expectation(_expanded(sympy.Add(*parts, *integrals)), tuple(thresholds))


def partial_moment(order: int, a: sympy.Expr) -> sympy.Expr:
    """Mₙ = E (a − Z)₊ⁿ. Integrating by parts gives Mₙ = a·Mₙ₋₁ + (n − 1)·Mₙ₋₂."""
    # Each moment is a polynomial times Φ(a) plus another times φ(a).
    x = sympy.Poly(m, m)
    pairs: list[tuple[sympy.Poly, ...]] = [(x**0, x * 0), (x, x**0)]
    for n in range(2, order + 1):
        pairs.append(tuple(x * last + (n - 1) * before for before, last in zip(*pairs[-2:], strict=True)))
    with_cdf, with_density = (polynomial.as_expr(a) for polynomial in pairs[order])
    return with_cdf * Phi(a) + with_density * phi(a)


def exponential_polynomial(expression: sympy.Expr) -> Terms | None:
    """The expression as Σ polynomial·exp(rate·s), if it is one."""
    if expression.is_polynomial(s):
        return {sympy.S.Zero: expression}
    if any(part.has(s) for part in expression.atoms(sympy.log, sympy.tanh, sympy.atan, Phi, phi)):
        return None
    terms: Terms = {}
    for term in sympy.Add.make_args(sympy.expand(expression.rewrite([sympy.cosh, sympy.sinh], sympy.exp))):
        rate, polynomial = sympy.S.Zero, sympy.S.One
        for factor in sympy.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if factor.is_polynomial(s):
                polynomial *= factor
            elif base.has(s) or (exponent / s).has(s):
                return None
            else:
                rate += sympy.log(base) * exponent / s
        terms[rate] = terms.get(rate, 0) + polynomial
    return terms


def _coefficients(polynomial: sympy.Expr, origin: sympy.Expr, scale: sympy.Expr) -> Sequence[sympy.Expr]:
    """cₙ in polynomial(origin + scale·t) = Σ cₙtⁿ."""
    coefficients: list[sympy.Expr] = []
    while polynomial != 0:
        n = len(coefficients)
        coefficients.append(polynomial.xreplace({s: origin}) * scale**n / sympy.factorial(n))
        polynomial = polynomial.diff(s) if polynomial.has(s) else sympy.S.Zero
    return coefficients


def _tilt(rate: sympy.Expr) -> sympy.Expr:
    """E exp(rate·s). The factor exp(rate·s) otherwise only moves the mean, by rate·σ²."""
    return sympy.exp(rate * m + rate**2 * sigma**2 / 2)


def _whole_line(rate: sympy.Expr, polynomial: sympy.Expr) -> sympy.Expr:
    coefficients = _coefficients(polynomial, m + rate * sigma**2, sigma)
    return _tilt(rate) * sum(c * sympy.factorial2(n - 1) for n, c in enumerate(coefficients) if n % 2 == 0)


def _below(rate: sympy.Expr, polynomial: sympy.Expr, at: sympy.Expr, a: sympy.Symbol) -> sympy.Expr:
    coefficients = _coefficients(polynomial, at, -sigma)
    terms = (c * partial_moment(n, a - rate * sigma) for n, c in enumerate(coefficients) if c != 0)
    return _tilt(rate) * sympy.Add(*terms)


def _expanded(expression: sympy.Expr) -> sympy.Expr:
    """A sum of products, with the functions' arguments left as they are."""
    hidden = {part: sympy.Dummy() for part in sympy.ordered(expression.atoms(sympy.Function))}
    flat = expression.xreplace(hidden).expand(power_base=False, power_exp=False, log=False, basic=False)
    return flat.xreplace({dummy: part for part, dummy in hidden.items()})
