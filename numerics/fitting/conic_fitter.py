"""Fits by cvxpy, each checked against the loss's original expression."""

import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from derivations.loss import Loss
from numerics.fitting import conic
from numerics.fitting.condensing import condense
from numerics.fitting.floats import bottom, loss_values, orientation, separating_margin, slope_has_vanished
from numerics.fitting.results import Fits, Status
from numerics.fitting.separation import find_separation
from numerics.fitting.unbounded import LEAST_FALL, falling_slopes

# Clarabel meets its constraints to 1e-8, and a steep loss magnifies that; a wrong form is off by far more.
MISMATCH_TOLERANCE = 1e-5
# A stand-in for the loss or the sample is done when another round changes the objective this little.
STAND_IN_TOLERANCE = 1e-8
FIRST_GROUPS = 24
# Condensing pays only with this many points for each term.
CONDENSE_FROM = 600
PILOT_POINTS = 50
MAX_ROUNDS = 60
MAX_HALVINGS = 30

NO_ATOM = (
    "cvxpy has no atom for this loss: it solved a sequence of quadratic expansions, "
    "and the last was checked against the expression."
)
CONDENSED = (
    "cvxpy solved each large sample as weighted points with the same moments in groups of near margins, "
    "and its objective was checked against the expression on the whole sample."
)


@dataclass(frozen=True)
class _Problem:
    """Σ wᵢρ(zᵢ′β) + ½Σ λⱼβⱼ², with a row zᵢ = yᵢ(1, xᵢ) of standardised predictors for each point."""

    loss: Loss
    points: np.ndarray
    weights: np.ndarray
    penalty: np.ndarray

    def value(self, beta: np.ndarray) -> float:
        return float(self.weights @ loss_values(self.loss, self.points @ beta) + self.penalty @ beta**2 / 2)

    def on(self, points: np.ndarray, weights: np.ndarray) -> "_Problem":
        return _Problem(self.loss, points, weights / weights.sum(), self.penalty)


def fit_samples(
    loss: Loss, samples: int, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridges: np.ndarray
) -> Fits:
    _, p, n = x.shape
    notes = [NO_ATOM] * (not conic.has_conic_form(loss)) + [CONDENSED] * _is_large(n, p + 1)
    fits = Fits.empty(samples, len(ridges), p + 1, "cvxpy", " ".join(notes))
    weights = np.ones((1, n)) if weights is None else weights
    for i, k in np.ndindex(samples, len(ridges)):
        columns, labels, shares = (array[i % len(array)] for array in (x, y, weights))
        kept = shares > 0
        found = _fit(loss, columns.T[kept], labels[kept], shares[kept] / shares.sum(), ridges[k])
        fits.beta[i, k], fits.objective[i, k], fits.gap[i, k], fits.status[i, k] = found
    return fits


def _is_large(n: int, terms: int) -> bool:
    return n >= CONDENSE_FROM * terms


def _fit(
    loss: Loss, x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float
) -> tuple[np.ndarray, float, float, Status]:
    centre = np.where(np.ptp(x, axis=0) > 0, weights @ x, x[0])
    scale = np.sqrt(weights @ (x - centre) ** 2 + ridge)
    scale[scale == 0] = 1
    points = y[:, None] * np.column_stack([np.ones(len(y)), (x - centre) / scale])
    problem = _Problem(loss, points, weights, np.append(0, ridge / scale**2))
    if _is_unbounded(problem):
        return np.full(points.shape[1], np.nan), -np.inf, 0.0, Status.UNBOUNDED
    if bottom(loss) is not None and np.ptp(y) == 0:
        beta = np.append(y[0] * separating_margin(loss), np.zeros_like(scale))
        value, status = problem.value(beta), Status.ONE_CLASS
    else:
        beta, value, status = _minimise(problem)
        if ridge == 0 and _may_be_separated(problem, beta) and (found := find_separation(x, y)):
            if found.complete:
                beta = separating_margin(loss) * _maximum_margin(points, scale)
                value, status = problem.value(beta), Status.SEPARABLE
            elif bottom(loss) == np.inf:
                status = Status.QUASI_SEPARABLE
    slopes = beta[1:] / scale
    return np.append(beta[0] - centre @ slopes, slopes), value, abs(value - problem.value(beta)), status


