"""From derivatives in the margin's mean m to derivatives in β, for any dimension.

A component's ℓ(m, v) depends on β through m = y·μ̃′β and v = β′Σ̃β, and ∂ℓ/∂v = ½·∂²ℓ/∂m². With u = Σ̃β
and Dₖ = ∂ᵏℓ/∂mᵏ,

    ∇ℓ  = D₁·yμ̃ + D₂·u
    ∇²ℓ = D₂·(μ̃μ̃′ + Σ̃) + D₃·y(μ̃u′ + uμ̃′) + D₄·uu′

and E[f(s)·x̃x̃′] has the second form too, with E f(s) and its two derivatives for D₂, D₃ and D₄.
For a Student-t component, `derivations.student` says what takes the place of each Dₖ.
"""

from collections.abc import Callable, Sequence
from typing import Any

from derivations.frame import Frame, Gaussian, outer, total

Derivatives = Callable[..., Sequence[Any]]
"""From (m, σ), and ν for a Student-t component, an expectation and its derivatives in m."""


def _second_order(component: Gaussian, u: Any, coefficients: Sequence[Any]) -> Any:
    mixed, along = coefficients[1:3]
    cross = outer(component.mean, u)
    symmetric = (cross + cross.transpose()) * (mixed * component.label)
    return (component.level(coefficients) + symmetric + outer(u, u) * along) * component.weight


def _by_component(
    frame: Frame, beta: Any, derivatives: Derivatives
) -> list[tuple[Gaussian, Any, Sequence[Any]]]:
    margins = [(component, *component.margin(beta)) for component in frame.components]
    return [
        (component, u, derivatives(*component.law(mean, frame.sqrt(variance))))
        for component, mean, variance, u in margins
    ]


def value_gradient_hessian(frame: Frame, beta: Any, derivatives: Derivatives) -> tuple[Any, Any, Any]:
    """E f(s) over the population, its gradient and its Hessian, from D₀ to D₄."""
    parts = _by_component(frame, beta, derivatives)
    return (
        total(d[0] * c.weight for c, _, d in parts),
        total((c.mean * (d[1] * c.label) + u * d[2]) * c.weight for c, u, d in parts),
        total(_second_order(c, u, d[2:]) for c, u, d in parts),
    )


def weighted_second_moment(frame: Frame, beta: Any, derivatives: Derivatives) -> Any:
    """E[f(s)·x̃x̃′], from D₀ to D₂."""
    return total(_second_order(c, u, d) for c, u, d in _by_component(frame, beta, derivatives))
