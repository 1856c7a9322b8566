"""Reads claims files, and the files of `--defs` and `--population`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.settings import SETTING_KEYS
from verify.claims import fields
from verify.claims.assembly import Shared, assemble
from verify.claims.entry import Entry, read_toml
from verify.claims.inputs import FORMAT_VERSION
from verify.claims.selection import require_distinct
from verify.claims.tables.reading import TableReading
from verify.claims.tables.section import read_table_section
from verify.model.claim import Claim

_SECTIONS = ("format_version", "title", "loss", "define", "study", "claim", "table", "figure")


@dataclass(frozen=True)
class ClaimsFile:
    """`figures` are the raw `[[figure]]` tables; `readings` say how each table was understood."""

    title: str
    claims: tuple[Claim, ...]
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    define: Mapping[str, str] = field(default_factory=dict)
    figures: tuple[Mapping[str, Any], ...] = ()
    studies: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    readings: tuple[TableReading, ...] = ()
    source: str = ""

    def require_claims(self) -> "ClaimsFile":
        """A run that checks nothing must not pass."""
        if not self.claims:
            raise Refusal(
                f"{self.source} has no [[claim]] and no [[table]]. `init` writes a file that has both."
            )
        return self


def read_claims(path: Path | str, definitions: Mapping[str, Definition] | None = None) -> ClaimsFile:
    """`definitions` are losses from elsewhere; the file's own take precedence."""
    path = Path(path)
    sections = _sections(path)
    studies = sections["study"].table(spelled=str) if "study" in sections else {}
    shared = Shared(
        {**(definitions or {}), **_definitions(sections)},
        fields.abbreviations(sections["define"]) if "define" in sections else {},
        {name: _raw_table(entry) for name, entry in studies.items()},
    )
    claims: list[Claim] = []
    readings: list[TableReading] = []
    blocks = [(entry, kind) for kind in ("claim", "table") for entry in _repeated(sections, kind)]
    for entry, kind in sorted(blocks, key=lambda block: block[0].line):
        if kind == "claim":
            claims.append(_claim(entry, shared))
        else:
            readings.append(read_table_section(entry, shared, path.parent))
            claims += readings[-1].claims
    require_distinct(claims)
    return ClaimsFile(
        sections["title"].text() if "title" in sections else path.name,
        tuple(claims),
        shared.definitions,
        shared.define,
        tuple(map(_raw_table, _repeated(sections, "figure"))),
        shared.studies,
        tuple(readings),
        str(path),
    )


def read_definitions(path: Path | str | None) -> dict[str, Definition]:
    """The `[loss.name]` tables of a file, which may be a whole claims file. No file gives none."""
    if path is None:
        return {}
    if not (definitions := _definitions(_sections(Path(path)))):
        raise Refusal(f'{path} defines no loss. Write [loss.my_loss], and below it expression = "...".')
    return definitions


def read_population(path: Path | str) -> dict[str, Any]:
    """A setting, from its keys at the top of the file or in a `[population]` table."""
    document = read_toml(Path(path))
    outer = document.table()
    _check_version(outer)
    holder = next((name for name in ("population", "setting") if name in outer), None)
    if holder:
        document = document.table(("format_version", holder))[holder]
    entries = document.table((*SETTING_KEYS, "format_version"), _population_key)
    entries.pop("format_version", None)
    if not entries:
        raise Refusal(f"{path} describes no population. Give delta, or mu_pos and mu_neg, or [[components]].")
    return {key: fields.value(entry) for key, entry in entries.items()}


def _population_key(name: str) -> str:
    spellings = {"component": "components", "format_version": "format_version"}
    return spellings.get(name.lower()) or fields.spelled_key(name)


def _sections(path: Path) -> dict[str, Entry]:
    document = read_toml(path)
    # First, since a later version may well have keys that this one lacks.
    _check_version(document.table())
    return document.table(_SECTIONS)


def _check_version(sections: Mapping[str, Entry]) -> None:
    version = sections.get("format_version")
    if version is not None and str(version.value) != str(FORMAT_VERSION):
        raise version.refusal(
            f"This margin-verify reads format_version = {FORMAT_VERSION}, not {version.value!r}. "
            "Correct the number, or upgrade margin-verify."
        )


def _repeated(sections: Mapping[str, Entry], name: str) -> list[Entry]:
    return sections[name].array() if name in sections else []


def _raw_table(entry: Entry) -> dict[str, Any]:
    return {key: item.plain() for key, item in entry.table(spelled=str).items()}


def _definitions(sections: Mapping[str, Entry]) -> dict[str, Definition]:
    entries = sections["loss"].table(spelled=str) if "loss" in sections else {}
    if len(entries) > fields.MAX_DEFINITIONS:
        raise sections["loss"].refusal(
            f"There are {len(entries)} losses; the limit is {fields.MAX_DEFINITIONS}."
        )
    return {name: fields.definition(entry) for name, entry in entries.items()}


def _claim(entry: Entry, shared: Shared) -> Claim:
    entries = entry.table(fields.CLAIM_KEYS)
    sources = {key: item.source for key, item in entries.items()}
    return assemble(fields.claim_keys(entries, shared.studies), shared, entry.source, sources=sources)
