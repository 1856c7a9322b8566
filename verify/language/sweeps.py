"""Sweeps, written 1,2,3 or 1:4:0.5. Every number stays exact."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import sympy

from derivations.errors import BadExpression, Refusal
from derivations.scalar import decimal_text, exact

MAX_SWEEP = 10_000
Values = dict[str, Any]


def sweep(text: str, flag: str) -> tuple[str, ...]:
    """The values of "1,2,3", "1:4:0.5" (ends included) or a mixture, as exact text, without repeats."""
    values: list[sympy.Expr] = []
    try:
        for part in text.split(","):
            values += _range(part) if ":" in part else [exact(part)]
            check_size(len(values))
    except Refusal as refusal:
        raise Refusal(f"In {flag} {text[:80]!r}: {refusal} A sweep is 1,2,3 or 1:4:0.5.") from None
    return tuple(dict.fromkeys(map(decimal_text, values)))


def whole_numbers(text: str, flag: str) -> tuple[int, ...]:
    """A sweep of counts, such as sample sizes."""
    values = [exact(value) for value in sweep(text, flag)]
    if not all(value.is_Integer and value > 0 for value in values):
        raise Refusal(f"{flag} takes positive whole numbers, not {text[:80]!r}.")
    return tuple(map(int, values))


def _range(text: str) -> list[sympy.Expr]:
    parts = [exact(part) for part in text.split(":")]
    if len(parts) > 3 or not all(part.is_finite for part in parts):
        raise BadExpression("A range is first:last:step, all finite.")
    first, last, step = (*parts, sympy.S.One)[:3]
    if step == 0 or (last - first) / step < 0:
        raise BadExpression(f"A step of {decimal_text(step)} does not lead from its first value to its last.")
    count = int((last - first) / step) + 1
    check_size(count)
    return [first + index * step for index in range(count)]


def check_size(count: int) -> None:
    if count > MAX_SWEEP:
        raise Refusal(
            f"The sweep has more than {MAX_SWEEP:,} settings, which is the limit. Use a larger step."
        )


def grid(axes: Mapping[str, Sequence[Any]]) -> list[Values]:
    """Every combination; the last axis varies fastest."""
    check_size(prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys whose values differ among the settings."""
    return [key for key, value in settings[0].items() if any(other[key] != value for other in settings)]
