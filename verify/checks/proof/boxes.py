"""Proves a polynomial's sign by enclosures on boxes of the scope's variables, whose ends may be infinite."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache

import sympy
from flint import fmpq

from derivations.interval import Interval
from numerics.ranges.spans import REAL_LINE, Span
from verify.checks.proof.enclosure import FUNCTION_KINDS, OverBox
from verify.checks.proof.field import Exact, Generator, NoProof
from verify.checks.proof.signs import ZERO, SignSet
from verify.language.decimals import fraction, middle, shortest

# The budget of one sign, in products of spans and in boxes.
MAX_WORK, MAX_BOXES, MAX_PROBES = 60_000, 1200, 30
# A box is not halved once it is this narrow beside its place, or this far out.
NARROWEST, FURTHEST = Fraction(1, 10**22), 10**40
MAX_PLACES = 6
# On an unbounded range, some derivative up to this order may show that exp outgrows a power.
TAIL_ORDER = 9
# An enclosure that dips this far on the narrowest box does more than touch 0.
DIP = 1e-9

Box = dict[Generator, Interval]
Condition = tuple[Exact, SignSet]


def variables_of(*values: Exact) -> list[Generator] | None:
    """The scope's variables in them; None if they hold any other unknown."""
    used = [
        g for x in values for g in x.field.behind(x) if g.kind not in FUNCTION_KINDS and not g.is_constant
    ]
    return list(dict.fromkeys(used)) if all(g.interval for g in used) else None


class Boxes:
    """Shows that x has one of the `accepted` signs wherever the `assumed` conditions hold."""

    def __init__(
        self,
        x: Exact,
        accepted: SignSet,
        assumed: Sequence[Condition],
        derivative: Callable[[Exact, Generator], Exact],
    ) -> None:
        self.x, self.accepted, self.field = x, accepted, x.field
        self.assumed = [(value, signs) for value, signs in assumed if variables_of(value) is not None]
        self.is_whole = len(self.assumed) == len(assumed) and variables_of(x) is not None
        self.variables = (
            variables_of(*[x] * (variables_of(x) is not None), *(value for value, _ in self.assumed)) or []
        )
        self._derivative, self.count = cache(derivative), 0

    def cover(self) -> int:
        """The number of boxes. It raises `NoProof`, with the places where the search should look."""
        if variables_of(self.x) is None and not self.assumed:
            raise NoProof("")
        whole = {g: g.interval for g in self.variables if g.interval}
        pending, stalled, limit = deque([whole]), list[Box](), self.field.spans_multiplied + MAX_WORK
        zeros = [self.x] * (0 not in self.accepted) + [x for x, signs in self.assumed if signs == ZERO]
        # No enclosure shows that something is 0, so then a few boxes only look for where it is not.
        most = MAX_PROBES if self.accepted == ZERO and not self.assumed else MAX_BOXES
        while (
            pending
            and self.count < most
            and self.field.spans_multiplied < limit
            and len(stalled) < MAX_PLACES
        ):
            box, self.count = pending.popleft(), self.count + 1
            if any(
                not self._signs(x, box, frozenset((-1, 0, 1)) - signs) & signs for x, signs in self.assumed
            ):
                continue
            if self._signs(self.x, box, self.accepted) <= self.accepted:
                continue
            centre = _at({g: _centre(interval) for g, interval in box.items()})
            if self._fails_at(centre):
                raise NoProof("", _places(centre), is_suspect=self.is_whole)
            for place in (place for x in zeros for place in _zeros(x, box)):
                exact = _at({g: place[str(g.kind)] for g in box})
                if all(place[str(g.kind)] in whole[g] for g in box) and self._fails_at(exact):
                    raise NoProof("", [place], is_suspect=self.is_whole)
            halves = _halves(box, whole)
            pending += halves
            stalled += [] if halves else [box]
        if pending or stalled:
            open_boxes = [*stalled, *sorted(pending, key=self._nearness)][:MAX_PLACES]
            places = [place for box in open_boxes for place in _places(box)]
            raise NoProof("", places, is_suspect=any(self._may_fail(box, whole) for box in stalled))
        return self.count

    def _nearness(self, box: Box) -> float:
        self.field.spans_multiplied = 0
        return float(abs(self._plainly(self.x, _at({g: _centre(i) for g, i in box.items()}))).high.value)

    def _fails_at(self, point: Box) -> bool:
        values = {g.index: fmpq(interval.lower.p, interval.lower.q) for g, interval in point.items()}

        def signs(x: Exact) -> SignSet:
            return self._plainly(x, point).signs if x.numerator.subs(values) else ZERO

        return all(signs(x) <= each for x, each in self.assumed) and not signs(self.x) & self.accepted

    def _is_inside(self, box: Box) -> bool:
        """In this case, or at an edge that belongs to it."""
        return all(0 in signs or self._plainly(x, box).signs <= signs for x, signs in self.assumed)

    def _may_fail(self, box: Box, whole: Box) -> bool:
        """A margin may close at an open end, at the edge of a branch, or anywhere if 0 is accepted."""
        for generator, interval in box.items():
            scope = whole[generator]
            if (interval.lower == scope.lower and not scope.has_lower) or (
                interval.upper == scope.upper and not scope.has_upper
            ):
                return False
            if max(abs(interval.lower), abs(interval.upper)) > FURTHEST**0.25:
                return False
        values = self._plainly(self.x, box)
        is_dip = 0 not in self.accepted or (values if 1 in self.accepted else -values).low.value < -DIP
        return self.is_whole and self._is_inside(box) and is_dip

    def _plainly(self, x: Exact, box: Box) -> Span:
        return OverBox(self.field, {g.index: _span(interval) for g, interval in box.items()})(x)

    def _signs(self, x: Exact, box: Box, enough: SignSet) -> SignSet:
        spans = {g.index: _span(interval) for g, interval in box.items()}
        if (signs := OverBox(self.field, spans)(x).signs) <= enough or enough == ZERO:
            return signs
        with suppress(NoProof):
            is_tail = any(
                interval.lower.is_infinite or interval.upper.is_infinite for interval in box.values()
            )
            return self._sharply(x, spans, 1 if len(box) > 1 else TAIL_ORDER if is_tail else 2).signs
        return signs

    def _sharply(self, x: Exact, box: dict[int, Span], order: int) -> Span:
        """By its derivatives: it is extreme on a face where it is monotone, and else near its tangent."""
        enclosure = OverBox(self.field, box)
        plain = enclosure(x)
        if not enclosure.is_regular:
            return plain if x is self.x else REAL_LINE
        if order == 0 or len(plain.signs) == 1:
            return plain
        slopes = {g.index: self._sharply(self._derivative(x, g), box, order - 1) for g in self.variables}
        return (
            plain
            & self._from_below(x, box, slopes)
            & -self._from_below(-x, box, {i: -s for i, s in slopes.items()})
        )

    def _from_below(self, x: Exact, box: dict[int, Span], slopes: dict[int, Span]) -> Span:
        origin, rise = {}, Span.of(0)
        for index, span in box.items():
            signs = slopes[index].signs
            ends = [
                end.value
                for end, is_least in ((span.low, -1 not in signs), (span.high, 1 not in signs))
                if is_least
            ]
            start = ends[0] if ends else ((span.low.value + span.high.value) / 2).mid()
            origin[index] = Span.of(start) if start.is_finite() else span
            rise += slopes[index] * (span - start) if start.is_finite() else 0
        enclosure = OverBox(self.field, origin)
        least = (enclosure(x) + rise).low
        return Span(least, REAL_LINE.high) if enclosure.is_regular else REAL_LINE


