"""The steps that both deterministic routes share at one setting: β*, the errors, and consistency."""

from contextlib import suppress
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import mpmath
import sympy
from flint import arb, arb_mat, ctx

from derivations.consistency import must_be_consistent
from derivations.doubts import doubt, remembered
from derivations.errors import Absent, Undefined, Unresolved
from derivations.fisher import fisher_rule
from derivations.frame import Frame, dot
from derivations.loss import Loss
from derivations.method import BAYES, BEST_LINEAR, LDA, Method
from derivations.population import Population
from derivations.problem import Problem
from derivations.quantities import QUANTITIES
from derivations.theory import Theory
from numerics.precise.balls import ball, ball_frame
from numerics.precise.faintness import ORDINARY_BITS, SPARE_BITS, bits_of_numbers, bits_of_tail, is_ordinary
from numerics.precise.general_rules import rules_for
from numerics.precise.minimiser import ConstantRule, PenalisedRisk, minimiser
from numerics.precise.route import Route
from numerics.precise.separability import separability_threshold

# The working precision is this much above the bits that are asked for.
GUARD_BITS = 36
NOT_ENCLOSED = "β* was found, but not enclosed."
LOCAL_MINIMUM = (
    "For this mixture the best linear rule is the best of several local minima; a better may exist."
)
MATCHES_BAYES = "The rule matches the Bayes rule to the working precision, which is no proof."
APPROXIMATE = "What is predicted for a finite sample is an approximation, not a limit."


