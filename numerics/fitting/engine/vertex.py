"""A descent from vertex to vertex, after Barrodale and Roberts, for a programme with Q = 0.

At a vertex, as many entries as there are terms are pinned to their kinks. An edge frees one of them, and is
followed across other entries' kinks until the objective stops falling; the last of these is pinned instead.
The first edges are the axes, which pin nothing.
"""

import math
from typing import NamedTuple

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import (
    PLACES,
    Doubles,
    Indices,
    Rows,
    every,
    if_positive,
    lanes,
    larger,
    place_of,
    shifted,
    smaller,
    smallest,
    with_places,
)
from numerics.fitting.engine.linear import add_multiple, add_projections, combine, fill, multiple
from numerics.fitting.engine.objective import length
from numerics.fitting.engine.programme import ON_BOUND, Programme, assess
from numerics.fitting.engine.records import Descent, Work, blocks_of
from numerics.fitting.engine.vector_math import WIDTH

# Larger programmes are left to the interior point, whose count of steps hardly grows.
VERTEX_TERMS, VERTEX_ENTRIES = 40, PLACES
# Ties can make the descent circle, so it stops after crossing this many kinks for each term.
CROSSINGS_PER_TERM = 40
# An edge that must go this far to move its own entry by 1 shows nearly dependent columns.
LONGEST_EDGE = 1e3
# Keeps the distance of a tied entry a normal number.
TINY = 1e-100


class _Vertex(NamedTuple):
    """Row j of the tableau is edge j's change in each entry's margin, then its change in β.

    One more row holds the residuals, then −Δ, which an exchange updates in the same way.
    """

    tableau: Rows
    pinned: Indices  # the entry that each edge frees
    cap: Doubles  # that entry's; 0 for an axis
    slope: Doubles  # the objective's along each edge, apart from that entry: its multiplier
    side: Doubles  # each entry's: 1 short of its kink, −1 beyond it, 0 if pinned
    distance: Doubles  # to each entry's kink, along the edge being followed
    terms: int
    padded: int  # where the changes in β start


@kernel
def vertex_descent(programme: Programme, work: Work) -> Descent:
    """Leaves Δ in `work.step`. The gap is ∞ unless the minimiser was reached, and is the only one."""
    at, crossings = _start(programme, work), CROSSINGS_PER_TERM * programme.terms
    while crossings > 0:
        edge, fall = _steepest_edge(at)
        if not fall > 0:
            return _finish(programme, at, work)
        entry, crossings = _follow_edge(at, programme.entries.cap, edge, fall, crossings)
        if crossings > 0:
            _exchange(at, edge, entry, programme.entries.cap[entry])
    return Descent(math.nan, math.inf, False, 0.0)


@kernel
def _start(programme: Programme, work: Work) -> _Vertex:
    entries, terms, blocks = programme.entries, programme.terms, blocks_of(programme.size)
    at = _Vertex(
        entries.tableau, entries.pinned, entries.by_term[0], entries.by_term[1], entries.by_entry[0],
        entries.by_entry[1], terms, blocks * WIDTH,
    )  # fmt: skip
    for b in range(blocks):
        r, cap = lanes(entries.shortfall)[b], lanes(entries.cap)[b]
        lanes(at.tableau[terms])[b], lanes(entries.pull)[b] = r, if_positive(r, -cap, 0.0)
        lanes(at.side)[b] = if_positive(cap, if_positive(r, 1.0, -1.0), 0.0)
    fill(shifted(at.tableau[terms], at.padded), 0.0, terms)
    fill(at.cap, 0.0, terms)
    multiple(at.slope, 1.0, work.gradient, terms)
    add_projections(at.slope, entries.z, entries.pull, terms, 0, blocks)
    for j in range(terms):
        unit = 1 / programme.scale[j]
        multiple(at.tableau[j], unit, entries.z[j], at.padded)
        fill(shifted(at.tableau[j], at.padded), 0.0, terms)
        at.tableau[j][at.padded + j] = unit
        at.slope[j] *= unit
    return at


