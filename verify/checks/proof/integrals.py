"""Integrals of a polynomial times a normal density, in closed form."""

from math import comb, perm
from typing import Any

import sympy

from derivations.gaussian import m, partial_moment
from derivations.program import Program
from derivations.special import phi
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.signs import ABOVE, NONZERO, SignSet
from verify.language.forms import SIGNS_OF
from verify.language.integrands import WrittenIntegral

MAX_OPERATIONS, MAX_DEGREE = 60, 12
_NOT_COVERED = "an integrand is not a polynomial times a normal density or an exponential"


def closed_form(functions: Functions, integrand: WrittenIntegral) -> Exact:
    expression, domain, t, values, (lower, upper) = integrand

    def exact(constant: sympy.Expr) -> Exact:
        return Program([constant], list(values), functions.arithmetic)(*values.values())[0]

    for needed in set(sympy.And.make_args(domain)) - {sympy.true}:
        if not needed.is_Relational or needed.has(t):
            raise NoProof(_NOT_COVERED)
        functions.cases.require(
            exact(needed.lhs - needed.rhs), SIGNS_OF[needed.rel_op], "an integrand may have no value"
        )
    densities = {part: sympy.Dummy() for part in expression.atoms(phi, sympy.exp) if part.has(t)}
    plain = expression.xreplace(densities)
    if sympy.count_ops(expression) > MAX_OPERATIONS or not plain.is_polynomial(t, *densities.values()):
        raise NoProof(_NOT_COVERED)
    total = functions.field.number(0)
    for (degree, *counts), coefficient in sympy.Poly(plain, t, *densities.values()).terms():
        exponent = sum(
            (count * _logarithm(part) for count, part in zip(counts, densities, strict=True)), sympy.S.Zero
        )
        if degree > MAX_DEGREE or not exponent.is_polynomial(t) or sympy.degree(exponent, t) > 2:
            raise NoProof(_NOT_COVERED)
        quadratic = [exact(exponent.diff(t, k).subs(t, 0)) for k in range(3)]
        below = (_antiderivative(functions, degree, quadratic, end) for end in (upper, lower))
        total += exact(coefficient) * (next(below) - next(below))
    return total


def _logarithm(part: sympy.Expr) -> sympy.Expr:
    (argument,) = part.args
    return -(argument**2) / 2 - sympy.log(2 * sympy.pi) / 2 if isinstance(part, phi) else argument


def _antiderivative(functions: Functions, degree: int, quadratic: list[Exact], end: Any) -> Exact:
    """Of tⁿ·exp(q(t)), where `quadratic` is q and its two derivatives at 0."""
    level, slope, bend = quadratic
    if not (slope or bend) and isinstance(end, Exact):
        return functions.exp(level) * end ** (degree + 1) / (degree + 1)
    if slope and not bend:
        return _of_exponential(functions, degree, level, slope, end)
    _require(functions, -bend, ABOVE)
    if not isinstance(end, Exact) and end < 0:
        return functions.field.number(0)
    mean, spread = -slope / bend, functions.root(-1 / bend)
    scale = (
        functions.exp(level + slope * mean / 2) * spread * functions.root(2 * functions.constant(sympy.pi))
    )
    if isinstance(end, Exact):
        # Below the end, t is the end less spread·(a − Z)₊.
        forms = [partial_moment(k, m) for k in range(degree + 1)]
        origin, moments = end, Program(forms, [m], functions.arithmetic)((end - mean) / spread)
    else:
        origin, moments = mean, [0 if k % 2 else int(sympy.factorial2(k - 1)) for k in range(degree + 1)]
    return scale * sum(
        origin ** (degree - k) * (-spread) ** k * comb(degree, k) * moment for k, moment in enumerate(moments)
    )


def _of_exponential(functions: Functions, degree: int, level: Exact, rate: Exact, end: Any) -> Exact:
    """Of tⁿ·exp(level + rate·t), by parts."""
    if not isinstance(end, Exact):
        _require(functions, -rate if end > 0 else rate, ABOVE)
        return functions.field.number(0)
    _require(functions, rate, NONZERO)
    terms = (end ** (degree - k) * (-1) ** k * perm(degree, k) / rate ** (k + 1) for k in range(degree + 1))
    return functions.exp(level + rate * end) * sum(terms)


def _require(functions: Functions, x: Exact, signs: SignSet) -> None:
    """Where it fails, the integral may only have another form, so that says nothing against the claim."""
    try:
        functions.cases.require(x, signs, _NOT_COVERED)
    except NoProof as stopped:
        raise NoProof(_NOT_COVERED, stopped.places) from None
