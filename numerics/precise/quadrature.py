"""The quadrature route: the loss's original expression, integrated numerically. It knows no closed form.

In a component x̃ = μ̃ + y·u·Z/σ + a residual that is independent of the margin m + σZ. Stein's identity,
E[ρ″(s)·q(Z)] = E[ρ′(s)·(Z·q(Z) − q′(Z))]/σ, gives H from ρ′ alone, with no Dirac term.
For a Student-t Z, (ν + 1)Z/(ν + Z²) multiplies q, and the residual's variance has a factor (ν + Z²)/(ν − 1).
A ball's radius here is an estimate: the change when the precision and the number of nodes are raised.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import gmpy2
import sympy
from flint import arb, arb_mat, ctx

from derivations.errors import Undefined
from derivations.frame import Frame, Gaussian, outer, total
from derivations.loss import Loss
from numerics.precise.balls import ball, from_mpfr, to_mpfr
from numerics.precise.differences import error_hessian as error_hessian
from numerics.precise.differences import error_rate as error_rate
from numerics.precise.differences import lda_covariance as lda_covariance
from numerics.precise.envelope_quadrature import envelope as envelope
from numerics.precise.growth import growth
from numerics.precise.heavy_tails import has_moment
from numerics.precise.margin_quadrature import margin_quadrature
from numerics.precise.searched_optimum import conditional_optimum as conditional_optimum
from numerics.precise.student_quadrature import student_quadrature
from numerics.precise.student_regions import student_bayes_error as student_bayes_error
from numerics.precise.student_regions import student_cuts as student_cuts
from numerics.precise.student_regions import student_endless_error as student_endless_error
from numerics.precise.unequal_spread import bayes_error as bayes_error
from numerics.precise.unequal_spread import stationary_cuts as stationary_cuts

# The search runs this far below the working precision, which has guard bits to spare, and the result above.
SEARCH_BITS, FINAL_BITS = -8, 8
# How far a moment may move, as a multiple of its size, when m or σ moves by σ; more for a distant mean.
SENSITIVITY = 64


def _moments(loss: Loss, mean: arb, spread: arb, df: sympy.Expr | None, with_error: bool) -> list[arb]:
    """With their errors come the squares too: G is wanted at the same β, and shares the densities."""
    if not (spread > 0 and mean.is_finite()):
        raise Undefined("The rule has no slope, so its margin has no density.")

    has_squares = not growth(loss).diverges(spread * spread, 2) if df is None else has_moment(loss, df, 2)
    quadrature, degrees = (margin_quadrature, []) if df is None else (student_quadrature, [ball(df)])

    def at(bits: int, search: Any = None) -> tuple[Any, list[arb]]:
        with gmpy2.context(precision=bits):
            rule = quadrature(loss.expression, loss.breaks, bits, search)
            found = rule.moments(
                to_mpfr(mean), to_mpfr(spread), with_error and has_squares, *map(to_mpfr, degrees)
            )
            return rule, list(map(from_mpfr, found))

    search, rough = at(ctx.prec + SEARCH_BITS)
    if not with_error:
        return rough
    fine, moments = at(ctx.prec + FINAL_BITS, search)[1], []
    drift = (mean.rad() + spread.rad()) / spread * (SENSITIVITY + mean * mean / (spread * spread)) + arb(
        2
    ) ** -ctx.prec
    for group in (slice(0, 1), slice(1, 5), slice(5, 8)):
        error = sum(
            (abs(a - b) + abs(b) * drift for a, b in zip(rough[group], fine[group], strict=True)), arb(0)
        )
        moments += [value + arb(0, error.upper()) for value in fine[group]]
    return moments


def _margins(frame: Frame, beta: arb_mat) -> Iterator[tuple[Gaussian, arb, arb, arb_mat]]:
    """Each component, with its margin's mean and spread and the coefficient of Z in x̃."""
    for component in frame.components:
        mean, variance, u = component.margin(beta)
        spread = variance.sqrt()
        yield component, mean, spread, u * (component.label / spread)


def _outer_moment(component: Gaussian, along: arb_mat, moments: Sequence[arb]) -> arb_mat:
    """E[f·x̃x̃′], from E f, E fZ and E fZ²."""
    residual = component.covariance - outer(along, along)
    mixed = outer(component.mean, along) + outer(along, component.mean)
    level = (outer(component.mean, component.mean) + residual) * moments[0]
    if component.df is not None:
        level += residual * ((moments[0] + moments[2]) / ball(component.df - 1))
    return (level + mixed * moments[1] + outer(along, along) * moments[2]) * component.weight


def _stein_moments(df: sympy.Expr | None, moments: list[arb]) -> tuple[list[arb], list[arb]]:
    """E ρ′Zᵏ for k ≤ 1; and for k ≤ 2 that times the density's score, which for a Gaussian is Z."""
    if df is None:
        return moments[:2], moments[1:4]
    return [moments[k] + moments[k + 2] / ball(df) for k in (0, 1)], [
        x * ball(1 + 1 / df) for x in moments[1:4]
    ]


def risk(loss: Loss, frame: Frame, beta: arb_mat, with_error: bool) -> tuple[arb, arb_mat, arb_mat]:
    values, gradients, hessians = [], [], []
    for component, mean, spread, along in _margins(frame, beta):
        value, *of_slope = _moments(loss, mean, spread, component.df, with_error)
        slope, scored = _stein_moments(component.df, of_slope)
        curvature = [scored[0] / spread, (scored[1] - slope[0]) / spread, (scored[2] - 2 * slope[1]) / spread]
        values.append(value * component.weight)
        gradients.append(
            (component.mean * slope[0] + along * slope[1]) * (component.weight * component.label)
        )
        hessians.append(_outer_moment(component, along, curvature))
    return total(values), total(gradients), total(hessians)


def score_moment(loss: Loss, frame: Frame, beta: arb_mat) -> arb_mat:
    return total(
        _outer_moment(component, along, _moments(loss, mean, spread, component.df, True)[5:])
        for component, mean, spread, along in _margins(frame, beta)
    )


def doubt(loss: Loss | None) -> str:
    return "The quadrature's error is estimated by raising its precision, not bounded."
