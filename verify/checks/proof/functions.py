"""exp, log, roots and Φ as generators, chosen so that equal values get equal forms.

Each function first shows that its argument is in its domain throughout the scope.
"""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import partial
from math import lcm

import sympy
from flint import arb, fmpq, fmpz

from derivations.gaussian import m, partial_moment
from derivations.program import Arithmetic, Program
from numerics.precise.balls import REAL, normal_cdf
from numerics.ranges.spans import NOT_NEGATIVE, REAL_LINE, Span
from verify.checks.proof.cases import Cases
from verify.checks.proof.enclosure import FUNCTION_KINDS
from verify.checks.proof.field import ONE, Exact, Field, Generator, NoProof
from verify.checks.proof.limits import Limit
from verify.checks.proof.signs import ABOVE, NONZERO, NOT_BELOW, SignSet, flipped

# Past these, a power or a root is a generator of its own, unrelated to the others.
MAX_SUBDIVISION, MAX_POWER = 48, 400
MAX_BITS_TO_FACTOR = 64
_VALUES: dict[Hashable, Callable[[arb], arb]] = {
    "exp": arb.exp,
    "log": arb.log,
    "Phi": normal_cdf,
    "atan": arb.atan,
}


class Subdivide(Exception):
    """A finer root was met than the generators allow; start again with these."""

    def __init__(self, exp_parts: int, root_parts: int) -> None:
        self.parts = exp_parts, root_parts


