"""The two sides of an identity at one point. They are told apart by their balls, never by a tolerance."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from flint import arb, arb_mat, ctx

from derivations.errors import Absent, NotUnique, Unresolved
from numerics.precise.balls import BITS_PER_DIGIT
from numerics.precise.limit_theory import precisions
from numerics.precise.theory import GUARD_BITS, MATCHES_BAYES
from verify.checks.proof.field import NoProof
from verify.checks.proof.prove import exact_limits
from verify.language.forms import equality
from verify.language.interpreter import ShapeError
from verify.language.layouts import setting_at
from verify.language.limits import (
    BOTH_INFINITE,
    CANCELLED_DIGITS,
    NO_PROOF_OF_LIMIT,
    Direction,
    approach,
    directions,
    limits_of,
    names_infinity,
    path,
)
from verify.language.numeric import AtPoint
from verify.language.points import Point
from verify.language.question import Question
from verify.language.scope import Scope

Likeness = Literal["differs", "undefined", "ambiguous", "doubtful", "unresolved", "absent", "same"]
"""The worst first."""
_UNSETTLED = "Along the limit the difference neither vanishes nor settles."


@dataclass(frozen=True)
class PointComparison:
    """`undefined`: a side has no value, or the rule no slope. `absent`: the claim assumes a slope, and
    here there is none. `doubtful`: points speak against a limit, and there is no proof.
    `ambiguous`: a side uses a minimiser that is not unique.

    `true` and `printed` are the entry `index` of the two sides: the one that differs, if any does.
    """

    result: Likeness
    point: Point
    at: AtPoint
    reason: str = ""
    true: arb | None = None
    printed: arb | None = None
    index: tuple[int, ...] = ()


def entries(at: AtPoint, question: Question) -> list[tuple[tuple[int, ...], arb, arb]]:
    """Each entry's index, with its value on the two sides. A plain 0 stands for zeros of any shape."""
    sides = [at.evaluate(side) for side in question.sides]
    left, right = (arb(int(side)) if isinstance(side, bool) else side for side in sides)
    if isinstance(left, arb) and isinstance(right, arb):
        return [((), left, right)]
    at.require_comparable()
    left = right * 0 if isinstance(left, arb) and left.is_zero() else left
    right = left * 0 if isinstance(right, arb) and right.is_zero() else right
    if at.shape(left) != at.shape(right):
        raise ShapeError(f"One side is {at.describe(left)}, and the other {at.describe(right)}.")
    assert isinstance(left, arb_mat)
    indices = [(i, j) for i in range(left.nrows()) for j in range(left.ncols())]
    return [(index[: 1 + (left.ncols() > 1)], left[index], right[index]) for index in indices]


def compare(
    question: Question, scope: Scope, point: Point, route: str, digits: int, insists: bool = False
) -> PointComparison:
    """At a point of the scope, and in its limit if it has one.

    Only an exact limit can differ. It is sought where points do not agree, or always if it `insists`.
    """

    def at(end: Point) -> PointComparison:
        spare = CANCELLED_DIGITS if end else 0
        return _compare_at(question, point, setting_at(scope, point | end), route, digits + spare)

    def along(direction: Direction) -> PointComparison:
        seen = approach(direction, at, lambda each: each.result != "unresolved")
        found = (
            _in_limit(question, seen)
            if seen
            else replace(at(path(direction)[0]), result="unresolved", reason=_UNSETTLED)
        )
        if route != "symbolic" or (found.result in ("same", "absent") and not insists):
            return found
        try:
            left, right, difference = limits = exact_limits(
                question, scope, point, direction, equality(*question.sides)
            )
        except NoProof:
            return found
        if difference.is_zero():
            return replace(found, result="same", reason="")
        if limits.are_one_infinity:
            return replace(found, result="doubtful", reason=BOTH_INFINITE)
        # The far point has more digits, if it shows the same.
        is_shown = found.true is not None and abs(found.true - left) < abs(left) * 1e-20
        return (
            replace(found, result="differs")
            if is_shown
            else replace(found, result="differs", true=left, printed=right)
        )

    if not scope.limit:
        return at({})
    return min(
        map(along, directions(question, scope.limit)), key=lambda each: get_args(Likeness).index(each.result)
    )


