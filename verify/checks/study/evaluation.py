"""The formula language on a study's replicates, as in mean(excess(hinge, n=100)) / excess_constant(hinge).

Within mean, var, sd, cov or skewness, a number is an array over replicates. Outside, it is a plain number, or
an estimate followed by its values on resamples; arithmetic on all of those at once carries the error along.
"""

import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import cached_property, reduce
from itertools import count
from typing import Any

import numpy as np
from scipy.special import chndtr, ndtr

from derivations.errors import BadExpression, Refusal, UnknownName
from derivations.loss import Loss
from derivations.population import MAX_DIMENSION
from derivations.program import Arithmetic
from derivations.scalar import exact
from derivations.settings import SETTINGS, changed, setting_key, value_of
from derivations.syntax import Node, parse
from verify.checks.study.design import KEYS, PATH_KEYS, Names, Place, Unbound, number
from verify.checks.study.floats import ROUNDING, Rounding, without_open_power, without_pole
from verify.checks.study.quantities import SAMPLED, Quantities, is_bounded
from verify.checks.study.resampling import Means, shifted, with_tails
from verify.checks.study.stack import Stack
from verify.checks.study.statistics import ACROSS, REDUCTIONS, REGRESSIONS, averaged
from verify.language.abbreviations import Expander, is_quantity, read_abbreviations
from verify.language.interpreter import Interpreter
from verify.language.names import ARRAYS

# Sweeps within sweeps multiply the work at each level.
MAX_STEPS = 100_000
MANY_TIES = 3
NEAR_TIE = 1e-12

_TESTS: dict[str, Any] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= {"==": operator.eq, "!=": operator.ne}
_ARRAYWISE: Arithmetic = {
    **{name: getattr(np, name) for name in ("power", "exp", "log", "log1p", "cosh", "sinh", "tanh", "atan")},
    "constant": np.float64,
    "Phi": ndtr,
    "phi": lambda z: np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi),
    "chi2_cdf": chndtr,
}


# Their definitions by exp and log would overflow or cancel in double precision.
_STABLE: dict[str, Any] = {"expm1": np.expm1, "asinh": np.asinh, "softplus": lambda x: np.logaddexp(0, x)}


def _is_regression(node: Node) -> bool:
    """slope(y, x) is that of a line, and slope(hinge) a quantity."""
    return node.label in REGRESSIONS and sum(child.kind != "keyword" for child in node.children) == 2


class _StudyExpander(Expander):
    """An abbreviation may be called with settings, which stay around its body as a call with no name."""

    def names_a_rule(self, node: Node) -> bool:
        return (is_quantity(node) and not _is_regression(node)) or node.label in SAMPLED

    def _apply(self, node: Node, arguments: Any, trail: tuple[str, ...]) -> Any:
        given = [
            self._expand(child, arguments, trail).node for child in node.children if child.kind == "keyword"
        ]
        plain = node._replace(children=tuple(child for child in node.children if child.kind != "keyword"))
        body = super()._apply(plain, arguments, trail)
        return body._replace(node=Node("call", "", (body.node, *given))) if given else body


class Evaluator:
    """The expressions of one claim, on one set of replicates."""

    rounding = 0.0
    """The relative error that is added wherever rounding may have entered, to see if it matters."""

    def __init__(self, quantities: Quantities, means: Means, define: Mapping[str, str]) -> None:
        self.quantities, self.design, self.means = quantities, quantities.design, means
        self.expand = _StudyExpander(read_abbreviations(define), {})

    @cached_property
    def doubting(self) -> "Evaluator":
        """On disturbed samples, with means that are shifted by their whole error."""
        other = copy(self)
        other.quantities, other.means, other.doubting = self.quantities.disturbed(), shifted, other
        other.rounding = ROUNDING
        return other

    def value(self, node: Node, scope: Names, each: bool = False) -> Any:
        """With `each`, the value in each replicate."""
        with np.errstate(all="ignore"):
            return InStudy(self, scope, each, count()).scalar(self.expand(node))

    def along(self, x: Node, y: Node, scope: Names, each: bool) -> list[Names]:
        with np.errstate(all="ignore"):
            return InStudy(self, scope, each, count()).along(self.expand(x), self.expand(y))


