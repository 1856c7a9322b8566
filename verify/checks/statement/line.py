"""The search along one variable: where a statement changes, and where it comes nearest to changing."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import sympy
from flint import arb

from verify.checks.statement.gaps import Gap
from verify.checks.statement.reading import Reader, Reading
from verify.checks.statement.signals import Key
from verify.language.decimals import fraction, middle, shortest
from verify.language.forms import Atom
from verify.language.points import Point

# A change is located to this share of the variable's size; to the finer one if a failure could hide in it.
RESOLUTION, FINE_RESOLUTION = Fraction(1, 10**9), Fraction(1, 10**24)
# Sizes below this count as this, or the search for a change at 0 would never end.
SMALLEST_SIZE = Fraction(1, 10**9)
# Only readings are counted, so that the search ends at the same place on every machine.
MAX_READINGS = 4000
# A dip has been found once its floor is level to this share of its height.
LEVEL_FLOOR = 1e-4
_TOO_NEAR = Gap(None, reason="It may fail between two points that are too near to look between.")


class Line:
    """The points that differ from `through` only in `key`."""

    def __init__(self, reader: Reader, through: Point, key: str) -> None:
        self.reader, self.through, self.key = reader, through, key
        self.interval, self.atoms = reader.scope.intervals[key], reader.statement.atoms
        self.readings: dict[Fraction, Reading] = {}
        self.proved: list[tuple[Fraction, Fraction]] = []
        self.why_unproved = ""
        self._searched: set[tuple[Key, Fraction]] = set()

    def read(self, value: Fraction | sympy.Expr) -> Reading:
        place = value if isinstance(value, Fraction) else fraction(value)
        if place not in self.readings:
            exact = sympy.Rational(value) if isinstance(value, Fraction) else value
            self.readings[place] = self.reader(self.through | {self.key: exact})
        return self.readings[place]

    def read_all(self, values: Iterable[Fraction | sympy.Expr]) -> None:
        for value in values:
            exact = sympy.Rational(value) if isinstance(value, Fraction) else value
            if exact in self.interval and (self.key != "p" or exact.is_Integer):
                self.read(value)

    @property
    def ordered(self) -> list[tuple[Fraction, Reading]]:
        return sorted(self.readings.items(), key=lambda item: item[0])

    def is_proved(self, lower: Fraction, upper: Fraction) -> bool:
        return any(start <= lower and upper <= stop for start, stop in self.proved)

    def search(self) -> None:
        """A dip may uncover a change, so changes are sought before and after."""
        self._look_around_ties()
        self._locate_changes()
        for key in dict.fromkeys(key for reading in self.readings.values() for key in reading.signals):
            places = sorted(self.readings)
            for lower, best, upper in zip(places, places[1:], places[2:], strict=False):
                is_settled = (key, best) in self._searched or (
                    key[0] != "gap" and self.is_proved(lower, upper)
                )
                if not is_settled and self._is_dip(key, lower, best, upper):
                    self._descend(key, lower, best, upper)
        self._locate_changes()
        self._look_around_ties()

    def seek_least_margin(self) -> None:
        """For a statement that is proved, so that a dip which seems to reach 0 casts no doubt."""
        places = sorted(self.readings)
        self.proved.append((places[0], places[-1]))
        self.search()

    def _inside(self, lower: Fraction, upper: Fraction, resolution: Fraction) -> Fraction | None:
        if len(self.reader.readings) >= MAX_READINGS:
            return None
        if self.key == "p":
            return Fraction((lower + upper) // 2) if upper - lower > 1 else None
        is_narrow = upper - lower <= max(abs(lower), abs(upper), SMALLEST_SIZE) * resolution
        return None if is_narrow else middle(lower, upper)

    def _look_around_ties(self) -> None:
        for place, reading in self.ordered:
            # Sides that tie without proof do meet, here or very near, if they change places around it.
            if reading.truth is None and any(
                gap.size is not None and gap.size.contains(0) for gap in reading.gaps
            ):
                step = max(abs(place), SMALLEST_SIZE) * FINE_RESOLUTION
                around = [self.through | {self.key: sympy.Rational(place + side * step)} for side in (-1, 1)]
                if self.key != "p" and all(map(self.reader.scope.holds, around)):
                    self._note_crossing(place, *map(self.reader, around))

    def _locate_changes(self) -> None:
        pending = list(pairwise(sorted(self.readings)))
        while pending:
            lower, upper = pending.pop()
            first, second = self.readings[lower], self.readings[upper]
            if None in (first.truth, second.truth) or self.is_proved(lower, upper):
                continue
            hides = self._may_hide_failure(first, second)
            if not (hides or first.truth != second.truth or self._differ(first, second)):
                continue
            # Where a branch changes, a slight jump against a trend shows only between very near points.
            may_jump = _branches_differ(first, second) and any(a.variable == self.key for a in self.atoms)
            place = self._inside(lower, upper, FINE_RESOLUTION if hides or may_jump else RESOLUTION)
            if place is None and self.key != "p" and len(self.reader.readings) < MAX_READINGS:
                # A threshold that is a short decimal is met exactly.
                place = shortest(lower, upper)
            if place is not None and lower < place < upper:
                self.read(place)
                pending += [(lower, place), (place, upper)]
            elif hides and self.key != "p" and self._holds_at_simplest(lower, upper):
                self._note_crossing(lower, first, second)
            else:
                self._note_jump(lower, first, second)

    def _note_jump(self, place: Fraction, first: Reading, second: Reading) -> None:
        """A trend's own step may pass over a jump the wrong way, which two neighbours still show."""
        for index, atom in enumerate(self.atoms):
            if self._jumps_against(index, first, second):
                reason = f"Its value seems to jump against {atom.text} there."
                self._replace(place, self.reader.amend(first, index, Gap(None, reason=reason)))

    def _jumps_against(self, index: int, *readings: Reading) -> bool:
        """Whether a trend holds at two points, though the later one's value is on the wrong side."""
        atom = self.atoms[index]
        if atom.variable != self.key or any(
            not r.truths[index] or r.gaps[index].left is None for r in readings
        ):
            return False
        earlier, later = (
            r.gaps[index].left if self.reader.pair(atom, r.point)[0] == r.point else r.gaps[index].right
            for r in sorted(readings, key=lambda r: r.point[self.key])
        )
        return bool((later - earlier) * atom.direction < 0)

    def _differ(self, first: Reading, second: Reading) -> bool:
        if _branches_differ(first, second):
            return True
        return any(
            (a.sign or 0) * (b.sign or 0) < 0 or _crosses(a, b) or self._jumps_against(index, first, second)
            for index, (a, b) in enumerate(zip(first.gaps, second.gaps, strict=True))
        )

    def _may_hide_failure(self, first: Reading, second: Reading) -> bool:
        """Whether it holds at both, but might not while its atoms change one at a time between them."""
        worst = [
            False
            if _crosses(a, b) and not _at_crossing(atom, a, b).truth(atom)
            else a.truth(atom) and b.truth(atom)
            for atom, a, b in zip(self.atoms, first.gaps, second.gaps, strict=True)
        ]
        return bool(first.truth and second.truth) and self.reader.statement.truth(worst) is False

    def _holds_at_simplest(self, lower: Fraction, upper: Fraction) -> bool:
        simple = lower.limit_denominator(int(1 / RESOLUTION))
        return not lower < simple < upper or self.read(simple).truth is not False

    def _note_crossing(self, place: Fraction, first: Reading, second: Reading) -> None:
        """A gap that changes sign between two near points passes through 0, if it is continuous there."""
        amended = surely = replace(first, point=self.readings[place].point)
        crossing = {}
        for index, (atom, a, b) in enumerate(zip(self.atoms, first.gaps, second.gaps, strict=True)):
            if not _crosses(a, b):
                continue
            is_continuous = self.reader.is_continuous(atom, first.point, second.point)
            is_small = abs(a.level - b.level) < (abs(a.left or 0) + 1) * float(RESOLUTION)
            if is_small or (is_continuous and atom.kind != "flag"):
                amended = self.reader.amend(amended, index, _at_crossing(atom, a, b))
                if is_continuous:
                    shift = atom.direction * atom.allowance
                    crossing[index] = {(atom.left, atom.right, shift), (atom.right, atom.left, -shift)}
        if amended.truth is False:
            # Another atom may touch 0, jump or lose its value at the root, or change a little way from it.
            for index, atom in enumerate(self.atoms):
                is_at_root = index in crossing and crossing[index] == next(iter(crossing.values()))
                gap = (
                    amended.gaps[index]
                    if is_at_root
                    else self.reader.gap_between(atom, first.point, second.point)
                )
                is_known = gap.sign is not None or gap.is_absent
                surely = self.reader.amend(
                    surely, index, replace(gap, doubts=first.doubts) if is_known else _TOO_NEAR
                )
            amended = surely
        self._replace(place, amended)

    def _replace(self, place: Fraction, amended: Reading) -> None:
        if amended.truth is not True:
            self.readings[place] = amended
            self.reader.record(amended)

    def _is_dip(self, key: Key, *places: Fraction) -> bool:
        readings = [self.readings[place] for place in places]
        left, centre, right = (reading.signals.get(key) for reading in readings)
        if left is None or centre is None or right is None or self._differ(readings[0], readings[2]):
            return False
        return bool(centre <= left and centre <= right and max(left, right) > centre * (1 + LEVEL_FLOOR))

    def _descend(self, key: Key, lower: Fraction, best: Fraction, upper: Fraction) -> None:
        while self._is_dip(key, lower, best, upper):
            wider = (lower, best) if best - lower > upper - best else (best, upper)
            if (trial := self._inside(*wider, FINE_RESOLUTION)) is None:
                if key[0] == "gap" and self.key != "p":
                    self._note_touch(key[1], lower, best, upper)
                break
            found, known = self.read(trial), self.readings[best]
            if key not in found.signals or found.truths != known.truths or self._differ(found, known):
                break
            if found.signals[key] < known.signals[key]:
                lower, best, upper = wider[0], trial, wider[1]
            else:
                lower, upper = (trial, upper) if trial < best else (lower, trial)
        self._searched.add((key, best))

    def _note_touch(self, index: int, lower: Fraction, best: Fraction, upper: Fraction) -> None:
        """The gap is still falling where the search ends, so it may reach 0."""
        simple = best.limit_denominator(int(1 / RESOLUTION))
        if lower <= simple <= upper and self.read(simple).gaps[index].sign == 0:
            return
        reading = self.readings[best]
        if self.reader.amend(reading, index, Gap(0)).truth is False:
            reason = f"The sides of {self.atoms[index].text} come too near to tell whether they meet."
            self._replace(best, self.reader.amend(reading, index, Gap(None, reason=reason)))


def _crosses(first: Gap, second: Gap) -> bool:
    return first.level is not None and second.level is not None and bool(first.level * second.level < 0)


def _at_crossing(atom: Atom, first: Gap, second: Gap) -> Gap:
    if atom.kind == "flag":
        return Gap(atom.direction, doubts=first.doubts | second.doubts)
    return replace(first, sign=0, size=arb(0), right=first.left if atom.allowance == 0 else first.right)


def _branches_differ(first: Reading, second: Reading) -> bool:
    return any((node, not way) in second.branches for node, way in first.branches)
