"""Places two lines of headings over their columns by what they mean, where spaces leave no other clue."""

from collections.abc import Sequence

from derivations.errors import Refusal
from derivations.quantities import OF_THE_POPULATION
from verify.claims.tables.columns import unknown_heading
from verify.claims.tables.grid import Row
from verify.claims.tables.headings import Headings, HeadingTerm
from verify.claims.tables.numbers import looks_numeric
from verify.language.names import all_parameters, parameters_of

# More pieces than this on a line make a sentence.
_MAX_WRAPPED = 40
_WAY_OUT = "Separate the cells with tabs or |"


def _pieces(cells: Sequence[str], headings: Headings) -> list[str]:
    return [piece for cell in cells for piece in ([cell] if headings.meaning(cell) else cell.split())]


def completions(upper: Sequence[str], lower: Sequence[str], headings: Headings) -> dict[int, list[int]]:
    """For each piece above that is half of a heading, as "Smooth" is, the pieces below that complete it."""
    above, below = _pieces(upper, headings), _pieces(lower, headings)
    if max(len(above), len(below)) > _MAX_WRAPPED:
        return {}

    def is_split(first: str, second: str) -> bool:
        return bool(headings.single(f"{first} {second}")) and not (
            headings.meaning(first) and headings.meaning(second)
        )

    found = {
        i: [j for j, second in enumerate(below) if is_split(first, second)] for i, first in enumerate(above)
    }
    return {index: ends for index, ends in found.items() if ends}


def _unwrapped(upper: Row, lower: Row, headings: Headings) -> list[Row]:
    """Each wrapped heading joins the line that has the other columns' headings."""
    if not (found := completions(upper.cells, lower.cells, headings)):
        return [upper, lower]
    above, below = _pieces(upper.cells, headings), _pieces(lower.cells, headings)
    ends = sorted({end for candidates in found.values() for end in candidates})
    if len(ends) != len(found) or any(
        end not in found[start] for start, end in zip(found, ends, strict=True)
    ):
        unsure = above[max(found, key=lambda start: len(found[start]))]
        raise Refusal(f"Cannot tell from spaces alone which column {unsure!r} stands over. {_WAY_OUT}.")
    others = [text for index, text in enumerate(below) if index not in ends]
    hangs = all(headings.is_leading(text) or _is_setting(text, headings) for text in others)
    for start, end in zip(found, ends, strict=True):
        whole = f"{above[start]} {below[end]}"
        above[start], below[end] = (whole, "") if hangs else ("", whole)
    rows = Row(upper.line, tuple(filter(None, above))), Row(lower.line, tuple(filter(None, below)))
    return [row for row in rows if row.cells]


def _is_setting(text: str, headings: Headings) -> bool:
    return any("setting" in term.keys for term in _terms(text, headings))


def _terms(text: str, headings: Headings) -> tuple[HeadingTerm, ...]:
    return headings.meaning(text) or ()


def placed_headings(rows: list[Row], width: int, headings: Headings) -> list[Row]:
    """One or two lines of headings, with a cell in each for each of the `width` columns."""
    if len(rows) == 2:
        rows = _unwrapped(rows[0], rows[1], headings)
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
        f"numbers. {_WAY_OUT}, or put a dash in each empty cell."
    )


def _stacks(upper: list[str], lower: list[str], width: int, headings: Headings) -> list[tuple[str, ...]]:
    """Each column's two headings. The lower ones come in groups, one for each upper one that can head it."""
    is_setting = [_is_setting(text, headings) for text in lower]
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
