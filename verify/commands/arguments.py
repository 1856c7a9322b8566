"""From the command line's text to settings and rules."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from derivations.catalogue import Definition
from derivations.errors import Refusal, UnknownName
from derivations.interval import Interval
from derivations.loss import Loss
from derivations.method import METHODS, method_name
from derivations.rule import Rule, read_rule, rule_at
from derivations.settings import SETTINGS
from derivations.syntax import canonical_name, parse
from verify.language.sweeps import grid, sweep

# A range written in a call, as in huberized_hinge(k=-2:0:0.5).
_INLINE_RANGE = re.compile(r"(\w+)\s*=\s*([^,():=]+:[^,()=]+)")


def setting_axes(flags: Mapping[str, str], population: Path | None = None) -> dict[str, tuple[Any, ...]]:
    """The values of each key of a setting: the population file's, then the flags', which take precedence."""
    filed = {}
    if population is not None:
        from verify.claims.side_files import read_population

        filed = read_population(population)
    return {key: (value,) for key, value in filed.items()} | {
        key: (text,) if SETTINGS[key].choices else sweep(text, SETTINGS[key].flag)
        for key, text in flags.items()
    }


def definitions_in(defs: Path | None) -> dict[str, Definition]:
    """The losses of --defs. Without it, the schema and the reader of LaTeX are not loaded."""
    if defs is None:
        return {}
    from verify.claims.side_files import read_definitions

    return read_definitions(defs)


class Family(NamedTuple):
    """A rule as it was typed, and the values that its free parameters take."""

    rule: Rule
    axes: dict[str, tuple[str, ...]]

    def members(self) -> list[Rule]:
        return [rule_at(self.rule, values).require_values() for values in grid(self.axes)]


def families(
    losses: Iterable[str],
    methods: Iterable[str] = (),
    defs: Path | None = None,
    parameters: Iterable[str] = (),
    free: Collection[str] = (),
) -> list[Family]:
    """`parameters` are the texts of --param, such as "k=-2:0:0.5". An expression may use the `free` names."""
    definitions = definitions_in(defs)
    shared = dict(map(_parameter_axis, parameters))
    found = [_family(text, definitions, shared, free) for text in losses]
    known = [name for family in found for name in family.axes]
    if unused := [name for name in shared if name not in known]:
        raise UnknownName(f"No loss has a free parameter {unused[0]!r} for --param.", unused[0], known)
    return found + [Family(_method(each), {}) for text in methods for each in re.split(r",(?![^(]*\))", text)]


def _parameter_axis(text: str) -> tuple[str, tuple[str, ...]]:
    name, equals, values = text.partition("=")
    if not equals or not name.strip().isidentifier():
        raise Refusal(f"--param takes a name and its values, such as k=-2:0:0.5, not {text[:80]!r}.")
    return canonical_name(name.strip()), sweep(values, f"--param {name.strip()}")


def _family(
    text: str,
    definitions: Mapping[str, Definition],
    shared: Mapping[str, tuple[str, ...]],
    free: Collection[str],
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
        declared = {name: Interval() for name in (*axes, *free) if name in parse(text).names()}
        loss = Loss(text, declared, definitions=definitions)
    return Family(loss, {name: axes[name] for name in loss.parameters if name in axes})


def _method(text: str) -> Rule:
    if not method_name(text):
        raise UnknownName(f"Unknown method {text.strip()!r}.", text.strip(), METHODS)
    return read_rule(text)
