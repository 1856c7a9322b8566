"""Reads claims files, and the files of `--defs` and `--population`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.assembly import Shared
from verify.claims.document import Document, read_toml
from verify.claims.figure_schema import FigurePlan
from verify.claims.manuscripts import Manuscripts
from verify.claims.schema import CellKeys, FileKeys
from verify.claims.selection import require_distinct
from verify.claims.tables.reading import TableReading
from verify.claims.tables.section import read_table_section
from verify.claims.values import BadKey, respelled, spelled_key
from verify.language.names import all_parameters
from verify.model.claim import FORMAT_VERSION, Claim, Display
from verify.model.place import refusal_at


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
    document, version = _versioned(Path(path))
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


def read_definitions(path: Path | str | None) -> dict[str, Definition]:
    """The `[loss.name]` tables of a file, which may be a whole claims file. No file gives none."""
    if path is None:
        return {}
    document, _ = _versioned(Path(path))
    losses = {
        key: value for key, value in document.value.items() if key.lower() not in ("claim", "table", "figure")
    }
    keys = replace(document, value=losses).read_as(FileKeys)
    manuscripts = Manuscripts(document, keys.notation)
    definitions = manuscripts.losses(cast(dict, keys.loss))
    manuscripts.require_no_faults()
    if not definitions:
        raise Refusal(f'{path} defines no loss. Write [loss.my_loss], and below it expression = "...".')
    return definitions


def read_population(path: Path | str) -> dict[str, Any]:
    """A setting, from its keys at the top of the file or in a `[population]` table."""
    document, _ = _versioned(Path(path))
    given = {key: value for key, value in document.value.items() if key.lower() != "format_version"}
    holder = [key for key in given if key.lower() in ("population", "setting") and len(given) == 1]
    try:
        given = respelled(given[holder[0]] if holder else given, _population_key, SETTINGS)
    except BadKey as mistake:
        raise refusal_at(document.source(*holder, *mistake.path), str(mistake)) from None
    if not given:
        raise Refusal(f"{path} describes no population. Give delta, or mu_pos and mu_neg, or [[components]].")
    lines = {("setting", *place[len(holder) :]): line for place, line in document.lines.items()}
    return Document(document.file, {"setting": given}, lines).read_as(CellKeys).setting


def _population_key(name: str) -> str:
    return "components" if name.lower() == "component" else spelled_key(name)


def _versioned(path: Path) -> tuple[Document, int]:
    """The version comes first, since a later one may well have keys that this one lacks."""
    document = read_toml(path)
    version = next((value for key, value in document.value.items() if key.lower() == "format_version"), 1)
    if str(version) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise refusal_at(
            document.source("format_version"),
            f"This margin-verify reads up to format_version = {FORMAT_VERSION}, not {version!r}. "
            "Correct the number, or upgrade margin-verify.",
        )
    return document, int(version)
