"""A number as it was printed, and how far it is from the truth."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import sympy
from flint import arb

from numerics.precise.balls import ball

# Tables give small values times 10 to these powers. A factor of 10 is more likely a slip.
SCALES = range(2, 13)


@dataclass(frozen=True)
class Printed:
    """A number as it was printed: its value, and one unit of its last place."""

    value: Fraction
    unit: Fraction
    places: int

    @classmethod
    def read(cls, text: str) -> "Printed":
        places = -int(Decimal(text).as_tuple().exponent)
        return cls(Fraction(Decimal(text)), Fraction(10) ** -places, places)

    def distance(self, truth: arb) -> arb:
        """(printed − true), in units of the last place."""
        return (fraction_ball(self.value) - truth) / fraction_ball(self.unit)

    def rounding_of(self, truth: arb) -> str:
        units = int((truth / fraction_ball(self.unit) + 0.5).mid().floor().unique_fmpz())
        return format(Decimal(f"{units}e{-self.places}"), "f" if 0 <= self.places <= 12 else "e")


def fraction_ball(number: Fraction) -> arb:
    return ball(sympy.Rational(number))
