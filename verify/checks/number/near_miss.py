"""Innocent explanations of a wrong number: it was truncated, or its setting was printed rounded."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from fractions import Fraction

import sympy
from flint import arb

from derivations.errors import Refusal, Undefined
from derivations.settings import symbol
from verify.checks.number.rounding import Printed
from verify.language.question import Question
from verify.language.scope import exact_setting
from verify.language.values import sharp_value

# 0.667 may stand for 2/3; a fraction with a larger denominator than this is no likelier than any other value.
LARGEST_DENOMINATOR = 12
DIGITS = 15


def explain_miss(question: Question, printed: Printed, truth: arb, route: str) -> str:
    towards_zero = printed.distance(truth) * (-1 if truth > 0 else 1)
    found = ["It is the true value truncated, not rounded."] if 0 < towards_zero < 1 else []
    found += _rounded_settings(question, printed, truth, route)
    return " ".join(found) or "Neither truncation nor a rounded setting explains it."


def _rounded_settings(question: Question, printed: Printed, truth: arb, route: str) -> Iterator[str]:
    def distance_at(key: str, value: Fraction) -> arb:
        setting = exact_setting(question.claim.setting) | {key: sympy.Rational(value)}
        try:
            return printed.distance(sharp_value(question, setting, route, DIGITS))
        except (Undefined, Refusal):
            return arb.nan()

    for key, text in question.claim.setting.items():
        try:
            written = Decimal(text) if isinstance(text, str) else Decimal(0)
        except InvalidOperation:
            continue
        # A setting such as 2.0 or 0.75 was chosen; only a longer one looks rounded.
        if (
            not written.is_finite()
            or len(written.normalize().as_tuple().digits) < 2
            or 20 % Fraction(written).denominator == 0
        ):
            continue
        value, half = Fraction(written), Fraction(10) ** int(written.as_tuple().exponent) / 2
        simple = value.limit_denominator(LARGEST_DENOMINATOR)
        if 0 < abs(simple - value) <= half and abs(distance_at(key, simple)) <= 0.5:
            yield f"A rounded setting explains it: it is the correct rounding for {symbol(key)} = {simple}."
            continue
        distances = [printed.distance(truth), distance_at(key, value - half), distance_at(key, value + half)]
        if any(distance <= 0.5 for distance in distances) and any(distance >= -0.5 for distance in distances):
            yield f"A rounded setting may explain it: it is right for a {symbol(key)} that rounds to {text}."
