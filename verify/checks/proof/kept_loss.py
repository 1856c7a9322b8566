"""What is left of a loss once a limit has carried some of its breaks to infinity."""

from collections.abc import Callable

import sympy

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.named_losses import parameter_symbol
from derivations.special import s
from verify.checks.proof.field import NoProof
from verify.checks.proof.lemmas import require_convex


def kept_loss(family: Loss, infinite_side: Callable[[sympy.Expr], int]) -> Loss | None:
    """None if no piece is lost, or if the rest is not shown to be a convex loss with a regular Hessian."""
    kept = [
        piece
        for piece in family.pieces
        if not any(
            end.free_symbols and infinite_side(end) == side
            for end, side in ((piece.lower, 1), (piece.upper, -1))
        )
    ]
    if len(kept) == len(family.pieces):
        return None
    expression = sympy.Piecewise(
        *((piece.expression, s < piece.upper) for piece in kept[:-1]), (kept[-1].expression, True)
    )
    ranges = {name: at for name, at in family.parameters.items() if expression.has(parameter_symbol(name))}
    try:
        require_convex(loss := Loss(expression, ranges))
    except (Refusal, NoProof):
        return None
    return loss
