"""The operations of a formula, on exact expressions and matrices of any size."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from derivations.syntax import Node
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.functions import Functions
from verify.checks.proof.matrices import Matrix, Size, Tail, WithTail, explicit_count
from verify.checks.proof.signs import ABOVE, ANY, NONZERO
from verify.language.abbreviations import is_quantity
from verify.language.forms import SIGNS_OF
from verify.language.interpreter import Interpreter


class ExactAlgebra(Interpreter):
    matrix_type = Matrix

    def __init__(self, own_names: Sequence[str], functions: Functions) -> None:
        super().__init__(own_names)
        self.functions, self.arithmetic = functions, functions.arithmetic
        self.field, self.cases = functions.field, functions.cases

    @property
    @abstractmethod
    def _tail(self) -> Tail:
        """The dimensions that are not written out."""

    def number(self, value: Fraction) -> Exact:
        return self.field.number(value)

    def whole(self, value: Exact) -> int | None:
        constant = value.constant()
        return int(constant) if constant is not None and constant.denominator == 1 else None

    def power(self, node: Node, base: Exact, exponent: Exact) -> Exact:
        self._require_sharp(*node.children[1:] if node.label == "^" else ())
        return self.functions.power(base, exponent)

    def _require_sharp(self, *nodes: Node) -> None:
        """For where being exactly a whole number, or exactly 1/2, changes the form of the result."""
        parts = (part for node in nodes for part in node.walk())
        if self.cases.is_blurred and any(
            part.kind == "call" or part.label == "^" or is_quantity(part) for part in parts
        ):
            raise NoProof("a term that fades along the limit may matter")

    def larger(self, branch: tuple[int, ...], first: Exact, second: Exact) -> Exact:
        return self.functions.larger(first, second)

    def compare(self, node: Node, left: Any, right: Any) -> bool:
        if not (isinstance(left, Exact) and isinstance(right, Exact)):
            raise NoProof("a condition compares more than numbers")
        accepted = SIGNS_OF[node.label]
        return self.functions.branch(left - right, [accepted, ANY - accepted]) == 0

    def shape(self, value: Any) -> tuple[Size, Size]:
        return value.shape if isinstance(value, Matrix) else (1, 1)

    def size(self, value: Exact) -> Size:
        for count, kind in (
            (self.whole(value), int),
            (self.whole(value - self._tail.length), WithTail),
        ):
            if count is not None and 0 <= count <= 100:
                return kind(count)
        raise NoProof("a matrix has a size that is neither fixed nor p plus a constant")

    def identity(self, size: Size) -> Matrix:
        return Matrix.identity(self._tail, size)

    def blocks(self, grid: list[list[Any]], heights: list[Size], widths: list[Size]) -> Matrix:
        if any(isinstance(size, WithTail) for size in (*heights[:-1], *widths[:-1])):
            raise NoProof("a block of p rows or columns is not the last")
        height, width = (type(sizes[-1])(sum(map(explicit_count, sizes))) for sizes in (heights, widths))
        whole = Matrix(self._tail, (height, width))
        for i, row in enumerate(grid):
            for j, cell in enumerate(row):
                block = cell if isinstance(cell, Matrix) else self.identity(1) * cell
                whole += block.placed(
                    whole.shape, sum(map(explicit_count, heights[:i])), sum(map(explicit_count, widths[:j]))
                )
        return whole

    def inverse(self, matrix: Matrix) -> Matrix:
        # Its pivots may vanish on the way, but an inverse whose entries all exist is the inverse.
        for entry in (inverse := matrix.inv()).coefficients():
            self.cases.require(Exact(self.field, entry.denominator), NONZERO, "a matrix may be singular")
        return inverse

    def sqrtm(self, matrix: Matrix) -> Matrix:
        corner, is_diagonal = matrix.powers, all(isinstance(i, int) and i == j for i, j in matrix.outer)
        if self.cases.is_blurred:
            raise NoProof("a matrix under a root may be symmetric only in the limit")
        if not is_diagonal or len(corner) > 1 or any(k % 2 for k in corner):
            raise NoProof("it takes the root of a matrix other than a power of Σ")
        if len(matrix.outer) + len(corner) < explicit_count(matrix.shape[0]) + matrix.has_tail:
            raise NoProof("it takes the root of a singular matrix")
        for entry in matrix.coefficients():
            self.cases.require(entry, ABOVE, "a matrix under a root may not be positive definite")
        diagonal = ((sides, self.functions.root(c)) for sides, c in matrix.outer.items())
        return Matrix(
            matrix.tail, matrix.shape, diagonal, ((k // 2, self.functions.root(c)) for k, c in corner.items())
        )

    def trace(self, matrix: Matrix) -> Exact:
        return matrix.trace()

    def det(self, matrix: Matrix) -> Exact:
        """By Faddeev and LeVerrier's recursion, which divides by no entry."""
        if matrix.has_tail:
            raise NoProof("it takes the determinant of a matrix that is not written out")
        rest = identity = Matrix.identity(matrix.tail, matrix.shape[0])
        minors = matrix.tail.field.number(1)
        for order in range(1, explicit_count(matrix.shape[0]) + 1):
            product = matrix * rest
            minors = product.trace() / order
            rest = identity * minors - product
        return minors
