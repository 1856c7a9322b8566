"""Encloses an exact expression while the scope's variables range over a box."""

from collections.abc import Callable, Mapping

import sympy
from flint import arb, fmpq, fmpq_mpoly

from derivations.errors import Undefined
from numerics.ranges.spans import NOT_NEGATIVE, POSITIVE, REAL_LINE, SPANS, Span
from verify.checks.proof.field import ONE, Exact, Field, Generator

FUNCTION_KINDS = ("exp", "log", "root", "Phi", "atan")


class OverBox:
    """`box` narrows some generators, by index. `known` gives what else is known of a function's argument.

    `is_regular` turns false once a function may be undefined somewhere in the box. The enclosure then holds
    only where it is defined, and derivatives say nothing.
    """

    def __init__(
        self, field: Field, box: Mapping[int, Span], known: Callable[[Generator], Span] | None = None
    ) -> None:
        self.field, self._known, self.is_regular = field, known, True
        self._box = box
        self._powers = {(index, 1): span for index, span in box.items()}

    def __call__(self, x: Exact) -> Span:
        if x.denominator.is_one():
            return self.polynomial(x.numerator) & self._centred(x.numerator)
        try:
            return self.polynomial(x.numerator) * self.polynomial(x.denominator) ** -1
        except Undefined:
            self.is_regular = False
            return REAL_LINE

    def polynomial(self, polynomial: fmpq_mpoly) -> Span:
        used, total = list(self.field.used_in(polynomial)), Span.of(0)
        for exponents, coefficient in polynomial.terms():
            term = Span.of(coefficient)
            for generator in used:
                if exponent := int(exponents[generator.index]):
                    term *= self.power(generator, exponent)
                    self.field.spans_multiplied += 1
            total += term
        return total

    def _centred(self, polynomial: fmpq_mpoly) -> Span:
        """In the offsets from the box's centre, the terms of a multiplied-out (x − a)² no longer cancel."""
        used = list(self.field.used_in(polynomial))
        if (
            len(polynomial) < 3
            or polynomial.total_degree() < 2
            or not all(g.index in self._box for g in used)
        ):
            return REAL_LINE
        offsets = {}
        for generator in used:
            span = self._box[generator.index]
            ends = [end.value for end in (span.low, span.high) if end.value.is_finite()] or [arb(0)]
            mantissa, exponent = ((ends[0] + ends[-1]) / 2).mid().man_exp()
            centre = fmpq(mantissa) * fmpq(2) ** exponent
            polynomial = self.field.substituted(polynomial, generator, generator.polynomial + centre, ONE)
            offsets[generator.index] = span - centre
        return OverBox(self.field, offsets).polynomial(polynomial)

    def power(self, generator: Generator, exponent: int = 1) -> Span:
        if (key := (generator.index, exponent)) not in self._powers:
            self._powers[key] = self.power(generator) ** exponent if exponent > 1 else self._own(generator)
        return self._powers[key]

    def _own(self, generator: Generator) -> Span:
        if generator.kind not in FUNCTION_KINDS:
            return generator.span
        argument = self(generator.arguments[0]) & (self._known(generator) if self._known else REAL_LINE)
        domain = {"log": POSITIVE, "root": NOT_NEGATIVE}.get(str(generator.kind), REAL_LINE)
        self.is_regular &= argument.signs <= domain.signs
        self.field.spans_multiplied += 3
        try:
            if generator.kind == "root":
                return (argument & domain) ** sympy.Rational(1, self.field.root_parts)
            return SPANS[str(generator.kind)](argument & domain)
        except Undefined:
            return REAL_LINE
