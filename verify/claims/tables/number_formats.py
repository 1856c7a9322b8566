"""A spreadsheet's number, as its format shows it."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

# A spreadsheet keeps 15 significant digits; the rest of a float is noise.
_STORED_DIGITS = 15
_PART = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<padding>[_*].)|\[(?P<bracket>[^\]]*)\]|(?P<general>General|@)'
    r"|(?P<digits>(?=\.?[0#?])(?P<whole>[0#?,]*)(?:\.(?P<required>0*)(?P<optional>[#?]*))?(?P<scale>,*)"
    r"(?P<power>E[-+][0#]+)?)|(?P<sign>.)",
    re.IGNORECASE | re.DOTALL,
)
_ENGINEERING = "##0"
_FRACTION = re.compile(r"[0#? ]*[0#?]/[\d#?]+")


def formatted(number: float, number_format: str) -> str:
    """0.89 under the format 0.000 is "0.890". General, or a fraction, shows every digit that is stored.

    A format that is not understood stays in the text, so that the cell is named as unreadable.
    """
    value = Decimal(f"{number:.{_STORED_DIGITS}g}")
    if not value.is_finite() or _FRACTION.fullmatch(number_format.replace("\\", "")):
        return str(value)
    sections = _sections(number_format)
    index = 1 if value < 0 else 2 if value == 0 else 0
    has_own = index < len(sections) and not any(part[0] == "@" for part in sections[index])
    parts = sections[index if has_own else 0]
    numbers = [part for part in parts if part["digits"] or part["general"]]
    percents = sum(part["sign"] == "%" for part in parts)
    # Other placeholders before an exponent shift the point, and not alike in every spreadsheet.
    is_shifted = any(part["power"] and part["whole"] not in ("0", "#", _ENGINEERING) for part in numbers)
    if is_shifted or len(numbers) > 1 or percents > 1 or re.search(r"\[[<>=]", number_format):
        return f"{value} in the format {number_format}"
    shown = "".join(
        _digits(abs(value) * 100**percents, part) if part in numbers else _literal(part) for part in parts
    ).strip()
    # Accountants mark a negative number by parentheses or by colour.
    is_marked = shown.startswith("(") or (shown[:1] != "-" and any(part["bracket"] for part in parts))
    if value < 0 and (is_marked or not has_own):
        return "-" + shown.strip("()")
    return shown


def formatted_text(text: str, number_format: str) -> str:
    """A format's last section may add to a text, as `@"%"` does, or replace it."""
    *others, last = _sections(number_format)
    if len(others) < 3 and not any(part[0] == "@" for part in last):
        return text
    return "".join(text if part["general"] else _literal(part) for part in last)


def _sections(number_format: str) -> list[list[re.Match[str]]]:
    """For positive numbers, negative ones, 0 and text."""
    sections: list[list[re.Match[str]]] = [[]]
    for part in _PART.finditer(number_format):
        if part["sign"] == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    return sections


def _literal(part: re.Match[str]) -> str:
    """Brackets hold a colour, or a currency and a locale."""
    currency = re.match(r"\$([^-]*)", part["bracket"] or "")
    return part["quoted"] or part["escaped"] or part["sign"] or (currency[1] if currency else "")


def _digits(size: Decimal, part: re.Match[str]) -> str:
    if part["general"]:
        return str(size)
    if not size and not re.search("0", part[0]):
        return "0" * ("#" in part[0])
    # Each comma after the digits divides by 1,000.
    commas = len(part["scale"]) + len(part["whole"]) - len(part["whole"].rstrip(","))
    required, optional = len(part["required"] or ""), len(part["optional"] or "")
    size, places = size.scaleb(-3 * commas), required + optional
    with localcontext(rounding=ROUND_HALF_UP):
        text = format(size, f".{places}{'e' if part['power'] else 'f'}")
        if part["power"] and part["whole"] == _ENGINEERING:
            # The exponent is a multiple of 3, once the number is rounded.
            exponent = Decimal(format(size, f".{places + 2}e")).adjusted() // 3 * 3 if size else 0
            text = f"{size.scaleb(-exponent):.{places}f}e{exponent:+}"
    digits, mark, power = text.partition("e")
    return re.sub(f"0{{0,{optional}}}$", "", digits, count=1).rstrip(".") + mark + power
