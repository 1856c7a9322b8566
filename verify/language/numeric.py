"""A formula's value at one setting, in Arb balls."""

import operator
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

import sympy
from flint import arb, arb_mat, ctx, fmpq

from derivations.doubts import collecting
from derivations.errors import Absent, BadExpression, Undefined, UnknownName, Unresolved
from derivations.frame import dot
from derivations.method import BAYES
from derivations.population import Population
from derivations.rule import Rule
from derivations.scalar import ScalarReader, exact
from derivations.settings import SETTINGS, changed, formula_name, setting_key, value_of
from derivations.syntax import Node
from numerics.precise.balls import REAL, ball, ball_frame, normal_cdf
from numerics.precise.theory import GUARD_BITS, BallTheory
from verify.language.interpreter import Interpreter, ShapeError
from verify.language.matrix_root import symmetric_root
from verify.language.names import ARRAYS, NUMBERS, is_number
from verify.language.quantities import (
    MAX_MATRIX_DIMENSION,
    column,
    derived,
    matrix_size,
    problem_at,
    theory_of,
    whole_matrix,
)
from verify.language.question import Question

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
# How far each function's value is from the constant that it tends to.
_DEPARTURE = {
    "exp": abs,
    "cosh": lambda x: x * x,
    "Phi": lambda x: normal_cdf(-x),
    "erf": lambda x: abs(x).erfc(),
    "erfc": lambda x: (-x).erfc(),
    "tanh": lambda x: (-2 * abs(x)).exp(),
    "sigmoid": lambda x: (-x).exp(),
    "softplus": lambda x: (-x).exp(),
}


