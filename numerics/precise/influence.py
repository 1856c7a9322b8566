"""The influence of one observation on the fitted coefficients."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from flint import arb, arb_mat

from derivations.frame import dot
from derivations.loss import Loss
from derivations.problem import Problem
from derivations.program import Program
from derivations.scalar import exact
from derivations.special import s
from numerics.precise.balls import REAL, ball


def slope_at(loss: Loss, margin: arb) -> arb:
    """ρ′, taken from the left on a kink. A ball that holds a break gets the slopes on both sides."""
    pieces = (p for p in loss.pieces if not (margin > ball(p.upper) or margin <= ball(p.lower)))
    return reduce(arb.union, (Program([piece.expression.diff(s)], [s], REAL)(margin)[0] for piece in pieces))


def influence(problem: Problem, beta: arb_mat, hessian: arb_mat, x: Sequence[Any], y: int) -> arb_mat:
    """−H⁻¹ times the gradient of the observation's weighted and penalised loss."""
    assert isinstance(problem.rule, Loss)
    point = arb_mat([[1], *([ball(exact(entry))] for entry in x)])
    pull = arb_mat([[0], *beta.tolist()[1:]]) * ball(problem.ridge)
    weight = ball(problem.population.class_weights[y < 0])
    return -hessian.solve(point * (slope_at(problem.rule, dot(beta, point) * y) * weight * y) + pull)
