"""From the command line's text to sweeps, settings and rules. Every number stays exact."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import sympy

from derivations.catalogue import Definition
from derivations.errors import BadExpression, Refusal, UnknownName
from derivations.interval import Interval
from derivations.loss import Loss
from derivations.method import Method
from derivations.scalar import decimal_text, exact
from derivations.syntax import canonical_name, parse
from verify.claims.reader import read_definitions, read_population

MAX_SWEEP = 10_000
# A range written in a call, as in huberized_hinge(k=-2:0:0.5).
_INLINE_RANGE = re.compile(r"(\w+)\s*=\s*([^,():=]+:[^,()=]+)")

Setting = dict[str, Any]


def sweep(text: str, flag: str) -> tuple[str, ...]:
    """The values of "1,2,3", "1:4:0.5" (ends included) or a mixture, as exact text, without repeats."""
    values: list[sympy.Expr] = []
    try:
        for part in text.split(","):
            values += _range(part) if ":" in part else [exact(part)]
            check_size(len(values))
    except Refusal as refusal:
        raise Refusal(f"In {flag} {text[:80]!r}: {refusal} A sweep is 1,2,3 or 1:4:0.5.") from None
    return tuple(dict.fromkeys(map(decimal_text, values)))


def whole_numbers(text: str, flag: str) -> tuple[int, ...]:
    """A sweep of counts, such as sample sizes."""
    values = [exact(value) for value in sweep(text, flag)]
    if not all(value.is_Integer and value > 0 for value in values):
        raise Refusal(f"{flag} takes positive whole numbers, not {text[:80]!r}.")
    return tuple(map(int, values))


def _range(text: str) -> list[sympy.Expr]:
    parts = [exact(part) for part in text.split(":")]
    if len(parts) > 3 or not all(part.is_finite for part in parts):
        raise BadExpression("A range is first:last:step, all finite.")
    first, last, step = (*parts, sympy.S.One)[:3]
    if step == 0 or (last - first) / step < 0:
        raise BadExpression(f"A step of {decimal_text(step)} does not lead from its first value to its last.")
    count = int((last - first) / step) + 1
    check_size(count)
    return [first + index * step for index in range(count)]


def check_size(count: int) -> None:
    if count > MAX_SWEEP:
        raise Refusal(
            f"The sweep has more than {MAX_SWEEP:,} settings, which is the limit. Use a larger step."
        )


def grid(axes: Mapping[str, Sequence[Any]]) -> list[Setting]:
    """Every combination; the last axis varies fastest."""
    check_size(prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def setting_axes(population: Path | None = None, **flags: str | None) -> dict[str, tuple[Any, ...]]:
    """The values of each key of a setting: the population file's, then the flags', which take precedence."""
    filed = {} if population is None else read_population(population)
    axes = {key: (value,) for key, value in filed.items()}
    given = {key: text for key, text in flags.items() if text is not None}
    return axes | {key: sweep(text, "--" + key.replace("_", "-")) for key, text in given.items()}


def settings(population: Path | None = None, **flags: str | None) -> list[Setting]:
    """`settings(file, delta="1:4:0.5", prior=None)`: each is ready for `derivations.problem.problem`."""
    return grid(setting_axes(population, **flags))


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys whose values differ among the settings."""
    return [key for key, value in settings[0].items() if any(other[key] != value for other in settings)]


class Family(NamedTuple):
    """A rule as it was typed, and the values that its free parameters take."""

    rule: Loss | Method
    axes: dict[str, tuple[str, ...]]

    def member(self, values: Mapping[str, Any]) -> Loss | Method:
        if isinstance(self.rule, Method):
            return self.rule
        return self.rule.bind(**{name: values[name] for name in self.axes}).require_values()


def families(
    losses: Iterable[str],
    methods: Iterable[str] = (),
    defs: Path | None = None,
    parameters: Iterable[str] = (),
) -> list[Family]:
    """`parameters` are the texts of --param, such as "k=-2:0:0.5"."""
    definitions = read_definitions(defs)
    shared = dict(map(_parameter_axis, parameters))
    found = [_family(text, definitions, shared) for text in losses]
    known = [name for family in found for name in family.axes]
    if unused := [name for name in shared if name not in known]:
        raise UnknownName(f"No loss has a free parameter {unused[0]!r} for --param.", unused[0], known)
    return found + [Family(method, {}) for text in methods for method in _methods(text)]


def rules(
    losses: Iterable[str],
    methods: Iterable[str] = (),
    defs: Path | None = None,
    parameters: Iterable[str] = (),
) -> list[Loss | Method]:
    """The same, with one loss for each value of a swept parameter."""
    found = families(losses, methods, defs, parameters)
    return [family.member(values) for family in found for values in grid(family.axes)]


def rule_label(rule: Loss | Method) -> str:
    if isinstance(rule, Method) and rule.name == "wlda":
        return f"wlda(weight={decimal_text(exact(rule.weight))})"
    return str(rule)


def _parameter_axis(text: str) -> tuple[str, tuple[str, ...]]:
    name, equals, values = text.partition("=")
    if not equals or not name.strip().isidentifier():
        raise Refusal(f"--param takes a name and its values, such as k=-2:0:0.5, not {text[:80]!r}.")
    return canonical_name(name.strip()), sweep(values, f"--param {name.strip()}")


def _family(
    text: str, definitions: Mapping[str, Definition], shared: Mapping[str, tuple[str, ...]]
) -> Family:
    if re.fullmatch(r"--[A-Za-z][\w-]*(=.*)?", text):
        raise Refusal(f"Unknown option {text.partition('=')[0]}. See --help for the options.")
    inline = dict(_parameter_axis(match[0]) for match in _INLINE_RANGE.finditer(text))
    text = _INLINE_RANGE.sub(r"\1=\1", text)
    axes = {**shared, **inline}
    try:
        loss = Loss(text, definitions=definitions)
    except UnknownName:
        # An expression's own parameter is declared by being given values.
        declared = {name: Interval() for name in axes if name in parse(text).names()}
        loss = Loss(text, declared, definitions=definitions)
    return Family(loss, {name: axes[name] for name in loss.parameters if name in axes})


def _methods(text: str) -> list[Method]:
    """One method or several, as in lda,bayes or wlda(weight=0.25)."""
    tree = parse(text.replace("best-linear", "best_linear"))
    methods = []
    for node in tree.children if tree.kind == "list" else [tree]:
        method = Method(node.label.lower() if node.kind in ("name", "call") else str(node))
        if node.children:
            given = node.children[0]
            is_named = given.kind == "keyword"
            if method.name != "wlda" or len(node.children) > 1 or (is_named and given.label != "weight"):
                raise Refusal(f"Cannot read the method {node}. Only wlda takes a value: wlda(weight=0.25).")
            weight = exact(str(given.children[0] if is_named else given))
            if not weight.is_Rational:
                raise Refusal(f"The weight of wlda must be a fraction in [0, 1], not {weight}.")
            method = Method(method.name, Fraction(weight.p, weight.q))
        methods.append(method)
    return methods
