"""The sheets of an Excel workbook, with each cell as its format and its fonts show it."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import openpyxl

from verify.claims.files import MAX_FILE_BYTES, opening_workbook, require_file
from verify.claims.tables.grid import MARKED, Grid, Row, require_size
from verify.claims.tables.headings import Headings
from verify.claims.tables.markup import plain, tidy
from verify.claims.tables.number_formats import formatted, formatted_text
from verify.claims.tables.regions import holds_table

_MAX_UNPACKED_BYTES = 4 * MAX_FILE_BYTES
_MERGED = re.compile(rb'mergeCell [^>]{0,40}ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_SHIFTS = {"superscript": "^", "subscript": "_"}
# The font Symbol shows Latin letters as Greek ones.
_SYMBOL = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£³¥®´",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥∞→×",
)


def workbook_grids(path: Path, headings: Headings) -> list[Grid]:
    require_file(path)
    with opening_workbook(path, _MAX_UNPACKED_BYTES) as load:
        _require_small(path)
        values, formulas = (load(data_only=only, rich_text=only) for only in (True, False))
    return [_grid(str(path), sheet, formulas[sheet.title], headings) for sheet in values.worksheets]


def _require_small(path: Path) -> None:
    """Before loading, since openpyxl makes an object for each cell, even of a merged range."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        for sheet in map(archive.read, parts):
            ranges = (openpyxl.utils.range_boundaries(found.decode()) for found in _MERGED.findall(sheet))
            merged = sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in ranges)
            require_size(str(path), 0, merged + sheet.count(b"</c>"))


def _grid(file: str, sheet: Any, formulas: Any, headings: Headings) -> Grid:
    # Only the cells that exist: a format on a far corner would make `iter_rows` visit millions.
    texts = {
        place: _shown(sheet.cell(*place), written.value)
        for place, written in formulas._cells.items()
        if written.value is not None
    }
    spanned = set()
    continued: dict[int, tuple[int, ...]] = {}
    for span in sheet.merged_cells.ranges:
        for column in range(span.min_col + 1, span.max_col + 1):
            texts[span.min_row, column] = texts.get((span.min_row, span.min_col), "")
            spanned.add(span.min_row)
        for line in range(span.min_row + 1, span.max_row + 1):
            continued[line] = (*continued.get(line, ()), *range(span.min_col - 1, span.max_col))
    lines, width = sorted({line for line, _ in texts}), max((column for _, column in texts), default=0)
    require_size(file, width, width * len(lines))
    rows = (
        Row(
            line,
            tuple(texts.get((line, column + 1), "") for column in range(width)),
            line in spanned,
            continued=continued.get(line, ()),
        )
        for line in lines
    )
    comments = (MARKED + plain(cell.comment.text) for cell in sheet._cells.values() if cell.comment)
    grid = Grid(file, tuple(rows), names=(sheet.title,), notes=(plain(sheet.title), *comments))
    fault = next(_doubts(sheet, [place for place, text in texts.items() if text]), "")
    return replace(grid, fault=fault) if fault and holds_table(grid, headings) else grid


def _doubts(sheet: Any, filled: list[tuple[int, int]]) -> Iterator[str]:
    """Where the author may mean either what is stored or what is seen."""
    lines, columns = {line for line, _ in filled}, {column for _, column in filled}
    for line, row in sheet.row_dimensions.items():
        if (row.hidden or row.height == 0) and line in lines:
            yield f"Row {line} is hidden, and may or may not be part of the table. Show it or delete it."
    for letter, group in sheet.column_dimensions.items():
        if (group.hidden or group.width == 0) and any(group.min <= each <= group.max for each in columns):
            yield f"Column {letter} is hidden, and may or may not be part of the table. Show it or delete it."
    for cell in (sheet.cell(*place) for place in filled):
        if any(font.strike and text.strip() for text, font in _runs(cell)):
            yield f"{cell.coordinate} has text that is struck out. Delete it, or clear the format."
    for area in sheet.conditional_formatting:
        styles = (rule.dxf for rule in area.rules if rule.dxf)
        if any(style.numFmt or (style.font and style.font.strike) for style in styles) and any(
            any(span.min_row <= line <= span.max_row for line in lines)
            and any(span.min_col <= column <= span.max_col for column in columns)
            for span in area.sqref.ranges
        ):
            yield f"A conditional format may change what {area.sqref} shows. Use a fixed number format."


def _runs(cell: Any) -> list[tuple[str, Any]]:
    """Each stretch of a cell's text, with its font."""
    runs = cell.value if isinstance(cell.value, list) else [cell.value]
    return [(str(run), getattr(run, "font", cell.font)) for run in runs]


def _typeset(runs: list[tuple[str, Any]]) -> str:
    """A raised run follows a ^ and a lowered one a _, so that neither joins the digits beside it."""
    shown, is_shifted = "", False
    for shift, group in groupby(runs, lambda run: _SHIFTS.get(run[1].vertAlign, "")):
        text = "".join(
            part.translate(_SYMBOL)
            if "Symbol" in (getattr(font, name, "") for name in ("name", "rFont"))
            else part
            for part, font in group
        )
        shown += " " * (is_shifted and text[:1].isalnum())
        is_shifted = bool(shift and text.strip())
        shown += shift + text.lstrip() if is_shifted else text
    return shown


def _shown(cell: Any, written: Any) -> str:
    """A formula that was never calculated shows as itself, and so is named as unreadable."""
    if cell.value is None:
        return "" if cell.data_type == "str" else str(written)
    if type(cell.value) in (int, float):
        return tidy(_typeset([(formatted(cell.value, cell.number_format), cell.font)]))
    return plain(formatted_text(_typeset(_runs(cell)), cell.number_format))
