"""What a comparison covers: a column for each rule, a row for each setting, and its longest sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from derivations.errors import Refusal
from derivations.problem import Problem
from derivations.rule import Rule, rule_at
from derivations.scalar import exact
from derivations.settings import SETTINGS
from verify.commands.arguments import Family
from verify.language.sweeps import Values, grid

MAX_COLUMNS = 100
MAX_RESULTS = 50_000


def parameter_key(name: str) -> str:
    """A loss's parameters have a namespace of their own: its p is not the dimension."""
    return f"loss.{name}" if name in SETTINGS else name


@dataclass(frozen=True)
class RuleColumn:
    """A rule. One parameter may still be free, and then takes its value from the row."""

    rule: Rule

    @property
    def label(self) -> str:
        return str(self.rule)

    def problem(self, row: Mapping[str, Any]) -> Problem:
        values = {name: row[key] for name in self.rule.parameters if (key := parameter_key(name)) in row}
        return Problem.at(rule_at(self.rule, values).require_values(), row)


@dataclass(frozen=True)
class Plan:
    columns: tuple[RuleColumn, ...]
    axes: Mapping[str, tuple[Any, ...]]

    @cached_property
    def rows(self) -> list[Values]:
        return grid(self.axes)

    @property
    def swept(self) -> list[str]:
        return [key for key, values in self.axes.items() if len(values) > 1]

    @property
    def fixed(self) -> Values:
        return {key: values[0] for key, values in self.axes.items() if len(values) == 1}

    @property
    def along(self) -> str | None:
        """The longest sweep. Warm starts, curves and crossings follow it."""
        return max(self.swept, key=lambda key: len(self.axes[key]), default=None)

    @cached_property
    def lines(self) -> list[list[int]]:
        """The rows' indices, grouped by every other axis, each group in rising order."""
        along = self.along
        if along is None:
            return [[0]]
        place = {value: exact(value) for value in self.axes[along]}
        groups: dict[tuple[Any, ...], list[int]] = {}
        for index, row in enumerate(self.rows):
            groups.setdefault(tuple(self.beside(row).values()), []).append(index)
        return [sorted(line, key=lambda index: place[self.rows[index][along]]) for line in groups.values()]

    def beside(self, row: Mapping[str, Any]) -> Values:
        """What tells a row's line from the others."""
        return {key: row[key] for key in self.swept if key != self.along}


def plan(families: Sequence[Family], axes: Mapping[str, tuple[Any, ...]]) -> Plan:
    """A swept parameter gives a column for each value, as k does in the paper's Table 2, unless it is the
    longest sweep of all: then it runs down the rows.
    """
    longest = max(map(len, axes.values()))
    sweeps = [pair for family in families for pair in family.axes.items() if len(pair[1]) > longest]
    down = dict([max(sweeps, key=lambda pair: len(pair[1]))] if sweeps else [])
    columns = []
    for rule, own in families:
        across = {name: values for name, values in own.items() if down.get(name) != values}
        columns += [RuleColumn(rule_at(rule, values)) for values in grid(across)]
    unique = {column.label: column for column in columns}
    found = Plan(tuple(unique.values()), {**axes, **{parameter_key(name): v for name, v in down.items()}})
    if len(unique) > MAX_COLUMNS or len(found.rows) * len(unique) > MAX_RESULTS:
        raise Refusal(
            f"A comparison is limited to {MAX_COLUMNS} rules and {MAX_RESULTS:,} results. Split it."
        )
    return found
