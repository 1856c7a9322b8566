"""From a file's columns to a model's predictors and labels, with a note of each choice that was made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas

from derivations.errors import Refusal, UnknownName
from numerics.inference.encoding import too_many_levels
from verify.commands.fit.column import MISSING, DataColumn, Factor, decimal_mark, level_order
from verify.commands.fit.predictors import named_columns, other_columns
from verify.commands.fit.sheet import Sheet, folded, read_sheet

MAX_LEVELS = 200
LISTED = 6
# The longest whole number that Parquet holds.
CODE_DIGITS = 76
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class Request:
    """Columns by name. Each of `columns`, `factors` and `exclude` may hold several, with commas between."""

    label: str
    positive: str | None = None
    columns: Sequence[str] = ()
    factors: Sequence[str] = ()
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    drop_missing: bool = False
    sheet: str | None = None
    decimal: str | None = None
    exclude: Sequence[str] = ()
    references: Sequence[str] = ()


@dataclass(frozen=True)
class ModelData:
    """A factor in `x` is a category, with its reference level first. `y` is 1 for `positive`, and else 0."""

    x: pandas.DataFrame
    y: np.ndarray
    label: str
    positive: str
    negative: str
    weights: np.ndarray | None
    counts: np.ndarray | None
    clusters: np.ndarray | None
    dropped_rows: int
    notes: tuple[str, ...]


def read_model_data(path: Path, request: Request) -> ModelData:
    sheet, notes = read_sheet(path, request.label, request.sheet), list[str]()
    given = {
        "label": request.label,
        "weights": request.weights,
        "counts": request.counts,
        "cluster": request.cluster,
    }
    roles = {role: sheet.find(name) for role, name in given.items() if name is not None}
    if len(set(roles.values())) < len(roles):
        raise Refusal("--label, --weights, --counts and --cluster must each name a different column.")
    references = _references(sheet, request.references)
    declared = set(named_columns(sheet, request.factors))
    factors = {*declared, *references}
    # Choosing a reference changes neither the levels nor the rows, unless it names NA or a dash.
    written = declared | {j for j, level in references.items() if level.lower() in MISSING}
    chosen = _predictors(sheet, request, roles, factors, notes)
    for j in references.keys() - chosen:
        raise Refusal(f"--reference: {sheet.names[j]!r} is not among the predictors.")
    read = {j: DataColumn.of(sheet, j, as_written=j in written) for j in (*roles.values(), *chosen)}
    if request.positive is not None:
        read[roles["label"]] = _two_classes(sheet, roles["label"], read[roles["label"]], request.positive)
    for column in read.values():
        column.require_no_errors()
    kept, dropped = _complete_rows(sheet, list(read.values()), request.drop_missing, notes)
    read = {j: column.on(kept) for j, column in read.items()}
    numeric = [
        j for j, column in read.items() if j not in (*written, roles.get("cluster")) and column.is_numeric
    ]
    mark = _mark(request.decimal) or decimal_mark([read[j] for j in numeric], sheet.delimiter, notes)
    y, negative, positive = _labels(read[roles["label"]], mark, request.positive, notes)
    parts = {
        read[j].name: read[j].numbers(mark)
        if j in numeric and j not in references
        else _factor(read[j], j in declared, references.get(j), mark, notes)
        for j in chosen
    }
    weights, counts = (
        _amounts(read[roles[role]], mark, role) if role in roles else None for role in ("weights", "counts")
    )
    cluster = roles.get("cluster")
    clusters = None if cluster is None else _noted(read[cluster], notes, cluster in declared).codes
    x, label = pandas.DataFrame(parts, copy=False), read[roles["label"]].name
    return ModelData(x, y, label, positive, negative, weights, counts, clusters, dropped, tuple(notes))


def _mark(name: str | None) -> str | None:
    if name is not None and name.lower() not in DECIMAL_MARKS:
        raise Refusal(f"--decimal is point or comma, not {name!r}.")
    return name and DECIMAL_MARKS[name.lower()]


def _references(sheet: Sheet, texts: Sequence[str]) -> dict[int, str]:
    found: dict[int, str] = {}
    for text in texts:
        # A name or a level may itself hold an equals sign.
        splits = [(text[:i], text[i + 1 :].strip()) for i, sign in enumerate(text) if sign == "="]
        if not splits:
            raise Refusal(f"--reference takes a column and a level, as in site=west; not {text!r}.")
        name, level = next(
            (pair for pair in splits if folded(pair[0]) in map(folded, sheet.names)), splits[0]
        )
        if found.setdefault(sheet.find(name), level) != level:
            raise Refusal(f"--reference gives {name!r} two levels. Choose one.")
    return found


def _predictors(
    sheet: Sheet, request: Request, roles: dict[str, int], factors: set[int], notes: list[str]
) -> list[int]:
    excluded = named_columns(sheet, request.exclude)
    if request.columns:
        chosen = [j for j in named_columns(sheet, request.columns) if j not in excluded]
        if roles["label"] in chosen:
            raise Refusal(f"{request.label!r} is the label, so it cannot be among --columns.")
    else:
        chosen = other_columns(sheet, {*roles.values(), *excluded}, factors, notes)
    if not chosen:
        raise Refusal(f"{sheet.file} has no column to serve as a predictor.")
    return chosen


def _two_classes(sheet: Sheet, index: int, usual: DataColumn, positive: str) -> DataColumn:
    """NA or a dash is a class if it is named as the positive one, or if there is otherwise only one."""
    if usual.missing.any() and (
        positive.strip().lower() in MISSING or len(usual.on(~usual.missing).factor().levels) == 1
    ):
        return DataColumn.of(sheet, index, as_written=True)
    return usual


def _complete_rows(
    sheet: Sheet, columns: list[DataColumn], drop: bool, notes: list[str]
) -> tuple[np.ndarray, int]:
    """The rows to use, and how many were dropped for a missing value. A row with no cell at all is no row."""
    missing = np.array([column.missing for column in columns])
    gaps_in_row = missing.sum(axis=0)
    complete = gaps_in_row == 0
    partial = ~complete & ~sheet.blank(gaps_in_row == len(columns))
    if count := int(partial.sum()):
        gaps = missing[:, partial].sum(axis=1)
        where = _listed(
            [f"{column.name!r} ({gap:,})" for column, gap in zip(columns, gaps, strict=True) if gap]
        )
        rows = f"row{'s' * (count > 1)} {_listed(sheet.rows[partial])}"
        if not drop:
            raise Refusal(
                f"{sheet.file}: values are missing in {where}, in {rows}. Fill them in, leave those "
                "columns out with --exclude, or leave the rows out with --drop-missing."
            )
        notes.append(f"Dropped {count:,} with missing values in {where}: {rows}.")
    if not complete.any():
        raise Refusal(f"{sheet.file} has no complete row of data below its column names.")
    return complete, count


def _listed(items: Sequence[object] | np.ndarray) -> str:
    return ", ".join(map(str, items[:LISTED])) + (
        f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    )


def _noted(
    column: DataColumn, notes: list[str], exactly: bool = False, places: np.ndarray | None = None
) -> Factor:
    factor = column.factor(exactly, places)
    if factor.merged:
        spellings = _listed(list(map(repr, factor.merged)))
        notes.append(f"In {column.name!r}, {spellings} counted as the level that is spelled nearly the same.")
    return factor


def _labels(
    column: DataColumn, mark: str | None, positive: str | None, notes: list[str]
) -> tuple[np.ndarray, str, str]:
    """y, and the negative and the positive label. Unless one is named, the later in order is positive."""
    if column.holds_numbers(mark):
        values, codes = column.values(mark)
        levels = list(map(_as_number, values[: MAX_LEVELS + 1]))
    else:
        # As in Python, the order of a category does not choose the positive class.
        factor = _noted(replace(column, categories=tuple(sorted(column.categories, key=level_order))), notes)
        levels, codes = list(factor.levels), factor.codes
    sizes = np.bincount(codes)
    if len(sizes) == 1:
        raise Refusal(
            f"{column.name!r} has only one class, {levels[0]!r}. A classifier needs rows of two. If the "
            "other is spelled NA or with a dash, name the positive one with --positive."
        )
    if len(sizes) > 2:
        shown = [f"{level[:40]!r} ({size:,})" for level, size in zip(levels[:LISTED], sizes, strict=False)]
        raise Refusal(
            f"{column.name!r} has {len(sizes):,} classes, and only two can be fitted: {', '.join(shown)}"
            f"{', …' * (len(sizes) > LISTED)}; the rarest is first seen in row "
            f"{column.rows[(codes == sizes.argmin()).argmax()]}. Merge classes, or keep the rows of two."
        )
    chosen = 1 if positive is None else _level(column.name, levels, positive, "class")
    return (codes == chosen).astype(int), levels[1 - chosen], levels[chosen]


def _level(name: str, levels: list[str], given: str, kind: str) -> int:
    for spelled in (str, _as_number, folded):
        if spelled(given) in (among := list(map(spelled, levels))):
            return among.index(spelled(given))
    raise UnknownName(f"{name!r} has no {kind} {given!r}.", given, levels)


def _as_number(text: str | Decimal) -> str:
    """One spelling for each number, with all the digits of a long code."""
    try:
        value = Decimal(text)
        return (
            str(int(value))
            if value.adjusted() < CODE_DIGITS and value == int(value)
            else f"{float(value):.15g}"
        )
    except (ArithmeticError, ValueError):
        return str(text)


def _factor(
    column: DataColumn, declared: bool, reference: str | None, mark: str | None, notes: list[str]
) -> pandas.Categorical:
    is_named = declared or reference is not None
    if not is_named:
        column.require_no_dates()
    holds_numbers = not declared and column.is_numeric and column.holds_numbers(mark)
    factor = _noted(column, notes, declared, column.values(mark)[1] if holds_numbers else None)
    levels, count = list(factor.levels), len(factor.levels)
    if count == 1:
        raise Refusal(f"{column.name!r} is constant, like the intercept. Leave it out with --exclude.")
    if count > MAX_LEVELS or (too_many_levels(count, len(factor.codes)) and not is_named):
        raise Refusal(
            f"{column.cell(0)}, one of {count:,} different texts: too many for indicator terms. If these are "
            "names, leave the column out with --exclude; if numbers, remove their units."
        )
    if kept := [repr(level) for level in levels if level.lower() in MISSING]:
        notes.append(f"In {column.name!r}, {_listed(kept)} counted as a level, and not as a missing value.")
    first = levels[0 if reference is None else _level(column.name, levels, reference, "level")]
    cells = pandas.Categorical.from_codes(factor.codes, levels)
    return cells.reorder_categories(sorted(levels, key=lambda level: level != first))


def _amounts(column: DataColumn, mark: str | None, role: str) -> np.ndarray:
    values = column.numbers(mark)
    if (wrong := (values < 0) | ((role == "counts") & (values != values.round()))).any():
        kind = "whole numbers" if role == "counts" else "numbers"
        raise Refusal(f"{column.cell(int(wrong.argmax()))}, but {role} must be {kind}, 0 or more.")
    return values
