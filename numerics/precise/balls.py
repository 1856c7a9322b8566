"""Arb balls: made from SymPy's and mpmath's numbers, and turned back into numbers and text."""

import copyreg
import math
import operator
from collections.abc import Callable
from typing import Any

import gmpy2
import mpmath
import sympy
from flint import arb, arb_mat, ctx, fmpq

from derivations.errors import Unresolved
from derivations.frame import Frame, frame_of
from derivations.population import Population
from derivations.program import Arithmetic, Program
from derivations.special import Crossing, Phi, phi, s
from numerics.precise.chi_square import chi2_cdf

FAR_TAIL = 10_000
BITS_PER_DIGIT = 3.3219280948873626
_EXPONENTIAL = (sympy.exp, sympy.cosh, sympy.sinh, sympy.tanh)
_CONSTANTS = {sympy.pi: arb.pi, sympy.E: arb.const_e}


def ball(number: sympy.Expr) -> arb:
    """An enclosure of an exact number, at the working precision."""
    if number.is_Rational:
        return arb(fmpq(number.p, number.q))
    if number.is_infinite or number is sympy.nan:
        return arb(float(number))
    if isinstance(number, Crossing):
        return _enclose_zero(number, number.gap)
    if isinstance(number, sympy.CRootOf):
        return _enclose_zero(number, number.poly.as_expr(s))
    if number.is_Add or number.is_Mul or number.is_Pow or type(number).__name__ in REAL:
        return Program([number], [], REAL)()[0]
    if number not in _CONSTANTS:
        raise Unresolved(f"Ball arithmetic has no enclosure of {number}.")
    return _CONSTANTS[number]()


def _enclose_zero(zero: sympy.Expr, function: sympy.Expr) -> arb:
    centre = from_mpmath(zero._to_mpmath(ctx.prec + 20)).mid()
    radius = (abs(centre) + 1).upper() * arb(2) ** -ctx.prec
    with ctx.workprec(2 * ctx.prec):
        program = Program([function], [s], REAL)
        changes_sign = program(centre - radius)[0] * program(centre + radius)[0] < 0
    return arb(centre, radius) if changes_sign else arb.nan()


def _is_far(x: Any) -> bool:
    """Arb's own Φ holds 0 out there, and φ loses as many bits as x² has."""
    return isinstance(x, arb) and x < -FAR_TAIL and x.is_finite()


