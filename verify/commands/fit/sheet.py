"""A data file as named columns. The heading row is the first one that names the label's column."""

import base64
import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from derivations.errors import Refusal, UnknownName
from verify.claims.files import opening_workbook, read_text, require_file
from verify.commands.fit.quotes import require_sound_quotes

MAX_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 10_000
MAX_WORKBOOK_CELLS = 20_000_000
# The heading row is looked for among this many.
FIRST_ROWS = 100
DELIMITERS = "\t;,|"
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".sav", ".dta", ".rds", ".rdata", ".json", ".zip", ".gz")


@dataclass(frozen=True)
class Sheet:
    """`rows` numbers the rows as a spreadsheet shows them. A column of a text file or a workbook is text."""

    file: str
    names: tuple[str, ...]
    columns: tuple[pa.ChunkedArray, ...]
    rows: np.ndarray
    delimiter: str = ""
    # The columns that the file itself declares to be an index.
    row_labels: tuple[int, ...] = ()
    # By column, the cells that a workbook holds as numbers. Their text has a decimal point, in any locale.
    typed: Mapping[int, np.ndarray] = field(default_factory=dict)

    def find(self, name: str) -> int:
        """A column by its name; in any letter case, if no column has it exactly."""
        found = [j for j, own in enumerate(self.names) if own == name.strip()]
        found = found or [j for j, own in enumerate(self.names) if own and folded(own) == folded(name)]
        if not found:
            raise UnknownName(f"{self.file} has no column {name!r}.", name, filter(None, self.names))
        if len(found) > 1:
            raise Refusal(f"{self.file} has {len(found)} columns named {name!r}. Give each its own name.")
        return found[0]

    def head(self, count: int) -> "Sheet":
        columns, typed = tuple(c[:count] for c in self.columns), {j: t[:count] for j, t in self.typed.items()}
        return replace(self, columns=columns, rows=self.rows[:count], typed=typed)

    def blank(self, among: np.ndarray) -> np.ndarray:
        """Which rows marked in `among` have nothing in any cell. Parquet has no blank rows, only nulls."""
        found = among.copy()
        for column in self.columns if among.any() else ():
            cells = column.filter(found).to_pylist()
            found[found] = [isinstance(cell, str) and not cell.strip() for cell in cells]
        return found


def folded(text: str) -> str:
    """Text without what people vary unawares: case, spacing, a full stop, or how a letter is encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold().removesuffix(".")


def read_sheet(path: Path, label: str, sheet: str | None = None) -> Sheet:
    require_file(path, MAX_BYTES)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise Refusal(f"{path}: this format is not read. Save the data as CSV, TSV, xlsx or Parquet.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(path, label, sheet)
    if sheet is not None:
        raise Refusal(f"--sheet chooses a sheet of a workbook, and {path} is not one.")
    return _parquet(path) if suffix in (".parquet", ".pq") else _delimited(path, label)


def _heading_row(rows: Sequence[Sequence[str]], label: str) -> int | None:
    """A title may mention the label too, but it is not as wide as the rows of data."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    named = [i for i, row in enumerate(rows) if widths[i] > 1 and folded(label) in map(folded, row)]
    wide = [i for i in named if widths[i] >= max(widths) - 1]
    return next(iter(wide or named), None)


def _no_heading(path: Path, label: str, rows: Iterable[Sequence[str]]) -> Refusal:
    widest = max(([cell.strip() for cell in row if cell.strip()] for row in rows), key=len, default=[])
    if len(widest) < 2:
        return Refusal(
            f"{path} holds no table: it needs a row of column names and rows of data, "
            "with commas, semicolons, tabs or bars between the cells."
        )
    return UnknownName(f"{path} has no column {label!r} in a row of column names.", label, widest[:50])