class InStudy(Interpreter):
    """At one value of each name. `steps` counts the scopes that one expression has opened."""

    arithmetic, matrix_type = _ARRAYWISE, Stack

    def __init__(self, evaluator: Evaluator, scope: Names, each: bool, steps: Iterator[int]) -> None:
        super().__init__(
            [*SAMPLED, *REDUCTIONS, *ACROSS, *REGRESSIONS, *scope, *evaluator.expand.abbreviations]
        )
        self.evaluator, self.design, self.scope, self.each, self.steps = (
            evaluator,
            evaluator.design,
            scope,
            each,
            steps,
        )
        self._rounding = Rounding(evaluator.rounding)
        if next(steps) > MAX_STEPS:
            raise BadExpression(f"The expression runs over more than {MAX_STEPS:,} settings.")

    def _within(self, scope: Names, each: bool | None = None) -> "InStudy":
        return InStudy(self.evaluator, scope, self.each if each is None else each, self.steps)

    def _evaluate(self, node: Node) -> Any:
        if node.kind == "call" and any(child.kind == "keyword" for child in node.children):
            plain = node._replace(children=tuple(child for child in node.children if child.kind != "keyword"))
            return self._within(self._changed_by(node)).value(plain if node.label else plain.children[0])
        if node.kind in ("name", "call") and node.label in SAMPLED:
            return self.quantity(node)
        if node.kind == "call" and (node.label in (*REDUCTIONS, *ACROSS) or _is_regression(node)):
            return self._summary(node)
        return super()._evaluate(node)

    def _changed_by(self, node: Node) -> Names:
        """Any call may give values to names, as in excess(hinge, n=100), for all that it encloses."""
        given = {setting_key(c.label): c.children[0] for c in node.children if c.kind == "keyword"}
        for key in given:
            if key not in (known := [*KEYS, *self.scope, *self.design.axes]):
                raise UnknownName(f"Unknown name {key!r} in {node}.", key, known)
        scope = changed({**self.design.axes, **self.scope}, {k: self._given(k, v) for k, v in given.items()})
        # A swept name that a change replaces has no value; the others stay unbound.
        replaced = dict.fromkeys(self.design.axes.keys() - scope.keys())
        return replaced | {k: v for k, v in scope.items() if k in self.scope or k in given}

    def _given(self, key: str, node: Node) -> Any:
        if node.kind == "list":
            return [self._given(key, child) for child in node.children]
        if key in ("rule", "ridge") or (key in SETTINGS and SETTINGS[key].choices):
            return str(node)
        return str(self._with_values(node))

    def _with_values(self, node: Node) -> Node:
        values = {name: self._setting(setting_key(name)) for name in node.names()}
        return node.substitute({name: parse(str(v)) for name, v in values.items() if v is not None})

    def _setting(self, key: str) -> Any:
        """Its value here, or its default; None if it has neither."""
        design, scope = self.design, self.scope
        given = design.value(scope, key)
        if isinstance(given, Place) or (given is None and key == "ridge"):
            learner = design.learner(scope)
            if (place := design.place(scope, learner)) is None:
                raise BadExpression(
                    f"{key} has no one value on a path. Run along it, as in min_over(…, {key})."
                )
            return learner.path[place] if key == "weight" or isinstance(learner.rule, Loss) else 0
        if given is None and key in ("p", "prior", "delta"):
            population = design.site(scope).population.test
            return population.distance if key == "delta" else getattr(population, key)
        if given is None and value_of(key, {}) is not None:
            self._require_default(key)
        return value_of(key, {"noise": design.value(scope, "noise") or 0}) if given is None else given

    def _require_default(self, key: str) -> None:
        """It has none beside a key that says the same in another way."""
        own = SETTINGS[key]
        others = [*own.excludes, *own.replaces, *(k for k, each in SETTINGS.items() if key in each.excludes)]
        for other in (*others, *["components"] * (key == "df")):
            if self.design.value(self.scope, other) is not None:
                raise BadExpression(f"{key} has no value of its own beside {other}. Write its number.")

    def variable(self, name: str) -> Any:
        if name in ARRAYS:
            return self.evaluator.quantities.of_population(name, self.scope)
        given = "inf" if name == "inf" else self._setting(setting_key(name))
        size = self.design.size(self.scope) if name == "ridge" else None
        return None if given is None else np.float64(number(given, size))

    def quantity(self, node: Node) -> Any:
        name, quantities = node.label, self.evaluator.quantities
        _expect(node, min(1, len(node.children)))
        scope = {**self.scope, "rule": str(self._rule(node.children[0]))} if node.children else self.scope
        if name not in SAMPLED:
            return quantities.derived(name, scope)
        if not self.each:
            raise BadExpression(f"{name} differs from sample to sample. Summarise it, as in mean({name}).")
        return quantities.sampled(name, scope)

    def _rule(self, node: Node) -> Node:
        """With the scope's values in its arguments, as in wlda(weight=w)."""
        has_keywords = node.kind == "call" and all(child.kind == "keyword" for child in node.children)
        return self._with_values(node) if has_keywords else node

    def function(self, node: Node, name: str, argument: Any) -> Any:
        argument = self._rounding.operand(argument)
        value = _STABLE[name](argument) if name in _STABLE else super().function(node, name, argument)
        return without_pole(self._rounding.of_function(value, argument), argument)

    def add(self, node: Node, left: Any, right: Any) -> Any:
        if isinstance(left, Stack):
            return Stack(self._rounding.sum(left.array, right.array))
        return self._rounding.sum(left, right)

    def _binary(self, node: Node, sign: str) -> Any:
        value = super()._binary(node, sign)
        is_product = sign in "*/" and not any(isinstance(self.value(part), Stack) for part in node.children)
        return self._rounding.in_range(value, *map(self.value, node.children)) if is_product else value

    def _summary(self, node: Node) -> Any:
        name, parts = node.label, node.children
        if name in REDUCTIONS:
            _expect(node, 2 if name == "cov" else 1)
            values = list(map(self._within(self.scope, each=True).scalar, parts))
            if self.each or not all(map(np.ndim, values)):
                raise BadExpression(
                    f"{node} must summarise values of single samples, outside any other summary."
                )
            has_tails = self.evaluator.means is shifted and not all(map(is_bounded, parts))
            summary = REDUCTIONS[name](self.evaluator.means, *values)
            return with_tails(summary, averaged(name, *values)) if has_tails else summary
        if name in ACROSS:
            scopes = self._range(node)
            return ACROSS[name](self._stacked(parts[0], scopes), axis=0)
        scopes = self.along(parts[1], parts[0])
        return REGRESSIONS[name](self._stacked(parts[1], scopes), self._stacked(parts[0], scopes))

    def _stacked(self, node: Node, scopes: list[Names]) -> np.ndarray:
        return np.array(np.broadcast_arrays(*(self._within(scope).scalar(node) for scope in scopes)))

    def _range(self, node: Node) -> list[Names]:
        parts = node.children
        if len(parts) not in (2, 4) or parts[1].kind != "name":
            raise BadExpression(f"Write {node.label}(value, name), or {node.label}(value, j, first, last).")
        if len(parts) == 2:
            return self.along(parts[1], parts[0])
        first, last = (self.whole(self.scalar(end)) for end in parts[2:])
        if first is None or last is None or not 0 <= last - first < MAX_STEPS:
            raise BadExpression(
                f"The range of {node} must run between whole numbers, and not be empty or too long."
            )
        return [{**self.scope, setting_key(parts[1].label): index} for index in range(first, last + 1)]

    def along(self, x: Node, y: Node) -> list[Names]:
        """A scope for each value of the sweep that x names, or for each place on the path of y's rule."""
        axes = sorted({setting_key(name) for name in x.names()} & {*self.design.axes, *PATH_KEYS})
        if len(axes) != 1 or x.names() & REDUCTIONS.keys():
            raise BadExpression(f"{x} must be a formula in one name that the study sweeps, such as 1/n.")
        if (axis := axes[0]) in self.design.axes:
            return [{**self.scope, axis: value} for value in self.design.axes[axis]]
        try:
            self._within({**self.scope, axis: Place(None)}).value(y)
        except Unbound as unbound:
            if unbound.axis != axis:
                raise
            return [{**self.scope, axis: place} for place in unbound.values]
        raise BadExpression(f"{y} uses no rule with a path of {axis}s.")

    def number(self, value: Fraction) -> Any:
        return np.float64(value)

    def whole(self, value: Any) -> int | None:
        return int(value) if not np.ndim(value) and float(value).is_integer() else None

    def power(self, node: Node, base: Any, exponent: Any) -> Any:
        value = np.power(self._rounding.operand(base), exponent)
        return without_open_power(self._rounding.in_range(value, base), base, exponent)

    def larger(self, branch: tuple[int, ...], first: Any, second: Any) -> Any:
        return np.maximum(first, second)

    def condition(self, node: Node, negated: bool = False) -> Any:
        """1 where it holds and 0 elsewhere. A comparison with no value holds neither way; a tie is NaN."""
        if node.kind == "logic":
            if node.label == "not":
                return self.condition(node.children[0], not negated)
            join = np.minimum if (node.label == "and") != negated else np.maximum
            return reduce(join, (self.condition(part, negated) for part in node.children))
        if node.kind == "compare":
            parts, test = list(map(self.scalar, node.children)), _TESTS[node.label]
        else:
            plain = self.value(node) if node.label in ("True", "False") else self.scalar(node)
            parts, test = [plain, 0], operator.ne
        if not self.each and any(
            map(np.ndim, parts)
        ):  # a test of an estimate would hide that estimate's error
            raise BadExpression(f"Expected a number, not {node}.")
        if node.kind == "compare" and (sides := self._exact_sides(node, parts)):
            return np.float64(bool(test(*sides)) != negated)
        truth = np.float64(1) * ((test(*parts) != negated) & ~np.isnan(parts[0]) & ~np.isnan(parts[1]))
        return truth * np.nan if node.kind == "compare" and self._has_ties(node, parts) else truth

    def _exact_sides(self, node: Node, parts: list[Any]) -> list[Any] | None:
        """Those of plain arithmetic on the settings: in floating point, 1 - 0.7 exceeds 0.3."""
        if any(map(np.ndim, parts)) or any(p.kind == "keyword" or is_quantity(p) for p in node.walk()):
            return None
        with suppress(Refusal):
            sides = [exact(str(side)) for side in self._with_values(node).children]
            return sides if all(side.is_Rational or side.is_infinite for side in sides) else None
        return None

    def _has_ties(self, node: Node, parts: list[Any]) -> bool:
        """Whether the sides differ by less than rounding or a fit's error; of samples, in several."""
        doubting, gap = self.evaluator.doubting, parts[0] - parts[1]
        if doubting is self.evaluator or self.evaluator.quantities.rows is None:
            return False
        left, right = map(InStudy(doubting, self.scope, self.each, self.steps).scalar, node.children)
        rounding = NEAR_TIE * np.minimum(np.abs(parts[0]), np.abs(parts[1]))
        is_moved = np.abs(gap) < np.abs(left - right - gap)
        if not np.ndim(gap):
            return bool(is_moved or not abs(gap) > rounding) and not np.isnan(parts).any()
        ties = is_moved | ((gap != 0) & (np.abs(gap) < rounding))
        return bool(ties.sum() >= max(MANY_TIES, gap.size / 1000))

    def piecewise(self, cases: list[tuple[Node, Node]]) -> Any:
        tests = np.broadcast_arrays(*(self.condition(test) for _, test in cases))
        chosen = np.select([test != 0 for test in tests], [self.scalar(value) for value, _ in cases], np.nan)
        return (chosen + 0 * sum(tests))[()]  # a test that is NaN spoils the choice

    def shape(self, value: Any) -> tuple[Any, Any]:
        return (value.array.shape[1], value.array.shape[2]) if isinstance(value, Stack) else (1, 1)

    def size(self, value: Any) -> int:
        if (size := self.whole(value)) is None or not 0 <= size <= MAX_DIMENSION + 1:
            raise BadExpression(f"The size of a matrix must be a whole number, up to {MAX_DIMENSION + 1}.")
        return size

    def identity(self, size: int) -> Stack:
        return Stack(np.eye(size)[None])

    def blocks(self, grid: list[list[Any]], heights: list[int], widths: list[int]) -> Stack:
        cells = [[Stack.of(cell).array for cell in row] for row in grid]
        layers = max(len(cell) for row in cells for cell in row)
        sized = (
            [np.broadcast_to(c, (layers, h, w)) for c, w in zip(row, widths, strict=True)]
            for row, h in zip(cells, heights, strict=True)
        )
        return Stack(np.block(list(sized)))

    def inverse(self, matrix: Stack) -> Stack:
        try:
            return Stack(np.linalg.inv(matrix.array))
        except np.linalg.LinAlgError:
            return matrix * np.nan

    def sqrtm(self, matrix: Stack) -> Stack:
        values, vectors = np.linalg.eigh(matrix.array)
        root = Stack(vectors * np.sqrt(values)[:, None] @ vectors.mT)
        return root if np.allclose(matrix.array, matrix.array.mT) else root * np.nan

    def trace(self, matrix: Stack) -> Any:
        return Stack.of(np.linalg.trace(matrix.array))[0, 0]

    def det(self, matrix: Stack) -> Any:
        return Stack.of(np.linalg.det(matrix.array))[0, 0]


def _expect(node: Node, count: int) -> None:
    if len(node.children) != count:
        raise BadExpression(f"{node.label} takes {count} argument{'s' * (count != 1)}, in {node}.")
