"""The tabular environments of a manuscript, as rows of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from verify.claims.latex.manuscript import Manuscript, labels_in
from verify.claims.latex.text import FOOTNOTES, RULES
from verify.claims.latex.tokens import Stream, Token, spelled
from verify.claims.tables.column_types import adding_types, adds_text
from verify.claims.tables.floats import TABULARS, surroundings
from verify.claims.tables.grid import MARKED, Grid, Row, require_few, require_size
from verify.claims.tables.markup import plain, shown_text

_ROW_ENDS = (r"\\", r"\tabularnewline", r"\cr")
# Each closes a part of a longtable, which comes before its body.
_PARTS = (r"\endfirsthead", r"\endhead", r"\endfoot", r"\endlastfoot")
_BREAKS = {r"\cmidrule": "opm", r"\cline": "m", r"\hhline": "m", r"\addlinespace": "o", r"\hdashline": "o"}
_OPTION_TEXT = re.compile(
    r"(?:caption|note\{\w*\}|remark\{\w*\})\s*=(.*?)(?=,\s*[\w{}]+\s*=\s*\{|$)", re.DOTALL
)


def is_latex(text: str) -> bool:
    return any(begin in text for begin in TABULARS)


# A claims file may name many tables of one manuscript.
@lru_cache(maxsize=2)
def latex_grids(manuscript: Manuscript) -> list[Grid]:
    """A file of rows alone, as `\\input` takes, is one table."""
    tables = surroundings(manuscript.tokens)
    require_few(manuscript.name, len(tables))
    grids = []
    for table in tables:
        opening, *inside = table.tokens
        stream = Stream(inside)
        # tabularray gives its caption and its notes as options.
        options = _OPTION_TEXT.findall(spelled(stream.option() or ()))
        stream.skip(TABULARS[opening.text])
        rows = _Rows(opening.source.name, adding_types(manuscript))
        rows.note_columns(stream.argument())
        grid = rows.read(stream.rest[::-1])
        caption = "; ".join(filter(None, [grid.caption, *table.captions]))
        grids.append(
            replace(
                grid,
                caption=caption,
                names=(*grid.names, *table.labels),
                notes=(*grid.notes, *table.notes, *(MARKED + plain(text) for text in options)),
            )
        )
    return grids or [_Rows(manuscript.name, adding_types(manuscript)).read(manuscript.tokens)]


def _cells(tokens: Sequence[Token]) -> Iterator[tuple[list[Token], str]]:
    """Each cell, and what ends it."""
    stream, depth = Stream(tokens), 0
    cell: list[Token] = []
    while stream.rest:
        token = stream.rest.pop()
        text = token.text
        if depth == 0 and (text == "&" or text in _ROW_ENDS or text in _PARTS):
            if text in _ROW_ENDS:
                stream.skip("s" if stream.rest and stream.rest[-1].text[0] == "*" else "")
                if (gap := stream.option()) is not None and not re.match(r"[-\d.\\ ]+[a-z]", spelled(gap)):
                    stream.push([token._replace(text="["), *gap, token._replace(text="]")])
            yield cell or [token._replace(text=" ")], text
            cell = []
        else:
            depth += (text == "{" or text.startswith(r"\begin{")) - (text == "}" or text.startswith(r"\end{"))
            cell.append(token)
    if cell:
        yield cell, r"\\"


class _Rows:
    def __init__(self, file: str, own_types: frozenset[str]) -> None:
        self.file, self.own_types, self.fault = file, own_types, ""
        self.rows: list[Row] = []
        self.caption, self.size = "", 0
        self.labels: list[str] = []
        self.notes: list[str] = []
        self.row = Row(0, ())
        # For each column, the row before which its \multirow ends.
        self.reach: dict[int, int] = {}

    def note_columns(self, columns: Sequence[Token]) -> None:
        if adds_text(columns, self.own_types):
            self.fault = f"The columns {spelled(columns):.60} add text to their cells, which is not read."

    def read(self, tokens: Sequence[Token]) -> Grid:
        parts: dict[str, list[Row]] = {}
        for cell, ending in _cells(tokens):
            self._add(cell)
            if ending != "&":
                self._end_row()
            if ending in _PARTS:
                parts[ending], self.rows = self.rows, []
        head = parts.get(r"\endfirsthead") or parts.get(r"\endhead", [])
        feet = (row for name in _PARTS[2:] for row in parts.get(name, []))
        notes = (*self.notes, *(row.text for row in feet))
        doubt = next(
            (f"What is typeset here depends on {token.doubt}." for token in tokens if token.doubt), self.fault
        )
        return Grid(
            self.file, (*head, *self.rows), self.caption, tuple(self.labels), notes=notes, fault=doubt
        )

    def _end_row(self) -> None:
        if self.row.filled:
            spanned = tuple(column for column, end in self.reach.items() if end > len(self.rows))
            self.rows.append(self.row._replace(continued=spanned))
        self.row = Row(0, (), above="" if self.row.filled else self.row.above)

    def _add(self, cell: list[Token]) -> None:
        stream, shown, columns, rows = Stream(cell), [], 1, 1
        while stream.rest:
            token = stream.rest.pop()
            if token.text == r"\multicolumn":
                columns = max(1, _whole(stream.word()))
                self.note_columns(stream.argument())
            elif token.text == r"\multirow":
                stream.skip("o")
                rows = _whole(stream.word())
                stream.skip("omo")
            elif not self._is_aside(token, stream):
                shown.append(token)
        self.size += columns
        column = len(self.row.cells)
        require_size(self.file, column + columns, self.size)
        text = shown_text(shown)
        if text and not self.row.line:
            first = Stream(shown).single() or cell[0]
            self.row = self.row._replace(line=first.source.line(first.start), file=first.source.name)
        # A negative \multirow is written in the last of the rows that it spans.
        if 1 < -rows <= len(self.rows) + 1 and not self.rows[rows + 1].at(column):
            for back in range(rows + 1, 0):
                row = self.rows[back]
                cells = (*row.cells[:column], text, *row.cells[column + 1 :])
                self.rows[back] = row._replace(cells=cells, continued=(*row.continued, column))
                text = ""
        if abs(rows) > 1:
            self.reach[column] = len(self.rows) + max(rows, 1)
        self.row = self.row._replace(
            cells=self.row.cells + (text,) * columns, has_spans=self.row.has_spans or columns > 1
        )

    def _is_aside(self, token: Token, stream: Stream) -> bool:
        """Takes a rule, a caption, a label or a footnote from the stream."""
        if token.text[1:] in RULES:
            stream.skip(RULES[token.text[1:]])
            self.row = self.row._replace(above="rule", is_ruled_twice=self.row.above == "rule")
        elif token.text in _BREAKS:
            stream.skip(_BREAKS[token.text])
            self.row = self.row._replace(above=self.row.above or "gap")
        elif token.text == r"\caption":
            stream.skip("so")
            caption = stream.argument()
            self.caption = self.caption or shown_text(caption)
            self.labels += labels_in(caption)
            within = Stream(caption)
            while within.rest:
                if within.rest.pop().text in FOOTNOTES:
                    self.notes.append(MARKED + shown_text(within.argument()))
        elif token.text == r"\label":
            self.labels.append(stream.word())
        elif token.text in FOOTNOTES:
            stream.skip("o")
            self.notes.append(MARKED + shown_text(stream.argument()))
        else:
            return False
        return True


def _whole(text: str) -> int:
    return int(found[0]) if (found := re.match(r"-?[0-9]{1,7}", text)) else 1
