"""The value of one expression at one setting, to the digits that are asked for."""

from collections.abc import Mapping
from typing import Any

from flint import arb, arb_mat

from derivations.errors import Unresolved
from numerics.precise.balls import is_sharp
from numerics.precise.limit_theory import precisions
from verify.language.numeric import AtPoint
from verify.language.question import Question


def sharply(question: Question, setting: Mapping[str, Any], route: str, digits: int) -> AtPoint:
    """An evaluation at which the quantity's digits are sure, or it is 0 to twice as many places."""
    assert question.quantity is not None
    needed = next(precisions(digits)) - 4
    for bits in precisions(digits):
        at = AtPoint(question, setting, route, bits)
        if isinstance(value := at.outcome(question.quantity), Unresolved):
            continue
        if not isinstance(value, arb | arb_mat) or is_sharp(value, needed):
            break
        if isinstance(value, arb) and value.abs_upper() < arb(10) ** (-2 * digits) and value.contains(0):
            break
    return at


def sharp_value(question: Question, setting: Mapping[str, Any], route: str, digits: int) -> Any:
    """The quantity's value. It raises `Absent` or `Unresolved`."""
    assert question.quantity is not None
    return sharply(question, setting, route, digits).evaluate(question.quantity)
