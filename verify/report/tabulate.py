"""A table as aligned text, CSV or a LaTeX tabular."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from derivations.errors import UnknownName
from derivations.settings import SETTINGS, symbol
from verify.report import escape

FORMATS = ("text", "csv", "latex")
_NUMBER = re.compile(r"(-?\d+\.?\d*)(?:e([-+]?\d+))?")


class Typeset(NamedTuple):
    """A cell whose LaTeX is ours, and so is not escaped."""

    text: str
    latex: str

    def __str__(self) -> str:
        return self.text


class Best(str):
    """A cell that wins its row, which a page marks."""


Entry = str | Typeset


@dataclass(frozen=True)
class Table:
    """CSV holds the headings and the rows alone; print `title` and `notes` on standard error beside it."""

    headings: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]
    title: str = ""
    notes: Sequence[str] = ()


def setting_heading(key: str) -> Entry:
    latex = SETTINGS[key].latex if key in SETTINGS else ""
    return Typeset(key, f"${latex}$") if latex else key


def as_symbol(cell: Entry) -> str:
    """For a page, on which a setting's heading is Δ. Programs and terminals get its key."""
    return symbol(cell.text) if isinstance(cell, Typeset) else cell


def checked_format(name: str) -> str:
    """Call it before the work, so that a mistyped format costs nothing."""
    if name.lower() not in FORMATS:
        raise UnknownName(f"Unknown format {name!r}.", name, FORMATS)
    return name.lower()


def tabulate(table: Table, format_name: str = "text") -> str:
    return {"text": _text, "csv": _csv, "latex": _latex}[checked_format(format_name)](table)


def _text(table: Table) -> str:
    lines = [[escape.line(str(cell)) for cell in row] for row in (table.headings, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return escape.terminal("\n\n".join(filter(None, [table.title, "\n".join(body), "\n".join(table.notes)])))


def _csv(table: Table) -> str:
    out = io.StringIO()
    rows = ([escape.csv(str(cell)) for cell in row] for row in (table.headings, *table.rows))
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue().removesuffix("\n")


def _latex_cell(cell: Entry) -> str:
    if isinstance(cell, Typeset):
        return cell.latex
    if number := _NUMBER.fullmatch(cell):
        if number[2]:
            return rf"${number[1]} \times 10^{{{int(number[2])}}}$"
        return f"${cell}$" if cell.startswith("-") else cell
    return r"$\infty$" if cell == "inf" else escape.latex(cell)


def _latex(table: Table) -> str:
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (table.headings, *table.rows))
    comments = [f"% {escape.line(text)}" for text in (table.title, *table.notes) if text]
    begin = rf"\begin{{tabular}}{{{'r' * len(table.headings)}}}"
    return "\n".join([*comments, begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])
