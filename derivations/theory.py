"""The limit theory of a rule: how each quantity follows from β*, the risk's derivatives and the error rate.

It is written once, for any algebra. A subclass supplies the abstract parts: in balls at one setting, in
Taylor models on an interval, or in the prover's exact symbols.
"""

from abc import ABC, abstractmethod
from typing import Any

from derivations.doubts import remembered
from derivations.errors import Absent, Undefined
from derivations.method import LDA, Method


class Theory(ABC):
    """Each name of `QUANTITIES` is an attribute, which raises `Undefined` where it has no value."""

    rule: Any
    p_is_infinite: bool

    # What a subclass derives in its own way.
    beta: Any
    G: Any
    consistent: Any
    limit_error: Any
    error_hessian: Any
    bayes_error: Any
    best_linear_error: Any
    _risk_derivatives: Any
    """L, S and H at β."""
    _lda: Any
    """LDA's theory in the same population."""

    @abstractmethod
    def _lda_covariance(self) -> Any: ...

    @abstractmethod
    def _half_delta(self) -> Any:
        """Δ/2, in the balanced canonical setting only."""

    @abstractmethod
    def _without_intercept(self, vector: Any) -> Any: ...

    @abstractmethod
    def _trace(self, matrix: Any) -> Any:
        """Over the intercept and all p dimensions."""

    @abstractmethod
    def _noise_entry(self, matrix: Any) -> Any:
        """The diagonal entry of one noise dimension."""

    @property
    def risk(self) -> Any:
        return self._risk_derivatives[0]

    @property
    def S(self) -> Any:
        return self._risk_derivatives[1]

    @property
    def H(self) -> Any:
        return self._risk_derivatives[2]

    @property
    def slope(self) -> Any:
        return self._without_intercept(self.beta)

    @remembered
    def V(self) -> Any:
        """The covariance of the limit law of √n(β̂ − β*): the sandwich H⁻¹GH⁻¹, or LDA's."""
        if self.rule == LDA:
            return self._lda_covariance()
        if isinstance(self.rule, Method):
            raise Undefined(
                f"No limit law is derived for {self.rule}; `simulate` estimates that of a fitted rule."
            )
        try:
            bread = self.H.inv()
        except ZeroDivisionError:
            raise Undefined("H is singular to the working precision, so no sandwich was found.") from None
        return bread * self.G * bread

    @property
    def a_star(self) -> Any:
        """1/β₁ − Δ/2: how many standard deviations lie between a class's mean and the margin 1."""
        half, slope = self._half_delta(), self.beta[1, 0]
        if slope.is_zero():
            raise Absent("The rule has no slope.")
        return 1 / slope - half

    @property
    def limit_excess(self) -> Any:
        return self.limit_error - self.bayes_error

    @property
    def lda_limit_error(self) -> Any:
        return self._lda.limit_error

    @property
    def lda_limit_excess(self) -> Any:
        return self._lda.limit_excess

    @remembered
    def _excess_matrix(self) -> Any:
        """½·∇²R·V, whose trace is the constant in E(R − R_Bayes) ≈ constant/n."""
        if not self.consistent:
            raise Absent("The rule is not consistent, so its excess error does not vanish like 1/n.")
        covariance = self.V  # Where it does not exist, that is the reason to give.
        return self.error_hessian * covariance / 2

    @property
    def excess_constant(self) -> Any:
        return self._trace(self._excess_matrix)

    @property
    def are_regime(self) -> str:
        """Which of LDA and the rule are consistent."""
        regimes = {(True, True): "both", (True, False): "lda_only", (False, True): "loss_only"}
        return regimes.get((self._lda.consistent, self.consistent), "neither")

    @property
    def are(self) -> Any:
        """The limit of LDA's mean excess error over the rule's."""
        match self.are_regime:
            case "both" if self.p_is_infinite:
                return self._lda._noise_entry(self._lda._excess_matrix) / self._noise_entry(
                    self._excess_matrix
                )
            case "both":
                return self._lda.excess_constant / self.excess_constant
            case "neither":
                return self._lda.limit_excess / self.limit_excess
        return self._number(0 if self.are_regime == "lda_only" else float("inf"))

    @abstractmethod
    def _number(self, value: Any) -> Any: ...
