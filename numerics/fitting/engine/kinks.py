"""Losses with kinks: a smoothed start, then exact steps for the points near a kink.

The other points are held on their side of each kink, and g is replaced by its quadratic model. For a
piecewise linear loss that bounds the objective from below, so meeting it on the sample proves optimality.
"""

import math

from numerics.compiling import kernel, merged
from numerics.fitting.engine.interior import interior_point
from numerics.fitting.engine.lanes import Doubles, every, if_positive, lanes, larger, total
from numerics.fitting.engine.linear import add_gram, add_multiple, add_projections, fill, multiple
from numerics.fitting.engine.newton import newton
from numerics.fitting.engine.objective import Objective, damp, length, penalty_hessian, sweep
from numerics.fitting.engine.programme import LEAST_OBJECTIVE, Programme
from numerics.fitting.engine.records import (
    CompiledLoss,
    Descent,
    Entries,
    Factors,
    PackedSample,
    Work,
    blocks_of,
)
from numerics.fitting.engine.vector_math import WIDTH
from numerics.fitting.engine.vertex import vertex_descent

# The duality gap sought, relative to the objective; and the one that will do if rounding forbids that.
GAP_SOUGHT, GAP_ENOUGH = 1e-12, 2e-11
# A step whose gap is this many times what is enough has failed.
GAP_USABLE = 50
# A step this many bands long has left the entries behind.
REACH = 1e3
# Wide enough that the smoothed hinge is a parabola about β = 0.
FIRST_WIDTH = 1.5
# The band should hold this multiple of √(n·terms) points, and at least so many for each term.
BAND_POINTS, BAND_POINTS_PER_TERM = 0.7, 2.5
MAX_NARROWINGS, MOST_NARROWING = 12, 0.25
# Points are tied on a kink if a band this narrow keeps this share of them when it narrows again.
NARROW, TIED = 0.1, 0.9
MAX_ROUNDS = 200
MAX_HALVINGS = 30
# The interior point starts about as far from the kinks as the answer may be: from β = 0, from a rough fit,
# and at least.
FIRST_MU, WARM_MU, LEAST_MU = 0.5, 0.02, 1e-3
BAND_TO_MU = 12
# g's model may lack curvature that g has further on, so its steps are damped until they succeed.
FIRST_DAMPING, LEAST_DAMPING = 1e-6, 1e-15


@kernel
def smoothed_start(
    loss: CompiledLoss, objective: Objective, work: Work, factors: Factors, width: float
) -> float:
    """Fit ever narrower smoothings, until about √(n·terms) points are left in the band. Returns its width."""
    sample = objective.sample
    wanted = max(BAND_POINTS * math.sqrt(sample.n * sample.terms), BAND_POINTS_PER_TERM * sample.terms)
    before = math.inf
    for _ in range(MAX_NARROWINGS):
        smoothed = Objective(sample, loss.smoothed, width, objective.ridge, objective.stop_if_separated)
        if newton(smoothed, work, factors, loss.at_zero + width, width, 2 * width * width).separated:
            break
        near = _count_near(loss, sample, work, width)
        if near <= 2 * wanted or near > TIED * before:
            break
        before = near if width < NARROW else math.inf
        width *= max(MOST_NARROWING, wanted / near)
    return width


@merged
def quick_start(loss: CompiledLoss, objective: Objective, work: Work, factors: Factors) -> None:
    """From β = 0, one full step on each of two smoothings. For the hinge, the first is least squares."""
    fill(work.beta, 0.0, objective.sample.terms)
    for width in (FIRST_WIDTH, FIRST_WIDTH / 2):
        smoothed = Objective(objective.sample, loss.smoothed, width, objective.ridge, False)
        newton(smoothed, work, factors, math.inf, math.inf, math.inf)


@kernel
def _count_near(loss: CompiledLoss, sample: PackedSample, work: Work, width: float) -> float:
    count = every(0.0)
    for k in range(loss.kinks):
        for b in range(blocks_of(sample.n)):
            count += if_positive(width - abs(lanes(work.margin)[b] - loss.knots[k]), 1.0, 0.0)
    return total(count)


@kernel
def exact_steps(
    loss: CompiledLoss, objective: Objective, work: Work, factors: Factors, entries: Entries, band: float
) -> Descent:
    """Minimise from `work.beta`. `objective` has only g; points within `band` of a kink may cross it."""
    sample, terms = objective.sample, objective.sample.terms
    damping, gap, firm = 0.0 if loss.linear else FIRST_DAMPING, math.inf, 1.0
    value, least = whole_objective(loss, objective, work, work.beta)
    mu = min(FIRST_MU if loss.linear else WARM_MU, band / BAND_TO_MU)
    for round_ in range(MAX_ROUNDS):
        if objective.stop_if_separated and least > 0:
            break
        _smooth_hessian(loss, objective, work, entries, damping)
        count, treated = gather(loss, sample, work, entries, band, round_ > 0)
        if count < 0:
            break
        programme = Programme(
            entries, count, terms, sample.scale, objective.ridge, not loss.linear, value - treated
        )
        complete = count == sample.n * loss.kinks
        model = _solve(programme, work, factors, mu, math.inf if complete else REACH * band)
        before, firm = value, model.firmness
        fraction, value, least = _backtrack(loss, objective, work, value)
        mu = min(mu, max(length(work.step, sample.scale, terms), LEAST_MU))
        enough = GAP_ENOUGH * max(abs(value), LEAST_OBJECTIVE)
        gap = abs((value if loss.linear else before) - model.objective) + model.gap
        solved = model.gap < GAP_USABLE * enough
        stalled = complete and before - value <= enough
        if gap <= max(enough, 2 * model.gap) and damping <= LEAST_DAMPING and (solved or stalled):
            break
        as_promised = fraction == 1 and before - value >= 0.9 * (before - model.objective) - enough
        if loss.linear or not as_promised or not solved:
            band *= 2
        if not loss.linear:
            damping = _next_damping(damping, as_promised, fraction, gap <= enough)
    return Descent(value, gap, objective.stop_if_separated and least > 0, firm)


