"""What a page of results holds, for the commands that check no claims."""

from collections.abc import Sequence
from dataclasses import dataclass

from verify.model.figure import Figure
from verify.model.finding import Step
from verify.report.tabulate import Table


@dataclass(frozen=True)
class Section:
    """Its parts in order. A string is a paragraph."""

    title: str
    parts: Sequence[str | Table | Step | Figure]


@dataclass(frozen=True)
class Page:
    """`command` reproduces it, without the program's name and quoted for a shell: "loss hinge --delta 2"."""

    title: str
    sections: Sequence[Section]
    command: str = ""
    seed: int | None = None