def _names(path: Path, heading: Sequence[str], width: int) -> tuple[str, ...]:
    if width > MAX_COLUMNS:
        raise Refusal(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    return tuple(" ".join(name.split()) for name in [*heading, *[""] * width][:width])


def _delimited(path: Path, label: str) -> Sheet:
    text = read_text(path, MAX_BYTES)
    lines = [line + "\n" for line in text.split("\n", FIRST_ROWS)[:FIRST_ROWS]]
    splits = {delimiter: _split(lines, delimiter) for delimiter in DELIMITERS}
    found = {
        delimiter: start
        for delimiter, (rows, _) in splits.items()
        if (start := _heading_row(rows, label)) is not None
    }
    if not found:
        raise _no_heading(path, label, (row for rows, _ in splits.values() for row in rows))
    delimiter = max(found, key=lambda each: len(splits[each][0][found[each]]))
    (rows, ends), start = splits[delimiter], found[delimiter]
    heading, first = rows[start], next((row for row in rows[start + 1 :] if "".join(row).strip()), [])
    # A separator may end the rows of data and not the heading, or the other way round.
    same = first and not "".join([*heading[len(first) :], *first[len(heading) :]]).strip()
    names = _names(path, heading, len(first if same else heading))
    above = ends[start - 1] if start else 0
    require_sound_quotes(path, text, sum(map(len, lines[:above])), delimiter, len(names))
    body = text[sum(map(len, lines[: ends[start]])) :]
    table, numbers = _parsed(path, body, delimiter, len(names), start + 1)
    return Sheet(str(path), names, tuple(table.columns), numbers, delimiter)


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows that can be read, and the number of lines up to the end of each."""
    reader, rows, ends = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # A quotation that never closes under this separator: the rows before it may hold the heading.
    return rows, ends


def _parsed(path: Path, body: str, delimiter: str, width: int, above: int) -> tuple[pa.Table, np.ndarray]:
    from pyarrow import csv as arrow_csv

    blank, uneven = [], []

    def on_uneven(row: Any) -> str:
        if row.text.replace(delimiter, "").strip():
            uneven.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    keys = [str(j) for j in range(width)]
    parsing = arrow_csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_uneven
    )
    try:
        table = arrow_csv.read_csv(
            io.BytesIO((body or "\n").encode()),
            arrow_csv.ReadOptions(use_threads=False, column_names=keys, block_size=2**22),
            parsing,
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise Refusal(
                f"{path} cannot be split into cells ({error}). Check its quotation marks."
            ) from None
        row = uneven[0]
        raise Refusal(
            f"{path}: row {above + row.number} has {row.actual_columns} cells, and the heading has {width}: "
            f"{row.text[:60]!r}. Remove the row if it is a note, or quote any cell that holds {delimiter!r}."
        ) from None
    return table, above + 1 + np.delete(np.arange(len(table) + len(blank)), blank)


def _workbook(path: Path, label: str, chosen: str | None) -> Sheet:
    with opening_workbook(path, MAX_UNPACKED_BYTES) as load:
        return _worksheet(path, load(read_only=True, data_only=True), label, chosen)


def _worksheet(path: Path, book: Any, label: str, chosen: str | None) -> Sheet:
    sheets = [each for each in book.worksheets if chosen is None or folded(each.title) == folded(chosen)]
    if not sheets:
        raise UnknownName(f"{path} has no sheet {chosen!r}.", chosen or "", book.sheetnames)
    tops = {sheet: [list(map(str, row)) for row in islice(_values(sheet), FIRST_ROWS)] for sheet in sheets}
    found = {sheet: start for sheet, top in tops.items() if (start := _heading_row(top, label)) is not None}
    if not found:
        raise _no_heading(path, label, (row for top in tops.values() for row in top))
    if len(found) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in found)
        raise Refusal(f"{path} has a column {label!r} in the sheets {titles}. Choose one with --sheet.")
    ((sheet, start),) = found.items()
    rows, width = {}, len(tops[sheet][start])
    for number, row in enumerate(islice(_values(sheet), start + 1, None), start + 2):
        if row:
            rows[number], width = row, max(width, len(row))
            if width * len(rows) > MAX_WORKBOOK_CELLS:
                raise Refusal(f"{path} has over {MAX_WORKBOOK_CELLS:,} cells. Save it as CSV or Parquet.")
    names = _names(path, tops[sheet][start], width)
    columns, typed = [], {}
    for j, (_, *cells) in enumerate(zip_longest(names, *rows.values(), fillvalue="")):
        columns.append(pa.chunked_array([list(map(str, cells))], pa.string()))
        typed[j] = np.array([type(cell) in (int, float) for cell in cells], dtype=bool)
    return Sheet(str(path), names, tuple(columns), np.array(list(rows), dtype=int), typed=typed)


def _values(sheet: Any) -> Iterable[list[Any]]:
    # A sheet's stated size may be wrong, or reach to a formatted cell in a far corner.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        row = ["" if value is None else value for value in values]
        while row and row[-1] == "":
            row.pop()
        yield row


def _parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            if file.metadata.num_rows * file.metadata.num_columns * 8 > MAX_BYTES:
                raise Refusal(f"{path} holds over {MAX_BYTES // 8:,} cells, which is the limit.")
            table, categories = file.read(), _dictionary_columns(file.metadata.metadata or {})
    except (pa.ArrowException, OSError, ValueError) as error:
        raise Refusal(f"{path} is not a Parquet file that can be read ({error}).") from None
    # pandas stores a frame's unnamed row labels as a column.
    table = table.select(
        [j for j, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    )
    names = _names(path, table.column_names, table.num_columns)
    # Parquet keeps a category of numbers as plain numbers; only Arrow's or pandas's notes tell what it was.
    metadata = table.schema.pandas_metadata or {}
    notes, index = metadata.get("columns", []), metadata.get("index_columns", [])
    categories |= {note.get("field_name") for note in notes if note.get("pandas_type") == "categorical"}
    # A period, such as a month, is stored as a count of its units since 1970.
    periods = {note.get("field_name") for note in notes if str(note.get("numpy_type")).startswith("period")}
    columns = (
        _as_category(column) if name in categories else _as_time(column) if name in periods else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    )
    row_labels = tuple(j for j, name in enumerate(table.column_names) if name in index)
    return Sheet(str(path), names, tuple(columns), np.arange(1, len(table) + 1), row_labels=row_labels)


def _as_category(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Where the file has lost the order of the categories, they rise."""
    if pa.types.is_dictionary(column.type):
        return column
    values = column.unique().drop_null().sort()
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(pc.index_in(column, values).combine_chunks(), values)]
    )


def _as_time(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.int64()).cast(pa.duration("s"))


def _dictionary_columns(notes: Mapping[bytes, bytes]) -> set[str]:
    if not (saved := notes.get(b"ARROW:schema")):
        return set()
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved)))
    return {column.name for column in schema if pa.types.is_dictionary(column.type)}
