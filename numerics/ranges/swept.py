"""The limit theory of a problem in which one symbol sweeps an interval."""

from fractions import Fraction
from functools import cached_property, lru_cache
from operator import methodcaller
from typing import Any, NamedTuple, cast

import sympy
from flint import arb, arb_poly

from derivations.doubts import remembered
from derivations.fisher import fisher_rule
from derivations.frame import Frame, dot, frame_of
from derivations.method import BAYES, LDA
from derivations.population import Population
from derivations.problem import Problem
from derivations.program import Program
from derivations.quantities import QUANTITIES
from numerics.precise.balls import REAL, ball
from numerics.precise.costs import at_cost
from numerics.precise.route import Route, route_named
from numerics.precise.theory import GUARD_BITS, BallTheory
from numerics.ranges import model_route
from numerics.ranges.implicit import moving_minimiser, with_slope
from numerics.ranges.matrix import ModelMatrix
from numerics.ranges.taylor import NotCovered, Sloped, TaylorModel, TooWide, bound

# With the guard bits, two machine words. The remainders are far larger than the rounding.
BITS = 128 - GUARD_BITS
START_BITS = 48
# Matrices of models are multiplied entry by entry, in Python.
MAX_DIMENSION = 4


class Sweep(NamedTuple):
    """`symbol` runs over centre ± radius. With `sloped`, every value carries its derivative in the symbol."""

    symbol: sympy.Symbol
    centre: Fraction
    radius: Fraction
    sloped: bool = False

    def model(self, expression: sympy.Expr) -> Any:
        if not expression.has(self.symbol):
            return ball(expression)
        if expression.has(sympy.Piecewise, sympy.Max, sympy.Min, sympy.Abs):
            raise NotCovered("a setting with branches")
        line = TaylorModel(arb_poly([ball(sympy.Rational(part)) for part in (self.centre, self.radius)]))
        return Program([expression], [self.symbol], REAL)(Sloped(line, arb(1)) if self.sloped else line)[0]

    def place_of(self, centre: Fraction, radius: Fraction) -> tuple[arb, arb]:
        """A part of the interval, in the variable of its Taylor models."""
        return ball(sympy.Rational((centre - self.centre) / self.radius)), ball(
            sympy.Rational(radius / self.radius)
        )

    def frame(self, population: Population) -> Frame:
        return frame_of(population, self.model, ModelMatrix, methodcaller("sqrt"), methodcaller("log"))


class _MovingOptimum:
    """What `BallTheory` asks of `OptimalRules`, where the Bayes rule is linear."""

    doubt, is_estimated = "", False

    def __init__(self, population: Population, frame: Frame) -> None:
        self.population, self.frame = population, frame

    def error(self, beta: ModelMatrix) -> Any:
        return model_route.error_rate(self.frame, beta)

    @cached_property
    def bayes_rule(self) -> ModelMatrix:
        if self.population.cov_ratio != 1:
            raise NotCovered("the best rules for classes with unequal covariances")
        return fisher_rule(self.frame)

    @cached_property
    def bayes_error(self) -> Any:
        return self.error(self.bayes_rule)

    @property
    def best_linear(self) -> tuple[ModelMatrix, Any]:
        return self.bayes_rule, self.bayes_error


class SweptTheory(BallTheory):
    """Each quantity encloses its values on the whole interval, or raises `TooWide` or `NotCovered`.

    `central` is the problem at the interval's centre, from whose β* Newton's method starts.
    """

    def __init__(self, problem: Problem, central: Problem, sweep: Sweep) -> None:
        if problem.population.dimension > MAX_DIMENSION:
            raise NotCovered(f"more than {MAX_DIMENSION} informative dimensions")
        if problem.kappa is not None:
            raise NotCovered("the limit under kappa")
        if problem.population.least_df is not None:
            raise NotCovered("Student-t classes")
        self._central, self._sweep = central, sweep
        super().__init__(problem, cast(Route, model_route), BITS)

    def get(self, quantity: str) -> Any:
        if quantity == "separability_threshold" or QUANTITIES[quantity].is_predicted:
            raise NotCovered(quantity)
        return super().get(quantity)

    def _frame_of(self, population: Population) -> Frame:
        return self._sweep.frame(population)

    def _number(self, value: Any) -> Any:
        return self._sweep.model(sympy.S(value))

    @remembered
    def optimal(self) -> Any:
        return _optimum(self.population.test, self._sweep)

    @remembered
    def _lda(self) -> BallTheory:
        problems = (Problem(LDA, each.population) for each in (self.problem, self._central))
        return swept_theory(*problems, self._sweep)

    @cached_property
    def _free(self) -> list[int]:
        """Noise dimensions get no weight, and a population that is symmetric about 0 no intercept."""
        population = self.population.weighted
        means = zip(population.class_mean(1), population.class_mean(-1), strict=True)
        is_centred = population.is_symmetric and all(sympy.cancel(a + b) == 0 for a, b in means)
        return list(range(int(is_centred), 1 + population.dimension))

    @remembered
    def regular_beta(self) -> ModelMatrix:
        if self._sweep.sloped:
            plain = swept_theory(self.problem, self._central, self._sweep._replace(sloped=False))
            return with_slope(self._objective, plain.beta, plain.H, self._free)
        start = BallTheory(self._central, route_named("symbolic"), START_BITS).get("beta").mid()
        entries = ([start[i, 0] if i in self._free else 0] for i in range(start.nrows()))
        return moving_minimiser(self._objective, ModelMatrix(entries), self._free)

    @remembered
    def consistent(self) -> bool:
        """True by a proof; false where some 2 by 2 minor of β and the Bayes rule is nowhere zero."""
        if self.rule == BAYES:
            return True
        beta = self.beta.entries()
        if self._must_be_consistent:
            # It lies along the Bayes rule, but a loss that rises at 0 faces the other way.
            if (alignment := bound(dot(self.beta, self.optimal.bayes_rule))).contains(0):
                raise TooWide("The rule's direction is not known.")
            return bool(alignment > 0)
        if self.population.test.cov_ratio is None:
            raise NotCovered("consistency in a mixture")
        if self.population.test.cov_ratio != 1:
            pairs = [(self._sweep.model(self.population.test.cov_ratio) - 1) * slope for slope in beta[1:]]
        else:
            bayes = self.optimal.bayes_rule.entries()
            pairs = [beta[i] * bayes[j] - beta[j] * bayes[i] for i in range(len(beta)) for j in range(i)]
        if all(bound(value).contains(0) for value in pairs):
            raise TooWide("The rule may be consistent somewhere in the interval.")
        return False

    @property
    def limit_excess(self) -> Any:
        return arb(0) if self._must_be_consistent and self.consistent else self.limit_error - self.bayes_error

    def _half_delta(self) -> Any:
        if not self.population.test.is_balanced_canonical:
            raise NotCovered("a* outside the balanced canonical setting")
        return super()._half_delta()


# Intervals lie on a binary grid, so that statements about one loss share them.
swept_theory = lru_cache(maxsize=1024)(SweptTheory)


@lru_cache(maxsize=256)
def _optimum(test: Population, sweep: Sweep) -> _MovingOptimum:
    return at_cost(_MovingOptimum(test.scored, sweep.frame(test.scored)), test, sweep.model)
