"""Which of a file's columns are predictors."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from derivations.errors import Refusal
from verify.commands.fit.column import DataColumn
from verify.commands.fit.sheet import Sheet, folded

# What pandas and readr call a column that had no name.
_NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
_ROW_LABELS = re.compile(r"row[ ._]?(names?|labels?)|Unnamed: 0(\.\d+)?", re.IGNORECASE)
# R calls a nameless column X.
_R_NAMELESS = re.compile(r"X(\.\d+)?")
# Under these names, whole numbers that never repeat only label the rows.
_IDENTIFIER = re.compile(
    rf"{_R_NAMELESS.pattern}|.*[a-z]I[dD]"
    r"|(?i:(.*[ ._])?id|index|level_0|obs|#|n[or]\.?|row([ ._]?(number|no|id))?)"
)
# In a shorter file, 1, 2, 3, … may well be the doses of a small design.
LEAST_NUMBERED_ROWS = 20
# Where so many ties are expected, under 1% of measurements have none.
MANY_TIES = 5


def named_columns(sheet: Sheet, texts: Sequence[str]) -> list[int]:
    """Each text may hold several names with commas between; but a column's own name may hold a comma."""
    known = set(map(folded, sheet.names))
    names = [name for text in texts for name in ([text] if folded(text) in known else text.split(","))]
    return list(dict.fromkeys(sheet.find(name) for name in names if name.strip()))


def other_columns(
    sheet: Sheet, taken: Collection[int], wanted: Collection[int], notes: list[str]
) -> list[int]:
    """Every column that is not `taken`, but for those that only label the rows and are not `wanted`."""
    nameless = [bool(_NAMELESS.fullmatch(name)) for name in sheet.names]
    free, chosen = [j for j in range(len(nameless)) if j not in taken], []
    for j in free:
        name = sheet.names[j]
        if j in wanted or not (nameless[j] or (len(free) > 1 and _labels_rows(sheet, j))):
            chosen.append(sheet.find(name))
        elif not (column := DataColumn.of(sheet, j)).missing.all():
            if nameless[j] and not all(nameless[:j]) and not _labels_rows(sheet, j):
                raise Refusal(
                    f"{column.cell(column.missing.argmin())}, which is column {j + 1} and has no name. "
                    "Name it, or choose the predictors with --columns."
                )
            notes.append(
                f"Column {name!r} was taken for row labels, and left out. Naming it in --columns keeps it."
                if name
                else f"Column {j + 1} has no name: it was taken for row labels, and left out."
            )
    return chosen


def _labels_rows(sheet: Sheet, index: int) -> bool:
    name = sheet.names[index]
    if _ROW_LABELS.fullmatch(name) or index in sheet.row_labels:
        return True
    is_identifier = bool(_IDENTIFIER.fullmatch(name))
    if len(sheet.rows) < LEAST_NUMBERED_ROWS and not is_identifier:
        return False
    # The first rows rule out nearly every column.
    for part in (sheet.head(LEAST_NUMBERED_ROWS), sheet):
        column = DataColumn.of(part, index)
        if (values := column.on(~column.missing).plain) is None or column.categories:
            return False
        counts_up = values.size and values[0] in (0, 1) and (np.diff(values) == 1).all()
        if values.size and not (counts_up or (is_identifier and _are_distinct_whole_numbers(values))):
            return False
    return (
        values is not None
        and values.size > 0
        and (not _R_NAMELESS.fullmatch(name) or _are_r_row_labels(sheet, index, values))
    )


def _are_distinct_whole_numbers(values: np.ndarray) -> bool:
    return bool((values == values.round()).all() and (np.diff(np.sort(values)) > 0).all())


def _are_r_row_labels(sheet: Sheet, index: int, values: np.ndarray) -> bool:
    """X is also a usual name for a predictor. So it must rise as row numbers do; or stand first, as R puts
    it, with values so close together that a measurement would have repeated one."""
    is_first = all(_R_NAMELESS.fullmatch(name) or _NAMELESS.fullmatch(name) for name in sheet.names[:index])
    expected_ties = len(values) * (len(values) - 1) / 2 / (np.ptp(values) + 1)
    return bool((np.diff(values) > 0).all() or (is_first and values.min() >= 0 and expected_ties > MANY_TIES))
