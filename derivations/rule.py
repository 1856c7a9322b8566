"""The one reader of rules, so that each is spelled alike in flags, claims, studies and Python."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from derivations.catalogue import Definition
from derivations.errors import BadExpression
from derivations.loss import Loss, as_loss
from derivations.method import Method, method_name
from derivations.syntax import parse

Rule = Loss | Method


def read_rule(rule: Rule | str, definitions: Mapping[str, Definition] | None = None) -> Rule:
    """Such as "hinge", "dwd(q=1)", "Max(0, 1 - s)^3" or "wlda(weight=1/4)". Parameters may stay free."""
    if isinstance(rule, str):
        return _from_text(rule, tuple((definitions or {}).items()))
    return rule if isinstance(rule, Method) else as_loss(rule)


@lru_cache(maxsize=512)
def _from_text(text: str, definitions: tuple[tuple[str, Definition], ...]) -> Rule:
    own = dict(definitions)
    if not (name := method_name(text)) or text.partition("(")[0].strip() in own:
        return Loss(text, definitions=own) if own else as_loss(text)
    node = parse(name + "".join(text.partition("(")[1:]))
    match node.kind, node.children:
        case (("name" | "call"), ()):
            return Method(name)
        case "call", (given,) if name == "wlda" and (given.kind != "keyword" or given.label == "weight"):
            return Method(name).bind(str(given.children[0] if given.kind == "keyword" else given))
    raise BadExpression(f"Cannot read the method {text!r}. Only wlda takes a value: wlda(weight=0.25).")


def rule_at(rule: Rule, setting: Mapping[str, Any]) -> Rule:
    """With the values that a setting gives to its parameters."""
    values = tuple((name, setting[name]) for name in rule.parameters if name in setting)
    return _bound(rule, rule.name, values) if values else rule


@lru_cache(maxsize=512)
def _bound(rule: Rule, name: str, values: tuple[tuple[str, Any], ...]) -> Rule:
    """Equal losses may have different names, so the name is part of the key."""
    return rule.bind(**dict(values))
