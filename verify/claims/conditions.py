"""A claim must stay within the conditions that are printed with its formula or its number."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

from derivations.errors import Refusal
from derivations.settings import SETTINGS, setting_key, value_of
from derivations.syntax import Node, canonical_name
from verify.claims.latex.atoms import MathAtom, key_of, split
from verify.claims.latex.commands import FUNCTION_WORDS, OTHER_RELATIONS, RELATIONS
from verify.claims.latex.equations import as_written
from verify.claims.latex.notation import Notation
from verify.claims.latex.translation import Translation
from verify.claims.remarks import CONSTANTS, UNKNOWN, names_in
from verify.language.abbreviations import is_quantity
from verify.language.names import CONSTANT_NAMES, NUMBERS
from verify.model.place import refusal_at

# Where an interval is tried, as the odds of the distances from its two ends.
_ODDS = ("1", "2", "1/2", "10", "1/10", "1000", "1/1000", "1e12", "1e-12")
_MOST_POINTS, _INFINITY = 1000, "1e100"
_AS_EQUAL = (r"\to", r"\rightarrow", r"\longrightarrow", r"\approx", r"\simeq")
_UNREAD = "which may be a condition and is not read. Explain its symbols in [notation]"


def require_within(
    conditions: Sequence[Sequence[MathAtom]],
    notation: Notation,
    scope: Mapping[str, Any],
    mentioned: Collection[str] = (),
    any_suffices: bool = False,
) -> None:
    """`scope` has the claim's values, lists and intervals; the settings that are `mentioned` are free.

    A sentence may go through several cases, so there `any_suffices` among conditions on the same names.
    """
    objections: dict[Any, list[tuple[list[MathAtom], str]]] = {}
    notation = notation.with_usual_symbols() if conditions else notation
    for index, atoms in enumerate(map(_bare, conditions)):
        tree = _read(atoms, notation)
        names = _variables(tree) if tree else _bounded(atoms, notation)
        ranges = {name: _range(name, scope, mentioned) for name in sorted(names)}
        # A definition, or Δ > 0, holds everywhere and so picks no case.
        if not names or None in ranges.values() or (tree and not _objection(tree, _widest(names))):
            continue
        objection = _objection(tree, ranges) if tree else _UNREAD
        objections.setdefault(tuple(ranges) if any_suffices else index, []).append((atoms, objection))
    for group in objections.values():
        if all(objection for _, objection in group):
            atoms, objection = group[0]
            raise refusal_at(
                atoms[0].token.place,
                f"The text says '{' '.join(as_written(atoms).split()):.80}', {objection}, "
                "or type the claim as `latex` or `printed`.",
            )


def _bare(atoms: Sequence[MathAtom]) -> list[MathAtom]:
    """Without the words and the punctuation around it."""
    atoms = [each for atom in atoms for each in (atom.parts[0] if atom.kind == "tag" else [atom])]
    inner = [at for at, atom in enumerate(atoms) if not _is_prose(atom)]
    return atoms[inner[0] : inner[-1] + 1] if any(atom.is_relation for atom in atoms) else []


def _read(atoms: Sequence[MathAtom], notation: Notation) -> Node | None:
    """With the abbreviations written out. To tend to a value, or be near it, asks for that value."""
    atoms = [replace(atom, text="=") if atom.is_sign(*_AS_EQUAL) else atom for atom in atoms]
    reader = Translation(notation)
    with suppress(Refusal, RecursionError):
        tree = reader.condition(atoms, atoms[0]) if atoms else None
        if tree and not reader.faults:
            is_prior = key_of(atoms[:2]).startswith(r"\pi") and atoms[1].is_relation and not _variables(tree)
            return notation.expanded(tree.substitute({"pi": Node("name", "prior")}) if is_prior else tree)
    return None


def _variables(tree: Node) -> set[str]:
    names = {part.label for part in tree.walk() if part.kind == "name" or is_quantity(part)}
    return names - {*CONSTANT_NAMES, "inf", "True"}


def _bounded(atoms: Sequence[MathAtom], notation: Notation) -> set[str]:
    """The names on the left of what cannot be read, unless it defines them, as Δ = ‖μ‖ does."""
    left, *others = (
        {*names_in(side, notation)} - CONSTANTS for side in split(atoms, *RELATIONS, *OTHER_RELATIONS)
    )
    if atoms and atoms[0].text == r"\pi" and left == {UNKNOWN}:
        left = {"prior"}
    is_definition = any(others) and any(atom.is_sign("=") for atom in atoms)
    is_any = bool(atoms) and atoms[-1].text in (r"\mathbb{R}", r"\mathbb{N}")
    return set() if is_definition or is_any else left or next(iter(others), set())


def _is_prose(atom: MathAtom) -> bool:
    if atom.kind == "word":
        return atom.text not in FUNCTION_WORDS
    return atom.is_sign(*",;.:&", r"\quad", r"\forall")


def _range(name: str, scope: Mapping[str, Any], mentioned: Collection[str]) -> Any:
    """A value, a list or an interval; None if the claim does not tell."""
    key = NUMBERS.get(name, name)
    given = {setting_key(canonical_name(each)): value for each, value in scope.items()}
    if key not in SETTINGS or given.get(key, "any") != "any":
        return given.get(key)
    if any(_decides(other, key) or _decides(key, other) for other in given.keys() & SETTINGS):
        return None
    is_free = key in given or key == "delta" or name in mentioned
    return SETTINGS[key].usual or SETTINGS[key].range if is_free else value_of(key, given)


def _decides(key: str, other: str) -> bool:
    return other in SETTINGS[key].excludes or (key, other) in (("mu_pos", "p"), ("components", "p"))


def _widest(names: Collection[str]) -> dict[str, str]:
    return {name: SETTINGS[NUMBERS[name]].range if name in NUMBERS else "(-inf, inf)" for name in names}


def _objection(condition: Node, ranges: Mapping[str, Any]) -> str:
    """Nothing, if the condition holds wherever it is tried on the ranges."""
    from derivations.scalar import decimal_text

    objection = _UNREAD
    with suppress(Refusal):
        for values in islice(product(*(_values(*each) for each in ranges.items())), _MOST_POINTS):
            point = dict(zip(ranges, values, strict=True))
            with suppress(Refusal):
                if (truth := _truth(condition, point)).is_Atom and not truth:
                    at = ", ".join(f"{name} = {decimal_text(value)}" for name, value in point.items())
                    return f"but the claim would be judged at {at}. State it in `over` or `setting`"
                objection = "" if truth.is_Atom else objection
    return objection


def _truth(condition: Node, point: Mapping[str, Any]) -> Any:
    """A value beyond all that are typed stands for infinity, which a formula may not hold."""
    from derivations.scalar import ScalarReader, exact

    huge = exact(_INFINITY)
    finite = {name: max(-huge, min(huge, value)) for name, value in point.items()}
    return ScalarReader(finite | {"inf": huge}).condition(condition)


def _values(name: str, given: Any) -> list[Any]:
    from derivations.interval import Interval
    from derivations.scalar import exact

    if isinstance(given, list | tuple):
        return [exact(each) for each in given]
    if not (isinstance(given, str) and "," in given):
        return [exact(given)]
    interval = Interval.parse(given)
    inner = interval.interior(name)
    (place,) = inner.free_symbols
    odds = [exact(each) for each in _ODDS]
    values = [inner.subs(place, each) for each in odds + [-each for each in odds if not place.is_positive]]
    values = [end for end in (interval.lower, interval.upper) if end.is_finite] + values
    values = [value // 1 if name == "p" else value for value in values]
    return [value for value in values if value in interval]
