"""The compiled loop over samples and penalties, and the choice of method for each fit."""

import math
from typing import Any, NamedTuple

import numpy as np

from numerics.compiling import kernel, merged
from numerics.fitting.engine.active_set import MAX_ENTRIES, Dual, adopt, follow, new_dual
from numerics.fitting.engine.interior import WORKING_ROWS
from numerics.fitting.engine.kinks import (
    FIRST_WIDTH,
    GAP_ENOUGH,
    exact_steps,
    gather,
    quick_start,
    smoothed_start,
    whole_objective,
)
from numerics.fitting.engine.lanes import Doubles, Indices, as_row
from numerics.fitting.engine.linear import dot, fill
from numerics.fitting.engine.loading import has_one_class, has_wild_value, is_in_range, load, thin
from numerics.fitting.engine.newton import newton
from numerics.fitting.engine.objective import Objective, length
from numerics.fitting.engine.programme import LEAST_OBJECTIVE
from numerics.fitting.engine.records import (
    CompiledLoss,
    Descent,
    Entries,
    Factors,
    PackedSample,
    Work,
    new_entries,
    new_factors,
    new_indices,
    new_row,
    new_sample,
    new_work,
)
from numerics.fitting.engine.vertex import VERTEX_ENTRIES, VERTEX_TERMS

# Newton's last step must promise less than this share of the objective, and leave less error than this in β.
LAST_DECREASE, LAST_ERROR = 1e-9, 5e-10
# Under a slight ridge, a point that has only just entered a curved piece can hide a far larger decrease.
LAST_DECREASE_AT_BREAKS = 1e-17
# A rule this long has run off along a flat direction, whatever the last Hessian says.
ENORMOUS = 1e6
# A pilot fit takes one block in so many, if that leaves this many points for each term.
THINNING, PILOT_POINTS_PER_TERM = 8, 25
# Up to this many points for each term, choosing among them saves nothing: in one fit, and along a path.
FEW_POINTS_PER_TERM, FEW_ON_A_PATH = 6, 25
# Among this many entries, a descent along vertices costs less than a careful start would save.
FEW_FOR_VERTICES = 150
# The exact steps watch a band this much wider than the last smoothing.
BAND_MARGIN = 1.5
# A cusp is rounded ever more tightly. The last rounding changes the objective by less than its width.
FIRST_ROUNDING, TIGHTENING, LAST_ROUNDING = 1e-2, 0.01, 1e-10
# Room for entries: each point can be near this many kinks at once, or near all in a small sample.
KINKS_PER_POINT, SMALL_CAPACITY = 3, 100_000

# What the loop reports for each fit, along the last axis of `found`. A wild value makes the firmness −1.
OBJECTIVE, GAP, OBSTACLE, FIRMNESS = range(4)
# The obstacles to an ordinary fit; 0 is none.
IS_SEPARATED, ONE_CLASS, OUT_OF_RANGE = 1.0, 2.0, 3.0


Wanted = bool | None
"""True for a method that may be needed. None is a type of its own, for which Numba compiles nothing."""


class Memory(NamedTuple):
    sample: PackedSample
    pilot: PackedSample
    work: Work
    factors: Factors
    entries: Entries
    dual: Dual
    kept: Indices
    centre: Doubles
    previous: Doubles


def fit_batch(
    description: Any,
    kinks: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    ridges: np.ndarray,
    arena: np.ndarray,
    beta: np.ndarray,
    found: np.ndarray,
    exact: Wanted,
    dual: Wanted,
) -> None:
    """Fit each sample at each of its penalties, which must fall. On a dry run of `arena`, only measure it.

    A loss with kinks needs the `exact` steps, and a path of a piecewise linear one the `dual` method.
    """
    knots, jumps = as_row(kinks[0].ctypes.data), as_row(kinks[1].ctypes.data)
    loss = CompiledLoss(*(description + (knots, jumps, kinks.shape[1])))  # noqa: RUF005 (Numba unpacks only one tuple)
    memory = _new_memory(arena, loss, x.shape[1] + 1, x.shape[2], ridges.shape[1])
    if not arena[1]:
        return
    for i in range(x.shape[2]):
        memory.kept[i] = i
    for r in range(len(beta)):
        sample = load(
            memory.sample, x[r % len(x)], y[r % len(y)], weights[r % len(weights)], memory.kept, memory.centre
        )
        _fit_path(loss, sample, memory, ridges[r % len(ridges)], beta[r], found[r], exact, dual)


