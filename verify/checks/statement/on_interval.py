"""A formula's values on a whole interval of one variable, as a Taylor model."""

from collections.abc import Mapping
from typing import Any, NoReturn

import sympy
from flint import arb

from derivations.errors import Refusal
from derivations.scalar import ScalarReader
from derivations.settings import setting_key
from derivations.syntax import Node, canonical_name
from numerics.precise.balls import Undefined
from numerics.ranges.matrix import ModelMatrix
from numerics.ranges.swept import BITS, Sweep, swept_theory
from numerics.ranges.taylor import Enclosure, NotCovered, Sloped, TaylorModel, TooWide, bound, reciprocal
from verify.language.interpreter import Interpreter
from verify.language.numeric import AtPoint
from verify.language.outcomes import NoValue
from verify.language.quantities import problem_at
from verify.language.question import Question

_NAMES_OF_THE_POPULATION = ("mu_pos", "mu_neg", "Sigma", "e1", "x")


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
        self.lacks_theory = False
        self._central = AtPoint(question, {**setting, key: sympy.Rational(outer.centre)}, "symbolic", BITS)

    @property
    def doubts(self) -> set[str]:
        return super().doubts | self._central.doubts

    def variable(self, name: str) -> Any:
        if name in _NAMES_OF_THE_POPULATION:
            _no_matrices()
        return (
            self.sweep.model(self.sweep.symbol)
            if setting_key(name) == self.key
            else self._central.variable(name)
        )

    def quantity(self, node: Node) -> Any:
        if node not in self._quantities:
            try:
                self._quantities[node] = self._swept(node)
            except (Refusal, Undefined, NoValue) as failure:
                # The interval may also reach past the scope, to a setting that is not allowed.
                self.lacks_theory = True
                raise TooWide(str(failure)) from None
        return self._quantities[node]

    def _swept(self, node: Node) -> Any:
        scalars = {canonical_name(k): v for k, v in self.setting.items() if isinstance(v, sympy.Expr)}
        name, parts = canonical_name(self.key), node.children
        if self.key in self.question.loss_parameters or any(
            p.kind != "keyword" and name in p.names() for p in parts
        ):
            raise NotCovered("a loss whose parameter varies")
        if "beta" in self.setting or node.label in ("influence", "error_hessian"):
            raise NotCovered(f"{node.label} here")
        rule, setting = self.question.rule_of(node, scalars), dict(self.setting)
        for _, label, (given,) in (part for part in parts if part.kind == "keyword"):
            is_infinite = given == Node("name", "inf")
            setting[setting_key(label)] = moving = (
                sympy.oo if is_infinite else ScalarReader(scalars).read(given)
            )
            if moving.has(self.sweep.symbol) and label in (*getattr(rule, "parameters", ()), "p"):
                raise NotCovered("a loss whose parameter varies")
        posed, central = problem_at(rule, setting), self._central.theory(node)
        if posed == (at_centre := type(posed)(central.rule, central.population, central.ridge)):
            return self._fixed(node)
        theory = swept_theory(posed, at_centre, self.outer)
        value = theory.get("beta" if node.label == "slope" else node.label)
        self.theories.append(theory)
        if not isinstance(value, ModelMatrix):
            return self._cut_down(value)
        value = value.map(self._cut_down)
        if posed.population.noise_dimensions > 1:
            raise NotCovered("matrices with several noise dimensions")
        return ModelMatrix(value.rows[1:]) if node.label == "slope" else value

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

    def _call(self, node: Node) -> Any:
        if node.label == "chi2_cdf":
            raise NotCovered("the χ² distribution")
        return super()._call(node)

    def function(self, node: Node, name: str, argument: Any) -> Any:
        owner = Interpreter if isinstance(argument, Enclosure) else AtPoint
        return owner.function(self, node, name, argument)

    def power(self, node: Node, base: Any, exponent: Any) -> Any:
        if isinstance(base, Enclosure) or isinstance(exponent, Enclosure):
            return reciprocal(base) if exponent == -1 else base**exponent
        return super().power(node, base, exponent)

    def larger(self, branch: tuple[int, ...], first: Any, second: Any) -> Any:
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
