"""Walks a table's body, and gives each printed value with all the headings that bear on it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from derivations.errors import Refusal
from verify.claims.printed import from_percent
from verify.claims.tables.columns import Column, unknown_heading
from verify.claims.tables.grid import Grid, Row
from verify.claims.tables.groups import with_labels_raised
from verify.claims.tables.headings import (
    Headings,
    HeadingTerm,
    Meaning,
    contradiction,
    mixes_rule_and_population,
)
from verify.claims.tables.numbers import (
    Numbers,
    PrintedValue,
    decimal_places,
    is_dash,
    looks_numeric,
    parts_of,
)
from verify.claims.tables.panels import Panels
from verify.claims.tables.regions import Regions
from verify.model.place import located, refusal_at
from verify.model.wording import first_few

MAX_NAMED_CELLS = 20
_DITTO = ("〃", "''", "”")


class Value(NamedTuple):
    """`printed` has two numbers for "mean (sd)". `row` pairs each leading column's heading with its text."""

    printed: tuple[PrintedValue, ...]
    column: Column
    row: tuple[tuple[str, str], ...]
    row_terms: Meaning
    source: str
    has_percent_sign: bool

    @property
    def terms(self) -> Meaning:
        return (*self.column.terms, *self.row_terms)

    @property
    def quantity(self) -> str:
        """Empty if no heading gives it."""
        return next((term.keys["quantity"] for term in self.terms if "quantity" in term.keys), "")

    @property
    def is_percent(self) -> bool:
        return self.has_percent_sign or any(term.role == "percent" for term in self.terms)


@dataclass
class Body:
    values: list[Value] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def read_body(grid: Grid, regions: Regions, columns: list[Column], headings: Headings, parts: int) -> Body:
    """Every cell that cannot be read is named, in one refusal. Each value has `parts` numbers."""
    walk = _Walk(grid, regions, columns, headings, parts)
    repeated = {row.cells for row in regions.heading}
    for row in with_labels_raised(grid, regions.body, [column.index for column in walk.leading]):
        if row.is_ruled_twice:
            walk.panels.pass_double_rule()
        if row.is_lone and not looks_numeric(row.filled[0]) and walk.heads_section(row):
            walk.open_section(row)
        elif row.cells not in repeated:
            walk.read(row)
    walk.name_bare_bounds()
    if named := walk.body.unreadable:
        listed = "".join(f"\n  {line}" for line in first_few(named, MAX_NAMED_CELLS))
        raise Refusal(
            f"Cannot read these cells. Correct each, or leave it blank if nothing is claimed:{listed}"
        )
    return walk.body


