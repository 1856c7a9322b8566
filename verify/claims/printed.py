"""A printed number, as text that `Decimal` reads and whose last digit is the printed one."""

import re
from decimal import Decimal

from derivations.syntax import MAX_DECIMAL_EXPONENT

# As many digits as a route can be asked for.
MAX_PRINTED_LENGTH = 300

SIGNS = str.maketrans(dict.fromkeys("−–‐‑‒－", "-"))
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<digits>[0-9]+\.?[0-9]*|\.[0-9]+)"
    r"(?:(?:[eE]| ?[×x*·] ?10 ?(?:\^|\*\*))\(?(?P<power>[-+]?[0-9]{1,3})\)?"
    r"| ?[×x*·] ?10(?P<raised>[⁻⁺]?[⁰¹²³⁴-⁹]{1,3}))?"
    r" ?(?P<percent>%?)"
)
_INFINITY = re.compile(r"([-+]?) ?(?:inf|infinity|∞)", re.IGNORECASE)


def printed_number(text: str) -> str | None:
    """ "−.303" is "-.303", "15.87%" is "0.1587" and "1.20×10^-3" is "1.20e-3"; None if it is no number."""
    text = " ".join(text.translate(SIGNS).split())
    if infinite := _INFINITY.fullmatch(text):
        return infinite[1].strip("+") + "inf"
    if len(text) > MAX_PRINTED_LENGTH or not (parts := _NUMBER.fullmatch(text)):
        return None
    power = parts["power"] or (parts["raised"] or "").translate(_SUPERSCRIPTS)
    if power and abs(int(power)) > MAX_DECIMAL_EXPONENT:
        return None
    number = parts["sign"].strip("+") + parts["digits"] + (f"e{int(power)}" if power else "")
    return from_percent(number) if parts["percent"] else number


def from_percent(number: str) -> str:
    sign, digits, exponent = Decimal(number).as_tuple()
    return str(Decimal((sign, digits, exponent - 2))).lower() if isinstance(exponent, int) else number


def whole_or_text(number: str) -> int | str:
    """As a setting holds a number."""
    return int(number) if number.lstrip("-").isdigit() else number
