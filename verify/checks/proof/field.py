"""Rational functions over ℚ in generators that are added as a proof needs them, under a budget of work.

FLINT does the polynomial arithmetic. No clock is read, so a proof ends the same way on every run.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from derivations.interval import Interval
from numerics.ranges.spans import REAL_LINE, Span

MAX_GENERATORS = 80
# The budget of one proof, in products of two terms, and the size of any one polynomial.
MAX_WORK = 3_000_000
MAX_TERMS = 20_000
MAX_DEGREE = 2000
MAX_COEFFICIENT_BITS = 20_000
# Factoring and cancelling cost far more than multiplying.
MAX_TERMS_TO_FACTOR = 200
MAX_DEGREE_TO_CANCEL = 400

_RING = fmpq_mpoly_ctx.get(("x", MAX_GENERATORS), "lex")
ONE = _RING.constant(1)


class NoProof(Exception):
    """The message says what stopped the proof, and `places` where the search should look.

    `is_suspect` says that the claim seems to fail there, so that agreement on points must not support it.
    """

    def __init__(self, reason: str, places: Sequence[dict[str, Any]] = (), is_suspect: bool = False) -> None:
        super().__init__(reason)
        self.places, self.is_suspect = list(places), is_suspect


@dataclass(frozen=True)
class ScopeVariable:
    """The kind of a variable's generator, which is no function's whatever the variable is called."""

    key: str

    def __str__(self) -> str:
        return self.key


@dataclass(frozen=True, eq=False)
class Generator:
    """`kind` and `arguments` say what it stands for; `witness` is its value at one point of the scope.

    Its values lie in `span`. A variable of the scope also has its `interval`, with rational ends.
    """

    index: int
    kind: Hashable
    arguments: tuple["Exact", ...]
    span: Span
    witness: arb
    interval: Interval | None

    @property
    def polynomial(self) -> fmpq_mpoly:
        return _RING.gen(self.index)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.kind, sympy.Expr)


class Field:
    """A later generator ranks above the earlier ones, so dividing by its relation eliminates its powers.

    A generator stands for exp(term/`exp_parts`), or for a factor's root of the order `root_parts`.
    """

    def __init__(self, exp_parts: int, root_parts: int) -> None:
        self.exp_parts, self.root_parts = exp_parts, root_parts
        self.generators: dict[int, Generator] = {}
        self.relations: list[fmpq_mpoly] = []
        self.work = self.spans_multiplied = 0

    def generator(
        self,
        kind: Hashable,
        arguments: tuple["Exact", ...] = (),
        values: Span | Interval = REAL_LINE,
        witness: Any = None,
    ) -> "Exact":
        if len(self.generators) == MAX_GENERATORS:
            raise NoProof(f"it needs more than {MAX_GENERATORS} symbols")
        index, interval = (
            MAX_GENERATORS - 1 - len(self.generators),
            values if isinstance(values, Interval) else None,
        )
        self.generators[index] = Generator(
            index, kind, arguments, Span.of(values), arb.nan() if witness is None else witness, interval
        )
        return Exact(self, _RING.gen(index))

    def number(self, value: Fraction | int | fmpq) -> "Exact":
        return Exact(self, _RING.constant(fmpq(value.numerator, value.denominator)))

    def times(self, first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
        self.work += len(first) * len(second) + 1
        if self.work > MAX_WORK:
            raise NoProof(f"it ran past its budget of {MAX_WORK:,} products of terms")
        product = first * second
        too_long = len(product) > MAX_TERMS or product.total_degree() > MAX_DEGREE
        if too_long or (product and product.leading_coefficient().height_bits() > MAX_COEFFICIENT_BITS):
            raise NoProof(f"a polynomial grew past its budget of {MAX_TERMS:,} terms of degree {MAX_DEGREE}")
        return product

    def common_factor(self, first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
        """The gcd where it is cheap; any common factor keeps the arithmetic right."""
        if first.is_constant() or second.is_constant():
            return ONE
        self.work += 4 * (len(first) + len(second))
        if (
            min(len(first), len(second)) > 1
            and max(first.total_degree(), second.total_degree()) > MAX_DEGREE_TO_CANCEL
        ):
            return first.term_content().gcd(second.term_content())
        return first.gcd(second)

    def reduced(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """By the relations of roots and steps: r² = f and h² = h."""
        for relation in reversed(self.relations):
            index = next(self.used_in(relation)).index
            excess = int(polynomial.degrees()[index] - relation.degrees()[index]) + 1
            if excess > 0:
                # The remainder has powers of the relation's other side, which are charged first.
                Exact(self, relation) ** (1 + excess // int(relation.degrees()[index])) * Exact(
                    self, polynomial
                )
                polynomial %= relation
        return polynomial

    def used_in(self, polynomial: fmpq_mpoly) -> Iterator[Generator]:
        """The latest first."""
        return (self.generators[i] for i, degree in enumerate(polynomial.degrees()) if degree > 0)

    def factors(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        if len(polynomial) > 1 and (len(polynomial) > MAX_TERMS_TO_FACTOR or polynomial.total_degree() > 100):
            monomial = polynomial.term_content()
            lead = polynomial.leading_coefficient()
            return lead, [*monomial.factor()[1], (polynomial / monomial / lead, 1)]
        return polynomial.factor()

    def behind(self, x: "Exact") -> list[Generator]:
        """Those in it, and in their arguments."""
        found = list(self.used_in(x.numerator)) + list(self.used_in(x.denominator))
        return list(
            dict.fromkeys(found + [g for each in found for a in each.arguments for g in self.behind(a)])
        )

    def coefficients(self, polynomial: fmpq_mpoly, generator: Generator) -> list[fmpq_mpoly]:
        """Of that generator's powers, from the lowest."""
        found = [polynomial.subs({generator.index: 0})]
        while polynomial := (polynomial - found[-1]) / generator.polynomial:
            found.append(polynomial.subs({generator.index: 0}))
        return found

    def substituted(
        self, polynomial: fmpq_mpoly, generator: Generator, numerator: fmpq_mpoly, denominator: fmpq_mpoly
    ) -> fmpq_mpoly:
        """With that ratio for the generator, times the denominator to the generator's degree."""
        (result, *higher), power = self.coefficients(polynomial, generator), ONE
        for coefficient in higher:
            power = self.times(power, numerator)
            result = self.times(result, denominator) + self.times(coefficient, power)
        return result

    def witness(self, polynomial: fmpq_mpoly) -> arb:
        used, total = list(self.used_in(polynomial)), arb(0)
        for exponents, coefficient in polynomial.terms():
            term = arb(coefficient)
            for generator in used:
                term *= generator.witness ** exponents[generator.index] if exponents[generator.index] else 1
            total += term
        return total


