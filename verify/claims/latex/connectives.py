"""Where ∧, ∨ and a comma join two conditions, and where they stand within a member of one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.claims.latex.atoms import MathAtom

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

_WORDS = {r"\wedge": "and", r"\vee": "or"}
_DIRECTIONS = {"<": 1, r"\le": 1, ">": -1, r"\ge": -1}


def in_words(reader: "Translation", atoms: Sequence[MathAtom]) -> list[MathAtom]:
    """With each ∧ and ∨ that joins conditions as its word. The others are minima and maxima."""
    result = list(atoms)
    for index, atom in enumerate(atoms):
        if not atom.is_sign(",", *_WORDS):
            continue
        (left, before), (right, after) = _operand(atoms[:index][::-1]), _operand(atoms[index + 1 :])
        if not (before and after):
            continue
        is_chain = _DIRECTIONS.get(before, 0) * _DIRECTIONS.get(after, 0) >= 0
        if atom.text in _WORDS:
            result[index] = replace(atom, kind="word", text=_WORDS[atom.text])
            if is_chain:
                advice = f"Write the word '{_WORDS[atom.text]}', or put the two terms in brackets."
                reader.refuse(atoms, f"In {{}}, {atom.text} may join two conditions or two terms. {advice}")
        elif is_chain and {before, after} <= _DIRECTIONS.keys() and _has_symbol(left) and _has_symbol(right):
            reader.refuse(atoms, "In {}, the bounds may hold for one term each or for both. Write 'and'.")
    return result


def _operand(atoms: Sequence[MathAtom]) -> tuple[Sequence[MathAtom], str]:
    """What stands before the first relation, and that relation; nothing, if the condition ends first."""
    for index, atom in enumerate(atoms):
        if atom.is_relation:
            return atoms[:index], atom.text
        if atom.is_sign(",") or (atom.kind == "word" and atom.text in _WORDS.values()):
            break
    return (), ""


def _has_symbol(atoms: Sequence[MathAtom]) -> bool:
    return any(atom.kind == "symbol" or any(map(_has_symbol, atom.parts)) for atom in atoms)
