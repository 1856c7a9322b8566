"""The equations of p growing with n for any covariances, solved for many samples' make-ups at once.

A new point of component k has the margin N(mₖ, σₖ²). With g the slope of the Moreau envelope at τₖ there,
ηₖ = −E g, θₖ = E g′, γₖ = E g² and Q = (λI + Σ wθΣ)⁻¹:

    Σ wyη = 0        β = Q·Σ wyημ        τₖ = tr(ΣₖQ)/n + 1/(n·Σ wθ)
    mₖ = yₖ(β₀ + μₖ′β)                   σₖ² = β′Σₖβ + tr(ΣₖQ·(Σ wγΣ)·Q)/n

The last term of τ is the intercept's share, which vanishes in the limit. A state is (m, σ, τ, β₀).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from derivations.envelope import EnvelopeMoments
from numerics.predicted.polyline import HARD_MARGIN, Polyline
from numerics.predicted.reduction import Components

# Newton's last step is this short, so the state is right to about its square. A limit wants more digits.
LAST_STEP, LAST_STEP_OF_A_LIMIT = 1e-4, 1e-6
COLD_STEPS, WARM_STEPS, MAX_STAGES = 16, 8, 60
# A step may shrink σ or τ by at most this share, or add this multiple.
MOST_SHRINKING, MOST_GROWTH = 0.7, 2.0
# A first guess at the mean margin is at most this, in the loss's unit.
LARGEST_GUESS = 2.5
FEW_KNOTS, BALANCING_ROUNDS = 16, 4
# It keeps the Jacobian regular where no margin is near a curved part of the loss.
LEAST_CURVATURE = 1e-9
# The further apart the classes lie, the more smoothing it takes until a guess is near.
FIRST_SMOOTHINGS = (1, 30, 1000)
# The smoothing goes from here to 0 in one stage.
LEAST_SMOOTHING = 1e-8
# Samples with more predictors than this for each point are separable, whatever their labels (Cover).
ALWAYS_SEPARABLE = 0.5
_CHAIN_FACTORS = np.array([[-1, -1, 1 / 2], [1, 1, -1 / 2], [1, 1, -2 / 3]])[..., None, None]


@dataclass(frozen=True, eq=False)
class Batch:
    """A row for each problem: the components' weights, λ, 1/n, and each coordinate's copies over n."""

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
    shapes = (size + 1,), *[parts.weights.shape] * 2, (), (8, len(parts.weights))
    found = FittedRules(*(np.full((count, *shape), np.nan) for shape in shapes), *np.zeros((2, count), bool))
    may_separate = (batch.ridge == 0) & can_separate
    is_crowded = may_separate & (batch.shares.sum(axis=1) + batch.inverse_n > ALWAYS_SEPARABLE)
    hard = replace(batch, ridge=np.ones(count))
    with np.errstate(all="ignore"):
        for method in (_Equations.directly, _Equations.by_continuation):
            for graph, problems, is_open in ((line, batch, ~is_crowded), (HARD_MARGIN, hard, may_separate)):
                if len(rows := np.flatnonzero(is_open & np.isnan(found.ridge))):
                    state, smoothing = method(equations := _Equations(graph, parts, problems), rows)
                    is_solved = np.isfinite(smoothing)
                    rows, state, smoothing = rows[is_solved], state[is_solved], smoothing[is_solved]
                    rules = equations.rules(rows, state, smoothing)
                    for whole, part in zip(found, rules, strict=True):
                        whole[rows] = part
                    if len(rows) == count:
                        return found
    return found


class _Implied(NamedTuple):
    """What η, θ and γ give: the slopes, each σ²'s noise, each τ, and what their derivatives are made of."""

    slope: np.ndarray
    noise: np.ndarray
    tau: np.ndarray
    q: np.ndarray
    products: np.ndarray
    counted: np.ndarray
    pairs: np.ndarray


