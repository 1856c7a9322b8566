"""Damped Newton's method, for a loss with a continuous slope or one that has been smoothed."""

import math
from typing import NamedTuple

from numerics.fitting.engine.compiling import kernel
from numerics.fitting.engine.lanes import (
    Matrix,
    Row,
    call_loss,
    every,
    lanes,
    shifted,
    smaller,
    smallest,
    total,
)
from numerics.fitting.engine.linear import (
    add_gram,
    add_multiple,
    add_projections,
    combine,
    dot,
    factorise,
    fill,
    firmness,
    multiple,
    solve,
)
from numerics.fitting.engine.records import CHUNK, Factors, Outcome, Sample, Work, blocks_of
from numerics.fitting.engine.vector_math import WIDTH

MAX_STEPS = 400
MAX_TRIALS = 60
# The relative error of a sum of losses, and so the least decrease that can be seen.
ROUNDING = 1e-15
# Tolerances are relative to the objective, but not to less than this: it may be 0.
LEAST_OBJECTIVE = 1e-6
# Added to a singular Hessian, so that a direction with a slope and no curvature is still followed.
LEAST_DAMPING = 1e-12
# With no curvature at all, the first guess at it: the loss is scaled to bend by about this much.
BLIND_DAMPING = 0.2
# A line search ends where the slope has fallen to this share of its first value.
FLATTENED = 0.5
# With this many terms a Hessian costs several sweeps, so it is kept while steps shrink at this rate.
REUSE_FROM, REUSE_RATE = 12, 0.1


class Objective(NamedTuple):
    """Σ wᵢρ(zᵢ′β) + (ridge/2)‖β‖², where `code` evaluates ρ, smoothed over `width`."""

    sample: Sample
    code: int
    width: float
    ridge: float
    stop_if_separated: bool


@kernel
def sweep(objective: Objective, work: Work, beta: Row) -> tuple[float, float]:
    """The objective and the least margin. Leaves the gradient, the margins and wρ″ in `work`."""
    sample = objective.sample
    terms, blocks = sample.terms, blocks_of(sample.n)
    multiple(work.gradient, objective.ridge, beta, terms)
    work.gradient[0] = 0.0
    value, least = dot(work.gradient, beta, terms) / 2, every(math.inf)
    for start in range(0, blocks, CHUNK):
        stop, at = min(start + CHUNK, blocks), start * WIDTH
        combine(work.margin, sample.z, beta, terms, start, stop)
        margin, weight, curvature = (
            shifted(work.margin, at),
            shifted(sample.weight, at),
            shifted(work.curvature, at),
        )
        value += call_loss(
            objective.code, margin, weight, work.slope, curvature, stop - start, objective.width
        )
        add_projections(work.gradient, sample.z, shifted(work.slope, -at), terms, start, stop)
        if objective.stop_if_separated:
            for b in range(stop - start):
                least = smaller(least, lanes(margin)[b])
    return value, smallest(least)


@kernel
def penalty_hessian(target: Matrix, ridge: float, terms: int) -> None:
    for j in range(terms):
        fill(target[j], 0.0, terms)
        target[j][j] = ridge if j else 0.0


@kernel
def damp(matrix: Matrix, damping: float, scale: Row, terms: int) -> None:
    for j in range(terms):
        matrix[j][j] += damping * scale[j] * scale[j]


@kernel
def length(step: Row, scale: Row, terms: int) -> float:
    """About the root mean square of the change that a step makes in the margins."""
    squares = every(0.0)
    for b in range(blocks_of(terms)):
        change = lanes(step)[b] * lanes(scale)[b]
        squares += change * change
    return math.sqrt(total(squares))


