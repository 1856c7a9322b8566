"""The part of a scope in which a formula has no value, or is about nothing."""

from collections.abc import Callable, Iterator

import sympy

from verify.checks.formula.comparison import PointComparison
from verify.checks.formula.limits import compare
from verify.checks.formula.trial import Trial
from verify.language.points import Point, ladder
from verify.language.scope import setting_text, symbol

# A threshold is given to this many significant digits.
DIGITS = 6
BISECTIONS = 60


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
                _threshold(
                    lambda value, key=key: fails(point | {key: value}), values[i], values[i + 1], states[i]
                )
                for i in range(len(values) - 1)
                if states[i] != states[i + 1]
            ]
            others = {k: v for k, v in point.items() if k not in (key, "layout", *trial.scope.fixed)}
            where = f" (at {setting_text(others)})" if others else ""
            return f"for {' and for '.join(_ranges(symbol(key), edges, states[0]))}{where}"
    return f"at {setting_text(failure.at.setting)}"


def _threshold(fails: Callable[..., bool], lower: sympy.Expr, upper: sympy.Expr, lower_fails: bool) -> str:
    for _ in range(BISECTIONS):
        if upper - lower < max(abs(lower), abs(upper)) / 10 ** (DIGITS + 1):
            break
        middle = (lower + upper) / 2
        lower, upper = (middle, upper) if fails(middle) == lower_fails else (lower, middle)
    middle = float((lower + upper) / 2)
    return f"{middle if abs(middle) > upper - lower else 0:.{DIGITS}g}"


def _ranges(name: str, edges: list[str], starts_failing: bool) -> Iterator[str]:
    ends = [None] * starts_failing + [*edges, None]
    for lower, upper in zip(ends[::2], ends[1::2], strict=False):
        yield (
            f"{name} < {upper}"
            if lower is None
            else f"{name} > {lower}"
            if upper is None
            else f"{lower} < {name} < {upper}"
        )
