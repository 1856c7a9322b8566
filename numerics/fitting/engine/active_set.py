"""The next penalty of a path, for a piecewise linear loss, by an active-set method on the dual.

The multipliers αₑ ∈ [0, capₑ] of one penalty are feasible for the next, and few of them change sides. With c
the gradient of g, the slopes are (Zα − c)/ridge, and the intercept is the multiplier of Σ αₑyₑ = c₀.
"""

import math
from typing import NamedTuple

import numpy as np

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import Doubles, Indices, Rows, shifted
from numerics.fitting.engine.linear import (
    add_multiple,
    add_projections,
    combine,
    factorise,
    fill,
    multiple,
    solve,
)
from numerics.fitting.engine.programme import ON_BOUND
from numerics.fitting.engine.records import (
    Entries,
    Factors,
    Work,
    blocks_of,
    new_factors,
    new_indices,
    new_matrix,
    new_row,
)

# The table of inner products has this many entries squared.
MAX_ENTRIES = 1500
# A margin on the wrong side of its kink by less than this is rounding error.
WRONG_SIDE = 1e-12
# Keeps the system regular when the free points are dependent: the step then runs to a bound.
REGULARISATION = 1e-13


class Dual(NamedTuple):
    products: Rows  # of the entries' predictors
    factors: Factors
    free: Indices  # the entries whose margin is held on the kink
    alpha: Doubles
    side: Doubles  # 1 where α = 0, −1 where α = cap, 0 where it is free
    residual: Doubles
    change: Doubles
    response: Doubles
    linear: Doubles  # c


@kernel
def new_dual(arena: np.ndarray, terms: int, count: int) -> Dual:
    products, factors, free = (
        new_matrix(arena, count, count),
        new_factors(arena, count),
        new_indices(arena, count),
    )
    alpha, side, residual = new_row(arena, count), new_row(arena, count), new_row(arena, count)
    return Dual(
        products,
        factors,
        free,
        alpha,
        side,
        residual,
        new_row(arena, count),
        new_row(arena, count),
        new_row(arena, terms),
    )


@kernel
def adopt(dual: Dual, entries: Entries, work: Work, count: int, terms: int) -> None:
    """Start from the interior point's multipliers. The entries have been gathered at β = 0."""
    multiple(dual.linear, 1.0, work.gradient, terms)
    fill(dual.alpha, 0.0, count)
    for e in range(count):
        share = entries.share[e]
        dual.side[e] = 1.0 if share < ON_BOUND else -1.0 if share > 1 - ON_BOUND else 0.0
        dual.alpha[e] = entries.cap[e] * (share if dual.side[e] == 0 else (1 - dual.side[e]) / 2)
        for j in range(1, terms):
            work.step[j - 1] = entries.z[j][e]
        combine(dual.products[e], shifted(entries.z, 1), work.step, terms - 1, 0, blocks_of(count))


@kernel
def follow(dual: Dual, entries: Entries, work: Work, count: int, terms: int, ridge: float) -> float:
    """Leaves the minimiser in `work.beta`. Returns its duality gap, or ∞ after too many changes of side."""
    size, settled = 0, False
    for e in range(count):
        dual.free[size] = e
        size += dual.side[e] == 0
    for _ in range(2 * count):
        excess = _recover(dual, entries, work, count, terms, ridge)
        if settled or size == 0:
            worst = _most_violated(dual, count)
            if worst < 0:
                return _finish(dual, entries, work, count, excess)
            dual.free[size], dual.side[worst] = worst, 0.0
            size += 1
        shift = _newton_step(dual, entries.z[0], size, ridge, excess)
        blocking, fraction = _move(dual, entries.cap, size)
        work.beta[0] += fraction * shift
        settled = blocking < 0
        if not settled:
            size -= 1
            dual.free[blocking] = dual.free[size]
    return math.inf


