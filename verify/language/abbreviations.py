"""An author's abbreviations, such as Theta(z) or a_p, and their expansion in a formula."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from derivations.errors import BadExpression
from derivations.quantities import QUANTITIES
from derivations.settings import setting_key
from derivations.syntax import Node, parse
from verify.language.names import ARRAYS, CONSTANT_NAMES, NUMBERS

# Abbreviations that use one another can double a formula at each step.
MAX_EXPANDED_SIZE = 20_000
MAX_EXPANDED_DEPTH = 150
_BOUND_NAME = re.compile(r"_\d+_(outer)?$")


def is_quantity(node: Node) -> bool:
    return node.kind in ("name", "call") and node.label in QUANTITIES


def sets(quantity: Node, name: str) -> bool:
    return any(
        child.kind == "keyword" and setting_key(child.label) == setting_key(name)
        for child in quantity.children
    )


class Abbreviation(NamedTuple):
    """One that `is_ours`, and not the author's, is no place to look for a slip."""

    parameters: tuple[str, ...]
    body: Node
    is_ours: bool = False


def require_own_names(tree: Node) -> None:
    for name in filter(_BOUND_NAME.search, tree.names()):
        raise BadExpression(f"A name that ends like {name} is kept for the variables of integrals.")


def read_abbreviations(define: Mapping[str, str]) -> dict[str, Abbreviation]:
    abbreviations = {}
    for heading, body in define.items():
        head = parse(heading)
        if head.label in (*NUMBERS, *ARRAYS):
            raise BadExpression(
                f"{head.label} belongs to the setting and cannot be defined. Use another name."
            )
        abbreviations[head.label] = Abbreviation(
            tuple(child.label for child in head.children), parse(str(body))
        )
    return abbreviations


class _Expanded(NamedTuple):
    node: Node
    size: int
    depth: int


@dataclass(frozen=True)
class Expander:
    """`used` lists the abbreviations that have been expanded, each after those that it uses."""

    abbreviations: Mapping[str, Abbreviation]
    used: dict[str, _Expanded | None]

    def __call__(self, node: Node) -> Node:
        return self._expand(node, {}, ()).node

    def names_a_rule(self, node: Node) -> bool:
        """A rule's text has names of its own, and only a function's arguments reach into it."""
        return is_quantity(node)

    def _expand(self, node: Node, arguments: Mapping[str, _Expanded], trail: tuple[str, ...]) -> _Expanded:
        if node.kind == "name" and node.label in arguments:
            return arguments[node.label]
        if (
            node.kind in ("name", "call")
            and node.label in self.abbreviations
            and node.label not in trail[-1:]
        ):
            return self._apply(node, arguments, trail)
        if node.kind in ("name", "call") and node.label in trail and node.label not in QUANTITIES:
            raise BadExpression(f"The abbreviation {node.label} is defined in terms of itself.")
        if not node.children:
            return _Expanded(node, 1, 1)
        if (node.kind, node.label, len(node.children)) == ("call", "integral", 4):
            return self._integral(node, arguments, trail)
        parts = [
            _Expanded(passed_into(child, {name: given.node for name, given in arguments.items()}), 1, 1)
            if self.names_a_rule(node) and child.kind != "keyword"
            else self._expand(child, arguments, trail)
            for child in node.children
        ]
        size, depth = 1 + sum(part.size for part in parts), 1 + max(part.depth for part in parts)
        if size > MAX_EXPANDED_SIZE or depth > MAX_EXPANDED_DEPTH:
            raise BadExpression(
                f"With its abbreviations written out, the formula is past the limit of {MAX_EXPANDED_SIZE} "
                f"operations, nested {MAX_EXPANDED_DEPTH} deep."
            )
        unchanged = all(part.node is child for part, child in zip(parts, node.children, strict=True))
        return _Expanded(
            node if unchanged else Node(node.kind, node.label, tuple(p.node for p in parts)), size, depth
        )

    def _integral(self, node: Node, arguments: Mapping[str, _Expanded], trail: tuple[str, ...]) -> _Expanded:
        """Its variable gets a name of its own, so that an x or a p there is not the setting's."""
        body, variable, *ends = node.children
        if variable.kind != "name":
            raise BadExpression(f"Write integral(f, t, lower, upper), where t is a name; not {node}.")
        may_follow = {*self.abbreviations, *QUANTITIES, *NUMBERS, *ARRAYS} - {variable.label}
        if variable.label in self.abbreviations and body.names() & may_follow:
            raise BadExpression(f"{variable} is an abbreviation. Integrate over another name.")
        bound = Node("name", f"{variable.label}_{len(trail)}_")
        # An abbreviation in the integrand may use the variable too, but a caller's argument has its own.
        aside = Node("name", f"{bound.label}outer")
        passed = {
            name: given._replace(node=given.node.substitute({variable.label: aside}))
            for name, given in arguments.items()
        }
        inner = self._expand(body, {**passed, variable.label: _Expanded(bound, 1, 1)}, trail)
        limits = [self._expand(end, arguments, trail) for end in ends]
        integrand = inner.node.substitute({variable.label: bound, aside.label: variable})
        parts = (integrand, bound, *(end.node for end in limits))
        size, depth = (
            inner.size + sum(end.size for end in limits),
            max(each.depth for each in (inner, *limits)),
        )
        return _Expanded(node._replace(children=parts), size + 2, depth + 1)

    def _apply(self, node: Node, arguments: Mapping[str, _Expanded], trail: tuple[str, ...]) -> _Expanded:
        name, (parameters, body, _) = node.label, self.abbreviations[node.label]
        if name in trail:
            raise BadExpression(f"The abbreviation {name} is defined in terms of itself.")
        if len(trail) > MAX_EXPANDED_DEPTH // 5:
            raise BadExpression(f"Abbreviations nest past the limit of {MAX_EXPANDED_DEPTH // 5}.")
        if len(parameters) != len(node.children) or any(child.kind == "keyword" for child in node.children):
            raise BadExpression(f"{name} takes {len(parameters)} argument(s), but is used as {node}.")
        if (known := self.used.get(name)) is not None:
            return known
        given = [self._expand(child, arguments, trail) for child in node.children]
        # The names in our own are the loss's, whatever the author has defined.
        expander = Expander({}, {}) if self.abbreviations[name].is_ours else self
        result = expander._expand(body, dict(zip(parameters, given, strict=True)), (*trail, name))
        self.used[name] = None if parameters else result
        return result


def passed_into(rule: Node, arguments: Mapping[str, Node]) -> Node:
    """A rule's text has its own s, e and pi, which neither a parameter nor its argument may take over."""
    passed = {name: given for name, given in arguments.items() if name in rule.names()}
    for name, node in passed.items():
        if clash := {name} & {"s", *CONSTANT_NAMES} or node.names() & {"s"}:
            raise BadExpression(
                f"{min(clash)} means something else inside the rule {rule}. Use another name."
            )
    return rule.substitute(passed)
