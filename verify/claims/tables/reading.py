"""A grid read into claims, with an account of how it was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.assembly import Shared
from verify.claims.selection import require_distinct
from verify.claims.tables.body import Body, read_body
from verify.claims.tables.cells import cell_claim, overridden
from verify.claims.tables.columns import Column, find_columns
from verify.claims.tables.grid import Grid, require_size
from verify.claims.tables.headings import Headings, Meaning
from verify.claims.tables.regions import Regions, find_regions
from verify.claims.values import Keys
from verify.model.claim import Claim
from verify.model.place import refusal_at
from verify.model.wording import setting_words

_SHOWN = 12
_DEFAULTS = {key: SETTINGS[key].default for key in ("prior", "p")}
_STATED = {
    name: re.compile(rf"(?<!\w)(?:{spellings})\s*=\s*(\d*[./]?\d+)", re.IGNORECASE)
    for name, spellings in (("prior", r"prior|(?:π|pi)_?[+₊]?"), ("p", "p"))
}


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
    if (regions := find_regions(grid, headings)) is None:
        raise no_table(grid.file)
    table = _with_titles(table, regions, headings)
    columns = find_columns(grid, regions, headings)
    body = read_body(grid, regions, columns, headings, len(pair))
    if not body.values:
        raise Refusal(f"{grid.source(regions.heading[0])}: The table has no column of values to check.")
    claims = tuple(
        cell_claim(value, printed, part, table, shared)
        for value in body.values
        for printed, part in zip(value.printed, pair, strict=True)
    )
    require_distinct(claims)
    _refuse_unread_setting(grid, regions, claims)
    return TableReading(claims, tuple(_account(grid, regions, columns, body, table, claims)))


def _with_titles(table: Keys, regions: Regions, headings: Headings) -> Keys:
    """A title that is itself a heading, such as "prior = 0.8", holds for the whole table."""
    for row in regions.titles:
        for term in (headings.meaning(row.filled[0]) if row.is_lone else None) or ():
            given = {
                key: term.keys[key] for key in term.keys.keys() & {"loss", "method", "setting", "quantity"}
            }
            table = overridden(table, given) | {key: table[key] for key in table.keys() & {"quantity"}}
    return table


def _refuse_unread_setting(grid: Grid, regions: Regions, claims: tuple[Claim, ...]) -> None:
    """A caption's "prior = 0.9" must not be judged at the default prior."""
    for text in (grid.caption or "", *(" ".join(row.filled) for row in regions.titles)):
        for name, pattern in _STATED.items():
            if (
                (stated := pattern.search(text))
                and _is_unsaid(name, claims)
                and stated[1] not in ("0.5", ".5", "1/2", "1")
            ):
                raise Refusal(
                    f"{grid.file}: the title says {stated[0]!r}, but no heading gives {name}. "
                    f"Give it with --{name}, or in the table's `setting`."
                )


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
        "delta" in claim.setting
        and claim.study is None
        and name not in {*claim.setting, *claim.over, *claim.limit}
        for claim in claims
    )


def _some(items: list[str]) -> str:
    more = f"; and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return "; ".join(items[:_SHOWN]) + more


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