class _Equations:
    """`smoothing` adds to λ and to τ, in the loss's units. That leaves one regular solution, near a guess."""

    def __init__(self, line: Polyline, parts: Components, batch: Batch) -> None:
        self.line, self.parts, self.batch, self.count = line, parts, batch, len(parts.weights)
        self.margin_unit, self.slope_unit = (1.0, -1.0) if line is HARD_MARGIN else line.units
        self.curvature_unit = abs(self.slope_unit) / self.margin_unit
        self.variance_unit = np.einsum("kii->i", parts.covariances).min() / self.count
        self.factors = np.ones(self.count) if line is HARD_MARGIN else parts.factors
        self.signed_means = parts.means * parts.labels[:, None]
        self.is_weighted, self.identity = bool((self.factors != 1).any()), np.eye(parts.means.shape[1])
        self.own_part = np.diag([1.0] * (3 * self.count) + [LEAST_CURVATURE])

    def directly(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's state, and the smoothing that is left in it: NaN where there is no solution."""
        none = np.zeros(len(rows))
        state, is_solved = self._newton(rows, self._guess(rows, none), none, COLD_STEPS)
        return state, np.where(is_solved, 0.0, np.nan)

    def by_continuation(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        smoothing, ratio = np.ones(len(rows)), np.full(len(rows), 0.2)
        state, is_going = np.zeros((len(rows), 3 * self.count + 1)), np.zeros(len(rows), bool)
        for first in FIRST_SMOOTHINGS:
            if len(cold := np.flatnonzero(~is_going)):
                smoothing[cold] = first
                guess = self._guess(rows[cold], smoothing[cold])
                state[cold], is_going[cold] = self._newton(rows[cold], guess, smoothing[cold], 3 * COLD_STEPS)
        trend = np.zeros_like(state)
        for _ in range(MAX_STAGES):
            if not len(live := np.flatnonzero(is_going)):
                break
            is_last = smoothing[live] <= LEAST_SMOOTHING
            less = np.where(is_last, 0, np.maximum(smoothing[live] * ratio[live], LEAST_SMOOTHING))
            change = (less - smoothing[live])[:, None]
            ahead = state[live] + trend[live] * change
            ahead = np.where((ahead[:, self.count : -1] > 0).all(axis=1, keepdims=True), ahead, state[live])
            trial, is_solved = self._newton(rows[live], ahead, less, WARM_STEPS)
            solved = live[is_solved]
            trend[solved] = ((trial - state[live]) / change)[is_solved]
            state[solved], smoothing[solved] = trial[is_solved], less[is_solved]
            ratio[live] **= np.where(is_solved, 1.6, 0.4)
            is_going[live] = ~is_last & (ratio[live] < 0.9)
        # The constant rule is no regular solution: σ falls with the smoothing, and the margin meets a kink.
        has_collapsed = state[:, self.count] < self.margin_unit * np.sqrt(LEAST_SMOOTHING)
        is_constant = (smoothing == LEAST_SMOOTHING) & has_collapsed & bool(self.line.largest_kink)
        return state, np.where((smoothing == 0) | is_constant, smoothing, np.nan)

    def rules(self, rows: np.ndarray, state: np.ndarray, smoothing: np.ndarray) -> FittedRules:
        (d, q, c1), batch = self._moments(state, smoothing), self.batch[rows]
        implied = self._implied(batch, smoothing, -d[0], d[1], q[0])
        return FittedRules(
            np.column_stack([state[:, -1], implied.slope]),
            implied.noise,
            implied.tau,
            batch.ridge,
            np.array([*d, *q, c1]).swapaxes(0, 1),
            np.full(len(rows), self.line is HARD_MARGIN),
            smoothing > 0,
        )

    def _guess(self, rows: np.ndarray, smoothing: np.ndarray) -> np.ndarray:
        """From a quadratic loss of the same units, flattened as a large p/n flattens it."""
        batch, labels = self.batch[rows], self.parts.labels
        weighted = batch.weights * self.factors
        prior, crowding = (
            weighted @ (labels > 0) / weighted.sum(axis=1),
            batch.shares.sum(axis=1, keepdims=True),
        )
        variance = np.einsum("bj,kjj->bk", batch.shares, self.parts.covariances)
        ridge = batch.ridge[:, None] + (smoothing[:, None] + 1 / 4) * self.curvature_unit * self.variance_unit
        damping = 1 / self.factors + self.curvature_unit * variance / ridge
        if self.line is HARD_MARGIN:
            damping = 2 * crowding * self.variance_unit
        eta = -self.slope_unit * np.where(labels > 0, 1 - prior[:, None], prior[:, None]) * 1.2 / damping
        theta = self.curvature_unit / 3 / damping * np.ones_like(eta)
        implied = self._implied(batch, smoothing, eta, theta, 2 * eta**2)
        # That overshoots where the classes are far apart, since few points then pull on the rule.
        typical = np.abs(np.vecdot(batch.weights, implied.slope @ self.signed_means.T))
        shrink = np.minimum(1, LARGEST_GUESS * self.margin_unit / typical)[:, None]
        implied = implied._replace(slope=implied.slope * shrink, noise=implied.noise * shrink**2)
        centre = implied.slope @ (self.parts.weights @ self.parts.means)
        intercept = -np.sign(self.slope_unit) * self.margin_unit * (2 * prior - 1) - centre
        mean, variance = self._margins(intercept, implied)
        tau = implied.tau + (batch.inverse_n / np.vecdot(batch.weights, theta))[:, None]
        state = np.column_stack([mean, np.sqrt(variance), tau, intercept])
        return self._balanced(batch, state, smoothing) if len(self.line.margins) <= FEW_KNOTS else state

    def _balanced(self, batch: Batch, state: np.ndarray, smoothing: np.ndarray) -> np.ndarray:
        """With the intercept that solves its equation. Newton cannot find that where the loss is straight."""
        k, grid, state = self.count, np.linspace(-1, 1, 17), state.copy()
        direction = np.concatenate([self.parts.labels, np.zeros(2 * k), [1]])
        reach = 2 * (np.abs(self.line.margins).max() + np.abs(state).max(axis=1))
        for _ in range(BALANCING_ROUNDS):
            if (reach < state[:, k]).all():
                break
            trials = state[:, None] + (reach[:, None] * grid)[..., None] * direction
            slopes = self._moments(trials.reshape(-1, 3 * k + 1), np.repeat(smoothing, len(grid))).slope[0]
            tilt = np.vecdot(slopes.reshape(len(state), -1, k), (batch.weights * self.parts.labels)[:, None])
            # The tilt rises with the intercept. Where it is 0 on a stretch, this is the middle of that.
            place = np.sign(np.round(tilt / self.slope_unit, 12)).sum(axis=1) * np.sign(self.slope_unit)
            state -= (reach * place / (len(grid) - 1))[:, None] * direction
            reach /= len(grid) - 1
        return state

    def _newton(
        self, rows: np.ndarray, start: np.ndarray, smoothing: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A step that leaves the residual much larger is cut back."""
        k, trial, merit = self.count, start, np.full(len(rows), np.inf)
        found, is_solved, live = start.copy(), np.zeros(len(rows), bool), np.arange(len(rows))
        state, batch, is_limit = start, self.batch[rows], not self.batch.inverse_n.any()
        last_step = LAST_STEP_OF_A_LIMIT if is_limit else LAST_STEP
        # Near the threshold a limit lies very far out, and each step goes only so far.
        for _ in range(3 * steps if is_limit else steps):
            residual, jacobian, units = self._linearised(batch, trial, smoothing)
            size = np.vecdot(residual, residual)
            is_better = (size < 2 * merit) & np.isfinite(jacobian).all(axis=(1, 2))
            if has_worse := not is_better.all():
                residual[~is_better], jacobian[~is_better] = 0, np.eye(3 * k + 1)
            try:
                step = -np.linalg.solve(jacobian, residual[..., None])[..., 0]
            except np.linalg.LinAlgError:
                step = -(np.linalg.pinv(jacobian) @ residual[..., None])[..., 0]
            length = np.maximum(
                np.abs(step).max(axis=1) / MOST_GROWTH, step[:, k:-1].min(axis=1) / -MOST_SHRINKING
            )
            ahead = trial + step * units / np.maximum(length, 1)[:, None]
            if has_worse:
                ahead = np.where(is_better[:, None], ahead, (2 * state + trial) / 3)
                trial, size = np.where(is_better[:, None], trial, state), np.where(is_better, size, merit)
            state, trial, merit = trial, ahead, size
            if (is_done := is_better & (length < last_step) & (merit < last_step**1.5)).any():
                found[live], is_solved[live], rest = trial, is_done, ~is_done
                if is_done.all():
                    break
                live, state, trial, merit, smoothing = (
                    x[rest] for x in (live, state, trial, merit, smoothing)
                )
                batch = batch[rest]
        found[live] = trial
        return found, is_solved

    def _moments(self, state: np.ndarray, smoothing: np.ndarray) -> EnvelopeMoments:
        k = self.count
        tau = state[:, 2 * k : -1] + smoothing[:, None] / self.curvature_unit
        if not self.is_weighted:
            return self.line.moments(state[:, :k], state[:, k : 2 * k], tau)
        # The envelope of c·ρ at τ is c times that of ρ at c·τ.
        c = self.factors
        slope, square, cube = self.line.moments(state[:, :k], state[:, k : 2 * k], tau * c)
        return EnvelopeMoments([each * c for each in slope], [each * c**2 for each in square], cube * c**3)

    def _margins(self, intercept: np.ndarray, implied: _Implied) -> tuple[np.ndarray, np.ndarray]:
        signal = np.einsum("bi,kij,bj->bk", implied.slope, self.parts.covariances, implied.slope)
        mean = intercept[:, None] * self.parts.labels + implied.slope @ self.signed_means.T
        return mean, signal + implied.noise

    def _implied(
        self, batch: Batch, smoothing: np.ndarray, eta: np.ndarray, theta: np.ndarray, gamma: np.ndarray
    ) -> _Implied:
        w, covariances = batch.weights, self.parts.covariances
        ridge = batch.ridge + smoothing * (
            self.curvature_unit * self.variance_unit * (self.line is not HARD_MARGIN)
        )
        stiffness = np.einsum("bk,kij->bij", w * theta, covariances) + ridge[:, None, None] * self.identity
        diagonal = stiffness.diagonal(axis1=1, axis2=2)
        stiffness[~((diagonal > 1e-200) & (diagonal < np.inf)).all(axis=1)] = np.nan
        q = np.linalg.inv(stiffness)
        slope, products = (((w * eta) @ self.signed_means)[:, None] @ q)[:, 0], covariances @ q[:, None]
        counted = products * batch.shares[:, None, :, None]
        pairs = np.einsum("bkij,blji->bkl", counted, products)
        noise, tau = np.vecdot(pairs, (w * gamma)[:, None]), np.einsum("bkii->bk", counted)
        return _Implied(slope, noise, tau, q, products, counted, pairs)

    def _sensitivity(self, w: np.ndarray, gamma: np.ndarray, implied: _Implied) -> np.ndarray:
        """The Jacobian of (m, σ², τ) and the intercept's equation in (wη, wθ, wγ)."""
        k, (slope, _, _, q, products, counted, pairs) = self.count, implied
        u = np.einsum("kij,bj->bki", self.parts.covariances, slope)
        scatter = np.einsum("bk,bkij->bij", w * gamma, products)
        moves = np.concatenate([self.signed_means @ q, -u @ q], axis=1).mT
        jacobian = np.zeros((len(w), 3 * k + 1, 3 * k))
        jacobian[:, :k, : 2 * k] = self.signed_means @ moves
        jacobian[:, k : 2 * k, : 2 * k] = 2 * u @ moves
        jacobian[:, k : 2 * k, k : 2 * k] -= 2 * np.einsum(
            "bkij,blji->bkl", counted, products @ scatter[:, None]
        )
        jacobian[:, k : 2 * k, 2 * k :] = pairs
        jacobian[:, 2 * k : -1, k : 2 * k] = -pairs
        jacobian[:, -1, :k] = self.parts.labels
        return jacobian

    def _linearised(
        self, batch: Batch, state: np.ndarray, smoothing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The residuals, their Jacobian, and the units of the state in which that is taken."""
        k, w, labels = self.count, batch.weights, self.parts.labels
        mean, spread, tau = state[:, :k], state[:, k : 2 * k], state[:, 2 * k : -1]
        (d1, d2, d3, d4), (q0, q1, q2), c1 = self._moments(state, smoothing)
        implied = self._implied(batch, smoothing, -d1, d2, q0)
        new_mean, variance = self._margins(state[:, -1], implied)
        curvature = np.vecdot(w, d2)[:, None] + 1e-300
        new_tau = implied.tau + (share := batch.inverse_n[:, None] / curvature)
        outer = self._sensitivity(w, q0, implied)
        outer[:, 2 * k : -1, k : 2 * k] -= (share / curvature)[:, None]
        # η, θ and γ in m, σ and τ: the heat equation, and ∂g/∂τ = −g·g′.
        inner = np.array([d2, d3, q1, d3, d4, q2, q1, q2, c1]).reshape(3, 3, -1, k) * _CHAIN_FACTORS * w
        inner[:, 1] *= spread
        jacobian = np.zeros((len(w), 3 * k + 1, 3 * k + 1))
        chained = np.einsum("brak,acbk->brck", outer.reshape(len(w), -1, 3, k), inner)
        jacobian[..., :-1] = chained.reshape(len(w), -1, 3 * k)
        jacobian[:, :k, -1] = labels
        width = spread + (tau + smoothing[:, None] / self.curvature_unit) * np.sqrt(q0)
        units = np.concatenate([width, spread, tau, width.max(axis=1, keepdims=True)], axis=1)
        sizes = np.concatenate([width, 2 * variance, new_tau, np.sqrt(np.vecdot(w, q0))[:, None]], axis=1)
        jacobian = jacobian * units[:, None] / sizes[..., None] - self.own_part
        misses = (new_mean - mean) / width, np.log(np.sqrt(variance) / spread), np.log(new_tau / tau)
        tilt = (w * d1) @ labels[:, None] / -sizes[:, -1:]
        return np.concatenate([*misses, tilt], axis=1), jacobian, units
