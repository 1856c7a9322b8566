"""The derived quantities as exact expressions, from the closed forms of the symbolic route."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import sympy
from flint import arb, ctx

from derivations import error_rate as rates
from derivations.chain_rule import Derivatives, value_gradient_hessian, weighted_second_moment
from derivations.errors import BadLoss
from derivations.fisher import fisher_rule
from derivations.frame import Frame, dot
from derivations.gaussian import NormalIntegral, m, sigma
from derivations.lda_law import lda_covariance
from derivations.loss import Loss
from derivations.method import BAYES, BEST_LINEAR, LDA, Method
from derivations.named_losses import parameter_symbol
from derivations.program import Program
from derivations.properties import fisher_scale
from derivations.risk import evaluated, margin_risk, margin_score
from derivations.special import s
from derivations.theory import Theory
from numerics.precise.enclosed_integrals import piece_integrals
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.matrices import Matrix
from verify.checks.proof.space import Space
from verify.checks.proof.stationarity import Stationarity


@dataclass
class Workspace:
    """What the quantities of one proof share. `minimisers` holds the unknowns of each set of equations."""

    functions: Functions
    stationarity: Stationarity
    minimisers: list[tuple[Exact, ...]] = field(default_factory=list)


@dataclass
class ExactTheory(Theory):
    """`values` has the prior, cov_ratio, p and the loss's parameters. `at` is a free β, and `witness` gives
    the canonical β* at one point of the scope.
    """

    workspace: Workspace
    space: Space
    rule: Loss | Method
    values: Mapping[str, Exact]
    at: Matrix | None
    witness: Callable[[], tuple[arb, arb]]
    p_is_infinite: bool

    @cached_property
    def frame(self) -> Frame:
        return self.space.frame(self.values["prior"], self.values["cov_ratio"])

    @property
    def _loss(self) -> Loss:
        if not isinstance(self.rule, Loss):
            raise NoProof(f"it needs a closed form that {self.rule} does not have")
        return self.rule

    def _run(self, forms: list[sympy.Expr], inputs: Mapping[Any, Exact]) -> list[Exact]:
        named = {parameter_symbol(name): self.values[name] for name in getattr(self.rule, "parameters", ())}
        inputs = {**named, **inputs}
        return Program(forms, list(inputs), self.workspace.functions.arithmetic)(*inputs.values())

    def _derivatives(self, power: int, highest: int) -> Derivatives:
        """Of the error rate (power 0), of E ρ (1) or of E ρ′² (2)."""
        moment = (margin_risk, margin_score)[power - 1](self._loss) if power else rates.misclassification()
        forms = evaluated(moment, highest, m, sigma)
        integrals = list(sympy.ordered(sympy.Tuple(*forms).atoms(NormalIntegral)))
        if integrals and self._loss.parameters:
            raise NoProof("its integrals have free parameters")

        def witness(integral: NormalIntegral, mean: arb, spread: arb) -> arb:
            return piece_integrals(self._loss, integral.args[2], power, ctx.prec)(mean, spread)[
                integral.args[0]
            ]

        def at(mean: Exact, spread: Exact) -> list[Exact]:
            atom = self.workspace.functions.atom
            atoms = {
                i: atom(("integral", i.args[:4]), (mean, spread), partial(witness, i)) for i in integrals
            }
            return self._run(forms, {m: mean, sigma: spread, **atoms})

        return at

    @property
    def _is_lda_setting(self) -> bool:
        return self.values["cov_ratio"].constant() == 1

    @property
    def _is_balanced(self) -> bool:
        return self.values["prior"].constant() == Fraction(1, 2)

    @cached_property
    def beta(self) -> Matrix:
        if self.at is not None:
            return self.at
        if self.rule == LDA or (self.rule in (BAYES, BEST_LINEAR) and self._is_lda_setting):
            return fisher_rule(self.frame)
        if not self._is_lda_setting:
            raise NoProof("the minimiser is characterised only where the classes share a covariance")
        if (scale := fisher_scale(self._loss)) is not None:
            return fisher_rule(self.frame) * self._run([scale], {})[0]
        if not self._falls_at_zero():
            raise NoProof("the loss does not fall at margin 0")
        # S = 0 puts the slope along Fisher's, and an affine map of x gives the canonical setting.
        intercept, spread = self._canonical_minimiser()
        slope = self.frame.slopes * fisher_rule(self.frame) * (spread / self.space.delta)
        midpoint = self.space.lift * self.space.centre
        return slope + self.space.intercept * (intercept - dot(slope, midpoint))

    def _falls_at_zero(self) -> bool:
        """Then the slope is a positive multiple of Fisher's. A convex loss that falls further right does."""
        for margin in (sympy.S.Zero, *self._loss.breaks):
            with suppress(BadLoss):
                side, slopes = self._loss.sign(margin), self._loss.slopes_at(margin)
                if side >= 0 and self._loss.sign(slopes[side == 0]) < 0:
                    return True
                # Flat from a positive break on, and not before it: the slope is negative left of it.
                if (
                    side > 0
                    and margin == self._loss.breaks[-1]
                    and not self._loss.pieces[-1].expression.has(s)
                ):
                    return True
        return False

    def _canonical_minimiser(self) -> tuple[Exact, ...]:
        """Unknowns that obey S = 0 in one dimension. With equal priors, symmetry makes the intercept 0."""
        shared, numbers = self.workspace, self.workspace.functions.field
        line = Space(shared.functions, self.space.delta, numbers.number(1), False, False)
        frame, derivatives = line.frame(self.values["prior"], numbers.number(1)), self._derivatives(1, 4)

        def equations(unknowns: tuple[Exact, ...]) -> list[Exact]:
            beta = Matrix.column(line.tail, 2, dict(enumerate(unknowns)))
            gradient = value_gradient_hessian(frame, beta, derivatives)[1]
            return [gradient[0, 0], gradient[1, 0]]

        # The minimiser is unique, so another rule's unknowns serve if they obey these equations too.
        for known in shared.minimisers:
            if not any(shared.stationarity.reduce(equation.numerator) for equation in equations(known)):
                return known
        intercept, slope = self.witness()
        unknowns = (
            numbers.number(0) if self._is_balanced else numbers.generator("intercept", witness=intercept),
            numbers.generator("slope", positive=True, witness=slope),
        )
        for equation in equations(unknowns):
            if shared.functions.depends_on_limit(equation):
                raise NoProof("the equations for β* change along the limit")
            shared.stationarity.add(equation)
        shared.minimisers.append(unknowns)
        return unknowns

    def _without_intercept(self, vector: Matrix) -> Matrix:
        return self.space.lift.transpose() * vector

    @cached_property
    def _risk_derivatives(self) -> tuple[Exact, Matrix, Matrix]:
        return value_gradient_hessian(self.frame, self.beta, self._derivatives(1, 4))

    @cached_property
    def G(self) -> Matrix:
        return weighted_second_moment(self.frame, self.beta, self._derivatives(2, 2))

    def _lda_covariance(self) -> Matrix:
        return lda_covariance(self.frame)

    def influence(self, x: Matrix, y: Exact) -> Matrix:
        point = self.space.intercept + self.space.lift * x
        margin, pieces = dot(self.beta, point) * y, self._loss.pieces
        slopes = self._run([piece.expression.diff(s) for piece in pieces], {s: margin})
        slope = slopes[-1]
        for piece, left, right in zip(pieces, slopes, slopes[1:], strict=False):
            slope += (left - right) * self.workspace.functions.step(self._run([piece.upper], {})[0] - margin)
        return self.H.inv() * point * (-slope * y)

    def _half_delta(self) -> Exact:
        if not (self.space.is_canonical and self._is_balanced and self._is_lda_setting):
            raise NoProof("a* exists only in the balanced canonical setting")
        return self.space.delta / 2

    @cached_property
    def _error(self) -> tuple[Exact, Matrix, Matrix]:
        return value_gradient_hessian(self.frame, self.beta, self._derivatives(0, 4))

    @cached_property
    def error_hessian(self) -> Matrix:
        return self._error[2]

    @cached_property
    def limit_error(self) -> Exact:
        return self.bayes_error if self.rule == BAYES and self.at is None else self._error[0]

    @cached_property
    def bayes_error(self) -> Exact:
        if self._is_lda_setting:
            return self.lda_limit_error
        side = (self.values["cov_ratio"] - 1).sign()
        if not side or self.p_is_infinite:
            raise NoProof("the Bayes rule changes its form within the scope")
        inputs = {rates.Delta: self.space.delta, rates.prior: self.values["prior"]}
        inputs |= {rates.ratio: self.values["cov_ratio"], rates.dimension: self.values["p"]}
        return self._run([rates.bayes_error(side > 0)], inputs)[0]

    @cached_property
    def best_linear_error(self) -> Exact:
        return self._for(BEST_LINEAR).limit_error

    def _for(self, method: Method) -> "ExactTheory":
        return replace(self, rule=method, at=None)

    @cached_property
    def _lda(self) -> "ExactTheory":
        return self._for(LDA)

    @cached_property
    def consistent(self) -> bool:
        by_theory = self.rule == LDA or self._is_balanced or fisher_scale(self._loss) is not None
        if not (self._is_lda_setting and self.at is None and by_theory):
            raise NoProof("the rule is not known to be consistent throughout the scope")
        return True

    def _trace(self, matrix: Matrix) -> Exact:
        if self.p_is_infinite:
            raise NoProof("the excess constant is infinite with p")
        return matrix.trace()

    def _noise_entry(self, matrix: Matrix) -> Exact:
        return matrix.powers[0]

    def _number(self, value: Any) -> Exact:
        return self.workspace.functions.constant(sympy.S(value))
