"""A `[[table]]` of a claims file: a table as printed, or a pointer to the live one in a manuscript."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from verify.claims import fields
from verify.claims.assembly import Shared
from verify.claims.entry import Entry, located
from verify.claims.fields import Keys
from verify.claims.selection import matching
from verify.claims.tables.delimited import numbered, text_grid
from verify.claims.tables.formats import read_table
from verify.claims.tables.grid import Grid
from verify.claims.tables.headings import Headings
from verify.claims.tables.reading import TableReading, no_table, read_grid
from verify.model.claim import Claim

# A cell is a printed number, so nothing around it can give it another form.
_CELL_KEYS = [key for key in fields.CLAIM_KEYS if key not in ("printed", "formula", "holds")]
_OWN_KEYS = ("text", "file", "which", "headings", "pair", "acknowledge")


def read_table_section(entry: Entry, shared: Shared, folder: Path) -> TableReading:
    entries = entry.table((*_CELL_KEYS, *_OWN_KEYS))
    if "id" not in entries:
        raise entry.refusal('The table needs an id, such as id = "table2".')
    if ("text" in entries) == ("file" in entries) or ("which" in entries and "text" in entries):
        raise entry.refusal('A table has either text = """...""", or file = "paper.tex" and perhaps `which`.')
    keys = fields.claim_keys(
        {key: item for key, item in entries.items() if key not in _OWN_KEYS}, shared.studies
    )
    headings = _headings(entries.get("headings"), shared)
    grid = _grid(entries, headings, folder)
    title = keys.get("title") or keys.get("location") or grid.caption or keys["id"]
    keys = {"location": title} | keys | {"title": title}
    reading = read_grid(grid, keys, headings, shared, _pair(entries.get("pair"), shared))
    claims = reading.claims
    if "acknowledge" in entries:
        claims = _acknowledged(claims, entries["acknowledge"], f"{keys['id']}/")
    return replace(reading, claims=claims)


def _cell_keys(entry: Entry, shared: Shared) -> Keys:
    return fields.claim_keys(entry.table(_CELL_KEYS), shared.studies)


def _headings(entry: Entry | None, shared: Shared) -> Headings:
    headings = Headings(shared.definitions)
    for text, item in (entry.table(spelled=str) if entry else {}).items():
        with located(item.source):
            headings.map(text, item.text() if isinstance(item.value, str) else _cell_keys(item, shared))
    return headings


def _grid(entries: Mapping[str, Entry], headings: Headings, folder: Path) -> Grid:
    if file := entries.get("file"):
        which = entries.get("which")
        with located((which or file).source):
            return read_table(folder / file.text(), headings, str(which.value) if which else None)
    text = entries["text"]
    if text.text() and (grid := text_grid(text.file, numbered(text.value, text.line), headings)):
        return grid
    raise no_table(text.source)


def _pair(entry: Entry | None, shared: Shared) -> list[Keys]:
    if entry is None:
        return [{}]
    parts = [_cell_keys(item, shared) for item in entry.array()]
    if len(parts) != 2 or not all("id" in part for part in parts):
        raise entry.expected('two tables with an id each, such as [{ id = "mean", ... }, { id = "sd", ... }]')
    return parts


def _acknowledged(claims: tuple[Claim, ...], entry: Entry, prefix: str) -> tuple[Claim, ...]:
    cells = {claim.id.removeprefix(prefix): claim for claim in claims}
    for pattern, item in entry.table(spelled=str).items():
        if not isinstance(item.value, dict):
            example = f'"{next(iter(cells))}" = {{ verdict = "refuted", note = "..." }}'
            raise item.refusal(f"A table acknowledges cells by their ids: {example}.")
        acknowledgement = fields.acknowledgement(item)
        with located(item.source):
            for name in matching(list(cells), pattern.removeprefix(prefix)):
                cells[name] = replace(cells[name], acknowledge=acknowledgement)
    return tuple(cells.values())
