"""The influence of one observation on the fitted coefficients."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy
from flint import arb, arb_mat, ctx

from derivations.frame import dot
from derivations.loss import Loss
from derivations.program import Program
from derivations.special import s
from numerics.precise.balls import BITS_PER_DIGIT, REAL, ball

if TYPE_CHECKING:
    from numerics.precise.result import Asymptotics


def slope_at(loss: Loss, margin: arb) -> arb:
    """ρ′, taken from the left on a kink."""
    piece = next(piece for piece in loss.pieces if not margin > ball(piece.upper))
    return Program([piece.expression.diff(s)], [s], REAL)(margin)[0]


def observation_influence(
    loss: Loss, ridge: arb, beta: arb_mat, hessian: arb_mat, x: arb_mat, y: int
) -> arb_mat:
    """−H⁻¹ times the gradient of the observation's penalised loss; `x` starts with the intercept's 1."""
    pull = arb_mat([[0], *beta.tolist()[1:]]) * ridge
    return -hessian.solve(x * (slope_at(loss, dot(beta, x) * y) * y) + pull)


def with_noise(leading: arb_mat, noise: arb | None, size: int) -> arb_mat:
    """A leading block, padded to `size` rows with zeros and, for a matrix, `noise` on the diagonal."""
    whole = arb_mat(size, 1 if leading.ncols() == 1 else size)
    for i, row in enumerate(leading.tolist()):
        for j, entry in enumerate(row):
            whole[i, j] = entry
    for i in range(leading.nrows(), size if leading.ncols() > 1 else 0):
        whole[i, i] = noise
    return whole


def influence(result: "Asymptotics", x: Sequence[sympy.Expr], y: int) -> arb_mat:
    assert isinstance(result.rule, Loss)
    with ctx.workprec(int(2 * result.digits * BITS_PER_DIGIT)):
        beta, hessian = (
            with_noise(result.balls[n], result.noise_balls.get(n), 1 + len(x)) for n in ("beta", "H")
        )
        point = arb_mat([[1], *([ball(entry)] for entry in x)])
        return observation_influence(result.rule, ball(result.ridge), beta, hessian, point, y)
