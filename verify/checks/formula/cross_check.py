"""The quadrature route's check of the values that a formula was judged by."""

from typing import Any

from derivations.syntax import Node
from numerics.precise.agreement import agree
from numerics.precise.balls import to_text
from verify.checks.formula.comparison import PointComparison
from verify.checks.formula.trial import Trial
from verify.checks.routes.second_opinion import contradicts
from verify.language.numeric import AtPoint
from verify.language.outcomes import NotReal, Unresolved
from verify.language.points import MIXED_POINTS, mixed_point
from verify.language.question import is_quantity
from verify.language.scope import setting_text
from verify.model.finding import RouteFinding
from verify.model.options import Options


def cross_check(trial: Trial, options: Options) -> dict[str, RouteFinding]:
    """Every quantity in the claim, at the point that decides it and, if it holds, at an irregular one."""
    if len(options.precise_routes) == 1:
        return {trial.route: RouteFinding("inconclusive", reason="No other deterministic route was run.")}
    quantities = list(dict.fromkeys(node for node in trial.question.nodes() if is_quantity(node)))
    compared: list[str] = []
    shown: dict[str, str] = {}
    for comparison in _deciding(trial):
        first = comparison.at
        second = AtPoint(trial.question, first.setting, "quadrature", first.bits)
        for node in quantities:
            values = _value(first, node), _value(second, node)
            gave_up = [isinstance(value, Unresolved) for value in values]
            if sum(gave_up) == 1 and contradicts(
                *(("symbolic", second) if gave_up[0] else ("quadrature", first))
            ):
                return _both("disagrees", f"Only one route finds {node}, and the other contradicts it.", {})
            if any(gave_up):
                continue
            if not agree(*values, options.digits):
                return _both(
                    "disagrees", f"The routes differ on {node} at {setting_text(first.setting)}.", {}
                )
            compared.append(setting_text(first.setting))
        shown = shown or _sides(trial, comparison, second, options.digits)
    if not compared:
        reason = (
            "No quantity was within reach of both routes."
            if quantities
            else "The claim uses no derived quantity."
        )
        return _both("inconclusive", reason, {})
    return _both(
        "agrees",
        f"Compared {', '.join(map(str, quantities))} at {' and at '.join(dict.fromkeys(compared))}.",
        shown,
    )


def _deciding(trial: Trial) -> list[PointComparison]:
    if trial.differing:
        return [trial.differing]
    held, irregular = (
        trial.of_kind("same"),
        [mixed_point(trial.scope, count) for count in range(MIXED_POINTS)],
    )
    return [
        *trial.of_kind("undefined")[:1],
        *(held or trial.results)[:1],
        *[c for c in held[1:] if c.point in irregular][:1],
    ]


def _value(at: AtPoint, node: Node) -> Any:
    try:
        return at.evaluate(node)
    except NotReal:
        return None
    except Unresolved as failure:
        return failure


def _sides(trial: Trial, comparison: PointComparison, second: AtPoint, digits: int) -> dict[str, str]:
    """The true value of the entry that is shown, by each route."""
    try:
        value = second.evaluate(trial.question.sides[0])
    except (NotReal, Unresolved):
        return {}
    entry = value[(*comparison.index, 0)[:2]] if second.shape(value) != (1, 1) else value
    if comparison.true is None or isinstance(entry, bool):
        return {}
    return {"symbolic": to_text(comparison.true, digits), "quadrature": to_text(entry, digits)}


def _both(status: Any, reason: str, values: dict[str, str]) -> dict[str, RouteFinding]:
    return {route: RouteFinding(status, values.get(route), reason) for route in ("symbolic", "quadrature")}