class Functions:
    """Along a limit, a tail is taken for 0 unless `keeps_tails`: it fades faster than powers grow."""

    def __init__(self, field: Field, answers: Sequence[SignSet], keeps_tails: bool) -> None:
        self.field, self.keeps_tails = field, keeps_tails
        self.cases = Cases(field, answers, self.derivative)
        self.signs, self.limit, self.dropped_tails = self.cases.signs, None, 0
        # Where one of these is 0, a value that was found may have a corner.
        self.corners: list[Exact] = []
        self._atoms: list[tuple[Hashable, tuple[Exact, ...], Exact]] = []
        self.arithmetic: Arithmetic = {
            "constant": self.constant,
            "power": self.power,
            "exp": self.exp,
            "log": self.log,
            "Phi": self.Phi,
            "phi": self.phi,
            "Abs": lambda x: self.larger(x, -x),
            "Phi_inverse": self._quantile,
            "log1p": lambda x: self.log(x + 1),
            "cosh": lambda x: (self.exp(x) + self.exp(-x)) / 2,
            "sinh": lambda x: (self.exp(x) - self.exp(-x)) / 2,
            "tanh": lambda x: 1 - 2 / (self.exp(2 * x) + 1),
            "atan": lambda x: self.atom("atan", (x,)) if x else x,
            "chi2_cdf": self._chi2_cdf,
        }

    limit: Limit | None

    def far(self) -> Exact:
        """The generator that tends to infinity along the limit."""
        far = self.field.generator("far", values=NOT_NEGATIVE + 2**40)
        self.limit = Limit(far, self.signs)
        self.cases.approach = self.limit.approach
        return far

    def _find(self, kind: Hashable, arguments: tuple[Exact, ...]) -> Exact | None:
        for known_kind, known, atom in self._atoms:
            if known_kind == kind and all((a - b).is_zero() for a, b in zip(known, arguments, strict=True)):
                return atom
        return None

    def atom(
        self,
        kind: Hashable,
        arguments: tuple[Exact, ...],
        value: Callable[..., arb] | None = None,
        span: Span = REAL_LINE,
    ) -> Exact:
        """The one generator for a function of these arguments. `value` computes its witness."""
        if (atom := self._find(kind, arguments)) is None:
            if not self.keeps_tails and any(map(self.cases.approach.moves, arguments)):
                raise NoProof("a function's argument changes along the limit")
            witnesses, value = [argument.witness() for argument in arguments], value or _VALUES.get(kind)
            known = value is not None and all(witness.is_finite() for witness in witnesses)
            atom = self.field.generator(kind, arguments, span, value(*witnesses) if value and known else None)
            if kind in FUNCTION_KINDS:
                earlier = [
                    (known[0], other) for known_kind, known, other in self._atoms if known_kind == kind
                ]
                self.signs.later(atom, partial(self._record_order, kind, arguments[0], atom, earlier))
            self._atoms.append((kind, arguments, atom))
        return atom

    def constant(self, number: sympy.Expr) -> Exact:
        if number.is_Rational:
            return self.field.number(Fraction(number.p, number.q))
        if number == sympy.E:
            return self.exp(self.field.number(1))
        if type(number).__name__ in (*self.arithmetic, "Add", "Mul", "Pow"):
            return Program([number], [], self.arithmetic)()[0]
        if not (value := REAL["constant"](number)).is_finite():
            raise NoProof("it has an infinite number in it")
        return self.atom(number, (), lambda: value, Span.of(value))

    def _dropped_side(self, x: Exact, sides: tuple[int, ...]) -> int:
        """±1 if x tends to that infinity, where the function's tail is dropped."""
        if self.limit is None or self.keeps_tails or (side := self.limit.infinite_side(x)) not in sides:
            return 0
        self.cases.is_blurred = True
        self.dropped_tails += 1
        return side

    def Phi(self, x: Exact) -> Exact:
        if (side := self._dropped_side(x, (-1, 1))) or x.is_zero():
            return self.field.number(Fraction(1 + side, 2))
        for kind, arguments, atom in self._atoms:
            if kind == "quantile" and not (x - atom and x + atom):
                return 1 - arguments[0] if x - atom else arguments[0]
        if (mirrored := self._find("Phi", (-x,))) is not None:
            return 1 - mirrored
        return self.atom("Phi", (x,))

    def _quantile(self, share: Exact) -> Exact:
        self.cases.require(share * (1 - share), ABOVE, "a probability may leave (0, 1)")
        quantile = self.atom("quantile", (share,), lambda u: (2 * u - 1).erfinv() * arb(2).sqrt())
        self.signs.record(quantile, self.signs(2 * share - 1))
        return quantile

    def _record_order(
        self, kind: Hashable, x: Exact, value: Exact, earlier: list[tuple[Exact, Exact]]
    ) -> None:
        """Each function increases. Φ is also symmetric, and E (a − Z)₊ⁿ is positive."""
        for argument, own in [(x, value), *[(-x, 1 - value)] * (kind == "Phi")]:
            for other, others in earlier:
                self.signs.record(own - others, self.signs(argument - other))
            for order in (1, 2) if kind == "Phi" else ():
                self.signs.record(
                    Program([partial_moment(order, m)], [m], self.arithmetic)(argument)[0], ABOVE
                )

    def phi(self, x: Exact) -> Exact:
        return self.exp(-x * x / 2) * self.root(2 * self.constant(sympy.pi), Fraction(-1, 2))

    def _chi2_cdf(self, x: Exact, degrees: Exact, noncentrality: Exact) -> Exact:
        self.cases.require(degrees, ABOVE, "χ² may have no degrees of freedom")
        self.cases.require(noncentrality, NOT_BELOW, "a noncentrality may be negative")
        return self.atom("chi2_cdf", (x, degrees, noncentrality), span=Span.of(0) | Span.of(1))

    def exp(self, x: Exact) -> Exact:
        """A product with one generator for each term of x, so that exp(a)·exp(b) is exp(a + b)."""
        if self._dropped_side(x, (-1,)):
            return self.field.number(0)
        x, result = x.normal(), self.field.number(1)
        parts, terms = divmod(x.numerator, x.denominator), []
        for part, denominator in zip(parts, (ONE, x.denominator), strict=True):
            for exponents, coefficient in part.terms():
                term = Exact(self.field, part.context().term(exp_vec=exponents)) / Exact(
                    self.field, denominator
                )
                terms.append((term, Fraction(int(coefficient.p), int(coefficient.q))))
        if any(
            abs(c) * self.field.exp_parts > MAX_POWER or c.denominator > MAX_SUBDIVISION for _, c in terms
        ):
            # Such terms nearly cancel, as in exp(−1000(x − 0.37)²), and are enclosed far better together.
            mirrored = self._find("exp", (-x,))
            return self.atom("exp", (x,)) if mirrored is None else 1 / mirrored
        for term, share in terms:
            result *= self._exp_of_term(term, share)
        return result

    def _exp_of_term(self, term: Exact, coefficient: Fraction) -> Exact:
        for kind, arguments, atom in self._atoms:
            if kind == "log" and not term - atom:
                return self.root(arguments[0], coefficient)
        parts = self.field.exp_parts
        if (coefficient * parts).denominator == 1:
            return self.atom("exp", (term / parts,)) ** int(coefficient * parts)
        if (finer := lcm(parts, coefficient.denominator)) > MAX_SUBDIVISION:
            return self.atom("exp", (term * coefficient,))
        raise Subdivide(finer, self.field.root_parts)

    def _split(self, x: Exact) -> tuple[list[tuple[Exact, int]], list[tuple[Exact, int]]]:
        """x as a product of powers of irreducible factors: those known not to be negative, and the others."""
        x, positive, other, sign = x.normal(), [], [], 1
        for part, side in ((x.numerator, 1), (x.denominator, -1)):
            content, factors = self.field.factors(part)
            sign *= 1 if content > 0 else -1
            positive += [
                (self.field.number(int(prime)), side * count) for prime, count in _primes(abs(content))
            ]
            for factor, count in factors:
                if len(known := self.signs.of_factor(factor) & NONZERO) == 1:
                    positive.append((Exact(self.field, factor * min(known)), side * int(count)))
                    sign *= min(known) ** int(count)
                else:
                    other.append((Exact(self.field, factor), side * int(count)))
        return positive, other + [(self.field.number(-1), 1)] * (sign < 0)

    def _product(self, factors: list[tuple[Exact, int]]) -> Exact:
        result = self.field.number(1)
        for factor, count in factors:
            result *= factor**count
        return result

    def log(self, x: Exact) -> Exact:
        self.cases.require(x, ABOVE, "the argument of a logarithm may not be positive")
        positive, other = self._split(x)
        logarithms = [self._log_of_factor(factor) * count for factor, count in positive]
        logarithms += [self.atom("log", (self._product(other),))] if other else []
        value = sum(logarithms, self.field.number(0))
        if len(logarithms) > 1:
            # Taken apart, it no longer shows its sign.
            self.signs.later(logarithms[-1] or None, lambda: self.signs.record(value, self.signs(x - 1)))
        return value

    def _log_of_factor(self, factor: Exact) -> Exact:
        for kind, arguments, atom in self._atoms:
            if kind in ("exp", "root") and not factor - atom:
                return arguments[0] if kind == "exp" else self.log(arguments[0]) / self.field.root_parts
        return self.atom("log", (factor,))

    def power(self, base: Exact, exponent: Exact) -> Exact:
        constant = exponent.constant()
        return self.exp(exponent * self.log(base)) if constant is None else self.root(base, constant)

    def root(self, x: Exact, exponent: Fraction = Fraction(1, 2)) -> Exact:
        """x^exponent."""
        if exponent < 0:
            self.cases.require(x, NONZERO, "a divisor may be 0")
        if exponent.denominator == 1:
            return x ** int(exponent)
        self.cases.require(x, NOT_BELOW, "the argument of a root may be negative")
        if x.is_zero():
            return x
        self.corners.append(x)
        positive, other = self._split(x)
        result, rest = self.field.number(1), []
        for factor, count in other:
            if count % 2 == 0 and (count * exponent).denominator == 1:
                result *= self.larger(factor, -factor) ** int(count * exponent)
            else:
                rest.append((factor, count))
        if rest:
            # Where another factor is 0, x says nothing of this one's sign.
            self.cases.require(lump := self._product(rest), NOT_BELOW, "a factor of a root may be negative")
            if not lump.denominator.is_one():
                raise NoProof("it takes the root of a ratio whose sign is unknown")
            positive.append((lump, 1))
        for factor, count in positive:
            whole, fraction = divmod(count * exponent, 1)
            result *= factor**whole * (self._root_of_factor(factor, fraction) if fraction else 1)
        return result

    def _root_of_factor(self, factor: Exact, fraction: Fraction) -> Exact:
        parts = self.field.root_parts
        if (finer := lcm(parts, fraction.denominator)) > MAX_SUBDIVISION:
            return self.atom("exp", (self.log(factor) * fraction,))
        if finer != parts:
            raise Subdivide(self.field.exp_parts, finer)
        root = self.atom("root", (factor,), lambda value: value.root(parts))
        if (relation := root.numerator**parts - factor.numerator) not in self.field.relations:
            self.field.relations.append(relation)
        return root ** int(fraction * parts)

    def larger(self, first: Exact, second: Exact) -> Exact:
        return (first, second)[self.branch(first - second, [NOT_BELOW, flipped(NOT_BELOW)])]

    def branch(self, x: Exact, options: Sequence[SignSet]) -> int:
        """As `Cases.decide`, for a sign on which a value's formula depends."""
        self.corners += [x] * (x.constant() is None)
        return self.cases.decide(x, options)

    def derivative(self, x: Exact, variable: Generator) -> Exact:
        slopes = [self.field.number(0), self.field.number(0)]
        for i, part in enumerate((x.numerator, x.denominator)):
            for generator in self.field.used_in(part):
                slopes[i] += Exact(self.field, part.derivative(generator.index)) * self._slope(
                    generator, variable
                )
        return (slopes[0] - x * slopes[1]) / Exact(self.field, x.denominator)

    def _slope(self, generator: Generator, variable: Generator) -> Exact:
        if generator.interval or generator.is_constant:
            return self.field.number(int(generator is variable))
        if generator.kind not in FUNCTION_KINDS:
            raise NoProof("the algebra has no derivative of what lacks a closed form")
        (x,), own = generator.arguments, Exact(self.field, generator.polynomial)
        if not (inner := self.derivative(x, variable)):
            return inner
        outer = {
            "exp": lambda: own,
            "log": lambda: 1 / x,
            "root": lambda: own / x / self.field.root_parts,
            "Phi": lambda: self.phi(x),
            "atan": lambda: 1 / (1 + x * x),
        }
        return outer[str(generator.kind)]() * inner


def _primes(number: fmpq) -> list[tuple[fmpz, int]]:
    def of(whole: fmpz) -> list[tuple[fmpz, int]]:
        return whole.factor() if whole.bit_length() <= MAX_BITS_TO_FACTOR else [(whole, 1)]

    return [*of(number.p), *((prime, -count) for prime, count in of(number.q))]
