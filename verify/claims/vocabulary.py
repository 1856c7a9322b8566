"""The names of quantities and losses, in any letter case, and the words for them. No SymPy is needed."""

import re
from collections.abc import Mapping
from typing import Any

from derivations.catalogue import ALIASES, CATALOGUE, Definition
from derivations.settings import SETTING_KEYS
from derivations.syntax import canonical_name, parse
from verify.language.names import OF_THE_POPULATION, QUANTITIES

# Any other quantity is called by its name, with spaces.
_WORDS = {
    "S": "gradient S",
    "H": "Hessian H",
    "G": "score covariance G",
    "V": "sandwich covariance V",
    "beta": "optimal coefficient beta",
    "a_star": "a*",
    "are": "ARE",
    "limit_error": "limiting error",
}
_BY_LOWER_CASE = {name.lower(): name for name in QUANTITIES}
_INDEXED = re.compile(r"(\w+)\s*(\[[\d, ]*\])?")
_SIGNS = {"delta": "Δ", "prior": "π₊", "cov_ratio": "C", "ridge": "λ"}


def quantity_parts(text: str) -> tuple[str, str] | None:
    """The name and the index of a quantity written in any case: "v[1, 1]" gives ("V", "[1, 1]")."""
    parts = _INDEXED.fullmatch(text)
    name = parts and _BY_LOWER_CASE.get(canonical_name(parts[1]).lower())
    return (name, parts[2] or "") if parts and name else None


def needs_rule(quantity: str) -> bool:
    return (parts := quantity_parts(quantity)) is not None and parts[0] not in OF_THE_POPULATION


def named_loss(name: str, definitions: Mapping[str, Definition]) -> Definition | None:
    return definitions.get(name) or CATALOGUE.get(ALIASES.get(name.lower(), name.lower()))


def parameters_of(loss: str, definitions: Mapping[str, Definition]) -> list[str]:
    """The parameters of the named losses in an expression."""
    named = filter(None, (named_loss(name, definitions) for name in sorted(parse(loss).names())))
    return [canonical_name(parameter) for definition in named for parameter in definition.parameters]


def all_parameters(definitions: Mapping[str, Definition]) -> set[str]:
    """The parameters of every named loss, but for any that a population has too."""
    losses = (*CATALOGUE.values(), *definitions.values())
    return {canonical_name(name) for loss in losses for name in loss.parameters} - SETTING_KEYS.keys()


def setting_words(setting: Mapping[str, Any]) -> str:
    def words(key: str, value: Any) -> str:
        if isinstance(value, list):
            return f"the given {key}"
        infinite = str(value).lstrip("-") == "inf"
        return f"{_SIGNS.get(key, key)} {'→' if infinite else '='} {str(value).replace('inf', '∞')}"

    return ", ".join(words(key, value) for key, value in setting.items())


def _simulated_words(quantity: str) -> str:
    known = {"mean(excess)": "Mean excess error", "sd(excess)": "Standard deviation of the excess error"}
    return known.get(quantity) or re.sub(
        r"^mean\(beta_hat(\[\d+\])\)$", r"Mean of the fitted beta\1", quantity
    )


def title_words(quantity: str, rule: str | None, place: str) -> str:
    """Such as "ARE of hinge at Δ = 2"."""
    parts = quantity_parts(quantity)
    what = (
        _WORDS.get(parts[0], parts[0].replace("_", " ")) + parts[1] if parts else _simulated_words(quantity)
    )
    if parts and what[1:2].isalpha():
        what = what[0].upper() + what[1:]
    of_rule = f" of {rule}" if rule and quantity not in OF_THE_POPULATION else ""
    return what + of_rule + (f" at {place}" if place else "")
