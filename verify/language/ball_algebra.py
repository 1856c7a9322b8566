"""The operations of a formula, on Arb balls and matrices of them."""

import operator
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

from flint import arb, arb_mat, fmpq

from derivations.errors import Absent, Unresolved
from derivations.syntax import Node
from numerics.precise.balls import REAL, normal_cdf
from verify.language.forms import SIGNS_OF
from verify.language.interpreter import Interpreter, ShapeError
from verify.language.matrix_root import symmetric_root
from verify.language.quantities import (
    MAX_MATRIX_DIMENSION,
)

TOO_LARGE = f"Matrices are written out only up to p = {MAX_MATRIX_DIMENSION}."
_INFINITE_ENTRY = "A matrix with an infinite entry is not covered. Compare that entry alone."
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
# How far each function's value is from the constant that it tends to.
_DEPARTURE = {
    "exp": abs,
    "expm1": lambda x: x.exp(),
    "cosh": lambda x: x * x,
    "Phi": lambda x: normal_cdf(-x),
    "erf": lambda x: abs(x).erfc(),
    "erfc": lambda x: (-x).erfc(),
    "tanh": lambda x: (-2 * abs(x)).exp(),
    "sigmoid": lambda x: (-x).exp(),
    "softplus": lambda x: (-x).exp(),
}


class BallAlgebra(Interpreter):
    """With `watch`, `branches` records which way each choice went, and `faintness` how small each term was
    beside what it was added to.
    """

    arithmetic, matrix_type = REAL, arb_mat

    def __init__(self, own_names: Sequence[str], watch: bool) -> None:
        super().__init__(own_names)
        self.watch = watch
        self.branches: set[tuple[Any, bool]] = set()
        self.faintness: dict[int, arb] = {}

    @abstractmethod
    def _cancels(self, difference: Node, value: Any) -> bool:
        """Whether a ball that holds 0 is exactly 0."""

    @abstractmethod
    def require_comparable(self) -> None:
        """Before two matrices are combined."""

    @abstractmethod
    def _require_whole_matrices(self) -> None:
        """Before an operation that needs every entry."""

    def number(self, value: Fraction) -> arb:
        return arb(fmpq(value.numerator, value.denominator))

    def whole(self, value: arb) -> int | None:
        return int(value.unique_fmpz()) if value.is_integer() and abs(value) < 10**60 else None

    def _binary(self, node: Node, sign: str) -> Any:
        value = super()._binary(node, sign)
        if isinstance(value, arb):
            return _finite(node, value)
        operands = list(map(self.value, node.children))
        if any(isinstance(part, arb) and not part.is_finite() for part in operands):
            raise Unresolved(_INFINITE_ENTRY)
        if all(isinstance(part, arb_mat) for part in operands):
            self.require_comparable()
        return value

    def _call(self, node: Node) -> Any:
        value = super()._call(node)
        return _finite(node, value) if isinstance(value, arb) else value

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
        return arb(0) if self._cancels(node, total := left + right) else total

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
        if base.is_zero() and exponent > 0:
            return base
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

    def compare(self, node: Node, left: Any, right: Any) -> bool:
        truth = self._compare(node.label, left, right)
        if truth is None and self._cancels(Node("binary", "-", node.children), left - right):
            truth = 0 in SIGNS_OF[node.label]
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

    def shape(self, value: Any) -> tuple[int, int]:
        return (value.nrows(), value.ncols()) if isinstance(value, arb_mat) else (1, 1)

    def size(self, value: arb) -> int:
        if value > MAX_MATRIX_DIMENSION + 1:
            raise Unresolved(TOO_LARGE)
        if (count := self.whole(value)) is None or count < 0:
            raise ShapeError("The size of a matrix must be a whole number, and not negative.")
        return count

    def identity(self, size: int) -> arb_mat:
        return arb_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])

    def blocks(self, grid: list[list[Any]], heights: list[int], widths: list[int]) -> arb_mat:
        if any(isinstance(cell, arb_mat) for row in grid for cell in row):
            self._require_whole_matrices()
        if any(isinstance(cell, arb) and not cell.is_finite() for row in grid for cell in row):
            raise Unresolved(_INFINITE_ENTRY)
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
            if matrix.charpoly()[0].is_zero():
                raise Absent("A matrix that is inverted is singular.") from None
            raise Unresolved("A matrix that is inverted is singular to the working precision.") from None

    def sqrtm(self, matrix: arb_mat) -> arb_mat:
        return symmetric_root(matrix)

    def trace(self, matrix: arb_mat) -> arb:
        self._require_whole_matrices()
        return matrix.trace()

    def det(self, matrix: arb_mat) -> arb:
        self._require_whole_matrices()
        return matrix.det()


def _brief(node: Node) -> str:
    return text if len(text := str(node)) <= 70 else text[:67] + "..."


def _finite(node: Node, value: arb) -> arb:
    if value.is_nan() or not (value.is_finite() or value.is_exact()):
        raise Unresolved(f"{_brief(node)} could not be evaluated at this precision.")
    return value
