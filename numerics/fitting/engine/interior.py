"""Mehrotra's interior-point method for a `Programme`.

Each residual is split as below − above, both positive, and 0 < share < 1. The central path has
above·share = below·(1 − share) = μ. An iteration factorises one matrix, whose size is the number of terms.
"""

import math
from typing import NamedTuple

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import Doubles, every, lanes, larger, largest, root, total
from numerics.fitting.engine.linear import (
    add_gram,
    add_multiple,
    add_projections,
    combine,
    factorise,
    fill,
    firmness,
    multiple,
    solve,
)
from numerics.fitting.engine.objective import length
from numerics.fitting.engine.programme import LEAST_OBJECTIVE, Programme, assess
from numerics.fitting.engine.records import Descent, Entries, Factors, Work, blocks_of

MAX_ITERATIONS = 150
# A step stops short of the boundary by a share in this range, less as the predictor succeeds.
LEAST_CLEARANCE, MOST_CLEARANCE = 1e-7, 0.01
# Iterations with no better gap, once μ is negligible, after which rounding error has taken over.
PATIENCE = 3
# Points on a kink grow so stiff that a soft direction can be lost in rounding. They are then allowed to give
# by this multiple of μ, which slows the last steps and does not move the solution.
GIVE, MOST_GIVE = 1e3, 1e-4
WORKING_ROWS = 7


class _Point(NamedTuple):
    """Rows of lanes: the variables, and the changes that the current direction makes in them."""

    cap: Doubles
    residual: Doubles
    share: Doubles
    rest: Doubles
    above: Doubles
    below: Doubles
    stiffness: Doubles
    pull: Doubles
    d_margin: Doubles
    d_share: Doubles
    d_above: Doubles
    d_below: Doubles
    blocks: int


@kernel
def interior_point(
    programme: Programme, work: Work, factors: Factors, mu: float, tolerance: float, reach: float
) -> Descent:
    """Leaves the best Δ in `work.step`. Gives up if Δ passes `reach`, as when there is no minimum."""
    entries, terms = programme.entries, programme.terms
    at = _start(entries, programme.size, mu)
    step, direction, slope = entries.by_term[0], entries.by_term[1], entries.by_term[2]
    fill(step, 0.0, terms)
    fill(work.step, 0.0, terms)
    caps = every(0.0)
    for b in range(at.blocks):
        caps += at.cap[b]
    best, best_gap, firm, idle, weight = math.inf, math.inf, 1.0, 0, total(caps)
    give, full_rank = 0.0, terms
    for iteration in range(MAX_ITERATIONS):
        value, gap = assess(programme, work, step, slope)
        mu = _complementarity(at)
        goal = tolerance * max(abs(value), LEAST_OBJECTIVE)
        if gap < best_gap or value < best - best_gap:  # the latter when β must grow far beyond its size
            best, best_gap, idle = value, gap, 0
            multiple(work.step, 1.0, step, terms)
        elif mu < goal:
            idle += 1
        if gap <= goal or idle == PATIENCE or not length(step, programme.scale, terms) <= reach:
            break
        rank = _factorise(programme, at, factors, give)
        if iteration == 0:
            firm, full_rank = firmness(factors, programme.scale, terms), rank
        elif rank < full_rank and give < MOST_GIVE:
            give = min(max(10 * give, GIVE * mu / weight), MOST_GIVE)
            _factorise(programme, at, factors, give)
        fraction = min(1.0, _direction(programme, at, factors, slope, direction))
        shrinkage = _complementarity_after(at, fraction) / mu
        _aim(at, shrinkage**3 * mu / (2 * weight), fraction)
        boundary = _direction(programme, at, factors, slope, direction)
        fraction = min(1.0, boundary * (1 - min(MOST_CLEARANCE, max(shrinkage, LEAST_CLEARANCE))))
        _advance(at, fraction)
        add_multiple(step, step, fraction, direction, terms)
    return Descent(best, best_gap, False, firm)


