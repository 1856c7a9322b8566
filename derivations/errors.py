"""Refusals: input that has no answer. Each message names the cause and the way out."""

import difflib
from collections.abc import Iterable


class Refusal(ValueError):
    """The base of every error that is the input's fault and not ours."""


class BadExpression(Refusal):
    """Text that is not mathematics, or is past a limit of size."""


class UnknownName(Refusal):
    """A name that is not among the known ones; the message suggests the nearest."""

    def __init__(self, message: str, name: str = "", known: Iterable[str] = ()) -> None:
        super().__init__(f"{message}{suggestion(name, known)}")


class BadLoss(Refusal):
    """A loss that the theory does not cover: not convex, not finite, or without a minimiser."""


class BadPopulation(Refusal):
    """Means, covariances or priors that describe no distribution."""


class InfiniteMoment(Refusal):
    """The risk or the score's second moment diverges."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if not by_lower_case:
        return ""
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f" Did you mean {by_lower_case[close[0]]!r}?"
    return f" Known: {', '.join(sorted(by_lower_case.values()))}."
