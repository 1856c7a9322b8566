"""An integral as SymPy's expressions: its integrand, and apart from it the condition for having a value.

SymPy turns sqrt(t)^2 into t, and so forgets that t must not be negative. The condition is therefore read
from each operation as it is written.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sympy

from derivations.errors import Absent, BadExpression, Unresolved
from derivations.scalar import ScalarReader
from derivations.syntax import Node, parse

_INFINITIES = {"inf": sympy.oo, "-inf": -sympy.oo}
_POSITIVE_ARGUMENT = ("log", "log2", "log10")
# A whole exponent up to this size is written out, so that its base may be negative.
MAX_WHOLE_EXPONENT = 100


class WrittenIntegral(NamedTuple):
    """Each part that is free of the variable is a symbol, with its value. An end may be SymPy's ±oo.

    The integrand has a value where `domain` holds, and `expression` is that value.
    """

    expression: sympy.Expr
    domain: Any
    variable: sympy.Symbol
    values: dict[sympy.Symbol, Any]
    ends: list[Any]


class IntegralReader:
    """`scalar` evaluates a part that is free of the variable. `whole` gives it as an integer, or None."""

    def __init__(
        self,
        node: Node,
        scalar: Callable[[Node], Any],
        whole: Callable[[Any], int | None],
        is_scalar: Callable[[Node], bool],
    ) -> None:
        self._body, (_, self._name, _), *self._ends = node.children
        self._scalar, self._whole, self._is_scalar = scalar, whole, is_scalar
        self._variable = sympy.Symbol(self._name, real=True)
        self._reader = ScalarReader({self._name: self._variable})
        self._labels: dict[Node, str] = {}
        self._values: dict[sympy.Symbol, Any] = {}

    def read(self) -> WrittenIntegral:
        ends = [_INFINITIES.get(str(end)) or self._scalar(end) for end in self._ends]
        try:
            expression = self._reader.read(self._with_symbols(self._body, is_detailed=False))
        except Absent as absent:
            # It may be in a branch that no value of the variable takes.
            has_branch = any(p.label == "Piecewise" and self._name in p.names() for p in self._body.walk())
            raise (Unresolved if has_branch else Absent)(str(absent)) from None
        try:
            domain = sympy.And(*self._requirements(self._with_symbols(self._body, is_detailed=True)))
        except TypeError:
            raise Unresolved("An integrand is not real.") from None
        return WrittenIntegral(expression, domain, self._variable, self._values, ends)

    def _with_symbols(self, part: Node, is_detailed: bool) -> Node:
        """With `is_detailed`, arithmetic is kept, which shows that a root's argument is 0 at an end."""
        names, children = part.names() - {"True", "False"}, part.children
        if part.label == "integral" and self._name in names:
            raise BadExpression("An integral may not depend on the variable of another.")
        is_power = (part.kind, part.label) == ("binary", "^")
        if names and self._name not in names and part.kind not in ("list", "compare", "logic"):
            value = self._scalar(part)
            is_arithmetic = part.kind in ("binary", "negative") and all(map(self._is_scalar, children))
            if not (is_detailed and is_arithmetic and not (is_power and children[1].names())):
                label = self._labels.setdefault(part, f"_{len(self._labels)}")
                self._reader.names[label] = symbol = sympy.Symbol(label, real=True)
                self._values[symbol] = value
                return Node("name", label)
        if is_power and self._name not in children[1].names():
            count = self._whole(self._scalar(children[1]))
            if count is not None and abs(count) <= MAX_WHOLE_EXPONENT:
                children = (children[0], parse(str(count)))
        return part._replace(children=tuple(self._with_symbols(child, is_detailed) for child in children))

    def _requirements(self, part: Node) -> Iterator[Any]:
        if (part.kind, part.label) == ("call", "Piecewise"):
            earlier: list[Any] = []
            for _, _, (value, test) in part.children:
                yield sympy.Or(*earlier, sympy.And(*self._requirements(test)))
                holds = self._reader.condition(test)
                yield sympy.Or(*earlier, ~holds, sympy.And(*self._requirements(value)))
                earlier.append(holds)
            yield sympy.Or(*earlier)
            return
        for child in part.children:
            yield from self._requirements(child)
        if part.kind in ("binary", "call") and part.label not in ("+", "-", "*"):
            yield from self._own_requirements(part.label, list(map(self._reader.read, part.children)))

    def _own_requirements(self, operation: str, arguments: list[sympy.Expr]) -> Iterator[Any]:
        first, last = arguments[0], arguments[-1]
        if operation in ("/", "Rational"):
            yield sympy.Ne(self._sign(last), 0)
        elif operation == "^" and last.is_Integer:
            yield sympy.Ne(self._sign(first), 0) if last < 0 else sympy.true
        elif operation == "^":
            yield (self._sign(first) > 0) | ((self._sign(first) >= 0) & (last > 0))
        elif operation == "sqrt":
            yield self._sign(first) >= 0
        elif operation == "log1p":
            yield self._sign(first + 1) > 0
        elif operation in _POSITIVE_ARGUMENT:
            yield from (self._sign(argument) > 0 for argument in arguments)
            yield from (sympy.Ne(base, 1) for base in arguments[1:])

    def _sign(self, value: sympy.Expr) -> sympy.Expr:
        """Something with its sign between the ends. Enclosures cannot tell that near a root at an end."""
        t = self._variable
        if not (value.has(t) and value.is_polynomial(t)):
            return value
        ends = [
            _INFINITIES.get(str(end)) or self._reader.read(self._with_symbols(end, is_detailed=True))
            for end in self._ends
        ]
        for end, other in (ends, ends[::-1]):
            if not end.is_infinite and sympy.cancel(value.subs(t, end)) == 0:
                direction = sympy.sign(other) if other.is_infinite else other - end
                value = sympy.cancel(value / (t - end)) * direction
        return value
