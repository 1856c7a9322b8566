"""A comparison as a table like the paper's Table 2, and as curves."""

import math
from pathlib import Path

from derivations.errors import Refusal
from derivations.scalar import exact
from derivations.settings import symbol
from verify.commands.loss.comparison import Comparison
from verify.commands.loss.crossings import Crossover
from verify.commands.loss.evaluation import CheckedTheory
from verify.commands.loss.plan import Plan
from verify.commands.loss.quantity import QuantityEntry
from verify.model.figure import MAX_PANELS, Figure, Panel, Series
from verify.model.wording import setting_words
from verify.report.tabulate import Best, Entry, Table, setting_heading

# Curves that span more than this factor are drawn on a logarithmic axis.
LOGARITHMIC_SPAN = 1e3
# More crossings than this in a panel share one entry of its legend.
MAX_NAMED_CROSSINGS = 4
CROSSING_LABEL_DIGITS = 4

Columns = list[tuple[Entry, list[str]]]


def table(comparison: Comparison, digits: int, for_programs: bool = False) -> Table:
    """For programs, every cell is one value, so a regime has a column of its own."""
    plan, missing = comparison.plan, "" if for_programs else "-"

    def numbers(quantity: QuantityEntry, results: list[CheckedTheory]) -> list[str]:
        return [quantity.text(result.theory, digits) or missing for result in results]

    keys = plan.swept or [key for key, value in plan.fixed.items() if not isinstance(value, list)][:1]
    columns: Columns = [(setting_heading(key), [str(row[key]) for row in plan.rows]) for key in keys]
    # The population's own errors, from any rule that was not refused there.
    any_rule = [
        max(row, key=lambda result: bool(result.theory)) for row in zip(*comparison.results, strict=True)
    ]
    columns.append(
        ("bayes_error" if for_programs else "Bayes error", numbers(QuantityEntry("bayes_error"), any_rule))
    )
    first_rule = len(columns)
    for column, results in zip(plan.columns, comparison.results, strict=True):
        cells, regimes = numbers(comparison.quantity, results), [result.regime or "" for result in results]
        if len(comparison.regimes) <= 1:
            columns.append((column.label, cells))
        elif for_programs:
            columns += [(column.label, cells), (f"{column.label} are_regime", regimes)]
        else:
            marked = [
                f"{cell} ({regime})" if regime else cell for cell, regime in zip(cells, regimes, strict=True)
            ]
            columns.append((column.label, marked))
    for row in range(0 if for_programs else len(plan.rows)):
        for winner in comparison.winners(row):
            cells = columns[first_rule + winner][1]
            cells[row] = Best(cells[row])
    for column, results in zip(plan.columns, comparison.results, strict=True):
        if search := column.search:
            found = [result.best.values[search.name] if result.best else missing for result in results]
            columns.append((f"{column.label} best {search.name}", found))
    if "neither" in comparison.regimes:
        # There the ratio can swing wildly while both errors are negligible.
        columns.append(("LDA limit_error", numbers(QuantityEntry("lda_limit_error"), any_rule)))
        for column, results in zip(plan.columns, comparison.results, strict=True):
            columns.append((f"{column.label} limit_error", numbers(QuantityEntry("limit_error"), results)))
    headings, cells_by_column = zip(*columns, strict=True)
    return Table(headings, list(zip(*cells_by_column, strict=True)), comparison.title, comparison.notes())


def check_plot(plan: Plan, path: Path) -> None:
    """Before the work, so that a plot that cannot be drawn costs nothing."""
    from verify.report.plot import check_plot_path

    check_plot_path(path)
    if plan.along is None:
        raise Refusal("--plot draws a sweep, and there is none. Give one, such as --delta 1:4:0.25.")
    if len(plan.lines) > MAX_PANELS:
        raise Refusal(f"--plot draws up to {MAX_PANELS} panels, one for each value of the shorter sweeps.")


def figure(comparison: Comparison) -> Figure:
    """A panel for each line of the sweep. A curve breaks wherever its regime changes."""
    plan, along, panels = comparison.plan, str(comparison.plan.along), []
    for line in plan.lines:
        series = tuple(
            _curve(column.label, [results[i] for i in line], along, comparison.quantity)
            for column, results in zip(plan.columns, comparison.results, strict=True)
        )
        heights = [y for curve in series for y in curve.y if not math.isnan(y)] or [1.0]
        is_wide = min(heights) > 0 and max(heights) > LOGARITHMIC_SPAN * max(
            min(heights), 1 / LOGARITHMIC_SPAN
        )
        beside = plan.beside(plan.rows[line[0]])
        series += _crossing_lines([each for each in comparison.crossings if each.beside == beside], heights)
        panels.append(
            Panel(
                setting_words(beside),
                symbol(along),
                comparison.quantity.label,
                series,
                along == "n",
                is_wide or (along == "n" and comparison.quantity.name == "expected_excess"),
            )
        )
    caption = "A curve breaks where its regime changes." if len(comparison.regimes) > 1 else ""
    return Figure("comparison", comparison.title, caption, tuple(panels))


def _crossing_lines(crossings: list[Crossover], heights: list[float]) -> tuple[Series, ...]:
    """An upright line at each crossing that was located."""
    located = [(each, float(each.at)) for each in crossings if each.at]
    lines = []
    for crossing, x in located:
        place = setting_words({crossing.along: f"{x:.{CROSSING_LABEL_DIGITS}g}"})
        named = f"{crossing.first} and {crossing.second} cross at {place}"
        label = named if len(located) <= MAX_NAMED_CROSSINGS else "two rules cross"
        lines.append(Series(label, [x, x], [min(heights), max(heights)], "reference"))
    return tuple(lines)


def _curve(label: str, results: list[CheckedTheory], along: str, quantity: QuantityEntry) -> Series:
    xs: list[float] = []
    ys: list[float] = []
    for before, result in zip([results[0], *results], results, strict=False):
        x, value = float(exact(result.setting[along])), quantity.of(result.theory)
        if math.isinf(x):
            continue
        if quantity.has_regimes and result.regime != before.regime:
            xs.append(x)
            ys.append(math.nan)
        xs.append(x)
        ys.append(float(value) if value is not None and value.is_finite() else math.nan)
    return Series(label, xs, ys)
