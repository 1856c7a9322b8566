"""Points that cover a scope: the simplest first, then each variable out to its far ends, then mixed ones."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, product
from math import prod
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.interval import Interval
from derivations.scalar import decimal_text
from derivations.settings import symbol
from verify.language.layouts import EXTREME_LAYOUTS, LAYOUTS
from verify.language.scope import Scope

Point = dict[str, Any]
"""A value for each name. `layout` chooses the vectors that the scope leaves free; see `setting_at`."""

MAX_COMBINATIONS = 2000
MIXED_POINTS = 12
MAX_CORNERS = 64
_R = sympy.Rational
_SIMPLE = {
    "delta": "2 1 3 4 0.5",
    "prior": "0.5 0.75 0.25",
    "eta": "0.75 0.25 0.5",
    "cov_ratio": "2 4 0.5",
    "noise": "0.1",
    "ridge": "0.1 1",
    "kappa": "0.1 0.5",
    "n": "100 1000",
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


def whole_range(interval: Interval) -> Interval:
    """From its least whole number to its greatest."""
    lower = sympy.ceiling(interval.lower) if interval.has_lower else sympy.floor(interval.lower) + 1
    upper = sympy.floor(interval.upper) if interval.has_upper else sympy.ceiling(interval.upper) - 1
    return Interval(lower, upper, True, bool(upper.is_finite))


@lru_cache(maxsize=1024)
def ladder(key: str, interval: Interval) -> tuple[sympy.Expr, ...]:
    """Values of one variable, the simplest first and the ends included."""
    if key == "p":
        whole = whole_range(interval)
        values = [whole.lower + step - 1 for step in _DIMENSIONS] + [whole.upper]
    else:
        shares = _numbers(_SHARES) * 2
        values = _numbers(_SIMPLE.get(key, "0" if interval.lower.is_infinite else ""))
        values += [
            _at(interval, offset, share) for offset, share in zip(_numbers(_OFFSETS), shares, strict=False)
        ]
        values += [interval.lower, interval.upper]
    inside = tuple(dict.fromkeys(value for value in values if value.is_finite and value in interval))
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


def corners(scope: Scope, nearness: sympy.Expr | None = None) -> Iterator[Point]:
    """Each variable at an end of its ladder, or within `nearness` of an open end; in every listed setting."""

    def ends(key: str, interval: Interval) -> list[sympy.Expr]:
        values = ladder(key, interval)
        if nearness is not None and key != "p":
            values += (_at(interval, nearness, nearness), _at(interval, nearness, 1 - nearness))
        return list(dict.fromkeys((min(values), max(values))))

    axes = {key: ends(key, interval) for key, interval in scope.intervals.items()} | dict(scope.lists)
    for values in islice(product(*axes.values()), MAX_CORNERS if scope.intervals else 0):
        yield base_point(scope) | dict(zip(axes, values, strict=True))


def further_points(scope: Scope) -> Iterator[Point]:
    """For a claim with no proof: very near each corner, midway along each edge, and extreme vectors."""
    yield from corners(scope, _R(1, 10**6))
    inner = mixed_point(scope, 2)
    for corner, key in islice(
        product(corners(scope), scope.intervals), MAX_CORNERS * (len(scope.intervals) > 1)
    ):
        yield corner | {key: inner[key]}
    for count in range(EXTREME_LAYOUTS * bool(scope.general)):
        point = (
            mixed_point(scope, count)
            if count % 2
            else base_point(scope) | {k: v[-1] for k, v in scope.lists.items()}
        )
        yield (
            point
            | {"layout": LAYOUTS + count}
            | {k: v[count // 2 % len(v)] for k, v in scope.lists.items() if k == "y"}
        )


def combinations(lists: Mapping[str, tuple[Any, ...]]) -> list[Point]:
    if prod(map(len, lists.values())) > MAX_COMBINATIONS:
        raise Refusal(f"The lists in `over` make more than {MAX_COMBINATIONS} settings. Use an interval.")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def points(scope: Scope, landmarks: Iterable[sympy.Expr] = ()) -> list[Point]:
    """`landmarks` are numbers at which a formula may change branch: each is tried, and both its sides."""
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


def spans_text(scope: Scope, tested: list[Point]) -> str:
    """How far the points reach, as ", with Δ from 0.004 to 60"."""

    def number(value: Any) -> str:
        return text if len(text := decimal_text(value)) < 10 else f"{value.evalf(8):.8g}"

    spans = [
        f"{symbol(key)} from {number(min(values))} to {number(max(values))}"
        for key in scope.intervals
        if (values := [point[key] for point in tested])
    ]
    return f", with {' and '.join(spans)}" if spans else ""