class Exact:
    """numerator/denominator, with a monic denominator."""

    __slots__ = ("denominator", "field", "numerator")

    def __init__(self, field: Field, numerator: fmpq_mpoly, denominator: fmpq_mpoly = ONE) -> None:
        if not denominator:
            raise NoProof("it divides by zero")
        if not numerator:
            denominator = ONE
        elif (lead := denominator.leading_coefficient()) != 1:
            numerator, denominator = numerator / lead, denominator / lead
        self.field, self.numerator, self.denominator = field, numerator, denominator

    def _lift(self, other: Any) -> "Exact":
        return other if isinstance(other, Exact) else self.field.number(other)

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __neg__(self) -> "Exact":
        return Exact(self.field, -self.numerator, self.denominator)

    def __add__(self, value: Any) -> "Exact":
        other, field = self._lift(value), self.field
        shared = field.common_factor(self.denominator, other.denominator)
        mine, theirs = self.denominator / shared, other.denominator / shared
        total = field.times(self.numerator, theirs) + field.times(other.numerator, mine)
        common = field.common_factor(total, shared)
        return Exact(field, total / common, field.times(mine, other.denominator / common))

    def __mul__(self, value: Any) -> "Exact":
        other, field = self._lift(value), self.field
        first = field.common_factor(self.numerator, other.denominator)
        second = field.common_factor(other.numerator, self.denominator)
        numerator = field.times(self.numerator / first, other.numerator / second)
        return Exact(field, numerator, field.times(self.denominator / second, other.denominator / first))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "Exact":
        return self + -other

    def __rsub__(self, other: Any) -> "Exact":
        return -self + other

    def __truediv__(self, other: Any) -> "Exact":
        return self * self._lift(other) ** -1

    def __rtruediv__(self, other: Any) -> "Exact":
        return self**-1 * other

    def __pow__(self, exponent: int) -> "Exact":
        if abs(exponent) > MAX_DEGREE:
            raise NoProof(f"a power is past its budget of degree {MAX_DEGREE}")
        parts, square = [ONE, ONE], [self.numerator, self.denominator][:: 1 if exponent >= 0 else -1]
        for position, bit in enumerate(reversed(f"{abs(exponent):b}")):
            square = [self.field.times(part, part) for part in square] if position else square
            parts = list(map(self.field.times, parts, square)) if bit == "1" else parts
        return Exact(self.field, *parts)

    def is_zero(self) -> bool:
        return not self.field.reduced(self.numerator)

    def normal(self) -> "Exact":
        """With the relations applied, and no lone root left in the denominator."""
        field, numerator, denominator = self.field, self.numerator, self.denominator
        for relation in reversed(field.relations):
            root = next(field.used_in(relation))
            if root.kind == "root":
                lacking = -denominator.term_content().degrees()[root.index] % relation.degrees()[root.index]
                numerator, denominator = (
                    part * root.polynomial**lacking for part in (numerator, denominator)
                )
        return Exact(field, field.reduced(numerator)) / Exact(field, field.reduced(denominator))

    def constant(self) -> Fraction | None:
        value = self.normal() if self.field.relations else self
        if not (value.numerator.is_constant() and value.denominator.is_constant()):
            return None
        number = value.numerator.leading_coefficient() if value else fmpq(0)
        return Fraction(int(number.p), int(number.q))

    def witness(self) -> arb:
        return self.field.witness(self.numerator) / self.field.witness(self.denominator)
