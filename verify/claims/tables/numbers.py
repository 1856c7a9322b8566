"""The numbers in a table's cells, with decimal points or decimal commas."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from derivations.errors import Refusal
from verify.claims.printed import from_percent, printed_number, whole_or_text
from verify.claims.values import Keys

# Letters, daggers and stars. A raised digit is a mark only after a decimal, since 10² is a power.
MARK = r" ?(?:\^?[*†‡§¶]{1,3}|\^\(?[a-z](?:,[a-z])*[)^]?|[ᵃᵇᶜᵈᵉᶠᵍʰ]+)"
RAISED_DIGIT = r"(?:\^\d\^?|[¹²³⁴-⁹])"
_FOOTNOTE_MARK = re.compile(rf"(?<=[\d%)]){MARK}$")
_POWER = re.compile(r"[-+]?\d+ ?\^\(?[a-z][)^]?")
_NUMBERED_MARK = re.compile(rf"^([-+]?\d*[.,]\d+ ?%?){RAISED_DIGIT}$")
_BOUND = re.compile(r"(<=|>=|[<>≤≥]) ?(.+)")
_WITH_ERROR = re.compile(r"(.+?) ?(?:±|\+/?-) ?(.+)")
_POWER_OF_TEN = re.compile("[eE×x*·]")
# With no digits before it, it is exact: a setting or a bound, but no rounded value.
_BARE_POWER = re.compile(r"10 ?(?:\^\(?-[0-9]{1,2}\)?|⁻[⁰¹²³⁴-⁹]{1,2})")
_PAIR = re.compile(r"([^()]+?) ?\(([^()]+)\)")
_FRACTION = re.compile(r"(?:- ?)?[0-9]{1,30} ?/ ?[1-9][0-9]{0,30}")
_ROOT = re.compile(r"(?:\\sqrt |√ ?)([1-9])")
_DASH = re.compile(r"-{1,3}|—|NaN|nan|NA|<NA>")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL_MARK = re.compile(r"([.,])[0-9]")


def is_dash(text: str) -> bool:
    """Or what pandas and R write for a missing value."""
    return bool(_DASH.fullmatch(text))


def parts_of(text: str) -> tuple[str, ...]:
    """One text, or the two of "0.125 (0.010)" and "0.125 ± 0.010"; footnote marks are dropped."""
    text = _NUMBERED_MARK.sub(r"\1", _FOOTNOTE_MARK.sub("", text))
    return pair.groups() if (pair := _PAIR.fullmatch(text) or _WITH_ERROR.fullmatch(text)) else (text,)


def _require_no_power(text: str) -> None:
    if _POWER.fullmatch(text):
        raise Refusal(f"{text!r} may be a power or have a footnote mark; write the number, or mark it with †")


def _require_plain_scale(text: str, parts: list[str], values: list[Decimal], is_percent: bool) -> None:
    """A % or a power of ten that is written once may scale the error alone, or the number too."""
    (number, error), is_aligned = parts, decimal_places(parts[0]) == decimal_places(parts[1])
    if not all(value.is_finite() for value in values):
        raise Refusal(f"{text[:60]!r} is not a number")
    if ("%" in number) != ("%" in error) and not (is_percent or (is_aligned and values[1] <= abs(values[0]))):
        raise Refusal(f"in {text!r}, the % may belong to one number or to both")
    power = None if _POWER_OF_TEN.search(number) else _POWER_OF_TEN.search(error)
    if power and (is_aligned or power[0] not in "eE"):
        raise Refusal(f"in {text!r}, the power of ten may belong to one number or to both")


def _with_mantissa(text: str) -> str:
    return f"1×{text}" if _BARE_POWER.fullmatch(text) else text


def looks_numeric(text: str) -> bool:
    if is_dash(text) or _FRACTION.fullmatch(text) or _ROOT.fullmatch(text):
        return True
    return all(
        printed_number(_with_mantissa(_BOUND.sub(r"\2", part)).replace(",", ".")) for part in parts_of(text)
    )


def decimal_places(text: str) -> int | None:
    return len(digits[1]) if (digits := re.search(r"[.,]([0-9]+)", text)) else None


class PrintedValue(NamedTuple):
    number: str
    relation: str = ""
    tolerance: str = ""

    def claimed(self, keys: Keys) -> Keys:
        """The keys of a claim that their quantity is this."""
        if not self.relation or "quantity" not in keys:
            return keys | {"printed": self.number} | ({"tolerance": self.tolerance} if self.tolerance else {})
        return keys | {"bound": f"{self.relation} {self.number}"}


class Numbers:
    """1,937 may be a decimal or a thousand; the other cells of the table, such as 0,518, tell which."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        telling = (cell for cell in cells if not _THOUSANDS.fullmatch(cell) and looks_numeric(cell))
        self.has_commas = {mark for cell in telling for mark in _DECIMAL_MARK.findall(cell)} == {","}

    def printed(self, text: str) -> str:
        grouped = _THOUSANDS.fullmatch(text)
        if grouped and (grouped[1] == ",") != self.has_commas:
            if grouped[1] == ",":
                raise Refusal(
                    f"{text!r} may be a decimal or a thousand; write it with a point or without a mark"
                )
            raise Refusal(
                f"{text!r} has a point among decimal commas; write it with a comma or without a mark"
            )
        if (number := printed_number(text.replace(",", "."))) is None:
            raise Refusal(f"{text[:60]!r} is not a number")
        return number

    def value(self, text: str, is_percent: bool = False) -> PrintedValue:
        """A number, a bound, or a number with its error."""
        _require_no_power(text)
        first, *others = parts_of(text)
        if others and not _WITH_ERROR.fullmatch(text):
            raise Refusal(f"{text!r} has two numbers; say what they are with `pair` in a claims file")
        bound = None if others else _BOUND.fullmatch(first)
        parts = [_with_mantissa(bound[2]) if bound else first, *others]
        numbers = [self.printed(part.removesuffix("%").strip()) for part in parts]
        if others:
            _require_plain_scale(text, parts, [Decimal(each) for each in numbers], is_percent)
        number, *errors = map(from_percent, numbers) if is_percent or "%" in text else numbers
        if bound:
            return PrintedValue(number, bound[1].replace("≤", "<=").replace("≥", ">="))
        # The number was rounded, too.
        rounding = Decimal(5).scaleb(int(Decimal(number).as_tuple().exponent) - 1) if errors else 0
        return PrintedValue(number, tolerance=f"{abs(Decimal(errors[0])) + rounding:f}" if errors else "")

    def setting(self, key: str, text: str) -> int | str:
        _require_no_power(text)
        text = _FOOTNOTE_MARK.sub("", text)
        if _FRACTION.fullmatch(text):
            return text.replace(" ", "")
        if root := _ROOT.fullmatch(text):
            return f"sqrt({root[1]})"
        # A dimension or a sample size is whole, so among decimal points its comma can only group thousands.
        if key in ("p", "n") and not self.has_commas and _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        return whole_or_text(self.printed(_with_mantissa(text)))
