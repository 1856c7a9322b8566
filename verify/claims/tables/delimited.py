"""Text whose cells are separated by tabs, bars, semicolons, commas or spaces."""

import csv
import re
from dataclasses import replace
from itertools import pairwise, takewhile

from derivations.errors import Refusal
from verify.claims.tables.grid import CAPTION, MARKED, NOTE, Grid, Row, require_few, require_size
from verify.claims.tables.headings import Headings
from verify.claims.tables.markup import plain
from verify.claims.tables.regions import holds_table
from verify.claims.tables.spaced import spaced_grid

Lines = list[tuple[int, str]]

# A comma comes last, since it may be a decimal mark or punctuation.
_DELIMITERS = "\t|;,"
_RULE = re.compile(r"(?=.*[-=─━_]{2}|.*:-|.*-:)[-=─━_:+|┼ \t]+|[| ]+-[-| ]*")
_TITLED_CAPTION = re.compile(CAPTION.pattern + r"[*_]*(?:[:.]| ?[-–—]|\s*$)", re.IGNORECASE)
# R prints these under the headings of a tibble.
_COLUMN_TYPES = re.compile(r"(?:\s*<(?:dbl|int|chr|fct|num|char)>)+\s*")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def numbered(text: str, first_line: int = 1) -> Lines:
    return list(enumerate(text.split("\n"), first_line))


def text_grid(file: str, lines: Lines, headings: Headings) -> Grid | None:
    """The first separator under which there are headings with numbers below them."""
    below_rule = {number + 1 for number, line in lines if _RULE.fullmatch(line)}
    lines = [(number, line) for number, line in lines if line.strip() and not _RULE.fullmatch(line)]
    grid = _split(file, [each for each in lines if not _COLUMN_TYPES.fullmatch(each[1])], headings)
    return grid and replace(
        grid, rows=tuple(row._replace(above="rule") if row.line in below_rule else row for row in grid.rows)
    )


def _split(file: str, lines: Lines, headings: Headings) -> Grid | None:
    require_size(file, 0, len(lines))
    for delimiter in _DELIMITERS:
        count = sum(line.count(delimiter) for _, line in lines)
        require_size(file, 0, count)
        if count and holds_table(grid := Grid(file, _rows(file, lines, delimiter)), headings):
            return grid
    spaced = spaced_grid(file, lines, headings)
    return spaced if spaced and holds_table(spaced, headings) else None


def _rows(file: str, lines: Lines, delimiter: str) -> tuple[Row, ...]:
    texts = [line for _, line in lines]
    if delimiter == "|":
        # A closing bar must not pass for an empty last cell, which would hide a row that is one short.
        closed = all(text.rstrip().endswith("|") for text in texts if "|" in text)
        texts = [text.rstrip().removesuffix("|") if closed else text for text in texts]
    reader = csv.reader((text + "\n" for text in texts), delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            rows.append(Row(lines[start][0], tuple(map(plain, cells))))
            start = reader.line_num
    except csv.Error as error:
        raise Refusal(f"{file}:{lines[start][0]}: Cannot split this line into cells: {error}.") from None
    return tuple(rows)


def text_grids(file: str, text: str, headings: Headings) -> list[Grid]:
    """A text with several captions, such as "Table 2: ...", may hold a table for each."""
    lines = numbered(text)
    starts = [index for index, (_, line) in enumerate(lines) if _TITLED_CAPTION.match(line.lstrip('"'))]
    require_few(file, len(starts))
    captions = [plain(lines[index][1].strip('\t;,"')) for index in starts]
    cuts = [0, *starts, len(lines)] if len(starts) > 1 else [0, len(lines)]
    grids = [text_grid(file, lines[start:end], headings) for start, end in pairwise(cuts)]
    if len(grids) > 1 and grids[0] and grids[0].fault:
        grids[0] = None
    # A table before the first caption, and none after the last, shows that captions stand below their tables.
    is_below = len(grids) == 1 or (grids[0] and not grids[-1])
    captions = [*captions, ""] if is_below else ["", *captions]
    return [replace(grid, caption=caption) for grid, caption in zip(grids, captions, strict=False) if grid]


def markdown_grids(file: str, text: str, headings: Headings) -> list[Grid]:
    """Each run of lines with bars, under the nearest line above it, which serves as its caption."""
    lines = numbered(_HIDDEN.sub(lambda comment: "\n" * comment[0].count("\n"), text))
    lines = [(number, line) for number, line in lines if line.strip()]
    runs: list[Lines] = []
    above: list[str] = []
    for index, (number, line) in enumerate(lines):
        if "|" not in line:
            continue
        previous = lines[index - 1] if index else (0, "")
        ruled_below = (
            index + 1 < len(lines) and "|" in (below := lines[index + 1][1]) and _RULE.fullmatch(below)
        )
        if "|" not in previous[1] or (ruled_below and number > previous[0] + 1):
            runs.append([])
            above.append("" if "|" in previous[1] else plain(previous[1].strip("#: ")))
        runs[-1].append((number, line))
    require_few(file, len(runs))
    grids = [
        replace(grid, caption=caption, notes=_notes_around(run, lines))
        for run, caption in zip(runs, above, strict=True)
        if (grid := text_grid(file, run, headings))
    ]
    return grids or text_grids(file, text, headings)


def _notes_around(run: Lines, lines: Lines) -> tuple[str, ...]:
    """The rest of the paragraph above a table, the paragraph below it, and the footnotes that it cites."""
    start, end = lines.index(run[0]), lines.index(run[-1]) + 1
    above, below = _paragraph(lines[:start][::-1]), _paragraph(lines[end:])
    following = lines[end + len(below) :]
    is_own = below and (NOTE.match(below[0]) or below[0].startswith(("Table:", ": ")))
    if below and (below[0].startswith("#") or (not is_own and following and "|" in following[0][1])):
        below = []
    elif following and NOTE.match(following[0][1]):
        below += _paragraph(following)
    cited = tuple(f"{mark}:" for _, line in run for mark in re.findall(r"\[\^\w+\]", line))
    footnotes = [MARKED + line.partition(":")[2] for _, line in lines if line.startswith(cited)]
    return tuple(plain(each) for each in (" ".join(above[::-1]).strip("#: "), " ".join(below), *footnotes))


def _paragraph(lines: Lines) -> list[str]:
    """The first lines, as far as they touch and are no table's."""
    adjacent = takewhile(
        lambda each: abs(each[1][0] - lines[0][0]) == each[0] and "|" not in each[1][1], enumerate(lines)
    )
    return [line for _, (_, line) in adjacent]
