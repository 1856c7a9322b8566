"""Text pasted from a PDF, where only spaces separate the cells, and the words of a heading too."""

import re

from derivations.errors import Refusal
from verify.claims.vocabulary import OF_THE_POPULATION, all_parameters, parameters_of
from verify.tables.columns import unknown_heading
from verify.tables.grid import CAPTION, MAX_COLUMNS, NOTE, Grid, Row, require_size
from verify.tables.headings import MAX_TERM_WORDS, Headings, Term
from verify.tables.markup import plain
from verify.tables.numbers import looks_numeric
from verify.tables.regions import corner_variable

_WORD = re.compile(r"(?:[^\s()]|\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)|[()])++")
_SIGN_APART = re.compile(r"(?<=[=→]) ?- (?=[0-9.∞])")
_LIKE_A_VALUE = re.compile(r"[-+]?[.,]?[0-9]")
# More words than this, with no number among them, make a sentence.
_MAX_LABEL_WORDS = 6


def spaced_grid(file: str, lines: list[tuple[int, str]], headings: Headings) -> Grid | None:
    require_size(file, 0, sum(min(len(line.split()), MAX_COLUMNS) for _, line in lines))
    whole = [Row(number, (plain(line),)) for number, line in lines]
    split = [Row(number, _cells(line, headings)) for number, line in lines]
    data = [index for index, row in enumerate(split) if _is_data(row.cells, headings)]
    if not data or not data[0]:
        return None
    width = len(split[data[0]].cells)
    start, end = _heading_lines(split, data[0], width, headings)
    if not any(map(headings.meaning, split[end - 1].cells)) and len(split[end - 1].cells) != width:
        return None
    try:
        heading = _heading_rows(split[start:end], width, headings)
    except Refusal as refusal:
        return Grid(file, tuple(whole[start:]), fault=str(refusal))
    repeated, in_body = {row.cells for row in split[start:end]}, set(data)
    body = [
        split[index] if index in in_body else whole[index]
        for index in range(end, len(lines))
        if split[index].cells not in repeated
    ]
    return Grid(file, (*whole[:start], *heading, *body), spaced=True)


def _cells(line: str, headings: Headings) -> tuple[str, ...]:
    """Two spaces or a tab end a cell. Within single spaces, each known heading and each number is a cell."""
    if CAPTION.match(line) or NOTE.match(line) or len(line.split()) > MAX_COLUMNS:
        return (plain(line),)
    cells: list[str] = []
    for chunk in re.split(r"\s{2,}(?![\s=→(])(?<![=→]\s\s)|\t", line.strip()):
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
    if len(rows[end - 1].cells) == 1 and is_heading(end - 2) and len(rows[end - 2].cells) > 1:
        end -= 1
    if not is_heading(end - 2):
        return end - 1, end
    upper, lower = rows[end - 2].cells, rows[end - 1].cells
    # Over a line that heads every column, a single cell is a title, unless it is a loss that spans some.
    is_title = len(upper) == 1 and len(lower) == width and not any(t.rule for t in _terms(upper[0], headings))
    return end - (1 if is_title else 2), end


def _terms(text: str, headings: Headings) -> tuple[Term, ...]:
    return headings.meaning(text) or ()


def _heading_rows(rows: list[Row], width: int, headings: Headings) -> list[Row]:
    if len(rows) == 2:
        stacks = _stacks(list(rows[0].cells), list(rows[1].cells), width, headings)
    else:
        stacks = [(cell,) for cell in rows[0].cells]
    if stacks and len(stacks) == width - 1 and not any(headings.is_leading(text) for text in stacks[0]):
        stacks.insert(0, ("",) * len(rows))
    if len(stacks) == width:
        return [
            Row(row.line, cells, True) for row, cells in zip(rows, zip(*stacks, strict=True), strict=True)
        ]
    if unknown := [
        cell for row in rows for cell in row.cells if not headings.meaning(cell) and not looks_numeric(cell)
    ]:
        raise Refusal(unknown_heading(unknown[0], headings))
    raise Refusal(
        f"Cannot tell from spaces alone how the headings stand over the {width} cells of the first row of "
        "numbers. Separate the cells with tabs or |, or put a dash in each empty cell."
    )


def _stacks(upper: list[str], lower: list[str], width: int, headings: Headings) -> list[tuple[str, ...]]:
    """Each column's two headings. The lower ones come in groups, one for each upper one that can head it."""
    is_setting = [any("setting" in term.keys for term in _terms(text, headings)) for text in lower]
    grouped = is_setting if any(is_setting) else [not headings.is_leading(text) for text in lower]
    groups = _groups([text for text, wanted in zip(lower, grouped, strict=True) if wanted])
    owners = [index for index, text in enumerate(upper) if groups and _can_head(text, groups[0][0], headings)]
    if len(owners) != len(groups):
        return []
    spans = {
        owner: [(upper[owner], text) for text in group] for owner, group in zip(owners, groups, strict=True)
    }
    if len(lower) == width and len(owners) == len(upper):
        paired = (stack for span in spans.values() for stack in span)
        return [next(paired) if wanted else ("", text) for text, wanted in zip(lower, grouped, strict=True)]
    alone = [text for text, wanted in zip(lower, grouped, strict=True) if not wanted]
    if alone != lower[: len(alone)]:
        return []
    stacks = [stack for index, text in enumerate(upper) for stack in spans.get(index, [(text, "")])]
    return [*(("", text) for text in alone), *stacks]


def _groups(texts: list[str]) -> list[list[str]]:
    """A group ends where a heading repeats."""
    groups: list[list[str]] = []
    for text in texts:
        if not groups or text in groups[-1]:
            groups.append([])
        groups[-1].append(text)
    return groups


def _can_head(upper: str, lower: str, headings: Headings) -> bool:
    above, below = _terms(upper, headings), _terms(lower, headings)
    if headings.is_leading(upper) or any(term.keys.get("quantity") in OF_THE_POPULATION for term in above):
        return False
    needed = {name for term in below for name in term.keys.get("setting", {})} & all_parameters(
        headings.definitions
    )
    losses = [term.keys["loss"] for term in above if "loss" in term.keys]
    return needed <= {name for loss in losses for name in parameters_of(loss, headings.definitions)}
