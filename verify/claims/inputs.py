"""All that a claim's verdict depends on: as plain JSON, and as a claims file of its own."""

import json
import re
from dataclasses import asdict
from typing import Any

from derivations.syntax import canonical_name, parse
from verify.model.claim import Claim

_STATED = ("loss", "method", "setting", "over", "limit", "quantity", "printed", "formula", "holds")
_NAME = re.compile(r"[^\W\d]\w*")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def _names_in(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(_names_in, value.values() if isinstance(value, dict) else value))
    return set(map(canonical_name, _NAME.findall(value))) if isinstance(value, str) else set()


def _stated(claim: Claim) -> dict[str, Any]:
    return {
        key: value
        for key in (*_STATED, "tolerance", "study", "assume_slope")
        if (value := getattr(claim, key))
    }


def names_used(claim: Claim) -> set[str]:
    """The names that the claim mentions, directly or through abbreviations and losses."""
    meanings = {name: loss.expression for name, loss in claim.definitions.items()}
    for head, text in claim.define.items():
        name = parse(head).label
        meanings[name] = f"{meanings.get(name, '')} {text}"
    used: set[str] = set()
    found = _names_in(_stated(claim))
    while found:
        used |= found
        found = _names_in([meanings[name] for name in found if name in meanings]) - used
    return used


def claim_inputs(claim: Claim) -> dict[str, Any]:
    """Only the keys that are set. `define` and `losses` hold what the claim uses, and no more."""
    used = names_used(claim)
    losses = {
        name: {"expression": loss.expression}
        | ({"parameters": dict(loss.parameters)} if loss.parameters else {})
        for name, loss in claim.definitions.items()
        if name in used
    }
    inputs = _stated(claim) | {
        "define": {head: text for head, text in claim.define.items() if parse(head).label in used},
        "losses": losses,
        "acknowledge": claim.acknowledge and asdict(claim.acknowledge),
    }
    return json.loads(json.dumps({key: value for key, value in inputs.items() if value}))


def claim_toml(claim: Claim) -> str:
    """A complete claims file that holds this one claim."""
    inputs = claim_inputs(claim)
    sections = [(f"[loss.{_key(name)}]", keys) for name, keys in inputs.pop("losses", {}).items()]
    if define := inputs.pop("define", None):
        sections.append(("[define]", define))
    study = inputs.pop("study", None)
    words = {key: text for key in ("id", "title", "location", "quote") if (text := getattr(claim, key))}
    marks = {"definition": claim.definition, "lenient": claim.lenient and asdict(claim.lenient)}
    sections.append(("[[claim]]", words | inputs | {key: mark for key, mark in marks.items() if mark}))
    if claim.study is not None:
        sections.append(("[claim.study]", study or {}))
    blocks = ("\n".join([heading, *_pairs(keys)]) for heading, keys in sections)
    return "\n\n".join([f"format_version = {claim.format_version}", *blocks]) + "\n"


def _pairs(keys: dict[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_toml(value)}" for key, value in keys.items()]


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _toml(key)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    # JSON's strings are TOML's, but for this one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
