"""The examination of a statement: which points and lines of its scope are searched, and which proved."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, product

import sympy

from derivations.errors import Refusal
from derivations.interval import Interval
from derivations.scalar import decimal_text
from derivations.settings import symbol
from numerics.ranges.taylor import NotCovered
from verify.checks.proof.field import NoProof
from verify.checks.proof.prove import Proof, prove
from verify.checks.statement.cover import Cover
from verify.checks.statement.gaps import Gap
from verify.checks.statement.holding import holding_ranges
from verify.checks.statement.line import MAX_READINGS, Line
from verify.checks.statement.reading import FURTHEST_DELTA, Reader, Reading
from verify.checks.statement.valley import follow_valley
from verify.language.decimals import fraction, middle, rational_hull, shortest
from verify.language.forms import Statement
from verify.language.landmarks import landmarks, minimiser_points, special_points
from verify.language.layouts import is_extreme
from verify.language.points import (
    Point,
    base_point,
    combinations,
    corners,
    further_points,
    ladder,
    points,
    whole_range,
)
from verify.language.question import Question
from verify.language.scope import Scope, scope_of

# With more lines than this, only those through the worst points are searched.
MAX_LINES = 24
# A bounded range of p with no more values than this is tested at each.
MAX_DIMENSIONS_LISTED = 60
GRID_POINTS = 16
# A margin may close at a point or two. With more ties, or mostly gaps below this share, no proof is tried.
MAX_TIES, LEAST_ENCLOSED_GAP = 2, 1e-15
# Beside a β* that is rounded to 20 digits or more, a gap below this may be 0.
CLOSED_GAP = 1e-18
DESCENT_ROUNDS = 2
FAR_OFFSETS = (Fraction(1, 10**6), Fraction(FURTHEST_DELTA), Fraction(10**3), Fraction(10**6))
# An unbounded interval is enclosed this far from its finite end, or from 0.
ENCLOSED_REACH = 6
# It cannot be proved whole, so no boxes are spent next to an open end, where the theory is often singular.
ENCLOSED_CLEARANCE = Fraction(1, 2)


def statement_scope(question: Question) -> Scope:
    """With a short range of p as a list."""
    scope = scope_of(question)
    intervals, lists = dict(scope.intervals), dict(scope.lists)
    if "p" in intervals and intervals["p"].upper - intervals["p"].lower <= MAX_DIMENSIONS_LISTED:
        interval = intervals.pop("p")
        whole = range(int(ladder("p", interval)[0]), int(whole_range(interval).upper) + 1)
        lists["p"] = tuple(map(sympy.Integer, whole))
    return replace(scope, intervals=intervals, lists=lists)


class Survey:
    """`lines` are those that were searched. With `is_whole`, they make up the scope.

    `proof` is that of the algebra, and `no_proof` what stopped it.
    """

    def __init__(self, statement: Statement, scope: Scope, route: str) -> None:
        self.statement, self.scope, self.reader = statement, scope, Reader(statement, scope, route)
        self.cover, self.lines = Cover(self.reader), list[Line]()
        starts = [base_point(scope) | listed for listed in combinations(scope.lists)]
        self.is_whole = (
            not scope.general and len(scope.intervals) * len(starts) <= MAX_LINES and len(scope.intervals) < 2
        )
        self.contradiction = self.suspicion = ""
        self.proof: Proof | None = None
        self.no_proof: NoProof | None = None
        for start in starts:
            self.reader(start)
        # Taylor models reach the derived quantities, of which the algebra knows few signs.
        encloses_first = (
            self.is_whole and self.is_bounded and any(atom.is_derived for atom in statement.atoms)
        )
        if scope.is_range and (scope.limit or not encloses_first):
            self._prove()
        if self.is_whole:
            for start, key in product(starts, scope.intervals):
                self._examine(start, key)
        elif self.proof is not None:
            self._read_all(points(scope))
        else:
            self._explore()
        is_open = any(r.truth is None or self.rests_on_tie(r) for r in self.readings)
        was_refuted = self.is_whole and self.counterexample is not None
        if is_open or not self.is_enclosed:
            self._prove()
        if self.proof is None and self.counterexample is None and not self.is_enclosed:
            self._read_all(special_points(statement.question, scope))
        if (failure := self.counterexample) is not None and not was_refuted:
            # The lines through it show where the statement does hold.
            self.lines = []
            for start, key in product(starts if self.is_whole else [failure.point], scope.intervals):
                self._examine(start, key)

    def _prove(self) -> None:
        if self.proof or self.no_proof or self.counterexample:
            return
        try:
            if self.reader.route != "symbolic":
                raise NoProof("the symbolic route was not run")
            self.proof = prove(self.statement.question, self.scope, self.statement.atoms, self.statement.tree)
        except NoProof as stopped:
            self.no_proof = stopped
            self._read_all(stopped.places)

    def _read_all(self, places: Iterable[Point]) -> None:
        for point in places:
            # An extreme vector or matrix may be past a limit of size.
            with suppress(*[Refusal] * is_extreme(point)):
                self.reader(point)

    @property
    def is_bounded(self) -> bool:
        return all(each.lower.is_finite and each.upper.is_finite for each in self.scope.intervals.values())

    @property
    def is_enclosed(self) -> bool:
        """Whether its points and its lines' enclosures leave nothing of the scope out."""
        is_covered = self.is_whole and all(is_proved_on(line, line.interval) for line in self.lines)
        if self.scope.is_range:
            return is_covered and not self.scope.limit and not self.cover.doubts
        return self.reader.trusts_ties or not any(map(self.rests_on_tie, self.readings))

    @property
    def readings(self) -> list[Reading]:
        return list(self.reader.readings.values())

    @property
    def is_exhausted(self) -> bool:
        return len(self.reader.readings) >= MAX_READINGS and bool(self.lines)

    @property
    def counterexample(self) -> Reading | None:
        """The simplest: one whose sides differ if there is one, with the fewest digits, and the first."""
        failures = [reading for reading in self.readings if reading.truth is False]
        return min(
            failures,
            key=lambda r: (
                any(gap.sign == 0 for gap, truth in zip(r.gaps, r.truths, strict=True) if not truth),
                is_extreme(r.point),
                _digits(r.point),
            ),
            default=None,
        )

    def rests_on_tie(self, reading: Reading) -> bool:
        certain = (
            None if gap.is_tie else truth for gap, truth in zip(reading.gaps, reading.truths, strict=True)
        )
        return self.statement.truth(certain) is None

    def nearest(self, index: int) -> Reading | None:
        """Where an atom's gap is least."""
        sized = [r for r in self.readings if r.gaps[index].size is not None and r.truths[index]]
        return min(
            sized,
            key=lambda r: (
                float(abs(r.gaps[index].size).log().mid()) if r.gaps[index].sign else -math.inf,
                r.gaps[index].log_ratio,
            ),
            default=None,
        )

    def _explore(self) -> None:
        """Points all over the scope, and then a descent, one variable at a time, from the worst of them."""
        scope = self.scope
        self._read_all([*points(scope, self._landmarks()), *corners(scope)])
        if self.counterexample is None:
            self._read_all(further_points(scope))
            for point in minimiser_points(self.statement.question, scope, self.reader.route):
                self._read_beside_minimiser(point)
        for _, key in product(range(DESCENT_ROUNDS), scope.intervals):
            if self.counterexample is None:
                nearest = filter(None, map(self.nearest, range(len(self.statement.atoms))))
                for point in (base_point(scope), *(reading.point for reading in nearest)):
                    self._examine(point, key)
        for index in range(len(self.statement.atoms)):
            if self.counterexample is None and (start := self.nearest(index)) and start.gaps[index].sign:
                follow_valley(self.reader, start, index)

    def _read_beside_minimiser(self, point: Point) -> None:
        """β* is rounded there, so a gap that has all but closed may be 0 at β* itself."""
        reading = self.reader(point)
        for index, gap in enumerate(reading.gaps):
            if reading.truths[index] is None or (gap.size is not None and abs(gap.size) < CLOSED_GAP):
                reading = self.reader.amend(reading, index, Gap(0))
        if reading.truth is False:
            self.suspicion = "Its sides seem to meet where β is β*, which no point of the search is exactly."

    def _examine(self, through: Point, key: str) -> None:
        if any(line.key == key and line.through | {key: 0} == through | {key: 0} for line in self.lines):
            return
        self.lines.append(line := Line(self.reader, through, key))
        mates = [r.point[key] for r in self.readings if r.point | {key: 0} == through | {key: 0}]
        line.read_all([through[key], *ladder(key, line.interval), *mates])
        if self.proof is not None:
            line.seek_least_margin()
            return
        if all(reading.truth for reading in line.readings.values()):
            self._enclose(line, line.interval)
            if is_proved_on(line, line.interval):
                line.search()
                return
        line.read_all(self._further_values(line))
        line.search()
        if any(reading.truth is False for reading in line.readings.values()) or not line.proved:
            for interval in holding_ranges(line):
                self._enclose(line, interval)
            line.search()

    def _further_values(self, line: Line) -> Iterator[Fraction | sympy.Expr]:
        lower, upper = _bounded_part(line.interval)
        grid = [lower + (upper - lower) * Fraction(i, GRID_POINTS) for i in range(GRID_POINTS + 1)]
        outside = [(a, b) for a, b in pairwise(sorted(line.readings)) if a < lower or b > upper]
        yield from (middle(a, b) for a, b in (*pairwise(grid), *outside) if not line.is_proved(a, b))
        for mark in self._landmarks():
            yield from (mark, mark * 2, mark / 2)
        for end, side, offset in product((line.interval.lower, line.interval.upper), (1, -1), FAR_OFFSETS):
            yield (end if end.is_finite else 0) + side * sympy.Rational(offset)

    def _landmarks(self) -> list[sympy.Expr]:
        """The numbers in the statement, at which it may change its form or have a narrow feature."""
        nodes = list(self.statement.question.nodes())
        return landmarks([*nodes[:1], *(node for node in nodes if node.kind == "number")])

    def _enclose(self, line: Line, interval: Interval) -> None:
        line.why_unproved = line.why_unproved or self._obstacle(line)
        if line.why_unproved or interval.lower == interval.upper:
            return
        lower, upper = _bounded_part(interval)
        if interval.upper.is_infinite and interval.lower.is_finite and not interval.has_lower:
            lower += ENCLOSED_CLEARANCE
        if line.is_proved(lower, upper):
            return
        try:
            stretches = self.cover(line.through, line.key, lower, upper)
        except NotCovered as missing:
            line.why_unproved = f"there are no enclosures of {missing}"
            return
        for start, stop, truth in stretches:
            line.proved += [(start, stop)] if truth else []
            if not truth:
                line.read_all([shortest(start, stop), middle(start, stop)])
            sure = {
                x: r
                for x, r in line.readings.items()
                if not (r.doubts or r.is_excused or self.rests_on_tie(r))
            }
            opposed = [x for x, r in sure.items() if start < x < stop and {r.truth, truth} == {True, False}]
            if opposed and not any(atom.kind == "trend" for atom in self.statement.atoms):
                where = f"{symbol(line.key)} = {float(opposed[0]):g}"
                self.contradiction = f"An enclosure contradicts the value at {where}."

    def _is_close(self, reading: Reading) -> bool:
        clear = [
            None
            if gap.sign
            and atom.kind != "trend"
            and gap.left is not None
            and abs(gap.size) < abs(gap.left) * LEAST_ENCLOSED_GAP
            else truth
            for atom, gap, truth in zip(self.statement.atoms, reading.gaps, reading.truths, strict=True)
        ]
        return self.statement.truth(clear) is None

    def _obstacle(self, line: Line) -> str:
        ties = sum(self.rests_on_tie(reading) for reading in line.readings.values() if reading.truth)
        close_calls = sum(self._is_close(reading) for reading in line.readings.values())
        reasons = {
            "the symbolic route was not run": self.reader.route != "symbolic",
            "it is about a limit": bool(self.scope.limit),
            "the scope has more than one dimension": len(self.scope.intervals) > 1
            or bool(self.scope.general),
            "the scope has too many settings to enclose": not self.is_whole,
            "p has too many values to test each": line.key == "p",
            "the means are given apart from Δ": line.key == "delta"
            and bool({"covariance", "beta"} & line.through.keys()),
            "no enclosure can show that two sides are equal": ties > MAX_TIES,
            "its margin is too small for the enclosures": close_calls > len(line.readings) / 2,
        }
        return next((reason for reason, applies in reasons.items() if applies), "")


def is_proved_on(line: Line, interval: Interval) -> bool:
    is_bounded = interval.lower.is_finite and interval.upper.is_finite
    return bool(is_bounded) and line.is_proved(*_bounded_part(interval))


def _bounded_part(interval: Interval) -> tuple[Fraction, Fraction]:
    """All of a bounded interval, with irrational ends rounded outwards."""
    lower, upper = interval.lower, interval.upper
    if lower.is_infinite:
        lower = (upper if upper.is_finite else sympy.S.Zero) - ENCLOSED_REACH
    if upper.is_infinite:
        upper = (interval.lower if interval.lower.is_finite else sympy.S.Zero) + ENCLOSED_REACH
    hull = rational_hull(Interval(lower, upper))
    return fraction(hull.lower), fraction(hull.upper)


def _digits(point: Point) -> int:
    """Roughly how long the point is to write; short values are all alike."""
    values = [value for value in point.values() if isinstance(value, sympy.Rational)]
    return sum(max(4, len(decimal_text(abs(value)))) for value in values)
