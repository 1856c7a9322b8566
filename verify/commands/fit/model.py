"""From a file's columns to a model's predictors and labels, with a note of each choice that was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from derivations.errors import Refusal, UnknownName
from verify.commands.fit.column import DataColumn, Factor, decimal_mark
from verify.commands.fit.sheet import MAX_BYTES, Sheet, folded, read_sheet

MAX_LEVELS = 200
# In a longer file, text that is mostly distinct is a name, a date or a comment.
FEW_LEVELS = 10
LISTED = 6
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class Request:
    """Columns by name. Each of `columns` and `factors` may hold several, with commas between."""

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


@dataclass(frozen=True)
class ModelData:
    """`x` is n-by-p, with a column for each of `names`; `y` is 1 for the class `positive`, and else 0.

    `groups` has the indicator terms of each factor, and `references` its level that has none.
    """

    x: np.ndarray
    y: np.ndarray
    names: tuple[str, ...]
    label: str
    positive: str
    negative: str
    groups: dict[str, list[str]]
    references: dict[str, str]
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
    chosen, factors = _predictors(sheet, request, roles, notes), _found(sheet, request.factors)
    read = {j: DataColumn.of(sheet, j) for j in (*roles.values(), *chosen)}
    kept, dropped = _complete_rows(sheet, list(read.values()), request.drop_missing, notes)
    read = {j: column.on(kept) for j, column in read.items()}
    numeric = [
        j for j, column in read.items() if j not in (*factors, roles.get("cluster")) and column.is_numeric
    ]
    mark = _mark(request.decimal) or decimal_mark([read[j] for j in numeric], sheet.delimiter)
    y, negative, positive = _labels(read[roles["label"]], mark, request.positive, notes)
    parts = {
        read[j].name: read[j].numbers(mark) if j in numeric else _factor(read[j], j in factors, notes)
        for j in chosen
    }
    x, names, groups = _design(parts, len(y))
    weights, counts = (
        _amounts(read[roles[role]], mark, role) if role in roles else None for role in ("weights", "counts")
    )
    clusters = _noted(read[roles["cluster"]], notes).codes if "cluster" in roles else None
    references = {name: part.levels[0] for name, part in parts.items() if isinstance(part, Factor)}
    label = read[roles["label"]].name
    return ModelData(
        x,
        y,
        names,
        label,
        positive,
        negative,
        groups,
        references,
        weights,
        counts,
        clusters,
        dropped,
        tuple(notes),
    )


def _mark(name: str | None) -> str | None:
    if name is not None and name.lower() not in DECIMAL_MARKS:
        raise Refusal(f"--decimal is point or comma, not {name!r}.")
    return name and DECIMAL_MARKS[name.lower()]


def _found(sheet: Sheet, texts: Sequence[str]) -> list[int]:
    """A column's own name may hold a comma."""
    known = set(map(folded, sheet.names))
    names = [name for text in texts for name in ([text] if folded(text) in known else text.split(","))]
    return list(dict.fromkeys(sheet.find(name) for name in names if name.strip()))


def _predictors(sheet: Sheet, request: Request, roles: dict[str, int], notes: list[str]) -> list[int]:
    if request.columns:
        chosen = _found(sheet, request.columns)
        if roles["label"] in chosen:
            raise Refusal(f"{request.label!r} is the label, so it cannot be among --columns.")
    else:
        chosen = [sheet.find(name) for j, name in enumerate(sheet.names) if name and j not in roles.values()]
        first_named = next(j for j, name in enumerate(sheet.names) if name)
        for j, name in enumerate(sheet.names):
            if not name and not (column := DataColumn.of(sheet, j)).missing.all():
                if j > first_named:
                    raise Refusal(
                        f"{column.cell(column.missing.argmin())}, which is column {j + 1} and has no name. "
                        "Name it, or choose the predictors with --columns."
                    )
                notes.append(f"Column {j + 1} has no name: it was taken for row labels, and left out.")
    if not chosen:
        raise Refusal(f"{sheet.file} has no column to serve as a predictor.")
    return chosen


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
                "columns out with --columns, or leave the rows out with --drop-missing."
            )
        notes.append(f"Dropped {count:,} with missing values in {where}: {rows}.")
    if not complete.any():
        raise Refusal(f"{sheet.file} has no complete row of data below its column names.")
    return complete, count


