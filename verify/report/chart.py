"""A panel as shapes for the page's inline SVG, which takes the page's theme and needs no plotting library."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from verify.model.figure import Figure, Panel, Series
from verify.report import palette
from verify.report.axis import Axis

WIDTH, HEIGHT = 420, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 12, 8, 44
_MARKERS = (
    "m-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0-5.6 0z",
    "m-2.5-2.5h5v5h-5z",
    "m0-3.4l3.2 5.8h-6.4z",
    "m0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z",
    "m0 3.4l3.2-5.8h-6.4z",
)
_BEHIND = "area", "bars", "band", "faint"


class Shape(NamedTuple):
    """An SVG path. `style` is a series' style, `band` or `marker`; `slot` is its colour in the palette."""

    style: str
    slot: int
    path: str
    label: str


class Chart(NamedTuple):
    x: Axis
    y: Axis
    shapes: list[Shape]
    legend: list[list[Shape]]


def charts(figure: Figure, slots: dict[str, int] | None = None) -> list[Chart]:
    """`slots` are the colours of a page that has other figures too."""
    slots = slots or palette.slots(figure)
    return [chart(panel, slots) for panel in figure.panels]


def chart(panel: Panel, slots: dict[str, int]) -> Chart:
    extents = [_extent(series) for series in panel.series]
    x = Axis.covering((value for xs, _ in extents for value in xs), panel.log_x, _LEFT, WIDTH - _RIGHT)
    y = Axis.covering((value for _, ys in extents for value in ys), panel.log_y, HEIGHT - _BOTTOM, _TOP)
    shapes = [shape for series in panel.series for shape in _shapes(series, slots.get(series.label, 0), x, y)]
    shapes.sort(key=lambda shape: shape.style not in _BEHIND)
    legend = [_key(series, slots.get(series.label, 0)) for series in palette.keys(list(panel.series))]
    return Chart(x, y, [shape for shape in shapes if shape.path], legend)


def _extent(series: Series) -> tuple[list[float], list[float]]:
    xs = list(series.x)
    ys = [value for each in (series.y, series.lower, series.upper) if each is not None for value in each]
    if series.style == "bars" and xs:
        half = palette.bar_width(series) / 2
        xs += [min(xs) - half, max(xs) + half]
    return xs, ys + [0.0] * (series.style in ("bars", "area") and series.lower is None)


def _shapes(series: Series, slot: int, x: Axis, y: Axis) -> Iterator[Shape]:
    def shape(style: str, path: str) -> Shape:
        return Shape(style, slot, path, series.label)

    def points(run: list[int], heights: Sequence[float]) -> list[str]:
        return [f"{x.place(series.x[i]):.1f} {y.place(heights[i]):.1f}" for i in run]

    def between(lower: Sequence[float], upper: Sequence[float]) -> str:
        runs = _runs(
            [
                x.shows(at) and y.shows(top) and not math.isnan(bottom)
                for at, bottom, top in zip(series.x, lower, upper, strict=True)
            ]
        )
        return "".join(f"M{' '.join(points(run, upper) + points(run[::-1], lower))}z" for run in runs)

    runs = _runs([x.shows(at) and y.shows(height) for at, height in zip(series.x, series.y, strict=True)])
    if series.style == "area":
        yield shape(
            "area", between([0.0] * len(series.x) if series.lower is None else series.lower, series.y)
        )
    elif series.style == "bars":
        half = palette.bar_width(series) / 2
        yield shape("bars", "".join(_bar(series.x[i], half, series.y[i], x, y) for run in runs for i in run))
    else:
        if series.lower is not None and series.upper is not None:
            yield shape("band", between(series.lower, series.upper))
        yield shape(series.style, "".join(f"M{' '.join(points(run, series.y))}" for run in runs))
        # A point with no neighbour draws no line, so it always gets a marker.
        dotted = [run for run in runs if len(run) == 1 or palette.has_markers(series)]
        yield shape(
            "marker", "".join(f"M{at}{_marker(slot)}" for run in dotted for at in points(run, series.y))
        )


def _runs(shown: list[bool]) -> list[list[int]]:
    return [list(run) for is_shown, run in groupby(range(len(shown)), shown.__getitem__) if is_shown]


def _bar(centre: float, half: float, height: float, x: Axis, y: Axis) -> str:
    left, right, floor = x.place(centre - half), x.place(centre + half), y.place(0)
    return f"M{left:.1f} {floor:.1f}V{y.place(height):.1f}H{right:.1f}V{floor:.1f}z"


def _marker(slot: int) -> str:
    return _MARKERS[slot % len(_MARKERS)]


def _key(series: Series, slot: int) -> list[Shape]:
    """A sample of a curve, 24 by 12 pixels."""
    sample = Shape(
        series.style, slot, "M2 1h20v10h-20z" if series.style in ("area", "bars") else "M0 6h24", series.label
    )
    return [sample, *[Shape("marker", slot, f"M12 6{_marker(slot)}", "")] * palette.has_markers(series)]
