"""The proof of a statement on an interval: boxes on a binary grid, halved until Taylor models decide it."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import sympy
from flint import arb, ctx

from derivations.errors import Undefined
from derivations.syntax import canonical_name
from numerics.precise.balls import ball
from numerics.precise.theory import GUARD_BITS
from numerics.ranges.matrix import ModelMatrix
from numerics.ranges.swept import BITS, Sweep
from numerics.ranges.taylor import NotCovered, Sloped, TaylorModel, bound
from verify.checks.statement.gaps import as_number
from verify.checks.statement.on_interval import OnInterval
from verify.checks.statement.reading import Reader
from verify.language.forms import Atom, Truth
from verify.language.layouts import setting_at
from verify.language.points import Point

# The budgets of one interval: boxes on which the theory is enclosed, and the far cheaper ones inside them.
MAX_THEORIES, MAX_BOXES = 100, 800
# After this many halvings only the formula around the derived quantities is enclosed anew.
THEORY_HALVINGS, MAX_HALVINGS = 6, 40
# That helps only while the remainder is the formula's: it is larger than this, and still shrinks.
SMALL_REMAINDER = 2.0**-40
# Inside a box, its polynomials are examined on smaller parts.
MAX_PARTS, SMALLEST_PART = 160, Fraction(1, 2**34)
FIRST_BOXES = 4


class Stretch(NamedTuple):
    lower: Fraction
    upper: Fraction
    truth: Truth = None


class _Box(NamedTuple):
    """`wanted` is the part of it that is still undecided, and `outer` the box of its derived quantities."""

    sweep: Sweep
    outer: Sweep
    wanted: Stretch
    halvings: int = 0
    parents_error: float = math.inf

    def halves(self, wanted: Stretch, error: float) -> Iterator["_Box"]:
        radius = self.sweep.radius / 2
        for centre in (self.sweep.centre - radius, self.sweep.centre + radius):
            sweep = self.sweep._replace(centre=centre, radius=radius)
            outer = sweep if self.halvings < THEORY_HALVINGS else self.outer
            yield from _box(sweep, outer, wanted, self.halvings + 1, error)


def _box(sweep: Sweep, outer: Sweep, wanted: Stretch, *history: Any) -> Iterator[_Box]:
    part = Stretch(
        max(sweep.centre - sweep.radius, wanted.lower), min(sweep.centre + sweep.radius, wanted.upper)
    )
    yield from [_Box(sweep, outer, part, *history)] if part.lower < part.upper else []


@dataclass
class Cover:
    """`boxes` counts those that have been enclosed; `doubts` say why the enclosures are no proof."""

    reader: Reader
    boxes: int = 0
    doubts: set[str] = field(default_factory=set)

    def __call__(self, through: Point, key: str, lower: Fraction, upper: Fraction) -> list[Stretch]:
        """Stretches that fill [lower, upper], in order. It raises `NotCovered`."""
        symbol = sympy.Symbol(canonical_name(key), **{"positive" if key == "delta" else "real": True})
        radius = Fraction(2) ** math.floor(math.log2((upper - lower) / FIRST_BOXES)) / 2
        cells = range(math.floor(lower / radius / 2), math.ceil(upper / radius / 2))
        sweeps = [Sweep(symbol, (2 * i + 1) * radius, radius) for i in cells]
        pending = deque(box for sweep in sweeps for box in _box(sweep, sweep, Stretch(lower, upper)))
        found, theories, limit = [], set[Sweep](), self.boxes + MAX_BOXES
        while pending:
            box = pending.popleft()
            if self.boxes >= limit or (len(theories) >= MAX_THEORIES and box.outer not in theories):
                found.append(box.wanted)
                continue
            self.boxes += 1
            with ctx.workprec(BITS + GUARD_BITS):
                gaps, evaluations = self._gaps(setting_at(self.reader.scope, through), key, box)
                stretches = _joined(list(self._decide(gaps, box)))
            lacks_theory = any(on.lacks_theory for on in evaluations)
            theories |= {box.outer} if lacks_theory or any(on.used_theory for on in evaluations) else set()
            unknown = [stretch for stretch in stretches if stretch.truth is None]
            error = max(math.inf if gap is None else float(TaylorModel.of(gap).error) for gap in gaps)
            if unknown and _can_halve(
                box, rest := Stretch(unknown[0].lower, unknown[-1].upper), error, lacks_theory
            ):
                stretches = [stretch for stretch in stretches if not rest.lower <= stretch.lower < rest.upper]
                pending += box.halves(rest, error)
            found += stretches
        return _joined(found)

    def _decide(self, gaps: list[Any], box: _Box) -> Iterator[Stretch]:
        statement, pending, count = self.reader.statement, deque([box.wanted]), 0
        while pending:
            (lower, upper, _), count = pending.popleft(), count + 1
            centre, radius = (lower + upper) / 2, (upper - lower) / 2
            place = box.sweep.place_of(centre, radius)
            local = [gap.on(*place) if isinstance(gap, TaylorModel) else gap for gap in gaps]
            truths = list(map(_holds, statement.atoms, local))
            truth = statement.truth(truths)
            is_loose = any(t is None and _is_loose(gap) for t, gap in zip(truths, local, strict=True))
            if truth is None and is_loose and count < MAX_PARTS and radius > box.sweep.radius * SMALLEST_PART:
                pending += [Stretch(lower, centre), Stretch(centre, upper)]
            else:
                yield Stretch(lower, upper, truth)

    def _gaps(self, setting: Point, key: str, box: _Box) -> tuple[list[Any], list[OnInterval]]:
        """Each atom's gap on the box, or None. That of a trend is its derivative."""
        statement, gaps = self.reader.statement, []
        plain, sloped = (
            OnInterval(
                statement.question, setting, key, *(each._replace(sloped=has_slope) for each in box[:2])
            )
            for has_slope in (False, True)
        )
        for atom in statement.atoms:
            if atom.variable not in ("", key):
                raise NotCovered("a trend in another variable")
            try:
                gaps.append(_gap(atom, sloped if atom.kind == "trend" else plain))
            except Undefined:
                gaps.append(None)
        self.doubts |= plain.doubts | sloped.doubts
        return gaps, [plain, sloped]