def _mills_ratio(x: arb) -> arb:
    """Φ(x)/φ(x), far to the left. The series alternates, so a term bounds the rest."""
    total, term = arb(0), -1 / x
    for k in range(ctx.prec // 12 + 1):
        total, term = total + term, term * -(2 * k + 1) / (x * x)
    return total + arb(0, term.abs_upper())


def normal_cdf(x: Any) -> Any:
    return normal_pdf(x) * _mills_ratio(x) if _is_far(x) else (-x / arb(2).sqrt()).erfc() / 2


def normal_pdf(x: Any) -> Any:
    return (-x * x / 2).exp() / (2 * arb.pi()).sqrt()


def _methods(*names: str) -> dict[str, Callable[..., Any]]:
    return {name: operator.methodcaller(name) for name in names}


def _log_normal_cdf(x: arb) -> arb:
    if _is_far(x):
        return _mills_ratio(x).log() - (x * x + (2 * arb.pi()).log()) / 2
    return (-normal_cdf(-x)).log1p() if x > 0 else normal_cdf(x).log()


REAL: Arithmetic = {
    **_methods("exp", "cosh", "sinh", "tanh", "log", "log1p", "atan", "acosh", "asinh", "atanh", "tan"),
    "constant": ball,
    "power": operator.pow,
    "Abs": abs,
    "Phi": normal_cdf,
    "phi": normal_pdf,
    "log_Phi": _log_normal_cdf,
    "hazard": lambda x: 1 / _mills_ratio(x) if _is_far(x) else normal_pdf(x) / normal_cdf(x),
    "chi2_cdf": chi2_cdf,
}


def ball_frame(population: Population) -> Frame:
    return frame_of(population, ball, arb_mat, arb.sqrt, arb.log)


def identity_of(x: arb) -> tuple[Any, ...]:
    """A key that two balls share only if they are the same."""
    return (x.mid().man_exp(), x.rad().man_exp()) if x.is_finite() else ()


def from_mpmath(number: mpmath.mpf) -> arb:
    sign, mantissa, exponent, _ = number._mpf_
    return (
        arb((int(-mantissa if sign else mantissa), exponent))
        if mpmath.isfinite(number)
        else arb(float(number))
    )


def to_mpmath(value: arb | arb_mat) -> Any:
    """The midpoint with all its digits; 0 where the ball cannot be told from 0."""
    if isinstance(value, arb_mat):
        return mpmath.matrix([[to_mpmath(entry) for entry in row] for row in value.tolist()])
    if not value.is_finite() or value.contains(0):
        return mpmath.mpf(0 if value.is_finite() else float(value))
    mantissa, exponent = map(int, value.mid().man_exp())
    return mpmath.mpf((mpmath.libmp.MPZ(mantissa), exponent), prec=mantissa.bit_length())


def to_mpfr(value: arb) -> gmpy2.mpfr:
    """The midpoint, at gmpy2's precision."""
    mantissa, exponent = map(int, value.mid().man_exp())
    return gmpy2.mpfr(mantissa) * gmpy2.exp2(exponent)


def from_mpfr(number: gmpy2.mpfr) -> arb:
    return arb(tuple(map(int, number.as_mantissa_exp())))


def to_text(value: arb | arb_mat, digits: int) -> Any:
    """A decimal string of no more digits than the ball supports; a list of them for a vector or a matrix."""
    if isinstance(value, arb_mat):
        rows = [[to_text(entry, digits) for entry in row] for row in value.tolist()]
        return [row[0] for row in rows] if value.ncols() == 1 else rows
    if not value.is_finite():
        return str(float(value))
    if value.contains(0):
        return "0"
    known = min(digits, max(1, int(value.rel_accuracy_bits() / BITS_PER_DIGIT)))
    return mpmath.nstr(
        to_mpmath(value), known, strip_zeros=False, min_fixed=-6, max_fixed=max(known, 1) + 1
    ).rstrip(".")


def is_sharp(value: arb | arb_mat, bits: int) -> bool:
    """Whether each entry is known to that many bits, or is 0 to that many bits beside its neighbours."""
    if isinstance(value, arb):
        return value.is_exact() or value.rel_accuracy_bits() >= bits

    def scale(i: int, j: int) -> arb:
        if value.ncols() == value.nrows():
            return abs(value[i, i] * value[j, j]).sqrt()
        return max(abs(entry).mid() for entry in value.entries())

    return all(
        is_sharp(entry, bits) or (entry.contains(0) and entry.rad() <= scale(i, j) * arb(2) ** -bits)
        for i, row in enumerate(value.tolist())
        for j, entry in enumerate(row)
    )


def _reduced(value: arb) -> tuple[Any, ...]:
    exactly = (tuple(map(int, part.man_exp())) for part in (value.mid(), value.rad()))
    return arb, tuple(exactly) if value.is_finite() else (float(value),)


# Results travel between processes, and Arb's types do not pickle themselves.
copyreg.pickle(arb, _reduced)
copyreg.pickle(arb_mat, lambda matrix: (arb_mat, (matrix.tolist(),)))


def bits_of(expression: sympy.Expr) -> float:
    """The length of its longest fraction, or of its smallest or largest constant."""
    fractions = (max(abs(number.p), number.q).bit_length() for number in expression.atoms(sympy.Rational))
    powers = (abs(complex(part.args[0])) for part in expression.atoms(*_EXPONENTIAL) if part.is_number)
    tails = (abs(complex(part.args[0])) ** 2 / 2 for part in expression.atoms(Phi, phi) if part.is_number)
    constants = (part for part in expression.atoms(sympy.Pow, sympy.Add) if part.is_number and part.is_real)
    sizes = (abs(float(abs(value).log())) for part in constants if (value := ball(part)) != 0)
    return max([0, *fractions, *(size / math.log(2) for size in (*powers, *tails, *sizes))])
