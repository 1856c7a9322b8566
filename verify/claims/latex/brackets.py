"""Pairs a formula's delimiters. One without a partner stays a sign, which the translation refuses."""

from dataclasses import replace

from verify.claims.latex.atoms import MathAtom, unspaced
from verify.claims.latex.commands import BARS, OPENING

_CLOSING = frozenset(OPENING.values())


def nested(atoms: list[MathAtom]) -> list[MathAtom]:
    if len(atoms) < 2:
        return atoms
    # The first list is the result, and each other starts with a delimiter that is still open.
    levels: list[list[MathAtom]] = [[]]

    def give_up() -> None:
        unclosed = levels.pop()
        levels[-1] += unclosed

    def is_in_bars() -> bool:
        return len(levels) > 1 and levels[-1][0].text in BARS

    for atom in _with_double_bars(atoms):
        if atom.kind != "sign":
            levels[-1].append(atom)
        elif atom.text in OPENING or (atom.text in BARS and not _closes(atom, levels)):
            levels.append([atom])
        elif atom.text in _CLOSING or atom.text in BARS:
            while atom.text in _CLOSING and is_in_bars():
                give_up()
            if len(levels) == 1:
                levels[0].append(atom)
            else:
                opening, *inside = levels.pop()
                levels[-1] += _bracket(opening, inside, atom)
        else:
            while atom.text == "=" and is_in_bars():
                give_up()
            levels[-1].append(atom)
    while len(levels) > 1:
        give_up()
    return levels[0]


def _closes(bar: MathAtom, levels: list[list[MathAtom]]) -> bool:
    if bar.side:
        return bar.side == "r"
    opening, previous = (levels[-1][0], levels[-1][-1]) if len(levels) > 1 else (None, None)
    return bool(
        opening and previous and opening.text == bar.text and not opening.side and previous.kind != "sign"
    )


def _bracket(opening: MathAtom, inside: list[MathAtom], closing: MathAtom) -> list[MathAtom]:
    if opening.has_scripts:
        return [opening, *inside, closing]
    content = unspaced(inside)
    bracket = MathAtom(
        "bracket",
        opening.text,
        opening.token,
        opening.start,
        closing.end,
        [content],
        closing.sub,
        closing.sup,
    )
    bracket.closing, bracket.side = closing.text, opening.side
    return [bracket, *(atom for atom in inside if atom.kind == "tag")]


def _with_double_bars(atoms: list[MathAtom]) -> list[MathAtom]:
    """||x|| is a norm, if every single bar has such a twin."""
    bars = [index for index, atom in enumerate(atoms) if atom.text == "|" and atom.kind == "sign"]
    firsts, seconds = bars[::2], bars[1::2]
    if not bars or len(bars) % 4 or [index + 1 for index in firsts] != seconds:
        return atoms
    if any(atoms[index].has_scripts for index in firsts) or any(atoms[index].side for index in bars):
        return atoms
    doubled = {index: replace(atoms[index], text=r"\|", start=atoms[index - 1].start) for index in seconds}
    return [doubled.get(index, atom) for index, atom in enumerate(atoms) if index + 1 not in doubled]
