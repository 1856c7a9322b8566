"""What a subscript or a superscript does: a power, a transpose, a positive part, or another symbol."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derivations.syntax import Node
from verify.claims.latex import arrays
from verify.claims.latex.atoms import MARKS, MathAtom, key_of, split

if TYPE_CHECKING:
    from verify.claims.latex.translation import Translation

ZERO, ONE = Node("number", "0"), Node("number", "1")
_MINUS_ONE = Node("negative", "", (ONE,))
ROUND = ("(", "[", r"\{")


def call(name: str, *arguments: Node) -> Node:
    return Node("call", name, arguments)


def is_label(superscript: Sequence[MathAtom]) -> bool:
    """It makes another symbol, as in a^*, x^+ and w^{(1)}."""
    if len(superscript) == 1 and superscript[0].text == "(" and superscript[0].kind == "bracket":
        return len(superscript[0].parts[0]) == 1 and not superscript[0].has_scripts
    return any(atom.is_sign("*", r"\dagger") for atom in (*superscript[:1], *superscript[-1:])) or (
        len(superscript) == 1 and superscript[0].is_sign("+", "-")
    )


def unknown(reader: "Translation", atom: MathAtom, rest: deque[MathAtom], with_primes: bool = False) -> Node:
    """Names the symbol without its power, and reads on, so that one run finds every unknown one."""
    own = [mark for mark in atom.sup if mark.is_sign("*", r"\dagger", *[r"\prime"] * with_primes)]
    own = own or list(atom.sup if is_label(atom.sup) else [])
    key = key_of([replace(atom, sup=own)])
    if atom.bold and (atom.kind == "number" or reader.notation.knows(key)):
        key = rf"\mathbf{{{atom.text}}}{key.removeprefix(atom.text)}"
    node = reader.refuse([atom], f"The symbol '{key}' is unknown. Give it an entry in [notation].", key)
    if not own and atom.sup and not atom.sup[-1].is_sign(*MARKS) and key_of(atom.sup) != "T":
        reader.expression(atom.sup, atom)
    if rest and rest[0].kind == "bracket" and len(split(rest[0].parts[0], ",", ";")) > 1:
        reader.listed(rest.popleft().parts[0], atom)
    return node


def scripted(reader: "Translation", node: Node, atom: MathAtom) -> Node:
    sub, sup = key_of(atom.sub), atom.sup
    is_round = atom.kind == "bracket" and atom.text in ROUND
    if is_round and (sub == "+" or (not sub and key_of(sup) == "+")):
        node, sup = call("Max", ZERO, node), sup if sub else []
    elif sub and not (atom.text == r"\|" and sub in ("2", "F")):
        return reader.refuse(
            [atom], "Cannot read the subscript of {}. Give the whole an entry in [notation]."
        )
    return raised(reader, node, sup, atom)


def raised(
    reader: "Translation", node: Node, sup: Sequence[MathAtom], atom: MathAtom, is_symbol: bool = False
) -> Node:
    if not sup:
        return node
    shape, last = reader.shape(node), sup[-1]
    is_letter = last.text in ("T", "t") and not last.has_scripts and key_of(sup[:-1]) in ("", "-")
    could_be_power = (
        is_letter and (reader.notation.knows(last.text) or last.text in reader.bound) and not last.upright
    )
    if could_be_power and shape in ("unknown", "matrix"):
        return reader.refuse(
            [atom],
            "{} may be a power or a transpose. Write \\top for a transpose, or ^{1\\cdot T} for a power.",
        )
    if last.is_sign(r"\prime", r"\top") or (is_letter and (shape != "number" or last.upright)):
        if last.text == r"\prime" and (shape == "number" or (len(sup) > 1 and sup[-2].is_sign(r"\prime"))):
            if is_symbol:
                return unknown(reader, atom, deque(), with_primes=True)
            return reader.refuse([atom], "In {}, a prime on a number may be a derivative.")
        inner = call("inv", node) if key_of(sup[:-1]) == "-" else raised(reader, node, sup[:-1], atom)
        return arrays.transposed(reader, inner)
    if node.kind == "list" and len(node.children) == 1:
        return reader.refuse([atom], "Cannot read {}. A column is written (a, b)' or as a matrix.")
    exponent = reader.expression(sup, atom)
    if node == Node("name", "e") and "e" not in {*reader.notation.own, *reader.bound.values()}:
        return call("exp", exponent)
    return (
        call("inv", node)
        if exponent == _MINUS_ONE and shape == "matrix"
        else Node("binary", "^", (node, exponent))
    )
