"""Settings and quantities in words. It needs no SymPy, so that `list` starts quickly."""

import re
from collections.abc import Mapping, Sequence
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from derivations.quantities import OF_THE_POPULATION, QUANTITIES, quantity_parts
from derivations.settings import symbol

_SIMULATED = {"mean(excess)": "Mean excess error", "sd(excess)": "Standard deviation of the excess error"}
# A limit is read off distant points, such as k = -1e60.
_MANY_ZEROS = re.compile(r"(?<![\w.])(?:[1-9]\d*0{9}|0\.0{9,}[1-9]\d*)(?![\w.])")
_EXACT = Context(prec=MAX_PREC)


def plain(value: Any) -> Any:
    """A setting's value as JSON and TOML hold it: exact text, in lists and tables."""
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if not hasattr(value, "is_Rational"):
        return str(value)
    from derivations.scalar import decimal_text

    return decimal_text(value)


def value_text(value: Any) -> str:
    text = _MANY_ZEROS.sub(_scientific, str(plain(value)).replace("'", ""))
    return re.sub(r"\binf\b", "∞", re.sub(r"(?<![\w.^])(\d+)/1e(\d+)", r"\1e-\2", text))


def _scientific(number: re.Match[str]) -> str:
    return f"{Decimal(number[0]).normalize(_EXACT):e}".replace("+", "")


def setting_text(setting: Mapping[str, Any]) -> str:
    """With its vectors and matrices written out, so that a reader can check it."""
    return ", ".join(f"{symbol(key)} = {value_text(value)}" for key, value in setting.items())


def setting_words(setting: Mapping[str, Any]) -> str:
    """The same for a title, which only names a vector or a matrix."""
    parts = (f"the given {k}" if isinstance(v, list) else setting_text({k: v}) for k, v in setting.items())
    return re.sub(r"= (-?∞)", r"→ \1", ", ".join(parts))


def first_few(items: Sequence[str], most: int) -> list[str]:
    """At most so many, and then the count of the rest."""
    return [*items[:most], *[f"and {len(items) - most} more"] * (len(items) > most)]


def title_words(quantity: str, rule: str | None, place: str) -> str:
    """Such as "ARE of hinge at Δ = 2"."""
    if parts := quantity_parts(quantity):
        what = (QUANTITIES[parts[0]].words or parts[0].replace("_", " ")) + parts[1]
        what = what[0].upper() + what[1:] if what[1:2].isalpha() else what
    else:
        fitted = re.sub(r"^mean\(beta_hat(\[\d+\])\)$", r"Mean of the fitted beta\1", quantity)
        what = _SIMULATED.get(quantity, fitted)
    of_rule = f" of {rule}" if rule and quantity not in OF_THE_POPULATION else ""
    return what + of_rule + (f" at {place}" if place else "")
