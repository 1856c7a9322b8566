"""Taylor models: a function of u ∈ [−1, 1] as a polynomial whose ball coefficients also hold its remainder.

Terms cancel in the polynomial as they do in the function, so halving an interval shrinks the error by
2^TERMS, where plain interval arithmetic would gain a factor of 2. They mix with Arb's balls in any formula.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from flint import arb, arb_poly, arb_series, ctx

from derivations.errors import Undefined

TERMS = 12
UNIT = arb(0, 1)
Series = Callable[[arb_series], arb_series]


class TooWide(Undefined):
    """No enclosure was found on this interval. There may be one on a narrower interval."""


class NotCovered(Exception):
    """No enclosure is known on any interval; the message says of what."""


def _coefficients(function: Series, at: arb, order: int, count: int) -> list[arb]:
    """The first Taylor coefficients of that derivative of the function, at every point of a ball."""
    cap, ctx.cap = ctx.cap, count + order
    try:
        series = function(arb_series([at, 1]))
        for _ in range(order):
            series = series.derivative()
    except (ValueError, ZeroDivisionError):
        raise TooWide("A divisor may be zero.") from None
    finally:
        ctx.cap = cap
    coefficients = [series[k] for k in range(count)]
    if not all(coefficient.is_finite() for coefficient in coefficients):
        raise TooWide("A function may not be analytic throughout the interval.")
    return coefficients


def _lifted(function: Series) -> Callable[["Enclosure"], Any]:
    return lambda self: self.apply(function)


class Enclosure(ABC):
    """The part of Arb's interface that the closed forms use. As there, a comparison is true if certain."""

    @abstractmethod
    def __add__(self, other: Any) -> Any: ...

    @abstractmethod
    def __mul__(self, other: Any) -> Any: ...

    @abstractmethod
    def apply(self, function: Series) -> Any:
        """An analytic function of it, given by what that does to a power series."""

    @abstractmethod
    def bound(self) -> arb:
        """A ball that holds all its values."""

    @abstractmethod
    def on(self, centre: arb, radius: arb) -> Any:
        """The same function on a part of [−1, 1]."""

    exp, log, sqrt = _lifted(arb_series.exp), _lifted(arb_series.log), _lifted(arb_series.sqrt)
    erfc, atan, reciprocal = _lifted(arb_series.erfc), _lifted(arb_series.atan), _lifted(lambda x: 1 / x)
    log1p, tanh = _lifted(lambda x: (1 + x).log()), _lifted(lambda x: 1 - 2 / (1 + (2 * x).exp()))
    asinh = _lifted(lambda x: (x + (x * x + 1).sqrt()).log())
    cosh = _lifted(lambda x: (x.exp() + (-x).exp()) / 2)
    sinh = _lifted(lambda x: (x.exp() - (-x).exp()) / 2)

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __rmul__(self, other: Any) -> Any:
        return self * other

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * reciprocal(other)

    def __rtruediv__(self, other: Any) -> Any:
        return self.reciprocal() * other

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, arb) and exponent.is_integer() and abs(exponent) < 2**20:
            exponent = int(exponent.unique_fmpz())
        if not isinstance(exponent, int):
            return self.sqrt() if exponent == arb(0.5) else (self.log() * exponent).exp()
        if exponent < 0:
            return self.reciprocal() ** -exponent
        if exponent < 2:
            return self if exponent else arb(1)
        root = self ** (exponent // 2)
        return root * root * self if exponent % 2 else root * root

    def __rpow__(self, base: Any) -> Any:
        return (self * arb(base).log()).exp()

    def __gt__(self, other: Any) -> bool:
        return bool(bound(self - other) > 0)

    def __lt__(self, other: Any) -> bool:
        return bool(bound(self - other) < 0)

    def is_zero(self) -> bool:
        """Multiplying by zero gives Arb's zero, so what is known to vanish is never an enclosure."""
        return False


def bound(value: Any) -> arb:
    return value.bound() if isinstance(value, Enclosure) else arb(value)


def reciprocal(value: Any) -> Any:
    if isinstance(value, Enclosure):
        return value.reciprocal()
    if arb(value).contains(0):
        raise TooWide("A divisor may be zero.")
    return 1 / arb(value)


class TaylorModel(Enclosure):
    """For each u in [−1, 1], the function's value lies in the ball polynomial(u)."""

    def __init__(self, polynomial: arb_poly) -> None:
        if len(polynomial) > TERMS:
            dropped = polynomial.right_shift(TERMS)(UNIT) * UNIT
            polynomial = polynomial.truncate(TERMS) + dropped
        self.polynomial = polynomial

    @classmethod
    def of(cls, value: Any) -> "TaylorModel":
        return value if isinstance(value, TaylorModel) else cls(arb_poly([value]))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Sloped):
            return other + self
        return TaylorModel(self.polynomial + (other.polynomial if isinstance(other, TaylorModel) else other))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, TaylorModel):
            return TaylorModel(self.polynomial * other.polynomial)
        if isinstance(other, Sloped):
            return other * self
        return arb(0) if other == 0 else TaylorModel(self.polynomial * other)

    def apply(self, function: Series, order: int = 0) -> Any:
        """Taylor's theorem about the central value, with Lagrange's remainder; `order` differentiates."""
        offset = self - self.centre
        last = _coefficients(function, self.bound(), order, TERMS + 1)[TERMS]
        result = arb(0, (last * offset.bound().abs_upper() ** TERMS).abs_upper())
        inner: Any = arb(0)
        for coefficient in reversed(_coefficients(function, self.centre, order, TERMS)):
            inner = offset * inner + coefficient
        return TaylorModel.of(inner + result)

    def bound(self) -> arb:
        return self.polynomial(UNIT)

    @property
    def centre(self) -> arb:
        return self.polynomial[0].mid()

    @property
    def error(self) -> arb:
        """The most by which the function can differ from `without_error`."""
        return sum((coefficient.rad() for coefficient in self.polynomial.coeffs()), arb(0))

    def without_error(self) -> "TaylorModel":
        return TaylorModel(arb_poly([coefficient.mid() for coefficient in self.polynomial.coeffs()]))

    def on(self, centre: arb, radius: arb) -> "TaylorModel":
        return TaylorModel(self.polynomial(arb_poly([centre, radius])))


class Sloped(Enclosure):
    """A function and its derivative, each a Taylor model or a ball. A remainder alone bounds no slope."""

    def __init__(self, value: Any, slope: Any) -> None:
        self.value, self.slope = TaylorModel.of(value), slope

    @classmethod
    def of(cls, value: Any) -> "Sloped":
        return value if isinstance(value, Sloped) else cls(value, arb(0))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Sloped):
            return Sloped(self.value + other.value, self.slope + other.slope)
        return Sloped(self.value + other, self.slope)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Sloped):
            return Sloped(self.value * other.value, self.slope * other.value + self.value * other.slope)
        return arb(0) if other == 0 else Sloped(self.value * other, self.slope * other)

    def apply(self, function: Series) -> "Sloped":
        return Sloped(self.value.apply(function), self.value.apply(function, 1) * self.slope)

    def bound(self) -> arb:
        return self.value.bound()

    def on(self, centre: arb, radius: arb) -> "Sloped":
        return Sloped(self.value.on(centre, radius), TaylorModel.of(self.slope).on(centre, radius))
