"""Reads the text of a loss, in which the catalogue's losses and the user's may be named."""

import re
from collections.abc import Mapping
from typing import Any

import sympy

from derivations.catalogue import ALIASES, CATALOGUE, Definition, named_loss
from derivations.errors import BadExpression, BadLoss, UnknownName
from derivations.interval import Interval
from derivations.lost_domain import Operand, restricted_operands
from derivations.method import METHODS
from derivations.scalar import FUNCTIONS, ScalarReader, decimal_text
from derivations.special import s
from derivations.syntax import Node, canonical_name, parse

# Definitions that use one another can double in size at each step.
MAX_EXPANSIONS = 100
MAX_DEFINITION_DEPTH = 10
_TAKEN = re.compile(r"(a|(a|beta)_\d+|m|sigma|Delta|z)(_rho)*")


def parameter_symbol(name: str) -> sympy.Symbol:
    """The formulas have an a, an m and a σ of their own, so such a parameter gets the subscript ρ."""
    return sympy.Symbol(f"{name}_rho" if _TAKEN.fullmatch(name) else name, real=True)


def check_parameter(loss: str, name: str, value: sympy.Expr, interval: Interval) -> None:
    if value.has(s):
        raise BadLoss(f"The parameter {name} of {loss} may not depend on the margin s.")
    if value.is_number and value not in interval:
        raise BadLoss(f"{loss} needs {name} in {interval}, not {name} = {decimal_text(value)}.")


def parameter_ranges(parameters: Mapping[str, str | Interval]) -> dict[str, Interval]:
    if bad := [name for name in parameters if name == "s" or not name.isidentifier()]:
        raise BadLoss(f"{bad[0]!r} cannot name a parameter. Use a word other than s, which is the margin.")
    return {
        canonical_name(name): interval if isinstance(interval, Interval) else Interval.parse(interval)
        for name, interval in parameters.items()
    }


class LossReader(ScalarReader):
    """`free` collects the parameters that the text leaves without a value.

    `lost` collects the operands of the roots, logarithms and divisions that cancel as it is read.
    `passed` has each argument of a named loss that is not yet a number, with the range that it must be in.
    """

    def __init__(self, definitions: Mapping[str, Definition], values: Mapping[str, sympy.Expr]) -> None:
        super().__init__({"s": s, **values})
        self.definitions, self._given, self._outermost = definitions, {*values}, values
        self.free: dict[str, Interval] = {}
        self.trail: tuple[str, ...] = ()
        self.expanded: list[str] = []
        self.lost: list[Operand] = []
        self.passed: list[tuple[sympy.Expr, Interval]] = []
        self._inside: set[Operand] = set()

    def read(self, node: Node) -> sympy.Expr:
        beside, self._inside = self._inside, set()
        value = super().read(node)
        kept = restricted_operands(value) if node.children or not value.is_Atom else set()
        self.lost += self._inside - kept
        self._inside = beside | kept
        return value

    def case(self, value: Node, test: Any, earlier: list[Any]) -> sympy.Expr:
        # A case that is dropped because it never applies loses nothing.
        start, beside, self._inside = len(self.lost), self._inside, set()
        found, self._inside = self.read(value), beside
        self.lost[start:] = (
            each._replace(where=each.where & test & ~sympy.Or(*earlier)) for each in self.lost[start:]
        )
        return found

    def _build(self, node: Node) -> sympy.Expr:
        """A product with a condition, as in (1 - s)^2*(s < 1), is 0 where the condition fails."""
        if (node.kind, node.label) == ("binary", "*"):
            for value, test in (node.children, node.children[::-1]):
                if test.kind in ("compare", "logic"):
                    otherwise = Node("list", "", (Node("number", "0"), Node("name", "True")))
                    return self._piecewise((Node("list", "", (value, test)), otherwise))
        if (node.kind, node.label) == ("binary", "/"):
            numerator, reciprocal = self.read(node.children[0]), 1 / self.read(node.children[1])
            self._inside |= restricted_operands(reciprocal)
            return numerator * reciprocal
        return super()._build(node)

    def other(self, node: Node) -> sympy.Expr:
        found = named_loss(node.label, self.definitions)
        if found is None:
            raise self._unknown(node)
        name, definition = found
        self.expanded.append(name)
        if name in self.trail:
            raise BadLoss(f"The loss {name} is defined in terms of itself.")
        if len(self.expanded) > MAX_EXPANSIONS or len(self.trail) >= MAX_DEFINITION_DEPTH:
            raise BadExpression(
                f"A loss may use {MAX_EXPANSIONS} named losses, nested {MAX_DEFINITION_DEPTH} deep, at most."
            )
        # A loss of the catalogue stays what it is, even if one that it is written in is defined anew.
        visible = self.definitions if name in self.definitions else {}
        inner = LossReader(visible, self._arguments(name, definition, node))
        inner.free, inner.expanded, inner.trail = self.free, self.expanded, (*self.trail, name)
        inner.lost, inner.passed, inner._outermost = self.lost, self.passed, self._outermost
        return inner.read(parse(definition.expression))

    def _arguments(self, loss: str, definition: Definition, call: Node) -> dict[str, sympy.Expr]:
        ranges = parameter_ranges(definition.parameters)
        positional = [child for child in call.children if child.kind != "keyword"]
        if len(positional) > len(ranges):
            takes = f"the parameters {', '.join(ranges)}" if ranges else "no parameters"
            raise BadLoss(f"{loss} takes {takes}, but was called as {call}.")
        given = dict(zip(ranges, positional, strict=False))
        for _, name, (value,) in (child for child in call.children if child.kind == "keyword"):
            if name not in ranges:
                raise UnknownName(f"{loss} has no parameter {name!r}.", name, ranges)
            if name in given:
                raise BadLoss(f"{call} gives {name} twice.")
            given[name] = value
        values = {}
        for name, interval in ranges.items():
            node = given.get(name, Node("name", name))
            if node != Node("name", name) or name in self._given:
                values[name] = self.read(node)
            elif name in self._outermost:
                values[name] = self._outermost[name]
            else:
                self.free[name] = interval & self.free.get(name, interval)
                values[name] = parameter_symbol(name)
                continue
            check_parameter(loss, name, values[name], interval)
            self.passed += [(values[name], interval)] * (not values[name].is_number)
        return values

    def _unknown(self, node: Node) -> Exception:
        if node.label in METHODS:
            return BadLoss(f"{node.label} is a method and not a loss. Give it as --method {node.label}.")
        known = [*CATALOGUE, *ALIASES, *self.definitions, *self.names, *FUNCTIONS, "Max", "Min", "Piecewise"]
        message = (
            f"Unknown name {node.label!r} in a loss, which is a named loss or an expression in the margin s."
        )
        return UnknownName(message, node.label, known)
