"""The problem that an exact step solves, and the duality gap by which any answer to it is judged.

The step Δ minimises c′Δ + ½Δ′QΔ + Σ capₑ·max(0, shortfallₑ − zₑ′Δ).
The multiplier of each residual r = shortfall − z′Δ is cap·share, with a share between 0 and 1.
"""

from typing import NamedTuple

from numerics.compiling import kernel
from numerics.fitting.engine.lanes import Doubles, every, lanes, larger, total
from numerics.fitting.engine.linear import add_multiple, add_projections, combine, dot, multiple
from numerics.fitting.engine.records import Entries, Work, blocks_of

# Gaps are relative to the objective, but not to less than this: it may be 0.
LEAST_OBJECTIVE = 1e-3
# A multiplier within this share of a bound is on it.
ON_BOUND = 1e-7


class Programme(NamedTuple):
    """c is the gradient in `Work`, and Q is `entries.hessian`. Adding `offset` gives the whole objective."""

    entries: Entries
    size: int  # how many entries
    terms: int
    scale: Doubles
    ridge: float
    curved: bool  # Q is more than the ridge
    offset: float


@kernel
def assess(programme: Programme, work: Work, step: Doubles, slope: Doubles) -> tuple[float, float]:
    """The objective and duality gap, from the entries' residuals and shares.

    `slope` becomes minus the Lagrangian's gradient.
    """
    entries, terms, blocks = programme.entries, programme.terms, blocks_of(programme.size)
    if programme.curved:
        combine(slope, entries.hessian, step, terms, 0, blocks_of(terms))
    else:
        multiple(slope, programme.ridge, step, terms)
        slope[0] = 0.0
    value = programme.offset + dot(work.gradient, step, terms) + dot(slope, step, terms) / 2
    add_multiple(slope, slope, 1.0, work.gradient, terms)
    multiple(slope, -1.0, slope, terms)
    kinks = slack = every(0.0)
    for b in range(blocks):
        r, cap, share = lanes(entries.residual)[b], lanes(entries.cap)[b], lanes(entries.share)[b]
        kinks += cap * larger(r, 0.0)
        slack += cap * larger(r * lanes(entries.rest)[b], -r * share)
        lanes(entries.pull)[b] = cap * share
    add_projections(slope, entries.z, entries.pull, terms, 0, blocks)
    return value + total(kinks), total(slack) + _imbalance(slope, work.beta, step, programme.scale, terms)


@kernel
def _imbalance(slope: Doubles, beta: Doubles, step: Doubles, scale: Doubles, terms: int) -> float:
    """What a Lagrangian with this gradient could still lose, over a move as large as β itself."""
    lost = 0.0
    for j in range(terms):
        lost += abs(slope[j]) * (abs(beta[j] + step[j]) + 1 / scale[j])
    return lost
