"""The derived quantities as exact expressions, from the closed forms of the symbolic route."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import sympy
from flint import arb, ctx

from derivations import error_rate as rates
from derivations.chain_rule import Derivatives, value_gradient_hessian, weighted_second_moment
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
from numerics.ranges.spans import POSITIVE
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.kept_loss import kept_loss
from verify.checks.proof.lemmas import require_convex, require_finite_moments, require_minimiser
from verify.checks.proof.matrices import Matrix, explicit_count
from verify.checks.proof.signs import ABOVE, ANY, NONZERO
from verify.checks.proof.space import Space

_POSITIVE_NUMBERS = (
    "are",
    "limit_error",
    "bayes_error",
    "best_linear_error",
    "lda_limit_error",
)


@dataclass
class ExactTheory(Theory):
    """`values` has the prior, cov_ratio, p and the loss's parameters. `at` is a free β with a slope.

    `witness` shows that β* has a slope, and gives the canonical one at a point of the scope. `minimisers`
    holds the unknowns of each set of equations that the proof has met.

    What is known of every rule, such as that H is definite, may be false of a limit. `faded` has the closed
    forms that lost a tail and are no longer those of any rule. It is shared with the methods compared to it.
    """

    functions: Functions
    minimisers: list[tuple[Exact, ...]]
    space: Space
    rule: Loss | Method
    values: Mapping[str, Exact]
    at: Matrix | None
    witness: Callable[[], tuple[arb, arb]]
    p_is_infinite: bool
    faded: list[sympy.Expr] = field(default_factory=list)

    def get(self, name: str) -> Any:
        value = getattr(self, name)
        if name == "are" or (name in ("V", "excess_constant") and isinstance(self.rule, Loss)):
            self._require_unfaded()
        if name in _POSITIVE_NUMBERS:
            self._know(partial(self.functions.signs.record, value, ABOVE))
        return self._definite(value) if name == "V" else value

    def _know(self, record: Callable[[], None]) -> None:
        if not self.faded:
            self.functions.signs.later(None, record)

    def _require_unfaded(self) -> None:
        if self.faded:
            raise NoProof("it divides by a term that may fade along the limit")

    def _definite(self, matrix: Matrix) -> Matrix:
        """H, G and V are positive definite wherever the rule has a slope."""
        self._know(partial(self._record_definite, matrix))
        return matrix

    def _record_definite(self, matrix: Matrix) -> None:
        size = min(3, explicit_count(matrix.shape[0]))
        # The multiple of Σ is the same in every dimension, where it is a noise coordinate's entry.
        positive = [*matrix.powers.values(), *(matrix[i, i] for i in range(size))]
        positive += [matrix[0, 0] * matrix[1, 1] - matrix[0, 1] ** 2] if size > 1 else []
        for value in positive:
            self.functions.signs.record(value, ABOVE)
            self.functions.cases.stationarity.positives.append(value)

    @cached_property
    def frame(self) -> Frame:
        return self.space.frame(self.values["prior"], self.values["cov_ratio"])

    @property
    def _loss(self) -> Loss:
        if not isinstance(self.rule, Loss):
            raise NoProof(f"it needs a closed form that {self.rule} does not have")
        require_convex(self.rule)
        return self.rule

    @cached_property
    def _kept(self) -> Loss | None:
        if (limit := self.functions.limit) is None or self.functions.keeps_tails:
            return None
        return kept_loss(self._loss, lambda end: limit.infinite_side(self._run([end], {})[0]))

    def _run(self, forms: list[sympy.Expr], inputs: Mapping[Any, Exact]) -> list[Exact]:
        named = {parameter_symbol(name): self.values[name] for name in getattr(self.rule, "parameters", ())}
        inputs, dropped = {**named, **inputs}, self.functions.dropped_tails
        found = Program(forms, list(inputs), self.functions.arithmetic)(*inputs.values())
        self.faded += forms * (self.functions.dropped_tails > dropped)
        for divisor in {str(x.denominator): x.denominator for x in found}.values():
            self.functions.cases.require(
                Exact(self.functions.field, divisor), NONZERO, "a closed form may divide by 0"
            )
        return found

    def _derivatives(self, power: int, highest: int) -> Derivatives:
        """Of the error rate (power 0), of E ρ (1) or of E ρ′² (2)."""
        moment_of = (margin_risk, margin_score)[power - 1]
        forms = evaluated(moment_of(self._loss) if power else rates.misclassification(), highest, m, sigma)
        integrals = list(sympy.ordered(sympy.Tuple(*forms).atoms(NormalIntegral)))
        if integrals:
            require_finite_moments(self._loss)

        def witness(integral: NormalIntegral, mean: arb, spread: arb) -> arb:
            return piece_integrals(self._loss, integral.args[2], power, ctx.prec)(mean, spread)[
                integral.args[0]
            ]

        def at(mean: Exact, spread: Exact) -> list[Exact]:
            atom = self.functions.atom
            atoms = {
                i: atom(("integral", i.args[:4]), (mean, spread), partial(witness, i)) for i in integrals
            }
            inputs, earlier = {m: mean, sigma: spread, **atoms}, len(self.faded)
            found = self._run(forms, inputs)
            if power and (later := len(self.faded)) > earlier and self._kept:
                # If only whole pieces were lost, these are the values of a loss again.
                kept = self._run(evaluated(moment_of(self._kept), highest, m, sigma), inputs)
                if len(self.faded) == later and not any(a - b for a, b in zip(found, kept, strict=True)):
                    del self.faded[earlier:]
            return found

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
            for component in self.frame.components:
                self.functions.signs.record(variance := component.margin(self.at)[1], ABOVE)
                self.functions.signs.forget()
                self.functions.root(variance)
            return self.at
        if self.rule == LDA or (self.rule in (BAYES, BEST_LINEAR) and self._is_lda_setting):
            return fisher_rule(self.frame)
        if not self._is_lda_setting:
            raise NoProof("the minimiser is characterised only where the classes share a covariance")
        require_minimiser(self._loss)
        if (scale := fisher_scale(self._loss)) is not None:
            return fisher_rule(self.frame) * self._run([scale], {})[0]
        # S = 0 puts the slope along Fisher's, and an affine map of x gives the canonical setting.
        intercept, spread = self._canonical_minimiser()
        slope = self.frame.slopes * fisher_rule(self.frame) * (spread / self.space.delta)
        midpoint = self.space.lift * self.space.centre
        return slope + self.space.intercept * (intercept - dot(slope, midpoint))

    def _canonical_minimiser(self) -> tuple[Exact, ...]:
        """Unknowns that obey S = 0 in one dimension. With equal priors, symmetry makes the intercept 0."""
        numbers, cases = self.functions.field, self.functions.cases
        if any(map(cases.approach.moves, (self.space.delta, self.values["prior"]))):
            raise NoProof("the equations for β* change along the limit")
        intercept, slope = self.witness()
        line = Space(self.functions, self.space.delta, numbers.number(1), False, False)
        frame, derivatives = line.frame(self.values["prior"], numbers.number(1)), self._derivatives(1, 4)

        def equations(unknowns: tuple[Exact, ...]) -> list[Exact]:
            beta = Matrix.column(line.tail, 2, dict(enumerate(unknowns)))
            gradient = value_gradient_hessian(frame, beta, derivatives)[1]
            # β* tends to the solution of the limit's equations only if they have one throughout the scope.
            if self.faded:
                raise NoProof("the equations for β* may lose their solution in the limit")
            require_minimiser(self._kept or self._loss)
            return [gradient[0, 0], gradient[1, 0]]

        # The minimiser is unique, so another rule's unknowns serve if they obey these equations too.
        for known in self.minimisers:
            if all(map(cases.is_zero, found := equations(known))) and found[1]:
                return known
        unknowns = (
            numbers.number(0) if self._is_balanced else numbers.generator("intercept", witness=intercept),
            numbers.generator("slope", values=POSITIVE, witness=slope),
        )
        found = [Exact(numbers, equation.numerator) for equation in equations(unknowns)]
        for equation in found:
            if cases.approach.moves(equation) or not found[1] or equation.witness() != 0:
                raise NoProof("the equations for β* change along the limit")
            cases.stationarity.add(equation)
        self.minimisers.append(unknowns)
        return unknowns

    def _without_intercept(self, vector: Matrix) -> Matrix:
        return self.space.lift.transpose() * vector

    @cached_property
    def _risk_derivatives(self) -> tuple[Exact, Matrix, Matrix]:
        risk, gradient, hessian = value_gradient_hessian(self.frame, self.beta, self._derivatives(1, 4))
        return risk, gradient, self._definite(hessian)

    @cached_property
    def G(self) -> Matrix:
        return self._definite(weighted_second_moment(self.frame, self.beta, self._derivatives(2, 2)))

    def _lda_covariance(self) -> Matrix:
        return lda_covariance(self.frame)

    def influence(self, x: Matrix, y: Exact) -> Matrix:
        point = self.space.intercept + self.space.lift * x
        margin, pieces = dot(self.beta, point) * y, self._loss.pieces
        # At a kink the slope is that on its left.
        piece = next(
            piece
            for piece in pieces
            if piece is pieces[-1]
            or self.functions.branch(margin - self._run([piece.upper], {})[0], [ABOVE, ANY - ABOVE])
        )
        bread = self.H.inv()
        self._require_unfaded()
        return bread * point * (-self._run([piece.expression.diff(s)], {s: margin})[0] * y)

    def _half_delta(self) -> Exact:
        if not (self.space.is_canonical and self._is_balanced and self._is_lda_setting):
            raise NoProof("a* exists only in the balanced canonical setting")
        self.functions.cases.require(self.beta[1, 0], NONZERO, "the first slope may be 0")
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
        side = self.functions.signs(self.values["cov_ratio"] - 1)
        if 0 in side or len(side) > 1 or self.p_is_infinite:
            raise NoProof("the Bayes rule changes its form within the scope")
        inputs = {rates.Delta: self.space.delta, rates.prior: self.values["prior"]}
        inputs |= {rates.ratio: self.values["cov_ratio"], rates.dimension: self.values["p"]}
        return self._run([rates.bayes_error(side == ABOVE)], inputs)[0]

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
        by_theory = isinstance(self.rule, Method) or self._is_balanced or fisher_scale(self._loss) is not None
        # β is asked for since it shows that the rule has a slope along Fisher's.
        if not (self._is_lda_setting and self.at is None and by_theory and self.beta):
            raise NoProof("the rule is not known to be consistent throughout the scope")
        return True

    def _trace(self, matrix: Matrix) -> Exact:
        if self.p_is_infinite:
            raise NoProof("the excess constant is infinite with p")
        # It is the excess constant of a consistent rule, whose V is definite.
        self._know(partial(self.functions.signs.record, trace := matrix.trace(), ABOVE))
        return trace

    def _noise_entry(self, matrix: Matrix) -> Exact:
        if 0 not in matrix.powers:
            raise NoProof("a variance of the noise coefficients vanishes in the limit")
        return matrix.powers[0]

    def _number(self, value: Any) -> Exact:
        return self.functions.constant(sympy.S(value))
