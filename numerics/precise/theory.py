"""The steps that both deterministic routes share: from β* to the sandwich, the errors and the efficiency."""

from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import sympy
from flint import arb, arb_mat, ctx

from derivations.fisher import fisher_rule
from derivations.frame import dot
from derivations.loss import Loss
from derivations.method import Method
from derivations.problem import Problem
from derivations.properties import fisher_scale
from numerics.precise.balls import Undefined, ball, ball_frame
from numerics.precise.general_rules import rules_for
from numerics.precise.minimiser import ConstantRule, PenalisedRisk, minimiser
from numerics.precise.optimal_rules import OptimalRules
from numerics.precise.route import route_named

# The working precision is this much above the bits that are asked for.
GUARD_BITS = 36
LDA = Method("lda")


def sandwich(hessian: arb_mat, score_moment: arb_mat) -> arb_mat:
    bread = hessian.inv()
    return bread * score_moment * bread


def excess_terms(error_hessian: arb_mat, covariance: arb_mat) -> list[arb]:
    """Each coordinate's share of ½·tr(∇²R·V), the constant in E(R − R_Bayes) ≈ constant/n."""
    product = error_hessian * covariance
    return [product[i, i] / 2 for i in range(product.nrows())]


class Theory:
    """The limit theory of one problem by one route, computed on demand: read it through `get`.

    Matrices span the intercept, the informative dimensions and one noise dimension, if there are any.
    `at` is a β other than β* at which to take the risk, S, H, G and the error.
    """

    def __init__(
        self, problem: Problem, route: str, bits: int, guess: arb_mat | None = None, at: arb_mat | None = None
    ) -> None:
        self.rule, self.population, self.ridge = problem
        self.route_name, self.route, self.bits = route, route_named(route), bits
        self._guess, self._at = guess, at
        self._failure: Undefined | None = None
        self.doubts = {self.route.doubt(self.rule if isinstance(self.rule, Loss) else None)} - {""}
        with ctx.workprec(bits + GUARD_BITS):
            self.frame = ball_frame(self.population)

    def get(self, quantity: str) -> Any:
        """Raises `Undefined`, with the reason, for what does not exist."""
        with ctx.workprec(self.bits + GUARD_BITS):
            return getattr(self, quantity)

    @cached_property
    def _optimal(self) -> OptimalRules:
        return rules_for(self.route, self.population.test, self.bits)

    @property
    def _least(self) -> OptimalRules:
        """The same, for a least error or a best rule, which may be less sure than a given rule's error."""
        self.doubts |= {self._optimal.doubt} - {""}
        return self._optimal

    @property
    def estimated(self) -> tuple[str, ...]:
        """The quantities that rest on a double-precision estimate, which more bits would not sharpen."""
        if not self._optimal.is_estimated:
            return ()
        is_best = isinstance(self.rule, Method) and self.rule.diagonal_weight is None
        own = ("beta", "limit_error") if is_best else ()
        return ("bayes_error", "best_linear_error", "limit_excess", "lda_limit_excess", "are", *own)

    @cached_property
    def _lda(self) -> "Theory":
        return _lda_theory(Problem(LDA, self.population), self.route_name, self.bits)

    @cached_property
    def _objective(self) -> PenalisedRisk:
        if not isinstance(self.rule, Loss):
            raise Undefined(f"{self.rule} minimises no loss.")
        return PenalisedRisk(self.route, self.rule, self.frame, ball(self.ridge))

    @property
    def _regular_beta(self) -> arb_mat:
        """β, where the risk is smooth. A search that failed is not repeated."""
        if self._failure is None:
            try:
                return self._minimiser if self._at is None else self._at
            except Undefined as failure:
                self._failure = failure
        raise self._failure

    @cached_property
    def _minimiser(self) -> arb_mat:
        box, enclosed = minimiser(self._objective, self.population, self.bits + GUARD_BITS // 2, self._guess)
        if not enclosed:
            self.doubts.add(NOT_ENCLOSED)
        return box

    @cached_property
    def beta(self) -> arb_mat:
        if isinstance(self.rule, Method) and self._at is None:
            return self._limit_of_method(self.rule)
        try:
            return self._regular_beta
        except ConstantRule as constant:
            self.doubts.add("The constant rule was compared with the best small tilt numerically.")
            return self.frame.intercept * ball(constant.intercept)

    def _limit_of_method(self, method: Method) -> arb_mat:
        if method.diagonal_weight is None:
            return self._least.bayes_rule if method.name == "bayes" else self._least.best_linear[0]
        if self.population.class_mean(1) == self.population.class_mean(-1):
            # Exactly no slope, where balls would leave one that merely holds 0.
            return self.frame.intercept * ball(sympy.log(self.population.prior / (1 - self.population.prior)))
        kept = ball(sympy.Rational(Fraction(1) - method.diagonal_weight))
        rows = self.frame.pooled_covariance.tolist()
        shrunk = [
            [entry if i == j else entry * kept for j, entry in enumerate(row)] for i, row in enumerate(rows)
        ]
        return fisher_rule(self.frame, arb_mat(shrunk))

    @cached_property
    def _derivatives(self) -> tuple[arb, arb_mat, arb_mat]:
        return self._objective.with_error(self._regular_beta)

    @property
    def risk(self) -> arb:
        try:
            return self._derivatives[0]
        except ConstantRule as constant:
            return ball(constant.risk)

    @property
    def S(self) -> arb_mat:
        return self._derivatives[1]

    @property
    def H(self) -> arb_mat:
        return self._derivatives[2]

    @cached_property
    def G(self) -> arb_mat:
        return self._objective.score_moment(self._regular_beta)

    @cached_property
    def V(self) -> arb_mat:
        if self.rule == LDA:
            return self.route.lda_covariance(self.frame)
        if isinstance(self.rule, Method):
            raise Undefined(
                f"No limit law is derived for {self.rule}; `simulate` estimates that of a fitted rule."
            )
        try:
            return sandwich(self.H, self.G)
        except ZeroDivisionError:
            raise Undefined("H is singular to the working precision, so no sandwich was found.") from None

    @property
    def a_star(self) -> arb:
        half = abs(self.population.test.components[0].mean[0])
        if not self.population.test.is_balanced_canonical:
            raise Undefined("a* belongs to the canonical setting with equal priors.")
        return 1 / self.beta[1, 0] - ball(half)

    @property
    def bayes_error(self) -> arb:
        return self._least.bayes_error

    @property
    def best_linear_error(self) -> arb:
        return self._least.best_linear[1]

    @cached_property
    def limit_error(self) -> arb:
        if self.rule == Method("bayes") or (self._must_be_consistent and self.consistent):
            return self.bayes_error
        if self.rule == Method("best_linear") and self._at is None:
            return self.best_linear_error
        return self._optimal.error(self.beta)

    @cached_property
    def consistent(self) -> bool:
        """Whether the limiting rule is the Bayes rule. The coefficients decide it: the errors differ far
        less.
        """
        if self.rule == Method("bayes"):
            return True
        if not self._least.is_linear:
            # The Bayes boundary is curved, or there is none; only in the second case can a rule match it.
            matches = bool((self.limit_error - self.bayes_error).contains(0))
            is_constant = matches and all(entry.is_zero() for entry in self.beta.entries()[1:])
            # Two Gaussians of different covariances never have a flat boundary, but a mixture may.
            if matches and self._optimal.is_estimated and self.population.test.classes is None:
                raise Undefined("The limiting error cannot be told from the estimate of the Bayes error.")
            return is_constant
        beta, bayes = self.beta, self._optimal.bayes_rule
        scale = dot(beta, bayes) / dot(bayes, bayes)
        size = dot(beta, beta).sqrt() * arb(2) ** -self.bits
        if not scale > 0 or any(abs(entry) > size for entry in (beta - bayes * scale).entries()):
            return False
        if not self._must_be_consistent:
            self.doubts.add("The rule matches the Bayes rule to the working precision, which is no proof.")
        return True

    @cached_property
    def _must_be_consistent(self) -> bool:
        """The cases with a proof. With one covariance, S = 0 puts every unpenalised slope along Fisher's."""
        population, rule = self.population, self.rule
        if population.test.cov_ratio != 1 or self._at is not None:
            return False
        if isinstance(rule, Method):
            along_fisher = not rule.diagonal_weight or population.dimension == 1
            return rule.diagonal_weight is None or (
                along_fisher and (not population.clean or population.is_symmetric)
            )
        if population.is_symmetric:
            return self.ridge == 0 or population.dimension == 1
        return self.ridge == 0 and population.clean is None and fisher_scale(rule) is not None

    @property
    def limit_excess(self) -> arb:
        if self.consistent:
            return arb(0)
        if not self._optimal.is_estimated:
            return self._optimal.excess(self.beta)
        excess = self.limit_error - self.bayes_error
        if not excess > 10 * excess.rad():
            raise Undefined("The excess error is too small to be told from the error of the Bayes error.")
        return excess

    @property
    def lda_limit_error(self) -> arb:
        return self._lda.limit_error

    @property
    def lda_limit_excess(self) -> arb:
        return self._lda.limit_excess

    @cached_property
    def _excess_terms(self) -> tuple[arb, arb]:
        """The informative dimensions' part of the excess constant, and one noise dimension's."""
        if not self.consistent:
            raise Undefined("The rule is not consistent, so its excess error does not vanish like 1/n.")
        covariance = self.V
        terms = excess_terms(self.route.error_hessian(self._optimal.frame, self.beta), covariance)
        leading = 1 + self.population.dimension
        return sum(terms[:leading], arb(0)), sum(terms[leading:], arb(0))

    @property
    def excess_constant(self) -> arb:
        informative, noise = self._excess_terms
        count = self.population.noise_dimensions
        return arb("inf") if count == float("inf") else informative + noise * count

    @cached_property
    def are_regime(self) -> str:
        regimes = {(True, True): "both", (True, False): "lda_only", (False, True): "loss_only"}
        regime = regimes.get((self._lda.consistent, self.consistent), "neither")
        self.doubts |= self._lda.doubts
        return regime

    @property
    def are(self) -> arb:
        match self.are_regime:
            case "both" if self.population.noise_dimensions == float("inf"):
                return self._lda._excess_terms[1] / self._excess_terms[1]
            case "both":
                return self._lda.excess_constant / self.excess_constant
            case "neither":
                return self._lda.limit_excess / self.limit_excess
        return arb(0) if self.are_regime == "lda_only" else arb("inf")


NOT_ENCLOSED = "β* was found, but not enclosed."
_lda_theory = lru_cache(maxsize=64)(Theory)
