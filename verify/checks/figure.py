"""From a figure's plan to its curves. The values come from the theory, or from a study's replicates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from flint import arb

from derivations.errors import Refusal, Undefined
from derivations.scalar import exact
from verify.claims.assembly import Shared
from verify.claims.figure_schema import OF_SINGLE_SAMPLES, Curve, FigurePlan, PanelPlan
from verify.claims.migration import migrated, own_variables, set_apart
from verify.language.question import Question
from verify.language.scope import exact_setting
from verify.language.sweeps import Values, sweep
from verify.language.values import sharp_value
from verify.model.claim import Claim
from verify.model.figure import BAND_ERRORS, Figure, Panel, Series, Style
from verify.model.place import located

# More points than a panel has pixels across, and more digits than the eye can see.
MAX_POINTS, DIGITS = 500, 6
FAINT_CURVES, BINS = 40, 40
# A histogram leaves out this share at each end, where a few wild fits would stretch its axis.
HISTOGRAM_TAIL = 0.001
NORMAL_REACH, NORMAL_POINTS = 4, 101


class Plotted:
    """What a figure draws: here the theory, and in a subclass a study. A place is a setting and a `rule`."""

    def __init__(self, shared: Shared, route: str) -> None:
        self.shared, self.route = shared, route

    def along(self, x: str, y: str, place: Values, each: bool) -> Sequence[Values]:
        """The places of a curve whose panel has no sweep."""
        raise Refusal('It needs sweep, such as sweep = { delta = "1:4:0.25" }.')

    def samples(self, expression: str, place: Values) -> np.ndarray:
        """The value in each replicate."""
        raise Refusal("A style that draws single samples belongs in a study's figure.")

    def estimates(self, expression: str, places: Sequence[Values]) -> list[tuple[float, float]]:
        """Each value and its standard error. NaN leaves a gap in the curve."""
        rule = str(places[0]["rule"]) if "rule" in places[0] else None
        claim = Claim("figure", loss=rule, quantity=expression, setting=places[0], **vars(self.shared))
        question, names = Question.of(migrated(claim)), own_variables(claim)
        found, reason = [], ""
        for place in places:
            setting = exact_setting(set_apart({key: place[key] for key in place.keys() - {"rule"}}, names))
            try:
                value = sharp_value(question, setting, self.route, DIGITS)
            except Undefined as absent:
                value, reason = arb("nan"), str(absent)
            if not isinstance(value, arb):
                raise Refusal(f"{expression} must be one number, such as V[1, 1].")
            found.append((float(value), 0.0))
        if all(math.isnan(value) for value, _ in found):
            raise Refusal(f"{expression} has no value anywhere on the sweep. {reason}")
        return found

    def values(self, expression: str, places: Sequence[Values]) -> list[float]:
        return [value for value, _ in self.estimates(expression, places)]


def draw(plan: FigurePlan, plotted: Plotted, assumed: Sequence[str] = ()) -> Figure:
    """A panel takes from its figure each key but the title that it does not give itself."""
    with located(f"The figure {plan.id!r}"):
        panels = tuple(
            _panel(
                plan.model_copy(update={"title": "", **own.given()}), _within(_within({}, plan), own), plotted
            )
            for own in plan.panels
        )
    return Figure(plan.id, plan.title or plan.id, plan.caption, panels, (*assumed, *plan.assumed))


def _within(place: Mapping[str, Any], part: PanelPlan | Curve) -> Values:
    return {**place, **part.setting} | ({"rule": rule} if (rule := part.loss or part.method) else {})


def _panel(panel: PanelPlan, place: Values, plotted: Plotted) -> Panel:
    series: list[Series] = []
    for curve in (curve for curve in panel.series if curve.y):
        # One study serves rules of which only some have a theory to draw.
        with suppress(Undefined):
            series += _series(panel, curve, _within(place, curve), plotted)
    heights = [y for each in series for y in each.y if math.isfinite(y)]
    span = [min(heights, default=0.0), max(heights, default=1.0)]
    for curve in (curve for curve in panel.series if curve.vertical):
        with suppress(Undefined):
            x = plotted.values(curve.vertical, [_within(place, curve)])
            series.append(Series(curve.label, x * 2, span, cast(Style, curve.style)))
    x_label = panel.x_label or panel.x or next(iter(panel.sweep), "n")
    return Panel(panel.title, x_label, panel.y_label, tuple(series), panel.log_x, panel.log_y)


def _series(panel: PanelPlan, curve: Curve, place: Values, plotted: Plotted) -> Iterator[Series]:
    if curve.style in ("histogram", "normal"):
        yield _density(curve, place, plotted)
        return
    each = curve.style in OF_SINGLE_SAMPLES
    places = _swept(panel, place) or plotted.along(panel.x or "n", curve.y, place, each)
    x = plotted.values(panel.x or next(iter(panel.sweep), "n"), places)
    samples = np.array([plotted.samples(curve.y, at) for at in places if each])
    if curve.style == "replicates":
        yield from (Series(curve.label, x, y.tolist(), "faint") for y in samples.T[:FAINT_CURVES])
    elif curve.style == "box":
        low, lower, median, upper, high = np.quantile(samples, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1).tolist()
        yield Series(curve.label, x, median, "line", lower, upper)
        yield from (Series(curve.label, x, whisker, "faint") for whisker in (low, high))
    else:
        y, se = np.transpose(plotted.estimates(curve.y, places))
        edges = [plotted.values(edge, places) if edge else None for edge in (curve.lower, curve.upper)]
        if se.any() and not any(edges):
            edges = [(y + side * BAND_ERRORS * se).tolist() for side in (-1, 1)]
        yield Series(curve.label, x, y.tolist(), cast(Style, curve.style), *edges)


def _swept(panel: PanelPlan, place: Values) -> list[Values]:
    places = []
    for key, given in panel.sweep.items():
        values = sweep(",".join(map(str, given)), "sweep")
        if len(values) > MAX_POINTS or not all(exact(value).is_finite for value in values):
            raise Refusal(f"A figure's sweep has at most {MAX_POINTS} values, all finite.")
        places += [place | {key: value} for value in values]
    return places


def _density(curve: Curve, place: Values, plotted: Plotted) -> Series:
    if curve.style == "normal":
        mean, variance = (plotted.values(text, [place])[0] for text in (curve.y, curve.variance))
        sd = math.sqrt(variance) if variance > 0 else math.nan
        z = np.linspace(-NORMAL_REACH, NORMAL_REACH, NORMAL_POINTS)
        density = np.exp(-(z**2) / 2) / (sd * math.sqrt(2 * math.pi))
        return Series(curve.label, (mean + sd * z).tolist(), density.tolist(), "theory")
    values = plotted.samples(curve.y, place)
    finite = values[np.isfinite(values)]
    span = tuple(np.quantile(finite, [HISTOGRAM_TAIL, 1 - HISTOGRAM_TAIL])) if len(finite) else None
    counts, edges = np.histogram(finite, BINS, span)
    heights = counts / (len(values) * np.diff(edges))
    return Series(curve.label, ((edges[1:] + edges[:-1]) / 2).tolist(), heights.tolist(), "bars")
