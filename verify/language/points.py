"""Points that cover a scope: the simplest first, then each variable out to its far ends, then mixed ones."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.interval import Interval
from verify.language.layouts import LAYOUTS
from verify.language.scope import Scope

Point = dict[str, Any]
"""A value for each name. `layout` chooses the vectors that the scope leaves free; see `setting_at`."""

MAX_COMBINATIONS = 2000
MIXED_POINTS = 12
_R = sympy.Rational
_SIMPLE = {
    "delta": "2 1 3 4 0.5",
    "prior": "0.5 0.75 0.25",
    "cov_ratio": "2 4 0.5",
    "noise": "0.1",
    "ridge": "0.1 1",
}
_OFFSETS = "1 2 0.5 4 0.05 7 12 25 0.004 60"
_SHARES = "0.5 0.25 0.75 0.1 0.9 0.01 0.99 0.0001 0.9999"
_DIMENSIONS = (1, 2, 3, 5, 17)


def _numbers(text: str) -> list[sympy.Expr]:
    return [_R(word) for word in text.split()]


def _at(interval: Interval, offset: sympy.Expr, share: sympy.Expr) -> sympy.Expr:
    if interval.lower.is_finite and interval.upper.is_finite:
        return interval.lower + (interval.upper - interval.lower) * share
    if interval.upper.is_finite:
        return interval.upper - offset
    return interval.lower + offset if interval.lower.is_finite else offset * (1 if share >= _R(1, 2) else -1)


def ladder(key: str, interval: Interval) -> list[sympy.Expr]:
    """Values of one variable, the simplest first and the ends included."""
    if key == "p":
        first = sympy.ceiling(interval.lower) + int(interval.lower.is_integer and not interval.has_lower)
        values = [first + step - 1 for step in _DIMENSIONS] + [sympy.floor(interval.upper)]
    else:
        shares = _numbers(_SHARES) * 2
        values = _numbers(_SIMPLE.get(key, "0" if interval.lower.is_infinite else ""))
        values += [
            _at(interval, offset, share) for offset, share in zip(_numbers(_OFFSETS), shares, strict=False)
        ]
        values += [interval.lower, interval.upper]
    inside = list(dict.fromkeys(value for value in values if value.is_finite and value in interval))
    if not inside:
        raise Refusal(f"{interval} holds no value that {key} can take.")
    return inside


def _irregular(key: str, interval: Interval, count: int, column: int) -> sympy.Expr:
    """A value that no formula is likely to be right at by accident; they spread evenly as `count` grows."""
    if key == "p":
        values = ladder(key, interval)
        return values[(count + 1) % min(4, len(values))]
    share = _R(1 + (count + 1) * (6180, 4142, 7321, 2361, 6458)[column % 5] % 9973, 10_000)
    return _at(interval, _R(round(float(8 * share**2 + _R(1, 10)) * 10_000), 10_000), share)


def base_point(scope: Scope) -> Point:
    point = {key: ladder(key, interval)[0] for key, interval in scope.intervals.items()}
    return point | {key: values[0] for key, values in scope.lists.items()} | dict(scope.fixed) | {"layout": 0}


def mixed_point(scope: Scope, count: int) -> Point:
    """Every variable is at an irregular value at once."""
    point = base_point(scope) | {"layout": LAYOUTS - 1 - count % (LAYOUTS - 1) if scope.general else 0}
    for column, (key, values) in enumerate(scope.lists.items()):
        point[key] = values[-1 - count // (column + 1) % len(values)]
    for column, (key, interval) in enumerate(scope.intervals.items()):
        point[key] = _irregular(key, interval, count, column)
    return point


def remote_points(scope: Scope) -> Iterator[Point]:
    """Each variable many orders of magnitude towards each of its ends."""
    for key, interval in scope.intervals.items():
        for size in (_R(10) ** exponent for exponent in (3, 6, 12) if key != "p"):
            ends = _at(interval, 1 / size, 1 / size), _at(interval, size, 1 - 1 / size)
            yield from (base_point(scope) | {key: end} for end in (*ends, -size) if end in interval)


def combinations(lists: Mapping[str, tuple[Any, ...]]) -> list[Point]:
    if prod(map(len, lists.values())) > MAX_COMBINATIONS:
        raise Refusal(f"The lists in `over` make more than {MAX_COMBINATIONS} settings. Use an interval.")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def points(scope: Scope, landmarks: Iterable[sympy.Expr] = ()) -> list[Point]:
    """`landmarks` are numbers in the formula, where it may change branch: each is tried, and both its
    sides.
    """
    return list({repr(point): point for point in _points(scope, list(landmarks))}.values())


def _points(scope: Scope, landmarks: list[sympy.Expr]) -> Iterator[Point]:
    base, mixed = base_point(scope), [mixed_point(scope, count) for count in range(MIXED_POINTS)]
    ladders = {key: ladder(key, interval) for key, interval in scope.intervals.items()}
    yield from (base | listed for listed in combinations(scope.lists))
    for rank in range(max([LAYOUTS, *map(len, ladders.values())])):
        yield from (base | {key: values[rank]} for key, values in ladders.items() if rank < len(values))
        yield from [base | {"layout": rank}] if scope.general and rank < LAYOUTS else []
    yield from mixed
    yield from (mixed[0] | listed for listed in combinations(scope.lists))
    for key, values in ladders.items():
        yield from (mixed[1] | {key: end} for end in (min(values), max(values)))
        near = [mark + step for mark in landmarks for step in (0, 1, -1, *(mark * k / 1000 for k in (1, -1)))]
        inside = [v for v in near if v in scope.intervals[key] and (key != "p" or v.is_Integer)]
        yield from (start | {key: value} for value in inside for start in (base, mixed[0]))
