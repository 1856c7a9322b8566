"""The value of one expression at one setting, to the digits that are asked for."""

from collections.abc import Mapping
from typing import Any

from flint import arb, arb_mat

from derivations.syntax import Node
from numerics.precise.balls import is_sharp
from numerics.precise.limit_theory import precisions
from verify.language.numeric import AtPoint
from verify.language.outcomes import Unresolved
from verify.language.question import Question


def sharp_value(
    question: Question, node: Node, setting: Mapping[str, Any], route: str = "symbolic", digits: int = 30
) -> tuple[Any, AtPoint]:
    """The value, and the evaluation that gave it. The precision rises until the digits are sure, or the value
    is 0 to twice as many places. It raises `NotReal` or `Unresolved`.
    """
    *earlier, last = precisions(digits)
    for bits in earlier:
        at = AtPoint(question, setting, route, bits)
        try:
            value = at.evaluate(node)
        except Unresolved:
            continue
        if not isinstance(value, arb | arb_mat) or is_sharp(value, earlier[0] - 4):
            return value, at
        if isinstance(value, arb) and value.abs_upper() < arb(10) ** (-2 * digits) and value.contains(0):
            return value, at
    at = AtPoint(question, setting, route, last)
    return at.evaluate(node), at
