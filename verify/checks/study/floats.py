"""Where floating point may be wrong in a study's formula. A verdict that turns on that is not given."""

import operator
from functools import reduce
from itertools import count
from typing import Any

import numpy as np

ROUNDING = 256 * np.finfo(float).eps


class Rounding:
    """Adds an error of about this share wherever rounding may have entered. With 0 it changes nothing."""

    def __init__(self, share: float) -> None:
        self.share, self._operations = share, count()

    def _next(self) -> float:
        """Another for each operation, so that those of a numerator and a denominator do not cancel."""
        return self.share * (1 + next(self._operations) * np.sqrt(2) % 1)

    def operand(self, value: Any) -> Any:
        return np.where(_is_plain(value), value, value * (1 + self._next()))[()] if self.share else value

    def of_function(self, value: Any, argument: Any) -> Any:
        return self.in_range(value * (1 + self._next()), argument)

    def sum(self, left: Any, right: Any) -> Any:
        if not self.share:
            return left + right
        total, size = left + right, np.abs(left) + np.abs(right)
        is_exact = _is_plain(left) & _is_plain(right) | ~np.isfinite(size)
        return np.where(is_exact, total, total + self._next() * size)[()]

    def in_range(self, value: Any, *operands: Any) -> Any:
        """What has underflowed or overflowed is made as large or as small as it may be."""
        if not self.share:
            return value
        is_lost = reduce(operator.and_, (np.isfinite(each) & (each != 0) for each in operands))
        return np.where(is_lost, np.copysign(np.clip(np.abs(value), 1e-300, 1e300), value), value)[()]


def _is_plain(value: Any) -> Any:
    """A whole number or a short binary fraction, as an index is. Any other may have been rounded."""
    return (np.abs(value) < 2**30) & (value * 1024 % 1 == 0)


def without_pole(value: Any, argument: Any) -> Any:
    """1/0 and log 0 have no value, though floating point makes them infinite."""
    return np.float64("nan") if not np.ndim(value) and argument == 0 and np.isinf(value) else value


def without_open_power(value: Any, base: Any, exponent: Any) -> Any:
    """At an infinite setting, 1^∞, ∞⁰ and 0⁰ may tend to anything."""
    is_extreme = (base == 0) | np.isinf(base)
    is_open = np.isinf(exponent) & (np.abs(base) == 1) | is_extreme & (exponent == 0)
    return without_pole(np.where(is_open, np.nan, value)[()], base)
