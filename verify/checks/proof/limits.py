"""Exact limits: of a rational function by its leading terms, and of anything else by SymPy."""

from contextlib import suppress
from functools import lru_cache

import sympy
from flint import arb, ctx, fmpq_mpoly

from derivations.deadline import OutOfTime, deadline
from derivations.program import Program
from derivations.special import Phi
from numerics.precise.balls import REAL, ball, bits_of
from verify.checks.proof.cases import Approach
from verify.checks.proof.enclosure import FUNCTION_KINDS
from verify.checks.proof.field import Exact, Generator, NoProof
from verify.checks.proof.signs import ANY, ScopeSigns, SignSet
from verify.language.limits import FAR

# Only a guard against a hang in SymPy.
GUARD_SECONDS = 4
MAX_OPERATIONS = 400
# SymPy takes a constant for 0 if it cannot evaluate it, which may happen from about 300 bits on.
MAX_CONSTANT_BITS = 200
MAX_MILLS_TERMS = 9
# SymPy's answer is checked against values this far along, in powers of ten, and at this precision.
CHECKED_AT, CHECK_BITS = (1, 1.5, 3, 30, 300, 3000), 24_000


class Limit:
    """`far` is the generator that tends to infinity."""

    def __init__(self, far: Exact, signs: ScopeSigns) -> None:
        self.field, self.signs, self.far = far.field, signs, next(far.field.used_in(far.numerator))
        self.approach = Approach(self.moves, self.leading)
        signs.eventually = self._eventual_signs

    def moves(self, x: Exact) -> bool:
        return self.far in self.field.behind(x)

    def is_rational(self, x: Exact) -> bool:
        """In the generator that grows."""
        return not any(self.moves(argument) for g in self.field.behind(x) for argument in g.arguments)

    def leading(self, x: Exact) -> Exact | None:
        """The product of the leading coefficients. Where it is not 0, it has x's sign far along."""
        return Exact(self.field, self.field.times(*self._leads(x))) if self.is_rational(x) else None

    def _leads(self, x: Exact) -> list[fmpq_mpoly]:
        return [self.field.coefficients(part, self.far)[-1] for part in (x.numerator, x.denominator)]

    def ratio(self, x: Exact) -> tuple[int, Exact, Exact]:
        """A rational x grows like numerator/denominator times this power of the generator."""
        numerator, denominator = (Exact(self.field, lead) for lead in self._leads(x))
        power = x.numerator.degrees()[self.far.index] - x.denominator.degrees()[self.far.index]
        return int(power) if x else -1, numerator, denominator

    def infinite_side(self, x: Exact) -> int:
        """±1 if x certainly tends to ±∞ as a power does."""
        if (leading := self.leading(x)) is None or self.ratio(x)[0] <= 0:
            return 0
        return min(signs) if len(signs := self.signs(leading)) == 1 else 0

    def _eventual_signs(self, polynomial: fmpq_mpoly) -> SignSet:
        x = Exact(self.field, polynomial)
        if not self.moves(x):
            return ANY
        if (leading := self.leading(x)) is not None:
            return ANY if 0 in (signs := self.signs(leading)) else signs
        with suppress(NoProof):
            value = self.by_sympy(x) or _limit(1 / self._expression(x))
            if value.is_extended_positive or value.is_extended_negative:
                return frozenset((int(sympy.sign(value)),))
        return ANY

    def by_sympy(self, x: Exact) -> sympy.Expr:
        return _limit(self._expression(x))

    def _expression(self, x: Exact) -> sympy.Expr:
        def factored(polynomial: fmpq_mpoly) -> sympy.Expr:
            content, factors = self.field.factors(polynomial)
            return sympy.Mul(
                sympy.Rational(int(content.p), int(content.q)), *(summed(f) ** int(n) for f, n in factors)
            )

        def summed(polynomial: fmpq_mpoly) -> sympy.Expr:
            used = {g.index: self._meaning(g) for g in self.field.used_in(polynomial)}
            terms = (
                sympy.Rational(str(c)) * sympy.Mul(*(value ** int(powers[i]) for i, value in used.items()))
                for powers, c in polynomial.terms()
            )
            return sympy.Add(*terms)

        return factored(x.numerator) / factored(x.denominator)

    def _meaning(self, generator: Generator) -> sympy.Expr:
        if generator is self.far or isinstance(generator.kind, sympy.Expr):
            return FAR if generator is self.far else generator.kind
        if generator.kind not in FUNCTION_KINDS:
            # With a parameter SymPy gives the usual limit, and overlooks the values where it is another.
            raise NoProof("SymPy's limits are used only for a closed form with no other variable")
        argument = self._expression(generator.arguments[0])
        if generator.kind == "root":
            return argument ** sympy.Rational(1, self.field.root_parts)
        return (Phi if generator.kind == "Phi" else getattr(sympy, str(generator.kind)))(argument)


