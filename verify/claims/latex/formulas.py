"""An equation's members as formulas of the plain language, or else all that stands in the way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from derivations.errors import BadExpression
from derivations.quantities import QUANTITIES
from derivations.syntax import Node, parse
from verify.claims.latex.atoms import MathAtom
from verify.claims.latex.equations import LatexEquation
from verify.claims.latex.notation import FUNCTION_NAMES, Notation
from verify.claims.latex.translation import UNREAD, Fault, Translation, WrittenPart

# The reader writes the language's other functions by itself, as exp for e^x, and means the language's.
_REDEFINABLE = "Phi phi rho sigmoid softplus erf erfc sinh cosh tanh log1p expm1 log2 log10 chi2_cdf"
_RESERVED = (FUNCTION_NAMES | {"Piecewise", "integral", "eye"}) - {*_REDEFINABLE.split()}


class ReadFormula(NamedTuple):
    """`tree` and its `text` mean nothing if there are `faults`."""

    tree: Node
    faults: list[Fault]
    text: str = "0"


def read_formula(
    equation: LatexEquation,
    members: Sequence[int],
    notation: Notation,
    bound: Mapping[str, str] | None = None,
    spans: dict[int, WrittenPart] | None = None,
) -> ReadFormula:
    """One member is a formula, and two are an equation. With none, the whole is a condition."""
    if equation.fault:
        return ReadFormula(UNREAD, [Fault(equation.place, equation.fault)])
    reader, first = Translation(notation, bound, spans), equation.atoms[0]
    try:
        sides = tuple(reader.expression(equation.members[index], first) for index in members)
        if len(sides) == 1:
            tree = sides[0]
        else:
            tree = Node("compare", "==", sides) if sides else reader.condition(equation.atoms, first)
        for remark in equation.remarks if len(sides) != 1 else ():
            if _may_be_asserted(remark, notation):
                reader.refuse(remark, "{} may be a condition or a second claim. Make a claim of each part.")
        called = {part.label for part in tree.walk() if part.kind == "call"}
        for name in sorted(called & _RESERVED & notation.abbreviations):
            reader.refuse([first], f"{name} may be the language's function or yours. Rename it in [define].")
        if not reader.faults:
            parse(text := str(tree))
            return ReadFormula(tree, [], text)
    except (RecursionError, BadExpression) as error:
        message = (
            str(error)
            if isinstance(error, BadExpression)
            else "The formula is too long, or nests too deeply."
        )
        return ReadFormula(UNREAD, [Fault(equation.place, message)])
    return ReadFormula(tree, reader.faults)


def _may_be_asserted(remark: Sequence[MathAtom], notation: Notation) -> bool:
    """With no word before it, a condition is one that bounds a setting or a variable by others."""
    reader = Translation(notation)
    parts = list(reader.condition(remark, remark[0]).walk())
    bounds_a_name = any(
        side.kind == "name" for part in parts if part.kind == "compare" for side in part.children
    )
    is_derived = any(part.label in QUANTITIES or part.label in notation.abbreviations for part in parts)
    return not reader.faults and (is_derived or not bounds_a_name)
