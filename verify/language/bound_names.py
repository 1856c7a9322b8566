"""An integral's variable and a function's parameter reach only what is written in them.

A claim in which something else depends on such a name is refused, as its author may expect that to follow.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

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


def free_names(function: Abbreviation) -> set[str]:
    return {part.label for part in _free_parts(function.body, {*function.parameters}) if part.kind == "name"}


class Dependence:
    """What depends on a name of the scope, in itself or through abbreviations."""

    def __init__(self, abbreviations: Mapping[str, Abbreviation], rule_parameters: Collection[str]) -> None:
        self._abbreviations, self._rule_parameters = abbreviations, rule_parameters
        self._known: dict[tuple[str, str], bool] = {}

    def left_behind(self, function: Abbreviation, name: str, own_name: str = "") -> Node | None:
        """A part of its body that takes `name` from the scope. Within it, `own_name` is a quantity's."""
        for part in _free_parts(function.body, {*function.parameters}):
            is_abbreviation = part.label in self._abbreviations and part.label != own_name
            if part.label == name or (
                self.is_in(part.label, name) if is_abbreviation else self._is_implied(part, name)
            ):
                return part
        return None

    def is_in(self, abbreviation: str, name: str) -> bool:
        if (key := (abbreviation, name)) not in self._known:
            # Entered first, since abbreviations may be circular.
            self._known[key] = False
            self._known[key] = bool(self.left_behind(self._abbreviations[abbreviation], name, abbreviation))
        return self._known[key]

    def _is_implied(self, part: Node, name: str) -> bool:
        is_in_rule = name in self._rule_parameters and any(name in each.names() for each in part.children)
        return _follows(part, setting_key(name), self._rule_parameters) and not (
            sets(part, name) or is_in_rule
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
    dependence = Dependence(abbreviations, rule_parameters)
    for call in (part for tree in trees for part in tree.walk() if part.kind == "call"):
        if (
            call.label == "integral"
            and len(call.children) == 4
            and (name := call.children[1].label) in scoped
        ):
            for used in sorted(call.children[0].names() & abbreviations.keys()):
                if dependence.is_in(used, name):
                    raise BadExpression(
                        f"In {used}, {name} may be the scope's or the integral's. Rename one."
                    )
        if (function := abbreviations.get(call.label)) is None:
            continue
        for name, given in zip(function.parameters, call.children, strict=False):
            if given != Node("name", name) and (part := dependence.left_behind(function, name, call.label)):
                raise BadExpression(
                    f"In {call}, the parameter {name} does not reach {part}, which takes the scope's. "
                    f"Pass it on, as in are(hinge, delta=Delta), or give the parameter another name."
                )