@kernel
def _start(entries: Entries, count: int, mu: float) -> _Point:
    """The point of the central path for Δ = 0, but for the condition on the gradient."""
    rows = entries.by_entry
    at = _Point(
        lanes(entries.cap), lanes(entries.residual), lanes(entries.share), lanes(entries.rest),
        lanes(rows[0]), lanes(rows[1]), lanes(rows[2]), lanes(entries.pull), lanes(rows[3]), lanes(rows[4]),
        lanes(rows[5]), lanes(rows[6]), blocks_of(count),
    )  # fmt: skip
    for b in range(at.blocks):
        r = lanes(entries.shortfall)[b]
        least = mu + 2.0 * mu * mu / (root(r * r + 4.0 * mu * mu) + abs(r))
        at.residual[b], at.below[b], at.above[b] = r, least + larger(r, 0.0), least + larger(-r, 0.0)
        at.share[b], at.rest[b] = mu / at.above[b], mu / at.below[b]
    return at


@kernel
def _complementarity(at: _Point) -> float:
    summed = every(0.0)
    for b in range(at.blocks):
        summed += at.cap[b] * (at.above[b] * at.share[b] + at.below[b] * at.rest[b])
    return total(summed)


@kernel
def _factorise(programme: Programme, at: _Point, factors: Factors, give: float) -> int:
    """Q + Z·diag(cap·stiffness)·Z′. Also aims the predictor, which seeks μ = 0."""
    for b in range(at.blocks):
        share, rest = at.share[b], at.rest[b]
        at.stiffness[b] = share * rest / ((at.above[b] + give * share) * rest + at.below[b] * share)
        at.pull[b] = at.cap[b] * at.stiffness[b]
        at.d_above[b], at.d_below[b] = -at.above[b], -at.below[b]
    for j in range(programme.terms):
        multiple(factors.matrix[j], 1.0, programme.entries.hessian[j], programme.terms)
    add_gram(factors.matrix, programme.entries.z, at.pull, programme.terms, at.blocks)
    return factorise(factors, programme.terms)


@kernel
def _aim(at: _Point, mu: float, reached: float) -> None:
    """Aim the corrector at μ, allowing for the predictor's second-order terms."""
    for b in range(at.blocks):
        d_share = at.d_share[b] * reached
        at.d_above[b] = (mu - at.d_above[b] * d_share) / at.share[b] - at.above[b]
        at.d_below[b] = (mu + at.d_below[b] * d_share) / at.rest[b] - at.below[b]


@kernel
def _direction(
    programme: Programme, at: _Point, factors: Factors, slope: Doubles, direction: Doubles
) -> float:
    """Newton's direction, from the changes aimed at for fixed shares. Returns the room to the boundary."""
    z, terms = programme.entries.z, programme.terms
    for b in range(at.blocks):
        at.d_share[b] = at.residual[b] + (at.above[b] + at.d_above[b]) - (at.below[b] + at.d_below[b])
        at.pull[b] = at.cap[b] * at.stiffness[b] * at.d_share[b]
    multiple(direction, 1.0, slope, terms)
    add_projections(direction, z, at.pull, terms, 0, at.blocks)
    solve(factors, direction, terms)
    combine(at.d_margin, z, direction, terms, 0, at.blocks)
    fastest = every(0.0)
    for b in range(at.blocks):
        d_share = at.stiffness[b] * (at.d_share[b] - at.d_margin[b])
        falling, rising = -d_share / at.share[b], d_share / at.rest[b]
        d_above, d_below = at.d_above[b] + at.above[b] * falling, at.d_below[b] + at.below[b] * rising
        at.d_share[b], at.d_above[b], at.d_below[b] = d_share, d_above, d_below
        fastest = larger(
            fastest, larger(larger(falling, rising), larger(-d_above / at.above[b], -d_below / at.below[b]))
        )
    return 1 / largest(fastest)


@kernel
def _complementarity_after(at: _Point, fraction: float) -> float:
    summed = every(0.0)
    for b in range(at.blocks):
        d_share = fraction * at.d_share[b]
        upper = (at.above[b] + fraction * at.d_above[b]) * (at.share[b] + d_share)
        summed += at.cap[b] * (upper + (at.below[b] + fraction * at.d_below[b]) * (at.rest[b] - d_share))
    return total(summed)


@kernel
def _advance(at: _Point, fraction: float) -> None:
    for b in range(at.blocks):
        at.residual[b] -= fraction * at.d_margin[b]
        at.share[b] += fraction * at.d_share[b]
        at.rest[b] -= fraction * at.d_share[b]
        at.above[b] += fraction * at.d_above[b]
        at.below[b] += fraction * at.d_below[b]
