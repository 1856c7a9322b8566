"""Real zeros of a function of the margin: exact where there is a formula, bracketed elsewhere."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import mpmath
import sympy
from sympy.solvers.solveset import invert_real

from derivations.bracket import narrowed
from derivations.errors import BadLoss
from derivations.program import Program, mpmath_number
from derivations.special import GUARDED, Crossing, s

SCAN_DIGITS = 60
# A crossing that is a simple fraction, such as 0 for exp(-s) and 1 - 2s, should be that fraction.
SIMPLE_SIZE = 1000
MAX_CROSSINGS, FAR_POINTS = 20, 24


def scan_points(lower: sympy.Expr, upper: sympy.Expr, near: Sequence[sympy.Expr] = ()) -> list[mpmath.mpf]:
    """Points inside an interval: evenly near 0, and geometrically about 0, its ends and each of `near`."""
    offsets = [mpmath.mpf(2) ** ((k + 0.1) / 2) for k in (*range(-120, -40, 4), *range(-40, 24))]
    low, high = mpmath_number(lower), mpmath_number(upper)
    centres = [end for end in (low, high) if mpmath.isfinite(end)]
    points = {mpmath.mpf(k) / 16 + mpmath.mpf(1) / 97 for k in range(-128, 129)}
    for centre in {0, *centres, *map(mpmath_number, near)}:
        points |= {centre + side * offset for offset in offsets for side in (1, -1)}
    if len(centres) == 2:
        points |= set(mpmath.linspace(*centres, 34)[1:-1])
    return sorted(point for point in points if low < point < high)


def features(expression: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr) -> list[sympy.Expr]:
    """Where a narrow bump, a bend or a pole may hide: where a function's argument vanishes or turns."""
    arguments = {part.args[0] for part in expression.atoms(sympy.Function)}
    arguments |= {part.exp if part.exp.has(s) else part.base for part in expression.atoms(sympy.Pow)}
    gaps = [gap for argument in sympy.ordered(arguments) for gap in (argument, argument.diff(s))]
    zeros = [zero for gap in gaps for zero in _solved_zeros(gap) or ()]
    real = (zero for zero in dict.fromkeys(zeros) if zero.is_comparable)
    return [zero for zero in real if float(lower) < float(zero) < float(upper)]


def real_zeros(gap: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr) -> list[sympy.Expr]:
    """Candidates for a change of sign between `lower` and `upper`; some may lie outside."""
    if (zeros := _solved_zeros(gap)) is not None:
        return list(zeros)
    if gap.free_symbols != {s} or not (lower.is_number and upper.is_number):
        raise BadLoss(f"Cannot find where {gap} changes sign. Give the loss's parameters values.")
    return _scanned_zeros(gap, lower, upper)


def needs_scan(gap: sympy.Expr) -> bool:
    """Whether its zeros are searched for, so that one may be missed."""
    return _solved_zeros(gap) is None


@lru_cache(maxsize=1024)
def _solved_zeros(gap: sympy.Expr) -> list[sympy.Expr] | None:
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
    return None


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
        points = [*scan_points(lower, upper, features(gap, lower, upper)), *_far_points(gap, lower, upper)]
        # Between two zeros lies a turn, so with its turns among the points no pair of zeros is missed.
        for order in (2, 1):
            derivative = gap.diff(s, order)
            turns = _brackets(derivative, points)[:MAX_CROSSINGS]
            points += filter(None, (_zero_in(derivative, bracket) for bracket in turns))
        brackets = _brackets(gap, points)
    if len(brackets) > MAX_CROSSINGS:
        raise BadLoss(f"Cannot tell where {gap} changes sign. Write the loss's pieces with Piecewise.")
    return [_crossing(gap, a, b) for a, b in brackets]


def _far_points(gap: sympy.Expr, lower: sympy.Expr, upper: sympy.Expr) -> list[mpmath.mpf]:
    """Beyond the scan, well past the square of the largest number in the gap."""
    bits = max((max(abs(x.p), x.q).bit_length() for x in gap.atoms(sympy.Rational)), default=1)
    powers = mpmath.linspace(12, 2 * bits + 24, FAR_POINTS)
    points = (side * mpmath.mpf(2) ** (k + 0.1) for k in powers for side in (1, -1))
    return [point for point in points if mpmath_number(lower) < point < mpmath_number(upper)]


def _brackets(gap: sympy.Expr, points: Sequence[mpmath.mpf]) -> list[tuple[mpmath.mpf, mpmath.mpf]]:
    signs = sorted((point, sign) for point, sign in zip(points, _signs(gap, points), strict=True) if sign)
    return [(a, b) for (a, left), (b, right) in pairwise(signs) if left != right]


def _zero_in(gap: sympy.Expr, bracket: tuple[mpmath.mpf, mpmath.mpf]) -> mpmath.mpf | None:
    program = Program([gap], [s], GUARDED)
    try:
        return narrowed(lambda x: program(x)[0], bracket, share=mpmath.sqrt(mpmath.eps))[0]
    except (ZeroDivisionError, TypeError):
        return None


def _signs(gap: sympy.Expr, points: Sequence[mpmath.mpf]) -> list[int]:
    """0 where the value is not real, or is rounding noise: that changes with the precision."""
    runs = []
    for digits in (SCAN_DIGITS, 2 * SCAN_DIGITS):
        with mpmath.workdps(digits):
            program = Program([gap], [s], GUARDED)
            runs.append([real_value(program, point) for point in points])
    return [
        int(mpmath.sign(fine[0])) if rough and fine and is_settled(rough[0], fine[0]) else 0
        for rough, fine in zip(*runs, strict=True)
    ]


def real_value(program: Program, point: mpmath.mpf) -> list[mpmath.mpf] | None:
    """The outputs, unless one is not a finite real number."""
    try:
        values = program(point)
    except (ZeroDivisionError, TypeError):
        return None
    return values if all(isinstance(x, mpmath.mpf) and mpmath.isfinite(x) for x in values) else None


def is_settled(rough: mpmath.mpf, fine: mpmath.mpf) -> bool:
    """Whether a value is nonzero: rounding noise changes with the precision, and a true value does not."""
    return bool(abs(rough - fine) < abs(fine) / 1000)


def _crossing(gap: sympy.Expr, lower: mpmath.mpf, upper: mpmath.mpf) -> sympy.Expr:
    crossing = Crossing(gap, *(sympy.Rational(sympy.Float(end, 2 * SCAN_DIGITS)) for end in (lower, upper)))
    try:
        simple = sympy.Rational(float(crossing)).limit_denominator(SIMPLE_SIZE)
    except (ZeroDivisionError, TypeError):
        # The sign changed across a pole or a gap in the domain, not a zero.
        raise BadLoss(
            f"A part of the loss is not a finite real number near s = {float(lower):.4g}. "
            "Give the loss's cases with Piecewise."
        ) from None
    # SymPy would work out a power such as 2^(10^12) exactly.
    is_candidate = abs(simple) < SIMPLE_SIZE and lower < simple < upper
    return simple if is_candidate and gap.subs(s, simple) == 0 else crossing