def _can_halve(box: _Box, rest: Stretch, error: float, lacks_theory: bool) -> bool:
    if rest.upper - rest.lower <= 8 * box.sweep.radius * SMALLEST_PART or box.halvings >= MAX_HALVINGS:
        return False
    is_rough = error == math.inf or SMALL_REMAINDER < error < box.parents_error / 1.5
    return box.halvings < THEORY_HALVINGS or (is_rough and not lacks_theory)


def _gap(atom: Atom, on: OnInterval) -> Any:
    left, right = on.value(atom.left), on.value(atom.right)
    if atom.kind == "exists":
        entries = left.entries() if isinstance(left, ModelMatrix) else [left]
        return (
            arb(atom.direction) if all(isinstance(x, bool) or bound(x).is_finite() for x in entries) else None
        )
    if atom.kind == "flag":
        return arb(atom.direction if left else -atom.direction)
    if isinstance(left, ModelMatrix):
        raise NotCovered("matrix formulas")
    if atom.kind == "trend":
        return Sloped.of(left).slope * atom.direction
    left, right = as_number(left), as_number(right)
    if not (bound(left).is_finite() and bound(right).is_finite()):
        left, right = bound(left), bound(right)
    return (left - right) * atom.direction + ball(atom.allowance)


def _holds(atom: Atom, gap: Any) -> Truth:
    """Whether it holds for every sign that the gap may have, or for none."""
    if gap is None or (values := bound(gap)).is_nan():
        return None
    signs = {
        sign
        for sign, is_ruled_out in ((-1, values >= 0), (0, values != 0), (1, values <= 0))
        if not is_ruled_out
    }
    return True if signs <= atom.accepted else None if signs & atom.accepted else False


def _is_loose(gap: Any) -> bool:
    """Whether its range is wide from the polynomial, which a smaller part mends, and not the remainder."""
    return isinstance(gap, TaylorModel) and bool(gap.bound().rad() > 2 * gap.error)


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.lower):
        if joined and joined[-1].truth == stretch.truth and joined[-1].upper == stretch.lower:
            stretch = stretch._replace(lower=joined.pop().lower)
        joined.append(stretch)
    return joined
