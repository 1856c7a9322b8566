"""The Moreau envelope M(T) = min over s of ρ(s) + (s − T)²/(2τ), the loss as it acts when p grows with n.

T is a point's margin under the rule fitted without it, and the minimiser s its margin once it is included.
So T = s + τ·ρ′(s), and the envelope's slope g(T) is ρ′(s). A kink of ρ takes up a whole interval of T.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sympy

from derivations.errors import Undefined
from derivations.loss import Loss, as_loss
from derivations.pieces import Piece
from derivations.problem import Problem
from derivations.properties import properties
from derivations.rule import Rule
from derivations.special import s

tau = sympy.Symbol("tau", positive=True)


class EnvelopeMoments(NamedTuple):
    """For T ~ N(m, σ²): E g with three derivatives in m, E g² with two, and the first derivative of E g³."""

    slope: Sequence[Any]
    square: Sequence[Any]
    cube: Any


Envelope = Callable[[Any, Any, Any], EnvelopeMoments]
"""From (m, σ, τ)."""


def is_quadratic(piece: Piece) -> bool:
    return bool(piece.expression.is_polynomial(s) and not piece.expression.diff(s, 2).expand().has(s))


@lru_cache(maxsize=256)
def envelope_slope(loss: Loss) -> tuple[Piece, ...]:
    """g on each interval of T on which it is linear, with s for T: at kinks, and on quadratic pieces."""
    stretches, kinks = [], {jump.at for jump in loss.jumps}

    def before_training(margin: sympy.Expr, side: int) -> sympy.Expr:
        return margin + tau * loss.slopes_at(margin)[side] if margin.is_finite else margin

    for piece in loss.pieces:
        lower, upper, expression = piece
        if lower in kinks:
            stretches.append(Piece(before_training(lower, 0), before_training(lower, 1), (s - lower) / tau))
        if is_quadratic(piece):
            slope = expression.diff(s).expand()
            ends = before_training(lower, 1), before_training(upper, 0)
            stretches.append(Piece(*ends, slope / (1 + tau * slope.diff(s))))
    return tuple(stretches)


def least_squares() -> Loss:
    return as_loss("(1 - s)^2")


def squared_hinge() -> Loss:
    return as_loss("Max(0, 1 - s)^2")


def hard_margin(of_squared_hinge: Envelope, half: Any) -> Envelope:
    """The envelope of the constraint s ≥ 1 has g = −(1 − T)₊/τ: the squared hinge's at τ = ½, over τ."""

    def moments(mean: Any, spread: Any, step: Any) -> EnvelopeMoments:
        slope, square, cube = of_squared_hinge(mean, spread, half)
        return EnvelopeMoments([x / step for x in slope], [x / step**2 for x in square], cube / step**3)

    return moments


@lru_cache(maxsize=256)
def can_separate(loss: Loss) -> bool:
    """Whether the loss levels off, so that on a separable sample its fit is the maximum-margin rule."""
    return not loss.pieces[-1].expression.has(s) or properties(loss).slope_range[1] == 0


def may_take_largest_margin(problem: Problem) -> bool:
    """Whether its rule is the maximum-margin one once the samples are separable."""
    return isinstance(problem.rule, Loss) and problem.ridge == 0 and can_separate(problem.rule)


def require_single_minimiser(rule: Rule, is_crowded: bool) -> None:
    """For a rule without a ridge. A sample `is_crowded` if it has no fewer predictors than points."""
    if is_crowded and not isinstance(rule, Loss):
        raise Undefined("With p as large as n the pooled covariance has no inverse, and LDA no one meaning.")
    if is_crowded and isinstance(rule, Loss) and not can_separate(rule):
        raise Undefined(f"With p as large as n, {rule} has no single minimiser. Give it a ridge.")
