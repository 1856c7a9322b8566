"""Text whose cells are separated by tabs, bars, semicolons, commas or spaces."""

import csv
import re
from dataclasses import replace
from itertools import pairwise

from derivations.errors import Refusal
from verify.claims.tables.grid import CAPTION, Grid, Row, require_few, require_size
from verify.claims.tables.headings import Headings
from verify.claims.tables.markup import plain
from verify.claims.tables.regions import find_regions, holds_table
from verify.claims.tables.spaced import spaced_grid

Lines = list[tuple[int, str]]

# A comma comes last, since it may be a decimal mark or punctuation.
_DELIMITERS = "\t|;,"
_RULE = re.compile(r"(?=.*[-=─━_]{2}|.*:-|.*-:)[-=─━_:+|┼ \t]+|[| ]+-[-| ]*")
_TITLED_CAPTION = re.compile(CAPTION.pattern + r"[*_]*(?:[:.]| ?[-–—]|\s*$)", re.IGNORECASE)
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def numbered(text: str, first_line: int = 1) -> Lines:
    return list(enumerate(text.split("\n"), first_line))


def text_grid(file: str, lines: Lines, headings: Headings) -> Grid | None:
    """The first separator under which there are headings with numbers below them."""
    lines = [(number, line) for number, line in lines if line.strip() and not _RULE.fullmatch(line)]
    require_size(file, 0, len(lines))
    for delimiter in _DELIMITERS:
        count = sum(line.count(delimiter) for _, line in lines)
        require_size(file, 0, count)
        if count and find_regions(grid := Grid(file, _rows(file, lines, delimiter)), headings):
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
    grids = [(text_grid(file, run, headings), caption) for run, caption in zip(runs, above, strict=True)]
    return [replace(grid, caption=caption) for grid, caption in grids if grid] or text_grids(
        file, text, headings
    )
