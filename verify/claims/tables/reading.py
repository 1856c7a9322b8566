"""A grid read into claims, with an account of how it was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.assembly import Shared
from verify.claims.latex.text import is_standard
from verify.claims.selection import require_distinct
from verify.claims.tables.body import Body, read_body
from verify.claims.tables.cells import cell_claim, overridden
from verify.claims.tables.columns import Column, find_columns
from verify.claims.tables.generality import Subjects
from verify.claims.tables.grid import CAPTION, MARKED, NOTE, Grid, Row, require_size
from verify.claims.tables.groups import with_index_names
from verify.claims.tables.headings import Headings, Meaning
from verify.claims.tables.heeding import heeded, require_heeded
from verify.claims.tables.numbers import is_dash, looks_numeric
from verify.claims.tables.regions import Regions, find_regions
from verify.claims.tables.stated import Stated, scales_in, stated_in
from verify.claims.values import Keys
from verify.model.claim import Claim
from verify.model.place import refusal_at
from verify.model.wording import first_few, setting_words

_SHOWN = 12
# A longer text that stands apart from a table, and is not headed as its note, is the paper's own.
_NOTE_WORDS = 40
_SECTION = re.compile(r"\d(?:\.\d)*\.? [A-Z][a-z]+(?: [A-Za-z-]+){0,7}$")

_DEFAULTS = {key: SETTINGS[key].default for key in ("prior", "p")}


@dataclass(frozen=True)
class TableReading:
    """`account` is lines of text, for the user to compare with the table."""

    claims: tuple[Claim, ...]
    account: tuple[str, ...]


def no_table(file: str) -> Refusal:
    return Refusal(
        f"{file} holds no table: a row of headings, such as Delta, SVM, Boosting, with rows of numbers below."
    )


def read_grid(
    grid: Grid, table: Keys, headings: Headings, shared: Shared, pair: Sequence[Keys] = ({},)
) -> TableReading:
    """`table` has an id, a title, and the claim keys of every cell."""
    if grid.fault:
        raise refusal_at(grid.source(grid.rows[0]), grid.fault)
    lengths = [len(row.cells) for row in grid.rows if not row.is_lone]
    require_size(grid.file, max(lengths, default=0), sum(lengths))
    grid = with_index_names(grid, headings)
    if (regions := find_regions(grid, headings)) is None:
        raise no_table(grid.file)
    columns = find_columns(grid, regions, headings)
    body = read_body(grid, regions, columns, headings, len(pair))
    table = _with_titles(table, regions, body, headings)
    texts = _texts(grid, regions, columns)
    if any("study" in keys for keys in (table, *pair)):
        stated = [each for text in texts for each in scales_in(text, headings)]
    else:
        _require_prose(grid, regions)
        stated = _stated(grid, texts, headings, _subjects(table, body))
    if all(value.is_percent for value in body.values):
        stated = [each for each in stated if not each.is_scale]
    table = heeded(stated, table)
    if not body.values:
        raise Refusal(f"{grid.source(regions.heading[0])}: The table has no column of values to check.")
    claims = tuple(
        cell_claim(value, printed, part, table, shared)
        for value in body.values
        for printed, part in zip(value.printed, pair, strict=True)
    )
    require_distinct(claims)
    require_heeded(stated, claims, grid.source(regions.heading[0]))
    return TableReading(claims, tuple(_account(grid, regions, columns, body, table, claims)))


def _with_titles(table: Keys, regions: Regions, body: Body, headings: Headings) -> Keys:
    """A title that is itself a heading, such as "prior = 0.8", holds for the whole table."""
    own = [term for value in body.values for term in value.terms]
    for row in regions.titles:
        title = (headings.meaning(row.filled[0]) if row.is_lone else None) or ()
        # The setting of "prior = 0.8 for LDA" may not be that of the other rules.
        is_partial = any(
            term.facts.get(name, said.facts[name]) != said.facts[name]
            for said in title
            for name in said.facts.keys() & {"the loss", "the quantity"}
            for term in own
        )
        wanted = {"loss", "method", "quantity"} | (set() if is_partial else {"setting"})
        for term in title:
            given = {key: term.keys[key] for key in term.keys.keys() & wanted}
            table = overridden(table, given) | {key: table[key] for key in table.keys() & {"quantity"}}
    return table


def _subjects(table: Keys, body: Body) -> Subjects:
    rule, quantity = table.get("loss") or table.get("method", ""), table.get("quantity", "")
    rules = (next((term.rule for term in value.terms if term.rule), rule) for value in body.values)
    return Subjects(frozenset(rules), frozenset(value.quantity or quantity for value in body.values))


def _lines_around(regions: Regions) -> tuple[list[Row], list[Row]]:
    """The titles and the notes."""
    return _adjoining(regions.titles[::-1], regions.heading[0]), _adjoining(regions.notes, regions.body[-1])


def _texts(grid: Grid, regions: Regions, columns: list[Column]) -> list[str]:
    """The caption, the notes and the remarks."""
    remarks = [
        column for column in columns if column.role == "ignored" and column.headings and not column.terms
    ]
    texts = [
        grid.caption,
        *grid.notes,
        *(MARKED + row.at(each.index) for row in regions.body for each in remarks),
        *(row.text for rows in _lines_around(regions) for row in rows),
    ]
    return list(filter(None, dict.fromkeys(texts)))


def _require_prose(grid: Grid, regions: Regions) -> None:
    """A line that is taken for a title or a note must not be a row of values."""
    titles, notes = _lines_around(regions)
    for row in (*titles, *notes):
        if re.match(r"\\[A-Za-z]", row.text):
            raise refusal_at(grid.source(row), f"Cannot read {row.text[:80]!r}: its macro is not defined.")
    for row in notes:
        if not row.is_lone and any(looks_numeric(cell) and not is_dash(cell) for cell in row.filled):
            raise refusal_at(
                grid.source(row), f"Cannot read {' '.join(row.filled)[:80]!r} as a row of numbers."
            )


def _stated(grid: Grid, texts: list[str], headings: Headings, subjects: Subjects) -> list[Stated]:
    # A macro from a package of the author's may stand for any words.
    commands = re.findall(r"\\([A-Za-z]+)", headings.without_ignored(grid.caption))
    unknown = [Stated(f"\\{name}") for name in commands if not is_standard(name)]
    return unknown + [each for text in texts for each in stated_in(text, headings, subjects)]


def _adjoining(rows: Sequence[Row], nearest: Row) -> list[Row]:
    """Going away from the table: the lines before the paper's next section or paragraph."""
    for count, (row, previous) in enumerate(zip(rows, [nearest, *rows], strict=False)):
        text = row.text
        is_paragraph = len(text.split()) > _NOTE_WORDS and not (NOTE.match(text) or CAPTION.match(text))
        if abs(row.line - previous.line) > 1 and (is_paragraph or _SECTION.match(text)):
            return list(rows[:count])
    return list(rows)


