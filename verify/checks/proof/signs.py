"""The signs that an exact expression can have in the scope. A sign that is left out is ruled out by proof."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from math import prod
from typing import NamedTuple

import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpq_poly

from derivations.interval import Interval
from numerics.ranges.spans import NOT_NEGATIVE, POSITIVE, REAL_LINE, Span
from verify.checks.proof.enclosure import OverBox
from verify.checks.proof.field import ONE, Exact, Field, Generator, NoProof

SignSet = frozenset[int]
ANY, NONZERO = frozenset((-1, 0, 1)), frozenset((-1, 1))
ABOVE, NOT_BELOW, ZERO = frozenset((1,)), frozenset((0, 1)), frozenset((0,))
# Longer polynomials, or those that a change of variables would swell further, are left unknown.
MAX_TERMS, MAX_SWOLLEN = 400, 5000


def times(first: SignSet, second: SignSet) -> SignSet:
    return frozenset(a * b for a in first for b in second)


def flipped(signs: SignSet, sign: int = -1) -> SignSet:
    return frozenset(sign * each for each in signs)


def _plus(first: SignSet, second: SignSet) -> SignSet:
    pairs = [(a, b) for a in first for b in second]
    return ANY if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)


def _sign(number: fmpq) -> int:
    return int(number > 0) - int(number < 0)


class Core(NamedTuple):
    """An expression has the sign of `sign`·`polynomial`, the product of its `factors` of unknown sign.

    The product is None if it is too long to write out.
    """

    sign: int
    polynomial: fmpq_mpoly | None
    factors: list[tuple[fmpq_mpoly, int]]


class ScopeSigns:
    """`eventually` gives the signs that a polynomial has far along the limit, if the claim is one."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.eventually: Callable[[fmpq_mpoly], SignSet] = lambda polynomial: ANY
        self._facts: dict[str, tuple[fmpq_mpoly, SignSet]] = {}
        self._lemmas: list[tuple[Generator | None, Callable[[], None]]] = []
        self.forget()

    def forget(self) -> None:
        """After a new assumption, more may be known of everything."""
        self._plain: dict[str, SignSet] = {}
        self._whole = OverBox(self.field, {}, self._of_argument)

    def __call__(self, x: Exact) -> SignSet:
        # Every division was shown to be by something other than 0.
        return times(self.of_polynomial(x.numerator), self.of_polynomial(x.denominator) - ZERO)

    def later(self, about: Exact | None, lemma: Callable[[], None]) -> None:
        """A lemma records facts, which costs a factorisation. So it runs only once a sign is missing, of
        something that holds the generator that it is `about`, or any function.
        """
        self._lemmas.append(
            (None if about is None else next(self.field.used_in(about.numerator), None), lemma)
        )

    def record(self, x: Exact, signs: SignSet) -> None:
        if not (core := self.core(x)).sign:
            return
        self._note(core.polynomial, flipped(signs, core.sign))
        for factor, _ in self.core(Exact(self.field, x.denominator)).factors + core.factors * (
            0 not in signs
        ):
            self._note(factor, NONZERO)

    def _note(self, polynomial: fmpq_mpoly | None, signs: SignSet) -> None:
        if polynomial is not None and not polynomial.is_constant():
            self._facts[str(polynomial)] = polynomial, signs & self._recorded(polynomial)

    def _recorded(self, polynomial: fmpq_mpoly | None) -> SignSet:
        return self._facts.get(str(polynomial), (polynomial, ANY))[1]

    def core(self, x: Exact) -> Core:
        sign, unknown = 1, []
        for part in (x.numerator, x.denominator):
            content, factors = self.field.factors(self.field.reduced(part))
            sign *= _sign(content)
            for factor, count in factors:
                signs = self.of_factor(factor) - (ZERO if part is x.denominator else frozenset())
                if len(signs) == 1 or (0 not in signs and count % 2 == 0):
                    sign *= min(signs, default=1) ** int(count)
                else:
                    unknown.append((factor, 2 - int(count) % 2))
        if prod(len(factor) ** count for factor, count in unknown) > MAX_TERMS**2:
            return Core(sign, None, unknown)
        return Core(sign, prod((factor**count for factor, count in unknown), start=ONE), unknown)

    def of_polynomial(self, polynomial: fmpq_mpoly) -> SignSet:
        polynomial = self.field.reduced(polynomial)
        if len(found := self._enclosed(polynomial)) == 1:
            return found
        core = self.core(Exact(self.field, polynomial))
        each = (frozenset(sign**count for sign in self.of_factor(f)) for f, count in core.factors)
        return found & flipped(reduce(times, each, ABOVE) & self._recorded(core.polynomial), core.sign)

    def of_factor(self, factor: fmpq_mpoly) -> SignSet:
        if len(found := self._of_plain(factor) & self._recorded(factor)) == 1 or len(factor) > MAX_TERMS:
            return found
        used = list(self.field.used_in(factor))
        if not all(generator.interval for generator in used):
            due = [lemma for about, lemma in self._lemmas if about is None or about in used]
            self._lemmas = [entry for entry in self._lemmas if entry[1] not in due]
            for lemma in due:
                with suppress(NoProof):
                    lemma()
        for signs in self._from_facts(factor):
            if len(found := found & signs) == 1:
                break
        return found

    def _from_facts(self, polynomial: fmpq_mpoly) -> Iterator[SignSet]:
        """As a multiple of one fact, plus something plain."""
        yield self._recorded(polynomial)
        terms = polynomial.to_dict()
        for fact, signs in list(self._facts.values()):
            shares = {terms[powers] / c for powers, c in fact.terms() if powers in terms}
            for share in sorted(shares) if signs != NONZERO else ():
                if len(rest := polynomial - fact * share) <= len(polynomial):
                    yield _plus(flipped(signs, _sign(share)), self._of_plain(rest))

    def _of_argument(self, function: Generator) -> Span:
        """Which side of 0 it is on, or of 1 for a logarithm or a root."""
        pivot = int(function.kind in ("log", "root"))
        spans = {1: POSITIVE, 0: Span.of(0), -1: -POSITIVE}
        sides = [spans[sign] for sign in self(function.arguments[0] - pivot)]
        known = reduce(Span.__or__, sides) + pivot if sides else REAL_LINE
        return known & (POSITIVE if pivot and self(function.arguments[0]) == ABOVE else REAL_LINE)

    def _enclosed(self, polynomial: fmpq_mpoly) -> SignSet:
        return self._whole.polynomial(polynomial).signs if len(polynomial) <= MAX_TERMS else ANY

    def _of_plain(self, polynomial: fmpq_mpoly) -> SignSet:
        """From the ranges of its generators alone."""
        if len(polynomial) > MAX_TERMS:
            return ANY
        if (key := str(polynomial)) not in self._plain:
            # A function's sign may lead back to this one, and must then find it unknown.
            self._plain[key] = ANY
            self._plain[key] = found = self._enclosed(polynomial) if polynomial else ZERO
            for method in (
                self._by_bernstein,
                self._by_roots,
                self._as_quadratic,
                self._by_exponents,
                self._without_root,
                self.eventually,
            ):
                found = found if len(found) == 1 else found & method(polynomial)
            self._plain[key] = found
        return self._plain[key]

    def _range(self, generator: Generator) -> Interval:
        if generator.interval is not None:
            return generator.interval
        low, high = self._whole.power(generator).low, self._whole.power(generator).high
        return Interval(_exactly(low.value, -1), _exactly(high.value, 1), not low.is_open, not high.is_open)

    def _by_bernstein(self, polynomial: fmpq_mpoly) -> SignSet:
        """With each generator as a function of one in (0, ∞), all coefficients may have one sign."""
        ranges = {generator: self._range(generator) for generator in self.field.used_in(polynomial)}
        degrees, inside = polynomial.degrees(), polynomial
        sizes = (degrees[g.index] + 1 for g, r in ranges.items() if r.upper.is_finite or r.lower != 0)
        if prod(sizes) * len(polynomial) > MAX_SWOLLEN * 4 or any(
            r.lower.is_infinite and r.upper.is_infinite for r in ranges.values()
        ):
            return ANY
        for generator, interval in ranges.items():
            inside = self.field.substituted(
                inside, generator, *_from_half_line(generator.polynomial, interval)
            )
        if len(found := frozenset(map(_sign, inside.coeffs())) or ZERO) > 1:
            return ANY
        for generator, (lower, upper, has_lower, has_upper) in (
            (g, vars(r).values()) for g, r in ranges.items()
        ):
            for end in [lower] * (has_lower and lower.is_finite) + [upper] * (has_upper and upper.is_finite):
                if self._of_plain(polynomial.subs({generator.index: fmpq(end.p, end.q)})) != found:
                    return found | ZERO
        return found

    def _by_roots(self, polynomial: fmpq_mpoly) -> SignSet:
        """In one generator, it keeps its sign where it has no root."""
        (generator, *others), terms = self.field.used_in(polynomial), polynomial.terms()
        if others or polynomial.total_degree() > 40:
            return ANY
        by_power = {int(powers[generator.index]): coefficient for powers, coefficient in terms}
        plain = fmpq_poly([by_power.get(power, 0) for power in range(max(by_power) + 1)])
        span, sign = self._whole.power(generator), _sign(plain.leading_coefficient())
        for root, count in plain.complex_roots():
            if root.imag.contains(0):
                side = (span - root.real).signs
                if not root.imag.is_zero() or side not in (ABOVE, flipped(ABOVE)):
                    return ANY
                sign *= min(side) ** count
        return frozenset((sign,))

    def _by_exponents(self, polynomial: fmpq_mpoly) -> SignSet:
        """exp(a) − exp(b) has the sign of a − b."""
        used = list(self.field.used_in(polynomial))
        if len(polynomial) != 2 or sum(polynomial.coeffs()) or any(g.kind != "exp" for g in used):
            return ANY
        (first, share), (second, _) = polynomial.terms()
        gap = sum(g.arguments[0] * int(first[g.index] - second[g.index]) for g in used)
        return flipped(self(self.field.number(0) + gap), _sign(share))

    def _without_root(self, polynomial: fmpq_mpoly) -> SignSet:
        """Two terms of opposite signs compare as their powers do, which are free of one root."""
        used = list(self.field.used_in(polynomial))
        root = next((g for g in used if g.kind == "root"), None)
        is_algebraic = all(g.interval or g.kind == "root" for g in used)
        if root is None or not is_algebraic or len(polynomial) ** self.field.root_parts > MAX_TERMS:
            return ANY
        rest = polynomial.subs({root.index: 0})
        if sum(map(bool, self.field.coefficients(polynomial - rest, root))) != 1 or not rest:
            return ANY
        own, other = self._of_plain(polynomial - rest), self._of_plain(rest)
        if other not in (ABOVE, flipped(ABOVE)) or other & own:
            return ANY
        side, parts = min(other), self.field.root_parts
        powers = (rest * side) ** parts - ((rest - polynomial) * side) ** parts
        return flipped(self.of_polynomial(powers), side)

    def _as_quadratic(self, polynomial: fmpq_mpoly) -> SignSet:
        """4a(ax² + bx + c) = (2ax + b)² + 4ac − b²."""
        degrees = polynomial.degrees()
        for generator in (
            g for g in self.field.used_in(polynomial) if degrees[g.index] == 2 and len(polynomial) < 12
        ):
            c, b, a = self.field.coefficients(polynomial, generator)
            if b and 0 not in (lead := self._of_plain(a)):
                rest = self._of_plain(4 * a * c - b * b)
                if rest <= NOT_BELOW:
                    return times(lead, _plus(NOT_NEGATIVE.signs, rest))
        return ANY


def _exactly(end: arb, side: int) -> sympy.Expr:
    """An end of a span. One that is too long to write is moved outwards, to 0 or to infinity."""
    mantissa, exponent = end.man_exp() if end.is_finite() else (0, 0)
    if end.is_finite() and abs(exponent) < 1000:
        return sympy.Integer(int(mantissa)) * sympy.Integer(2) ** int(exponent)
    return sympy.S.Zero if end * side < 0 else side * sympy.oo


def _from_half_line(t: fmpq_mpoly, interval: Interval) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """A ratio with a positive denominator, which runs over the interval's inside as t does over (0, ∞)."""
    low, high = (fmpq(end.p, end.q) if end.is_finite else None for end in (interval.lower, interval.upper))
    return (high - t, ONE) if low is None else (low + t, ONE) if high is None else (low + high * t, 1 + t)
