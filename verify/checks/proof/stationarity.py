"""The equations S(β*) = 0, and the reduction of an expression by them."""

from collections.abc import Iterator

from flint import fmpq_mpoly

from verify.checks.proof.field import MAX_TERMS_TO_FACTOR, Exact, Generator, NoProof
from verify.checks.proof.signs import ANY, ScopeSigns, SignSet

# What to solve an equation for: a value of Φ or an integral appears in it linearly.
_PREFERRED = ("Phi", "integral", "intercept", "slope", "exp")

Solved = tuple[Generator, fmpq_mpoly, fmpq_mpoly]
"""A generator g, with the pivot and the rest of pivot·g + rest = 0."""


class Stationarity:
    """Each equation is solved for one generator, as pivot·g + rest = 0.

    The pivot is analytic on the scope and is checked to be non-zero at one point of it. So it is non-zero
    almost everywhere, and an identity that holds there holds by continuity wherever it is defined.
    """

    def __init__(self, signs: ScopeSigns) -> None:
        self.field, self.signs = signs.field, signs
        self.positives: list[Exact] = []
        self._solved: list[Solved] = []

    def __len__(self) -> int:
        return len(self._solved)

    def add(self, equation: Exact) -> None:
        polynomial = self.reduce(equation.numerator)
        for generator, pivot, rest in sorted(self._ways(polynomial), key=_preference):
            if _preference((generator, pivot, rest))[0] < len(_PREFERRED) and self.field.witness(pivot) != 0:
                self._solved.append((generator, pivot, rest))
                return
        if polynomial:
            raise NoProof("an equation for β* cannot be solved for any of its symbols")

    def _ways(self, polynomial: fmpq_mpoly) -> Iterator[Solved]:
        for generator in self.field.used_in(polynomial):
            if polynomial.degrees()[generator.index] == 1:
                rest, pivot = self.field.coefficients(polynomial, generator)
                common = self.field.common_factor(pivot, rest)
                if self.field.witness(common) != 0:
                    yield generator, pivot / common, rest / common

    def reduce(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Zero only if the polynomial is zero at β*."""
        for generator, pivot, rest in self._solved:
            polynomial = self.field.substituted(polynomial, generator, -rest, pivot)
        return self.field.reduced(polynomial)

    def signs_at_minimiser(self, x: Exact) -> SignSet:
        """Where the equations make it a multiple of something that is known to be positive."""
        for known in (self.field.number(1), *self.positives) if self._solved else ():
            if max(len(x.numerator), len(known.numerator)) <= MAX_TERMS_TO_FACTOR and (
                divisor := self.solved_in(known)
            ):
                ratio = self.solved_in(x) / divisor
                if (
                    len(self.signs.of_polynomial(ratio.denominator)) == 1
                    and len(found := self.signs(ratio)) < 3
                ):
                    return found
        return ANY

    def solved_in(self, x: Exact) -> Exact:
        """Equal to x at β*, wherever its own denominator is not 0."""
        for generator, pivot, rest in self._solved:
            parts = [
                Exact(self.field, self.field.substituted(part, generator, -rest, pivot))
                / Exact(self.field, pivot) ** max(0, int(part.degrees()[generator.index]))
                for part in (x.numerator, x.denominator)
            ]
            x = parts[0] / parts[1]
        return x.normal()


def _preference(way: Solved) -> tuple[int, int, int]:
    generator, pivot, _ = way
    kind = generator.kind[0] if isinstance(generator.kind, tuple) else generator.kind
    return (*_PREFERRED, kind).index(kind), len(pivot), generator.index
