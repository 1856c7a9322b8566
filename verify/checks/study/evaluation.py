"""Evaluates a study's expressions, such as mean(excess(hinge, n=100)) / mean(excess(lda, n=100)).

Within mean, var, sd, cov or skewness, a value is an array over replicates. Outside, it is a plain number, or
an estimate followed by its values on resamples; arithmetic on all of those at once carries the error along.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import ndtr

from derivations.errors import BadExpression, UnknownName
from derivations.settings import setting_key
from derivations.syntax import Node, parse
from verify.checks.study.design import KEYS, PATH_KEYS, Place, Scope, Unbound, number
from verify.checks.study.quantities import DERIVED, SAMPLED, Quantities
from verify.checks.study.resampling import Means
from verify.checks.study.statistics import ACROSS, REDUCTIONS, REGRESSIONS

# Abbreviations and sweeps within sweeps can multiply the work at each level.
MAX_STEPS = 100_000
MAX_DEPTH = 100

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "Max": np.maximum,
    "Min": np.minimum,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "Abs": np.abs,
    "Phi": ndtr,
    "phi": lambda z: np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi),
}
_INDICES = {"beta": 1, "beta_hat": 1, "mean_influence": 1, "H": 2, "G": 2, "V": 2}
_KNOWN = (*SAMPLED, *DERIVED, *REDUCTIONS, *ACROSS, *REGRESSIONS, *_FUNCTIONS, "Max", "Min", "pi")


class Evaluator:
    def __init__(self, quantities: Quantities, means: Means, define: Mapping[str, str]) -> None:
        self.quantities, self.design, self.means = quantities, quantities.design, means
        self.define = {parse(head).label: (parse(head), parse(body)) for head, body in define.items()}
        self.steps = self.depth = 0

    def value(self, node: Node, scope: Scope, each: bool = False) -> Any:
        """With `each`, the value in each replicate."""
        self.steps = self.steps + 1 if self.depth else 0
        if self.steps > MAX_STEPS or self.depth > MAX_DEPTH:
            raise BadExpression("The expression is too large, or an abbreviation is defined by itself.")
        self.depth += 1
        try:
            with np.errstate(all="ignore"):
                return 1.0 * self._value(node, scope, each)
        finally:
            self.depth -= 1

    def expanded(self, node: Node, scope: Scope) -> tuple[Node, Scope]:
        """An abbreviation's body, and the scope with the values that its call gives."""
        head, body = self.define[node.label]
        arguments, scope = self._arguments(node, scope)
        _expect(node, arguments, len(head.children))
        return body.substitute(
            {name.label: a for name, a in zip(head.children, arguments, strict=True)}
        ), scope

    def _value(self, node: Node, scope: Scope, each: bool) -> Any:
        match node.kind, node.label, node.children:
            case "number", text, _:
                return np.float64(text)
            case "negative", _, (operand,):
                return -self.value(operand, scope, each)
            case "logic", "not", (operand,) if each:
                return self.value(operand, scope, each) == 0
            case kind, sign, operands if kind == "binary" or (each and kind in ("compare", "logic")):
                return reduce(_OPERATORS[sign], [self.value(operand, scope, each) for operand in operands])
            case "index", _, (base, *indices) if base.label in _INDICES and base.label not in self.define:
                return self._quantity(base, indices, scope, each)
            case (("name" | "call"), name, _) if name in self.define:
                return self.value(*self.expanded(node, scope), each)
            case (("name" | "call"), name, _) if name in SAMPLED or name in DERIVED:
                return self._quantity(node, [], scope, each)
            case "name", name, _:
                return self._variable(name, scope)
            case "call", _, _:
                return self._call(node, scope, each)
        raise BadExpression(f"Expected a number, not {node}.")

    def _arguments(self, node: Node, scope: Scope) -> tuple[list[Node], Scope]:
        """Any call may give values to names, as in excess(hinge, n=100), for all that it encloses."""
        given = {setting_key(c.label): c.children[0] for c in node.children if c.kind == "keyword"}
        for key in given:
            if key not in (known := [*KEYS, *scope, *self.design.axes]):
                raise UnknownName(f"Unknown name {key!r} in {node}.", key, known)
        values = {key: self._given(key, value, scope) for key, value in given.items()}
        return [child for child in node.children if child.kind != "keyword"], {**scope, **values}

    def _given(self, key: str, node: Node, scope: Scope) -> Any:
        if node.kind == "list":
            return [self._given(key, child, scope) for child in node.children]
        if key in ("rule", "signal", "ridge"):
            return str(node)
        values = {name: self.design.value(scope, setting_key(name)) for name in node.names()}
        return str(node.substitute({name: parse(str(v)) for name, v in values.items() if v is not None}))

    def _variable(self, name: str, scope: Scope) -> Any:
        key = setting_key(name)
        given = self.design.value(scope, key)
        if isinstance(given, Place):
            learner = self.design.learner(scope)
            return np.float64(learner.path[self.design.place(scope, learner) or 0])
        if given is not None:
            return np.float64(number(given, self.design.size(scope) if key == "ridge" else None))
        if key in ("p", "prior"):
            return np.float64(getattr(self.design.site(scope).population.test, key))
        if name == "pi":
            return np.float64(np.pi)
        raise UnknownName(f"Unknown name {name!r} in a study.", name, [*_KNOWN, *scope, *self.define])

    def _quantity(self, node: Node, indices: list[Node], scope: Scope, each: bool) -> Any:
        name = node.label
        arguments, scope = self._arguments(node, scope)
        if arguments:
            _expect(node, arguments, 1)
            scope = {**scope, "rule": str(arguments[0])}
        if name in SAMPLED and not each:
            raise BadExpression(f"{name} differs from sample to sample. Summarise it, as in mean({name}).")
        if len(indices) != (count := _INDICES.get(name, 0)):
            raise BadExpression(f"Choose one entry of {name}, as in {name}[{', '.join('1' * count)}].")
        found = (self.quantities.sampled if name in SAMPLED else self.quantities.derived)(name, scope)
        place = tuple(self._whole(index, scope) for index in indices)
        if not all(0 <= index < len(found) for index in place):
            raise BadExpression(f"An index of {name} runs from 0, the intercept, to p = {len(found) - 1}.")
        return np.asarray(found)[place]

    def _whole(self, node: Node, scope: Scope) -> int:
        value = self.value(node, scope)
        if np.ndim(value) or not float(value).is_integer():
            raise BadExpression(f"{node} must be a whole number.")
        return int(value)

    def _call(self, node: Node, scope: Scope, each: bool) -> Any:
        name = node.label
        arguments, scope = self._arguments(node, scope)
        if name in _FUNCTIONS:
            _expect(node, arguments, 1)
            return _FUNCTIONS[name](self.value(arguments[0], scope, each))
        if name in ("Max", "Min") and arguments:
            return reduce(_OPERATORS[name], [self.value(argument, scope, each) for argument in arguments])
        if name in REDUCTIONS:
            _expect(node, arguments, 2 if name == "cov" else 1)
            values = [self.value(argument, scope, True) for argument in arguments]
            if each or not all(map(np.ndim, values)):
                raise BadExpression(
                    f"{node} must summarise values of single samples, outside any other summary."
                )
            return REDUCTIONS[name](self.means, *values)
        if name in ACROSS:
            scopes = self._range(node, arguments, scope, each)
            return ACROSS[name](self._stacked(arguments[0], scopes, each), axis=0)
        if name in REGRESSIONS:
            _expect(node, arguments, 2)
            y, x = arguments
            scopes = self.along(self.axis_of(x), y, scope, each)
            return REGRESSIONS[name](
                np.array([self.value(x, at) for at in scopes]), self._stacked(y, scopes, each)
            )
        raise UnknownName(f"Unknown function {name!r} in a study.", name, [*_KNOWN, *self.define])

    def _stacked(self, node: Node, scopes: list[Scope], each: bool) -> np.ndarray:
        return np.array(np.broadcast_arrays(*(self.value(node, scope, each) for scope in scopes)))

    def _range(self, node: Node, arguments: list[Node], scope: Scope, each: bool) -> list[Scope]:
        if len(arguments) not in (2, 4) or arguments[1].kind != "name":
            raise BadExpression(f"Write {node.label}(value, name), or {node.label}(value, j, first, last).")
        key = setting_key(arguments[1].label)
        if len(arguments) == 2:
            return self.along(self.axis_of(arguments[1]), arguments[0], scope, each)
        first, last = (self._whole(end, scope) for end in arguments[2:])
        if not 0 <= last - first < MAX_STEPS:
            raise BadExpression(f"The range of {node} is empty or too long.")
        return [{**scope, key: index} for index in range(first, last + 1)]

    def axis_of(self, node: Node) -> str:
        axes = sorted({setting_key(name) for name in node.names()} & {*self.design.axes, *PATH_KEYS})
        if len(axes) != 1 or node.names() & {*REDUCTIONS, *self.define}:
            raise BadExpression(f"{node} must be a formula in one name that the study sweeps, such as 1/n.")
        return axes[0]

    def along(self, axis: str, node: Node, scope: Scope, each: bool) -> list[Scope]:
        """A scope for each value of a sweep, or for each place on the path of a rule that the node uses."""
        if axis in self.design.axes:
            return [{**scope, axis: value} for value in self.design.axes[axis]]
        try:
            self.value(node, {**scope, axis: Place(None)}, each)
        except Unbound as unbound:
            if unbound.axis != axis:
                raise
            return [{**scope, axis: place} for place in unbound.values]
        raise BadExpression(f"{node} uses no rule with a path of {axis}s.")


def _expect(node: Node, arguments: list[Node], count: int) -> None:
    if len(arguments) != count:
        raise BadExpression(f"{node.label} takes {count} argument{'s' * (count != 1)}, in {node}.")