@merged
def _solve(programme: Programme, work: Work, factors: Factors, mu: float, reach: float) -> Descent:
    """A linear programme is tried by its vertices first. The interior point copes with any."""
    if programme.ridge == 0 and 0 < programme.size <= programme.entries.tabled:
        found = vertex_descent(programme, work)
        if found.gap <= GAP_SOUGHT * max(abs(found.objective), LEAST_OBJECTIVE):
            return found
    return interior_point(programme, work, factors, mu, GAP_SOUGHT, reach)


@kernel
def _next_damping(damping: float, as_promised: bool, fraction: float, finished: bool) -> float:
    factor = 0.0 if finished else 1e-5 if as_promised else 0.3 if fraction > 0.2 else 10.0
    return max(damping * factor, LEAST_DAMPING)


@kernel
def whole_objective(
    loss: CompiledLoss, objective: Objective, work: Work, beta: Doubles
) -> tuple[float, float]:
    """A sweep of g, with the kinks added to its value but not to its gradient."""
    value, least = sweep(objective, work, beta)
    kinks, weight = every(0.0), lanes(objective.sample.weight)
    for k in range(loss.kinks):
        for b in range(blocks_of(objective.sample.n)):
            kinks += loss.jumps[k] * weight[b] * larger(loss.knots[k] - lanes(work.margin)[b], 0.0)
    return value + total(kinks), least


@kernel
def gather(
    loss: CompiledLoss, sample: PackedSample, work: Work, entries: Entries, band: float, widened: bool
) -> tuple[int, float]:
    """Make an entry of each point within its band of a kink, and add the other points' kinks to the gradient.

    Returns the count (−1 if there is no room) and the entries' part of the objective.
    """
    if band == math.inf and loss.kinks == 1:
        count = _copy_all(loss, sample, work, entries)
    else:
        fill(work.band, band, sample.n)
        if widened:
            _widen_by_leverage(sample, work.band)
        count = _pick_near(loss, sample, work, entries)
    treated = every(0.0)
    for b in range(blocks_of(count)):
        treated += lanes(entries.cap)[b] * larger(lanes(entries.shortfall)[b], 0.0)
    return count, total(treated)


@kernel
def _copy_all(loss: CompiledLoss, sample: PackedSample, work: Work, entries: Entries) -> int:
    multiple(entries.cap, loss.jumps[0], sample.weight, sample.n)
    for b in range(blocks_of(sample.n)):
        lanes(entries.shortfall)[b] = loss.knots[0] - lanes(work.margin)[b]
    for j in range(sample.terms):
        multiple(entries.z[j], 1.0, sample.z[j], sample.n)
    return sample.n


@kernel
def _pick_near(loss: CompiledLoss, sample: PackedSample, work: Work, entries: Entries) -> int:
    count, blocks = 0, blocks_of(sample.n)
    for k in range(loss.kinks):
        knot, jump, first = loss.knots[k], loss.jumps[k], count
        for i in range(sample.n):
            entries.point[min(count, entries.capacity)] = i
            count += abs(knot - work.margin[i]) <= work.band[i]
        if count > entries.capacity:
            return -1
        for e in range(first, count):
            entries.cap[e] = jump * sample.weight[entries.point[e]]
            entries.shortfall[e] = knot - work.margin[entries.point[e]]
        if count - first < sample.n:
            for b in range(blocks):
                held = (knot - lanes(work.margin)[b]) - lanes(work.band)[b]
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
    return count


@kernel
def _widen_by_leverage(sample: PackedSample, band: Doubles) -> None:
    """A point far from the rest, such as one of a rare category, has the least settled margin."""
    for b in range(blocks_of(sample.n)):
        squares = every(0.0)
        for j in range(sample.terms):
            standardised = lanes(sample.z[j])[b] * (1 / sample.scale[j])
            squares += standardised * standardised
        lanes(band)[b] *= larger(squares * (0.5 / sample.terms), 1.0)


@kernel
def _smooth_hessian(
    loss: CompiledLoss, objective: Objective, work: Work, entries: Entries, damping: float
) -> None:
    sample, hessian = objective.sample, entries.hessian
    penalty_hessian(hessian, objective.ridge, sample.terms)
    if not loss.linear:
        add_gram(hessian, sample.z, work.curvature, sample.terms, blocks_of(sample.n))
        damp(hessian, damping, sample.scale, sample.terms)
        for j in range(sample.terms):
            for k in range(j):
                hessian[j][k] = hessian[k][j]


@kernel
def _backtrack(
    loss: CompiledLoss, objective: Objective, work: Work, start: float
) -> tuple[float, float, float]:
    """Take as much of the step as does not raise the objective. Returns that fraction and its sweep."""
    terms, fraction = objective.sample.terms, 1.0
    for halvings in range(MAX_HALVINGS + 1):
        add_multiple(work.trial, work.beta, fraction, work.step, terms)
        value, least = whole_objective(loss, objective, work, work.trial)
        if value <= start + GAP_SOUGHT * abs(start) or fraction == 0:
            break
        fraction = fraction / 2 if halvings < MAX_HALVINGS - 1 else 0.0
    multiple(work.beta, 1.0, work.trial, terms)
    return fraction, value, least
