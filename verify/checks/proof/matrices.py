"""Matrices of any dimension at once, so that one proof holds for every p.

The first coordinates are explicit, and the rest is a tail of unknown length. In the tail a vector is a sum
of named vectors Σ^(k/2)·v, a matrix is a sum of their outer products and of powers of Σ, and each inner
product of two of them is a symbol.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from numerics.ranges.spans import NOT_NEGATIVE, POSITIVE
from verify.checks.proof.field import Exact, Field, NoProof


class Named(NamedTuple):
    """The vector Σ^(halves/2)·name in the tail. The names e1, e2, … are its unit vectors."""

    name: str
    halves: int = 0


class WithTail(NamedTuple):
    """A size: that many explicit coordinates, and then the tail."""

    explicit: int


Size = int | WithTail
Side = int | Named


class Tail:
    """The inner products. With `is_white`, Σ is the identity. `nonzero` names vectors that are not 0."""

    def __init__(self, field: Field, length: Exact, is_white: bool) -> None:
        self.field, self.length, self.is_white = field, length, is_white
        self.nonzero = {"gap"}
        self._products: dict[tuple[str, str, int], Exact] = {}

    def set_norm(self, name: str, halves: int, norm: Exact) -> None:
        self._products[name, name, 0 if self.is_white else halves] = norm * norm

    def inner(self, first: Side, second: Side) -> Exact | int:
        if isinstance(first, int) or isinstance(second, int):
            return int(first == second)
        halves = 0 if self.is_white else first.halves + second.halves
        key = (min(first.name, second.name), max(first.name, second.name), halves)
        if halves == 0 and first.name.startswith("e") and second.name.startswith("e"):
            return int(first.name == second.name)
        if key not in self._products and first.name == second.name:
            is_nonzero = first.name.startswith("e") or first.name in self.nonzero
            self.set_norm(
                first.name, halves, self.field.generator(key, values=POSITIVE if is_nonzero else NOT_NEGATIVE)
            )
        elif key not in self._products:
            self._products[key] = self.field.generator(key)
        return self._products[key]

    def moved(self, side: Named, halves: int) -> Named:
        return side if self.is_white else Named(side.name, side.halves + halves)


def _collect(terms: Iterable[tuple[Any, Exact]]) -> dict[Any, Exact]:
    sums: dict[Any, Exact] = {}
    for key, coefficient in terms:
        sums[key] = sums[key] + coefficient if key in sums else coefficient
    return {key: coefficient for key, coefficient in sums.items() if coefficient}


def explicit_count(size: Size) -> int:
    return size if isinstance(size, int) else size.explicit


class Matrix:
    """Σ c·left·right′ over `outer`, plus Σ c·Σ^(k/2) over `powers` in the tail's corner."""

    def __init__(
        self,
        tail: Tail,
        shape: tuple[Size, Size],
        outer: Iterable[tuple[tuple[Side, Side], Exact]] = (),
        powers: Iterable[tuple[int, Exact]] = (),
    ) -> None:
        self.tail, self.shape = tail, shape
        self.outer: dict[tuple[Side, Side], Exact] = _collect(outer)
        self.powers: dict[int, Exact] = _collect((0 if tail.is_white else k, c) for k, c in powers)

    @classmethod
    def identity(cls, tail: Tail, size: Size) -> "Matrix":
        one = tail.field.number(1)
        corner = [(0, one)] * isinstance(size, WithTail)
        return cls(tail, (size, size), (((i, i), one) for i in range(explicit_count(size))), corner)

    @classmethod
    def column(cls, tail: Tail, size: Size, entries: dict[Side, Any]) -> "Matrix":
        one = tail.field.number(1)
        return cls(tail, (size, 1), (((side, 0), one * entry) for side, entry in entries.items()))

    @property
    def has_tail(self) -> bool:
        return any(isinstance(size, WithTail) for size in self.shape)

    def coefficients(self) -> list[Exact]:
        return [*self.outer.values(), *self.powers.values()]

    def transpose(self) -> "Matrix":
        flipped = (((right, left), c) for (left, right), c in self.outer.items())
        return Matrix(self.tail, (self.shape[1], self.shape[0]), flipped, self.powers.items())

    def __add__(self, other: "Matrix") -> "Matrix":
        outer, powers = (
            [*self.outer.items(), *other.outer.items()],
            [*self.powers.items(), *other.powers.items()],
        )
        return Matrix(self.tail, self.shape, outer, powers)

    def __neg__(self) -> "Matrix":
        return self * -1

    def __sub__(self, other: "Matrix") -> "Matrix":
        return self + -other

    def __truediv__(self, scalar: Any) -> "Matrix":
        return self * (self.tail.field.number(1) / scalar)

    def __mul__(self, other: Any) -> "Matrix":
        tail, mine = self.tail, self.outer.items()
        if not isinstance(other, Matrix):
            scaled = ((k, c * other) for k, c in self.powers.items())
            return Matrix(tail, self.shape, ((key, c * other) for key, c in mine), scaled)
        outer: list[tuple[tuple[Side, Side], Exact]] = []
        for (left, right), c in mine:
            for (start, end), d in other.outer.items():
                outer += [((left, end), c * d * inner)] if (inner := tail.inner(right, start)) else []
            if isinstance(right, Named):
                outer += [((left, tail.moved(right, k)), c * d) for k, d in other.powers.items()]
        for (start, end), d in other.outer.items():
            if isinstance(start, Named):
                outer += [((tail.moved(start, k), end), c * d) for k, c in self.powers.items()]
        powers = ((j + k, c * d) for j, c in self.powers.items() for k, d in other.powers.items())
        return Matrix(tail, (self.shape[0], other.shape[1]), outer, powers)

    def _unit(self, axis: int, index: int) -> "Matrix":
        beyond = index - explicit_count(self.shape[axis])
        return Matrix.column(
            self.tail, self.shape[axis], {index if beyond < 0 else Named(f"e{beyond + 1}"): 1}
        )

    def __getitem__(self, indices: tuple[int, int]) -> Exact:
        entry = (
            self
            if self.shape == (1, 1)
            else self._unit(0, indices[0]).transpose() * self * self._unit(1, indices[1])
        )
        return entry.outer.get((0, 0), self.tail.field.number(0))

    def trace(self) -> Exact:
        if self.powers.keys() - {0}:
            raise NoProof("it takes the trace of a power of Σ")
        terms = [c * self.tail.inner(*sides) for sides, c in self.outer.items()]
        return sum(terms, self.tail.length * self.powers.get(0, 0))

    def inv(self) -> "Matrix":
        """From the inverse of the corner, by Sherman and Morrison's formula, a row of the rest at a time."""
        if isinstance(self.shape[0], WithTail) and len(self.powers) != 1:
            raise NoProof("it inverts a sum of powers of Σ")
        plain = Matrix.identity(self.tail, self.shape[0]).outer.items()
        inverse = Matrix(self.tail, self.shape, plain, ((-k, 1 / c) for k, c in self.powers.items()))
        rows: dict[Side, dict[Side, Exact]] = defaultdict(dict)
        for (left, right), c in (self - Matrix(self.tail, self.shape, plain)).outer.items():
            rows[left][right] = c
        for left, row in rows.items():
            moved = inverse * Matrix.column(self.tail, self.shape[0], {left: 1})
            across = Matrix.column(self.tail, self.shape[0], row).transpose()
            inverse = inverse - moved * (across * inverse / ((across * moved)[0, 0] + 1))
        return inverse

    def placed(self, shape: tuple[Size, Size], top: int, left: int) -> "Matrix":
        """As a block of a larger matrix, with its explicit coordinates moved by those amounts."""

        def shifted(side: Side, by: int) -> Side:
            return side + by if isinstance(side, int) else side

        outer = (((shifted(i, top), shifted(j, left)), c) for (i, j), c in self.outer.items())
        return Matrix(self.tail, shape, outer, self.powers.items())
