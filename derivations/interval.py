"""Intervals of real numbers, written "(0, inf)" or "[1, 4]"."""

from dataclasses import dataclass
from functools import cache, lru_cache

import sympy

from derivations.errors import BadExpression, BadPopulation
from derivations.pieces import Signs, seems_zero
from derivations.scalar import decimal_text, exact
from derivations.settings import SETTINGS


@dataclass(frozen=True)
class Interval:
    lower: sympy.Expr = -sympy.oo
    upper: sympy.Expr = sympy.oo
    has_lower: bool = False
    has_upper: bool = False

    @classmethod
    def parse(cls, text: str) -> "Interval":
        written = text.strip()
        ends = written[1:-1].split(",")
        if len(ends) != 2 or written[0] not in "([" or written[-1] not in ")]":
            raise BadExpression(f'{text!r} is not an interval. Write one like "(0, inf)" or "[1, 4]".')
        lower, upper = (undisguised(exact(end)) for end in ends)
        if order(lower, upper) >= 0:
            raise BadExpression(f"The interval {text!r} is empty: its first end must be the smaller.")
        closed = written[0] == "[" and lower.is_finite, written[-1] == "]" and upper.is_finite
        return cls(lower, upper, *map(bool, closed))

    def __str__(self) -> str:
        ends = f"{decimal_text(self.lower)}, {decimal_text(self.upper)}"
        return "(["[self.has_lower] + ends + ")]"[self.has_upper]

    def __contains__(self, value: sympy.Expr) -> bool:
        above, below = order(value, self.lower), order(self.upper, value)
        return above >= (not self.has_lower) and below >= (not self.has_upper)

    def __and__(self, other: "Interval") -> "Interval":
        lower, upper = max(self.lower, other.lower), min(self.upper, other.upper)
        if order(lower, upper) >= 0:
            raise BadExpression(f"One name ranges over both {self} and {other}, which do not overlap.")
        return Interval(lower, upper, *(end in self and end in other for end in (lower, upper)))

    def interior(self, name: str) -> sympy.Expr:
        """Every inner point, in terms of one new symbol whose sign tells SymPy the bounds."""
        return between(self.lower, self.upper, name)


def order(first: sympy.Expr, second: sympy.Expr) -> int:
    """The sign of their difference, also where they are too near for SymPy's own comparison."""
    try:
        return 1 if first > second else -1 if first < second else 0
    except TypeError:
        if not (first.is_number and second.is_number):
            raise
        if sign := Signs({})(first - second):
            return sign
        raise BadExpression(f"{first} cannot be told from {second}. Write them more plainly.") from None


@cache
def range_of(key: str) -> Interval:
    """The values that a setting can take; any real number for another name."""
    return Interval.parse(SETTINGS[key].range) if key in SETTINGS and SETTINGS[key].range else Interval()


def in_range(key: str, value: object) -> sympy.Expr:
    """A setting's value as an exact number, or a refusal. A symbol passes."""
    if not _is_allowed(key, number := undisguised(exact(value))):
        raise BadPopulation(f"{key} must be in {range_of(key)}, not {decimal_text(number)}.")
    return number


def undisguised(number: sympy.Expr) -> sympy.Expr:
    """A simple fraction as itself however it is written, since the theory takes other forms at some."""
    return number if number.is_Atom or not number.is_number else _plainly(number)


@lru_cache(maxsize=1024)
def _plainly(number: sympy.Expr) -> sympy.Expr:
    if not ((rough := number.evalf()).is_Number and abs(float(rough)) < 1e15):
        return number
    special = sympy.Rational(float(rough)).limit_denominator(1000)
    if not seems_zero(number - special):
        return number
    if sympy.simplify((number - special).rewrite(sympy.erfc)) != 0:
        raise BadPopulation(f"{decimal_text(number)} cannot be told from {special}. Write it more plainly.")
    return special


@lru_cache(maxsize=1024)
def _is_allowed(key: str, number: sympy.Expr) -> bool:
    return not number.is_number or number in range_of(key)


def between(lower: sympy.Expr, upper: sympy.Expr, name: str) -> sympy.Expr:
    if lower.is_infinite and upper.is_infinite:
        return sympy.Dummy(name, real=True)
    t = sympy.Dummy(name, positive=True)
    if lower.is_infinite:
        return upper - t
    return lower + t if upper.is_infinite else (lower + upper * t) / (1 + t)
