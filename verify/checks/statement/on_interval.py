"""A formula's values on a whole interval of one variable, as a Taylor model."""

from collections.abc import Mapping
from typing import Any, NoReturn

import sympy
from flint import arb

from derivations.errors import Refusal, Undefined
from derivations.interval import Interval, range_of
from derivations.population import Population
from derivations.quantities import QUANTITIES
from derivations.scalar import exact
from derivations.settings import SETTINGS, formula_name, setting_key, value_of
from derivations.syntax import Node
from numerics.precise.balls import ball
from numerics.ranges.matrix import ModelMatrix
from numerics.ranges.swept import BITS, Sweep, swept_theory
from numerics.ranges.taylor import Enclosure, NotCovered, Sloped, TaylorModel, TooWide, bound, reciprocal
from verify.language.interpreter import Interpreter
from verify.language.names import ARRAYS
from verify.language.numeric import AtPoint
from verify.language.quantities import problem_at, require_in_formula
from verify.language.question import Question

POSITIVE = Interval(sympy.S.Zero)


class OnInterval(AtPoint):
    """`key` of the setting sweeps the interval. Use `evaluate`; it raises `Undefined` or `NotCovered`.

    Derived quantities are enclosed on the interval `outer`, which holds it, and cut down to it.
    """

    matrix_type = ModelMatrix

    def __init__(
        self, question: Question, setting: Mapping[str, Any], key: str, sweep: Sweep, outer: Sweep
    ) -> None:
        super().__init__(question, {**setting, key: sweep.symbol}, "symbolic", BITS)
        self.key, self.sweep, self.outer = key, sweep, outer
        self.lacks_theory = self.used_theory = False
        self._central = AtPoint(question, {**setting, key: sympy.Rational(outer.centre)}, "symbolic", BITS)
        self._central.doubts = self.doubts

    def variable(self, name: str) -> Any:
        if name in (*ARRAYS, "x"):
            _no_matrices()
        return (
            self.sweep.model(self.sweep.symbol)
            if value_of(setting_key(name), self.setting) is self.sweep.symbol
            else self._central.variable(name)
        )

    def _derive(self, node: Node) -> Any:
        try:
            return self._swept(node)
        except (Refusal, Undefined) as failure:
            # The interval may also reach past the scope, to a setting that is not allowed.
            self.lacks_theory = True
            raise TooWide(str(failure)) from None

    def _pointwise(self, node: Node) -> Any:
        raise NotCovered(node.label)

    def _swept(self, node: Node) -> Any:
        in_rule = any(c.kind != "keyword" and formula_name(self.key) in c.names() for c in node.children)
        if in_rule or "beta" in self.setting or QUANTITIES[node.label].of == "observation":
            raise NotCovered("a loss whose parameter varies" if in_rule else f"{node.label} here")
        rule, setting = self.problem_of(node)
        if any(exact(setting[k]).has(self.sweep.symbol) for k in setting.keys() & {*rule.parameters, "p"}):
            raise NotCovered("a loss whose parameter varies")
        for name in setting.keys() & SETTINGS.keys():
            is_keyword = setting[name] is not self.setting.get(name)
            if is_keyword and not self._is_inside(setting[name], range_of(name)):
                raise TooWide(f"{name} may leave its range.")
        posed, central = problem_at(rule, setting), self._central.theory(node).problem
        if posed == central:
            return self._fixed(node)
        require_in_formula(node.label, rule)
        self.used_theory = True
        theory = swept_theory(posed, central, self.outer)
        self._require_population(posed.population, setting)
        value = theory.get(node.label)
        if not isinstance(value, ModelMatrix):
            return self._cut_down(value)
        value = value.map(self._cut_down)
        if posed.population.noise_dimensions > 1:
            raise NotCovered("matrices with several noise dimensions")
        return value

    def _is_inside(self, value: Any, allowed: Interval) -> bool:
        """Throughout the interval, if it varies. A straight line may reach an end of what is allowed."""
        symbol = self.sweep.symbol
        if not (isinstance(value, sympy.Expr) and value.has(symbol)):
            return True
        if value.diff(symbol).has(symbol):
            return bool(ball(allowed.lower) < bound(self.outer.model(value)) < ball(allowed.upper))
        ends = (sympy.Rational(self.outer.centre + side * self.outer.radius) for side in (1, -1))
        return all(allowed.lower <= value.subs(symbol, end) <= allowed.upper for end in ends)

    def _require_population(self, population: Population, setting: Mapping[str, Any]) -> None:
        """What is checked of a population only where it is given by numbers."""
        noise = sum(exact(value_of(key, setting)) for key in ("noise_pos", "noise_neg"))
        test, sizes = population.test, range(1, population.dimension + 1)
        minors = [sympy.Matrix(c.covariance)[:k, :k].det() for c in test.components for k in sizes]
        gaps = [a - b for a, b in zip(test.class_mean(1), test.class_mean(-1), strict=True) if a != b]
        if not (
            all(self._is_inside(value, POSITIVE) for value in (1 - noise, *minors))
            and ("mu_pos" not in setting or any(self._is_inside(gap**2, POSITIVE) for gap in gaps))
        ):
            raise TooWide("The population may not exist throughout.")

    def _cut_down(self, value: Any) -> Any:
        if self.sweep == self.outer or not isinstance(value, Enclosure):
            return value
        return value.on(*self.outer.place_of(self.sweep.centre, self.sweep.radius))

    def _fixed(self, node: Node) -> Any:
        value = self._central.quantity(node)
        return value if isinstance(value, arb | bool) else ModelMatrix(value.tolist())

    def whole(self, value: Any) -> int | None:
        return None if isinstance(value, Enclosure) else super().whole(value)

    def shape(self, value: Any) -> tuple[int, int]:
        return (value.nrows(), value.ncols()) if isinstance(value, ModelMatrix) else (1, 1)

    def _binary(self, node: Node, sign: str) -> Any:
        value = Interpreter._binary(self, node, sign)
        if isinstance(value, arb) and value.is_nan():
            raise TooWide("A part may have no value.")
        return value

    def _call(self, node: Node) -> Any:
        if node.label in ("chi2_cdf", "integral"):
            raise NotCovered("an integral" if node.label == "integral" else "the χ² distribution")
        return super()._call(node)

    def function(self, node: Node, name: str, argument: Any) -> Any:
        owner = Interpreter if isinstance(argument, Enclosure) else AtPoint
        return owner.function(self, node, name, argument)

    def power(self, node: Node, base: Any, exponent: Any) -> Any:
        if isinstance(base, Enclosure) or isinstance(exponent, Enclosure):
            return reciprocal(base) if exponent == -1 else base**exponent
        return super().power(node, base, exponent)

    def larger(self, branch: tuple[int, ...], first: Any, second: Any) -> Any:
        if not (isinstance(first, Enclosure) or isinstance(second, Enclosure)):
            return first.max(second)
        lead = bound(first - second)
        if lead >= 0 or lead <= 0:
            return first if lead >= 0 else second
        if isinstance(first, Sloped) or isinstance(second, Sloped):
            raise TooWide("The slope may jump.")
        # max(a, b) is b + (a − b)₊.
        return TaylorModel.of(second) + arb(0).union(lead.upper())

    def _compare(self, relation: str, left: Any, right: Any) -> bool | None:
        if isinstance(left, Enclosure) or isinstance(right, Enclosure):
            left, right = bound(left - right), arb(0)
        return super()._compare(relation, left, right)

    def _matrix_function(self, node: Node) -> Any:
        _no_matrices()

    def _matrix_power(self, node: Node, matrix: Any, exponent: Any) -> Any:
        _no_matrices()

    def blocks(self, grid: list[list[Any]], heights: list[int], widths: list[int]) -> Any:
        _no_matrices()


def _no_matrices() -> NoReturn:
    raise NotCovered("matrix formulas")
