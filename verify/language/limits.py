"""The ways to a limit, and its value as read off points along one. That is evidence, and no proof."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple, TypeVar

import sympy
from flint import arb

from derivations.errors import Refusal
from derivations.interval import Interval, range_of
from derivations.quantities import QUANTITIES
from derivations.scalar import decimal_text
from derivations.syntax import Node
from verify.language.abbreviations import is_quantity
from verify.language.points import Point
from verify.language.question import Question

Found = TypeVar("Found")
Direction = dict[str, sympy.Expr]
FAR = sympy.Symbol("far", positive=True)
# The range of a pointwise quantity's variable.
SHARES = Interval.parse("[0, 1]")

BOTH_INFINITE = "Both sides tend to the same infinity, so their limits are equal though they may differ."
NO_PROOF_OF_LIMIT = "Points that approach the limit speak against it, but a slow limit would look the same."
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

    @property
    def are_one_infinity(self) -> bool:
        return not self.left.is_finite() and bool(self.left == self.right)


def directions(question: Question, limit: Mapping[str, sympy.Expr]) -> Iterator[Direction]:
    """Each way to the limit, as the variables in terms of `FAR`.

    A finite target is approached from each side that its variable has. Several variables go at the same
    pace, and then with each in turn twice as fast, and as the square and the cube of the others.
    """
    variables = {QUANTITIES[node.label].variable for node in question.nodes() if is_quantity(node)}

    def sides(key: str, target: sympy.Expr) -> list[int]:
        natural = question.loss_parameters.get(key) or (SHARES if key in variables else range_of(key))
        if not natural.lower <= target <= natural.upper or (key == "p" and target.is_finite):
            raise Refusal(f"{key} ranges over {natural}, so it cannot tend to {decimal_text(target)}.")
        return [
            side
            for side, end in ((1, natural.upper), (-1, natural.lower))
            if target != end and target.is_finite
        ] or [1]

    paces = [dict.fromkeys(limit, FAR)]
    paces += [paces[0] | {key: pace} for key in limit if len(limit) > 1 for pace in (2 * FAR, FAR**2, FAR**3)]
    for pace, chosen in product(paces, product(*map(sides, limit, limit.values()))):
        yield {
            key: target + side / (16 * pace[key]) if target.is_finite else pace[key] * sympy.sign(target)
            for (key, target), side in zip(limit.items(), chosen, strict=True)
        }


def path(direction: Direction) -> list[Point]:
    return [{key: value.subs(FAR, n) for key, value in direction.items()} for n in DISTANCES]


def approach(
    direction: Direction, find: Callable[[Point], Found], is_told: Callable[[Found], bool]
) -> list[Found]:
    """What is found at the path's first point, and at the last three that can be told; or else nothing."""

    def told(point: Point) -> Found | None:
        # A loss's parameter may pass a limit of size on its way.
        with suppress(Refusal):
            return found if is_told(found := find(point)) else None
        return None

    (start, *rest), last = path(direction), list[Found]()
    for point in reversed(rest):
        last = [] if (found := told(point)) is None else [found, *last]
        if len(last) == 3:
            return last if (first := told(start)) is None else [first, *last]
    return []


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


def names_infinity(*sides: Node) -> bool:
    """Two infinite values may still differ on their way there, unless one is plainly `inf`."""
    holders = (side for side in sides if side.kind in ("negative", "list") or side.label == "Piecewise")
    return any(side.label == "inf" for side in sides) or any(
        names_infinity(*each.children) for each in holders
    )
