"""Losses with kinks: a smoothed start, then exact steps for the points near a kink.

The other points are held on their side of each kink, and g is replaced by its quadratic model. For a piecewise
linear loss that is a lower bound on the objective, so meeting it on the whole sample proves optimality.
"""

import math

from numerics.fitting.engine.compiling import kernel
from numerics.fitting.engine.interior import Programme, interior_point
from numerics.fitting.engine.lanes import every, if_positive, lanes, larger, total
from numerics.fitting.engine.linear import add_gram, add_multiple, add_projections, fill, multiple
from numerics.fitting.engine.newton import Objective, damp, newton, penalty_hessian, sweep
from numerics.fitting.engine.records import Entries, Factors, Loss, Outcome, Sample, Work, blocks_of
from numerics.fitting.engine.vector_math import WIDTH

# The duality gap sought, relative to the objective; and the one that ends the rounds if rounding forbids that.
GAP_SOUGHT, GAP_ENOUGH = 1e-12, 2e-11
LEAST_OBJECTIVE = 1e-3
# Up to this many points for each term, choosing among them costs more than it saves.
FEW_POINTS_PER_TERM = 25
# Wide enough that the smoothed hinge is a parabola about β = 0.
FIRST_WIDTH = 1.5
MAX_NARROWINGS = 12
MAX_ROUNDS = 60
MAX_HALVINGS = 30
FIRST_DAMPING, NEGLIGIBLE_DAMPING = 1e-4, 1e-7


@kernel
def is_small(sample: Sample) -> bool:
    return sample.n <= FEW_POINTS_PER_TERM * sample.terms


@kernel
def smoothed_start(loss: Loss, objective: Objective, work: Work, factors: Factors, width: float) -> float:
    """Fit ever narrower smoothings, until about √(n·terms) points are left in the band. Returns its width."""
    sample = objective.sample
    wanted, before = max(math.sqrt(sample.n * sample.terms), 6.0 * sample.terms), math.inf
    for _ in range(MAX_NARROWINGS):
        smoothed = Objective(sample, loss.smoothed, width, objective.ridge, objective.stop_if_separated)
        if newton(smoothed, work, factors, loss.at_zero + width, 0.05 * width, 0.1 * width * width).separated:
            break
        near = _count_near(loss, sample, work, width)
        # Ties can keep points on a kink however narrow the band.
        if near <= 2 * wanted or near > 0.9 * before:
            break
        width, before = width * max(0.25, wanted / near), near if width < 0.1 else math.inf
    return width


@kernel
def _count_near(loss: Loss, sample: Sample, work: Work, width: float) -> float:
    count = every(0.0)
    for k in range(loss.kinks):
        for b in range(blocks_of(sample.n)):
            count += if_positive(width - abs(lanes(work.margin)[b] - loss.knots[k]), 1.0, 0.0)
    return total(count)


@kernel
def exact_steps(
    loss: Loss, objective: Objective, work: Work, factors: Factors, entries: Entries, band: float
) -> Outcome:
    """Minimise from `work.beta`. `objective` has the smooth part g; points within `band` of a kink may cross it."""
    sample, terms = objective.sample, objective.sample.terms
    damping, gap, firm = 0.0 if loss.linear else FIRST_DAMPING, math.inf, 1.0
    value, least = whole_objective(loss, objective, work, work.beta)
    for _ in range(MAX_ROUNDS):
        if objective.stop_if_separated and least > 0:
            break
        count, treated = gather(loss, sample, work, entries, band)
        if count < 0:
            break
        _smooth_hessian(loss, objective, work, entries, damping)
        programme = Programme(
            entries, count, terms, sample.scale, objective.ridge, not loss.linear, value - treated
        )
        complete = count == sample.n * loss.kinks
        model = interior_point(
            programme, work, factors, min(0.5, band / 4), GAP_SOUGHT, math.inf if complete else 1e3 * band
        )
        before, firm = value, model.firmness
        fraction, value, least = _backtrack(loss, objective, work, value)
        enough = GAP_ENOUGH * max(abs(value), LEAST_OBJECTIVE)
        gap = abs((value if loss.linear else before) - model.objective) + model.gap
        if (
            gap <= max(enough, 2 * model.gap)
            and damping <= NEGLIGIBLE_DAMPING
            and (complete or model.gap < 1e3 * enough)
        ):
            break
        as_promised = fraction == 1 and before - value >= 0.9 * (before - model.objective) - enough
        if loss.linear or not as_promised or model.gap > 1e3 * enough:
            band *= 2
        damping *= 0.01 if fraction == 1 or gap <= enough else 10
    return Outcome(value, gap, objective.stop_if_separated and least > 0, firm)


