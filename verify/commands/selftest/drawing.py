"""The random numbers and intervals from which claims of known truth are made."""

import math
from fractions import Fraction
from random import Random
from typing import Any, NamedTuple

import sympy

from derivations.interval import Interval
from derivations.scalar import decimal_text
from verify.model.claim import Claim


class Known(NamedTuple):
    claim: Claim
    is_true: bool


def known(is_true: Any, **keys: Any) -> Known:
    if rule := keys.pop("rule", None):
        keys["method" if rule.endswith("lda") else "loss"] = rule
    return Known(Claim("generated", **keys), bool(is_true))


def bracketed(value: Any) -> str:
    return f"({decimal_text(sympy.Rational(value))})"


def short_decimal(rng: Random, low: float, high: float) -> Fraction:
    scale = 10 ** rng.choice((1, 2, 4))
    return Fraction(rng.randint(math.ceil(low * scale), math.floor(high * scale)), scale)


def small(rng: Random, most: int = 14) -> Fraction:
    return Fraction(rng.randint(1, 9), 10 ** rng.randint(2, most))


def some_interval(rng: Random, low: float = -4, high: float = 4, may_be_unbounded: bool = True) -> Interval:
    middle = (low + high) / 2
    ends = [
        sympy.Rational(short_decimal(rng, low, middle - 0.1)),
        sympy.Rational(short_decimal(rng, middle + 0.1, high)),
    ]
    ends = [
        side * sympy.oo if may_be_unbounded and rng.random() < 0.2 else end
        for side, end in zip((-1, 1), ends, strict=True)
    ]
    return Interval(*ends, *(bool(end.is_finite) and rng.random() < 0.6 for end in ends))


def place_near(rng: Random, interval: Interval) -> sympy.Expr:
    """Inside it, at an end, or just outside."""
    ends = [(end, side) for end, side in ((interval.lower, -1), (interval.upper, 1)) if end.is_finite]
    if ends and rng.random() < 0.5:
        end, side = rng.choice(ends)
        return end + side * rng.choice((0, 0, 1, -1)) * sympy.Rational(small(rng, 6))
    low, high = max(interval.lower, -9), min(interval.upper, 9)
    return low + (high - low) * sympy.Rational(rng.randint(1, 96), rng.choice((97, 100)))