class _Walk:
    def __init__(self, grid: Grid, regions: Regions, columns: list[Column], headings: Headings, parts: int):
        self.grid, self.left, self.columns, self.headings, self.parts = (
            grid,
            regions.left,
            columns,
            headings,
            parts,
        )
        self.leading = [column for column in columns if column.role in ("setting", "labels")]
        self.numbers = Numbers(cell for row in regions.body for cell in row.cells)
        self.body = Body()
        self.above: dict[int, str] = {}
        self.full_row: Row | None = None
        self.panels = Panels()
        self.section_title = ""

    def heads_section(self, row: Row) -> bool:
        return row.start <= self.left or row.has_spans or self.headings.meaning(row.filled[0]) is not None

    def open_section(self, row: Row) -> None:
        title = self.section_title = row.filled[0]
        if (new := self.headings.meaning(title)) is None:
            if looks_numeric(title.split()[0]):
                raise refusal_at(self.grid.source(row), f"Cannot read {title[:80]!r} as a row of numbers.")
            raise refusal_at(self.grid.source(row), unknown_heading(title, self.headings))
        with located(self.grid.source(row)):
            self.panels.open(title, new)

    def name_bare_bounds(self) -> None:
        """No run can show that a bound was meant in percent, as it can of a value."""
        in_percent = {value.quantity for value in self.body.values if value.has_percent_sign}
        for value in self.body.values:
            if value.printed[0].relation and not value.is_percent and value.quantity in in_percent:
                cause = Refusal("the bound may be in percent, as other cells are; write it with %")
                self._name_unreadable(value.source, value.column, cause)

    def read(self, row: Row) -> None:
        row = self._aligned(row)
        source = self.grid.source(row)
        with located(source):
            terms = self.panels.terms_of_row()
        for column in self.leading:
            if row.at(column.index) not in ("", *_DITTO):
                self.above[column.index] = row.at(column.index)
            try:
                terms += self._leading_terms(column)
            except Refusal as refusal:
                self._name_unreadable(source, column, refusal)
        self._check_repeated_labels(row, terms)
        if any(term.role == "ignore" for term in terms):
            self.body.empty.append(f"line {row.line}, ignored")
            return
        place = [(column.name, self.above.get(column.index, "")) for column in self.leading]
        if self.section_title:
            heading, text = place[0] if place else ("", "")
            place[:1] = [(heading, f"{self.section_title}, {text}" if text else self.section_title)]
        for column in (column for column in self.columns if column.role == "values"):
            # A value that spans rows is claimed for each.
            spanning = self.above.get(column.index, "") if column.index in row.continued else ""
            text = self.above[column.index] = row.at(column.index) or spanning
            if not text or is_dash(text):
                self.body.empty.append(f"line {row.line} under {column.name!r}")
                continue
            try:
                printed = self._printed(text, (*column.terms, *terms))
                value = Value(printed, column, tuple(place), tuple(terms), source, "%" in text)
                self.body.values.append(value)
            except Refusal as refusal:
                self._name_unreadable(source, column, refusal)

    def _check_repeated_labels(self, row: Row, terms: list[HeadingTerm]) -> None:
        """A blank below "Bayes error" does not repeat it in the row of a rule."""
        for column in self.leading:
            if not row.at(column.index) and column.index not in row.continued:
                above = self.headings.meaning(self.above.get(column.index, "")) or ()
                if mixes_rule_and_population([*above, *(term for term in terms if term.rule)]):
                    cause = Refusal(f"it is blank, and may not repeat {self.above[column.index]!r}")
                    self._name_unreadable(self.grid.source(row), column, cause)

    def _name_unreadable(self, source: str, column: Column, cause: Refusal) -> None:
        where = f"under {column.name!r}" if column.name else f"column {column.index + 1}"
        self.body.unreadable.append(f"{source}, {where}: {cause}")

    def _leading_terms(self, column: Column) -> Meaning:
        if not (text := self.above.get(column.index)):
            raise Refusal("it is blank, with no cell above it to repeat")
        if set(text) <= set("-—"):
            return ()
        meaning = None if looks_numeric(text) and column.role == "setting" else self.headings.meaning(text)
        if meaning and not any(term.variable for term in meaning):
            return meaning
        if column.role == "labels":
            raise Refusal(unknown_heading(text, self.headings))
        value = self.numbers.setting(column.variable, text)
        if any(term.role == "percent" for term in column.terms) and "%" not in text:
            if "/" in text:
                raise Refusal(f"{text!r} may be a share or a percentage; write it as a decimal")
            value = from_percent(str(value))
        return (HeadingTerm(text, {"setting": {column.variable: value}}),)

    def _printed(self, text: str, terms: Meaning) -> tuple[PrintedValue, ...]:
        if clash := contradiction(terms):
            raise Refusal(f"its headings {clash}")
        parts = parts_of(text) if self.parts > 1 else (text,)
        is_percent = any(term.role == "percent" for term in terms)
        printed = tuple(self.numbers.value(part, is_percent) for part in parts)
        if len(parts) != self.parts:
            raise Refusal(f"{text!r} has one number; `pair` needs two")
        return printed

    def _aligned(self, row: Row) -> Row:
        """A short row has lost its first settings, if its decimal places then match a full row's best."""
        missing = self.columns[-1].index + 1 - len(row.cells)
        if missing <= 0:
            self.full_row = row if row.at(self.left) else self.full_row
            return row
        shifted = row._replace(cells=row.cells[: self.left] + ("",) * missing + row.cells[self.left :])
        droppable = self.leading[: missing + 1] == self.columns[: missing + 1]
        if droppable and self.full_row:
            gain = _likeness(shifted, self.full_row) - _likeness(row, self.full_row)
            if gain > 0 or (gain == 0 and self.grid.spaced):
                return shifted
        raise refusal_at(
            self.grid.source(row),
            f"The row {' '.join(row.filled)[:80]!r} is {missing} short of {len(self.columns)} columns, "
            "so its cells cannot be placed. Put a dash in each empty cell.",
        )


def _likeness(row: Row, model: Row) -> int:
    pairs = zip(row.cells, model.cells, strict=False)
    return sum(decimal_places(cell) == decimal_places(other) for cell, other in pairs if cell)
