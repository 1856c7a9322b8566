"""What each operation of a formula means, whatever the numbers are: balls, exact symbols or replicates."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import sympy

from derivations.errors import Absent, BadExpression, UnknownName
from derivations.program import Arithmetic, Program
from derivations.quantities import QUANTITIES
from derivations.scalar import CONSTANTS, FUNCTIONS, MAX_EXPONENT
from derivations.syntax import Node
from verify.language.integrands import IntegralReader, WrittenIntegral
from verify.language.names import ARRAYS, MATRIX_FUNCTIONS, NUMBERS

_ARGUMENT = sympy.Dummy(real=True)
_ARGUMENT_COUNTS = {"eye": (1,), "zeros": (1, 2), "chi2_cdf": (3,), "log": (1, 2), "integral": (4,)}
_VARIADIC = ("Max", "Min", "diag", "Piecewise")


class ShapeError(BadExpression):
    """Sizes that do not fit. They may fit in another dimension."""


@cache
def _definition(function: str) -> sympy.Expr:
    return FUNCTIONS[function](_ARGUMENT)


class Interpreter(ABC):
    """A value is a scalar, a matrix of more than one entry, or a truth value."""

    arithmetic: Arithmetic
    matrix_type: Any

    def __init__(self, own_names: Sequence[str]) -> None:
        self._own_names = own_names
        # By identity, so that an edited formula recomputes only the way to its edit.
        self._known: dict[int, tuple[Node, Any]] = {}

    def value(self, node: Node) -> Any:
        if (known := self._known.get(id(node))) is None:
            result = self._evaluate(node)
            if isinstance(result, self.matrix_type) and self.shape(result) == (1, 1):
                result = result[0, 0]
            known = self._known[id(node)] = node, result
        return known[1]

    def scalar(self, node: Node) -> Any:
        value = self.value(node)
        if isinstance(value, self.matrix_type | bool):
            raise ShapeError(f"{node} is {self.describe(value)}, where a number is needed.")
        return value

    def array(self, node: Node) -> Any:
        """A scalar or a matrix."""
        return value if isinstance(value := self.value(node), self.matrix_type) else self.scalar(node)

    def describe(self, value: Any) -> str:
        if isinstance(value, self.matrix_type):
            return "a {} by {} matrix".format(*self.shape(value))
        return "a condition" if isinstance(value, bool) else "a number"

    def _evaluate(self, node: Node) -> Any:
        parts = node.children
        match node.kind, node.label:
            case "number", _:
                return self.number(node.value)
            case (("name" | "call"), name) if name in QUANTITIES:
                return self.quantity(node)
            case "name", name:
                return self._name(name)
            case "negative", _:
                return -self.array(parts[0])
            case "binary", sign:
                return self._binary(node, sign)
            case "transpose", _:
                return (
                    value.transpose()
                    if isinstance(value := self.array(parts[0]), self.matrix_type)
                    else value
                )
            case "index", _:
                return self._index(node)
            case "list", _:
                return self._stack(node)
            case "call", _:
                return self._call(node)
            case (("compare" | "logic"), _):
                return self.condition(node)
        raise BadExpression(f"{node} is out of place in a formula.")

    def _name(self, name: str) -> Any:
        if (value := self.variable(name)) is not None:
            return value
        if name in ("True", "False"):
            return name == "True"
        if name in CONSTANTS:
            return self.arithmetic["constant"](CONSTANTS[name])
        known = [*QUANTITIES, *NUMBERS, *ARRAYS, *self._own_names]
        raise UnknownName(f"Unknown name {name!r}. Define it, or give it a range in `over`.", name, known)

    def _binary(self, node: Node, sign: str) -> Any:
        left = self.array(node.children[0])
        right = (self.scalar if sign in "/^" else self.array)(node.children[1])
        are_matrices = isinstance(left, self.matrix_type), isinstance(right, self.matrix_type)
        if sign == "^":
            return self._matrix_power(node, left, right) if are_matrices[0] else self.power(node, left, right)
        if sign == "/":
            return left * self.power(node, right, self.number(Fraction(-1)))
        if sign == "*" and not all(are_matrices):
            return right * left if are_matrices[1] else left * right
        fits = (
            self.shape(left)[1] == self.shape(right)[0]
            if sign == "*"
            else self.shape(left) == self.shape(right)
        )
        if not fits:
            raise ShapeError(f"In {node}, {self.describe(left)} and {self.describe(right)} do not fit.")
        return left * right if sign == "*" else self.add(node, left, right if sign == "+" else -right)

    def _matrix_power(self, node: Node, matrix: Any, exponent: Any) -> Any:
        halves = self.whole(exponent * 2)
        if halves is None or halves == 0 or abs(halves) > MAX_EXPONENT // 10:
            raise BadExpression(f"In {node}, a matrix's power must be a small, non-zero multiple of 1/2.")
        base = self._square(node, matrix)
        base, count = (self.sqrtm(base), halves) if halves % 2 else (base, halves // 2)
        return reduce(operator.mul, [self.inverse(base) if count < 0 else base] * abs(count))

    def _square(self, node: Node, matrix: Any) -> Any:
        if len(set(self.shape(matrix))) > 1:
            raise ShapeError(f"{node} needs a square matrix, not {self.describe(matrix)}.")
        return matrix

    def _index(self, node: Node) -> Any:
        base = self.array(node.children[0])
        indices: list[Any] = [self.whole(self.scalar(child)) for child in node.children[1:]]
        rows, columns = self.shape(base)
        if len(indices) == 1 and 1 in (rows, columns):
            indices = [indices[0], 0] if columns == 1 else [0, indices[0]]
        if len(indices) != 2 or any(index is None or index < 0 for index in indices):
            raise BadExpression(f"{node}: a vector takes one index and a matrix two, counted from 0.")
        if any(
            isinstance(size, int) and index >= size
            for index, size in zip(indices, (rows, columns), strict=True)
        ):
            raise ShapeError(f"{node} has no such entry: {node.children[0]} is {self.describe(base)} here.")
        return base[tuple(indices)] if isinstance(base, self.matrix_type) else base

    def _stack(self, node: Node) -> Any:
        """[a, b] is a column of blocks, and [[a, b], [c, d]] a matrix of them."""
        rows = [child.children if child.kind == "list" else (child,) for child in node.children]
        if len(set(map(len, rows))) != 1 or not rows[0]:
            raise BadExpression(f"The rows of {node} must have one length, and not be empty.")
        return self._assemble(node, [[self.array(cell) for cell in row] for row in rows])

    def _assemble(self, node: Node, grid: list[list[Any]]) -> Any:
        """A block that is the number 0 takes the size that its row and column need."""

        def common(cells: Sequence[Any], axis: int) -> Any:
            sized = [cell for cell in cells if isinstance(cell, self.matrix_type) or self.whole(cell) != 0]
            sizes = {self.shape(cell)[axis] for cell in sized} or {1}
            if len(sizes) > 1:
                raise ShapeError(f"The blocks of {node} do not line up.")
            return sizes.pop()

        heights, widths = (
            [common(row, 0) for row in grid],
            [common(column, 1) for column in zip(*grid, strict=True)],
        )
        return self.blocks(grid, heights, widths)

    def _call(self, node: Node) -> Any:
        name, parts = node.label, node.children
        if name not in (known := (*FUNCTIONS, *MATRIX_FUNCTIONS, *_ARGUMENT_COUNTS, *_VARIADIC)):
            raise UnknownName(f"Unknown function {name!r}.", name, [*known, *QUANTITIES, *self._own_names])
        if not parts or (name not in _VARIADIC and len(parts) not in _ARGUMENT_COUNTS.get(name, (1,))):
            raise BadExpression(f"{name} has the wrong number of arguments in {node}.")
        if name == "integral":
            return self.integral(node, IntegralReader(node, self.scalar, self.whole, self._is_scalar).read())
        if name in MATRIX_FUNCTIONS:
            return self._matrix_function(node)
        if name == "Piecewise":
            if any(case.kind != "list" or len(case.children) != 2 for case in parts):
                raise BadExpression("Piecewise takes pairs, such as Piecewise((1, Delta < 2), (0, True)).")
            return self.piecewise([(case.children[0], case.children[1]) for case in parts])
        values = [self.scalar(part) for part in parts]
        if name in ("Max", "Min"):
            side = 1 if name == "Max" else -1
            return reduce(lambda a, b: self.larger((id(node), id(b)), a * side, b * side) * side, values)
        if name == "chi2_cdf":
            return self.arithmetic[name](*values)
        if len(values) == 2:
            divisor = self.function(node, "log", values[1])
            return self.function(node, "log", values[0]) * self.power(
                node, divisor, self.number(Fraction(-1))
            )
        return self.function(node, name, values[0])

    def _is_scalar(self, node: Node) -> bool:
        return not isinstance(self.value(node), self.matrix_type | bool)

    def integral(self, node: Node, integrand: WrittenIntegral) -> Any:
        raise BadExpression(f"{node}: an integral belongs in a formula or a statement, and not in a study.")

    def function(self, node: Node, name: str, argument: Any) -> Any:
        if name == "Abs":
            return self.larger((id(node),), argument, -argument)
        if name == "sqrt":
            return self.power(node, argument, self.number(Fraction(1, 2)))
        if name in self.arithmetic:
            return self.arithmetic[name](argument)
        return Program([_definition(name)], [_ARGUMENT], self.arithmetic)(argument)[0]

    def _matrix_function(self, node: Node) -> Any:
        name, values = node.label, [self.array(part) for part in node.children]
        zero, first = self.number(Fraction(0)), values[0]
        if name == "eye":
            return self.identity(self.size(self.scalar(node.children[0])))
        if name == "zeros":
            height, width = [*(self.size(self.scalar(part)) for part in node.children), 1][:2]
            return self.blocks([[zero]], [height], [width])
        if name == "diag":
            if len(values) == 1:
                raise BadExpression(
                    f"{node} may take a diagonal or make one. Give the entries, as in diag(a, b)."
                )
            grid = [[cell if i == j else zero for j in range(len(values))] for i, cell in enumerate(values)]
            return self.blocks(grid, *([self.shape(cell)[axis] for cell in values] for axis in (0, 1)))
        if not isinstance(first, self.matrix_type):
            exponent = {"inv": Fraction(-1), "sqrtm": Fraction(1, 2)}.get(name)
            if name == "norm":
                return self.function(node, "Abs", first)
            return first if exponent is None else self.power(node, first, self.number(exponent))
        if name == "norm":
            return self.power(node, self.trace(first.transpose() * first), self.number(Fraction(1, 2)))
        if name == "block":
            return first
        return {"inv": self.inverse, "sqrtm": self.sqrtm, "trace": self.trace, "det": self.det}[name](
            self._square(node, first)
        )

    def condition(self, node: Node) -> Any:
        parts = node.children
        if node.kind == "compare":
            return self.compare(node, self.value(parts[0]), self.value(parts[1]))
        truths = (self.truth(part) for part in parts)
        return not next(truths) if node.label == "not" else (all if node.label == "and" else any)(truths)

    def compare(self, node: Node, left: Any, right: Any) -> bool:
        """For an interpreter whose conditions are plain truth values."""
        raise NotImplementedError

    def truth(self, node: Node) -> bool:
        if not isinstance(value := self.value(node), bool):
            raise BadExpression(f"Expected a condition, such as Delta < 2, not {node}.")
        return value

    def piecewise(self, cases: list[tuple[Node, Node]]) -> Any:
        for value, test in cases:
            if self.truth(test):
                return self.value(value)
        raise Absent("No case of a Piecewise applies.")

    def add(self, node: Node, left: Any, right: Any) -> Any:
        return left + right

    @abstractmethod
    def number(self, value: Fraction) -> Any: ...

    @abstractmethod
    def whole(self, value: Any) -> int | None:
        """The scalar as an integer, if it certainly is one."""

    @abstractmethod
    def variable(self, name: str) -> Any:
        """The value of a name of the setting or the scope; None if there is none."""

    @abstractmethod
    def quantity(self, node: Node) -> Any: ...

    @abstractmethod
    def power(self, node: Node, base: Any, exponent: Any) -> Any: ...

    @abstractmethod
    def larger(self, branch: tuple[int, ...], first: Any, second: Any) -> Any: ...

    @abstractmethod
    def shape(self, value: Any) -> tuple[Any, Any]:
        """(1, 1) for a scalar."""

    @abstractmethod
    def size(self, value: Any) -> Any:
        """A scalar as a number of rows or columns."""

    @abstractmethod
    def identity(self, size: Any) -> Any: ...

    @abstractmethod
    def blocks(self, grid: list[list[Any]], heights: list[Any], widths: list[Any]) -> Any: ...

    @abstractmethod
    def inverse(self, matrix: Any) -> Any: ...

    @abstractmethod
    def sqrtm(self, matrix: Any) -> Any: ...

    @abstractmethod
    def trace(self, matrix: Any) -> Any: ...

    @abstractmethod
    def det(self, matrix: Any) -> Any: ...