class BallTheory(Theory):
    """The limit theory of one problem by one route, computed on demand: read it through `get`.

    Matrices span the intercept, the informative dimensions and one noise dimension, if there are any.
    `at` is a β other than β* at which to take the risk, S, H, G and the error.
    """

    def __init__(
        self,
        problem: Problem,
        route: Route,
        bits: int,
        guess: arb_mat | None = None,
        at: arb_mat | None = None,
    ) -> None:
        self.problem, self.rule, self.population = problem, problem.rule, problem.population
        self.route, self.bits, self._guess, self.at = route, bits, guess, at
        self.p_is_infinite = self.population.p == float("inf")
        with ctx.workprec(bits + GUARD_BITS):
            self.frame = self._frame_of(self.population)

    def get(self, quantity: str) -> Any:
        """Raises `Undefined`, with the reason, for what does not exist, and raises the value's doubts."""
        if quantity in QUANTITIES and (reason := QUANTITIES[quantity].why_not_in(self.problem.regime)):
            raise Absent(reason)
        doubt(self.route.doubt(self.rule if isinstance(self.rule, Loss) else None))
        with ctx.workprec(self.bits + GUARD_BITS):
            try:
                return getattr(self, quantity)
            except ZeroDivisionError:
                # Arb's answer to a matrix that may be singular.
                raise Unresolved("The setting's scales differ too much for this precision.") from None
            except mpmath.mp.NoConvergence:
                raise Unresolved("A special function is out of reach in this setting.") from None

    def _frame_of(self, population: Population) -> Frame:
        return ball_frame(population)

    def _number(self, value: Any) -> Any:
        return ball(sympy.S(value))

    def _lda_covariance(self) -> Any:
        self._require_df(4, "LDA's limit law needs the classes' fourth moments")
        return self.route.lda_covariance(self.frame)

    def _require_df(self, least: int, cause: str) -> None:
        if (df := self.population.least_df) is not None and not df > least:
            raise Undefined(f"{cause}, which are finite only for df > {least}.")

    def _half_delta(self) -> Any:
        if not self.population.test.is_balanced_canonical:
            raise Absent("a* belongs to the canonical setting with equal priors.")
        return self._number(self.population.test.class_mean(1)[0])

    def _without_intercept(self, vector: Any) -> Any:
        return type(vector)(vector.tolist()[1:])

    def _trace(self, matrix: Any) -> Any:
        count, leading = self.population.noise_dimensions, range(1 + self.population.dimension)
        each = self._noise_entry(matrix) if count else arb(0)
        if self.p_is_infinite and not each.is_zero():
            return arb("inf")
        return sum((matrix[i, i] for i in leading), each if each.is_zero() else each * count)

    def _noise_entry(self, matrix: Any) -> Any:
        return matrix[matrix.nrows() - 1, matrix.nrows() - 1]

    @remembered
    def optimal(self) -> Any:
        """The test population's `OptimalRules`."""
        return rules_for(self.route, self.population.test, self.bits)

    @property
    def _least(self) -> Any:
        """The same, for a least error or a best rule, which may be less sure than a given rule's error."""
        doubt(self.optimal.doubt)
        return self.optimal

    @property
    def estimated(self) -> tuple[str, ...]:
        """The quantities that rest on a double-precision estimate, which more bits would not sharpen."""
        if not self.optimal.is_estimated:
            return ()
        own = ("beta", "slope", "limit_error", "error_hessian") if self.rule in (BAYES, BEST_LINEAR) else ()
        return ("bayes_error", "best_linear_error", "limit_excess", "lda_limit_excess", "are", *own)

    @remembered
    def _lda(self) -> "BallTheory":
        return _shared_theory(Problem(LDA, self.population), self.route, self.bits)

    @remembered
    def _objective(self) -> PenalisedRisk:
        if not isinstance(self.rule, Loss):
            raise Undefined(f"{self.rule} minimises no loss.")
        self._require_raw_predictors()
        if self.at is not None and all(entry.is_zero() for entry in self.slope.entries()):
            # Its risk is finite under any tails, so this comes before the check of the moments.
            raise Undefined("The given β has no slope, so its margin has no density.")
        return PenalisedRisk(self.route, self.rule, self.frame, self._number(self.problem.ridge))

    def _require_raw_predictors(self, is_separable: bool = False) -> None:
        """Scaling the predictors changes a rule only through its penalty, or through its margin."""
        if (
            self.problem.standardise
            and isinstance(self.rule, Loss)
            and (self.problem.ridge != 0 or is_separable)
        ):
            raise Undefined("For standardised predictors only the mean error at a sample size is derived.")

    @remembered
    def regular_beta(self) -> Any:
        """β where the risk is smooth. It raises `ConstantRule` where the minimiser has no slope."""
        if self.at is not None:
            return self.at
        box, enclosed = minimiser(self._objective, self.population, self.bits + GUARD_BITS // 2, self._guess)
        doubt("" if enclosed else NOT_ENCLOSED)
        return box

    @remembered
    def beta(self) -> Any:
        if isinstance(self.rule, Method) and self.at is None:
            return self._limit_of_method(self.rule)
        try:
            return self.regular_beta
        except ConstantRule as constant:
            return self.frame.intercept * ball(constant.intercept)

    def _limit_of_method(self, method: Method) -> Any:
        if method.diagonal_weight is None:
            if (rule := self._least.bayes_rule if method == BAYES else self._best_linear[0]) is None:
                raise Unresolved("Two linear rules have the least error, as far as this precision can tell.")
            return rule
        self._require_df(2, "Fisher's rule has no limit without the classes' covariances")
        if self.population.class_mean(1) == self.population.class_mean(-1):
            # Exactly no slope, where balls would leave one that merely holds 0.
            odds = self.population.weighted.prior / (1 - self.population.weighted.prior)
            return self.frame.intercept * self._number(sympy.log(odds))
        kept, pooled = self._number(1 - method.diagonal_weight), self.frame.pooled_covariance
        rows = enumerate(pooled.tolist())
        shrunk = [[entry if i == j else entry * kept for j, entry in enumerate(row)] for i, row in rows]
        return fisher_rule(self.frame, type(pooled)(shrunk))

    @remembered
    def _risk_derivatives(self) -> tuple[Any, Any, Any]:
        return self._objective.with_error(self.regular_beta)

    @property
    def risk(self) -> Any:
        try:
            return super().risk
        except ConstantRule as constant:
            return ball(constant.risk)

    @remembered
    def G(self) -> Any:
        return self._objective.score_moment(self.regular_beta)

    @remembered
    def error_hessian(self) -> Any:
        if all(entry.is_zero() for entry in self.slope.entries()):
            # A slope of length ε changes the error by a normal tail, or by terms in ε^ν, which may cancel.
            df = self.population.least_df
            if self.beta[0, 0].is_zero():
                raise Absent("The rule has no slope, and its error rate no Hessian there.")
            if (df is not None and df <= 2) or self.beta[0, 0].contains(0):
                raise Unresolved("The rule has no slope, and its error rate may have no Hessian there.")
            return self.frame.identity * 0
        return self.route.error_hessian(self.optimal.frame, self.beta)

    @remembered
    def bayes_error(self) -> Any:
        return self._least.bayes_error

    @remembered
    def best_linear_error(self) -> Any:
        return self._best_linear[1]

    @property
    def _best_linear(self) -> tuple[Any, Any]:
        doubt(LOCAL_MINIMUM if self._least.is_estimated and self.population.test.classes is None else "")
        return self._least.best_linear

    @remembered
    def limit_error(self) -> Any:
        if self._is_bayes_rule or (self._must_be_consistent and self.consistent):
            return self.bayes_error
        if self.rule == BEST_LINEAR and self.at is None:
            return self.best_linear_error
        return self.optimal.error(self.beta)

    @property
    def _is_bayes_rule(self) -> bool:
        return self.rule == BAYES and self.at is None

    @remembered
    def consistent(self) -> bool:
        """Whether the limit is the Bayes rule. The coefficients decide it, as the errors differ far less."""
        if self._is_bayes_rule:
            return True
        if not self._least.is_linear:
            # The Bayes boundary is curved, or there is none; only in the second case can a rule match it.
            is_constant = all(entry.is_zero() for entry in self.slope.entries())
            # Two Gaussians of different covariances never have a flat boundary, but a mixture may.
            is_open = self.optimal.is_estimated and (is_constant or self.population.test.classes is None)
            is_open |= self.optimal.is_estimated and self.population.least_df is not None
            if is_open and (self.limit_error - self.bayes_error).contains(0):
                raise Undefined("The limiting error cannot be told from the estimate of the Bayes error.")
            label = self.optimal.constant_bayes_label()
            matches = is_constant and label is not None and (self.beta[0, 0] >= 0) == (label > 0)
            if matches and self.optimal.doubt:
                self._doubt_the_match()
            return matches
        beta, bayes = self.beta, self.optimal.bayes_rule
        scale = dot(beta, bayes) / dot(bayes, bayes)
        size = dot(beta, beta).sqrt() * arb(2) ** -self.bits
        if scale <= 0 or any(abs(entry) > size for entry in (beta - bayes * scale).entries()):
            return False
        if not scale > 0:
            raise Unresolved("The rule's direction is lost at this precision.")
        if self.at is not None:
            # A given β may differ from the Bayes rule in any digit.
            pairs = combinations(zip(beta.entries(), bayes.entries(), strict=True), 2)
            minors = [a * d - b * c for (a, b), (c, d) in pairs]
            if any(minor != 0 for minor in minors):
                return False
            if not all(minor.is_zero() for minor in minors):
                raise Unresolved("The given β cannot be told from a multiple of the Bayes rule.")
        elif not self._must_be_consistent:
            self._doubt_the_match()
        return True

    def _doubt_the_match(self) -> None:
        if self.faintest_bits(with_errors=False) > min(self.bits - SPARE_BITS, ORDINARY_BITS):
            raise Unresolved("The rule is too near the Bayes rule to be told from it at this precision.")
        doubt(MATCHES_BAYES)

    def fingerprint(self, route: Route) -> list[Any]:
        """What a route's integrals give at this theory's solution. It takes no search."""
        there = BallTheory(self.problem, route, self.bits, at=self.get("regular_beta"))
        risk, gradient, hessian = (there.get(name) for name in ("risk", "S", "H"))
        if not all(entry.is_finite() for entry in (risk, *gradient.entries(), *hessian.entries())):
            raise Unresolved("The risk could not be enclosed at this setting.")
        return [risk, gradient, hessian]

    def misalignment(self) -> arb | None:
        """With one informative direction, the signed distance of the rule's cut from the Bayes rule's."""
        if self.population.dimension > 1 or not self._least.is_linear:
            return None
        beta, bayes = self.get("beta"), self.optimal.bayes_rule
        return beta[0, 0] / beta[1, 0] - bayes[0, 0] / bayes[1, 0] if beta[1, 0] * bayes[1, 0] > 0 else None

    def faintest_bits(self, with_errors: bool = True) -> float:
        """How far below 1 a part of this problem lies: a number's last digit, or a normal tail at a break."""
        places = [*(self.rule.breaks if isinstance(self.rule, Loss) else ()), *[sympy.S.Zero] * with_errors]
        distances = list(self.optimal.cuts()) if with_errors else []
        for theory, marks in ((self, places), *[(self._lda, [sympy.S.Zero])] * with_errors):
            with suppress(Undefined):
                for component, place in product(self.frame.components, marks):
                    mean, variance, _ = component.margin(theory.beta)
                    distances += [(mean - ball(place)) / variance.sqrt()] if variance > 0 else []
        return max([bits_of_numbers(self.problem, self._least_spread), *map(bits_of_tail, distances)])

    @property
    def is_ordinary(self) -> bool:
        """Whether `faintest_bits` can be relied on."""
        return is_ordinary(self.problem, self._least_spread)

    @remembered
    def _least_spread(self) -> arb:
        """Of a loss's margins, where that is below 1. A constant rule's margins are known exactly."""
        with suppress(Undefined), ctx.workprec(self.bits + GUARD_BITS):
            if isinstance(self.rule, Loss):
                variances = (c.margin(self.beta)[1] for c in self.frame.components)
                return min([arb(1), *(variance.sqrt().mid() for variance in variances if variance > 0)])
        return arb(1)

    @remembered
    def _must_be_consistent(self) -> bool:
        return self.at is None and must_be_consistent(self.problem)

    @property
    def limit_excess(self) -> arb:
        if self.consistent:
            return arb(0)
        if not self.optimal.is_estimated:
            return self.optimal.excess(self.beta)
        return self._estimated_excess()

    def _estimated_excess(self) -> arb:
        excess = self.limit_error - self.bayes_error
        if not excess > 10 * excess.rad():
            raise Undefined("The excess error is too small to be told from the error of the Bayes error.")
        return excess

    @property
    def separability_threshold(self) -> arb:
        return separability_threshold(self.route, self.population, ctx.prec)

    @remembered
    def predictions(self) -> dict[str, tuple[float, float] | Undefined]:
        """Each predicted quantity's value and margin, or why it has none. No route has a part in them."""
        from numerics.predicted.quantities import predictions

        return predictions(self.problem, self.get)

    def _predicted(self, name: str) -> arb:
        if isinstance(found := self.predictions[name], Undefined):
            raise found.with_traceback(None)
        doubt(APPROXIMATE)
        return arb(found[0])

    expected_error = property(lambda self: self._predicted("expected_error"))
    expected_excess = property(lambda self: self._predicted("expected_excess"))
    sample_size = property(lambda self: self._predicted("sample_size"))


# The rules of one population are all compared with one LDA.
_shared_theory = lru_cache(maxsize=64)(BallTheory)
