"""The objective on a sample: one sweep gives its value, its gradient and each point's curvature."""

import math
from typing import NamedTuple

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import (
    Doubles,
    Rows,
    call_loss,
    every,
    lanes,
    shifted,
    smaller,
    smallest,
    total,
)
from numerics.fitting.engine.linear import (
    add_projections,
    combine,
    dot,
    fill,
    multiple,
)
from numerics.fitting.engine.records import CHUNK, PackedSample, Work, blocks_of, chunk_weights
from numerics.fitting.engine.vector_math import WIDTH

# The relative error of a sum of losses, and so the least decrease that can be seen.
ROUNDING = 1e-15
# A margin counts as positive only above this share of the rule's length: less could be a tie and rounding.
CLEARANCE = 1e-9


class Objective(NamedTuple):
    """Σ wᵢρ(zᵢ′β) + (ridge/2)‖β‖², where `code` evaluates ρ, smoothed over `width`."""

    sample: PackedSample
    code: int
    width: float
    ridge: float
    stop_if_separated: bool


@kernel
def sweep(objective: Objective, work: Work, beta: Doubles) -> tuple[float, float]:
    """The objective, and a number that is positive if separation was asked about and `beta` separates.

    Leaves the gradient and wρ″ in `work`, and the margins if it keeps them.
    """
    sample = objective.sample
    terms, blocks = sample.terms, blocks_of(sample.n)
    multiple(work.gradient, objective.ridge, beta, terms)
    work.gradient[0] = 0.0
    value = dot(work.gradient, beta, terms) / 2
    least = math.inf if objective.stop_if_separated else 0.0
    for start in range(0, blocks, CHUNK):
        stop, at = min(start + CHUNK, blocks), start * WIDTH
        margin = shifted(work.margin, at if work.keeps_margins else 0)
        weight, curvature = chunk_weights(sample, start, stop), shifted(work.curvature, at)
        combine(shifted(margin, -at), sample.z, beta, terms, start, stop)
        value += call_loss(
            objective.code, margin, weight, work.slope, curvature, stop - start, objective.width
        )
        add_projections(work.gradient, sample.z, shifted(work.slope, -at), terms, start, stop)
        if least > 0:
            least = min(least, _least(margin, stop - start))
    return value, least - CLEARANCE * length(beta, sample.scale, terms)


@kernel
def _least(row: Doubles, blocks: int) -> float:
    least = every(math.inf)
    for b in range(blocks):
        least = smaller(least, lanes(row)[b])
    return smallest(least)


@kernel
def penalty_hessian(target: Rows, ridge: float, terms: int) -> None:
    for j in range(terms):
        fill(target[j], 0.0, terms)
        target[j][j] = ridge if j else 0.0


@kernel
def damp(matrix: Rows, damping: float, scale: Doubles, terms: int) -> None:
    for j in range(terms):
        matrix[j][j] += damping * scale[j] * scale[j]


@kernel
def length(step: Doubles, scale: Doubles, terms: int) -> float:
    """About the root mean square of the change that a step makes in the margins."""
    squares = every(0.0)
    for b in range(blocks_of(terms)):
        change = lanes(step)[b] * lanes(scale)[b]
        squares += change * change
    return math.sqrt(total(squares))
