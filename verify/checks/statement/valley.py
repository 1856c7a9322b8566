"""A descent in several variables at once, along a valley that moves in one variable cannot follow."""

import math
from contextlib import suppress
from fractions import Fraction
from itertools import islice

import numpy
import sympy

from derivations.errors import Refusal
from verify.checks.statement.reading import Reader, Reading
from verify.language.decimals import rounded
from verify.language.layouts import layout_of
from verify.language.points import Point, ladder

MAX_STEPS = 200
# Trial points are rounded to this many digits, so that they are the same on every machine and easy to read.
TRIAL_DIGITS = 9
# Where the sides are this many powers of e apart, the gap is level, and their ratio shows the way.
FAINT_SIDE = 7
# Heights are shares of the first gap. An entry of a vector is at most the sinh of the second number.
NO_BETTER, LARGEST_ENTRY = 2.0, 35.0


def follow_valley(reader: Reader, start: Reading, index: int) -> None:
    """Nelder and Mead's search for a smaller gap of one atom. The reader keeps what it finds."""
    spans = {key: ladder(key, interval) for key, interval in reader.scope.intervals.items() if key != "p"}
    bounds = {key: (min(values), max(values)) for key, values in spans.items()}
    keys = [key for key, (lower, upper) in bounds.items() if lower < start.point[key] < upper]
    layout = layout_of(reader.scope, start.point) if reader.scope.general else ()
    if len(keys) < 2 and not layout:
        return
    from scipy.optimize import minimize

    def exactly(value: float) -> sympy.Expr:
        return sympy.Rational(rounded(Fraction(value), TRIAL_DIGITS, round))

    def height(values: list[float]) -> float:
        trial: Point = dict(zip(keys, map(exactly, values), strict=False))
        if layout:
            entries = (exactly(math.sinh(value)) for value in values[len(keys) :])
            trial["layout"] = tuple((name, tuple(islice(entries, len(old)))) for name, old in layout)
        try:
            reading = reader(start.point | trial) if reader.scope.holds(start.point | trial) else None
        except Refusal:
            return NO_BETTER
        if reading is not None and reading.truth is False:
            raise StopIteration
        if reading is None or (size := reading.gaps[index].size) is None or not size.is_finite():
            return NO_BETTER
        if FAINT_SIDE < (faintness := start.gaps[index].log_ratio) < math.inf:
            return min(NO_BETTER, math.log1p(reading.gaps[index].log_ratio) / math.log1p(faintness))
        return min(NO_BETTER, float(abs(size / start.gaps[index].size)))

    # The entries of vectors move on a scale that reaches both small and large values.
    free = [math.asinh(entry) for _, entries in layout for entry in entries]
    first = numpy.array([*(float(start.point[key]) for key in keys), *free])
    limits = [
        *(tuple(map(float, bounds[key])) for key in keys),
        *[(-LARGEST_ENTRY, LARGEST_ENTRY)] * len(free),
    ]
    steps = [*(abs(value) / 20 or 1e-3 for value in first[: len(keys)]), *[0.7] * len(free)]
    simplex = numpy.vstack([first, first + numpy.diag(steps)])
    options = {"maxfev": MAX_STEPS, "xatol": 1e-7, "fatol": 1e-4, "initial_simplex": simplex}
    with suppress(StopIteration):
        minimize(height, first, method="Nelder-Mead", bounds=limits, options=options)
