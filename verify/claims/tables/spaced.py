"""Text pasted from a PDF, where only spaces separate the cells, and the words of a heading too."""

import re
from itertools import pairwise

from derivations.errors import Refusal
from verify.claims.tables.grid import CAPTION, MAX_COLUMNS, NOTE, Grid, Row, require_size
from verify.claims.tables.groups import with_index_names
from verify.claims.tables.headings import MAX_TERM_WORDS, Headings
from verify.claims.tables.markup import plain
from verify.claims.tables.numbers import looks_numeric
from verify.claims.tables.placement import completions, placed_headings
from verify.claims.tables.regions import corner_variable

_WORD = re.compile(r"(?:[^\s()]|\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)|[()])++")
_SIGN_APART = re.compile(r"(?<=[=→]) ?- (?=[0-9.∞])")
_LIKE_A_VALUE = re.compile(r"[-+]?[.,]?[0-9]")
# More words than this, with no number among them, make a sentence.
_MAX_LABEL_WORDS = 6
_MOST_LINES_ABOVE = 20


def spaced_grid(file: str, lines: list[tuple[int, str]], headings: Headings) -> Grid | None:
    require_size(file, 0, sum(min(len(line.split()), MAX_COLUMNS) for _, line in lines))
    lines = [(number, line.replace('"', " ")) for number, line in lines]
    split = _with_index_names([Row(number, _cells(line, headings)) for number, line in lines], headings)
    texts = dict(lines)
    lines = [(row.line, texts[row.line]) for row in split]
    whole = [Row(number, (plain(line),)) for number, line in lines]
    data = [index for index, row in enumerate(split) if _is_data(row.cells, headings)]
    if not data or not data[0]:
        return None
    width = len(split[data[0]].cells)
    start, end = _heading_lines(split, data[0], width, headings)
    if not any(map(headings.meaning, split[start].cells)) and len(split[end - 1].cells) != width:
        return None
    # pandas and R print an index of rows, and no heading over it.
    has_index = lines[start][1][0] == " " and all(split[index].cells[0].isdecimal() for index in data)
    if (
        has_index
        and end - start == 1
        and len(split[start].cells) == width - 1
        and headings.is_leading(split[start].cells[0])
    ):
        split[start] = split[start]._replace(cells=("ignore", *split[start].cells))
    try:
        heading = placed_headings(split[start:end], width, headings)
    except Refusal as refusal:
        return Grid(file, tuple(whole[start:]), fault=str(refusal))
    repeated, in_body = {row.cells for row in split[start:end]}, set(data)
    body = [
        split[index] if index in in_body else whole[index]
        for index in range(end, len(lines))
        if split[index].cells not in repeated
    ]
    return Grid(file, (*whole[:start], *heading, *body), spaced=True)


def _with_index_names(rows: list[Row], headings: Headings) -> list[Row]:
    """pandas prints its index's name on a line of its own, and only spaces above it."""
    for index, (upper, names) in enumerate(pairwise(rows[:_MOST_LINES_ABOVE])):
        if len(names.cells) == 1 and upper.cells and headings.is_leading(names.cells[0]):
            cells = upper.cells if headings.is_leading(upper.cells[0]) else ("", *upper.cells)
            pair = Grid("", (upper._replace(cells=cells), names))
            if headings.knows_most(upper.cells) or headings.variable(upper.cells[0]):
                merged = with_index_names(pair, headings)
                return rows if merged is pair else [*rows[:index], *merged.rows, *rows[index + 2 :]]
    return rows


def _cells(line: str, headings: Headings) -> tuple[str, ...]:
    """Two spaces or a tab end a cell. Within single spaces, each known heading and each number is a cell."""
    if CAPTION.match(line) or NOTE.match(line) or len(line.split()) > MAX_COLUMNS:
        return (plain(line),)
    cells: list[str] = []
    for chunk in re.split(r"(?<![\s=→])\s{2,}+(?![=→(])|\t", line.strip()):
        words = _WORD.findall(_SIGN_APART.sub("-", plain(chunk)))
        unknown_before = False
        while words:
            is_value = bool(_LIKE_A_VALUE.match(words[0])) or looks_numeric(words[0])
            length = 0 if is_value else headings.longest(words[:MAX_TERM_WORDS])
            text, words = " ".join(words[: length or 1]), words[length or 1 :]
            unknown = not is_value and not length and not headings.meaning(text)
            if cells and (text.startswith("(") or text == "%" or (unknown and unknown_before)):
                cells[-1] += f" {text}"
            else:
                cells.append(text)
                unknown_before = unknown
    return tuple(cells)


def _is_data(cells: tuple[str, ...], headings: Headings) -> bool:
    if len(cells) < 2 or corner_variable(cells[0], headings):
        return False
    values = sum(bool(_LIKE_A_VALUE.match(cell)) or looks_numeric(cell) for cell in cells)
    is_sentence = any(len(cell.split()) > _MAX_LABEL_WORDS for cell in cells)
    return 2 * values >= len(cells) and not is_sentence and (values > 1 or " " not in cells[-1])


def _heading_lines(rows: list[Row], first_data: int, width: int, headings: Headings) -> tuple[int, int]:
    """The one or two lines above the numbers, and above the title of their first section."""

    def is_heading(index: int) -> bool:
        return index >= 0 and headings.knows_most(rows[index].cells)

    end = first_data
    if end > 1 and completions(rows[end - 2].cells, rows[end - 1].cells, headings):
        return end - 2, end
    if len(rows[end - 1].cells) == 1 and is_heading(end - 2) and len(rows[end - 2].cells) > 1:
        end -= 1
    if not is_heading(end - 2):
        return end - 1, end
    upper, lower = rows[end - 2].cells, rows[end - 1].cells
    # Over a line that heads every column, a single cell is a title, unless it is a loss that spans some.
    is_title = (
        len(upper) == 1 and len(lower) == width and not any(t.rule for t in headings.meaning(upper[0]) or ())
    )
    return end - (1 if is_title else 2), end
