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
_VALUE_IN_TEXT = re.compile(r"\s*([=<>]|is|equals)\s*(-?\d*\.?\d+(?:/\d+)?)(?![\w%]|\.\d)")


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
                atoms += symbol_atoms(f"{'=' if value[1].isalpha() else value[1]}{value[2]}") * bool(atoms)
            clauses = _clauses([atom for atom in atoms if atom.kind != "tag"])
            if last in self.extents[formula]:
                clauses += [each for part in _arguments(atoms) for each in _clauses(part)]
            elif not formula.is_inline and len(clauses) > 1:
                continue
            begins = self.extents[formula].start
            lead = " ".join(self.text[max(start + 1, begins - _NEAR) : begins].split())
            found += [Clause(each, lead) for each in clauses]
        return found


def _arguments(atoms: Sequence[MathAtom]) -> Iterator[list[MathAtom]]:
    """As in R(Δ = 3) and R|_{Δ = 3}."""
    for atom in atoms:
        yield from (list(part) for part in (*atom.parts, atom.sub))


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
