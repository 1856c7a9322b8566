"""The ranges of one variable on which a statement holds."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import groupby

import sympy

from derivations.interval import Interval
from derivations.settings import symbol
from verify.checks.statement.line import Line
from verify.checks.statement.open_ends import is_closing
from verify.checks.statement.reading import Reading
from verify.language.decimals import rounded, shortest
from verify.model.wording import value_text

THRESHOLD_DIGITS = 7
# Enough to part the ends of any range that the search can find.
MAX_THRESHOLD_DIGITS = 30

PlacedReading = tuple[Fraction, Reading]


def holding_ranges(line: Line) -> list[Interval]:
    """A threshold is rounded inwards, so that the statement holds at it. Points past the last that could be
    told are taken to go on as it does, unless its margin is still closing there.
    """
    closing = [is_closing(line, side) for side in (-1, 1)]
    told = [(place, reading) for place, reading in line.ordered if reading.truth is not None]
    runs = [list(run) for _, run in groupby(told, key=lambda item: item[1].truth)]
    ranges = []
    for i, run in enumerate(runs):
        if not run[0][1].truth:
            continue
        before, after = runs[i - 1][-1] if i else None, runs[i + 1][0] if i + 1 < len(runs) else None
        for digits in range(THRESHOLD_DIGITS, MAX_THRESHOLD_DIGITS):
            lower = _end(line, run[0], before, math.ceil, digits) or (
                line.interval.lower,
                line.interval.has_lower,
            )
            upper = _end(line, run[-1], after, math.floor, digits) or (
                line.interval.upper,
                line.interval.has_upper,
            )
            if lower[0] < upper[0] or (lower[0] == upper[0] and len(run) == 1):
                break
        if before is None and closing[0]:
            lower = sympy.Rational(run[0][0]), True
        if after is None and closing[1]:
            upper = sympy.Rational(run[-1][0]), True
        ranges.append(Interval(lower[0], upper[0], lower[1], upper[1]))
    return ranges


def _end(
    line: Line,
    inside: PlacedReading,
    outside: PlacedReading | None,
    inwards: Callable[[Fraction], int],
    digits: int,
) -> tuple[sympy.Expr, bool] | None:
    """A threshold, and whether it belongs to the range. One at which the two sides meet is exact."""
    if outside is None:
        return None
    (place, reading), (beyond, failure) = inside, outside
    is_adjacent = abs(beyond - place) <= max(abs(beyond), 1) / 10**digits
    simplest = shortest(*sorted((place, beyond))) if is_adjacent else place
    if line.key == "p" or _is_end(line, reading):
        return reading.point[line.key], True
    if is_adjacent and (_is_end(line, failure) or rounded(beyond, digits - 1, round) == beyond == simplest):
        return failure.point[line.key], False
    return sympy.Rational(rounded(place, digits, inwards)), True


def _is_end(line: Line, reading: Reading) -> bool:
    return reading.point[line.key] in (line.interval.lower, line.interval.upper)


def ranges_text(key: str, ranges: list[Interval]) -> str:
    parts = [f"{{{value_text(each.lower)}}}" if each.lower == each.upper else str(each) for each in ranges]
    return f"{symbol(key)} ∈ {' ∪ '.join(parts)}" if parts else f"no value of {symbol(key)}"
