"""A name that a claim gave itself stays its own, though we now use it too. So format 1 keeps its meaning."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from derivations.quantities import QUANTITIES
from derivations.settings import REGIME_KEYS, SETTINGS
from derivations.syntax import parse
from verify.language.names import ARRAYS, NUMBERS
from verify.model.claim import Claim

# The names of format 1, in a claim and in a study. These lists never change.
_KEYS = """delta prior p cov_ratio noise noise_pos noise_neg ridge mu_pos mu_neg covariance covariance_neg
components beta H G V are excess_constant limit_error limit_excess bayes_error"""
_VARIABLES = {
    False: f"{_KEYS} Delta risk S slope influence a_star consistent error_hessian best_linear_error".split(),
    True: f"{_KEYS} Delta signal correlation n".split(),
}
_RESERVED = {False: {*_VARIABLES[False], *ARRAYS} - {"noise_pos", "noise_neg"}, True: set[str]()}
_EXPRESSIONS = ("quantity", "formula", "holds", "define")
_MATHEMATICS = (*_EXPRESSIONS, "loss", "setting", "over", "limit", "definitions", "study")


def own_variables(claim: Claim) -> set[str]:
    """Our newer names that are parameters of its losses, or that format 1 mentions and gives values."""
    texts = [claim.loss, claim.quantity, claim.formula, claim.holds, *claim.define.values()]
    mentioned = {name for text in texts if text for name in parse(text).names()}
    own = {
        name for loss in claim.definitions.keys() & mentioned for name in claim.definitions[loss].parameters
    }
    if claim.format_version == 1:
        scoped = claim.scoped
        scoped |= {key for part in ("setting", "sweep") for key in (claim.study or {}).get(part, ())}
        # Only a study's figure may mention it.
        own |= scoped & set(REGIME_KEYS) if claim.study else set()
        own |= {key for name in mentioned for key in (name, name.lower()) if key in scoped}
    return own & {*SETTINGS, *QUANTITIES} - set(_VARIABLES[claim.study is not None])


def migrated(claim: Claim) -> Claim:
    """With an underscore after each such name."""
    is_study = claim.study is not None
    defined = {parse(head).label for head in claim.define} & {*NUMBERS, *ARRAYS, *SETTINGS, *QUANTITIES}
    # An abbreviation hides a quantity of its name, except in `quantity`: there format 1 meant its own.
    is_meant = claim.format_version == 1 and claim.quantity and not is_study
    hidden = QUANTITIES.keys() - (parse(claim.quantity or "0").names() if is_meant else set())
    if abbreviations := defined - _RESERVED[is_study] - hidden:
        # A keyword, as in are(noise_pos=0.1), still names the setting.
        pattern = rf"\b({'|'.join(abbreviations)})\b(?!\s*=[^=])"
        claim = replace(claim, **{key: _renamed(getattr(claim, key), pattern) for key in _EXPRESSIONS})
    if variables := own_variables(claim):
        claim = replace(claim, **{key: set_apart(getattr(claim, key), variables) for key in _MATHEMATICS})
    # Format 1 read "[1, inf]" as "[1, inf)".
    if claim.format_version == 1 and isinstance(dimensions := claim.over.get("p"), str):
        claim = replace(claim, over={**claim.over, "p": re.sub(r"(inf|oo|∞)\s*]", "inf)", dimensions)})
    # Format 1 took an equation for every distance and every prior to be about a rule with a slope.
    is_general = all(
        str(claim.over.get(key, "any")).replace(" ", "") in ("any", "(0,1)", "(0,inf)")
        and key not in claim.setting
        for key in ("delta", "prior")
    )
    is_equation = claim.format_version == 1 and claim.kind == "formula" and claim.quantity is None
    return replace(claim, assume_slope=True) if is_equation and is_general else claim


def set_apart(value: Any, variables: Collection[str]) -> Any:
    """Keys are read in any letter case, so a variable is renamed in any too."""
    names = (f"(?i:{name})" if name in SETTINGS else name for name in variables)
    return _renamed(value, rf"\b({'|'.join(names)})\b") if variables else value


def _renamed(value: Any, pattern: str) -> Any:
    if isinstance(value, str):
        return re.sub(pattern, lambda name: name[0].lower() + "_", value)
    if isinstance(value, Mapping):
        return {_renamed(key, pattern): _renamed(item, pattern) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{each.name: _renamed(getattr(value, each.name), pattern) for each in fields(value)}
        )
    return [_renamed(item, pattern) for item in value] if isinstance(value, list) else value
