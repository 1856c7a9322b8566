"""Real zeros of a function of the margin: exact where there is a formula, bracketed elsewhere."""

from itertools import pairwise

import mpmath
import sympy
from sympy.solvers.solveset import invert_real

from derivations.errors import BadLoss
from derivations.program import MPMATH, Program, mpmath_number
from derivations.special import Crossing, s

SCAN_DIGITS = 60
# A crossing that is a simple fraction, such as 0 for exp(-s) and 1 - 2s, should be that fraction.
SIMPLE_DENOMINATOR = 1000


def scan_points(lower: sympy.Expr, upper: sympy.Expr) -> list[mpmath.mpf]:
    """Points inside an interval: evenly near 0, and geometrically towards infinity and each finite end."""
    offsets = [mpmath.mpf(2) ** (k / 2) for k in range(-40, 25)]
    low, high = mpmath_number(lower), mpmath_number(upper)
    centres = [end for end in (low, high) if mpmath.isfinite(end)]
    points = {mpmath.mpf(k) / 16 + mpmath.mpf(1) / 97 for k in range(-128, 129)}
    points |= {centre + side * offset for centre in (0, *centres) for offset in offsets for side in (1, -1)}
    if len(centres) == 2:
        points |= set(mpmath.linspace(*centres, 34)[1:-1])
    return sorted(point for point in points if low < point < high)


def real_zeros(gap: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr) -> list[sympy.Expr]:
    """Candidates for a change of sign between `lower` and `upper`; some may lie outside."""
    if not gap.has(s):
        return []
    if gap.is_rational_function(s):
        numerator, denominator = sympy.together(gap).as_numer_denom()
        parts = [_polynomial_zeros(sympy.Poly(part, s)) for part in (numerator, denominator)]
        if all(part is not None for part in parts):
            return [zero for part in parts for zero in part or ()]
    if gap.count(s) == 1:
        solved, values = invert_real(gap, 0, s)
        if solved == s and (values.is_FiniteSet or values.is_empty):
            return [value for value in values if value.is_real is not False]
    if gap.free_symbols != {s} or not (lower.is_number and upper.is_number):
        raise BadLoss(f"Cannot find where {gap} changes sign. Give the loss's parameters values.")
    return _scanned_zeros(gap, lower, upper)


def _polynomial_zeros(polynomial: sympy.Poly) -> list[sympy.Expr] | None:
    if polynomial.degree() <= 0:
        return []
    if polynomial.degree() == 1:
        slope, constant = polynomial.all_coeffs()
        return [sympy.cancel(-constant / slope)]
    if polynomial.domain.is_QQ or polynomial.domain.is_ZZ:
        return polynomial.real_roots(radicals=True)
    if polynomial.degree() == 2:
        return [zero for zero in sympy.roots(polynomial) if zero.is_real is not False]
    return None


def _scanned_zeros(gap: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr) -> list[sympy.Expr]:
    with mpmath.workdps(SCAN_DIGITS):
        program = Program([gap], [s], MPMATH)
        values = [(point, program(point)[0]) for point in scan_points(lower, upper)]
    real = [(point, value) for point, value in values if isinstance(value, mpmath.mpf) and value != 0]
    brackets = [(a, b) for (a, left), (b, right) in pairwise(real) if left * right < 0]
    return [_crossing(gap, a, b) for a, b in brackets]


def _crossing(gap: sympy.Expr, lower: mpmath.mpf, upper: mpmath.mpf) -> sympy.Expr:
    crossing = Crossing(gap, sympy.Rational(float(lower)), sympy.Rational(float(upper)))
    simple = sympy.Rational(float(crossing)).limit_denominator(SIMPLE_DENOMINATOR)
    return simple if gap.subs(s, simple) == 0 else crossing
