"""The sheets of an Excel workbook, with each number as its format shows it."""

import re
import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from verify.claims.files import MAX_FILE_BYTES, opening_workbook, require_file
from verify.claims.tables.grid import Grid, Row, require_size
from verify.claims.tables.markup import plain, tidy
from verify.claims.tables.number_formats import formatted

_MAX_UNPACKED_BYTES = 4 * MAX_FILE_BYTES
_MERGED = re.compile(rb'mergeCell [^>]{0,40}ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')


def workbook_grids(path: Path) -> list[Grid]:
    require_file(path)
    with opening_workbook(path, _MAX_UNPACKED_BYTES) as load:
        _require_small(path)
        values, formulas = (load(data_only=only) for only in (True, False))
    return [_grid(str(path), sheet, formulas[sheet.title]) for sheet in values.worksheets]


def _require_small(path: Path) -> None:
    """Before loading, since openpyxl makes an object for each cell, even of a merged range."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        for sheet in map(archive.read, parts):
            ranges = (openpyxl.utils.range_boundaries(found.decode()) for found in _MERGED.findall(sheet))
            merged = sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in ranges)
            require_size(str(path), 0, merged + sheet.count(b"</c>"))


def _grid(file: str, sheet: Any, formulas: Any) -> Grid:
    # Only the cells that exist: a format on a far corner would make `iter_rows` visit millions.
    texts = {
        place: _shown(sheet.cell(*place), written.value)
        for place, written in formulas._cells.items()
        if written.value is not None
    }
    spanned = set()
    for span in sheet.merged_cells.ranges:
        for column in range(span.min_col + 1, span.max_col + 1):
            texts[span.min_row, column] = texts.get((span.min_row, span.min_col), "")
            spanned.add(span.min_row)
    lines, width = sorted({line for line, _ in texts}), max((column for _, column in texts), default=0)
    require_size(file, width, width * len(lines))
    rows = (
        Row(line, tuple(texts.get((line, column + 1), "") for column in range(width)), line in spanned)
        for line in lines
    )
    return Grid(file, tuple(rows), names=(sheet.title,), notes=(plain(sheet.title),))


def _shown(cell: Any, written: Any) -> str:
    """A formula that was never calculated shows as itself, and so is named as unreadable."""
    if cell.value is None:
        return "" if cell.data_type == "str" else str(written)
    if type(cell.value) in (int, float):
        return tidy(formatted(cell.value, cell.number_format))
    return plain(str(cell.value))
