"""Refusals, for input that has no answer, and the ways in which one value can be missing.

Each message names the cause, and a refusal the way out too.
"""

import difflib
from collections.abc import Iterable
from typing import Any


class Refusal(ValueError):
    """The base of every error that is the input's fault and not ours."""


class BadExpression(Refusal):
    """Text that is not mathematics, or is past a limit of size."""


class NotReal(BadExpression):
    """It divides by zero, or is complex."""


class UnknownName(Refusal):
    """A name that is not among the known ones; the message suggests the nearest."""

    def __init__(self, message: str, name: str = "", known: Iterable[str] = ()) -> None:
        super().__init__(f"{message}{suggestion(name, known)}")


class BadLoss(Refusal):
    """A loss that the theory does not cover: not convex, not finite, or without a minimiser."""


class NoMinimiser(BadLoss):
    """In this setting the risk falls without bound."""


class BadPopulation(Refusal):
    """Means, covariances or priors that describe no distribution."""


class InfiniteMoment(Refusal):
    """The risk or the score's second moment diverges."""


class InfiniteInPart(InfiniteMoment):
    """G diverges as a matrix, though an entry of it, or of V, may be finite."""


class Undefined(Exception):
    """A quantity or an expression has no value that we can give."""


class Absent(Undefined):
    """It certainly has none: it divides by zero, is complex, or does not exist for this rule."""


class Unresolved(Undefined):
    """It may well exist, but is out of reach at this precision. That contradicts no other route."""


class NotUnique(Unresolved):
    """Every number from `lower` to `upper` serves."""

    def __init__(self, message: str, lower: Any = None, upper: Any = None) -> None:
        super().__init__(message)
        self.lower, self.upper = lower, upper


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if not by_lower_case:
        return ""
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f" Did you mean {by_lower_case[close[0]]!r}?"
    return f" Known: {', '.join(sorted(by_lower_case.values()))}."
