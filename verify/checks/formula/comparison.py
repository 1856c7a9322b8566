"""The two sides of an identity at one point. They are told apart by their balls, never by a tolerance."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from flint import arb, arb_mat, ctx

from derivations.errors import Absent, Undefined, Unresolved
from derivations.method import Method
from numerics.precise.balls import BITS_PER_DIGIT
from numerics.precise.limit_theory import precisions
from numerics.precise.minimiser import ConstantRule
from numerics.precise.theory import GUARD_BITS
from verify.language.interpreter import ShapeError
from verify.language.layouts import setting_at
from verify.language.limits import CANCELLED_DIGITS, approaches, limits_of
from verify.language.numeric import AtPoint
from verify.language.points import Point
from verify.language.question import Question
from verify.language.scope import Scope

Likeness = Literal["same", "differs", "undefined", "absent", "unresolved"]


@dataclass(frozen=True)
class PointComparison:
    """`undefined`: a side has no value, or the rule no slope. `absent`: the claim is about nothing here.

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
    left = right * 0 if isinstance(left, arb) and left.is_zero() else left
    right = left * 0 if isinstance(right, arb) and right.is_zero() else right
    if at.shape(left) != at.shape(right):
        raise ShapeError(f"One side is {at.describe(left)}, and the other {at.describe(right)}.")
    assert isinstance(left, arb_mat)
    indices = [(i, j) for i in range(left.nrows()) for j in range(left.ncols())]
    return [(index[: 1 + (left.ncols() > 1)], left[index], right[index]) for index in indices]


def compare(question: Question, scope: Scope, point: Point, route: str, digits: int) -> PointComparison:
    """At a point of the scope, and in the scope's limit if it has one."""

    def at(end: Point) -> PointComparison:
        spare = CANCELLED_DIGITS if end else 0
        return _compare_at(question, point, setting_at(scope, point | end), route, digits + spare)

    if not scope.limit:
        return at({})
    found = [
        _in_limit(question, each) for each in approaches(scope.limit, at, lambda c: c.result != "unresolved")
    ]
    return next((each for each in found if each.result != "same"), found[0])


def _in_limit(question: Question, approach: list[PointComparison]) -> PointComparison:
    far, unsettled = approach[-1], "The difference neither vanishes nor settles."
    if far.result == "unresolved" or {each.result for each in approach[-3:]} in ({"absent"}, {"undefined"}):
        return far
    if any(each.result not in ("same", "differs") for each in approach[-3:]):
        return replace(far, result="unresolved", reason=unsettled)
    with ctx.workprec(far.at.bits + GUARD_BITS):
        valued = (entries(each.at, question) for each in approach if each.result in ("same", "differs"))
        for along in zip(*valued, strict=True):
            if (limits := limits_of([(true, printed) for _, true, printed in along])) is None:
                return replace(far, result="unresolved", reason=unsettled)
            if not limits.difference.contains(0):
                return replace(
                    far, result="differs", true=along[-1][1], printed=along[-1][2], index=along[-1][0]
                )
    return replace(far, result="same")


def _compare_at(
    question: Question, point: Point, setting: dict[str, Any], route: str, digits: int
) -> PointComparison:
    for bits in precisions(digits):
        at = AtPoint(question, setting, route, bits, watch=True)
        try:
            with ctx.workprec(bits + GUARD_BITS):
                found = _missing(question, point, at) or _judge(question, point, at, digits)
        except Unresolved as failure:
            found = PointComparison("unresolved", point, at, str(failure))
        if found.result != "unresolved":
            break
    if found.result == "differs" and (constant := constant_rule(at)):
        return replace(found, result="undefined", reason=constant)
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
    constant = constant_rule(at)
    # An equation for a slope's thresholds says nothing where there is no slope.
    is_absent = bool(constant) if question.quantity is None else len(reasons) == 2
    if is_absent:
        return PointComparison("absent", point, at, constant or reasons[0])
    if question.quantity is not None and values[1] is not None:
        reason = f"{question.claim.quantity} does not exist, though the formula has a value. {reasons[0]}"
    else:
        reason = " ".join(dict.fromkeys(filter(None, [constant, reasons[0]])))
    # Of a matrix, the first entry is shown.
    true, printed = (value[0, 0] if isinstance(value, arb_mat) else value for value in values)
    index = next(((0, 0)[: 1 + (value.ncols() > 1)] for value in values if isinstance(value, arb_mat)), ())
    return PointComparison("undefined", point, at, reason, true, printed, index)


def constant_rule(at: AtPoint) -> str:
    """Why a rule that was used has no slope, if one has none."""
    for theory in at.theories:
        try:
            if all(entry.is_zero() for entry in theory.get("beta").entries()[1:]):
                if isinstance(theory.rule, Method):
                    return (
                        f"There the {theory.rule} rule is constant: it names the larger class whatever x is."
                    )
                theory.get("H")
        except ConstantRule as constant:
            return str(constant)
        except (Undefined, ZeroDivisionError):
            continue
    return ""


def _judge(question: Question, point: Point, at: AtPoint, digits: int) -> PointComparison:
    pairs, resolution = entries(at, question), arb(2) ** -int(digits * BITS_PER_DIGIT)
    # Quadrature's radii are estimates, so it must also see the difference within the digits that were asked
    # for.
    slack = resolution if at.route == "quadrature" else 0
    for index, true, printed in pairs:
        if not (true.is_finite() and printed.is_finite()):
            return PointComparison(
                "same" if true == printed else "differs", point, at, "", true, printed, index
            )
        if abs(true - printed) > abs(true) * slack:
            return PointComparison("differs", point, at, "", true, printed, index)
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
