"""All that a claim's verdict depends on, as plain JSON."""

import json
import re
from dataclasses import asdict
from typing import Any

from derivations.syntax import canonical_name, parse
from verify.model.claim import Claim

_STATED = ("loss", "method", "setting", "over", "limit", "quantity", "printed", "formula", "holds")
_NAME = re.compile(r"[^\W\d]\w*")


def _names_in(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(_names_in, value.values() if isinstance(value, dict) else value))
    return set(map(canonical_name, _NAME.findall(value))) if isinstance(value, str) else set()


def stated_keys(claim: Claim) -> dict[str, Any]:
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
    found = _names_in(stated_keys(claim))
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
    inputs = stated_keys(claim) | {
        "define": {head: text for head, text in claim.define.items() if parse(head).label in used},
        "losses": losses,
        "acknowledge": claim.acknowledge and asdict(claim.acknowledge),
    }
    return json.loads(json.dumps({key: value for key, value in inputs.items() if value}))
