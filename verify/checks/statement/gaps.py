"""One atom's gap at one setting, and in a limit."""

import math
from dataclasses import dataclass, replace
from typing import Any

from flint import arb, arb_mat

from derivations.errors import Absent, Unresolved
from numerics.precise.balls import ball
from verify.language.forms import Atom, Truth
from verify.language.interpreter import ShapeError
from verify.language.limits import BOTH_INFINITE, NO_PROOF_OF_LIMIT, Limits, limits_of, names_infinity
from verify.language.numeric import AtPoint


@dataclass(frozen=True)
class Gap:
    """`sign` is 0 where the ball `size` holds 0, and None, with a `reason`, where it is unknown.

    `size`, `left` and `right` are balls, or None if the atom compares no numbers. An atom about something
    that `is_absent` does not hold, whichever way it is put. `drift` passes through 0 where a flag holds.
    """

    sign: int | None
    size: Any = None
    left: Any = None
    right: Any = None
    reason: str = ""
    is_absent: bool = False
    doubts: frozenset[str] = frozenset()
    drift: Any = None

    @property
    def log_ratio(self) -> float:
        """How many powers of e part the sides. It still falls where one side is nothing beside the other."""
        if self.left is None or self.right is None or not (ratio := self.left / self.right) > 0:
            return math.inf
        return float(abs(ratio.log()))

    @property
    def level(self) -> Any:
        return self.size if self.drift is None else self.drift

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
    # A tolerance does not part two equal infinities.
    is_one_infinity = left == right and not left.is_finite()
    if is_one_infinity and not names_infinity(atom.left, atom.right):
        return Gap(None, reason=BOTH_INFINITE)
    size = arb(0) if is_one_infinity else (left - right) * atom.direction + ball(atom.allowance)
    return Gap(int(size > 0) - int(size < 0), size, left, right)


def measure(atom: Atom, at: AtPoint, before: AtPoint) -> Gap:
    """The left side is evaluated by `at` and the right by `before`, which differ only for a trend.

    The working precision must already be theirs.
    """
    try:
        if atom.kind == "flag":
            gap = _of_truth(atom, at.truth(atom.left))
            is_inconsistent = atom.left.label == "consistent" and gap.sign != atom.direction
            return replace(gap, drift=at.theory(atom.left).misalignment()) if is_inconsistent else gap
        if atom.kind == "exists":
            at.value(atom.left)
            return _of_truth(atom, True)
        if atom.kind == "equality":
            return _deciding_entry(atom, at)
        return between(atom, at.scalar(atom.left), before.scalar(atom.right))
    except Absent as absent:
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


def _deciding_entry(atom: Atom, at: AtPoint) -> Gap:
    """The gap of the entries that are furthest apart, or failing that of those that may be."""
    left, right = at.value(atom.left), at.value(atom.right)
    if at.describe(left) != at.describe(right):
        raise ShapeError(f"One side of an equality is {at.describe(left)}, the other {at.describe(right)}.")
    if not isinstance(left, arb_mat):
        return between(atom, as_number(left), as_number(right))
    if not left.entries():
        return between(atom, arb(0), arb(0))
    at.require_comparable()
    gaps = [between(atom, *pair) for pair in zip(left.entries(), right.entries(), strict=True)]
    if unknown := next((gap for gap in gaps if gap.sign is None), None):
        return unknown
    if atom.allowance == 0:
        return max(gaps, key=lambda gap: (gap.size.abs_lower(), gap.size.abs_upper()))
    # Every entry must be within a tolerance for equality, and one beyond it for inequality.
    side = -1 if atom.allowance > 0 else 1
    return max(gaps, key=lambda gap: ((gap.sign or 0) * side, (gap.size * side).upper()))


def of_limits(atom: Atom, limits: Limits) -> Gap:
    size = limits.difference * atom.direction + ball(atom.allowance)
    gap = Gap(int(size > 0) - int(size < 0), size, limits.left, limits.right)
    is_ambiguous = limits.are_one_infinity and gap.truth(atom) != atom.holds(0)
    return Gap(None, reason=BOTH_INFINITE) if is_ambiguous else gap


def extrapolated(atom: Atom, gaps: list[Gap]) -> Gap:
    """From points that approach a limit. They can speak for the atom, but not refute it."""
    unsettled = Gap(None, reason=f"{atom.text} does not settle quickly enough for its limit to be told.")
    if not gaps:
        return Gap(None, reason="The limit could not be approached.")
    if any(gap.size is None for gap in gaps[-3:]):
        found = gaps[-1] if len({(gap.sign, gap.is_absent) for gap in gaps[-3:]}) == 1 else unsettled
    else:
        limits = limits_of([(gap.left, gap.right) for gap in gaps if gap.size is not None])
        found = unsettled if limits is None else of_limits(atom, limits)
    if found.truth(atom) is False:
        return Gap(None, reason=f"{NO_PROOF_OF_LIMIT} {found.reason}".strip())
    return replace(
        found, doubts=gaps[-1].doubts | {"The limit is extrapolated from points that approach it."}
    )
