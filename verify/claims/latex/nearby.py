"""The formulas in a sentence that may be conditions on what it states."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from verify.claims.latex.atoms import MathAtom, split, unspaced
from verify.claims.latex.layout import atoms_of
from verify.claims.latex.manuscript import Mathematics
from verify.claims.latex.notation import symbol_atoms

_FULL_STOP = re.compile(r"[.!?](?=\s+[^a-z\s])")
_ABBREVIATED = re.compile(r"(?:\b(?:al|cf|vs|resp|viz|approx|pp?|eqs?|figs?|sec|thm)|\.[a-z]|\s[A-Z])$")
_NUMBERED = re.compile(r"\b[A-Z][a-z]{1,4}\.\s+[\W\d]")
_NEAR = 200
# What follows these words draws a conclusion, as in "which is small for Δ > 4".
_CONCLUDES = re.compile(
    r"\b(?:which\s+(?:is|equals|gives|tends|falls|grows)(?!(?:\s+\w+)?\s+(?:valid|true|exact|correct))"
    r"|hence|whence)\b"
)
# A formula such as $\Delta$ may have its value outside the dollars.
_SIGNS = {"<": "<", ">": ">", "≤": r"\le ", "<=": r"\le ", "≥": r"\ge ", ">=": r"\ge ", "≠": r"\ne "}
_VALUE = r"\s*(?P<sign>[<>]=|[=<>≤≥≠≡≈]|is|equals)\s*\+?(?P<value>-?\d*\.?\d+(?:/\d+)?)(?![\w%]|\.\d)"
_VALUE_IN_TEXT = re.compile(_VALUE)
_SYMBOLS = {"Δ": r"\Delta", "π₊": r"\pi_+", "p": "p"}
_ALL_IN_TEXT = re.compile(rf"(?<![^\s(])(?P<symbol>{'|'.join(_SYMBOLS)}){_VALUE}")


class Clause(NamedTuple):
    """`lead` is the words before its formula."""

    atoms: list[MathAtom]
    lead: str


class Nearby:
    """`extents` has the place of each formula in the text, and `breaks` that of each paragraph's end."""

    def __init__(self, text: str, extents: Mapping[Mathematics, range], breaks: Sequence[int]) -> None:
        self.text, self.extents = text, extents
        self._formulas = sorted(extents, key=lambda each: extents[each].start)
        self._starts = [extents[each].start for each in self._formulas]
        stops = (each.start() for each in _FULL_STOP.finditer(text))
        lasts = (each.start + len(text[each.start : each.stop].rstrip()) - 1 for each in extents.values())
        closing = (at for at in lasts if text[at : at + 1] == ".")
        self._ends = sorted({-1, *breaks, *closing, *filter(self._ends_a_sentence, stops), len(text)})

    def _ends_a_sentence(self, stop: int) -> bool:
        """In doubt it does not, since a longer sentence can only hold more conditions."""
        before = self.text[max(0, stop - _NEAR) : stop]
        word = before.rfind(" ") + 1 + stop - len(before)
        is_bracketed = before.rfind("(") > max(before.rfind(")"), before.rfind("]"))
        return not (is_bracketed or _ABBREVIATED.search(before[-8:]) or _NUMBERED.match(self.text, word))

    def around(self, own: Mathematics | range) -> list[Clause]:
        """Those of a formula's sentence, or of a number's, with the formula that the number is in."""
        if not (extent := own if isinstance(own, range) else self.extents.get(own)):
            return []
        last = extent.start + len(self.text[extent.start : extent.stop].rstrip()) - 1
        start, stop = (
            self._ends[bisect(self._ends, extent.start) - 1],
            self._ends[bisect(self._ends, last - 1)],
        )
        if conclusion := _CONCLUDES.search(self.text, last, stop):
            stop = conclusion.start()
        found: list[Clause] = []
        for formula in self._formulas[bisect(self._starts, start) : bisect(self._starts, stop)]:
            atoms = unspaced(atoms_of(formula.tokens)) if formula is not own else []
            if value := _VALUE_IN_TEXT.match(self.text, self.extents[formula].stop):
                atoms += symbol_atoms(_relation(value)) * bool(atoms)
            clauses = _clauses([atom for atom in atoms if atom.kind != "tag"])
            if formula.is_inline or last in self.extents[formula]:
                clauses += [each for part in _inner_parts(atoms) for each in _clauses(part)]
            elif len(clauses) > 1:
                continue
            found += [Clause(each, self._lead(start, self.extents[formula].start)) for each in clauses]
        for plain in _ALL_IN_TEXT.finditer(self.text, start + 1, stop):
            earlier = self._formulas[: bisect(self._starts, plain.start())][-1:]
            if not any(plain.start() in self.extents[formula] for formula in earlier):
                atoms = symbol_atoms(_SYMBOLS[plain["symbol"]] + _relation(plain))
                found.append(Clause(atoms, self._lead(start, plain.start())))
        return found

    def _lead(self, start: int, stop: int) -> str:
        return " ".join(self.text[max(start + 1, stop - _NEAR) : stop].split())


def _inner_parts(atoms: Sequence[MathAtom]) -> Iterator[list[MathAtom]]:
    """As in (Δ = 3), R(Δ = 3) and R|_{Δ = 3}."""
    for part in (part for atom in atoms for part in (*atom.parts, atom.sub) if part):
        yield list(part)
        yield from _inner_parts(part)


def _relation(found: re.Match[str]) -> str:
    return _SIGNS.get(found["sign"], "=") + found["value"]


def _clauses(atoms: list[MathAtom]) -> list[list[MathAtom]]:
    """Those of "Δ = 2, p = 5". A list shares its relation, as in "Δ = 1, 2" and "Δ, p > 1"."""
    clauses: list[list[MathAtom]] = []
    waiting: list[list[MathAtom]] = []
    for part in filter(None, split(atoms, ",", ";")):
        if places := [at for at, atom in enumerate(part) if atom.is_relation]:
            clauses += [part, *(each + part[places[0] :] for each in waiting)]
            waiting, lead = [], part[: places[-1] + 1]
        elif clauses and not any(atom.kind == "symbol" for atom in part):
            clauses.append(lead + part)
        else:
            waiting.append(part)
    return clauses + [lead + part for part in waiting if clauses]
