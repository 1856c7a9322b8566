"""Small matrices of Taylor models and balls, with the interface that `derivations.frame` asks for."""

from collections.abc import Callable, Iterable
from typing import Any

from flint import arb

from numerics.ranges.taylor import reciprocal

_ZERO = arb(0)


class ModelMatrix:
    """Most entries are exactly zero, and cost nothing."""

    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        self.rows = [[arb(entry) if isinstance(entry, int) else entry for entry in row] for row in rows]

    def __getitem__(self, index: tuple[int, int]) -> Any:
        return self.rows[index[0]][index[1]]

    def nrows(self) -> int:
        return len(self.rows)

    def ncols(self) -> int:
        return len(self.rows[0])

    def tolist(self) -> list[list[Any]]:
        return self.rows

    def entries(self) -> list[Any]:
        return [entry for row in self.rows for entry in row]

    def map(self, function: Callable[[Any], Any]) -> "ModelMatrix":
        """A function of each entry that is not zero."""
        return ModelMatrix(
            [entry if entry.is_zero() else function(entry) for entry in row] for row in self.rows
        )

    def part(self, rows: list[int], columns: list[int]) -> "ModelMatrix":
        return ModelMatrix([self.rows[i][j] for j in columns] for i in rows)

    def transpose(self) -> "ModelMatrix":
        return ModelMatrix(zip(*self.rows, strict=True))

    def __add__(self, other: "ModelMatrix") -> "ModelMatrix":
        return ModelMatrix(map(_sum, *pair) for pair in zip(self.rows, other.rows, strict=True))

    def __neg__(self) -> "ModelMatrix":
        return self * -1

    def __sub__(self, other: "ModelMatrix") -> "ModelMatrix":
        return self + -other

    def __mul__(self, other: Any) -> "ModelMatrix":
        if not isinstance(other, ModelMatrix):
            return self.map(lambda entry: entry * other)
        columns = list(zip(*other.rows, strict=True))
        return ModelMatrix([_inner(row, column) for column in columns] for row in self.rows)

    def __truediv__(self, divisor: Any) -> "ModelMatrix":
        return self * reciprocal(divisor)

    def inv(self) -> "ModelMatrix":
        """Gauss-Jordan elimination. The matrices are positive definite, so it needs no pivoting."""
        size = self.nrows()
        rows = [[*row, *(arb(int(i == j)) for j in range(size))] for i, row in enumerate(self.rows)]
        for i in range(size):
            scale = reciprocal(rows[i][0])
            pivot = [entry * scale for entry in rows[i][1:]]
            rows = [
                pivot if j == i else [_sum(a, -row[0] * b) for a, b in zip(row[1:], pivot, strict=True)]
                for j, row in enumerate(rows)
            ]
        return ModelMatrix(rows)


def _sum(first: Any, second: Any) -> Any:
    return second if first.is_zero() else first if second.is_zero() else first + second


def _inner(row: Iterable[Any], column: Iterable[Any]) -> Any:
    result = _ZERO
    for first, second in zip(row, column, strict=True):
        if not (first.is_zero() or second.is_zero()):
            result = _sum(result, first * second)
    return result
