"""Whether two rows of `cases` plainly hold at once. An author need not mean the first of them then."""

import operator
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise

from derivations.syntax import Node

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"==": operator.eq, "!=": operator.ne}
# The search is cubic in the number of terms that are compared.
_MAX_SIDES = 8


def overlap(first: Node, second: Node) -> bool:
    """Each is a value with its condition. They may share an end, unless the values are different numbers.

    Only conditions on one term are decided, with at most one parameter, for all values of which they overlap.
    """
    (value, condition), (other_value, other_condition) = first.children, second.children
    both = Node("logic", "and", (condition, other_condition))
    own, others = _sides(condition), _sides(other_condition)
    known = {side: number for side in own | others if (number := _number(side)) is not None}
    free = (own | others) - known.keys()
    if value == other_value or len(free) > 2 or len(own | others) > _MAX_SIDES:
        return False
    jumps = len({_number(value), _number(other_value)} - {None}) == 2

    def meets(subject: Node, fixed: dict[Node, Fraction]) -> bool:
        ends = {*fixed.values()}
        return any(_holds(both, fixed | {subject: at}) for at in _between(ends) | (ends if jumps else set()))

    numbers = {*known.values()}
    return any(
        all(meets(subject, known | dict.fromkeys(free - {subject}, at)) for at in numbers | _between(numbers))
        for subject in free & own & others
        # A parameter that both rows have is no subject, unless they overlap in either term.
        if free - {subject} <= own ^ others or subject == min(free)
    )


def _sides(condition: Node) -> set[Node]:
    if condition.kind == "logic":
        return {side for part in condition.children for side in _sides(part)}
    return {*condition.children}


def _number(node: Node) -> Fraction | None:
    if node.kind == "number":
        return node.value
    match node.kind, node.label, [_number(child) for child in node.children]:
        case "negative", _, [Fraction() as number]:
            return -number
        case "binary", "/", [Fraction() as above, Fraction() as below] if below:
            return above / below
    return None


def _between(numbers: set[Fraction]) -> set[Fraction]:
    """A point of each open interval into which they cut the line."""
    ends = sorted(numbers) or [Fraction(0)]
    return {ends[0] - 1, *((low + high) / 2 for low, high in pairwise(ends)), ends[-1] + 1}


def _holds(condition: Node, values: Mapping[Node, Fraction]) -> bool:
    if condition.kind == "compare":
        return bool(_COMPARE[condition.label](*(values[side] for side in condition.children)))
    parts = (_holds(part, values) for part in condition.children)
    return condition.kind == "logic" and (all if condition.label == "and" else any)(parts)
