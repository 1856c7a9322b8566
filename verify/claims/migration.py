"""A claim of format 1 keeps its meaning: a name that it gave itself stays its own."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS
from derivations.syntax import parse
from verify.model.claim import Claim

# The names of format 1. These lists never change.
_KEYS = """delta prior p cov_ratio noise noise_pos noise_neg ridge mu_pos mu_neg covariance covariance_neg
components"""
_IN_FORMULAS = """delta prior p cov_ratio noise ridge mu_pos mu_neg risk S H G V beta slope influence
a_star are consistent excess_constant error_hessian limit_error limit_excess best_linear_error bayes_error"""
_STUDY_KEYS = "signal correlation"
_MATHEMATICS = (
    "loss",
    "setting",
    "over",
    "limit",
    "quantity",
    "formula",
    "holds",
    "define",
    "definitions",
    "study",
)


def own_names(claim: Claim) -> set[str]:
    """Our newer names that the claim defines, or that it both mentions and gives a value or a range."""
    if claim.format_version > 1:
        return set()
    texts = [claim.loss, claim.quantity, claim.formula, claim.holds, *claim.define.values()]
    mentioned = {name for text in texts if text for name in parse(text).names()}
    scoped = {*claim.setting, *claim.over, *claim.limit}
    scoped |= {key for part in ("setting", "sweep") for key in (claim.study or {}).get(part, ())}
    parameters = {
        name for own in claim.definitions.keys() & mentioned for name in claim.definitions[own].parameters
    }
    variables = (scoped & mentioned | parameters) - set(f"{_KEYS} {_STUDY_KEYS * bool(claim.study)}".split())
    defined = {parse(head).label for head in claim.define} & mentioned
    return (defined | variables) & {*SETTINGS, *QUANTITIES} - set(_IN_FORMULAS.split())


def migrated(claim: Claim) -> Claim:
    if not (names := own_names(claim)):
        return claim
    return replace(claim, **{key: set_apart(getattr(claim, key), names) for key in _MATHEMATICS})


def set_apart(value: Any, names: Collection[str]) -> Any:
    """With an underscore after each of these names, wherever it stands."""
    if isinstance(value, str):
        return re.sub(rf"\b({'|'.join(names)})\b", r"\1_", value) if names else value
    if isinstance(value, Mapping):
        return {set_apart(key, names): set_apart(item, names) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{each.name: set_apart(getattr(value, each.name), names) for each in fields(value)}
        )
    return [set_apart(item, names) for item in value] if isinstance(value, list) else value
