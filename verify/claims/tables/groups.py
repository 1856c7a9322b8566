"""Rows that share a label, and the names that pandas writes below a table's headings."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from verify.claims.tables.grid import Grid, Row
from verify.claims.tables.headings import Headings
from verify.claims.tables.numbers import looks_numeric
from verify.model.place import refusal_at


def with_labels_raised(grid: Grid, body: Sequence[Row], columns: Sequence[int]) -> list[Row]:
    """Between two rules, the one label of a column holds for the rows above it too."""
    rows = list(body)
    starts = [index for index, row in enumerate(rows) if index and row.above]
    for start, end in pairwise([0, *starts, len(rows)] if starts else []):
        group = [index for index in range(start, end) if not rows[index].is_lone]
        for column in columns if group else ():
            first, labelled = rows[group[0]], [index for index in group if rows[index].at(column)]
            if not labelled or first.at(column) or column in first.continued:
                continue
            if len(labelled) > 1 or (start and rows[start].above != "rule"):
                raise refusal_at(
                    grid.source(first),
                    f"Cannot tell whether the blank in column {column + 1} stands for the label above it "
                    "or the one below it. Fill it in.",
                )
            label = rows[labelled[0]].at(column)
            rows[group[0]] = first._replace(cells=(*first.cells[:column], label, *first.cells[column + 1 :]))
    return rows


def with_index_names(grid: Grid, headings: Headings) -> Grid:
    """A line of nothing but the leading columns' names joins the headings above it."""
    rows = [row for row in grid.rows if row.filled]
    for index, (upper, names) in enumerate(pairwise(rows)):
        count = len(names.filled)
        if any(map(looks_numeric, upper.cells[:1])):
            break
        is_names = (
            names.start == 0 and all(map(headings.is_leading, names.cells[:count])) and not names.has_spans
        )
        if is_names and len(upper.cells) > count and all(upper.cells[count:]) and len(upper.cells) > 1:
            corner = upper.at(count - 1)
            if name := headings.variable(corner):
                above = tuple(
                    f"{corner} = {cell}" if looks_numeric(cell) else cell for cell in upper.cells[count:]
                )
            elif not corner or headings.is_leading(corner):
                above = upper.cells[count:]
            else:
                continue
            if not name or above != upper.cells[count:]:
                rows[index : index + 2] = [upper._replace(cells=names.cells[:count] + above)]
                return replace(grid, rows=tuple(rows))
    return grid
