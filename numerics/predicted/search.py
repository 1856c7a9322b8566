"""The search for a solution of `system`: Newton's method from a guess, or along ever less smoothing."""

import math

import numpy as np

from numerics.compiling import kernel
from numerics.predicted.matrices import add_scaled, divide, inner
from numerics.predicted.system import (
    CURVATURE,
    MOMENTS,
    SLOPE,
    SQUARE,
    Equations,
    MakeUp,
    implied_by,
    linearised,
    moments_at,
    tilt,
)

# Newton's last step is this short, so the state is right to about its square. A limit wants more digits.
LAST_STEP, LAST_STEP_OF_A_LIMIT = 1e-4, 1e-6
COLD_STEPS, WARM_STEPS, MAX_STAGES = 16, 8, 60
# A step may shrink σ or τ by at most this share, or add this multiple.
MOST_SHRINKING, MOST_GROWTH = 0.7, 2.0
# A first guess at the mean margin is at most this, in the loss's unit.
LARGEST_GUESS = 2.5
FEW_KNOTS, BALANCING_ROUNDS, BALANCING_PLACES = 16, 4, 8
# The further apart the classes lie, the more smoothing it takes until a guess is near.
FIRST_SMOOTHINGS = (1.0, 30.0, 1000.0)
# The smoothing goes from here to 0 in one stage.
LEAST_SMOOTHING = 1e-8


@kernel
def search(system: Equations, sample: MakeUp, by_continuation: bool) -> tuple[np.ndarray, float]:
    """The state, and the smoothing that is left in it: NaN where there is no solution."""
    for first in FIRST_SMOOTHINGS:
        smoothing, steps = (first, 3 * COLD_STEPS) if by_continuation else (0.0, COLD_STEPS)
        state = _guess(system, sample, smoothing)
        is_solved = _newton(system, sample, state, smoothing, steps)
        if is_solved or not by_continuation:
            break
    if not (is_solved and by_continuation):
        return state, 0.0 if is_solved else np.nan
    count, trend, ratio, steps = len(system.labels), np.zeros(len(state)), 0.2, WARM_STEPS
    for _ in range(MAX_STAGES):
        less = 0.0 if smoothing <= LEAST_SMOOTHING else max(smoothing * ratio, LEAST_SMOOTHING)
        ahead, change = state.copy(), less - smoothing
        add_scaled(ahead, change, trend)
        for i in range(count, 3 * count):
            if not ahead[i] > 0:
                ahead = state.copy()
        is_solved = _newton(system, sample, ahead, less, steps)
        if is_solved:
            for i in range(len(state)):
                trend[i] = (ahead[i] - state[i]) / change
            state, smoothing = ahead, less
        ratio **= 1.6 if is_solved else 0.4
        if less == 0 or ratio >= 0.9:
            break
    # The constant rule is no regular solution: σ falls with the smoothing, and the margin meets a kink.
    has_collapsed = state[count] < system.margin_unit * math.sqrt(LEAST_SMOOTHING)
    is_constant = smoothing == LEAST_SMOOTHING and has_collapsed and system.largest_kink > 0
    return state, smoothing if smoothing == 0 or is_constant else np.nan


@kernel
def _guess(system: Equations, sample: MakeUp, smoothing: float) -> np.ndarray:
    """From a quadratic loss of the same units, flattened as a large p/n flattens it."""
    count, w, prior = len(system.labels), sample.weights, 0.0
    for k in range(count):
        prior += w[k] * system.factors[k] * (system.labels[k] > 0) / inner(w, system.factors)
    moments = np.zeros((MOMENTS, count))
    ridge = sample.ridge + (smoothing + 1 / 4) * system.curvature_unit * system.variance_unit
    for k in range(count):
        damping = 0.0 if system.is_hard_margin else 1 / system.factors[k]
        for i, share in enumerate(sample.shares):
            softness = system.curvature_unit * system.covariances[k, i, i] / ridge
            damping += share * (2 * system.variance_unit if system.is_hard_margin else softness)
        moments[SLOPE, k] = system.slope_unit * (1 - prior if system.labels[k] > 0 else prior) * 1.2 / damping
        moments[CURVATURE, k] = system.curvature_unit / 3 / damping
        moments[SQUARE, k] = 2 * moments[SLOPE, k] ** 2
    implied = implied_by(system, sample, smoothing, moments)
    # That overshoots where the classes are far apart, since few points then pull on the rule.
    shrink = min(1.0, LARGEST_GUESS * system.margin_unit / abs(inner(w, implied.along)))
    state = np.zeros(3 * count + 1)
    state[-1] = -math.copysign(system.margin_unit, system.slope_unit) * (2 * prior - 1)
    state[-1] -= shrink * inner(implied.slope, system.centre)
    for k in range(count):
        state[k] = state[-1] * system.labels[k] + shrink * implied.along[k]
        state[count + k] = shrink * math.sqrt(implied.signal[k] + implied.noise[k])
        state[2 * count + k] = implied.tau[k] + sample.inverse_n / inner(w, moments[CURVATURE])
    if len(system.margins) <= FEW_KNOTS:
        _balance(system, sample, state, smoothing)
    return state


@kernel
def _balance(system: Equations, sample: MakeUp, state: np.ndarray, smoothing: float) -> None:
    """Move the intercept to solve its equation. Newton cannot find that where the loss is straight."""
    count, direction, largest = len(system.labels), np.zeros(len(state)), 0.0
    add_scaled(direction[:count], 1.0, system.labels)
    direction[-1] = 1.0
    for entry in state:
        largest = max(largest, abs(entry))
    reach = 2 * (max(-system.margins[0], system.margins[-1]) + largest)
    for _ in range(BALANCING_ROUNDS):
        if reach < state[count]:
            break
        # Where the tilt is 0 on a stretch, this finds the middle of that.
        excess = 0
        for place in range(-BALANCING_PLACES, BALANCING_PLACES + 1):
            trial = state.copy()
            add_scaled(trial, reach * place / BALANCING_PLACES, direction)
            found = tilt(system, sample, moments_at(system, trial, smoothing)) / abs(system.slope_unit)
            excess += (found > 1e-12) - (found < -1e-12)
        reach /= 2 * BALANCING_PLACES
        add_scaled(state, -reach * excess, direction)


@kernel
def _newton(system: Equations, sample: MakeUp, trial: np.ndarray, smoothing: float, steps: int) -> bool:
    """Move `trial` to a solution. A step that leaves the residual much larger is cut back."""
    count, state, merit, is_limit = len(system.labels), trial.copy(), np.inf, sample.inverse_n == 0
    last_step = LAST_STEP_OF_A_LIMIT if is_limit else LAST_STEP
    # Near the threshold a limit lies very far out, and each step goes only so far.
    for _ in range(3 * steps if is_limit else steps):
        step, jacobian, units = linearised(system, sample, trial, smoothing)
        size = length = total = 0.0
        for i in range(len(trial)):
            size += step[i, 0] ** 2
        divide(jacobian, step)
        for i in range(len(trial)):
            shrinking = step[i, 0] / MOST_SHRINKING if count <= i < 3 * count else 0.0
            length, total = max(length, abs(step[i, 0]) / MOST_GROWTH, shrinking), total + step[i, 0]
        if not (size < 2 * merit and math.isfinite(total)):
            for i in range(len(trial)):
                trial[i] = (2 * state[i] + trial[i]) / 3
            continue
        state, merit = trial.copy(), size
        for i in range(len(trial)):
            trial[i] -= step[i, 0] * units[i] / max(length, 1.0)
        if length < last_step and merit < last_step**1.5:
            return True
    return False