@kernel
def _new_memory(arena: np.ndarray, loss: CompiledLoss, terms: int, n: int, penalties: int) -> Memory:
    pairs = n * loss.kinks
    capacity = min(pairs, max(KINKS_PER_POINT * n, SMALL_CAPACITY))
    followed = min(pairs, MAX_ENTRIES, FEW_ON_A_PATH * terms * loss.kinks) if penalties > 1 else 0
    tabled = min(capacity, VERTEX_ENTRIES) if loss.linear and terms <= VERTEX_TERMS else 0
    return Memory(
        new_sample(arena, terms, n),
        new_sample(arena, terms, n // THINNING + 1),
        new_work(arena, terms, n, loss.kinks > 0),
        new_factors(arena, terms),
        new_entries(arena, terms, capacity, WORKING_ROWS, tabled),
        new_dual(arena, terms, followed),
        new_indices(arena, n),
        new_row(arena, terms),
        new_row(arena, terms),
    )


@merged
def _fit_path(
    loss: CompiledLoss,
    sample: PackedSample,
    memory: Memory,
    ridges: np.ndarray,
    beta: np.ndarray,
    found: np.ndarray,
    exact: Wanted,
    dual: Wanted,
) -> None:
    work, terms = memory.work, sample.terms
    fill(work.beta, 0.0, terms)
    obstacle = ONE_CLASS if loss.never_rises and has_one_class(sample) else 0.0
    if not is_in_range(sample):
        obstacle = OUT_OF_RANGE
    few = sample.n <= terms * (FEW_ON_A_PATH if len(ridges) > 1 else FEW_POINTS_PER_TERM)
    wild = has_wild_value(sample)
    dual_path = loss.linear and few and sample.n * loss.kinks <= MAX_ENTRIES
    outcome, adopted = Descent(math.nan, math.nan, False, 1.0), False
    for k in range(len(ridges)):
        ridge = ridges[k]
        objective = Objective(sample, loss.smooth_part, LAST_ROUNDING, ridge, loss.never_rises and ridge == 0)
        if not obstacle:
            warm = k > 0 and dual_path and ridge > 0
            if dual is not None and warm:
                outcome = _follow(loss, objective, memory, adopted)
            adopted = warm and outcome.gap <= GAP_ENOUGH * max(abs(outcome.objective), LEAST_OBJECTIVE)
            if not adopted:
                _extrapolate(work.beta, memory.previous, ridges, k, terms)
                outcome = _fit(loss, objective, memory, k == 0, few, exact)
        for j in range(terms):
            beta[k, j] = work.beta[j]
        beta[k, 0] -= dot(work.beta, memory.centre, terms)
        found[k, OBJECTIVE], found[k, GAP] = outcome.objective, outcome.gap
        firmness = outcome.firmness if length(work.beta, sample.scale, terms) < ENORMOUS else 0.0
        found[k, OBSTACLE] = obstacle + outcome.separated
        found[k, FIRMNESS] = -1.0 if wild else firmness


@kernel
def _extrapolate(beta: Doubles, previous: Doubles, ridges: np.ndarray, k: int, terms: int) -> None:
    """Continue the last two fits in a straight line against log(ridge)."""
    ahead = math.log(ridges[k] / ridges[k - 1]) / math.log(ridges[k - 1] / ridges[k - 2]) if k > 1 else 0.0
    for j in range(terms):
        last = beta[j]
        beta[j] += ahead * (last - previous[j]) if 0 < ahead < 2 else 0.0
        previous[j] = last


@merged
def _follow(loss: CompiledLoss, objective: Objective, memory: Memory, adopted: bool) -> Descent:
    work, sample = memory.work, objective.sample
    count = sample.n * loss.kinks
    if not adopted:
        fill(work.trial, 0.0, sample.terms)
        whole_objective(loss, objective, work, work.trial)
        gather(loss, sample, work, memory.entries, math.inf, False)
        adopt(memory.dual, memory.entries, work, count, sample.terms)
    gap = follow(memory.dual, memory.entries, work, count, sample.terms, objective.ridge)
    return Descent(whole_objective(loss, objective, work, work.beta)[0], gap, False, 1.0)


@merged
def _fit(
    loss: CompiledLoss, objective: Objective, memory: Memory, cold: bool, few: bool, exact: Wanted
) -> Descent:
    """With `few` points, every one is an entry."""
    work, factors, sample = memory.work, memory.factors, objective.sample
    band = math.inf
    pairs = sample.n * loss.kinks
    if (
        exact is not None
        and objective.ridge == 0
        and 0 < pairs <= min(memory.entries.tabled, FEW_FOR_VERTICES)
    ):
        quick_start(loss, objective, work, factors)
    elif loss.linear and few:
        fill(work.beta, 0.0, sample.terms)
    else:
        width = _pilot(loss, objective, memory, exact) if cold else FIRST_WIDTH
        if exact is not None and (cold or not few):
            width = smoothed_start(loss, objective, work, factors, width)
            band = math.inf if few else BAND_MARGIN * width
    rounding = FIRST_ROUNDING if loss.has_cusps else LAST_ROUNDING
    while True:
        rounded = Objective(sample, loss.smooth_part, rounding, objective.ridge, objective.stop_if_separated)
        if exact is not None:
            outcome = exact_steps(loss, rounded, work, factors, memory.entries, band)
        else:
            error = min(LAST_ERROR, rounding**2) if loss.has_cusps else LAST_ERROR
            decrease = LAST_DECREASE_AT_BREAKS if loss.has_breaks and objective.ridge > 0 else LAST_DECREASE
            outcome = newton(rounded, work, factors, loss.at_zero + rounding, decrease, error)
        if outcome.separated or rounding < 2 * LAST_ROUNDING:
            return outcome
        rounding *= TIGHTENING


@merged
def _pilot(loss: CompiledLoss, objective: Objective, memory: Memory, exact: Wanted) -> float:
    """Start a large sample from rough fits to ever larger parts of it. Returns the last smoothing's width."""
    sample, spacing, width = objective.sample, 1, FIRST_WIDTH
    while sample.n >= spacing * THINNING * PILOT_POINTS_PER_TERM * sample.terms:
        spacing *= THINNING
    while spacing > 1:
        part = thin(memory.pilot, sample, spacing)
        rough = Objective(
            part, loss.smooth_part, FIRST_ROUNDING, objective.ridge, objective.stop_if_separated
        )
        if exact is not None:
            width = smoothed_start(loss, rough, memory.work, memory.factors, width)
        else:
            noise = sample.terms / part.n
            newton(rough, memory.work, memory.factors, loss.at_zero + FIRST_ROUNDING, noise, noise)
        spacing //= THINNING
    return width
