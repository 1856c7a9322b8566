"""The limit of two sides, read off points that approach it. That is evidence, and no proof."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import sympy
from flint import arb

from derivations.errors import BadExpression, Refusal
from verify.language.points import Point

Found = TypeVar("Found")

# A variable goes this far out, or within a sixteenth of the reciprocal of its target.
DISTANCES = (2, 4, 8, 16, 32, 64, 10**3, 10**5, 10**8, 10**12, 10**18, 10**32, 10**60)
# Terms as large as the last distance may cancel there, and take this many digits with them.
CANCELLED_DIGITS = 62
# A sequence has settled if each step is at most this share of the one before; its last step bounds the rest.
CONVERGENCE_RATIO = 0.25
# A limit that is 0 to within this share of the sequence's size is 0.
RESOLUTION = 1e-10
# So is a sequence of nothing but rounding errors, which stay below this.
ROUNDING = 1e-40


class Limits(NamedTuple):
    """Those of the two sides, and of left − right."""

    left: arb
    right: arb
    difference: arb


def paths(limit: Mapping[str, sympy.Expr]) -> Iterator[list[Point]]:
    """From above and from below."""
    for side in (1, -1)[: 1 + any(target.is_finite for target in limit.values())]:
        yield [
            {
                key: t + sympy.Rational(side, 16 * n) if t.is_finite else n * sympy.sign(t)
                for key, t in limit.items()
            }
            for n in DISTANCES
        ]


def approaches(
    limit: Mapping[str, sympy.Expr], find: Callable[[Point], Found], is_told: Callable[[Found], bool]
) -> Iterator[list[Found]]:
    """Along each path: what is found at its first point, and at the last three that can be told.

    If too few can be, it is just one that could not.
    """
    refusals, count = [], 0
    for count, path in enumerate(paths(limit), start=1):  # noqa: B007
        try:
            yield _along(path, find, is_told)
        except BadExpression:
            raise
        except Refusal as outside:
            # A limit at the end of a range has only one side.
            refusals.append(outside)
    if len(refusals) == count:
        raise refusals[0]


def _along(
    path: list[Point], find: Callable[[Point], Found], is_told: Callable[[Found], bool]
) -> list[Found]:
    first, last = find(path[0]), list[Found]()
    for point in reversed(path[1:]):
        last = [found, *last] if is_told(found := find(point)) else []
        if len(last) == 3:
            return [first, *last] if is_told(first) else last
    return [found if not last else find(path[-1])]


def limits_of(sides: Sequence[tuple[arb, arb]]) -> Limits | None:
    """None if they do not settle quickly enough to tell."""
    lefts, rights = zip(*sides, strict=True)
    left, right = _limit(lefts), _limit(rights)
    if not (lefts[-1].is_finite() and rights[-1].is_finite()):
        return (
            None
            if left is None or right is None
            else Limits(left, right, arb(0) if left == right else left - right)
        )
    differences = [a - b for a, b in sides]
    if (difference := _limit(differences)) is None:
        return None
    scale = max(abs(value).mid() for value in (*lefts, *differences))
    if difference.contains(0) and not difference.rad() <= scale * RESOLUTION + ROUNDING:
        return None
    return Limits(lefts[-1] if left is None else left, rights[-1] if right is None else right, difference)


def _limit(values: Sequence[arb]) -> arb | None:
    first, second, third = values[-3:]
    if second == third:
        return third
    step, earlier = third - second, second - first
    if step.contains(0) or abs(step) < abs(earlier) * CONVERGENCE_RATIO:
        return third + arb(0, step.abs_upper())
    if step * earlier > 0 and step * third > 0 and abs(step) > abs(earlier) * (1 - CONVERGENCE_RATIO):
        return arb("inf") if step > 0 else arb("-inf")
    return None
