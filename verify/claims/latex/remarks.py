"""The conditions beside a formula. None is read, so the claim must state each in its scope."""

from collections.abc import Collection, Iterator, Sequence

from derivations.quantities import QUANTITIES
from derivations.syntax import parse
from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.conventions import usual_meaning
from verify.claims.latex.equations import LatexEquation, as_written
from verify.claims.latex.notation import Notation
from verify.language.names import ARRAYS, NUMBERS
from verify.model.place import refusal_at


def require_stated(equation: LatexEquation, notation: Notation, scoped: Collection[str]) -> None:
    """Of a claim, whose `over`, `setting` and `limit` have the names `scoped`."""
    for remark in (*equation.remarks, *(each for each in equation.beside if _fixes(each, notation))):
        keys = {NUMBERS[name] for name in _names(remark, notation) if name in NUMBERS}
        # The means fix Δ and p.
        keys -= {"delta", "p"} if {"mu_pos", "components"} & {*scoped} else set()
        if not scoped or keys - {*scoped}:
            _refuse(equation, remark, "State it in `over` or `setting`.")


def require_none(equation: LatexEquation, notation: Notation, has_parameters: bool | None = None) -> None:
    """Of a definition. A loss may state its conditions as the ranges of its parameters."""
    values = [each for each in equation.beside if each[-1].kind == "number" and _fixes(each, notation)]
    for remark in () if has_parameters else (*equation.remarks, *values):
        is_loss = has_parameters is not None
        _refuse(
            equation,
            remark,
            "State it in `parameters`." if is_loss else "Type the formula alone, as `latex`.",
        )


def _refuse(equation: LatexEquation, remark: Sequence[MathAtom], advice: str) -> None:
    shown = " ".join(as_written(remark).split())
    raise refusal_at(equation.place, f"The display adds '{shown:.80}', which is not read. {advice}")


def _fixes(statement: list[MathAtom], notation: Notation) -> bool:
    """Its left side has a setting or a variable, as in Δ = 2, and nothing that is derived or unknown."""
    names = set(_names(LatexEquation(statement).members[0], notation))
    is_derived = "" in names or names & {*QUANTITIES, *notation.abbreviations}
    return not is_derived and bool(names & {*NUMBERS, *ARRAYS, *notation.own})


def _names(atoms: Sequence[MathAtom], notation: Notation) -> Iterator[str]:
    """Those that its symbols stand for, or usually do. An unknown symbol's is empty."""
    for index, atom in enumerate(atoms):
        if atom.kind in ("symbol", "word"):
            key = key_of([atom.without_superscript])
            usual = "kappa" if key == r"\kappa" else usual_meaning(key)
            if match := notation.match(atoms[index:]):
                yield from match.entry.value.names()
            else:
                yield from parse(usual).names() if usual else [""]
        for part in atom.parts:
            yield from _names(part, notation)
