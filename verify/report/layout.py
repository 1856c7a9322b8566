"""Claims put back into the tables that they were printed in."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from verify.model.claim import Cell
from verify.model.finding import Finding


class Heading(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


class PrintedRow(NamedTuple):
    """A label is blank where it repeats the one above. A cell may hold no finding, or several."""

    labels: list[str]
    cells: list[list[Finding]]


class PrintedTable(NamedTuple):
    title: str
    head: list[list[Heading]]
    rows: list[PrintedRow]


def table_of(finding: Finding) -> tuple[str, str]:
    """The paper as well as the title, since two papers may each have a Table 1."""
    paper, slash, _ = finding.id.partition("/")
    return paper if slash else "", finding.claim.cell.table if finding.claim.cell else ""


def cell_words(finding: Finding) -> str:
    """Its row and column, such as "Δ = 2.0; Huberized SVM, k = 0"."""
    if (cell := finding.claim.cell) is None:
        return finding.claim.title
    row = (f"{name} = {text}" if name and text[:1].isdigit() else text for name, text in cell.row)
    return "; ".join(filter(None, [", ".join(row), ", ".join(cell.column)]))


def printed_tables(findings: Iterable[Finding]) -> list[PrintedTable]:
    tables: dict[tuple[str, str], list[tuple[Cell, Finding]]] = {}
    for finding in findings:
        if cell := finding.claim.cell:
            tables.setdefault(table_of(finding), []).append((cell, finding))
    return [_table(title, cells) for (_, title), cells in tables.items()]


def _table(title: str, cells: list[tuple[Cell, Finding]]) -> PrintedTable:
    stub = list(dict.fromkeys(heading for cell, _ in cells for heading, _ in cell.row))
    columns = list(dict.fromkeys(cell.column for cell, _ in cells))
    grid: dict[tuple[str, ...], dict[tuple[str, ...], list[Finding]]] = {}
    for cell, finding in cells:
        labels = tuple(dict(cell.row).get(heading, "") for heading in stub)
        grid.setdefault(labels, {}).setdefault(cell.column, []).append(finding)
    rows = [
        PrintedRow(_unrepeated(labels, above), [row.get(column, []) for column in columns])
        for above, (labels, row) in zip([(), *grid], grid.items(), strict=False)
    ]
    return PrintedTable(title, _head(stub, [column or ("",) for column in columns]), rows)


def _unrepeated(labels: tuple[str, ...], above: tuple[str, ...]) -> list[str]:
    return ["" if labels[: place + 1] == above[: place + 1] else text for place, text in enumerate(labels)]


def _head(stub: list[str], columns: list[tuple[str, ...]]) -> list[list[Heading]]:
    """A heading spans the columns below it, and one with none below reaches down to the values."""
    depth = max(map(len, columns))
    head = [[Heading(text, rows=depth) for text in stub], *([] for _ in range(depth - 1))]
    for level, row in enumerate(head, start=1):
        for (path, is_last), run in groupby((column[:level], len(column) == level) for column in columns):
            if len(path) == level:
                row.append(Heading(path[-1], len(list(run)), depth - level + 1 if is_last else 1))
    return head