def _is_unbounded(problem: _Problem) -> bool:
    """Minimise the objective's rate of change far along a direction that no penalty holds."""
    if (slopes := falling_slopes(problem.loss)) is None:
        return False
    points, gentler = problem.points[:, problem.penalty == 0], min(map(abs, slopes))
    direction, rates = cp.Variable(points.shape[1]), cp.Variable(len(points))
    margin = points @ direction
    limits = [
        rates >= slope / gentler * margin if np.isfinite(slope) else np.sign(slope) * margin <= 0
        for slope in slopes
    ]
    programme = cp.Problem(cp.Minimize(problem.weights @ rates), [*limits, cp.abs(direction) <= 1])
    return _run(programme, direction)[1] < -LEAST_FALL


def _may_be_separated(problem: _Problem, beta: np.ndarray) -> bool:
    end, margin = bottom(problem.loss), problem.points @ beta
    if end is None:
        return False
    if not (orientation(problem.loss) * margin <= 0).any():
        return True
    return end == np.inf and bool(slope_has_vanished(problem.loss, margin, MISMATCH_TOLERANCE))


def _minimise(problem: _Problem) -> tuple[np.ndarray, float, Status]:
    """Solve once; or, with a stand-in for the loss or the sample, about each solution until it fits."""
    n, terms = problem.points.shape
    large, exact = _is_large(n, terms), conic.has_conic_form(problem.loss)
    beta, groups = np.zeros(terms), FIRST_GROUPS
    breaks = np.array(problem.loss.breaks, dtype=float)
    if large:
        beta = _pilot(problem)
    for round_ in range(MAX_ROUNDS):
        given = problem
        if large and 2 * groups * terms < n:
            given = problem.on(*condense(problem.points, problem.weights, beta, breaks, groups))
        candidate, value, status = _solve(given, beta)
        if status == Status.FAILED:
            if given is problem:
                return candidate, value, status
            groups *= 2
            continue
        before, after, seen = problem.value(beta), problem.value(candidate), given.value(candidate)
        size = max(abs(after), abs(problem.value(0 * beta)))
        still = abs(before - after) <= STAND_IN_TOLERANCE * size
        if (exact and given is problem) or (still and abs(seen - after) <= MISMATCH_TOLERANCE * size):
            wrong = status == Status.OPTIMAL and not abs(value - seen) <= MISMATCH_TOLERANCE * size
            return candidate, value, Status.MISMATCH if wrong else status
        beta = _damped(problem, beta, candidate)
        groups *= 2 if round_ % 3 == 2 else 1
    return beta, problem.value(beta), Status.INACCURATE


def _pilot(problem: _Problem) -> np.ndarray:
    """A first rule from evenly spaced points. It only decides how the sample is grouped."""
    n, terms = problem.points.shape
    rows = np.linspace(0, n - 1, PILOT_POINTS * terms).astype(int)
    # The penalty keeps the pilot finite when so few points are separable.
    few = _Problem(problem.loss, problem.points, problem.weights, problem.penalty + 1 / len(rows))
    beta = _solve(few.on(problem.points[rows], problem.weights[rows]), np.zeros(terms))[0]
    return np.nan_to_num(beta)


def _damped(problem: _Problem, beta: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    start = problem.value(beta)
    trials = (beta + (candidate - beta) / 2**k for k in range(MAX_HALVINGS))
    return next((trial for trial in trials if problem.value(trial) <= start), beta)


def _solve(problem: _Problem, around: np.ndarray) -> tuple[np.ndarray, float, Status]:
    beta = cp.Variable(len(around))
    goal = conic.mean_loss(problem.loss, problem.points @ beta, problem.weights, problem.points @ around)
    if problem.penalty.any():
        goal = goal + cp.sum_squares(cp.multiply(np.sqrt(problem.penalty / 2), beta))
    return _run(cp.Problem(cp.Minimize(goal)), beta)


def _maximum_margin(points: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The rule of least norm, in the predictors' own units, with every margin at least 1."""
    beta = cp.Variable(points.shape[1])
    norm = cp.sum_squares(cp.multiply(scale.min() / scale, beta[1:]))
    found = _run(cp.Problem(cp.Minimize(norm), [points @ beta >= 1]), beta)[0]
    return found / (points @ found).min()


def _run(problem: Any, beta: Any) -> tuple[np.ndarray, float, Status]:
    failed = np.full(beta.size, np.nan), np.nan, Status.FAILED
    # The status says what cvxpy's warnings would.
    with warnings.catch_warnings(action="ignore"):
        try:
            problem.solve(solver=cp.CLARABEL, accept_unknown=True, max_threads=1)
        except cp.SolverError:
            return failed
    if beta.value is None:
        return failed
    # Not `problem.value`, which cvxpy recomputes from the atoms: this is what the solver minimised.
    value = float(problem.solution.opt_val)
    return beta.value, value, Status.OPTIMAL if problem.status == cp.OPTIMAL else Status.INACCURATE
