"""The limit in which p/n tends to κ, by one route: which equations hold, and their enclosed solution."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NoReturn

import sympy
from flint import arb, arb_mat, ctx

from derivations.doubts import doubt, remembered
from derivations.envelope import (
    Envelope,
    hard_margin,
    least_squares,
    may_take_largest_margin,
    require_single_minimiser,
    squared_hinge,
)
from derivations.errors import Undefined, Unresolved
from derivations.frame import Frame, dot, outer
from derivations.loss import Loss
from derivations.method import LDA
from derivations.population import Population
from derivations.problem import Problem
from derivations.proportional import fisher_from_least_squares, stationarity, step_rate
from numerics.precise.balls import ball
from numerics.precise.minimiser import ConstantRule
from numerics.precise.newton import enclose, refined
from numerics.precise.route import Route
from numerics.precise.separability import noise_axis
from numerics.precise.theory import GUARD_BITS, NOT_ENCLOSED, BallTheory
from numerics.precise.unbounded import require_lower_bound

NOT_UNIQUE = "So it is not shown to be the only solution of the equations."
# The search is in floats, on a polyline near the loss. It places the constant rule's threshold this well.
KAPPA_FACTOR, KAPPA_SLACK = 1.02, 0.001
FOUND_CONSTANT = (
    "That the rule stays constant at this κ was found in double precision, by one search for both routes."
)


class ProportionalTheory(BallTheory):
    """`beta` is 0 in the noise coordinate, as each noise coefficient tends to 0; `_rule` has r there."""

    @remembered
    def _lda(self) -> BallTheory:
        return _shared_theory(Problem(LDA, self.population, kappa=self.problem.kappa), self.route, self.bits)

    @remembered
    def _noise(self) -> arb_mat:
        return noise_axis(self.frame)

    @remembered
    def is_separable(self) -> bool:
        """Whether the samples leave the loss no single minimiser, so that the largest margin decides."""
        if not may_take_largest_margin(self.problem):
            return False
        kappa, threshold = ball(self.problem.kappa), self.separability_threshold
        if not (kappa > threshold or kappa < threshold):
            raise Unresolved("κ cannot be told from the separability threshold at this precision.")
        return bool(kappa > threshold)

    @remembered
    def _equations(self) -> tuple[Loss | None, sympy.Expr]:
        """The loss and the ridge whose equations hold. The maximum-margin rule has no loss."""
        self._require_raw_predictors(self.is_separable)
        rule, problem = self.rule, self.problem
        if not (isinstance(rule, Loss) or rule == LDA):
            raise Undefined(f"Under kappa, limits are derived for losses and for lda, and not for {rule}.")
        if problem.ridge == 0 or rule == LDA:
            require_single_minimiser(rule, bool(sympy.S.One <= problem.kappa))
        if not isinstance(rule, Loss):
            return least_squares(), sympy.S.Zero
        require_lower_bound(rule, self.frame.weighted(), problem.ridge != 0)
        return (None, sympy.S.One) if self.is_separable else (rule, problem.ridge)

    @remembered
    def _training(self) -> tuple[Population, Frame]:
        """Class weights have no part in the largest margin, nor in the least squares that give LDA."""
        if isinstance(self.rule, Loss) and not self.is_separable:
            return self.population, self.frame
        return self.population.with_design(weight_pos=1, weight_neg=1), replace(
            self.frame, class_weights=None
        )

    @remembered
    def regular_beta(self) -> Any:
        beta, t = self._solution
        return fisher_from_least_squares(self.frame, self._noise, beta, t) if self.rule == LDA else beta

    @property
    def _rule(self) -> arb_mat:
        try:
            return self.regular_beta
        except ConstantRule as constant:
            return self.frame.intercept * ball(constant.intercept)

    def fingerprint(self, route: Route) -> list[Any]:
        with ctx.workprec(self.bits + GUARD_BITS):
            (beta, t), envelope = self._solution, _envelope(route, self._equations[0], True)
            frame = self._training[1]
            margins = ((*c.margin(beta)[:2], step_rate(frame, c, self._noise)) for c in frame.components)
            moments = [envelope(mean, variance.sqrt(), v * t) for mean, variance, v in margins]
        return [x for found in moments for x in (*found.slope[:2], found.square[0])]

    @remembered
    def _solution(self) -> tuple[arb_mat, arb]:
        """β and t. Newton's unknowns are the logarithms of r and t, which may be of any size."""
        from numerics.predicted.start import start

        (loss, ridge), (population, frame) = self._equations, self._training
        near = start(loss, population, float(ridge), float(self.problem.kappa or 0))
        if near.is_constant:
            self._raise_constant_rule()
        penalty, kappa = ball(ridge), ball(self.problem.kappa)

        def unpacked(point: arb_mat) -> tuple[arb_mat, arb, arb]:
            *beta, log_r, log_t = point.entries()
            return arb_mat([[entry] for entry in (*beta, log_r.exp())]), log_r.exp(), log_t.exp()

        def system(point: arb_mat, with_error: bool = False) -> tuple[arb, arb_mat, arb_mat]:
            beta, r, t = unpacked(point)
            (in_beta, in_t), (hessian, mixed, bend) = stationarity(
                frame, self._noise, _envelope(self.route, loss, with_error), penalty, kappa, beta, t
            )
            rows = [[*row, entry] for row, entry in zip(hessian.tolist(), mixed.entries(), strict=True)]
            rows.append([*mixed.entries(), bend])
            jacobian = arb_mat([[*row[:-2], row[-2] * r, row[-1] * t] for row in rows])
            return arb(0), arb_mat([[entry] for entry in (*in_beta.entries(), in_t)]), jacobian

        def length(point: arb_mat, step: arb_mat) -> arb:
            """In standard deviations of the margin, or in shares of r and t."""
            *moves, in_r, in_t = step.entries()
            move, beta = arb_mat([[entry] for entry in (*moves, 0)]), unpacked(point)[0]
            variance = min(component.margin(beta)[1].mid() for component in self.frame.components)
            return (
                (dot(move, self.frame.second_moment * move) / variance + in_r * in_r + in_t * in_t)
                .mid()
                .sqrt()
            )

        centre = refined(system, arb_mat([[x] for x in near.point]), length, (self.bits + GUARD_BITS) // 2)
        if (box := enclose(lambda point: system(point, True), centre, narrow=True)) is None:
            doubt(NOT_ENCLOSED, NOT_UNIQUE)
        beta, _, t = unpacked(centre if box is None else box)
        return beta, t

    def _raise_constant_rule(self) -> NoReturn:
        """More dimensions give more ways to gain, and a ridge only shrinks a slope, perhaps out of sight.

        So the rule must be constant at a fixed p too, and with no ridge at a larger κ.
        """
        from numerics.predicted.start import start

        beyond = KAPPA_FACTOR * float(self.problem.kappa or 0) + KAPPA_SLACK
        with suppress(Unresolved):
            if start(self._equations[0], self._training[0], 0.0, beyond).is_constant:
                try:
                    BallTheory(Problem(self.rule, self.population), self.route, self.bits).get("regular_beta")
                except ConstantRule:
                    doubt(FOUND_CONSTANT)
                    raise
        raise Unresolved("The rule is too near the constant one to be told from it.")

    @remembered
    def beta(self) -> Any:
        return (self.frame.identity - outer(self._noise, self._noise)) * self._rule

    @property
    def noise_energy(self) -> arb:
        r = dot(self._noise, self._rule)
        return r * r

    @remembered
    def limit_error(self) -> Any:
        return self.optimal.error(self._rule)

    @property
    def limit_excess(self) -> arb:
        if self.optimal.is_estimated:
            return self._estimated_excess()
        doubt(self.optimal.doubt)
        return self.optimal.excess(self._rule)

    @property
    def are(self) -> Any:
        return self._lda.limit_excess / self.limit_excess


def _envelope(route: Route, loss: Loss | None, with_error: bool) -> Envelope:
    if loss is None:
        return hard_margin(route.envelope(squared_hinge(), with_error), arb(1) / 2)
    return route.envelope(loss, with_error)


_shared_theory = lru_cache(maxsize=64)(ProportionalTheory)


def ball_theory(
    problem: Problem, route: Route, bits: int, guess: arb_mat | None = None, at: arb_mat | None = None
) -> BallTheory:
    """The theory of the problem's regime."""
    return (BallTheory if problem.kappa is None else ProportionalTheory)(problem, route, bits, guess, at)
