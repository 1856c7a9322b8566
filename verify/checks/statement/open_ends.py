"""Whether a statement that holds at the last point towards an open end is heading for failure beyond it."""

from fractions import Fraction

import sympy
from flint import arb

from verify.checks.statement.gaps import Gap
from verify.checks.statement.line import Line
from verify.language.decimals import fraction

# Each step halves the distance to the end. If the margin's fall shrinks by less than this, it has no floor.
SLOWING = 0.9
# One that shrinks by more than this is a normal tail, which fades without ever reaching its floor.
FADING = 1e-3
# How far below 0, as a share of the last margin, a floor may be put by the error of its estimate.
FLOOR_ERROR = 0.1


def is_closing(line: Line, side: int) -> bool:
    """`side` is −1 for the lower end and 1 for the upper. Aitken's method estimates the margin's floor."""
    interval = line.interval
    end, is_closed = (
        (interval.upper, interval.has_upper) if side > 0 else (interval.lower, interval.has_lower)
    )
    told = [place for place, reading in line.ordered if reading.truth is not None]
    if is_closed or not told or line.reader.scope.limit:
        return False
    last, origin = told[-1 if side > 0 else 0], fraction(end) if end.is_finite else Fraction(0)
    if not line.readings[last].truth or (end.is_finite and line.is_proved(*sorted((last, origin)))):
        return False
    places = [origin + (last - origin) * Fraction(2 if end.is_finite else "1/2") ** k for k in (2, 1, 0)]
    places = [Fraction(int(place)) for place in places] if line.key == "p" else places
    if not all(sympy.Rational(place) in interval for place in places):
        return False
    readings = [line.read(place) for place in places]
    truths = [
        False
        if atom.variable not in line.reader.scope.intervals and _falls_to_zero([r.gaps[i] for r in readings])
        else readings[-1].truths[i]
        for i, atom in enumerate(line.atoms)
    ]
    return not line.reader.statement.truth(truths)


def _falls_to_zero(gaps: list[Gap]) -> bool:
    if len({gap.sign for gap in gaps}) > 1 or any(not gap.sign or gap.size is None for gap in gaps):
        return False
    first, second, third = _margins(gaps)
    if not first > second > third:
        return False
    ratio = ((second - third) / (first - second)).mid()
    if ratio >= SLOWING or ratio < FADING:
        return bool(ratio >= SLOWING)
    return bool(third - (second - third) * ratio / (1 - ratio) < -FLOOR_ERROR * third)


def _margins(gaps: list[Gap]) -> list[arb]:
    """In proportion to the smaller side where both have one sign, since both may be fading or growing."""
    sides = [(gap.left, gap.right, gap.size) for gap in gaps]
    if all(left is not None and right is not None and left * right > 0 for left, right, _ in sides):
        return [(abs(size) / abs(left).min(abs(right))).log1p() for left, right, size in sides]
    return [abs(size) for *_, size in sides]
