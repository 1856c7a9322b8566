"""β* as a function of the swept variable: the implicit function that S = 0 defines."""

from collections.abc import Callable
from typing import Any

from flint import arb

from numerics.ranges.matrix import ModelMatrix
from numerics.ranges.taylor import TERMS, Sloped, TaylorModel, TooWide, bound

Objective = Callable[[Any], tuple[Any, Any, Any]]
"""β to (L, S, H)."""

# Each of Newton's steps doubles the number of Taylor coefficients that are right.
NEWTON_STEPS = (TERMS - 1).bit_length()
# The tube around the polynomial is this much wider than Newton's next step, so that the step falls inside.
TUBE_FACTOR = 4


def moving_minimiser(objective: Objective, start: ModelMatrix, free: list[int]) -> ModelMatrix:
    """`start` is β* at the centre. Entries that are not `free` are zero, and by symmetry so is S there.

    At every point of the interval the interval Newton test finds a zero of S in a tube around a polynomial.
    The risk is convex and H is regular in the tube, so that zero is the minimiser.
    """
    beta = start
    for _ in range(NEWTON_STEPS):
        _, gradient, hessian = objective(beta)
        beta = (beta - _solve(hessian, gradient, free)).map(lambda b: TaylorModel.of(b).without_error())
    _, gradient, hessian = objective(beta)
    radius = (TUBE_FACTOR * _largest(_solve(hessian, gradient, free))).upper()
    tube = beta + ModelMatrix([arb(0, radius) if i in free else 0] for i in range(beta.nrows()))
    step = _solve(objective(tube)[2], gradient, free)
    if not _largest(step) < radius:
        raise TooWide("β* was not enclosed.")
    return beta - step


def with_slope(objective: Objective, beta: ModelMatrix, hessian: ModelMatrix, free: list[int]) -> ModelMatrix:
    """dβ*/dt = −H⁻¹·∂S/∂t. The objective's population carries its derivative in t."""
    drift = objective(beta)[1].map(lambda entry: Sloped.of(entry).slope)
    pairs = zip(beta.entries(), _solve(hessian, drift, free).entries(), strict=True)
    return ModelMatrix([Sloped(value, -step) if i in free else 0] for i, (value, step) in enumerate(pairs))


def _solve(hessian: ModelMatrix, vector: ModelMatrix, free: list[int]) -> ModelMatrix:
    solved = dict(zip(free, (hessian.part(free, free).inv() * vector.part(free, [0])).entries(), strict=True))
    return ModelMatrix([solved.get(i, 0)] for i in range(vector.nrows()))


def _largest(vector: ModelMatrix) -> arb:
    sizes = [bound(entry).abs_upper() for entry in vector.entries()]
    if not all(size.is_finite() for size in sizes):
        raise TooWide("β* was not enclosed.")
    return max(sizes)
