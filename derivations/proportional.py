"""The equations of the limit in which p/n tends to κ, in any algebra.

A frame's last coordinate stands for all noise dimensions, and its coefficient r is the root of the sum of
their squared coefficients. With vₖ a component's variance there, and M the Moreau envelope at τₖ = vₖ·t, the
limit is the stationary point of

    F(β, t) = Σ wₖ·E M(Tₖ) + (λ/2)‖β‖² − κr²/(2t)

The largest F over t is convex in β, and F is concave in 1/t. So the solutions form a convex set, and one at
which the Jacobian is regular is the only one. A class weight multiplies both wₖ and τₖ, since the envelope of
c·ρ at τ is c times that of ρ at c·τ.
"""

from typing import Any

from derivations.chain_rule import value_gradient_hessian
from derivations.envelope import Envelope
from derivations.frame import Frame, Gaussian, dot, outer, total


def noise_variance(component: Gaussian, noise: Any) -> Any:
    """`noise` is the last unit vector."""
    return dot(noise, component.covariance * noise)


def step_rate(frame: Frame, component: Gaussian, noise: Any) -> Any:
    """τₖ/t."""
    variance = noise_variance(component, noise)
    return variance if frame.class_weights is None else variance * frame.class_weights[component.label]


def stationarity(
    frame: Frame, noise: Any, envelope: Envelope, ridge: Any, kappa: Any, beta: Any, t: Any
) -> tuple[tuple[Any, Any], tuple[Any, Any, Any]]:
    """F's gradient, in β and in t; and its Hessian's blocks, in (β, β), (β, t) and (t, t).

    They follow from ∂M/∂τ = −g²/2 and ∂g/∂τ = −g·g′.
    """
    parts, weighted = [], frame.weighted()
    for component in weighted.components:
        (mean, variance, u), v = component.margin(beta), step_rate(frame, component, noise)
        parts.append((component, u, v, envelope(mean, frame.sqrt(variance), v * t)))
    in_turn = iter(parts)
    _, gradient, hessian = value_gradient_hessian(weighted, beta, lambda *_: [0, *next(in_turn)[3].slope])
    mixed = total(
        (c.mean * (found.square[1] * c.label) + u * found.square[2]) * (c.weight * v)
        for c, u, v, found in parts
    )
    squares = total(found.square[0] * c.weight * v for c, _, v, found in parts)
    cubes = total(found.cube * c.weight * v * v for c, _, v, found in parts)
    r, penalty = dot(noise, beta), frame.slopes * ridge - outer(noise, noise) * (kappa / t)
    pull = kappa * r / (t * t)
    return (
        (gradient + penalty * beta, (pull * r - squares) / 2),
        (hessian + penalty, noise * pull - mixed / 2, cubes / 3 - pull * r / t),
    )


def shortfall(frame: Frame, noise: Any, hard_margin: Envelope, beta: Any) -> tuple[Any, Any, Any]:
    """Σ wₖ·E(−Tₖ)₊²/vₖ, with its gradient and Hessian. Samples are separable past its least value at r = 1.

    That is how far the margins must move to be positive, and a fit can move them by κr² in that measure.
    """

    def derivatives(mean: Any, spread: Any) -> list[Any]:
        slope, square, _ = hard_margin(mean + 1, spread, 1)
        return [square[0], *(2 * each for each in slope)]

    weighted = tuple(
        Gaussian(c.weight / noise_variance(c, noise), c.label, c.mean, c.covariance) for c in frame.components
    )
    return value_gradient_hessian(
        Frame(weighted, frame.identity, frame.intercept, frame.sqrt, frame.log), beta, derivatives
    )


def fisher_from_least_squares(frame: Frame, noise: Any, beta: Any, t: Any) -> Any:
    """In any sample, LDA's slopes are those of least squares over half its mean squared residual.

    That is also the mean of the residual 1 − s itself, which is (1 − T)/(1 + 2τ).
    """
    residual = total(
        c.weight * (1 - c.margin(beta)[0]) / (1 + 2 * t * noise_variance(c, noise)) for c in frame.components
    )
    positive, negative = frame.priors[1], frame.priors[-1]
    odds = frame.weighted().priors
    offset = frame.log(odds[1] / odds[-1]) - (positive - negative) / (2 * positive * negative)
    return beta * (2 / residual) + frame.intercept * offset
