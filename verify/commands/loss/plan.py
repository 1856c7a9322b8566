"""What a comparison covers: a column for each rule, a row for each setting, and its longest sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from derivations.errors import Refusal, UnknownName
from derivations.loss import Loss
from derivations.problem import Problem
from derivations.rule import Rule, rule_at
from derivations.scalar import exact
from derivations.settings import SETTINGS
from verify.commands.arguments import Family
from verify.commands.loss.best import BestSearch, Optimum
from verify.language.sweeps import Values, grid

MAX_COLUMNS = 100
MAX_RESULTS = 50_000


def parameter_key(name: str) -> str:
    """A loss's parameters have a namespace of their own: its p is not the dimension."""
    return f"loss.{name}" if name in SETTINGS else name


@dataclass(frozen=True)
class RuleColumn:
    """A rule. One parameter may still be free, and takes its value from the row; `search` sets another."""

    rule: Rule
    search: BestSearch | None = None
    standardise: bool = False

    @property
    def label(self) -> str:
        return str(self.rule) if self.search is None or isinstance(self.rule, Loss) else self.rule.name

    def problem(self, row: Mapping[str, Any], best: Mapping[str, str] | None = None) -> Problem:
        values = {name: row[key] for name in self.rule.parameters if (key := parameter_key(name)) in row}
        chosen = dict(best or {})
        values |= {name: chosen.pop(name) for name in self.rule.parameters if name in chosen}
        problem = Problem.at(rule_at(self.rule, values).require_values(), {**row, **chosen})
        return replace(problem, standardise=True) if self.standardise else problem

    def best(self, row: Mapping[str, Any]) -> Optimum | None:
        """It raises `Undefined` if no value in the range has a known error."""
        if (search := self.search) is None:
            return None
        return search.optimum(lambda value: self.problem(row, {search.name: value}))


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


def plan(
    families: Sequence[Family],
    axes: Mapping[str, tuple[Any, ...]],
    search: BestSearch | None = None,
    standardise: bool = False,
) -> Plan:
    """A swept parameter gives a column for each value, as k does in the paper's Table 2, unless it is the
    longest sweep of all: then it runs down the rows.
    """
    longest = max(map(len, axes.values()))
    sweeps = [pair for family in families for pair in family.axes.items() if len(pair[1]) > longest]
    down = dict([max(sweeps, key=lambda pair: len(pair[1]))] if sweeps else [])
    columns = []
    for rule, own in families:
        across = {name: values for name, values in own.items() if down.get(name) != values}
        own_search = search if search and search.applies_to(rule) else None
        if own_search and own_search.name in (own if own_search.name in rule.parameters else axes):
            raise Refusal(f"--best finds {own_search.name}, which is given a value too. Remove one.")
        columns += [RuleColumn(rule_at(rule, values), own_search, standardise) for values in grid(across)]
    if search and not any(column.search for column in columns):
        known = ["ridge", *(name for family in families for name in family.rule.parameters)]
        raise UnknownName(
            f"--best finds a loss's ridge or a free parameter, and no rule has {search.name!r}.",
            search.name,
            set(known) - {search.name},
        )
    unique = {column.label: column for column in columns}
    found = Plan(tuple(unique.values()), {**axes, **{parameter_key(name): v for name, v in down.items()}})
    if len(unique) > MAX_COLUMNS or len(found.rows) * len(unique) > MAX_RESULTS:
        raise Refusal(
            f"A comparison is limited to {MAX_COLUMNS} rules and {MAX_RESULTS:,} results. Split it."
        )
    return found
