"""A formula's value throughout a scope, as an exact expression."""

from collections.abc import Container, Mapping
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import mul
from typing import Any

import sympy
from flint import arb

from derivations.errors import Undefined
from derivations.interval import range_of
from derivations.loss import Loss
from derivations.population import Population
from derivations.problem import Problem
from derivations.quantities import QUANTITIES
from derivations.rule import rule_at
from derivations.scalar import exact
from derivations.settings import SETTINGS, setting_key, value_of
from derivations.syntax import Node
from numerics.precise.balls import ball
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.matrices import Matrix, Size, WithTail, explicit_count
from verify.checks.proof.quantities import ExactTheory, Workspace
from verify.checks.proof.space import Space
from verify.language.interpreter import Interpreter
from verify.language.names import NUMBERS, is_number
from verify.language.quantities import theory_of
from verify.language.question import Question
from verify.language.scope import Scope

WITNESS_BITS = 80
# Any other setting must be at its default, so that a new one stops a proof until it is taught here.
_COVERED = {"delta", "prior", "p", "cov_ratio", "mu_pos", "mu_neg", "covariance"}


def _require_covered(values: Mapping[str, Any], free: Container[str] = ()) -> None:
    for key in sorted(values.keys() & SETTINGS.keys() - _COVERED):
        if key in free or not (SETTINGS[key].range and values[key] == exact(value_of(key, {}))):
            raise NoProof(f"proofs cover two Gaussian classes, and not the setting {key}")


