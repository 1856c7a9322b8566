"""Interval arithmetic whose ends may be open or infinite, so that exp(−x) is positive on all of (0, ∞)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from flint import arb

from derivations.errors import Absent, Unresolved
from derivations.interval import Interval
from derivations.program import Arithmetic
from numerics.precise.balls import ball, normal_cdf, normal_pdf

INFINITY = arb("inf")


class End(NamedTuple):
    """An exact number, and whether the values stay strictly beyond it."""

    value: Any
    is_open: bool

    def __neg__(self) -> "End":
        return End(-self.value, self.is_open)


def _below(value: arb, is_open: bool) -> End:
    if value.is_finite():
        return End(value.lower(), is_open)
    return End(value if value.is_exact() and not value.is_nan() else -INFINITY, True)


def _least(*ends: End) -> End:
    return min(ends, key=lambda end: (end.value, end.is_open))


def _product(first: End, second: End) -> End:
    """A lower bound. An end at 0 stays there, even against an infinite one."""
    if zeros := [end for end in (first, second) if end.value.is_zero()]:
        return _least(*zeros)
    if not (first.value.is_finite() and second.value.is_finite()):
        return End(INFINITY if (first.value > 0) == (second.value > 0) else -INFINITY, True)
    return _below(first.value * second.value, first.is_open or second.is_open)


class Span:
    """The real numbers between two ends."""

    __slots__ = ("high", "low")

    def __init__(self, low: End, high: End) -> None:
        self.low, self.high = low, high

    @classmethod
    def of(cls, value: Any) -> "Span":
        if isinstance(value, Span):
            return value
        if isinstance(value, Interval):
            low, high = (
                _below(ball(value.lower), not value.has_lower),
                _below(-ball(value.upper), not value.has_upper),
            )
            return cls(low, -high)
        number = ball(value) if isinstance(value, sympy.Expr) else arb(value)
        return cls(_below(number, False), -_below(-number, False))

    @property
    def signs(self) -> frozenset[int]:
        (low, low_is_open), (high, high_is_open) = self.low, self.high
        has_zero = (low < 0 or (low == 0 and not low_is_open)) and (
            high > 0 or (high == 0 and not high_is_open)
        )
        return frozenset(sign for sign, has in ((-1, low < 0), (0, has_zero), (1, high > 0)) if has)

    def __or__(self, other: "Span") -> "Span":
        return Span(_least(self.low, other.low), -_least(-self.high, -other.high))

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), -max(-self.high, -other.high))

    def __neg__(self) -> "Span":
        return Span(-self.high, -self.low)

    def __add__(self, value: Any) -> "Span":
        other = Span.of(value)
        pairs = (self.low, other.low), (-self.high, -other.high)
        low, high = (_below(a.value + b.value, a.is_open or b.is_open) for a, b in pairs)
        return Span(low, -high)

    def __mul__(self, value: Any) -> "Span":
        other = Span.of(value)
        pairs = [(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(
            _least(*(_product(a, b) for a, b in pairs)), -_least(*(_product(-a, b) for a, b in pairs))
        )

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "Span":
        return self + -Span.of(other)

    def __abs__(self) -> "Span":
        return (self | -self) & NOT_NEGATIVE if 0 in self.signs else self if 1 in self.signs else -self

    def larger(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), (self | other).high)

    def rising(self, function: Callable[[arb], arb], image: "Span") -> "Span":
        """A strictly increasing function of it, whose values are within `image`."""
        low, high = self.low, self.high
        return image & Span(
            _below(function(low.value), low.is_open) if low.value.is_finite() else image.low,
            -_below(-function(high.value), high.is_open) if high.value.is_finite() else image.high,
        )

    def _require(self, signs: set[int], what: str) -> None:
        if not self.signs <= signs:
            raise (Unresolved if self.signs & signs else Absent)(what)

    def log(self) -> "Span":
        self._require({1}, "A logarithm's argument is not positive.")
        return self.rising(arb.log, REAL_LINE)

    def __pow__(self, value: Any) -> "Span":
        exponent = Span.of(value)
        whole = exponent.low.value
        if whole == exponent.high.value and whole.is_integer():
            if whole < 0:
                self._require({-1, 1}, "A divisor is zero.")
                inverse = -abs(self).rising(lambda x: -1 / x, -POSITIVE)
                return (inverse if 1 in self.signs else -inverse) ** -whole
            if whole <= 1:
                return self if whole == 1 else Span.of(1)
            is_even = (whole / 2).is_integer()
            return (abs(self) if is_even else self).rising(
                lambda x: x**whole, NOT_NEGATIVE if is_even else REAL_LINE
            )
        if self.signs == {1}:
            return (self.log() * exponent).rising(arb.exp, POSITIVE) & self._square_root(exponent)
        if exponent.signs != {1} or not self.signs <= {0, 1}:
            raise Unresolved("A power's base may not be positive.")
        top = Span(End(arb(0), True), self.high) ** exponent if 1 in self.signs else self
        return Span(self.low, top.high)

    def _square_root(self, exponent: "Span") -> "Span":
        """A square root is exact where it can be, as at 4, which exp and log would blur."""
        return (
            self.rising(arb.sqrt, POSITIVE) if exponent.low.value == exponent.high.value == 0.5 else POSITIVE
        )


def _span(low: Any, high: Any, has_low: bool = False) -> Span:
    return Span(End(arb(low), not has_low), End(arb(high), True))


REAL_LINE, POSITIVE, NOT_NEGATIVE = _span("-inf", "inf"), _span(0, "inf"), _span(0, "inf", has_low=True)
UNIT = _span(0, 1)

SPANS: Arithmetic = {
    "constant": Span.of,
    "power": Span.__pow__,
    "Abs": abs,
    "log": Span.log,
    "log1p": lambda x: (x + 1).log(),
    "exp": lambda x: x.rising(arb.exp, POSITIVE),
    "Phi": lambda x: x.rising(normal_cdf, UNIT),
    "phi": lambda x: (-abs(x)).rising(normal_pdf, UNIT),
    "cosh": lambda x: abs(x).rising(arb.cosh, _span(1, "inf", has_low=True)),
    "sinh": lambda x: x.rising(arb.sinh, REAL_LINE),
    "tanh": lambda x: x.rising(arb.tanh, _span(-1, 1)),
    "atan": lambda x: x.rising(arb.atan, _span(-2, 2)),
}
