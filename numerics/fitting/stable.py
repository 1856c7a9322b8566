"""An expression rewritten so that floating point evaluates it without overflow, and without branches.

Each part under a logarithm, a product or a power is held as m·exp(e), and a sum takes out its largest e.
So log(1 + exp(−s)) becomes max(0, −s) + log(1 + exp(−|s|)), by rules that know no loss.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import sympy
from sympy import Expr

from derivations.loss import Loss
from derivations.special import Phi, phi, s

_ONE, _ZERO = sympy.S.One, sympy.S.Zero
Scaled = tuple[Expr, Expr]


class Select(sympy.Function):
    """Select(c, a, b) is a where c ≥ 0, and b elsewhere. Its derivative has no Dirac term."""

    @classmethod
    def eval(cls, test: Expr, first: Expr, second: Expr) -> Expr | None:
        if first == second or test.is_Number:
            return first if first == second or test >= 0 else second
        return None

    def _eval_derivative(self, symbol: sympy.Symbol) -> Expr:
        test, first, second = self.args
        return Select(test, first.diff(symbol), second.diff(symbol))


class Decay(sympy.Function):
    """exp(x) for x ≤ 0. SymPy would write exp(x)² as exp(2x), and so ask for a second exponential."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return self


class LogPhi(sympy.Function):
    """log Φ(x)."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return Mills(self.args[0])


class Mills(sympy.Function):
    """φ(x)/Φ(x)."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self * (self.args[0] + self)


def stable(expression: Expr) -> Expr:
    if expression.is_number:
        return expression if expression.is_Rational else sympy.Float(expression.evalf(20), 20)
    if isinstance(expression, sympy.log):
        size, exponent = _scaled(expression.args[0])
        return sympy.log(size) + exponent
    if isinstance(expression, sympy.Mul | sympy.Pow | Phi | phi):
        size, exponent = _scaled(expression)
        return size * sympy.exp(exponent)
    if isinstance(expression, sympy.Piecewise):
        cases = reversed(expression.args)
        return reduce(lambda rest, case: Select(_truth(case[1]), stable(case[0]), rest), cases, sympy.nan)
    arguments = [stable(argument) for argument in expression.args]
    if isinstance(expression, sympy.Max | sympy.Min):
        return reduce(_larger if isinstance(expression, sympy.Max) else _smaller, arguments)
    if isinstance(expression, sympy.Abs):
        return _magnitude(arguments[0])
    return expression.func(*arguments) if arguments else expression


def by_piece(breaks: Sequence[Expr], formulas: list[Expr]) -> Expr:
    """One formula for each piece, joined. A break belongs to the piece on its right."""
    joined = formulas[0]
    for at, formula in zip(breaks, formulas[1:], strict=True):
        joined = Select(s - stable(at), formula, joined)
    return joined


@lru_cache(maxsize=256)
def stable_derivative(loss: Loss, order: int) -> Expr:
    """Order 0 is the original expression; the others come from its pieces."""
    if order == 0:
        return stable(loss.expression)
    pieces = [stable(piece.expression) for piece in loss.pieces]
    for _ in range(order):
        pieces = [piece.diff(s) for piece in pieces]
    return by_piece(loss.breaks, pieces)


def _larger(first: Expr, second: Expr) -> Expr:
    return Select(first - second, first, second)


def _smaller(first: Expr, second: Expr) -> Expr:
    return Select(first - second, second, first)


def _magnitude(value: Expr) -> Expr:
    return Select(value, value, -value)


def _truth(condition: Any) -> Expr:
    """A number that is ≥ 0 where the condition holds."""
    if isinstance(condition, sympy.logic.boolalg.BooleanAtom):
        return _ONE if condition else -_ONE
    if isinstance(condition, sympy.And | sympy.Or):
        return reduce(_smaller if isinstance(condition, sympy.And) else _larger, map(_truth, condition.args))
    if isinstance(condition, sympy.Not | sympy.Lt | sympy.Gt | sympy.Ne):
        opposite = condition.args[0] if isinstance(condition, sympy.Not) else condition.negated
        return Select(_truth(opposite), -_ONE, _ONE)
    if isinstance(condition, sympy.Eq):
        return -_magnitude(stable(condition.lhs - condition.rhs))
    return stable(condition.gts - condition.lts)


def _scaled(expression: Expr) -> Scaled:
    """(m, e) with expression = m·exp(e), where m is of moderate size."""
    arguments = expression.args
    if expression.is_number:
        return stable(expression), _ZERO
    if isinstance(expression, sympy.exp):
        return _ONE, stable(arguments[0])
    if isinstance(expression, Phi):
        return _ONE, LogPhi(stable(arguments[0]))
    if isinstance(expression, phi):
        return stable(phi(0)), -(stable(arguments[0]) ** 2) / 2
    if isinstance(expression, sympy.cosh | sympy.sinh):
        return _scaled(expression.rewrite(sympy.exp, deep=False))
    if expression.is_Mul:
        sizes, exponents = zip(*map(_scaled, arguments), strict=True)
        return sympy.Mul(*sizes), sympy.Add(*exponents)
    if expression.is_Pow:
        return _scaled_power(*arguments)
    if expression.is_Add:
        return _scaled_sum(expression)
    return stable(expression), _ZERO


def _scaled_power(base: Expr, power: Expr) -> Scaled:
    if not power.is_number:
        return _ONE, stable(power) * stable(sympy.log(base))
    size, exponent = _scaled(base)
    return size ** stable(power), exponent * stable(power)


def _scaled_sum(total: Expr) -> Scaled:
    constant, rest = total.as_independent(s, as_Add=True)
    factor, function = rest.as_independent(s, as_Add=False)
    if isinstance(function, Phi) and constant + factor == 0:
        return _scaled(constant * Phi(-function.args[0]))  # 1 − Φ(x) = Φ(−x), with no cancellation
    sizes: dict[Expr, Expr] = {}
    for size, exponent in map(_scaled, total.args):
        sizes[exponent] = sizes.get(exponent, _ZERO) + size
    return reduce(_add, [(size, exponent) for exponent, size in sizes.items()])


def _add(first: Scaled, second: Scaled) -> Scaled:
    lead = first[1] - second[1]
    ratio = Decay(-_magnitude(lead))
    size = Select(lead, first[0] + ratio * second[0], second[0] + ratio * first[0])
    return size, Select(lead, first[1], second[1])