@kernel
def _recover(dual: Dual, entries: Entries, work: Work, count: int, terms: int, ridge: float) -> float:
    """The slopes and the residuals that α implies. Returns Σ αₑyₑ − c₀."""
    intercept, blocks = work.beta[0], blocks_of(count)
    multiple(work.beta, -1.0, dual.linear, terms)
    add_projections(work.beta, entries.z, dual.alpha, terms, 0, blocks)
    excess = work.beta[0]
    multiple(work.beta, 1 / ridge, work.beta, terms)
    work.beta[0] = intercept
    combine(dual.residual, entries.z, work.beta, terms, 0, blocks)
    add_multiple(dual.residual, entries.shortfall, -1.0, dual.residual, count)
    return excess


@kernel
def _most_violated(dual: Dual, count: int) -> int:
    worst, most = -1, WRONG_SIDE
    for e in range(count):
        if dual.side[e] * dual.residual[e] > most:
            worst, most = e, dual.side[e] * dual.residual[e]
    return worst


@kernel
def _newton_step(dual: Dual, y: Doubles, size: int, ridge: float, excess: float) -> float:
    """Find the change in α that puts the free margins on their kinks; return that of the intercept.

    Adding a multiple of yy′ to the products makes them definite, and the constraint accounts for it.
    """
    free, matrix = dual.free, dual.factors.matrix
    balance = dual.products[free[0]][free[0]] + ridge
    fill(dual.change, 0.0, size)
    fill(dual.response, 0.0, size)
    for a in range(size):
        products, row, pull = dual.products[free[a]], matrix[a], balance * y[free[a]]
        for b in range(a, size):
            row[b] = products[free[b]] + pull * y[free[b]]
        row[a] *= 1 + REGULARISATION
        dual.change[a], dual.response[a] = ridge * dual.residual[free[a]], y[free[a]]
    factorise(dual.factors, size)
    solve(dual.factors, dual.change, size)
    solve(dual.factors, dual.response, size)
    unmet, sensitivity = excess, 0.0
    for a in range(size):
        unmet += y[free[a]] * dual.change[a]
        sensitivity += y[free[a]] * dual.response[a]
    add_multiple(dual.change, dual.change, -unmet / sensitivity, dual.response, size)
    return (unmet / sensitivity - balance * excess) / ridge


@kernel
def _move(dual: Dual, cap: Doubles, size: int) -> tuple[int, float]:
    """Step as far as the bounds allow. Returns the free entry that reached one (or −1), and how far."""
    blocking, fraction = -1, 1.0
    for a in range(size if size > 1 else 0):  # a lone free α cannot move, but for rounding
        e, change = dual.free[a], dual.change[a]
        room = cap[e] - dual.alpha[e] if change > 0 else dual.alpha[e]
        if fraction * abs(change) > room:
            blocking, fraction = a, room / abs(change)
    for a in range(size):
        e = dual.free[a]
        dual.alpha[e] = min(max(dual.alpha[e] + fraction * dual.change[a], 0.0), cap[e])
    if blocking >= 0:
        e, rising = dual.free[blocking], dual.change[blocking] > 0
        dual.alpha[e], dual.side[e] = (cap[e], -1.0) if rising else (0.0, 1.0)
    return blocking, fraction


@kernel
def _finish(dual: Dual, entries: Entries, work: Work, count: int, excess: float) -> float:
    """Returns the duality gap. Where a range of intercepts is optimal, takes its middle."""
    gap, least, most = abs(excess) * (1 + abs(work.beta[0])), -math.inf, math.inf
    for e in range(count):
        r, alpha, cap, y = dual.residual[e], dual.alpha[e], entries.cap[e], entries.z[0][e]
        gap += max(r * (cap - alpha), -r * alpha)
        if (alpha if y < 0 else cap - alpha) > WRONG_SIDE * cap:
            least = max(least, r * y)
        if (alpha if y > 0 else cap - alpha) > WRONG_SIDE * cap:
            most = min(most, r * y)
    if 0 < most - least < math.inf:
        work.beta[0] += (least + most) / 2
    return gap
