"""Simple decimals, for points that a reader can check and thresholds that claim no more than is known."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import sympy

from derivations.interval import Interval

# An irrational end, such as 2·sqrt(2), is ordered among the other points to this many digits.
_ORDERING_DIGITS = 60


def fraction(value: sympy.Expr) -> Fraction:
    return Fraction(value.p, value.q) if value.is_Rational else Fraction(str(value.evalf(_ORDERING_DIGITS)))


def _magnitude(value: Fraction) -> int:
    """The power of ten at or just below its size."""
    power = math.floor(math.log10(abs(value.numerator)) - math.log10(value.denominator))
    return power + (Fraction(10) ** (power + 1) <= abs(value)) - (Fraction(10) ** power > abs(value))


def shortest(lower: Fraction, upper: Fraction) -> Fraction:
    """The decimal with the fewest digits in [lower, upper], and of those the most central."""
    if lower <= 0 <= upper or lower == upper:
        return Fraction(0) if lower != upper else lower
    unit = Fraction(10) ** _magnitude(max(abs(lower), abs(upper)))
    while not lower <= (candidate := round((lower + upper) / 2 / unit) * unit) <= upper:
        unit /= 10
    return candidate


def middle(lower: Fraction, upper: Fraction) -> Fraction:
    """A short decimal near the midpoint, which is geometric between numbers of different sizes."""
    if lower * upper > 0 and not Fraction(1, 100) < lower / upper < 100:
        return Fraction(10) ** ((_magnitude(lower) + _magnitude(upper) + 1) // 2) * (1 if lower > 0 else -1)
    return shortest(lower + (upper - lower) * 2 / 5, upper - (upper - lower) * 2 / 5)


def rounded(value: Fraction, digits: int, way: Callable[[Fraction], int]) -> Fraction:
    """To that many significant digits, by `math.floor`, `math.ceil` or `round`."""
    unit = Fraction(10) ** (_magnitude(value) + 1 - digits) if value else Fraction(1)
    return way(value / unit) * unit


def rational_hull(interval: Interval) -> Interval:
    """With irrational ends rounded outwards."""

    def outwards(end: sympy.Expr, side: int) -> sympy.Expr:
        if end.is_Rational or end.is_infinite:
            return end
        return sympy.Rational(rounded(fraction(end), 40, lambda value: round(value) + side))

    return replace(interval, lower=outwards(interval.lower, -1), upper=outwards(interval.upper, 1))
