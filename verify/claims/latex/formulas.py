"""An equation's members as formulas of the plain language, or else all that stands in the way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from derivations.errors import BadExpression
from derivations.syntax import Node, parse
from verify.claims.latex.equations import LatexEquation
from verify.claims.latex.notation import Notation
from verify.claims.latex.translation import UNREAD, Fault, Translation, WrittenPart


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
