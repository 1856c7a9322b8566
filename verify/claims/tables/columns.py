"""The headings above each column, with those that span several columns spread over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

from derivations.errors import Refusal
from verify.claims.tables.grid import Grid, Row
from verify.claims.tables.groups import with_index_names
from verify.claims.tables.headings import (
    Headings,
    Meaning,
    contradiction,
    mixes_rule_and_population,
    modifies_quantity,
)
from verify.claims.tables.numbers import looks_numeric
from verify.claims.tables.regions import Regions, corner_variable, find_regions
from verify.model.place import refusal_at

Role = Literal["setting", "labels", "values", "ignored"]


@dataclass(frozen=True)
class Column:
    """`headings` are outermost first."""

    index: int
    headings: tuple[str, ...]
    terms: Meaning
    role: Role

    @property
    def name(self) -> str:
        return " / ".join(self.headings)

    @property
    def variable(self) -> str:
        return next(term.variable for term in self.terms if term.variable)


def unknown_heading(text: str, headings: Headings) -> str:
    if headings.variable(text):
        return f"{text[:80]!r} names a setting but gives it no value. Write one, as in '{text:.40} = 2'."
    return (
        f"Cannot tell what the heading {text[:80]!r} means.{headings.hint(text)} Map it to a setting, "
        f"a loss, a quantity or `ignore`: --heading '{text:.40}=...', or [table.headings] in a claims file."
    )


def _stacked(regions: Regions, headings: Headings) -> tuple[list[Row], list[list[str]], list[Row]]:
    """The rows of headings, the headings above each column, and the rows of values."""
    width = max(len(row.cells) for row in (*regions.heading, *regions.body))
    rows = [_with_values_named(row, headings) for row in regions.heading]
    stacks = [_unwrapped([row.at(index) for row in rows], headings) for index in range(width)]
    for index in range(regions.left + 1, width):
        _spread(stacks[index - 1], stacks[index], rows, headings)
    body = [
        row for row in regions.body if not row.is_lone and row.cells not in [h.cells for h in regions.heading]
    ]
    return rows, stacks, body


def unknown_headings(grid: Grid, headings: Headings) -> dict[str, str]:
    """The headings and the rows' labels that mean nothing yet, each with its place."""
    grid = with_index_names(grid, headings)
    if grid.fault or (regions := find_regions(grid, headings)) is None:
        return {}
    rows, stacks, _ = _stacked(regions, headings)
    texts = [(text, rows[0]) for stack in stacks for text in stack]
    texts += [
        (text, row) for row in regions.body for text in takewhile(lambda t: not looks_numeric(t), row.filled)
    ]
    return {
        text: grid.source(row)
        for text, row in texts
        if text and not looks_numeric(text) and not headings.meaning(text)
    }


def find_columns(grid: Grid, regions: Regions, headings: Headings) -> list[Column]:
    rows, stacks, body = _stacked(regions, headings)
    columns: list[Column] = []
    faults: dict[str, str] = {}
    for index in range(regions.left, len(stacks)):
        filled = [row for row in body if row.at(index)]
        if _is_remarks(stacks[index], [row.at(index) for row in filled], columns, headings):
            columns.append(Column(index, tuple(filter(None, stacks[index])), (), "ignored"))
        elif any(stacks[index]) or filled:
            try:
                columns.append(_column(index, stacks[index], [row.at(index) for row in filled], headings))
            except Refusal as refusal:
                faults[str(refusal)] = grid.source(rows[0] if any(stacks[index]) else filled[0])
    for row, text in _maybe_centred(rows, columns, headings):
        faults[
            f"{text[:80]!r} may be centred over the column to its left too. Repeat it, or let it span."
        ] = grid.source(row)
    among_rules = len({term.rule for column in columns for term in column.terms if term.rule}) > 1
    for column in columns:
        if column.role == "values" and any(
            modifies_quantity(*pair, among_rules) for pair in pairwise(column.terms)
        ):
            faults[
                f"{column.name[:80]!r} may be one heading on two lines, for a function of the quantity. "
                "Name the loss in full, as in 'squared loss', or map the heading."
            ] = grid.source(rows[0])
    if faults:
        (first, source), *others = faults.items()
        raise refusal_at(source, "\n".join([first, *(f"{place}: {message}" for message, place in others)]))
    return columns


