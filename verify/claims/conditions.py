"""A claim must stay within the conditions that are printed with its formula or its number."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from derivations.errors import Refusal
from derivations.settings import SETTINGS, setting_key, value_of
from derivations.syntax import Node, canonical_name
from verify.claims.latex.atoms import MathAtom
from verify.claims.latex.commands import FUNCTION_WORDS
from verify.claims.latex.equations import as_written
from verify.claims.latex.notation import Notation
from verify.claims.latex.translation import Translation
from verify.language.names import CONSTANT_NAMES, NUMBERS
from verify.model.place import refusal_at

# Where an interval is tried, as the odds of the distances from its two ends.
_ODDS = ("1", "2", "1/2", "10", "1/10", "1000", "1/1000", "1e12", "1e-12")
_MOST_POINTS = 1000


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
    breaches: dict[Any, list[tuple[Sequence[MathAtom], str]]] = {}
    notation = notation.with_usual_symbols() if conditions else notation
    for index, atoms in enumerate(conditions):
        if tree := _read(atoms, notation):
            names = sorted(tree.names() - {*CONSTANT_NAMES})
            ranges = {name: _range(name, scope, mentioned) for name in names}
            # A definition, or Δ > 0, holds everywhere and so picks no case.
            if None not in ranges.values() and _breach(tree, {name: _widest(name) for name in names}):
                group = breaches.setdefault(tuple(names) if any_suffices else index, [])
                group.append((atoms, _breach(tree, ranges)))
    for group in breaches.values():
        if all(point for _, point in group):
            atoms, point = group[0]
            raise refusal_at(
                atoms[0].token.place,
                f"The text says '{' '.join(as_written(atoms).split()):.80}', but the claim would be judged "
                f"at {point}. State it in `over` or `setting`, or type the claim as `latex` or `printed`.",
            )


def _read(atoms: Sequence[MathAtom], notation: Notation) -> Node | None:
    """Without the words and the punctuation around it, and with the abbreviations written out."""
    atoms = [each for atom in atoms for each in (atom.parts[0] if atom.kind == "tag" else [atom])]
    inner = [at for at, atom in enumerate(atoms) if not _is_prose(atom)]
    if not any(atom.is_relation for atom in atoms):
        return None
    reader = Translation(notation)
    with suppress(Refusal, RecursionError):
        tree = reader.condition(atoms[inner[0] : inner[-1] + 1], atoms[0])
        return None if reader.faults else notation.expanded(tree)
    return None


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


def _widest(name: str) -> str:
    return SETTINGS[NUMBERS[name]].range if name in NUMBERS else "(-inf, inf)"


def _breach(condition: Node, ranges: Mapping[str, Any]) -> str:
    """A point of the ranges at which the condition fails; nothing, if none is found."""
    from derivations.scalar import ScalarReader, decimal_text

    with suppress(Refusal):
        for values in islice(product(*(_values(*each) for each in ranges.items())), _MOST_POINTS):
            point = dict(zip(ranges, values, strict=True))
            with suppress(Refusal):
                if (truth := ScalarReader(point).condition(condition)).is_Atom and not truth:
                    return ", ".join(f"{name} = {decimal_text(value)}" for name, value in point.items())
    return ""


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