@lru_cache(maxsize=512)
def _found(expression: sympy.Expr) -> sympy.Expr | None:
    if sympy.count_ops(expression) > MAX_OPERATIONS or bits_of(expression) > MAX_CONSTANT_BITS:
        return None
    # SymPy fails on what it cannot expand in more ways than can be listed.
    with suppress(Exception, OutOfTime), deadline(GUARD_SECONDS):
        expression = expression.replace(Phi, lambda x: 1 - Phi(-x) if _end_of(x) == sympy.oo else Phi(x))
        # It takes a term of the expression to cancel each term of the series, so the series is the longer.
        terms = 2 + sum(len(part.args) - 1 for part in expression.atoms(sympy.Add))
        if terms > MAX_MILLS_TERMS and _with_series(expression, 1) != expression:
            return None
        value, *others = {_by_gruntz(_with_series(expression, terms + more)) for more in (0, 1)}
        is_number = (
            value.is_number and value.is_extended_real and not value.has(sympy.Limit, sympy.AccumBounds)
        )
        return value if is_number and not others and _is_approached(expression, value) else None
    return None


def _end_of(argument: sympy.Expr) -> sympy.Expr:
    return _limit(argument) if argument.has(FAR) else argument


def _with_series(expression: sympy.Expr, terms: int) -> sympy.Expr:
    """SymPy may take a normal tail for 0 inside a logarithm or a ratio, so it is given Mills's series."""

    def tail(x: sympy.Expr) -> sympy.Expr:
        if _end_of(x) != -sympy.oo:
            return Phi(x)
        series = sum((-1) ** k * sympy.factorial2(2 * k - 1) / (-x) ** (2 * k + 1) for k in range(terms))
        return sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi) * series

    return expression.replace(Phi, tail)


@lru_cache(maxsize=512)
def _by_gruntz(expression: sympy.Expr) -> sympy.Expr:
    value = sympy.limit(sympy.powsimp(expression.rewrite(sympy.erfc), combine="exp"), FAR, sympy.oo)
    return value.rewrite(sympy.erfc).replace(sympy.erfc, lambda z: 2 * Phi(-sympy.sqrt(2) * z))


def _limit(expression: sympy.Expr) -> sympy.Expr:
    if (value := _found(expression)) is None:
        raise NoProof("SymPy could not find the limit")
    return value


def _is_approached(expression: sympy.Expr, limit: sympy.Expr) -> bool:
    """A guard against a fault of SymPy's: the last value to be had is far nearer than the one before."""
    with ctx.workprec(CHECK_BITS if not expression.has(Phi) else CHECK_BITS // 10):
        program = Program([expression], [FAR], REAL)
        values = [program(arb(10 ** int(power)) * (3 if power % 1 else 1))[0] for power in CHECKED_AT]
        gaps = [value - ball(limit) if limit.is_finite else 1 / value for value in values]
        told = [
            gap for gap in gaps if gap.is_finite() and (gap.rel_accuracy_bits() > 10 or abs(gap) < 1e-100)
        ]
        if len(told) < 2 or not (limit.is_finite or told[-1] * int(sympy.sign(limit)) > 0):
            return False
        return bool(abs(told[-1]) < 1e-100 or (len(told) > 3 and 2 * abs(told[-1]) < abs(told[-2])))
