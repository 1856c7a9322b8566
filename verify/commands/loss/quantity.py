"""The one number that a comparison's table, curves and crossings are about."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import arb, arb_mat

from derivations.errors import Refusal, UnknownName
from derivations.quantities import QUANTITIES, quantity_parts
from derivations.scalar import exact
from numerics.precise.balls import to_text
from numerics.precise.result import Asymptotics

# The others depend on how a loss is scaled, or are the same for every rule.
_MERITS = {"are": 1} | dict.fromkeys(
    ("limit_error", "limit_excess", "excess_constant", "expected_error", "expected_excess", "sample_size"), -1
)
# Predictions that differ by less than this share of their margins are taken as equal.
SAME_PREDICTION = 0.01


class QuantityEntry(NamedTuple):
    name: str
    entry: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "QuantityEntry":
        """Such as are, limit_error, beta[1] or V[1, 1]."""
        if (parts := quantity_parts(text)) is None:
            raise UnknownName(f"Unknown quantity {text[:80]!r}.", text, QUANTITIES)
        quantity, index = QUANTITIES[parts[0]], tuple(map(int, re.findall(r"\d{1,9}", parts[1])))
        if quantity.variable:
            raise Refusal(
                f"{quantity.name} is a function of {quantity.variable}, which `loss` prints among a loss's "
                "formulas. `formula` and claims take it."
            )
        if quantity.shape in ("truth", "word") or quantity.of == "observation":
            raise Refusal(
                f"A table's cell holds one number, which {quantity.name} is not. Compare limit_excess, "
                "which is 0 for a consistent rule; --json gives consistent and are_regime, "
                "and `formula` takes influence."
            )
        if len(index) != quantity.indices:
            raise Refusal(
                f"A table's cell holds one number. Write {cls(quantity.name, (1,) * quantity.indices)}."
            )
        return cls(quantity.name, index)

    @classmethod
    def within(cls, axes: Mapping[str, Sequence[Any]], text: str | None) -> "QuantityEntry":
        """The one that is asked for, or that which these settings call for."""
        # From κ = 1 on there is no LDA, and so no ARE.
        limit = "limit_excess" if any(exact(kappa) >= 1 for kappa in axes.get("kappa", ())) else "are"
        entry = cls.parse(
            text
            or ("sample_size" if "target_excess" in axes else "expected_excess" if "n" in axes else limit)
        )
        if reason := QUANTITIES[entry.name].why_not_in(axes):
            raise Refusal(f"There is no {entry.name} here. {reason}")
        return entry

    @property
    def is_predicted(self) -> bool:
        return QUANTITIES[self.name].is_predicted

    def text(self, theory: Asymptotics | None, digits: int) -> str | None:
        if (value := self.of(theory)) is None or theory is None:
            return None
        return theory.text(self.name, digits) if self.is_predicted else to_text(value, digits)

    def __str__(self) -> str:
        return self.name + (str(list(self.entry)) if self.entry else "")

    @property
    def label(self) -> str:
        """As a reader writes it."""
        return "ARE" if self.name == "are" else str(self)

    @property
    def merit(self) -> int:
        """1 if more of it is better, −1 if less is, and 0 if it does not rank rules."""
        return _MERITS.get(self.name, 0)

    @property
    def has_regimes(self) -> bool:
        """The ARE is a different ratio in each regime; the other quantities mean one thing throughout."""
        return self.name == "are"

    def of(self, theory: Asymptotics | None) -> arb | None:
        value = theory.balls.get(self.name) if theory else None
        if theory and self.name in theory.margins:
            return value + arb(0, SAME_PREDICTION * theory.margins[self.name])
        if theory is None or not isinstance(value, arb_mat):
            return value
        population = theory.problem.population
        if max(self.entry) >= value.nrows() + population.noise_dimensions:
            raise Refusal(f"{self} is past the dimension p = {population.p}. Indices count from 0.")
        if max(self.entry) < value.nrows():
            return value[(*self.entry, 0)[:2]]
        return theory.noise_balls[self.name] if self.entry[1:] == self.entry[:1] else arb(0)
