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
    LOST_PIVOT,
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
# Decreases, relative to the objective: one that the rounding of the gradient alone would promise, and one
# that is not worth ever longer steps towards a minimiser at infinity.
NOTHING, RUNAWAY = 1e-22, 1e-10
# Tolerances are relative to the objective, but not to less than this: it may be 0.
LEAST_OBJECTIVE = 1e-6
LEAST_DAMPING = 1e-12
# A direction with a slope and no curvature is given enough for a step of this length, but no more than the
# curvature that the loss is scaled to have.
BLIND_STEP, BLIND_CURVATURE = 0.03, 0.2
# A margin counts as positive only above this share of the rule's length: less could be a tie and rounding.
CLEARANCE = 1e-9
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
    return value, smallest(least) - CLEARANCE * length(beta, sample.scale, terms)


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
    """Improve `work.beta` until a step promises less than `decrease`, and leaves less than `error` in β.

    A start whose objective is above `at_zero` is replaced by β = 0.
    """
    terms, scale = objective.sample.terms, objective.sample.scale
    value, least = sweep(objective, work, work.beta)
    if not value <= at_zero:
        fill(work.beta, 0.0, terms)
        value, least = sweep(objective, work, work.beta)
    damping, reuse, firm = 0.0, False, 1.0
    moved, promise, halfway = math.inf, math.inf, value
    for count in range(MAX_STEPS):
        halfway = value if count <= MAX_STEPS // 2 else halfway
        if objective.stop_if_separated and least > 0:
            return Outcome(value, 0.0, True, 1.0)
        if not reuse:
            firm = _factorise_hessian(objective, work, factors, damping)
        multiple(work.step, -1.0, work.gradient, terms)
        solve(factors, work.step, terms)
        promise, before = -dot(work.gradient, work.step, terms) / 2, moved
        moved, size = length(work.step, scale, terms), max(abs(value), LEAST_OBJECTIVE)
        rate = moved / before if reuse else moved
        close = promise <= decrease * size and moved * rate <= error
        if close or not promise > NOTHING * size:
            if damping > 0:
                damping, reuse = 0.0, False
                continue
            if close:
                add_multiple(work.beta, work.beta, 1.0, work.step, terms)
                value -= promise
            break
        if objective.ridge == 0 and promise < RUNAWAY * size and moved > max(1.0, 1.2 * before):
            return Outcome(value, promise, False, 0.0)
        last = value
        fraction, value, least = _line_search(objective, work, value, -2 * promise)
        stuck = promise < ROUNDING * size and value >= last and moved > REUSE_RATE * before
        if (stuck or fraction == 0) and not reuse and damping == 0:
            break
        reuse = terms >= REUSE_FROM and fraction == 1 and rate < REUSE_RATE and damping == 0
        damping = 0.0 if stuck else _next_damping(damping, fraction, promise, moved)
    else:  # steps that crawl promise too little, so judge by the distance they covered
        promise = max(promise, halfway - value)
    return Outcome(value, promise, False, firm)


@kernel
def _factorise_hessian(objective: Objective, work: Work, factors: Factors, damping: float) -> float:
    """Returns the Hessian's firmness."""
    sample, hessian = objective.sample, factors.matrix
    penalty_hessian(hessian, objective.ridge, sample.terms)
    add_gram(hessian, sample.z, work.curvature, sample.terms, blocks_of(sample.n))
    if damping > 0:
        damp(hessian, damping, sample.scale, sample.terms)
    if factorise(factors, sample.terms) == sample.terms:
        return firmness(factors, sample.scale, sample.terms)
    steepest = 0.0
    for j in range(sample.terms):
        steepest = max(steepest, abs(work.gradient[j]) / sample.scale[j])
    guess = min(max(steepest / BLIND_STEP, LEAST_DAMPING), BLIND_CURVATURE)
    for j in range(sample.terms):
        # A ridge gives a slope a curvature of its own, which a guess must not swamp.
        if factors.pivot[j] == 0 and (j == 0 or objective.ridge == 0):
            hessian[j][j] += guess * sample.scale[j] * sample.scale[j]
        hessian[j][j] *= 1 + 10 * LOST_PIVOT
    factorise(factors, sample.terms)
    return 0.0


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
