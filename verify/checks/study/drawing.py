"""A study's `figure` tables as figures: any of its expressions, along any of its sweeps."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from derivations.errors import Refusal
from derivations.syntax import parse
from verify.checks.study.design import Scope, Unbound
from verify.checks.study.evaluation import Evaluator
from verify.checks.study.protocol import Curve, FigurePlan, PanelPlan
from verify.checks.study.quantities import Quantities, Unknowable
from verify.checks.study.resampling import estimate, jackknife
from verify.checks.study.wording import BAND_ERRORS
from verify.model.figure import Figure, Panel, Series

FAINT_CURVES = 40
BINS = 40
# A histogram leaves out this share at each end, where a few wild fits would stretch its axis.
HISTOGRAM_TAIL = 0.001
NORMAL_REACH, NORMAL_POINTS = 4, 101


def figure(plan: FigurePlan, quantities: Quantities, define: Mapping[str, str]) -> Figure:
    evaluator = Evaluator(quantities, jackknife, define)
    try:
        panels = tuple(_panel(plan, panel, evaluator) for panel in plan.panels)
    except Unbound as unbound:
        raise Refusal(
            f"The figure {plan.id} needs a value of {unbound.axis}. Give it in a panel's setting."
        ) from None
    return Figure(plan.id, plan.title, plan.caption, panels, tuple(quantities.design.protocol.assumed))


def _panel(plan: FigurePlan, panel: PanelPlan, evaluator: Evaluator) -> Panel:
    series: list[Series] = []
    for curve in plan.series:
        scope = {**evaluator.design.base, **panel.setting, **curve.setting}
        try:
            if curve.style in ("histogram", "normal"):
                series.append(_density(curve, evaluator, scope))
            else:
                series += _curves(plan, curve, evaluator, scope)
        except Unknowable:
            continue
    return Panel(
        panel.title,
        panel.x_label or plan.x_label or plan.x,
        plan.y_label,
        tuple(series),
        plan.log_x,
        plan.log_y,
    )


def _curves(plan: FigurePlan, curve: Curve, evaluator: Evaluator, scope: Scope) -> Iterator[Series]:
    each, x_node, y_node = curve.style in ("replicates", "box"), parse(plan.x), parse(curve.y)
    scopes = evaluator.along(evaluator.axis_of(x_node), y_node, scope, each)
    x = [float(evaluator.value(x_node, at)) for at in scopes]
    values = [_of_samples(evaluator, curve, at) if each else evaluator.value(y_node, at) for at in scopes]
    if curve.style == "replicates":
        for y in np.transpose(values)[:FAINT_CURVES]:
            yield Series(curve.label, x, y.tolist(), "faint")
    elif curve.style == "box":
        low, lower, median, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1).tolist()
        yield Series(curve.label, x, median, "line", lower, upper)
        yield from (Series(curve.label, x, whisker, "faint") for whisker in (low, high))
    else:
        y, se = np.transpose([estimate(value) for value in values])
        band: Any = ((y - BAND_ERRORS * se).tolist(), (y + BAND_ERRORS * se).tolist()) if se.any() else ()
        style: Any = curve.style
        yield Series(curve.label, x, y.tolist(), style, *band)


def _of_samples(evaluator: Evaluator, curve: Curve, scope: Scope) -> np.ndarray:
    values = evaluator.value(parse(curve.y), scope, True)
    if not np.ndim(values):
        raise Refusal(
            f"The style {curve.style} draws a value of single samples, such as excess; not {curve.y}."
        )
    return values


def _density(curve: Curve, evaluator: Evaluator, scope: Scope) -> Series:
    if curve.style == "normal":
        mean, variance = (
            estimate(evaluator.value(parse(text), scope))[0] for text in (curve.y, curve.variance)
        )
        sd = math.sqrt(variance) if variance > 0 else math.nan
        z = np.linspace(-NORMAL_REACH, NORMAL_REACH, NORMAL_POINTS)
        density = np.exp(-(z**2) / 2) / (sd * math.sqrt(2 * math.pi))
        return Series(curve.label, (mean + sd * z).tolist(), density.tolist(), "theory")
    values = _of_samples(evaluator, curve, scope)
    finite = values[np.isfinite(values)]
    span = tuple(np.quantile(finite, [HISTOGRAM_TAIL, 1 - HISTOGRAM_TAIL])) if len(finite) else None
    counts, edges = np.histogram(finite, BINS, span)
    heights = counts / (len(values) * np.diff(edges))
    return Series(curve.label, ((edges[1:] + edges[:-1]) / 2).tolist(), heights.tolist(), "bars")
