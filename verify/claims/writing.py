"""Writes TOML: a value, and a claim as a claims file of its own."""

import json
import re
from dataclasses import asdict
from typing import Any

from verify.claims.inputs import claim_inputs
from verify.model.claim import Claim

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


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
    return [f"{_key(key)} = {toml_value(value)}" for key, value in keys.items()]


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else toml_value(key)


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    # JSON's strings are TOML's, but for this one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
