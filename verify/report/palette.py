"""Which colour and which marker each of a figure's curves gets, in the page and in a plot alike."""

from collections import Counter
from itertools import pairwise

from verify.model.figure import Figure, Series

# Okabe and Ito's colours, which readers with any colour vision tell apart, and a purple and a brown.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b52ab", "#8c6d31"
REFERENCE_COLOUR = "#666666"
# Past this many points, markers would hide the curve.
MOST_MARKERS = 25


def slots(*figures: Figure) -> dict[str, int]:
    """Each label's place in the palette, the same in every figure. A reference line takes none.

    The labels of the most figures choose first, each the colour that is rarest among those drawn beside it.
    """
    together = [
        dict.fromkeys(
            each.label for panel in figure.panels for each in panel.series if each.style != "reference"
        )
        for figure in figures
    ]
    found: dict[str, int] = {}
    for label, _ in Counter(label for labels in together for label in labels).most_common():
        taken = Counter(found.get(other) for labels in together if label in labels for other in labels)
        found[label] = min(range(len(COLOURS)), key=taken.__getitem__)
    return found


def keys(curves: list[Series]) -> list[Series]:
    """The curves that stand in a legend: one for each label, the boldest that has it."""
    boldest: dict[str, Series] = {}
    for series in curves:
        held = boldest.setdefault(series.label, series)
        if held.style in ("theory", "faint") and series.style == "line":
            boldest[series.label] = series
    return [series for label, series in boldest.items() if label]


def has_markers(series: Series) -> bool:
    return series.style == "line" and len(series.x) <= MOST_MARKERS


def bar_width(series: Series) -> float:
    """Bars stand on their centres and touch their nearest neighbour."""
    centres = sorted(set(series.x))
    return min((right - left for left, right in pairwise(centres)), default=1.0)
