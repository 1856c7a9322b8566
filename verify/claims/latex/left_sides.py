"""The left side of a definition. It is not solved for, so it must be the very thing that is defined."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verify.claims.latex.atoms import MathAtom, key_of
from verify.claims.latex.equations import LatexEquation, as_written
from verify.claims.latex.notation import arguments_of, natural_symbol, symbol_atoms
from verify.model.place import refusal_at

_DERIVATIVES = (r"\dot{", r"\ddot{")


class LeftSide(NamedTuple):
    symbol: list[MathAtom]
    arguments: list[str]


def left_side(equation: LatexEquation, name: str, symbols: Mapping[str, str]) -> LeftSide:
    """`name` is that of the loss or the abbreviation, and `symbols` the author's notation."""
    left = equation.members[0]
    arguments = arguments_of(left)
    symbol, keys = left[:-1] if arguments else left, list(map(key_of, arguments))
    are_plain = not arguments or (
        left[-1].text in ("(", "[", r"\{") and all(map(_is_symbol, arguments)) and len({*keys}) == len(keys)
    )
    if not (are_plain and (_is_symbol(symbol) or _is_called(symbol, name, symbols))):
        raise refusal_at(
            equation.place,
            f"The left side '{as_written(left):.80}' is not one symbol with plain arguments, as c and "
            f"\\ell(u) are. Solve it for {name}, and type that as `latex`.",
        )
    return LeftSide(symbol, keys)


def _is_symbol(atoms: Sequence[MathAtom]) -> bool:
    """Stars and words are the only superscripts that cannot be a power or a derivative."""
    if len(atoms) != 1 or atoms[0].kind not in ("symbol", "word") or atoms[0].text.startswith(_DERIVATIVES):
        return False
    return all(mark.is_sign("*", r"\dagger") or mark.kind == "word" for mark in atoms[0].sup)


def _is_called(atoms: Sequence[MathAtom], name: str, symbols: Mapping[str, str]) -> bool:
    """The name stands for all of it, as sigma2 does for \\sigma^2, and not for a letter in it."""
    if not atoms or any(atom.kind == "sign" for atom in atoms):
        return False
    if natural_symbol(name) in {key_of([atom.without_superscript]) for atom in atoms}:
        return False
    key = key_of(atoms)
    entries = (key_of(symbol_atoms(latex)) for latex, meaning in symbols.items() if meaning == name)
    return re.sub(r"[\\_^{}]", "", key) == name.replace("_", "") or key in entries
