"""The mean rule that a loss fits, for many samples' make-ups at once."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from numerics.compiling import entry_point
from numerics.predicted.polyline import HARD_MARGIN, Polyline
from numerics.predicted.reduction import Components
from numerics.predicted.search import search
from numerics.predicted.system import MOMENTS, Equations, MakeUp, implied_by, moments_at

# Samples with more predictors than this for each point are separable, whatever their labels (Cover).
ALWAYS_SEPARABLE = 0.5


@dataclass(frozen=True, eq=False)
class Batch:
    """A `MakeUp` with a row for each problem."""

    weights: np.ndarray
    ridge: np.ndarray
    inverse_n: np.ndarray
    shares: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Batch":
        return Batch(self.weights[rows], self.ridge[rows], self.inverse_n[rows], self.shares[rows])


class FittedRules(NamedTuple):
    """A row for each problem, NaN where none was found. `beta` is the mean rule, with the intercept first.

    `tau` leaves out the intercept's share. A rule that `is_constant` has the trace of a slope.
    """

    beta: np.ndarray
    noise: np.ndarray
    tau: np.ndarray
    ridge: np.ndarray
    moments: np.ndarray
    is_separable: np.ndarray
    is_constant: np.ndarray


def solve(line: Polyline, parts: Components, batch: Batch, can_separate: bool) -> FittedRules:
    """Where the loss `can_separate` and has no minimiser, the rule is that of the largest margin.

    Just one of the two systems has a solution, so whichever is solved tells which case holds.
    """
    count, size = len(batch.ridge), parts.means.shape[1]
    shapes = (size + 1,), *[parts.weights.shape] * 2, (), (MOMENTS, len(parts.weights))
    found = FittedRules(*(np.full((count, *shape), np.nan) for shape in shapes), *np.zeros((2, count), bool))
    may_separate = (batch.ridge == 0) & can_separate
    is_crowded = may_separate & (batch.shares.sum(axis=1) + batch.inverse_n > ALWAYS_SEPARABLE)
    hard = replace(batch, ridge=np.ones(count))
    for by_continuation in (False, True):
        for graph, problems, is_open in ((line, batch, ~is_crowded), (HARD_MARGIN, hard, may_separate)):
            if len(rows := np.flatnonzero(is_open & np.isnan(found.ridge))):
                given = (np.array(each, float, order="C") for each in vars(problems).values())
                _compiled()(_equations(graph, parts), *given, rows, by_continuation, found)
    return found


def _equations(line: Polyline, parts: Components) -> Equations:
    is_hard, count = line is HARD_MARGIN, len(parts.weights)
    margin_unit, slope_unit = (1.0, -1.0) if is_hard else line.units
    return Equations(
        line.margins,
        line.slopes,
        line.largest_kink,
        is_hard,
        margin_unit,
        slope_unit,
        abs(slope_unit) / margin_unit,
        float(np.einsum("kii->i", parts.covariances).min()) / count,
        parts.labels,
        np.ones(count) if is_hard else parts.factors,
        parts.means * parts.labels[:, None],
        parts.covariances,
        parts.weights @ parts.means,
    )


@cache
def _compiled() -> Any:
    vector, matrix, stack = (np.ones((1,) * dimensions) for dimensions in (1, 2, 3))
    system = _equations(HARD_MARGIN, Components(vector, vector, matrix, stack, vector))
    found = FittedRules(matrix, matrix, matrix, vector, stack, *np.empty((2, 1), bool))
    examples = (system, matrix, vector, vector, matrix, np.empty(1, np.intp), True, found)
    return entry_point(_solve_rows, tuple(map(typeof, examples)))


def _solve_rows(
    system: Equations,
    weights: np.ndarray,
    ridge: np.ndarray,
    inverse_n: np.ndarray,
    shares: np.ndarray,
    rows: np.ndarray,
    by_continuation: bool,
    found: FittedRules,
) -> None:
    for row in rows:
        sample = MakeUp(weights[row], ridge[row], inverse_n[row], shares[row])
        state, smoothing = search(system, sample, by_continuation)
        if np.isnan(smoothing):
            continue
        moments = moments_at(system, state, smoothing)
        implied = implied_by(system, sample, smoothing, moments)
        found.beta[row, 0], found.ridge[row] = state[-1], sample.ridge
        for i, entry in enumerate(implied.slope):
            found.beta[row, i + 1] = entry
        for k in range(len(system.labels)):
            found.noise[row, k], found.tau[row, k] = implied.noise[k], implied.tau[k]
            for i in range(MOMENTS):
                found.moments[row, i, k] = moments[i, k]
        found.is_separable[row], found.is_constant[row] = system.is_hard_margin, smoothing > 0
