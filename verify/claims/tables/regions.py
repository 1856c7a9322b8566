"""Tells a table's heading rows and its body from the titles above and the notes below."""

from typing import NamedTuple

from verify.claims.tables.grid import CAPTION, NOTE, Grid, Row
from verify.claims.tables.groups import with_index_names
from verify.claims.tables.headings import Headings
from verify.claims.tables.numbers import looks_numeric


class Regions(NamedTuple):
    """`left` is the table's first column."""

    titles: list[Row]
    heading: list[Row]
    body: list[Row]
    notes: list[Row]
    left: int


def corner_variable(text: str, headings: Headings) -> str:
    """The part of a corner cell, such as "Δ" or "Loss \\ Δ", that names the numbers to its right."""
    first, _, last = map(str.strip, text.replace("\\ ", "/").rpartition("/"))
    return last if headings.variable(last) and (not first or headings.is_leading(first)) else ""


def _is_data(row: Row, headings: Headings) -> bool:
    """At least half numbers, beside a label or not. After "Δ" or "Method", numbers are headings."""
    first, *rest = row.filled
    counted = row.filled if looks_numeric(first) else rest
    if not rest or 2 * sum(map(looks_numeric, counted)) < len(counted) or _is_prose(row):
        return False
    return counted is not rest or not (corner_variable(first, headings) or headings.is_leading(first))


def _is_prose(row: Row) -> bool:
    return bool(CAPTION.match(row.filled[0]) or NOTE.match(row.filled[0]))


def holds_table(grid: Grid, headings: Headings) -> bool:
    return (
        bool(grid.fault and grid.rows) or find_regions(with_index_names(grid, headings), headings) is not None
    )


def find_regions(grid: Grid, headings: Headings) -> Regions | None:
    """None if the grid has no row of numbers under a row of headings."""
    rows = [row for row in grid.rows if row.filled]
    data = [index for index, row in enumerate(rows) if _is_data(row, headings)]
    if not data:
        return None
    # A narrow row such as "Year, 2024" above the table is no part of it.
    half = max(len(rows[index].filled) for index in data) / 2
    left = min(rows[index].start for index in data if len(rows[index].filled) > half)
    for index in (index for index in data if rows[index].start == left):
        start, end = _heading_rows(rows, index, left, headings)
        if any(any(row.cells[left + int(half) :]) for row in rows[start:end]):
            last = _end_of_body(rows, index, left)
            return Regions(rows[:start], rows[start:end], rows[end:last], rows[last:], left)
        if len(rows[index].filled) > half:
            break
    return None


def _heading_rows(rows: list[Row], first_data: int, left: int, headings: Headings) -> tuple[int, int]:
    end = first_data
    while end > 1 and _is_damaged_data(rows[end - 1], rows[end - 2], left, headings):
        end -= 1
    while end and rows[end - 1].is_lone and not _heads_columns(rows, end - 1, left):
        end -= 1
    if (
        not end
        or _is_prose(rows[end - 1])
        or (_is_data(rows[end - 1], headings) and rows[end - 1].start <= left)
    ):
        return end, end
    start = end - 1
    while start and _continues_heading(rows[start - 1], rows[start], left, headings):
        start -= 1
    return start, end


def _is_damaged_data(row: Row, above: Row, left: int, headings: Headings) -> bool:
    """A first row of values, although it lacks its setting or most of its numbers.

    Numbers with a blank to their left are headings only under a name such as "Δ".
    """
    if row.start <= left:
        return looks_numeric(row.at(left)) and bool(headings.variable(above.at(left)))
    if not _is_data(row, headings):
        return False
    over_numbers = (above.at(index) for index, cell in enumerate(row.cells) if looks_numeric(cell))
    return any(text and not headings.variable(text) for text in over_numbers)


def _heads_columns(rows: list[Row], index: int, left: int) -> bool:
    """A lone cell to the right heads its column, unless it spans the rows below as a section's title."""
    return rows[index].start > left and not (rows[index].has_spans and index and not rows[index - 1].is_lone)


def _continues_heading(row: Row, below: Row, left: int, headings: Headings) -> bool:
    known = headings.knows_most(row.filled)
    if _is_prose(row) or row.start < left:
        return False
    if row.start > left:
        return known or not row.is_lone or below.line - row.line == 1
    if row.is_lone:
        return known and below.start > left and not row.has_spans
    return known or below.start > left


def _end_of_body(rows: list[Row], first_data: int, left: int) -> int:
    end = len(rows)
    while end > first_data + 1 and _is_note(rows[end - 1], left):
        if _is_unsplit(rows[end - 1], rows[end - 2]):
            break
        end -= 1
    return end


def _is_unsplit(row: Row, above: Row) -> bool:
    """A line such as "3 n/a n/a" that follows a row at once is one more row, and no note."""
    first, *rest = row.filled[0].split()
    return row.line == above.line + 1 and looks_numeric(first) and 0 < len(rest) <= len(above.filled)


def _is_note(row: Row, left: int) -> bool:
    """A text alone at the left, or a sentence that its commas have cut into cells."""
    if _is_prose(row):
        return True
    # A setting, whose values span from the row above.
    if row.continued and looks_numeric(row.filled[0]):
        return False
    if row.start > left:
        return row.is_lone and " " in row.filled[0] and not looks_numeric(row.filled[0])
    return row.is_lone or (row.filled[0].count(" ") > 2 and not any(map(looks_numeric, row.filled)))
