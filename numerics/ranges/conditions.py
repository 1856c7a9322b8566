"""Shows that a condition holds between two ends, by enclosing its sides on ever smaller parts."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from flint import arb

from derivations.errors import Undefined
from numerics.ranges.spans import SPANS, End, Span

MAX_PARTS = 600
_ACCEPTED = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}}


def span_of(expression: sympy.Expr, spans: Mapping[Any, Span]) -> Span:
    """It raises `Undefined` unless the expression surely has a value."""
    if expression.is_Symbol or expression.is_number:
        return spans[expression] if expression.is_Symbol else Span.of(expression)
    if isinstance(expression, sympy.Piecewise):
        reached = []
        for value, test in expression.args:
            reached += [] if (truth := truth_of(test, spans)) is False else [span_of(value, spans)]
            if truth:
                return reduce(Span.__or__, reached)
        raise Undefined("No case may apply.")
    parts, name = [span_of(part, spans) for part in expression.args], type(expression).__name__
    if name == "Min":
        return -reduce(Span.larger, (-part for part in parts))
    folded = {"Add": operator.add, "Mul": operator.mul, "Pow": operator.pow, "Max": Span.larger}
    return reduce(folded[name], parts) if name in folded else SPANS[name](*parts)


def truth_of(condition: Any, spans: Mapping[Any, Span]) -> bool | None:
    """None unless it is the same throughout."""
    if condition in (sympy.true, sympy.false):
        return bool(condition)
    if condition.is_Relational:
        with suppress(Undefined):
            signs, accepted = span_of(condition.lhs - condition.rhs, spans).signs, _ACCEPTED[condition.rel_op]
            return True if signs <= accepted else None if signs & accepted else False
        return None
    truths = {truth_of(part, spans) for part in condition.args}
    if isinstance(condition, sympy.Not):
        return None if None in truths else False in truths
    deciding = isinstance(condition, sympy.Or)
    return deciding if deciding in truths else None if None in truths else not deciding


def holds_between(condition: Any, t: sympy.Symbol, values: Mapping[Any, arb], ends: list[arb]) -> bool:
    """The ends themselves are left out. False also where it is unknown."""
    spans = {symbol: Span.of(value) for symbol, value in values.items()}
    lows, highs = (
        [bound(end) if end.is_finite() else end for end in ends] for bound in (arb.lower, arb.upper)
    )
    pending = [Span(End(min(lows), True), End(max(highs), True))]
    for _ in range(MAX_PARTS):
        if (truth := truth_of(condition, spans | {t: (part := pending.pop(0))})) is None:
            cut = _inside(part.low.value, part.high.value)
            pending += [Span(part.low, End(cut, True)), Span(End(cut, False), part.high)]
        if truth is False or not pending:
            return bool(truth)
    return False


def _inside(low: arb, high: arb) -> arb:
    """Conditions tend to change at 0, so that comes first."""
    if low < 0 < high:
        return arb(0)
    if low.is_finite() and high.is_finite():
        return ((low + high) / 2).mid()
    return (2 * low + 1 if low.is_finite() else 2 * high - 1).mid()