@kernel
def whole_objective(loss: Loss, objective: Objective, work: Work, beta: object) -> tuple[float, float]:
    """A sweep of g, with the kinks added to its value but not to its gradient."""
    value, least = sweep(objective, work, beta)
    kinks, weight = every(0.0), lanes(objective.sample.weight)
    for k in range(loss.kinks):
        for b in range(blocks_of(objective.sample.n)):
            kinks += loss.jumps[k] * weight[b] * larger(loss.knots[k] - lanes(work.margin)[b], 0.0)
    return value + total(kinks), least


@kernel
def gather(loss: Loss, sample: Sample, work: Work, entries: Entries, band: float) -> tuple[int, float]:
    """Make an entry of each point within `band` of a kink, and add the other points' kinks to the gradient.

    Returns the count (−1 if there is no room) and the entries' part of the objective.
    """
    count, treated, blocks = 0, 0.0, blocks_of(sample.n)
    for k in range(loss.kinks):
        knot, jump, first = loss.knots[k], loss.jumps[k], count
        for i in range(sample.n):
            entries.point[min(count, entries.capacity)] = i
            count += abs(knot - work.margin[i]) <= band
        if count > entries.capacity:
            return -1, 0.0
        for e in range(first, count):
            entries.cap[e] = jump * sample.weight[entries.point[e]]
            entries.shortfall[e] = knot - work.margin[entries.point[e]]
            treated += entries.cap[e] * max(entries.shortfall[e], 0.0)
        if count - first < sample.n:
            for b in range(blocks):
                held = (knot - lanes(work.margin)[b]) - band
                lanes(work.slope)[b] = if_positive(held, -jump * lanes(sample.weight)[b], 0.0)
            add_projections(work.gradient, sample.z, work.slope, sample.terms, 0, blocks)
    padded = blocks_of(count) * WIDTH
    for e in range(count, padded):
        entries.point[e], entries.cap[e], entries.shortfall[e] = (
            entries.point[count - 1],
            0.0,
            entries.shortfall[count - 1],
        )
    for j in range(sample.terms):
        source, target = sample.z[j], entries.z[j]
        for e in range(padded):
            target[e] = source[entries.point[e]]
    return count, treated


@kernel
def _smooth_hessian(loss: Loss, objective: Objective, work: Work, entries: Entries, damping: float) -> None:
    sample, hessian = objective.sample, entries.hessian
    penalty_hessian(hessian, objective.ridge, sample.terms)
    if not loss.linear:
        add_gram(hessian, sample.z, work.curvature, sample.terms, blocks_of(sample.n))
        damp(hessian, damping, sample.scale, sample.terms)
        for j in range(sample.terms):
            for k in range(j):
                hessian[j][k] = hessian[k][j]


@kernel
def _backtrack(loss: Loss, objective: Objective, work: Work, start: float) -> tuple[float, float, float]:
    """Take as much of the step as does not raise the objective. Returns that fraction, and the sweep there."""
    terms, fraction = objective.sample.terms, 1.0
    for halvings in range(MAX_HALVINGS + 1):
        add_multiple(work.trial, work.beta, fraction, work.step, terms)
        value, least = whole_objective(loss, objective, work, work.trial)
        if value <= start + GAP_SOUGHT * abs(start) or fraction == 0:
            break
        fraction = fraction / 2 if halvings < MAX_HALVINGS - 1 else 0.0
    multiple(work.beta, 1.0, work.trial, terms)
    return fraction, value, least
