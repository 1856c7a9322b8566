"""The one number that a comparison's table, curves and crossings are about."""

import re
from typing import NamedTuple

from flint import arb, arb_mat

from derivations.errors import Refusal, UnknownName
from numerics.precise.result import QUANTITIES, Asymptotics

_INDICES = {"beta": 1, "S": 1, "H": 2, "G": 2, "V": 2}
_NUMBERS = {name.lower(): name for name in QUANTITIES if name not in ("consistent", "are_regime")}


class Quantity(NamedTuple):
    name: str
    entry: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Quantity":
        """Such as are, limit_error, beta[1] or V[1, 1]."""
        parts = re.fullmatch(r"\s*(\w+)\s*(?:\[\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\])?\s*", text)
        if parts and parts[1].lower() in ("consistent", "are_regime", "influence"):
            raise Refusal(
                f"A table's cell holds one number, which {parts[1]} is not. "
                "Compare limit_excess, which is 0 for a "
                "consistent rule; --json gives consistent and are_regime, and `formula` takes influence."
            )
        if parts is None or parts[1].lower() not in _NUMBERS:
            raise UnknownName(f"Unknown quantity {text[:80]!r}.", text, _NUMBERS.values())
        name, index = _NUMBERS[parts[1].lower()], tuple(int(i) for i in parts.groups()[1:] if i)
        if len(index) != _INDICES.get(name, 0):
            raise Refusal(
                f"A table's cell holds one number. Write {cls(name, (1,) * _INDICES.get(name, 0))}."
            )
        return cls(name, index)

    def __str__(self) -> str:
        return self.name + (str(list(self.entry)) if self.entry else "")

    @property
    def has_regimes(self) -> bool:
        """The ARE is a different ratio in each regime; the other quantities mean one thing throughout."""
        return self.name == "are"

    def of(self, theory: Asymptotics | None) -> arb | None:
        value = theory.balls.get(self.name) if theory else None
        if theory is None or not isinstance(value, arb_mat):
            return value
        if max(self.entry) > theory.population.p:
            raise Refusal(
                f"{self} is past the dimension p = {theory.population.p}. Index 0 is the intercept."
            )
        if max(self.entry) < value.nrows():
            return value[(*self.entry, 0)[:2]]
        return theory.noise_balls[self.name] if self.entry[1:] == self.entry[:1] else arb(0)
