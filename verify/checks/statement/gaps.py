"""One atom's gap at one setting, and in a limit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from flint import arb, arb_mat

from derivations.errors import BadExpression, Refusal
from numerics.precise.balls import ball
from verify.checks.statement.forms import Atom, Truth
from verify.language.interpreter import ShapeError
from verify.language.numeric import AtPoint
from verify.language.outcomes import NotReal, Unresolved

# A sequence has settled if each step is at most this share of the one before; its last step bounds the rest.
CONVERGENCE_RATIO = 0.25
# A limit that is 0 to within this share of the sequence's size is 0.
LIMIT_RESOLUTION = 1e-10
# So is a sequence of nothing but rounding errors, which stay below this.
ROUNDING = 1e-40


@dataclass(frozen=True)
class Gap:
    """`sign` is 0 where the ball `size` holds 0, and None, with a `reason`, where it is unknown.

    `size`, `left` and `right` are balls, or None if the atom compares no numbers. An atom about something
    that `is_absent` does not hold, whichever way it is put.
    """

    sign: int | None
    size: Any = None
    left: Any = None
    right: Any = None
    reason: str = ""
    is_absent: bool = False
    doubts: frozenset[str] = frozenset()

    def truth(self, atom: Atom) -> Truth:
        return atom.holds_if_absent if self.is_absent else atom.holds(self.sign)

    def blurred(self, bits: int) -> "Gap":
        """Quadrature's radii are estimates, so it is trusted only to the bits that were asked for."""
        if not self.sign or self.size is None or not abs(self.size) < abs(self.left) * arb(2) ** -bits:
            return self
        return replace(self, sign=0, size=arb(0, 2 * self.size.abs_upper()))

    @property
    def is_tie(self) -> bool:
        """The sides cannot be told apart, which does not prove them equal."""
        return self.sign == 0 and self.size is not None and not self.size.is_zero()


def between(atom: Atom, left: arb, right: arb) -> Gap:
    if not (left.is_finite() and right.is_finite()) and not (left < right or left > right or left == right):
        return Gap(None, reason=f"A side of {atom.text} could not be evaluated.")
    size = (arb(0) if left == right else (left - right) * atom.direction) + ball(atom.allowance)
    return Gap(int(size > 0) - int(size < 0), size, left, right)


def measure(atom: Atom, at: AtPoint, before: AtPoint) -> Gap:
    """Call it at their precision. `before` is `at`, but for a trend, where its variable is smaller."""
    try:
        if atom.kind == "flag":
            return _of_truth(atom, at.truth(atom.left))
        if atom.kind == "exists":
            at.value(atom.left)
            return _of_truth(atom, True)
        if atom.kind == "equality":
            return between(atom, *_furthest_entries(at, at.value(atom.left), at.value(atom.right)))
        return between(atom, at.scalar(atom.left), before.scalar(atom.right))
    except NotReal as absent:
        if atom.kind == "exists":
            return replace(_of_truth(atom, False), reason=str(absent))
        return Gap(None, reason=str(absent), is_absent=True)
    except Unresolved as failure:
        return Gap(None, reason=str(failure))


def _of_truth(atom: Atom, truth: bool) -> Gap:
    return Gap(atom.direction if truth else -atom.direction)


def as_number(value: Any) -> Any:
    """Two conditions are compared as 0 and 1."""
    return arb(int(value)) if isinstance(value, bool) else value


def _furthest_entries(at: AtPoint, left: Any, right: Any) -> tuple[arb, arb]:
    if at.describe(left) != at.describe(right):
        raise ShapeError(f"One side of an equality is {at.describe(left)}, the other {at.describe(right)}.")
    if not isinstance(left, arb_mat):
        return as_number(left), as_number(right)
    pairs = zip(left.entries(), right.entries(), strict=True)
    return max(pairs, key=lambda pair: ((pair[0] - pair[1]).abs_lower(), (pair[0] - pair[1]).abs_upper()))


def in_limit(atom: Atom, paths: Iterable[Iterable[Any]], gap_at: Callable[[Any], Gap]) -> Gap:
    """Each path approaches the limit from one side, and is followed for as long as it has values."""
    limits, refusal = [], None
    for path in paths:
        try:
            limits.append(_along(atom, path, gap_at))
        except BadExpression:
            raise
        except Refusal as outside:
            # A limit at the end of a range has only one side.
            refusal = outside
    if not limits:
        raise refusal or Refusal("The limit cannot be approached.")
    return min(limits, key=lambda gap: (False, None, True).index(gap.truth(atom)))


def _along(atom: Atom, path: Iterable[Any], gap_at: Callable[[Any], Gap]) -> Gap:
    gaps: list[Gap] = []
    for step in path:
        gap = gap_at(step)
        if gap.sign is None and not gap.is_absent:
            break
        gaps.append(gap)
    if len(gaps) < 3:
        return Gap(None, reason=f"The limit could not be approached. {gap.reason}")
    unsettled = Gap(None, reason=f"{atom.text} does not settle quickly enough for its limit to be told.")
    last = gaps[-3:]
    if any(gap.size is None for gap in last):
        return last[-1] if len({(gap.sign, gap.is_absent) for gap in last}) == 1 else unsettled
    left, right, size = (_limit([getattr(gap, name) for gap in last]) for name in ("left", "right", "size"))
    if size is None:
        return unsettled
    scale = max(abs(value).mid() for gap in gaps for value in (gap.size, gap.left) if value is not None)
    if size.contains(0) and not size.rad() <= scale * LIMIT_RESOLUTION + ROUNDING:
        return unsettled
    left, right = (last[-1].left if left is None else left), (last[-1].right if right is None else right)
    return Gap(int(size > 0) - int(size < 0), size, left, right, doubts=last[-1].doubts)


def _limit(values: list[arb]) -> arb | None:
    first, second, third = values
    if second == third:
        return third
    step, earlier = third - second, second - first
    if step.contains(0) or abs(step) < abs(earlier) * CONVERGENCE_RATIO:
        return third + arb(0, step.abs_upper())
    if step * earlier > 0 and step * third > 0 and abs(step) > abs(earlier) * (1 - CONVERGENCE_RATIO):
        return arb("inf") if step > 0 else arb("-inf")
    return None
