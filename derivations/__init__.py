"""Exact mathematics: losses, populations, and what SymPy derives from them."""

from typing import TYPE_CHECKING

from derivations.lazy import lazy_names

if TYPE_CHECKING:
    from derivations.derivation import derive
    from derivations.errors import Refusal
    from derivations.loss import Loss
    from derivations.method import Method
    from derivations.population import Component, Population

__all__ = ["Component", "Loss", "Method", "Population", "Refusal", "derive"]

__getattr__ = lazy_names(
    __name__,
    Component="population",
    Loss="loss",
    Method="method",
    Population="population",
    Refusal="errors",
    derive="derivation",
)