def _listed(items: Sequence[object] | np.ndarray) -> str:
    return ", ".join(map(str, items[:LISTED])) + (
        f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    )


def _noted(column: DataColumn, notes: list[str], exactly: bool = False) -> Factor:
    factor = column.factor(exactly)
    if factor.merged:
        spellings = _listed(list(map(repr, factor.merged)))
        notes.append(f"In {column.name!r}, {spellings} counted as the level that is spelled nearly the same.")
    return factor


def _labels(
    column: DataColumn, mark: str | None, positive: str | None, notes: list[str]
) -> tuple[np.ndarray, str, str]:
    """y, and the negative and the positive label. Unless one is named, the later in order is positive."""
    if column.plain is not None or (column.is_numeric and column.decimal_marks):
        values, codes = np.unique(column.numbers(mark), return_inverse=True)
        levels = [f"{value:.15g}" for value in values[: MAX_LEVELS + 1]]
        sizes = np.bincount(codes)
    else:
        factor = _noted(column, notes)
        levels, codes, sizes = list(factor.levels), factor.codes, np.bincount(factor.codes)
    if len(sizes) == 1:
        raise Refusal(f"{column.name!r} has only one class, {levels[0]!r}. A classifier needs rows of two.")
    if len(sizes) > 2:
        shown = [f"{level[:40]!r} ({size:,})" for level, size in zip(levels[:LISTED], sizes, strict=False)]
        raise Refusal(
            f"{column.name!r} has {len(sizes):,} classes, and only two can be fitted: {', '.join(shown)}"
            f"{', …' * (len(sizes) > LISTED)}; the rarest is first seen in row "
            f"{column.rows[(codes == sizes.argmin()).argmax()]}. Merge classes, or keep the rows of two."
        )
    chosen = 1 if positive is None else _level(column.name, levels, positive)
    return (codes == chosen).astype(int), levels[1 - chosen], levels[chosen]


def _level(name: str, levels: list[str], given: str) -> int:
    try:
        number = f"{float(given):.15g}"
    except ValueError:
        number = given
    for wanted, among in ((given, levels), (number, levels), (folded(given), list(map(folded, levels)))):
        if wanted in among:
            return among.index(wanted)
    raise UnknownName(f"{name!r} has no class {given!r}.", given, levels)


def _factor(column: DataColumn, declared: bool, notes: list[str]) -> Factor:
    factor = _noted(column, notes, exactly=declared)
    count = len(factor.levels)
    if count == 1:
        raise Refusal(f"{column.name!r} is constant, like the intercept. Leave it out with --columns.")
    if count > MAX_LEVELS or (count > max(FEW_LEVELS, len(factor.codes) / 2) and not declared):
        raise Refusal(
            f"{column.cell(0)}, one of {count:,} different texts: too many for indicator terms. If these are "
            "names or dates, leave the column out with --columns; if numbers, remove their units."
        )
    return factor


def _design(
    parts: dict[str, np.ndarray | Factor], n: int
) -> tuple[np.ndarray, tuple[str, ...], dict[str, list[str]]]:
    groups = {
        name: [f"{name}[{level}]" for level in part.levels[1:]]
        for name, part in parts.items()
        if isinstance(part, Factor)
    }
    names = tuple(term for name in parts for term in groups.get(name, [name]))
    if len(set(names)) < len(names):
        raise Refusal("A column has the name of another's indicator term, such as colour[red]. Rename it.")
    if 8 * n * len(names) > MAX_BYTES:
        raise Refusal(f"{n:,} rows of {len(names):,} terms are over the limit of {MAX_BYTES // 8:,} numbers.")
    rows = [
        part.codes == np.arange(1, len(part.levels))[:, None] if isinstance(part, Factor) else part
        for part in parts.values()
    ]
    return np.vstack(rows, dtype=float).T, names, groups


def _amounts(column: DataColumn, mark: str | None, role: str) -> np.ndarray:
    values = column.numbers(mark)
    if (wrong := (values < 0) | ((role == "counts") & (values != values.round()))).any():
        kind = "whole numbers" if role == "counts" else "numbers"
        raise Refusal(f"{column.cell(int(wrong.argmax()))}, but {role} must be {kind}, 0 or more.")
    return values