@kernel
def newton(
    objective: Objective, work: Work, factors: Factors, at_zero: float, decrease: float, error: float
) -> Outcome:
    """Improve `work.beta` until a step promises less than `decrease`, and would leave less than `error` in β."""
    terms, scale = objective.sample.terms, objective.sample.scale
    value, least = sweep(objective, work, work.beta)
    if not value <= at_zero:
        fill(work.beta, 0.0, terms)
        value, least = sweep(objective, work, work.beta)
    damping, reuse, moved, promise = 0.0, False, math.inf, math.inf
    for _ in range(MAX_STEPS):
        if objective.stop_if_separated and least > 0:
            return Outcome(value, 0.0, True, 1.0)
        if not reuse:
            damping = _factorise_hessian(objective, work, factors, damping)
        multiple(work.step, -1.0, work.gradient, terms)
        solve(factors, work.step, terms)
        promise, before = -dot(work.gradient, work.step, terms) / 2, moved
        moved, size = length(work.step, scale, terms), max(abs(value), LEAST_OBJECTIVE)
        rate = moved / before if reuse else moved
        close = promise <= decrease * size and moved * rate <= error
        if close or not promise > ROUNDING * ROUNDING**0.25 * size:
            if damping > max(LEAST_DAMPING, error):
                damping, reuse = 0.0, False
                continue
            if close:
                add_multiple(work.beta, work.beta, 1.0, work.step, terms)
                value -= promise
            break
        last = value
        fraction, value, least = _line_search(objective, work, value, -2 * promise)
        if promise < ROUNDING * size and value >= last and moved > REUSE_RATE * before and not reuse:
            break
        if fraction == 0 and not reuse:
            break
        reuse = terms >= REUSE_FROM and fraction == 1 and rate < REUSE_RATE and damping == 0
        damping = _next_damping(damping, fraction, promise, moved)
    return Outcome(value, promise, False, firmness(factors, scale, terms))


@kernel
def _factorise_hessian(objective: Objective, work: Work, factors: Factors, damping: float) -> float:
    sample = objective.sample
    penalty_hessian(factors.matrix, objective.ridge, sample.terms)
    add_gram(factors.matrix, sample.z, work.curvature, sample.terms, blocks_of(sample.n))
    if factors.matrix[0][0] == 0:
        damping = max(damping, BLIND_DAMPING)
    if damping > 0:
        damp(factors.matrix, damping, sample.scale, sample.terms)
    if not factorise(factors, sample.terms):
        damp(factors.matrix, LEAST_DAMPING, sample.scale, sample.terms)
        factorise(factors, sample.terms)
    return damping


@kernel
def _next_damping(damping: float, fraction: float, promise: float, moved: float) -> float:
    """A step that had to be cut short shows curvature that the Hessian lacked: expect a share of it."""
    if 0 < fraction < 0.25:
        return max(2 * damping, 0.2 * promise / (fraction * moved * moved))
    damping *= min(0.1, moved) if fraction >= 1 else 0.5
    return damping if damping > LEAST_DAMPING else 0.0


@kernel
def _line_search(
    objective: Objective, work: Work, start: float, start_slope: float
) -> tuple[float, float, float]:
    """Move along the step to near the line's minimum. Returns the fraction taken, and that point's sweep."""
    terms = objective.sample.terms
    low, low_slope, high, high_slope, fraction = 0.0, start_slope, math.inf, math.inf, 1.0
    for trial in range(MAX_TRIALS + 1):
        add_multiple(work.trial, work.beta, fraction, work.step, terms)
        value, least = sweep(objective, work, work.trial)
        slope = dot(work.gradient, work.step, terms)
        lower = value <= start + 10 * ROUNDING * abs(start) or slope <= 0
        separated = objective.stop_if_separated and least > 0
        if (lower and abs(slope) <= -FLATTENED * start_slope) or separated or trial == MAX_TRIALS:
            break
        if slope < 0:
            low, low_slope = fraction, slope
        else:
            high, high_slope = fraction, slope
        share = low_slope / (low_slope - high_slope)
        if low == 0:  # where the tangents meet, which is right for a sharp bend
            share = min(share, (value - start - fraction * slope) / (fraction * (start_slope - slope)))
            share = share if share > 1e-3 else 1e-3 if share > 0 else 0.1
        else:
            share = min(share, 0.9) if share > 0.1 else 0.1
        fraction = 3 * low if high == math.inf else low + share * (high - low)
        if trial == MAX_TRIALS - 1:
            fraction = low
    multiple(work.beta, 1.0, work.trial, terms)
    return fraction, value, least
