"""An integral's variable and a function's parameter reach only what is written in them.

A claim in which something else depends on such a name is refused, as its author may expect that to follow.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from derivations.errors import BadExpression
from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS, setting_key
from derivations.syntax import Node
from verify.language.abbreviations import Abbreviation, is_quantity, sets
from verify.language.names import ARRAYS, VECTORS


def _follows(part: Node, key: str, rule_parameters: Collection[str]) -> bool:
    """Whether its value depends on the scope's `key`, though it does not mention it."""
    if is_quantity(part):
        quantity = QUANTITIES[part.label]
        if quantity.variable or key in rule_parameters:
            return key in (quantity.variable, *rule_parameters)
        if key in ("x", "y", "n", "target_excess"):
            return key == quantity.needs or (part.label == "influence" and key in ("x", "y"))
        return key in (*SETTINGS, *VECTORS)
    if part.label in ARRAYS:
        return key in (*SETTINGS["delta"].excludes, "delta", "p", "correlation")
    return part.label in SETTINGS and SETTINGS[part.label].default == key


def _free_parts(node: Node, bound: set[str]) -> Iterator[Node]:
    if node.kind in ("name", "call") and node.label not in bound:
        yield node
    for place, child in enumerate(node.children):
        is_integrated = node.label == "integral" and place < 2 < len(node.children)
        is_rule = is_quantity(node) and child.kind != "keyword"
        yield from _free_parts(
            child, bound | ({node.children[1].label} if is_integrated else {"s"} if is_rule else set())
        )


def check_integral(integral: Node, rule_parameters: Collection[str]) -> None:
    """Once its abbreviations are written out."""
    body, variable, _, _ = integral.children
    key = setting_key(variable.label.rsplit("_", 2)[0])
    for part in body.walk():
        if _follows(part, key, rule_parameters) or (is_quantity(part) and variable.label in part.names()):
            raise BadExpression(f"{part} cannot be integrated over {key}. Write its formula in its place.")


def check_calls(
    trees: Iterable[Node],
    abbreviations: Mapping[str, Abbreviation],
    rule_parameters: Collection[str],
    scoped: Collection[str],
) -> None:
    """Of the functions and integrals in those trees, as written. `scoped` are the names in the scope."""

    @cache
    def left_behind(function: str, name: str) -> Node | None:
        """A part of its body that takes `name` from the scope."""
        for part in _free_parts(abbreviations[function].body, {*abbreviations[function].parameters}):
            if part.label in abbreviations and part.label != function:
                if left_behind(part.label, name):
                    return part
            elif part.label == name or (
                _follows(part, setting_key(name), rule_parameters)
                and not (
                    sets(part, name)
                    or (name in rule_parameters and any(name in c.names() for c in part.children))
                )
            ):
                return part
        return None

    for call in (part for tree in trees for part in tree.walk() if part.kind == "call"):
        if (
            call.label == "integral"
            and len(call.children) == 4
            and (name := call.children[1].label) in scoped
        ):
            for used in sorted(call.children[0].names() & abbreviations.keys()):
                if left_behind(used, name):
                    raise BadExpression(
                        f"In {used}, {name} may be the scope's or the integral's. Rename one."
                    )
        function = abbreviations.get(call.label)
        for name, given in zip(function.parameters if function else (), call.children, strict=False):
            if given != Node("name", name) and (part := left_behind(call.label, name)):
                raise BadExpression(
                    f"In {call}, the parameter {name} does not reach {part}, which takes the scope's. "
                    f"Pass it on, as in are(hinge, delta=Delta), or give the parameter another name."
                )
