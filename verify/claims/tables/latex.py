"""The tabular environments of a LaTeX source."""

import re
from bisect import bisect
from collections.abc import Iterator

from derivations.errors import Refusal
from verify.claims.tables.grid import Grid, Row, require_few, require_size
from verify.claims.tables.markup import GROUP, plain

_OPTION = r"(?:\s*\[[^\]\n]{0,80}\])?"
_TABULAR = r"tabular[*xy]?|longtable|tblr|NiceTabular|array"
_HIDDEN = re.compile(
    r"\\[\\%]|(%[^\n]*|\\begin\{comment\}.*?(?:\\end\{comment\}|\Z)|\\iffalse\b.*?(?:\\fi\b|\Z))", re.DOTALL
)
_BEGIN = re.compile(
    rf"\\begin\{{(?:(?:tabular[*xy])\}}\s*{GROUP}|(?:{_TABULAR})\}}){_OPTION}\s*{GROUP}", re.DOTALL
)
_STRUCTURE = re.compile(
    r"(?P<open>\\begin\{\w+\*?\}|\{)|(?P<close>\\end\{\w+\*?\}|\})|(?P<cell>&)"
    r"|(?P<row>(?:\\\\\*?|\\tabularnewline\b)(?:\s*\[-?[\d.]+ ?[\\a-z]+\])?)|\\."
)
_RULES = re.compile(
    rf"\\(?:(?:top|mid|bottom)rule|hline|hdashline|addlinespace|end(?:first)?head|end(?:last)?foot)\b{_OPTION}"
    rf"|\\(?:cmidrule{_OPTION}(?:\(\w*\))?|cline|hhline|noalign|caption{_OPTION}|specialrule{GROUP}{GROUP})\s*{GROUP}"
)
_MULTICOLUMN = re.compile(rf"\\multicolumn\s*\{{\s*(\d{{1,6}})\s*\}}\s*{GROUP}")
_MULTIROW = re.compile(
    rf"\\multirow{_OPTION}\s*\{{\s*(-?\d{{1,6}})[\d.]*\s*\}}{_OPTION}\s*(?:{GROUP}|\*){_OPTION}"
)
_FLOAT = re.compile(r"\\(begin|end)\{(?:sideways)?table\*?\}")
_CAPTION = re.compile(rf"\\caption\*?{_OPTION}\s*({GROUP})")
_LABEL = re.compile(r"\\label\{([^{}]*)\}")


def is_latex(text: str) -> bool:
    return _BEGIN.search(text) is not None


def latex_grids(file: str, text: str) -> list[Grid]:
    """A file of rows alone, as `\\input` takes, is one table."""
    source = _Source(file, _HIDDEN.sub(lambda found: _blanked(found) if found[1] else found[0], text))
    grids: list[Grid] = []
    end = 0
    while begin := _BEGIN.search(source.text, end):
        rows, end = source.rows(begin.end())
        if end == len(source.text):
            raise Refusal(
                f"{file}:{source.line(begin.start())}: This table never ends. Check its braces and its \\end."
            )
        require_few(file, len(grids) + 1)
        around = source.float_around(begin.start(), end)
        caption = _CAPTION.search(around)
        grids.append(Grid(file, rows, plain(caption[1]) if caption else "", tuple(_LABEL.findall(around))))
    return grids or [Grid(file, source.rows(0)[0])]


def _blanked(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


class _Source:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self.breaks = [found.start() for found in re.finditer("\n", text)]
        self.floats = list(_FLOAT.finditer(text))
        self.cells = 0

    def line(self, position: int) -> int:
        return bisect(self.breaks, position - 1) + 1

    def float_around(self, start: int, end: int) -> str:
        after = bisect(self.floats, start, key=re.Match.start)
        if 0 < after < len(self.floats) and self.floats[after - 1][1] == "begin":
            start, end = self.floats[after - 1].start(), self.floats[after].start()
        return self.text[start:end]

    def _pieces(self, start: int) -> Iterator[tuple[int, int, str]]:
        """Each cell's start and end, and what ends it: a `cell`, a `row` or the table's `close`."""
        depth = 0
        for found in _STRUCTURE.finditer(self.text, start):
            kind = found.lastgroup
            if depth == 0 and kind in ("cell", "row", "close"):
                yield start, found.start(), kind
                if kind == "close":
                    return
                start = found.end()
            depth += (kind == "open") - (kind == "close")
        yield start, len(self.text), "close"

    def rows(self, position: int) -> tuple[tuple[Row, ...], int]:
        lines: list[int] = []
        spanned: set[int] = set()
        table: list[list[str]] = [[]]
        for start, position, kind in self._pieces(position):  # noqa: B020
            text = _RULES.sub(_blanked, self.text[start:position])
            if not table[-1]:
                lines.append(self.line(start) + text[: len(text) - len(text.lstrip())].count("\n"))
            across, down = _MULTICOLUMN.search(text), _MULTIROW.search(text)
            columns, upward = int(across[1]) if across else 1, -int(down[1]) if down else 0
            self.cells += columns
            require_size(self.file, len(table[-1]) + columns, self.cells)
            text = plain(_MULTIROW.sub("", _MULTICOLUMN.sub("", text)))
            # A negative \multirow is written in the last of the rows that it spans.
            if 1 < upward <= len(table) and table[-upward][len(table[-1]) :][:1] == [""]:
                table[-upward][len(table[-1])], text = text, ""
            table[-1] += [text] * columns
            if columns > 1:
                spanned.add(len(table) - 1)
            if kind == "row":
                table.append([])
        return tuple(
            Row(lines[index], tuple(cells), index in spanned) for index, cells in enumerate(table)
        ), position