_span = cache(Span.of)


def _at(point: dict[Generator, sympy.Expr]) -> Box:
    return {generator: Interval(value, value, True, True) for generator, value in point.items()}


def _centre(interval: Interval) -> sympy.Expr:
    """Where a function is likeliest to be exactly 0, or else a short number well inside."""
    lower, upper = interval.lower, interval.upper
    if special := [
        value for value in (sympy.S.Zero, sympy.S.One, sympy.S.NegativeOne) if lower < value < upper
    ]:
        return special[0]
    if lower.is_infinite or upper.is_infinite:
        return (lower if lower.is_finite else upper) * max(2, abs(lower if lower.is_finite else upper))
    return sympy.Rational(middle(fraction(lower), fraction(upper)))


def _width(interval: Interval) -> Fraction:
    """On a scale on which the whole line is finite."""

    def squeezed(end: sympy.Expr) -> Fraction:
        return fraction(end) / (1 + abs(fraction(end))) if end.is_finite else Fraction(1 if end > 0 else -1)

    return squeezed(interval.upper) - squeezed(interval.lower)


def _halves(box: Box, whole: Box) -> list[Box]:
    wide = [g for g, interval in box.items() if _width(interval) > NARROWEST]
    if not wide:
        return []
    generator = max(wide, key=lambda g: _width(box[g]) / _width(whole[g]))
    interval, cut = box[generator], _centre(box[generator])
    return [
        box | {generator: replace(interval, upper=cut, has_upper=True)},
        box | {generator: replace(interval, lower=cut, has_lower=False)},
    ]


def _places(box: Box) -> list[dict[str, sympy.Expr]]:
    """Its shortest decimal and its simplest fraction, since a zero is often at one of them."""

    def values(interval: Interval) -> Iterator[Fraction]:
        centre = fraction(interval.lower if interval.lower == interval.upper else _centre(interval))
        is_narrow = (
            interval.lower.is_finite and interval.upper.is_finite and _width(interval) < NARROWEST**0.5
        )
        yield shortest(fraction(interval.lower), fraction(interval.upper)) if is_narrow else centre
        yield centre.limit_denominator(10**9) if is_narrow else centre

    columns = {str(g.kind): list(values(interval)) for g, interval in box.items()}
    return [{key: sympy.Rational(column[i]) for key, column in columns.items()} for i in (0, 1)]


def _zeros(x: Exact, box: Box) -> Iterator[dict[str, sympy.Expr]]:
    """Points at which x is exactly 0: near the box in all variables but one, in which x is linear."""
    for place in _places(box)[:1]:
        for free in box:
            values = {g.index: fmpq((value := place[str(g.kind)]).p, value.q) for g in box if g is not free}
            parts = [
                Exact(x.field, c).constant() for c in x.field.coefficients(x.numerator.subs(values), free)
            ]
            if len(parts) == 2 and parts[0] is not None and parts[1]:
                yield place | {str(free.kind): sympy.Rational(-parts[0] / parts[1])}
