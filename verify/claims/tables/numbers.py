"""The numbers in a table's cells, with decimal points or decimal commas."""

import re
from collections.abc import Iterable

from derivations.errors import Refusal
from verify.claims.printed import printed_number

_FOOTNOTE_MARK = re.compile(r"(?<=[\d%)]) ?(?:\^?[*†‡]{1,3}|\^[a-z])$")
_PAIR = re.compile(r"([^()]+?) ?\(([^()]+)\)")
_FRACTION = re.compile(r"-?[0-9]{1,30} ?/ ?[1-9][0-9]{0,30}")
_DASH = re.compile(r"-{1,3}|—")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_MARK = re.compile(r"([.,])[0-9]")


def is_dash(text: str) -> bool:
    return bool(_DASH.fullmatch(text))


def parts_of(text: str) -> tuple[str, ...]:
    """One text, or the two of "0.125 (0.010)"; footnote marks are dropped."""
    text = _FOOTNOTE_MARK.sub("", text)
    return pair.groups() if (pair := _PAIR.fullmatch(text)) else (text,)


def looks_numeric(text: str) -> bool:
    if is_dash(text) or _FRACTION.fullmatch(text):
        return True
    return all(printed_number(part.replace(",", ".")) for part in parts_of(text))


def decimal_places(text: str) -> int | None:
    return len(digits[1]) if (digits := re.search(r"[.,]([0-9]+)", text)) else None


class Numbers:
    """1,937 may be a decimal or a thousand; the other cells of the table, such as 0,518, tell which."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        telling = (cell for cell in cells if not _THOUSANDS.fullmatch(cell) and looks_numeric(cell))
        self.has_commas = {mark for cell in telling for mark in _MARK.findall(cell)} == {","}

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

    def setting(self, key: str, text: str) -> int | str:
        text = _FOOTNOTE_MARK.sub("", text)
        if _FRACTION.fullmatch(text):
            return text.replace(" ", "")
        # A dimension is whole, so among decimal points its comma can only group thousands.
        if key == "p" and not self.has_commas and _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        number = self.printed(text)
        return int(number) if number.lstrip("-").isdigit() else number
