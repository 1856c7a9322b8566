"""exp, log, roots, Φ and steps as generators, chosen so that equal values get equal forms."""

from collections.abc import Callable, Hashable
from fractions import Fraction
from math import lcm

import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpz

from derivations.program import Arithmetic, Program
from numerics.precise.balls import REAL, normal_cdf
from verify.checks.proof.field import ONE, Exact, Field, NoProof

MAX_SUBDIVISION = 96
MAX_BITS_TO_FACTOR = 64


class Subdivide(Exception):
    """A finer root was met than the generators allow; start again with these."""

    def __init__(self, exp_parts: int, root_parts: int) -> None:
        if max(exp_parts, root_parts) > MAX_SUBDIVISION:
            raise NoProof(f"it has a root of an order above {MAX_SUBDIVISION}")
        self.parts = exp_parts, root_parts


class Functions:
    """A generator stands for exp(term/`exp_parts`), or for a factor's root of the order `root_parts`.

    `growing` is a generator that tends to infinity, when the claim is a limit.
    """

    def __init__(self, field: Field, exp_parts: int, root_parts: int) -> None:
        self.field, self.exp_parts, self.root_parts = field, exp_parts, root_parts
        self.growing: Exact | None = None
        self._atoms: list[tuple[Hashable, tuple[Exact, ...], Exact]] = []
        self.arithmetic: Arithmetic = {
            "constant": self.constant,
            "power": self.power,
            "exp": self.exp,
            "log": self.log,
            "Phi": self.Phi,
            "phi": self.phi,
            "log1p": lambda x: self.log(x + 1),
            "cosh": lambda x: (self.exp(x) + self.exp(-x)) / 2,
            "sinh": lambda x: (self.exp(x) - self.exp(-x)) / 2,
            "tanh": lambda x: 1 - 2 / (self.exp(2 * x) + 1),
            "atan": lambda x: self.atom("atan", (x,), arb.atan),
            "chi2_cdf": lambda *arguments: self.atom("chi2_cdf", arguments, None),
        }

    def _find(self, kind: Hashable, arguments: tuple[Exact, ...]) -> Exact | None:
        for known_kind, known, atom in self._atoms:
            if known_kind == kind and all((a - b).is_zero() for a, b in zip(known, arguments, strict=True)):
                return atom
        return None

    def atom(
        self,
        kind: Hashable,
        arguments: tuple[Exact, ...],
        value: Callable[..., arb] | None,
        positive: bool = False,
    ) -> Exact:
        """The one generator for a function of these arguments. `value` computes its witness."""
        if (atom := self._find(kind, arguments)) is None:
            if any(self.depends_on_limit(argument) for argument in arguments):
                raise NoProof("a function's argument changes along the limit")
            witnesses = [argument.witness() for argument in arguments]
            known = value is not None and all(witness.is_finite() for witness in witnesses)
            atom = self.field.generator(
                kind, arguments, positive, value(*witnesses) if value and known else None
            )
            self._atoms.append((kind, arguments, atom))
        return atom

    def depends_on_limit(self, x: Exact) -> bool:
        if self.growing is None:
            return False
        growing = next(self.field.used_in(self.growing.numerator))
        return any(
            growing is used for part in (x.numerator, x.denominator) for used in self.field.used_in(part)
        )

    def constant(self, number: sympy.Expr) -> Exact:
        if number.is_Rational:
            return self.field.number(Fraction(number.p, number.q))
        if number == sympy.E:
            return self.exp(self.field.number(1))
        if number.args and not isinstance(number, sympy.CRootOf):
            return Program([number], [], self.arithmetic)()[0]
        if not number.is_finite:
            raise NoProof("it has an infinite number in it")
        return self.atom(number, (), lambda: REAL["constant"](number), bool(number.is_positive))

    def _infinite_side(self, x: Exact) -> int:
        """±1 if x tends to ±∞ along the limit. A normal tail then vanishes faster than any power grows."""
        if self.growing is None or x.degree_in(self.growing) <= 0:
            return 0
        index, leading = next(self.field.used_in(self.growing.numerator)).index, []
        for part in (x.numerator, x.denominator):
            for _ in range(part.degrees()[index]):
                part = part.derivative(index)
            leading.append(part)
        return Exact(self.field, *leading).sign() or 0

    def Phi(self, x: Exact) -> Exact:
        if x.is_zero() or self._infinite_side(x):
            return self.field.number(Fraction(1 + self._infinite_side(x), 2))
        mirrored = self._find("Phi", (-x,))
        return self.atom("Phi", (x,), normal_cdf, True) if mirrored is None else 1 - mirrored

    def phi(self, x: Exact) -> Exact:
        return self.exp(-x * x / 2) * self.root(2 * self.constant(sympy.pi), Fraction(-1, 2))

    def exp(self, x: Exact) -> Exact:
        """A product with one generator for each term of x, so that exp(a)·exp(b) is exp(a + b)."""
        if self._infinite_side(x) < 0:
            return self.field.number(0)
        x, result = x.normal(), self.field.number(1)
        for part, denominator in zip(divmod(x.numerator, x.denominator), (ONE, x.denominator), strict=True):
            for exponents, coefficient in part.terms():
                term = Exact(self.field, part.context().term(exp_vec=exponents)) / Exact(
                    self.field, denominator
                )
                result *= self._exp_of_term(term, Fraction(int(coefficient.p), int(coefficient.q)))
        return result

    def _exp_of_term(self, term: Exact, coefficient: Fraction) -> Exact:
        for kind, arguments, atom in self._atoms:
            if kind == "log" and not term - atom:
                return self.root(arguments[0], coefficient)
        if (coefficient * self.exp_parts).denominator != 1:
            raise Subdivide(lcm(self.exp_parts, coefficient.denominator), self.root_parts)
        return self.atom("exp", (term / self.exp_parts,), arb.exp, True) ** int(coefficient * self.exp_parts)

    def _split(self, x: Exact) -> tuple[list[tuple[Exact, int]], list[tuple[Exact, int]]]:
        """x as a product of powers of irreducible factors: those known to be positive, and the others."""
        x, positive, other, sign = x.normal(), [], [], 1
        for part, side in ((x.numerator, 1), (x.denominator, -1)):
            content, factors = self.field.factors(part)
            sign *= 1 if content > 0 else -1
            positive += [
                (self.field.number(int(prime)), side * count) for prime, count in _primes(abs(content))
            ]
            for factor, count in factors:
                if known := self.field.plain_sign(factor):
                    positive.append((Exact(self.field, factor * known), side * int(count)))
                    sign *= known ** int(count)
                else:
                    other.append((Exact(self.field, factor), side * int(count)))
        return positive, other + [(self.field.number(-1), 1)] * (sign < 0)

    def _product(self, factors: list[tuple[Exact, int]]) -> Exact:
        result = self.field.number(1)
        for factor, count in factors:
            result *= factor**count
        if result.sign() in (0, -1):
            raise NoProof("it takes a root or a logarithm of a number that is not positive")
        return result

    def log(self, x: Exact) -> Exact:
        positive, other = self._split(x)
        logarithms = [self._log_of_factor(factor) * count for factor, count in positive]
        logarithms += [self.atom("log", (self._product(other),), arb.log)] if other else []
        return sum(logarithms, self.field.number(0))

    def _log_of_factor(self, factor: Exact) -> Exact:
        for kind, arguments, atom in self._atoms:
            if kind in ("exp", "root") and not factor - atom:
                return arguments[0] if kind == "exp" else self.log(arguments[0]) / self.root_parts
        return self.atom("log", (factor,), arb.log, (factor - 1).sign() == 1)

    def power(self, base: Exact, exponent: Exact) -> Exact:
        constant = exponent.constant()
        return self.exp(exponent * self.log(base)) if constant is None else self.root(base, constant)

    def root(self, x: Exact, exponent: Fraction = Fraction(1, 2)) -> Exact:
        """x^exponent, which is positive unless the exponent is whole."""
        if exponent.denominator == 1:
            return x ** int(exponent)
        if x.is_zero():
            return x ** (1 if exponent > 0 else -1)
        positive, other = self._split(x)
        result, rest = self.field.number(1), []
        for factor, count in other:
            if count % 2 == 0 and (count * exponent).denominator == 1:
                result *= self.larger(factor, -factor) ** int(count * exponent)
            else:
                rest.append((factor, count))
        if rest and not (lump := self._product(rest)).denominator.is_one():
            raise NoProof("it takes the root of a ratio whose sign is unknown")
        for factor, count in positive + ([(lump, 1)] if rest else []):
            whole, fraction = divmod(count * exponent, 1)
            result *= factor**whole * (self._root_of_factor(factor, fraction) if fraction else 1)
        return result

    def _root_of_factor(self, factor: Exact, fraction: Fraction) -> Exact:
        if (fraction * self.root_parts).denominator != 1:
            raise Subdivide(self.exp_parts, lcm(self.root_parts, fraction.denominator))
        root = self.atom("root", (factor,), lambda value: value.root(self.root_parts), True)
        self._relate(root.numerator**self.root_parts - factor.numerator)
        return root ** int(fraction * self.root_parts)

    def _relate(self, relation: fmpq_mpoly) -> None:
        if relation not in self.field.relations:
            self.field.relations.append(relation)

    def step(self, x: Exact) -> Exact:
        """1 where x is positive and 0 where it is negative. The points at which x is 0 are tested, not
        proved.
        """
        if (sign := self._infinite_side(x) or x.sign()) is not None:
            if sign == 0:
                raise NoProof("a condition compares equal things")
            return self.field.number(int(sign > 0))
        if (mirrored := self._find("step", (-x,))) is not None:
            return 1 - mirrored
        step = self.atom("step", (x,), None)
        self._relate(step.numerator**2 - step.numerator)
        return step

    def larger(self, first: Exact, second: Exact) -> Exact:
        return second + (first - second) * self.step(first - second) if first - second else first


def _primes(number: fmpq) -> list[tuple[fmpz, int]]:
    def of(whole: fmpz) -> list[tuple[fmpz, int]]:
        return whole.factor() if whole.bit_length() <= MAX_BITS_TO_FACTOR else [(whole, 1)]

    return [*of(number.p), *((prime, -count) for prime, count in of(number.q))]
