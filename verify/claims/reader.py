"""Reads claims files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from derivations.catalogue import Definition
from derivations.errors import Refusal
from verify.claims.assembly import Shared
from verify.claims.document import read_versioned
from verify.claims.figure_schema import FigurePlan
from verify.claims.manuscripts import Manuscripts
from verify.claims.schema import FileKeys
from verify.claims.selection import require_distinct
from verify.claims.tables.reading import TableReading
from verify.claims.tables.section import read_table_section
from verify.language.names import all_parameters
from verify.model.claim import Claim, Display


@dataclass(frozen=True)
class ClaimsFile:
    """`readings` say how each table was understood, and `displays` which numbered ones were read."""

    title: str
    claims: tuple[Claim, ...]
    shared: Shared = field(default_factory=Shared)
    figures: tuple[FigurePlan, ...] = ()
    readings: tuple[TableReading, ...] = ()
    source: str = ""
    displays: Mapping[Display, bool] = field(default_factory=dict)

    def require_claims(self) -> "ClaimsFile":
        """A run that checks nothing must not pass."""
        if not self.claims:
            raise Refusal(
                f"{self.source} has no [[claim]] and no [[table]]. `init` writes a file that has both."
            )
        return self


def read_claims(path: Path | str, definitions: Mapping[str, Definition] | None = None) -> ClaimsFile:
    """`definitions` are losses from elsewhere; the file's own take precedence."""
    document, version = read_versioned(Path(path))
    keys = document.read_as(FileKeys)
    manuscripts = Manuscripts(document, keys.notation)
    losses = {**(definitions or {}), **manuscripts.losses(cast(dict, keys.loss))}
    define = manuscripts.abbreviations(keys.define, all_parameters(losses))
    shared = Shared(losses, define, version, manuscripts.written)
    for text in (unfilled := [text for text, meaning in keys.headings.items() if meaning == ""]):
        with manuscripts.gathering("headings", text):
            raise Refusal(f'Say what the heading {text!r} names: a setting, a loss, a quantity or "ignore".')
    claims: list[Claim] = []
    readings: list[TableReading] = []
    blocks = [(kind, i) for kind in ("claim", "table") for i in range(len(getattr(keys, kind)))]
    for kind, i in sorted(blocks, key=lambda block: document.line(*block)):
        with manuscripts.gathering(kind, i):
            if kind == "claim":
                claims += manuscripts.claims(keys.claim[i].given(), shared, (kind, i))
            elif not unfilled:
                table = keys.table[i]
                readings.append(
                    read_table_section(table, document, i, shared, manuscripts.open, keys.headings)
                )
                claims += readings[-1].claims
    manuscripts.require_no_faults()
    require_distinct(claims)
    title, figures = keys.title or Path(path).name, tuple(keys.figure)
    return ClaimsFile(
        title, tuple(claims), shared, figures, tuple(readings), str(path), manuscripts.displays()
    )


def uncovered(files: Sequence[ClaimsFile]) -> tuple[Display, ...]:
    """The numbered displays of their manuscripts that none of the files reads."""
    covered = {display for file in files for display, is_read in file.displays.items() if is_read}
    return tuple(
        dict.fromkeys(display for file in files for display in file.displays if display not in covered)
    )
