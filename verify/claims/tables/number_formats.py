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
_FRACTION = re.compile(r"[0#? ]*[0#?]/[\d#?]+")


def formatted(number: float, number_format: str) -> str:
    """0.89 under the format 0.000 is "0.890". General, or a fraction, shows every digit that is stored.

    A format that is not understood stays in the text, so that the cell is named as unreadable.
    """
    value = Decimal(f"{number:.{_STORED_DIGITS}g}")
    if not value.is_finite() or _FRACTION.fullmatch(number_format.replace("\\", "")):
        return str(value)
    sections: list[list[re.Match[str]]] = [[]]
    for part in _PART.finditer(number_format):
        if part["sign"] == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    # The sections are for positive numbers, negative ones, 0 and text.
    index = 1 if value < 0 else 2 if value == 0 else 0
    has_own = index < len(sections) and not any(part[0] == "@" for part in sections[index])
    parts = sections[index if has_own else 0]
    numbers = [part for part in parts if part["digits"] or part["general"]]
    percents = sum(part["sign"] == "%" for part in parts)
    if len(numbers) > 1 or percents > 1 or re.search(r"\[[<>=]", number_format):
        return f"{value} in the format {number_format}"
    shown = "".join(
        _digits(abs(value) * 100**percents, part) if part in numbers else _literal(part) for part in parts
    ).strip()
    # Accountants mark a negative number by parentheses or by colour.
    is_marked = shown.startswith("(") or (shown[:1] != "-" and any(part["bracket"] for part in parts))
    if value < 0 and (is_marked or not has_own):
        return "-" + shown.strip("()")
    return shown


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
    with localcontext(rounding=ROUND_HALF_UP):
        text = format(size.scaleb(-3 * commas), f".{required + optional}{'e' if part['power'] else 'f'}")
    digits, mark, power = text.partition("e")
    return re.sub(f"0{{0,{optional}}}$", "", digits, count=1).rstrip(".") + mark + power
