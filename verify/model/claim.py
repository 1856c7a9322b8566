"""A claim, as read from a file: data under test, with nothing derived yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from derivations.catalogue import Definition
from derivations.syntax import parse

FORMAT_VERSION = 2
SCOPES = ("setting", "over", "limit")
"""The keys of a claim that give values to names."""
Kind = Literal["number", "formula", "statement", "simulated"]


@dataclass(frozen=True)
class Acknowledgement:
    verdict: str
    note: str = ""


@dataclass(frozen=True)
class Leniency:
    """A claim that gives its source the benefit of the doubt. `strict` has the keys of the strict reading."""

    note: str
    strict: Mapping[str, Any]


@dataclass(frozen=True)
class Cell:
    """Where a value stands in a printed table, so that a report can lay the table out again.

    `row` pairs each leading column's heading with its text. `column` is the headings above the cell,
    outermost first.
    """

    table: str
    row: tuple[tuple[str, str], ...]
    column: tuple[str, ...]


@dataclass(frozen=True)
class Written:
    """An equation in the author's LaTeX, with all that it takes to read it again.

    `members` are the sides that were read, counted from 0: one for a formula, two for an equation, and none
    where the whole is a condition. `bound` names a function's variables, and `macros` is LaTeX that defines
    the author's commands.
    """

    latex: str
    source: str
    members: tuple[int, ...] = ()
    symbols: Mapping[str, str] = field(default_factory=dict)
    variables: tuple[str, ...] = ()
    bound: Mapping[str, str] = field(default_factory=dict)
    macros: str = ""


@dataclass(frozen=True)
class Premise:
    """A condition that is printed with a claim, on these `names`. `holds` is empty if it cannot be read."""

    text: str
    source: str
    names: tuple[str, ...]
    holds: str
    is_in_text: bool = False
    is_limit: bool = False


@dataclass(frozen=True)
class Display:
    """A numbered equation of a manuscript."""

    source: str
    label: str
    latex: str


@dataclass(frozen=True)
class Claim:
    """It has one of `printed`, `formula` and `holds`; with a `study` it is judged by simulation.

    Numbers in `setting`, `over` and `limit` are ints or exact text ("0.667", "2/3", "inf"), never floats,
    and their keys are spelled as `setting_key` spells them. `define` and `definitions` include the file's.
    """

    id: str
    title: str = ""
    location: str = ""
    loss: str | None = None
    method: str | None = None
    setting: Mapping[str, Any] = field(default_factory=dict)
    over: Mapping[str, Any] = field(default_factory=dict)
    limit: Mapping[str, str] = field(default_factory=dict)
    quantity: str | None = None
    printed: str | None = None
    formula: str | None = None
    holds: str | None = None
    tolerance: str | None = None
    study: Mapping[str, Any] | None = None
    quote: str = ""
    define: Mapping[str, str] = field(default_factory=dict)
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    acknowledge: Acknowledgement | None = None
    lenient: Leniency | None = None
    definition: bool = False
    """It holds whatever the loss, by the definition of its symbols or by symmetry, and is counted apart."""
    assume_slope: bool = False
    """It is claimed only where the rule is not constant."""
    margins: Callable[[Any], float] | None = None
    """For a problem, within how many margins each predicted quantity may lie. No file sets this."""
    cell: Cell | None = None
    written: Mapping[str, Written] = field(default_factory=dict)
    """The LaTeX that it was read from, under "", and that of each abbreviation and loss, under its name."""
    premises: tuple[Premise, ...] = ()
    source: str = ""
    """The file and line, for messages."""
    format_version: int = FORMAT_VERSION

    @property
    def rule(self) -> str | None:
        return self.loss or self.method

    @property
    def scoped(self) -> set[str]:
        """The names that it fixes, frees or sends to a limit."""
        return {*self.setting, *self.over, *self.limit}

    @property
    def kind(self) -> Kind:
        """An exact equation is a formula, and any other condition a statement."""
        if self.study is not None:
            return "simulated"
        if self.holds is None:
            return "formula" if self.printed is None else "number"
        return "formula" if parse(self.holds).label == "==" and self.tolerance is None else "statement"

    @property
    def text(self) -> str:
        """What was printed."""
        return self.printed or self.formula or self.holds or ""
