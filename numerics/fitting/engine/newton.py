"""Damped Newton's method, for a loss with a continuous slope or one that has been smoothed."""

import math

from numerics.compiling import kernel
from numerics.fitting.engine.line_search import line_search
from numerics.fitting.engine.linear import (
    LOST_PIVOT,
    add_gram,
    add_multiple,
    dot,
    factorise,
    fill,
    firmness,
    multiple,
    solve,
)
from numerics.fitting.engine.objective import ROUNDING, Objective, damp, length, penalty_hessian, sweep
from numerics.fitting.engine.records import Descent, Factors, Work, blocks_of

MAX_STEPS = 400
# After a step that fell short of the line's minimum by more than the first share, the next is lengthened by
# the second share of that shortfall.
BOLD_FROM, BOLD = 0.2, 0.6
# Decreases, relative to the objective: one that the rounding of the gradient alone would promise, and one
# that is not worth ever longer steps towards a minimiser at infinity.
NOTHING, RUNAWAY = 1e-22, 1e-10
# Tolerances are relative to the objective, but not to less than this: it may be 0.
LEAST_OBJECTIVE = 1e-6
LEAST_DAMPING = 1e-12
# A direction with a slope and no curvature is given enough for a step of this length, but no more than the
# curvature that the loss is scaled to have.
BLIND_STEP, BLIND_CURVATURE = 0.03, 0.2
# With this many terms a Hessian costs several sweeps, so it is kept while steps shrink at this rate.
REUSE_FROM, REUSE_RATE = 12, 0.1
# With fewer terms, it is kept only when it has all but stopped changing.
SETTLED_RATE = 1e-3
# A first trial goes at most this many times the rule's own length, however singular the Hessian.
TRUST = 100.0


@kernel
def newton(
    objective: Objective, work: Work, factors: Factors, at_zero: float, decrease: float, error: float
) -> Descent:
    """Improve `work.beta` until a step promises less than `decrease`, and leaves less than `error` in β.

    A start whose objective is above `at_zero` is replaced by β = 0.
    """
    terms, scale = objective.sample.terms, objective.sample.scale
    value, least = sweep(objective, work, work.beta)
    if not value <= at_zero:
        fill(work.beta, 0.0, terms)
        value, least = sweep(objective, work, work.beta)
    damping, reuse, firm, boldness = 0.0, False, 1.0, 1.0
    moved, promise, halfway = math.inf, math.inf, value
    for count in range(MAX_STEPS):
        halfway = value if count <= MAX_STEPS // 2 else halfway
        if objective.stop_if_separated and least > 0:
            return Descent(value, 0.0, True, 1.0)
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
            return Descent(value, promise, False, 0.0)
        last, trusted = value, TRUST * (1 + length(work.beta, scale, terms)) / moved
        fraction, value, least = line_search(objective, work, value, -2 * promise, min(boldness, trusted))
        boldness = (
            1.0 if reuse else _boldness(fraction, dot(work.gradient, work.step, terms) / (-2 * promise))
        )
        stuck = promise < ROUNDING * size and value >= last and moved > REUSE_RATE * before
        if (stuck or fraction == 0) and not reuse and damping == 0:
            break
        reuse = (
            fraction == 1 and damping == 0 and rate < (REUSE_RATE if terms >= REUSE_FROM else SETTLED_RATE)
        )
        damping = 0.0 if stuck else _next_damping(damping, fraction, promise, moved)
    else:  # steps that crawl promise too little, so judge by the distance they covered
        promise = max(promise, halfway - value)
    return Descent(value, promise, False, firm)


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
def _boldness(fraction: float, slope_left: float) -> float:
    """Where curvature falls along the way, as it does from β = 0, the next step will be too short as well."""
    shortfall = fraction / (1 - slope_left) - 1
    return 1 + min(BOLD * shortfall, 1.0) if shortfall > BOLD_FROM else 1.0


@kernel
def _next_damping(damping: float, fraction: float, promise: float, moved: float) -> float:
    """A step that had to be cut short shows curvature that the Hessian lacked: expect a share of it."""
    if 0 < fraction < 0.25:
        return max(2 * damping, 0.2 * promise / (fraction * moved * moved))
    damping *= min(0.1, moved) if fraction >= 1 else 0.5
    return damping if damping > LEAST_DAMPING else 0.0
