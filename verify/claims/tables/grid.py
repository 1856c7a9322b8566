"""A table as rows of text, whatever format it came in."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from derivations.errors import Refusal

# Far past any printed table, and read within seconds.
MAX_TABLES = 200
MAX_COLUMNS = 200
MAX_CELLS = 20_000

CAPTION = re.compile(r"[#*_\s]*(?:table|tab\.)[ ~]?[A-Z]?[\dIVX]+\b", re.IGNORECASE)
NOTE = re.compile(r"[*_\s]*(?:notes?|sources?)\b", re.IGNORECASE)
MARKED = "† "
"""Starts a note that may concern only some of the cells, or another table."""


class Row(NamedTuple):
    """A cell that spans columns is repeated in each. Then `has_spans` is set, and a blank is just a blank."""

    line: int
    cells: tuple[str, ...]
    has_spans: bool = False
    above: Literal["", "gap", "rule"] = ""
    """What sets it off from the row before: a rule across the table, or something less."""
    continued: tuple[int, ...] = ()
    """The columns in which it is part of a cell that spans rows."""
    file: str = ""
    """Where it stands, if not in its table's file."""
    is_ruled_twice: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def text(self) -> str:
        """As a line of prose, in which a spanning cell stands once."""
        return " ".join(dict.fromkeys(self.filled))

    @property
    def start(self) -> int:
        return next(index for index, cell in enumerate(self.cells) if cell)

    @property
    def is_lone(self) -> bool:
        """It has one text, as a title or a note does."""
        return len(self.filled) == 1 or (self.has_spans and len(set(self.filled)) == 1)

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """`names` are its labels or its sheet. In a `spaced` grid, a blank cell has left no trace."""

    file: str
    rows: tuple[Row, ...]
    caption: str = ""
    names: tuple[str, ...] = ()
    spaced: bool = False
    notes: tuple[str, ...] = ()
    """The text around it, but for its caption and its own rows."""
    fault: str = ""
    """Why it cannot be read. It waits until this table is picked from those of its file."""

    def source(self, row: Row) -> str:
        return f"{row.file or self.file}:{row.line}"


def require_few(file: str, tables: int) -> None:
    if tables > MAX_TABLES:
        raise Refusal(f"{file} is past the limit of {MAX_TABLES} tables. Split it.")


def require_size(file: str, columns: int, cells: int) -> None:
    if columns > MAX_COLUMNS or cells > MAX_CELLS:
        raise Refusal(
            f"{file} has a table past the limit of {MAX_COLUMNS} columns and {MAX_CELLS:,} cells. Split it."
        )
