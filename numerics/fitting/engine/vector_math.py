"""Arithmetic on many doubles at once, as LLVM instructions. LLVM maps them to whatever the processor has.

The C library's exp and log take one number at a time, so the elementary functions are polynomials here.
"""

import math
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from llvmlite import ir

WIDTH = 8
DOUBLE, INTEGER = ir.DoubleType(), ir.IntType(64)
DOUBLES = ir.VectorType(DOUBLE, WIDTH)

# ln 2 in two parts, the first short enough that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
# Adding this rounds a double to an integer, which then stands in its lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ERFCX_PIVOT, _ERFCX_DEGREE = 4.0, 24


def _operator(instruction: str, reflected: bool = False) -> Any:
    def apply(self: "Vector", other: "Vector | float") -> "Vector":
        operands = [self.value, self.like(other).value][:: -1 if reflected else 1]
        # Fusing a product into a sum is safe; reassociation would break exp's range reduction.
        return Vector(self.builder, getattr(self.builder, instruction)(*operands, flags=["contract"]))

    return apply


class Vector:
    """Several doubles, or one double repeated. Each operation appends its instruction to the function."""

    def __init__(self, builder: Any, value: Any, count: int = WIDTH) -> None:
        if value.type == DOUBLE:
            first = builder.insert_element(DOUBLES(ir.Undefined), value, INTEGER(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))
        self.builder, self.value, self.count = builder, value, value.type.count

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)

    def __neg__(self) -> "Vector":
        return self * -1.0

    def __abs__(self) -> "Vector":
        return self.call("fabs")

    def __pow__(self, power: int) -> "Vector":
        if power < 0:
            return (1 / self) ** -power
        if power < 2:
            return self if power else self.like(1.0)
        return (self * self) ** (power // 2) * self ** (power % 2)

    def like(self, other: "Vector | float") -> "Vector":
        if isinstance(other, Vector):
            return other
        return Vector(self.builder, self.value.type([float(other)] * self.count))

    def call(self, name: str) -> "Vector":
        function = self.builder.module.declare_intrinsic(
            f"llvm.{name}.v{self.count}f64", fnty=ir.FunctionType(self.value.type, [self.value.type])
        )
        return Vector(self.builder, self.builder.call(function, [self.value]))

    def where(self, relation: str, other: "Vector | float", then: Any, otherwise: Any) -> "Vector":
        """`then` in the lanes where the relation holds, which it never does for NaN."""
        holds = self.builder.fcmp_ordered(relation, self.value, self.like(other).value)
        return Vector(
            self.builder, self.builder.select(holds, self.like(then).value, self.like(otherwise).value)
        )

    def on_bits(self, instruction: str, operand: int) -> "Vector":
        integers = ir.VectorType(INTEGER, self.count)
        bits = self.builder.bitcast(self.value, integers)
        bits = getattr(self.builder, instruction)(bits, integers([operand] * self.count))
        return Vector(self.builder, self.builder.bitcast(bits, self.value.type))

    def fold(self, combine: Any) -> Any:
        """One double from them all, by halves."""
        folded, positions = self, ir.VectorType(ir.IntType(32), self.count)
        for half in (self.count >> k for k in range(1, self.count.bit_length())):
            order = positions([lane ^ half for lane in range(self.count)])
            swapped = self.builder.shuffle_vector(folded.value, folded.value, order)
            folded = combine(folded, Vector(self.builder, swapped))
        return self.builder.extract_element(folded.value, INTEGER(0))


def larger(first: Vector, second: Vector | float) -> Vector:
    return first.where(">", second, first, second)


def smaller(first: Vector, second: Vector | float) -> Vector:
    return first.where("<", second, first, second)


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Even and odd terms apart, which halves the chain of dependent products."""
    square = x * x

    def horner(terms: Sequence[float]) -> Vector:
        return reduce(lambda total, term: total * square + term, terms[-2::-1], x.like(terms[-1]))

    return horner(coefficients[::2]) + x * horner(coefficients[1::2])


def exp(x: Vector) -> Vector:
    """2ᵏ·exp(r) with |r| ≤ ½ln 2. Results too small for a normal double are 0."""
    shifted = x * (1 / math.log(2)) + (_ROUNDER + 1023)
    k = shifted - (_ROUNDER + 1023)
    series = _polynomial(x - k * _LN2_HIGH - k * _LN2_LOW, [1 / math.factorial(j) for j in range(13)])
    return x.where("<", -708, 0, x.where(">", 709, math.inf, series * shifted.on_bits("shl", 52)))


def log(x: Vector, less_one: Vector | None = None) -> Vector:
    """k·ln 2 + 2·atanh((m − 1)/(m + 1)) for x = 2ᵏm with m near 1. `less_one` is x − 1, if known better."""
    biased = (x * math.sqrt(2)).on_bits("lshr", 52)
    k = biased.on_bits("or_", 0x433 << 52) - (2.0**52 + 1023)
    excess = x * biased.on_bits("xor", 0x7FF).on_bits("sub", 1).on_bits("shl", 52) - 1
    if less_one is not None:
        excess = k.where("==", 0, less_one, excess)
    ratio = excess / (excess + 2)
    value = k * math.log(2) + ratio * _polynomial(ratio * ratio, [2 / (2 * j + 1) for j in range(10)])
    return x.where(">", 0, x.where(">", 2.0**1022, math.inf, value), x.where("==", 0, -math.inf, math.nan))


def power(base: Vector, exponent: Vector) -> Vector:
    """A power that is no integer. A loss is real, so a negative base is rounding error."""
    base = larger(base, 0)
    constant = exponent.value.constant[0].constant if isinstance(exponent.value, ir.Constant) else math.nan
    if (2 * constant).is_integer():
        return base.call("sqrt") ** int(2 * constant)
    return exp(exponent * log(base))


def tanh(x: Vector) -> Vector:
    return 1 - 2 / (exp(2 * x) + 1)


@cache
def _erfcx_series() -> list[float]:
    """(x + c)·erfcx(x) is smooth in t = (x − c)/(x + c), which maps [0, ∞] to [−1, 1]."""
    from scipy.special import erfcx

    def smooth(t: Any) -> Any:
        x = _ERFCX_PIVOT * (1 + t) / (1 - t)
        return (x + _ERFCX_PIVOT) * erfcx(x)

    chebyshev = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(smooth, _ERFCX_DEGREE)).tolist()


def _normal_tail(x: Vector) -> tuple[Vector, Vector]:
    """(m, e) with Φ(−|x|) = m·e and e = exp(−x²/2)."""
    reciprocal = 1 / (abs(x) * math.sqrt(0.5) + _ERFCX_PIVOT)
    return _polynomial(1 - 2 * _ERFCX_PIVOT * reciprocal, _erfcx_series()) * reciprocal * 0.5, exp(
        x * x * -0.5
    )


def log_phi(x: Vector) -> Vector:
    size, decay = _normal_tail(x)
    less_one = x.where("<", 0, size - 1, -size * decay)
    return log(x.where("<", 0, size, 1 + less_one), less_one) - x.where("<", 0, x * x * 0.5, 0)


def mills(x: Vector) -> Vector:
    size, decay = _normal_tail(x)
    return x.where("<", 0, 1, decay) / (x.where("<", 0, size, 1 - size * decay) * math.sqrt(2 * math.pi))
