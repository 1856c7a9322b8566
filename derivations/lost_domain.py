"""SymPy turns sqrt(s)^2 into s and c/c into 1, and so forgets where a loss as it is written has no value."""

from typing import Any, NamedTuple

import sympy

from derivations.errors import BadLoss
from derivations.pieces import Signs, split
from derivations.special import s


class Operand(NamedTuple):
    """What stands under a root or a logarithm, or else is a divisor. It counts only `where` that holds."""

    value: sympy.Expr
    is_divisor: bool
    where: Any = sympy.true


def restricted_operands(expression: sympy.Expr) -> set[Operand]:
    """A divisor in the margin is left out: it vanishes only at single points, which continuity fills."""
    found = {Operand(part.args[0], False) for part in expression.atoms(sympy.log)}
    for part in expression.atoms(sympy.Pow):
        if not part.exp.is_integer:
            found.add(Operand(part.base, False))
        elif part.exp.is_negative and not part.base.has(s):
            found.add(Operand(part.base, True))
    return {operand for operand in found if not operand.value.is_number}


def require_defined(lost: Operand, sign: Signs) -> None:
    """For an operand whose operation has cancelled, at every margin and every value of the parameters."""
    value, is_divisor, where = lost
    shortfall = sympy.Piecewise((1, sympy.Eq(value, 0) if is_divisor else value < 0), (0, True))
    try:
        pieces = split(sympy.Piecewise((shortfall, where), (0, True), evaluate=False), sign)
    except BadLoss:
        pieces = ()
    if {piece.expression for piece in pieces} != {0}:
        what = "divides by" if is_divisor else "takes a root or a logarithm of"
        raise BadLoss(
            f"The loss {what} {value}, which may be {'0' if is_divisor else 'negative'}, in a way that "
            "cancels. Write it without that operation."
        )
