"""The equations S(β*) = 0, and the reduction of an expression by them."""

from flint import fmpq_mpoly

from verify.checks.proof.field import ONE, Exact, Field, Generator, NoProof

# What to solve an equation for: a value of Φ or an integral appears in it linearly.
_PREFERRED = ("Phi", "integral", "intercept", "slope", "exp")


class Stationarity:
    """Each equation is solved for one generator, as pivot·g + rest = 0.

    The pivot is analytic on the scope and is checked to be non-zero at one point of it. So it is non-zero
    almost everywhere, and an identity that holds there holds by continuity wherever it is defined.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        self._solved: list[tuple[Generator, fmpq_mpoly, fmpq_mpoly]] = []

    def __len__(self) -> int:
        return len(self._solved)

    def add(self, equation: Exact) -> None:
        polynomial = self.reduce(equation.numerator)
        if not polynomial:
            return
        degrees, choices = polynomial.degrees(), []
        for generator in self.field.used_in(polynomial):
            kind = generator.kind[0] if isinstance(generator.kind, tuple) else generator.kind
            if degrees[generator.index] == 1 and kind in _PREFERRED:
                pivot = polynomial.derivative(generator.index)
                choices.append((_PREFERRED.index(kind), len(pivot), generator.index, pivot))
        for *_, index, pivot in sorted(choices, key=lambda choice: choice[:3]):
            if self.field.plain_sign(pivot) or self.field.witness(pivot) != 0:
                rest = polynomial.subs({index: 0})
                common = self.field.common_factor(pivot, rest)
                self._solved.append((self.field.generators[index], pivot / common, rest / common))
                return
        raise NoProof("an equation for β* cannot be solved for any of its symbols")

    def reduce(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Zero only if the polynomial is zero at β*."""
        field = self.field
        for generator, pivot, rest in self._solved:
            result, power = ONE * 0, ONE
            # Σ cₖgᵏ times pivot^degree, by Horner's rule from the lowest power up.
            for _ in range(int(polynomial.degrees()[generator.index]) + 1):
                lowest = polynomial.subs({generator.index: 0})
                polynomial = (polynomial - lowest) / generator.polynomial
                result = field.times(result, pivot) + field.times(lowest, power)
                power = field.times(power, -rest) if polynomial else power
            polynomial = result
        return field.reduced(polynomial)
