"""The conditions that are printed with a formula or a number, as premises of its claim."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from derivations.errors import Refusal
from derivations.quantities import QUANTITIES
from derivations.syntax import Node
from verify.claims.latex.atoms import MathAtom, key_of, split
from verify.claims.latex.commands import FUNCTION_WORDS, OTHER_RELATIONS, RELATIONS
from verify.claims.latex.equations import as_written
from verify.claims.latex.nearby import Clause
from verify.claims.latex.notation import Notation
from verify.claims.latex.translation import Translation
from verify.claims.remarks import CONSTANTS, UNKNOWN, names_in
from verify.model.claim import Premise

_ARROWS = (r"\to", r"\rightarrow", r"\longrightarrow")
_AS_EQUAL = (*_ARROWS, r"\approx", r"\simeq")
_SPACE = re.compile(r"\\mathbb\{R\}(?:\^(?![+-]|\{?\*).*)?")
_SUPPOSES = re.compile(
    r"\b(?:if|when(?:ever)?|provided|assum\w+|suppos\w+|as long as)(?: that)?$", re.IGNORECASE
)
_EXCLUDES = re.compile(
    r"\b(?:unless|except|(?:all|any|every)[^,;]* but|not|other than|apart from|away from)"
    r"(?: \w+)?(?: [^,;]* (?:and|or))?$",
    re.IGNORECASE,
)


def premises_of(
    beside: Iterable[Sequence[MathAtom]], in_text: Iterable[Clause], notation: Notation
) -> tuple[Premise, ...]:
    clauses = [*((atoms, None) for atoms in beside), *in_text]
    notation = notation.with_usual_symbols() if clauses else notation
    return tuple(each for atoms, lead in clauses for each in _premise(_bare(atoms), lead, notation))


def _premise(atoms: list[MathAtom], lead: str | None, notation: Notation) -> Iterator[Premise]:
    """`lead` is the words before a formula in the text."""
    if not atoms:
        return
    tree = _read(atoms, notation) or _read(_ends_of_chain(atoms), notation)
    names = notation.written_out(tree.names()) - CONSTANTS - {"True"} if tree else _bounded(atoms, notation)
    # The text's other formulas about derived quantities are results of their own.
    is_result = lead is not None and names & QUANTITIES.keys() and not _SUPPOSES.search(lead)
    if names and not is_result:
        holds = "" if tree is None else f"not ({tree})" if _EXCLUDES.search(lead or "") else str(tree)
        text = " ".join(as_written(atoms).split())
        yield Premise(
            text,
            atoms[0].token.place,
            tuple(sorted(names)),
            holds,
            is_in_text=lead is not None,
            is_limit=any(atom.is_sign(*_ARROWS) for atom in atoms),
        )


def _bare(atoms: Sequence[MathAtom]) -> list[MathAtom]:
    """Without the words and the punctuation around it."""
    atoms = [each for atom in atoms for each in (atom.parts[0] if atom.kind == "tag" else [atom])]
    sides = [at + step for at, atom in enumerate(atoms) if atom.is_relation for step in (-1, 1)]
    inner = [at for at, atom in enumerate(atoms) if at in sides or not _is_prose(atom)]
    return atoms[inner[0] : inner[-1] + 1] if sides else []


def _is_prose(atom: MathAtom) -> bool:
    if atom.kind == "word":
        return atom.text not in FUNCTION_WORDS
    return atom.is_sign(*",;.:&", r"\quad", r"\forall")


def _ends_of_chain(atoms: list[MathAtom]) -> list[MathAtom]:
    """Δ = 3, for Δ = ‖μ‖ = 3."""
    places = [at for at, atom in enumerate(atoms) if atom.is_relation]
    is_chain = len(places) > 1 and all(atoms[at].is_sign("=") for at in places[:-1])
    return atoms[: places[0]] + atoms[places[-1] :] if is_chain else []


def _read(atoms: Sequence[MathAtom], notation: Notation) -> Node | None:
    """To tend to a value, or be near it, asks for that value."""
    if len(atoms) > 2 and atoms[-3].is_sign(*_ARROWS) and key_of(atoms[-2:]) in ("+0", "-0"):
        return None  # from one side
    atoms = [replace(atom, text="=") if atom.is_sign(*_AS_EQUAL) else atom for atom in atoms]
    reader = Translation(notation)
    with suppress(Refusal, RecursionError):
        tree = reader.condition(atoms, atoms[0]) if atoms else None
        if tree and not reader.faults:
            is_prior = key_of(atoms[:1]) == r"\pi" and atoms[1].is_relation and tree.names() == {"pi"}
            return tree.substitute({"pi": Node("name", "prior")}) if is_prior else tree
    return None


def _bounded(atoms: Sequence[MathAtom], notation: Notation) -> set[str]:
    """The known names in what cannot be read, unless it only defines one, as Δ = ‖μ‖ does."""
    sides = [{*names_in(side, notation)} - CONSTANTS for side in split(atoms, *RELATIONS, *OTHER_RELATIONS)]
    if atoms[0].text == r"\pi" and sides[0] == {UNKNOWN}:
        sides[0] = {"prior"}
    is_definition = all(sides) and all(atom.text == "=" for atom in atoms if atom.is_relation)
    # A multiple such as Δ = 3σ gives a value, in units that we do not know.
    is_definition &= all(atom.kind != "number" for atom in split(atoms, "=")[-1][:1])
    space = key_of(atoms[-1:])
    is_any = _SPACE.fullmatch(space) or (space == r"\mathbb{N}" and sides[0] <= {"n", "p"})
    is_any = is_any or (space in (r"\mathbb{R}_+", r"\mathbb{R}^+") and sides[0] == {"Delta"})
    plain = (side for side in sides if UNKNOWN not in side)
    return set() if is_definition or is_any else set().union(*plain)