@kernel
def _steepest_edge(at: _Vertex) -> tuple[int, float]:
    """The edge whose multiplier is furthest outside its bounds. The objective falls at that rate."""
    edge, fall = 0, 0.0
    for j in range(at.terms):
        excess = max(-at.slope[j], at.slope[j] - at.cap[j])
        edge, fall = j if excess > fall else edge, max(fall, excess)
    return edge, fall


@kernel
def _follow_edge(at: _Vertex, cap: Doubles, edge: int, fall: float, crossings: int) -> tuple[int, int]:
    """Cross kinks, nearest first, until the fall is spent. Returns the last, and the crossings left."""
    way, change, residual = math.copysign(1.0, -at.slope[edge]), at.tableau[edge], at.tableau[at.terms]
    nearest = every(math.inf)
    for b in range(blocks_of(at.padded)):
        side = lanes(at.side)[b]
        speed, room = way * side * lanes(change)[b], larger(side * lanes(residual)[b], TINY)
        distance = if_positive(speed, with_places(room / speed, b), math.inf)
        lanes(at.distance)[b], nearest = distance, smaller(nearest, distance)
    if at.cap[edge] > 0:
        at.side[at.pinned[edge]] = -way
        at.slope[edge] -= at.cap[edge] * (way < 0)
    reached = smallest(nearest)
    while reached < math.inf and crossings > 0:
        entry = place_of(reached)
        side, crossings = at.side[entry], crossings - 1
        fall -= cap[entry] * abs(change[entry])
        if fall <= 0:
            _release(at, entry, cap[entry] * (side > 0), 0.0)
            return entry, crossings
        _release(at, entry, cap[entry] * side, -side)
        reached = _least_above(at.distance, reached, at.padded)
    return 0, 0


@kernel
def _release(at: _Vertex, entry: int, pull: float, side: float) -> None:
    """Move an entry to `side`, where its multiplier is less by `pull`."""
    at.side[entry] = side
    for j in range(at.terms):
        at.slope[j] += pull * at.tableau[j][entry]


@kernel
def _least_above(row: Doubles, floor: float, count: int) -> float:
    least = every(math.inf)
    for b in range(blocks_of(count)):
        least = smaller(least, if_positive(lanes(row)[b] - floor, lanes(row)[b], math.inf))
    return smallest(least)


@kernel
def _exchange(at: _Vertex, edge: int, entry: int, cap: float) -> None:
    """Pin `entry`: from now on only `edge` moves it, and at a rate of 1."""
    tableau, count = at.tableau, at.padded + at.terms
    followed, reciprocal = tableau[edge], 1 / tableau[edge][entry]
    slope = at.slope[edge] * reciprocal
    for j in range(at.terms):
        at.slope[j] -= slope * tableau[j][entry]
    for other in range(at.terms):
        row = tableau[other + (other >= edge)]
        add_multiple(row, row, -reciprocal * row[entry], followed, count)
    multiple(followed, reciprocal, followed, count)
    at.slope[edge], at.pinned[edge], at.cap[edge] = slope, entry, cap


@kernel
def _finish(programme: Programme, at: _Vertex, work: Work) -> Descent:
    """The gap comes from the entries themselves, so it shows any error that the tableau has gathered."""
    entries, terms, blocks = programme.entries, at.terms, blocks_of(at.padded)
    for b in range(blocks):
        lanes(entries.share)[b] = larger(lanes(at.side)[b], 0.0)
    longest = 1.0
    for j in range(terms):
        share = at.slope[j] / at.cap[j]
        longest = max(longest, length(shifted(at.tableau[j], at.padded), programme.scale, terms))
        if not (ON_BOUND < share < 1 - ON_BOUND and longest < LONGEST_EDGE):
            return Descent(math.nan, math.inf, False, 0.0)
        entries.share[at.pinned[j]] = share
    multiple(work.step, -1.0, shifted(at.tableau[terms], at.padded), terms)
    combine(entries.residual, entries.z, work.step, terms, 0, blocks)
    for b in range(blocks):
        lanes(entries.residual)[b] = lanes(entries.shortfall)[b] - lanes(entries.residual)[b]
        lanes(entries.rest)[b] = 1.0 - lanes(entries.share)[b]
    value, gap = assess(programme, work, work.step, at.slope)
    return Descent(value, gap, False, 1 / (longest * longest))
