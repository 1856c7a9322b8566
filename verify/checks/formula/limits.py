"""The two sides of an identity in a limit, read off two distant points."""

from collections.abc import Iterator
from dataclasses import replace

import sympy
from flint import arb, ctx

from derivations.errors import Refusal
from numerics.precise.theory import GUARD_BITS
from verify.checks.formula.comparison import PointComparison, compare_at, entries
from verify.language.layouts import setting_at
from verify.language.points import Point
from verify.language.question import Question
from verify.language.scope import Scope

# The first pair that can be computed is used; a minimiser is out of reach for a very large or small Δ.
DISTANCES = ((10**30, 10**60), (10**3, 10**6), (30, 60))
# A difference tends to 0 if it has shrunk by this much to below that; it has settled if it moved this little.
SHRINKS, VANISHED, SETTLED = 1e-5, 1e-25, 1e-6


def approaches(scope: Scope, distance: int = DISTANCES[0][0]) -> Iterator[Point]:
    """The limit's variables, that far out or within its reciprocal of their targets, from above and below."""
    far = sympy.Integer(distance)
    for side in (1, -1)[: 1 + any(target.is_finite for target in scope.limit.values())]:
        yield {key: t + side / far if t.is_finite else far * sympy.sign(t) for key, t in scope.limit.items()}


def compare(question: Question, scope: Scope, point: Point, route: str, digits: int) -> PointComparison:
    """At a point of the scope, and in the scope's limit if it has one."""

    def at(end: Point) -> PointComparison:
        return compare_at(question, point, setting_at(scope, point | end), route, digits)

    if not scope.limit:
        return at({})
    for distances in DISTANCES:
        results, refusal = [], None
        for near, far in zip(*(approaches(scope, distance) for distance in distances), strict=True):
            try:
                results.append(_trend(question, at(near), at(far)))
            except Refusal as outside:
                # A limit at the end of a range has only one side.
                refusal = outside
        if not results:
            raise refusal or Refusal("The limit cannot be approached.")
        found = next((result for result in results if result.result != "same"), results[0])
        if found.result != "unresolved" or found.true is not None:
            break
    return found


def _trend(question: Question, near: PointComparison, far: PointComparison) -> PointComparison:
    if far.result != "differs" or near.result != "differs":
        if near.result in ("differs", far.result):
            return far
        return replace(far, result="unresolved", reason=near.reason or far.reason or "The difference grows.")
    with ctx.workprec(far.at.bits + GUARD_BITS):
        vanishes = True
        for (_, a, b), (index, true, printed) in zip(
            *(entries(c.at, question) for c in (near, far)), strict=True
        ):
            before, after = a - b, true - printed
            if abs(after - before) < abs(after) * SETTLED:
                return replace(far, true=true, printed=printed, index=index)
            vanishes &= not abs(after) > (abs(before) * SHRINKS).min(abs(printed).max(arb(1)) * VANISHED)
    if vanishes:
        return replace(far, result="same")
    return replace(far, result="unresolved", reason="The difference neither vanishes nor settles.")
