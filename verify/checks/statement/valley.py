"""A descent in several variables at once, along a valley that moves in one variable cannot follow."""

from fractions import Fraction

import sympy

from verify.checks.statement.numbers import rounded
from verify.checks.statement.reading import Reader, Reading
from verify.language.points import ladder

MAX_STEPS = 200
# Trial points are rounded to this many digits, so that they are the same on every machine and easy to read.
TRIAL_DIGITS = 9


def follow_valley(reader: Reader, start: Reading, index: int) -> None:
    """Nelder and Mead's search for a smaller gap of one atom. The reader keeps what it finds."""
    spans = {key: ladder(key, interval) for key, interval in reader.scope.intervals.items() if key != "p"}
    bounds = {key: (min(values), max(values)) for key, values in spans.items()}
    keys = [key for key, (lower, upper) in bounds.items() if lower < start.point[key] < upper]
    if len(keys) < 2:
        return
    from scipy.optimize import minimize

    def height(values: list[float]) -> float:
        trial = {
            k: sympy.Rational(rounded(Fraction(v), TRIAL_DIGITS, round))
            for k, v in zip(keys, values, strict=True)
        }
        if not all(value in reader.scope.intervals[key] for key, value in trial.items()):
            return 2.0
        reading = reader(start.point | trial)
        size = reading.gaps[index].size
        if reading.truth is False:
            return -1.0
        return (
            2.0
            if size is None or not size.is_finite()
            else min(2.0, float(abs(size / start.gaps[index].size)))
        )

    limits = [tuple(map(float, bounds[key])) for key in keys]
    first = [float(start.point[key]) for key in keys]
    options = {"maxfev": MAX_STEPS, "xatol": 1e-7, "fatol": 1e-4}
    minimize(height, first, method="Nelder-Mead", bounds=limits, options=options)
