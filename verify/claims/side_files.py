"""Reads the files of `--defs` and `--population`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.document import Document, read_versioned
from verify.claims.schema import CellKeys, FileKeys
from verify.claims.values import BadKey, respelled, spelled_key
from verify.model.place import refusal_at


def read_definitions(path: Path | str | None) -> dict[str, Definition]:
    """The `[loss.name]` tables of a file, which may be a whole claims file. No file gives none."""
    if path is None:
        return {}
    from verify.claims.manuscripts import Manuscripts

    document, _ = read_versioned(Path(path))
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
    document, _ = read_versioned(Path(path))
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