class Throughout(Interpreter):
    """Names that `scope` fixes take their values in `point`; the others are symbols with that witness."""

    matrix_type = Matrix

    def __init__(
        self, question: Question, scope: Scope, point: Mapping[str, Any], workspace: Workspace
    ) -> None:
        super().__init__(question.own_names)
        self.question = question
        self.scope, self.point, self.workspace = scope, point, workspace
        self.functions, self.field = workspace.functions, workspace.functions.field
        self.arithmetic = self.functions.arithmetic
        _require_covered(point, {*scope.intervals, *scope.limit})
        numbers = (key for key in NUMBERS.values() if SETTINGS[key].default)
        defaults = {key: self.functions.constant(exact(value_of(key, {}))) for key in numbers}
        if "delta" not in point:
            # Means that are given are proved as any means, at any distance.
            defaults["delta"] = self.field.generator("delta", positive=True, witness=arb(2))
        self.values = defaults | {
            key: self._symbol(key) for key in point if is_number(key) and key != "layout"
        }
        self._theory = cache(self._make_theory)
        self._space = cache(self._make_space)

    def _symbol(self, key: str) -> Exact:
        """An interval's inner points are a rational function of one positive symbol."""
        value = self.point[key]
        if key in self.scope.limit:
            return self._tending(key, self.scope.limit[key])
        if key == "p" and (value.is_infinite or "p" in self.scope.intervals):
            return self.field.generator("p", positive=True)
        if key not in self.scope.intervals:
            return self.functions.constant(value)
        lower, upper = self.scope.intervals[key].lower, self.scope.intervals[key].upper
        if lower.is_infinite and upper.is_infinite:
            return self.field.generator(key, witness=ball(value))
        sides = [
            distance
            for distance in (value - lower, 1 / (upper - value))
            if distance.is_finite and distance != 0
        ]
        t = self.field.generator(key, positive=True, witness=ball(reduce(mul, sides)))
        low, high = (self.functions.constant(end) if end.is_finite else None for end in (lower, upper))
        return high - 1 / t if low is None else low + t if high is None else (low + high * t) / (t + 1)

    def _tending(self, key: str, target: sympy.Expr) -> Exact:
        if self.functions.growing is not None or target.is_finite:
            raise NoProof("proofs cover one variable that tends to infinity")
        interval = self.question.loss_parameters.get(key) or range_of(key)
        start = interval.lower if target > 0 else interval.upper
        self.functions.growing = self.field.generator(key, positive=True)
        return self.functions.growing * int(sympy.sign(target)) + self.functions.constant(
            start if start.is_finite else sympy.S.Zero
        )

    def _make_space(self, changes: tuple[Node, ...]) -> tuple[Space, dict[str, Exact]]:
        values, given = dict(self.values), {*self.scope.general, *self.scope.fixed, *self.scope.lists}
        for _, name, (value,) in changes:
            is_infinite = value == Node("name", "inf")
            values[setting_key(name)] = (
                self.field.generator("p", positive=True) if is_infinite else self.scalar(value)
            )
        _require_covered({setting_key(c.label): values[setting_key(c.label)].constant() for c in changes})
        free = bool(given & {"means", "mu_pos"}), "covariance" in given
        if changes and any(free):
            raise NoProof("it changes the setting where the means are free")
        return Space(self.functions, values["delta"], values["p"], *free), values

    @cached_property
    def _free_beta(self) -> Matrix:
        space = self._space(())[0]
        return space.intercept * self.field.generator("beta0") + space.lift * space.free_vector("w")

    @cached_property
    def _observation(self) -> Matrix:
        return self._space(())[0].free_vector("x")

    def _make_theory(self, arguments: tuple[Node, ...]) -> ExactTheory:
        changes = tuple(child for child in arguments if child.kind == "keyword")
        (space, values), node = self._space(changes), Node("call", "bayes_error", arguments)
        free = {*self.scope.intervals, *self.scope.limit}
        fixed = {key: v for key, v in self.point.items() if key not in free and isinstance(v, sympy.Expr)}
        rule = self.question.rule_of(node, fixed)
        rule = rule_at(rule, {key: fixed[key] for key in fixed.keys() - {child.label for child in changes}})
        is_infinite = self.point.get("p") == sympy.oo
        for _, name, (value,) in changes:
            is_infinite = value == Node("name", "inf") if name == "p" else is_infinite

        def witness() -> tuple[arb, arb]:
            assert isinstance(rule, Loss)
            if any(child.label != "p" for child in changes):
                raise NoProof("it needs β* in a second setting")
            loss = rule.bind(**{name: self.point[name] for name in rule.parameters})
            population = Population.canonical(self.point.get("delta", 2), self.point.get("prior", "1/2"))
            try:
                beta = theory_of(Problem(loss, population), "symbolic", WITNESS_BITS).get("regular_beta")
            except Undefined:
                raise NoProof("β* has no slope at the point that was to check the reduction") from None
            return beta[0, 0], beta[1, 0]

        has_own_beta = "beta" in {*self.scope.general, *self.point} and not arguments
        return ExactTheory(
            self.workspace,
            space,
            rule,
            values,
            self._free_beta if has_own_beta else None,
            witness,
            is_infinite,
        )

    def quantity(self, node: Node) -> Any:
        if QUANTITIES[node.label].shape in ("truth", "word") or (
            node.children and "beta" in {*self.scope.general, *self.point}
        ):
            raise NoProof(f"{node} is outside what the algebra covers")
        theory = self._theory(node.children)
        if node.label == "influence":
            return theory.influence(self._observation, self.values["y"])
        try:
            return getattr(theory, node.label)
        except (NoProof, Undefined) as stopped:
            if not node.label.endswith(("error", "excess")) or self.functions.growing is not None:
                raise NoProof(str(stopped)) from None
            # An error rate with no closed form is still one number wherever it is named.
            return self.functions.atom(("quantity", node.label, node.children), (), None)

    def variable(self, name: str) -> Any:
        key = NUMBERS.get(name, name)
        if key in self.values:
            if key == "p" and self.point.get("p") == sympy.oo:
                raise NoProof("p is infinite")
            return self.values[key]
        if name == "inf":
            raise NoProof("it has an infinite number in it")
        space = self._space(())[0]
        arrays = {
            "mu_pos": space.mean(1),
            "mu_neg": space.mean(-1),
            "Sigma": space.covariance,
            "e1": space.e1,
        }
        return self._observation if name == "x" else arrays.get(name)

    def number(self, value: Fraction) -> Exact:
        return self.field.number(value)

    def whole(self, value: Exact) -> int | None:
        constant = value.constant()
        return int(constant) if constant is not None and constant.denominator == 1 else None

    def power(self, node: Node, base: Exact, exponent: Exact) -> Exact:
        return self.functions.power(base, exponent)

    def larger(self, branch: tuple[int, ...], first: Exact, second: Exact) -> Exact:
        return self.functions.larger(first, second)

    def condition(self, node: Node) -> Exact:
        """1 where it holds, and 0 elsewhere."""
        if node.kind == "name":
            return self.field.number(int(self.value(node)))
        if node.label in ("<", "<=", ">", ">="):
            gap = self.scalar(node.children[0]) - self.scalar(node.children[1])
            return self.functions.step(gap if ">" in node.label else -gap)
        if node.kind != "logic":
            raise NoProof("a condition is an equality")
        truths = [self.condition(child) for child in node.children]
        if node.label == "and":
            return reduce(mul, truths)
        none = reduce(mul, (1 - truth for truth in truths))
        return none if node.label == "not" else 1 - none

    def piecewise(self, cases: list[tuple[Node, Node]]) -> Any:
        remaining, terms = self.field.number(1), []
        for value, test in cases:
            if not (share := remaining * self.condition(test)).is_zero():
                terms.append(self.array(value) * share)
            if (remaining := remaining - share).is_zero() and len(set(map(self.shape, terms))) == 1:
                return sum(terms[1:], terms[0])
        raise NoProof("the cases of a Piecewise leave a gap, or differ in shape")

    def shape(self, value: Any) -> tuple[Size, Size]:
        return value.shape if isinstance(value, Matrix) else (1, 1)

    def size(self, value: Exact) -> Size:
        for count, kind in (
            (self.whole(value), int),
            (self.whole(value - self._space(())[0].tail.length), WithTail),
        ):
            if count is not None and 0 <= count <= 100:
                return kind(count)
        raise NoProof("a matrix has a size that is neither fixed nor p plus a constant")

    def identity(self, size: Size) -> Matrix:
        return Matrix.identity(self._space(())[0].tail, size)

    def blocks(self, grid: list[list[Any]], heights: list[Size], widths: list[Size]) -> Matrix:
        if any(isinstance(size, WithTail) for size in (*heights[:-1], *widths[:-1])):
            raise NoProof("a block of p rows or columns is not the last")
        height, width = (type(sizes[-1])(sum(map(explicit_count, sizes))) for sizes in (heights, widths))
        whole = Matrix(self._space(())[0].tail, (height, width))
        for i, row in enumerate(grid):
            for j, cell in enumerate(row):
                block = cell if isinstance(cell, Matrix) else self.identity(1) * cell
                whole += block.placed(
                    whole.shape, sum(map(explicit_count, heights[:i])), sum(map(explicit_count, widths[:j]))
                )
        return whole

    def inverse(self, matrix: Matrix) -> Matrix:
        return matrix.inv()

    def sqrtm(self, matrix: Matrix) -> Matrix:
        corner, is_diagonal = matrix.powers, all(isinstance(i, int) and i == j for i, j in matrix.outer)
        if not is_diagonal or len(corner) > 1 or any(k % 2 for k in corner):
            raise NoProof("it takes the root of a matrix other than a power of Σ")
        diagonal = ((sides, self.functions.root(c)) for sides, c in matrix.outer.items())
        return Matrix(
            matrix.tail, matrix.shape, diagonal, ((k // 2, self.functions.root(c)) for k, c in corner.items())
        )

    def trace(self, matrix: Matrix) -> Exact:
        return matrix.trace()
