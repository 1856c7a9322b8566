"""A `[[table]]` of a claims file: a table as printed, or a pointer to the live one in a manuscript."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from verify.claims.assembly import Shared
from verify.claims.document import Document
from verify.claims.latex.manuscript import Manuscript
from verify.claims.schema import CellKeys, TableKeys
from verify.claims.selection import matching
from verify.claims.tables.delimited import numbered, text_grid
from verify.claims.tables.formats import read_table
from verify.claims.tables.headings import Headings
from verify.claims.tables.reading import TableReading, no_table, read_grid
from verify.claims.values import Keys
from verify.model.place import located, refusal_at


def read_table_section(
    table: TableKeys,
    document: Document,
    index: int,
    shared: Shared,
    opened: Callable[[Path], Manuscript],
    general: Mapping[str, str | Keys],
) -> TableReading:
    """`general` has the headings that the file maps for all its tables."""

    def source(*keys: str) -> str:
        return document.source("table", index, *keys)

    if table.model_fields_set & {"text", "file", "which"} not in ({"text"}, {"file"}, {"file", "which"}):
        raise refusal_at(
            source(), 'A table has either text = """...""", or file = "paper.tex" and perhaps `which`.'
        )
    headings = Headings(shared.definitions)
    for text, target in {**general, **table.headings}.items():
        place = source("headings", text) if text in table.headings else document.source("headings", text)
        with located(place):
            headings.map(text, target)
    if table.file:
        with located(source("which" if table.which else "file")):
            grid = read_table(Path(document.file).parent / table.file, headings, table.which or None, opened)
    else:
        lines = numbered(table.text, document.line("table", index, "text"))
        if not (table.text.strip() and (found := text_grid(document.file, lines, headings))):
            raise no_table(source("text"))
        grid = found
    keys = {
        key: value
        for key, value in table.given().items()
        if key in CellKeys.model_fields.keys() - {"acknowledge"}
    }
    title = table.title or table.location or grid.caption or table.id
    pair = [part.given() for part in table.pair] or [{}]
    reading = read_grid(grid, {"location": title} | keys | {"title": title}, headings, shared, pair)

    cells = {claim.id.removeprefix(f"{table.id}/"): claim for claim in reading.claims}
    for pattern, acknowledgement in table.acknowledge.items():
        with located(source("acknowledge", pattern)):
            for name in matching(list(cells), pattern.removeprefix(f"{table.id}/")):
                cells[name] = replace(cells[name], acknowledge=acknowledgement)
    return replace(reading, claims=tuple(cells.values()))
