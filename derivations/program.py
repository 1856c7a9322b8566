"""SymPy expressions as a list of steps, to be run in any arithmetic. Shared parts are computed once."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import mpmath
import sympy

from derivations.errors import Undefined

Arithmetic = Mapping[str, Callable[..., Any]]
"""An arithmetic has `constant`, `power`, `log1p`, and each function under its SymPy name."""

_OPERATORS: dict[str, Callable[..., Any]] = {
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "Not": operator.not_,
}
_FOLDED: dict[str, Callable[..., Any]] = {"Add": operator.add, "Mul": operator.mul, "Max": max, "Min": min}
_FOLDED |= {"And": operator.and_, "Or": operator.or_}


class Program:
    """Maps the inputs' values to the outputs'. Constants take the precision in force when it is made."""

    def __init__(self, outputs: Sequence[Any], inputs: Sequence[sympy.Expr], arithmetic: Arithmetic) -> None:
        self._inputs, self._arithmetic = inputs, arithmetic
        self._slots: dict[Any, int] = {symbol: slot for slot, symbol in enumerate(inputs)}
        self._initial: list[Any] = [None] * len(inputs)
        self._steps: list[tuple[int, Callable[..., Any], int, int | None]] = []
        self._varying = set(range(len(inputs)))
        self._cases: dict[int, list[list[Program]]] = {}
        self._outputs = [self._slot(output) for output in outputs]

    def __call__(self, *inputs: Any) -> list[Any]:
        values = [*inputs, *self._initial[len(inputs) :]]
        for slot, function, first, second in self._steps:
            if second is None:
                values[slot] = function(values[first])
            else:
                values[slot] = function(values[first], values[second])
        return [values[slot] for slot in self._outputs]

    def over(self, column: list[Any]) -> list[list[Any]]:
        """Each output at many values of the one input. A step runs through them all, several times faster."""
        values = [column, *([constant] * len(column) for constant in self._initial[1:])]
        for slot, function, first, second in self._steps:
            if slot in self._cases:
                values[slot] = self._chosen_over(self._cases[slot], column)
            else:
                values[slot] = list(map(function, *(values[k] for k in (first, second) if k is not None)))
        return [values[slot] for slot in self._outputs]

    def _chosen_over(self, cases: "list[list[Program]]", column: list[Any]) -> list[Any]:
        for value, condition in cases:
            if all(truths := condition.over(column)[0]):
                return value.over(column)[0]
            if any(truths):
                break
        return [_chosen(cases, self._arithmetic, (entry,)) for entry in column]

    def _slot(self, expression: Any) -> int:
        if expression not in self._slots:
            self._slots[expression] = self._compile(expression)
        return self._slots[expression]

    def _store(self, value: Any) -> int:
        self._initial.append(value)
        return len(self._initial) - 1

    def _step(self, function: Callable[..., Any], first: int, second: int | None = None) -> int:
        operands = [first] if second is None else [first, second]
        if self._varying.isdisjoint(operands):
            # A constant with no value stays a step, which fails only if it is reached.
            with suppress(ArithmeticError, ValueError, Undefined):
                return self._store(function(*(self._initial[k] for k in operands)))
        self._varying.add(slot := self._store(None))
        self._steps.append((slot, function, first, second))
        return slot

    def _compile(self, expression: Any) -> int:
        name, arguments = type(expression).__name__, expression.args
        if isinstance(expression, sympy.logic.boolalg.BooleanAtom):
            return self._store(bool(expression))
        is_known = name in self._arithmetic or name in _FOLDED or name in ("Pow", "Piecewise")
        # A break may be any constant that solving gave, such as acosh(2) or a polynomial's root.
        if not arguments or (not is_known and getattr(expression, "is_number", False)):
            return self._store(self._arithmetic["constant"](expression))
        if name in _FOLDED:
            return reduce(lambda a, b: self._step(_FOLDED[name], a, b), map(self._slot, arguments))
        if name == "Piecewise":
            return self._piecewise(arguments)
        if name == "Pow":
            base, exponent = arguments
            if exponent.is_Integer:
                return self._whole_power(self._slot(base), int(exponent))
            return self._step(self._arithmetic["power"], self._slot(base), self._slot(exponent))
        if name == "log" and type(arguments[0]).__name__ == "Phi" and "log_Phi" in self._arithmetic:
            return self._step(self._arithmetic["log_Phi"], self._slot(arguments[0].args[0]))
        if name == "log" and arguments[0].is_Add and 1 in arguments[0].args:
            return self._step(self._arithmetic["log1p"], self._slot(arguments[0] - 1))
        function, slots = _OPERATORS.get(name) or self._arithmetic[name], list(map(self._slot, arguments))
        if len(slots) > 2:
            return self._step(lambda values: function(*values), self._gather(slots))
        return self._step(function, *slots)

    def _whole_power(self, base: int, exponent: int) -> int:
        """A positive power is multiplied out, since Arb's own is NaN for a ball that is centred on 0."""
        if exponent < 1:
            return self._step(operator.pow, base, self._store(exponent))
        if exponent == 1:
            return base
        root = self._whole_power(base, exponent // 2)
        square = self._step(operator.mul, root, root)
        return self._step(operator.mul, square, base) if exponent % 2 else square

    def _piecewise(self, cases: Sequence[Any]) -> int:
        """Only the case that applies is evaluated: another may be undefined there."""
        programs = [[Program([part], self._inputs, self._arithmetic) for part in case] for case in cases]
        slot = self._step(
            partial(_chosen, programs, self._arithmetic), self._gather(range(len(self._inputs)))
        )
        self._cases[slot] = programs
        return slot

    def _gather(self, slots: Iterable[int]) -> int:
        """A slot for the tuple of those slots' values, since a step takes at most two."""
        gathered = self._store(())
        for slot in slots:
            gathered = self._step(lambda head, last: (*head, last), gathered, slot)
        return gathered


def _chosen(cases: list[list[Program]], arithmetic: Arithmetic, inputs: tuple[Any, ...]) -> Any:
    for value, condition in cases:
        if condition(*inputs)[0]:
            return value(*inputs)[0]
    return arithmetic["constant"](sympy.nan)


def mpmath_number(number: sympy.Expr) -> mpmath.mpf:
    """A SymPy number at mpmath's working precision."""
    if number.is_Rational:
        return mpmath.mpf(number.p) / number.q
    return mpmath.mpf(number.evalf(mpmath.mp.dps + 5) if number.is_finite else float(number))


MPMATH: Arithmetic = {
    "constant": mpmath_number,
    "power": operator.pow,
    "Abs": abs,
    "sign": mpmath.sign,
    "Phi": mpmath.ncdf,
    "phi": mpmath.npdf,
    "log_Phi": lambda x: mpmath.log1p(-mpmath.ncdf(-x)) if x > 0 else mpmath.log(mpmath.ncdf(x)),
    **{name: getattr(mpmath, name) for name in ("exp", "log", "log1p", "cosh", "sinh", "tanh", "atan")},
}