def _account(
    grid: Grid, regions: Regions, columns: list[Column], body: Body, table: Keys, claims: tuple[Claim, ...]
) -> list[str]:
    span = f"lines {regions.heading[0].line} to {regions.body[-1].line}"
    lines = [f"Read {len(claims)} values from {grid.file}, {span}, as {table['id']}/*"]
    width = max(len(column.name) for column in columns)
    lines += [f"  {column.name:{width}}  ->  {_column_words(column, body)}" for column in columns]
    setting = table.get("setting", {})
    unsaid = {name: value for name, value in _DEFAULTS.items() if _is_unsaid(name, claims)}
    if general := _key_words({**table, "setting": setting | unsaid}):
        lines.append(f"  Where no heading says otherwise: {general}")
    left_out = [f"line {row.line} ({row.filled[0][:40]!r})" for row in (*regions.titles, *regions.notes)]
    for what, places in (("Taken as titles or notes", left_out), ("Empty, so not checked", body.empty)):
        if places:
            lines.append(f"  {what}: {_some(places)}")
    return lines


def _is_unsaid(name: str, claims: tuple[Claim, ...]) -> bool:
    return any(
        "delta" in claim.setting and claim.study is None and name not in claim.scoped for claim in claims
    )


def _some(items: list[str]) -> str:
    return "; ".join(first_few(items, _SHOWN))


def _column_words(column: Column, body: Body) -> str:
    if column.role == "values":
        return _term_words(column.terms) or "values"
    if column.role == "ignored":
        return "ignored"
    rows = {value.source: value.row_terms for value in body.values}.values()
    if column.role == "setting":
        name = column.variable
        found = (term.keys.get("setting", {}).get(name) for terms in rows for term in terms)
        values = [str(value) for value in dict.fromkeys(found) if value is not None]
        return f"the setting {name}: {_some(values)}"
    return "the rows' labels: " + _some(list(dict.fromkeys(map(_term_words, rows))))


def _term_words(terms: Meaning) -> str:
    words = ("in percent" if term.role == "percent" else _key_words(term.keys) for term in terms)
    return ", ".join(filter(None, words))


def _key_words(keys: Keys) -> str:
    words = [f"{key} {keys[key]}" for key in ("quantity", "loss", "method") if key in keys]
    return ", ".join(filter(None, [*words, setting_words(keys.get("setting", {}))]))
