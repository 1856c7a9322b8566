"""The part of a scope in which a formula has no value, or is about nothing."""

from collections.abc import Callable, Iterator

import mpmath
import sympy

from derivations.bracket import narrowed
from derivations.settings import in_order, symbol
from verify.checks.formula.comparison import PointComparison, compare
from verify.checks.formula.trial import Trial
from verify.language.points import Point, ladder
from verify.model.wording import setting_text

# A threshold is given to this many significant digits.
DIGITS = 6


def failing_part(trial: Trial, failure: PointComparison) -> str:
    """Along one variable through a point that fails: "for π₊ > 0.945190 (at Δ = 2)"."""

    def fails(point: Point) -> bool:
        return compare(trial.question, trial.scope, point, trial.route, DIGITS).result == failure.result

    point = failure.point
    # The prior first: thresholds in it are the ones that a reader looks for.
    for key in sorted(trial.scope.intervals.keys() - {"p"}, key=lambda name: (name != "prior", name)):
        values = sorted({*ladder(key, trial.scope.intervals[key]), point[key]})
        states = [fails(point | {key: value}) for value in values]
        if any(states) and not all(states):
            edges = [
                _threshold(lambda value, key=key: fails(point | {key: value}), values[i], values[i + 1])
                for i in range(len(values) - 1)
                if states[i] != states[i + 1]
            ]
            # Where only an end of the scope fails, the part runs from that end to itself.
            first, last = (f"{float(values[i]):.{DIGITS}g}" for i in (0, -1))
            ends = [first if first == edges[0] else None] * states[0] + edges
            ends.append(last if last == edges[-1] else None)
            others = {k: v for k, v in point.items() if k not in (key, "layout", *trial.scope.fixed)}
            where = f" (at {setting_text(in_order(others))})" if others else ""
            return f"for {' and for '.join(_ranges(symbol(key), ends))}{where}"
    return f"at {setting_text(in_order(failure.at.setting))}"


def _threshold(fails: Callable[..., bool], lower: sympy.Expr, upper: sympy.Expr) -> str:
    # The ends keep their exact values, which may be the edge of the variable's range.
    exactly = {mpmath.mpf(float(end)): end for end in (lower, upper)}
    if len(exactly) == 1:
        return f"{float(lower):.{DIGITS}g}"
    ends = narrowed(
        lambda x: 1 if fails(exactly.get(x, sympy.Rational(float(x)))) else -1,
        exactly,
        share=10.0 ** -(DIGITS + 3),
    )
    return f"{0 if ends[0] <= 0 <= ends[1] else float(sum(ends) / 2):.{DIGITS}g}"


def _ranges(name: str, ends: list[str | None]) -> Iterator[str]:
    for lower, upper in zip(ends[::2], ends[1::2], strict=False):
        yield (
            f"{name} < {upper}"
            if lower is None
            else f"{name} > {lower}"
            if upper is None
            else f"{name} = {lower}"
            if lower == upper
            else f"{lower} < {name} < {upper}"
        )
