"""A statement's truth at a point of its scope, at a precision that rises until each comparison is told."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cmp_to_key, partial
from itertools import product
from typing import Any

import sympy
from flint import arb, ctx

from derivations.errors import Refusal
from derivations.interval import order
from derivations.settings import symbol
from numerics.precise.balls import BITS_PER_DIGIT
from numerics.precise.route import route_named
from numerics.precise.theory import GUARD_BITS, MATCHES_BAYES
from verify.checks.proof.field import NoProof
from verify.checks.proof.prove import exact_limits, is_proved
from verify.checks.proof.signs import ZERO
from verify.checks.statement.across import gap_between, is_continuous
from verify.checks.statement.gaps import Gap, extrapolated, measure, of_limits
from verify.checks.statement.signals import Key, Watchful, side_signals
from verify.language.forms import Atom, Statement, Truth, has_choice
from verify.language.layouts import setting_at
from verify.language.limits import Direction, approach, directions
from verify.language.numeric import AtPoint
from verify.language.points import Point, base_point
from verify.language.scope import Scope
from verify.language.ties import bits_for_equality, trusts_tie

FIRST_BITS, TIE_BITS = 56, 256
TIE_DIGITS = int(TIE_BITS / BITS_PER_DIGIT)
# Sides whose balls are wider than this share of their size overlap without being a tie.
SHARP_TIE = 2.0 ** (40 - TIE_BITS)
# The exact limit is sought at this many points, even where the way to it looks right.
EXACT_LIMITS = 3
# A trend is tested over this share of the variable's size. Its two values are a real pair, not a derivative.
TREND_STEP, LOCAL_STEP = sympy.Rational(1, 10**8), sympy.Rational(1, 10**32)
# A gap that has been this small beside its sides may fade below any precision without closing.
FADING_GAP = 2.0**-30
NUDGE = sympy.Rational(1, 1000)
# Beyond this distance errors are below 1e-500, and minimisers slow to find.
FURTHEST_DELTA = 100


_Made = dict[tuple[str, int], Watchful]
"""The evaluations that one reading has made, by point and precision."""


@dataclass(frozen=True, eq=False)
class Reading:
    """`branches` records which way each choice in its formulas went. `assume_slope` excuses some points."""

    point: Point
    gaps: tuple[Gap, ...]
    truths: tuple[Truth, ...]
    truth: Truth
    branches: frozenset[tuple[int, bool]] = frozenset()
    signals: dict[Key, arb] = field(default_factory=dict)
    is_excused: bool = False

    @property
    def doubts(self) -> frozenset[str]:
        return frozenset().union(*(gap.doubts for gap in self.gaps))

    @property
    def reason(self) -> str:
        return next((gap.reason for gap in self.gaps if gap.sign is None and gap.reason), "")


def _too_blurred(atom: Atom) -> Gap:
    return Gap(None, reason=f"The sides of {atom.text} could not be had to enough digits.")


class Reader:
    """`readings` holds every point that was read, in order."""

    def __init__(self, statement: Statement, scope: Scope, route: str) -> None:
        self.statement, self.scope, self.route = statement, scope, route
        self.readings: dict[str, Reading] = {}
        self._is_proved_throughout = cache(partial(is_proved, statement.question, scope))
        self.trusts_ties = True
        self._fades: set[int] = set()
        self._ties_deeply: set[int] = set()
        for atom in statement.atoms:
            if atom.variable and atom.variable not in {*scope.intervals, *scope.lists}:
                raise Refusal(
                    f"{atom.text} needs {symbol(atom.variable)} to range. Give it a range in `over`."
                )

    def __call__(self, point: Point) -> Reading:
        key = repr(sorted(point.items()))
        if key not in self.readings:
            self.readings[key] = self._read(point)
        return self.readings[key]

    def amend(self, reading: Reading, index: int, gap: Gap) -> Reading:
        """With a gap that continuity implies next to the point, or puts in doubt."""
        gaps = (*reading.gaps[:index], gap, *reading.gaps[index + 1 :])
        truths = tuple(gap.truth(atom) for gap, atom in zip(gaps, self.statement.atoms, strict=True))
        return replace(reading, gaps=gaps, truths=truths, truth=self.statement.truth(truths))

    def is_continuous(self, atom: Atom, first: Point, second: Point) -> bool:
        """Between two points that are very near. A limit, or a trend, may jump unseen."""
        return atom.kind != "trend" and not self.scope.limit and is_continuous(atom, *self._at(first, second))

    def gap_between(self, atom: Atom, first: Point, second: Point) -> Gap:
        if atom.kind == "trend" or self.scope.limit:
            return Gap(None)
        with ctx.workprec(TIE_BITS + GUARD_BITS):
            return gap_between(atom, *self._at(first, second))

    def _at(self, *points: Point) -> list[AtPoint]:
        return [
            AtPoint(self.statement.question, setting_at(self.scope, point), self.route, TIE_BITS)
            for point in points
        ]

    def record(self, reading: Reading) -> None:
        self.readings[repr(sorted(reading.point.items()))] = reading

    def _read(self, point: Point) -> Reading:
        made: _Made = {}
        atoms = self.statement.atoms
        if self.scope.limit:
            gaps = self._in_limits(point, made)
        else:
            gaps = tuple(self._settle(index, point, made) for index in range(len(atoms)))
        first = made.get((repr(point), FIRST_BITS))
        # On the way to a limit, the furthest point is read first.
        deciding = list(made.values())[: 1 if self.scope.limit else None]
        if is_excused := bool((first or deciding[0]).is_excused if deciding else False):
            gaps = tuple(Gap(max(atom.accepted)) for atom in atoms)
        elif self.scope.assumes_slope:
            gaps = tuple(
                self._beside_excused(atom, gap, point, made) for atom, gap in zip(atoms, gaps, strict=True)
            )
        is_false = self.statement.truth(map(Gap.truth, gaps, atoms)) is False
        doubts = (at.doubt_of_scope() for at in deciding if is_false and not at.is_excused)
        if doubt := next(filter(None, doubts), ""):
            gaps = (Gap(None, reason=doubt),) * len(atoms)
        elif is_false:
            gaps = self._locally(gaps, point)
            gaps = tuple(self._beyond_doubt(atom, gap, point) for atom, gap in zip(atoms, gaps, strict=True))
        truths = tuple(map(Gap.truth, gaps, atoms))
        signals = first.signals if first else {}
        for index, gap in enumerate(gaps):
            signals |= side_signals(index, gap.size, gap.left, gap.right)
        branches = frozenset(first.branches if first else ())
        return Reading(point, gaps, truths, self.statement.truth(truths), branches, signals, is_excused)

    def _beside_excused(self, atom: Atom, gap: Gap, point: Point, made: _Made) -> Gap:
        """A trend says nothing of a step out of the scope. In a list it would have to skip that value."""
        ends = (made.get((repr(end), FIRST_BITS)) for end in self.pair(atom, point))
        if not any(at and at.is_excused for at in ends):
            return gap
        if atom.variable in self.scope.lists or atom.variable == "p":
            return Gap(None, reason=f"{atom.text} steps to a value at which the rule is constant.")
        return Gap(max(atom.accepted))

    def _locally(self, gaps: tuple[Gap, ...], point: Point) -> tuple[Gap, ...]:
        """Beside an `or`, or in `somewhere`, a trend is claimed at single points, which a step may pass.

        It fails at some point of a tiny stretch across which it is continuous and moves the wrong way. That
        refutes the statement if the other parts are false all along the stretch.
        """
        statement, found = self.statement, list(gaps)
        for index, (atom, gap) in enumerate(zip(statement.atoms, gaps, strict=True)):
            is_local = has_choice(statement.tree) or statement.is_existential
            if not (is_local and atom.variable) or gap.truth(atom) is not False:
                continue
            if atom.variable not in self.scope.intervals.keys() - {"p"}:
                if has_choice(statement.tree) and self.pair(atom, point)[0] == point:
                    found[index] = Gap(None, reason=f"{atom.text} has no next value to compare with.")
                continue
            steps = [side * LOCAL_STEP for side in (1, -1)]
            near = [self._gap(atom, point, TIE_BITS, {}, step) for step in steps]
            ends = self.pair(atom, point, steps[0])[0], self.pair(atom, point, steps[1])[1]
            is_absent = all(each.is_absent for each in (*near, self._gap(atom, point, TIE_BITS, {}, 0)))
            if all(each.truth(atom) for each in near):
                found[index] = near[0]
            elif not (gap.is_tie or is_absent) and not (
                all(not each.is_tie and each.truth(atom) is False for each in near)
                and self._fails_across(atom, ends)
            ):
                found[index] = Gap(None, reason=f"{atom.text} may change at the point, or very near it.")
        return tuple(found)

    def _fails_across(self, trend: Atom, ends: tuple[Point, Point]) -> bool:
        if not self.is_continuous(replace(trend, kind="order"), *ends):
            return False
        truths = (atom is not trend and self._truth_across(atom, ends) for atom in self.statement.atoms)
        opposite = replace(
            trend,
            accepted=frozenset(-sign for sign in (-1, 0, 1) if sign not in trend.accepted),
            direction=-trend.direction,
        )
        return self.statement.truth(truths) is False or self._is_proved_throughout(opposite)

    def _truth_across(self, atom: Atom, ends: tuple[Point, Point]) -> Truth:
        """Another trend is taken to fail all along only if its slope is the same at every scale."""
        if atom.kind != "trend":
            return self.gap_between(atom, *ends).truth(atom)
        steps = product(ends, (TREND_STEP, -TREND_STEP, LOCAL_STEP, -LOCAL_STEP))
        gaps = [(self._gap(atom, end, TIE_BITS, {}, step), abs(step)) for end, step in steps]
        if not all(gap.sign and gap.truth(atom) is False for gap, _ in gaps):
            return None
        slopes = [abs(float(gap.size / gaps[0][0].size)) / float(step) for gap, step in gaps]
        return False if max(slopes) < 2 * min(slopes) else None

    def _beyond_doubt(self, atom: Atom, gap: Gap, point: Point) -> Gap:
        """What is equal only to the working precision refutes nothing, unless it is proved equal."""
        if gap.truth(atom) is False and gap.is_tie:
            equal = replace(atom, accepted=ZERO)
            if self.route == "symbolic" and (
                self._is_proved_throughout(equal)
                if atom.kind == "trend"
                else is_proved(self.statement.question, self.scope.at(point), equal)
            ):
                return replace(gap, size=arb(0))
            return replace(
                gap,
                sign=None,
                reason=f"The sides of {atom.text} agree to {TIE_DIGITS} digits, and are not proved equal.",
            )
        if gap.truth(atom) is False and MATCHES_BAYES in gap.doubts:
            return Gap(None, reason=MATCHES_BAYES)
        return gap

    def _settle(self, index: int, point: Point, made: _Made) -> Gap:
        atom = self.statement.atoms[index]
        gap = self._gap(atom, point, FIRST_BITS, made)
        # A doubt may be that a rule is consistent only to the working precision.
        is_doubtful = gap.doubts - {route_named(self.route).doubt(None)}
        if gap.is_tie or is_doubtful or (gap.sign is None and not gap.is_absent):
            rough, gap = gap, self._gap(atom, point, TIE_BITS, made)
            if atom.is_derived and rough.is_tie and gap.is_tie and 2 * gap.size.rad() > rough.size.rad():
                # More bits did not sharpen it, so it rests on an estimate, and a deeper look is wasted.
                return _too_blurred(atom)
        if gap.is_tie:
            gap = self._look_deeper(index, point, gap, made)
            if (
                gap.is_tie
                and index in self._fades
                and self._gap(atom, self._nudged(point), TIE_BITS, made).is_tie
            ):
                return Gap(None, reason=f"The sides of {atom.text} are too near to be told apart.")
        if gap.sign and gap.size is not None and abs(gap.size) < abs(gap.left) * FADING_GAP:
            self._fades.add(index)
        return gap

    def _in_limits(self, point: Point, made: _Made) -> tuple[Gap, ...]:
        """A claim must hold along every way to the limit, so its opposite in `somewhere` along only one."""
        statement = self.statement
        found = [
            tuple(self._in_limit(atom, point, way, made) for atom in statement.atoms)
            for way in directions(statement.question, self.scope.limit)
        ]
        truths = [statement.truth(map(Gap.truth, gaps, statement.atoms)) for gaps in found]
        truth = (max if statement.is_existential else min)(truths, key=(False, None, True).index)
        if statement.is_existential and truth is False and len(self.scope.limit) > 1:
            return (Gap(None, reason="A joint limit has more paths than can be followed."),) * len(
                statement.atoms
            )
        return found[truths.index(truth)]

    def _in_limit(self, atom: Atom, point: Point, direction: Direction, made: _Made) -> Gap:
        def gap_at(bits: int, end: Point) -> Gap:
            return self._gap(atom, point | end, bits, made)

        def is_told(gap: Gap) -> bool:
            return gap.sign is not None or gap.is_absent

        for bits in (FIRST_BITS, TIE_BITS):
            with ctx.workprec(bits + GUARD_BITS):
                gaps = approach(direction, partial(gap_at, bits), is_told)
                if (gap := extrapolated(atom, gaps)).sign:
                    break
        insists = len(self.readings) < EXACT_LIMITS or not self.scope.intervals or not gap.truth(atom)
        if insists and self.route == "symbolic" and atom.kind in ("order", "equality"):
            with suppress(NoProof), ctx.workprec(TIE_BITS):
                return of_limits(
                    atom, exact_limits(self.statement.question, self.scope, point, direction, atom)
                )
        return gap

    def _look_deeper(self, index: int, point: Point, tie: Gap, made: _Made) -> Gap:
        """Over a range, derived quantities that tie at every depth once are taken to tie elsewhere too."""
        atom, first = self.statement.atoms[index], made[repr(point), FIRST_BITS]
        is_trusted = self.route != "symbolic" or (self.scope.is_range and index in self._ties_deeply)
        if not (atom.is_derived and is_trusted):
            if (deep := self._gap(atom, point, first.most_bits, made)).sign:
                return deep
            self._ties_deeply.add(index)
            tie = deep if deep.is_tie else tie
        if not tie.size.rad() <= abs(tie.left).lower().max(first.largest_term) * SHARP_TIE:
            return _too_blurred(atom)
        reached = TIE_BITS if atom.is_derived and is_trusted else first.most_bits
        if self.scope.is_range:
            return tie
        if max(bits_for_equality(at) for at in made.values()) <= reached:
            self.trusts_ties &= all(map(trusts_tie, made.values()))
            return tie
        return replace(
            tie, sign=None, reason=f"The sides of {atom.text} may differ by less than can be computed."
        )

    def _nudged(self, point: Point) -> Point:
        base = base_point(self.scope)
        moved = {
            key: point[key] + (base[key] - point[key]) * NUDGE for key in self.scope.intervals.keys() - {"p"}
        }
        return point | moved

    def _gap(self, atom: Atom, point: Point, bits: int, made: _Made, step: Any = TREND_STEP) -> Gap:
        def at(place: Point) -> Watchful:
            if (key := (repr(place), bits)) not in made:
                setting = setting_at(self.scope, place)
                made[key] = Watchful(
                    self.statement.question,
                    setting,
                    self.route,
                    bits,
                    watch=bits == FIRST_BITS or not self.scope.is_range,
                )
            return made[key]

        larger, smaller = self.pair(atom, point, step)
        if (
            atom.is_derived
            and "delta" in {*self.scope.intervals, *self.scope.limit}
            and larger["delta"] > FURTHEST_DELTA
        ):
            return Gap(None, reason=f"Derived quantities are not tested beyond Δ = {FURTHEST_DELTA}.")
        with ctx.workprec(bits + GUARD_BITS):
            first, second = at(larger), at(smaller)
            gap = measure(atom, first, second)
            if self.route != "symbolic" and atom.is_derived:
                gap = gap.blurred(bits)
        return replace(gap, doubts=frozenset(first.doubts | second.doubts))

    def pair(self, atom: Atom, point: Point, share: Any = TREND_STEP) -> tuple[Point, Point]:
        """Where the atom's left and right sides are taken: the point, but for a trend."""
        if atom.kind != "trend":
            return point, point
        key, value = atom.variable, point[atom.variable]
        if key in self.scope.lists:
            values = sorted(set(self.scope.lists[key]), key=cmp_to_key(order))
            if len(values) < 2:
                raise Refusal(f"{atom.text} needs two or more values of {symbol(key)}.")
            place = min(values.index(value), len(values) - 2)
            return point | {key: values[place + 1]}, point | {key: values[place]}
        interval = self.scope.intervals[key]
        step = 1 if key == "p" else min(max(abs(value), NUDGE), interval.upper - interval.lower) * share
        other = value + step if value + step in interval else value - step
        return point | {key: max(value, other)}, point | {key: min(value, other)}
