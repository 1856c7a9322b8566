"""A figure as a PDF, SVG or PNG file, drawn by Matplotlib."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import Any

from derivations.errors import Refusal
from numerics.atomic import write_file
from verify.model.figure import Figure, Panel, Series
from verify.report import escape, palette

# Without a date, the same figure is the same file.
_METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "margin-verify",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_LINES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.6},
    "theory": {"linewidth": 1.2, "linestyle": "--"},
    "faint": {"linewidth": 0.7, "alpha": 0.35},
    "reference": {"linewidth": 1.1, "linestyle": ":"},
}
_MARKERS = "os^Dvo"
_PANEL_INCHES = 4.8, 3.4
_TITLE_LETTERS = 56
_DOTS_PER_INCH = 200


def check_plot_path(path: Path | str) -> str:
    """The format that a file's name asks for. Call it before a long run, to refuse early."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise Refusal(
            f"Cannot tell the format of the plot {str(path)!r}. End its name in .pdf, .svg or .png."
        )
    return kind


def draw(figure: Figure, path: Path | str) -> None:
    kind = check_plot_path(path)
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    count = max(len(figure.panels), 1)
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = -(-count // columns)
    drawn = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        canvas = Canvas(figsize=(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows), layout="constrained")
        canvas.suptitle(textwrap.fill(escape.line(figure.title), _TITLE_LETTERS * columns))
        for number, panel in enumerate(figure.panels, start=1):
            _draw_panel(canvas.add_subplot(rows, columns, number), panel, palette.slots(figure))
        canvas.savefig(drawn, format=kind, dpi=_DOTS_PER_INCH, metadata=_METADATA[kind])
    write_file(Path(path), drawn.getvalue())


def _draw_panel(axes: Any, panel: Panel, slots: dict[str, int]) -> None:
    from matplotlib.ticker import LogFormatter

    handles = {id(series): _draw_series(axes, series, slots) for series in panel.series}
    axes.set(
        title=escape.line(panel.title), xlabel=escape.line(panel.x_label), ylabel=escape.line(panel.y_label)
    )
    for name, is_log in ("x", panel.log_x), ("y", panel.log_y):
        if is_log and any(value > 0 for series in panel.series for value in getattr(series, name)):
            axes.set(**{f"{name}scale": "log"})
            # The default labels are mathtext, which is switched off for the sake of users' text.
            getattr(axes, f"{name}axis").set(major_formatter="{x:g}", minor_formatter=LogFormatter())
    axes.grid(alpha=0.25, linewidth=0.5)
    if keys := palette.keys(list(panel.series)):
        legend = axes.legend([handles[id(key)] for key in keys], ["-"] * len(keys), frameon=False, fontsize=8)
        # Matplotlib would drop a label that starts with an underscore.
        for text, key in zip(legend.get_texts(), keys, strict=True):
            text.set_text(escape.line(key.label))


def _draw_series(axes: Any, series: Series, slots: dict[str, int]) -> Any:
    slot = slots.get(series.label, 0)
    colour = palette.REFERENCE_COLOUR if series.style == "reference" else palette.COLOURS[slot]
    if series.style == "bars":
        return axes.bar(series.x, series.y, palette.bar_width(series), color=colour, alpha=0.4)
    if series.style == "area":
        floor = 0 if series.lower is None else series.lower
        return axes.fill_between(series.x, floor, series.y, color=colour, alpha=0.4, linewidth=0)
    if series.lower is not None and series.upper is not None:
        axes.fill_between(series.x, series.lower, series.upper, color=colour, alpha=0.18, linewidth=0)
    marker = _MARKERS[slot % len(_MARKERS)] if palette.has_markers(series) else None
    return axes.plot(series.x, series.y, color=colour, marker=marker, markersize=3.5, **_LINES[series.style])[
        0
    ]