def _maybe_centred(rows: list[Row], columns: list[Column], headings: Headings) -> Iterator[tuple[Row, str]]:
    """A heading with a blank on each side, which would suit the column on its left as it does the right."""
    for left, middle, right in zip(columns, columns[1:], columns[2:], strict=False):
        for row in rows[:-1]:
            text = row.at(middle.index)
            is_between = not (row.has_spans or row.at(left.index) or row.at(right.index))
            if is_between and text in right.headings and left.role == middle.role == "values":
                own = [term for each in left.headings for term in headings.meaning(each) or ()]
                terms = [*(headings.meaning(text) or ()), *own]
                if not (contradiction(terms) or mixes_rule_and_population(terms)):
                    yield row, text


def _is_remarks(stack: list[str], cells: list[str], before: list[Column], headings: Headings) -> bool:
    """Words under an unknown heading, to the right of the values. To the left, they might name rows."""
    own = [text for text in stack if text][-1:]
    if not own or not any(column.role == "values" for column in before):
        return False
    return not any(headings.meaning(text) or not text[0].isalpha() for text in (*own, *cells))


def _with_values_named(row: Row, headings: Headings) -> Row:
    """The row "Δ | 1 | 2" heads its columns with "Δ = 1" and "Δ = 2"."""
    name = corner_variable(row.filled[0], headings)
    rest = row.cells[row.start + 1 :]
    if not name or not any(rest) or not all(looks_numeric(cell) for cell in rest if cell):
        return row
    if any(term.role == "percent" for term in headings.meaning(name) or ()):
        name = next(term.text for term in headings.meaning(name) or () if term.variable)
        rest = tuple(cell and cell.removesuffix("%").rstrip() + "%" for cell in rest)
    return row._replace(cells=("",) * (row.start + 1) + tuple(cell and f"{name} = {cell}" for cell in rest))


def _unwrapped(stack: list[str], headings: Headings) -> list[str]:
    """Joins a heading that is wrapped over two rows, as "Smooth" over "SVM" is, in the lower one."""
    for level in range(len(stack) - 1):
        upper, lower = stack[level : level + 2]
        if upper and lower and headings.single(f"{upper} {lower}"):
            stack[level : level + 2] = "", f"{upper} {lower}"
    return stack


def _spread(left: list[str], stack: list[str], rows: list[Row], headings: Headings) -> None:
    """A blank heading continues the one to its left, if both have a heading below that can belong to it."""
    for level, row in enumerate(rows):
        below = [text for text in stack[level + 1 :] if text]
        if stack[level] != left[level] and stack[level]:
            return
        if stack[level] or row.has_spans or not left[level] or not below or not any(left[level + 1 :]):
            continue
        upper = headings.meaning(left[level]) or ()
        lower = [term for text in below for term in headings.meaning(text) or ()]
        stands_alone = any(term.variable for term in lower) or mixes_rule_and_population([*upper, *lower])
        # "Limit error" over "(%)" is one heading on two lines.
        beside = {term.role for text in left[level + 1 :] for term in headings.meaning(text) or ()}
        stands_alone |= beside == {"percent"} and any(term.rule for term in lower)
        if not stands_alone and not contradiction([*upper, *lower]):
            stack[level] = left[level]


def _column(index: int, stack: list[str], cells: list[str], headings: Headings) -> Column:
    texts = list(dict.fromkeys(filter(None, stack)))
    if len(texts) > 1 and looks_numeric(texts[-1]) and headings.variable(texts[-2]):
        texts[-2:] = [f"{texts[-2]} = {texts[-1]}"]
    terms = tuple(term for text in texts for term in headings.meaning(text) or ())
    role = _role(texts, terms, cells, headings)
    if role in ("setting", "values"):
        if unknown := [text for text in texts if not headings.meaning(text)]:
            raise Refusal(unknown_heading(unknown[0], headings))
        if not texts:
            raise Refusal(f"{cells[0][:40]!r}, in column {index + 1}, has no heading above it. Give it one.")
        if clash := contradiction(terms):
            raise Refusal(f"The headings {clash}. Check that they stand above the right columns.")
    if role == "setting" and any(term.keys for term in terms):
        raise Refusal(f"The column {' / '.join(texts)!r} holds a setting, which can have no other heading.")
    return Column(index, tuple(texts), terms, role)


def _role(texts: list[str], terms: Meaning, cells: list[str], headings: Headings) -> Role:
    roles = {term.role for term in terms}
    counts_rows = cells in ([str(n) for n in range(first, first + len(cells))] for first in (0, 1))
    if "ignore" in roles or (not texts and counts_rows):
        return "ignored"
    if "variable" in roles:
        return "setting"
    if any(term.keys for term in terms) or not cells:
        return "values"
    if roles == {"labels"} or all(headings.meaning(cell) for cell in cells):
        return "labels"
    return "values" if texts or any(map(looks_numeric, cells)) else "labels"