class AtPoint(Interpreter):
    """Use `evaluate`. It raises `Absent` or `Unresolved` where there is no value.

    `theories` are those it has used, and `doubts` theirs. With `watch`, `branches` records which way each
    choice went, and `faintness` how small each term was beside what it was added to.
    """

    arithmetic, matrix_type = REAL, arb_mat

    def __init__(
        self, question: Question, setting: Mapping[str, Any], route: str, bits: int, watch: bool = False
    ) -> None:
        super().__init__(question.own_names)
        self.question, self.doubts = question, set[str]()
        self.setting, self.route, self.bits, self.watch = setting, route, bits, watch
        self._theories: dict[tuple[Any, ...], BallTheory] = {}
        self.branches: set[tuple[Any, bool]] = set()
        self.faintness: dict[int, arb] = {}
        self._quantities: dict[Node, Any] = {}

    def evaluate(self, node: Node) -> Any:
        with ctx.workprec(self.bits + GUARD_BITS):
            try:
                return self.value(node)
            except ZeroDivisionError:
                raise Unresolved("A matrix is singular to the working precision.") from None

    def outcome(self, node: Node) -> Any:
        """The value, or the `Absent` or `Unresolved` that says why there is none."""
        try:
            return self.evaluate(node)
        except Undefined as failure:
            return failure

    def constant(self, value: arb) -> Node:
        """A leaf that has this value here."""
        leaf = Node("name", "?")
        self._known[id(leaf)] = leaf, value
        return leaf

    @property
    def largest_term(self) -> arb:
        """The size against which a sum that cancels to 0 is judged."""
        values = [value for node, value in self._known.values() if node.kind != "number"]
        entries = [x for v in values for x in (v.entries() if isinstance(v, arb_mat) else [v])]
        sizes = [abs(x).mid() for x in entries if isinstance(x, arb) and x != 0 and x.is_finite()]
        return min(arb(1), max(sizes, default=arb(1)))

    def theory(self, node: Node) -> BallTheory:
        """That of a quantity's rule, under the setting as its keywords change it."""
        key = node.children, self.question.rule is None and node.label
        if key not in self._theories:
            self._theories[key] = self._make_theory(node)
        return self._theories[key]

    @property
    def theories(self) -> list[BallTheory]:
        return list(self._theories.values())

    def problem_of(self, node: Node) -> tuple[Rule, dict[str, Any]]:
        """A quantity's rule, and the setting as its keywords change it."""
        scalars = {formula_name(k): v for k, v in self.setting.items() if isinstance(v, sympy.Expr)}
        rule, changes = self.question.rule_of(node, scalars), dict[str, Any]()
        for _, name, (value,) in (child for child in node.children if child.kind == "keyword"):
            if (key := setting_key(name)) not in (known := [*SETTINGS, *rule.parameters]):
                raise UnknownName(f"Unknown setting {name!r} in {node}.", name, known)
            if key == "delta" and "mu_pos" in self.setting:
                raise BadExpression(f"{node} sets Δ, which the means fix here.")
            if key in SETTINGS and SETTINGS[key].choices:
                changes[key] = value.label
            else:
                changes[key] = sympy.oo if value == Node("name", "inf") else ScalarReader(scalars).read(value)
        return rule, changed(self.setting, changes)

    def _make_theory(self, node: Node) -> BallTheory:
        rule, setting = self.problem_of(node)
        beta = (
            tuple(map(exact, setting["beta"])) if "beta" in setting and rule == self.question.rule else None
        )
        return theory_of(problem_at(rule, setting), self.route, self.bits, beta)

    def quantity(self, node: Node) -> Any:
        if node not in self._quantities:
            with collecting(self.doubts):
                self._quantities[node] = self._derive(node)
        return self._quantities[node]

    def _derive(self, node: Node) -> Any:
        return derived(self.theory(node), node.label, self.setting)

    @cached_property
    def _population(self) -> Population:
        return problem_at(BAYES, self.setting).population.test

    def variable(self, name: str) -> Any:
        key = NUMBERS.get(name, name)
        if key in self.setting and (is_number(key) or key == "x"):
            return column(self.setting[key]) if key == "x" else ball(exact(self.setting[key]))
        if name in ("Delta", "prior", "p", *ARRAYS):
            return self._of_population(name)
        if name in NUMBERS:
            return ball(exact(value_of(key, self.setting)))
        return arb("inf") if name == "inf" else None

    def _of_population(self, name: str) -> Any:
        population = self._population
        frame = ball_frame(population)
        if name in ("prior", "p"):
            return frame.priors[1] if name == "prior" else arb(population.p)
        positive = next(component for component in frame.components if component.label == 1)
        if name == "Delta":
            gap, corner = frame.class_means[1] - frame.class_means[-1], frame.identity - frame.slopes
            return dot(gap, (positive.covariance + corner).solve(gap)).sqrt()
        self.size(arb(population.p))
        if name == "e1":
            return column([1, *[0] * (matrix_size(population) - 1)])
        value = positive.covariance if name == "Sigma" else frame.class_means[1 if name == "mu_pos" else -1]
        return arb_mat([row[name == "Sigma" :] for row in whole_matrix(population, value).tolist()[1:]])

    def number(self, value: Fraction) -> arb:
        return arb(fmpq(value.numerator, value.denominator))

    def whole(self, value: arb) -> int | None:
        return int(value.unique_fmpz()) if value.is_integer() and abs(value) < 10**60 else None

    def add(self, node: Node, left: Any, right: Any) -> Any:
        if self.watch:
            pairs = (
                zip(left.entries(), right.entries(), strict=True)
                if isinstance(left, arb_mat)
                else [(left, right)]
            )
            self._note(
                node, *(min(abs(a / b).mid(), abs(b / a).mid()) for a, b in pairs if a != 0 and b != 0)
            )
        return left + right

    def _note(self, node: Node, *shares: arb) -> None:
        if shares:
            self.faintness[id(node)] = min(shares)

    def function(self, node: Node, name: str, argument: arb) -> arb:
        if name.startswith("log") and argument + (name == "log1p") <= 0:
            raise Absent(f"{node} is the logarithm of a number that is not positive.")
        if self.watch and name in _DEPARTURE and argument != 0:
            self._note(node, _DEPARTURE[name](argument).mid())
        return _finite(node, super().function(node, name, argument))

    def power(self, node: Node, base: arb, exponent: arb) -> arb:
        if base.is_zero() and exponent < 0:
            raise Absent(f"{_brief(node)} divides by zero.")
        if base < 0 and not exponent.contains_integer():
            raise Absent(f"{_brief(node)} is a root of a negative number, so it is complex.")
        if self.watch and exponent != 0 and not exponent.is_integer():
            self._note(node, abs(exponent).mid())
        if base.contains(0) and exponent.is_integer() and exponent > 0:
            # Arb's power is indeterminate for a ball whose midpoint is 0.
            return arb(0, (base.abs_upper() ** exponent).upper())
        return _finite(node, base.sqrt() if exponent == 0.5 else base**exponent)

    def larger(self, branch: tuple[int, ...], first: arb, second: arb) -> arb:
        if first > second or second > first:
            self.branches.add((branch[0], bool(first > second)))
        return first.max(second)

    def condition(self, node: Node) -> bool:
        parts = node.children
        if node.kind == "logic":
            truths = (self.truth(part) for part in parts)
            return not next(truths) if node.label == "not" else (all if node.label == "and" else any)(truths)
        truth = self._compare(node.label, self.value(parts[0]), self.value(parts[1]))
        if truth is None:
            raise Unresolved(f"The two sides of {_brief(node)} cannot be told apart.")
        self.branches.add((id(node), truth))
        return truth

    def _compare(self, relation: str, left: Any, right: Any) -> bool | None:
        if not (isinstance(left, arb) and isinstance(right, arb)) and not (type(left) is type(right) is bool):
            raise ShapeError(
                f"A comparison needs two numbers, not {self.describe(left)} and {self.describe(right)}."
            )
        if relation in _ORDER:
            return (
                True
                if _ORDER[relation](left, right)
                else False
                if _ORDER[_OPPOSITE[relation]](left, right)
                else None
            )
        return relation == "==" if left == right else relation == "!=" if left != right else None

    def truth(self, node: Node) -> bool:
        if not isinstance(value := self.value(node), bool):
            raise BadExpression(f"Expected a condition, such as Delta < 2, not {node}.")
        return value

    def piecewise(self, cases: list[tuple[Node, Node]]) -> Any:
        for value, test in cases:
            if self.truth(test):
                return self.value(value)
        raise Absent("No case of a Piecewise applies.")

    def shape(self, value: Any) -> tuple[int, int]:
        return (value.nrows(), value.ncols()) if isinstance(value, arb_mat) else (1, 1)

    def size(self, value: arb) -> int:
        if value > MAX_MATRIX_DIMENSION + 1:
            raise Unresolved(f"Matrices are written out only up to p = {MAX_MATRIX_DIMENSION}.")
        if (count := self.whole(value)) is None or count < 0:
            raise ShapeError("The size of a matrix must be a whole number, and not negative.")
        return count

    def identity(self, size: int) -> arb_mat:
        return arb_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])

    def blocks(self, grid: list[list[Any]], heights: list[int], widths: list[int]) -> arb_mat:
        whole = arb_mat(self.size(arb(sum(heights))), self.size(arb(sum(widths))))
        for row, top in zip(grid, accumulate(heights, initial=0), strict=False):
            for cell, left in zip(row, accumulate(widths, initial=0), strict=False):
                entries = cell.tolist() if isinstance(cell, arb_mat) else [] if cell.is_zero() else [[cell]]
                for i, line in enumerate(entries):
                    for j, entry in enumerate(line):
                        whole[top + i, left + j] = entry
        return whole

    def inverse(self, matrix: arb_mat) -> arb_mat:
        self._require_whole_matrices()
        try:
            return matrix.inv()
        except ZeroDivisionError:
            raise Unresolved("A matrix that is inverted is singular to the working precision.") from None

    def sqrtm(self, matrix: arb_mat) -> arb_mat:
        return symmetric_root(matrix)

    def trace(self, matrix: arb_mat) -> arb:
        self._require_whole_matrices()
        return matrix.trace()

    def _require_whole_matrices(self) -> None:
        for theory in self.theories:
            self.size(arb(theory.population.p))


def _brief(node: Node) -> str:
    return text if len(text := str(node)) <= 70 else text[:67] + "..."


def _finite(node: Node, value: arb) -> arb:
    if value.is_nan() or not (value.is_finite() or value.is_exact()):
        raise Unresolved(f"{_brief(node)} could not be evaluated at this precision.")
    return value