def _in_limit(question: Question, seen: list[PointComparison]) -> PointComparison:
    far, results = seen[-1], {each.result for each in seen[-3:]}
    if results == {"absent"}:
        return far
    if not results <= {"same", "differs"}:
        return replace(far, result="doubtful", reason=f"{NO_PROOF_OF_LIMIT} {far.reason}")
    with ctx.workprec(far.at.bits + GUARD_BITS):
        valued = (entries(each.at, question) for each in seen if each.result in ("same", "differs"))
        for along in zip(*valued, strict=True):
            index, true, printed = along[-1]
            if (limits := limits_of([(true, printed) for _, true, printed in along])) is None:
                return replace(far, result="doubtful", reason=_UNSETTLED)
            if not limits.difference.contains(0):
                return PointComparison("doubtful", far.point, far.at, NO_PROOF_OF_LIMIT, true, printed, index)
    return replace(far, result="same")


def _compare_at(
    question: Question, point: Point, setting: dict[str, Any], route: str, digits: int
) -> PointComparison:
    for bits in precisions(digits):
        at = AtPoint(question, setting, route, bits, watch=True)
        try:
            with ctx.workprec(bits + GUARD_BITS):
                choice = at.choose_minimiser(*question.sides)
                found = _missing(question, point, at) or _judge(question, point, at, digits)
                found = replace(found, reason=found.reason or choice)
                if found.result == "differs" and MATCHES_BAYES in at.doubts:
                    return replace(found, result="doubtful", reason=MATCHES_BAYES)
        except NotUnique as failure:
            found = PointComparison("ambiguous", point, at, str(failure))
        except Unresolved as failure:
            found = PointComparison("unresolved", point, at, str(failure))
        if found.result != "unresolved":
            break
    if found.result not in ("differs", "undefined"):
        return found
    if not at.is_excused and (doubt := at.doubt_of_scope()):
        return replace(found, result="doubtful", reason=doubt)
    if (constant := at.constant_rule()) or at.is_excused:
        reason = " ".join(dict.fromkeys(filter(None, [constant, found.reason.replace(constant, "").strip()])))
        return replace(found, result="absent" if at.is_excused else "undefined", reason=reason)
    return found


def _missing(question: Question, point: Point, at: AtPoint) -> PointComparison | None:
    values: list[Any] = []
    reasons, obstacle = [], None
    for side in question.sides:
        values.append(None)
        try:
            values[-1] = at.evaluate(side)
        except Absent as failure:
            reasons.append(str(failure))
        except Unresolved as failure:
            obstacle = failure
    # A formula that is certainly complex is so whether or not the truth is within reach.
    if obstacle is not None and (not reasons or question.quantity is None or values[1] is not None):
        raise obstacle
    if not reasons:
        return None
    if question.quantity is not None and values[1] is not None:
        reason = f"{question.claim.quantity} does not exist, though the formula has a value. {reasons[0]}"
    else:
        reason = reasons[0]
    # Of a matrix, the first entry is shown.
    true, printed = (value[0, 0] if isinstance(value, arb_mat) else value for value in values)
    index = next(((0, 0)[: 1 + (value.ncols() > 1)] for value in values if isinstance(value, arb_mat)), ())
    return PointComparison("undefined", point, at, reason, true, printed, index)


def _judge(question: Question, point: Point, at: AtPoint, digits: int) -> PointComparison:
    pairs, resolution = entries(at, question), arb(2) ** -int(digits * BITS_PER_DIGIT)
    # Quadrature's radii are estimates, so it must also see the difference within the digits that were asked
    # for.
    slack = resolution if at.route == "quadrature" else 0
    for index, true, printed in pairs:
        if not (true.is_finite() and printed.is_finite()):
            if true == printed and not names_infinity(*question.sides):
                return PointComparison("doubtful", point, at, BOTH_INFINITE, true, printed, index)
            return PointComparison(
                "same" if true == printed else "differs", point, at, "", true, printed, index
            )
        if abs(true - printed) > abs(true) * slack:
            return PointComparison("differs", point, at, "", true, printed, index)
    if not pairs:
        return PointComparison("same", point, at)
    largest = max(pairs, key=lambda pair: abs(pair[1]).mid())
    # Entries that are 0 are held to the size of the others, or of the terms that cancelled.
    floor = at.largest_term if largest[1].contains(0) else abs(largest[1])
    for _, true, printed in pairs:
        known = [abs(side) for side in (true, printed) if not side.contains(0)]
        gap, size = (true - printed).abs_upper(), known[0] if known else floor
        if not gap <= size * resolution * 8:
            return PointComparison(
                "unresolved", point, at, "The two sides could not be had to enough digits."
            )
    return PointComparison("same", point, at, "", largest[1], largest[2], largest[0])
