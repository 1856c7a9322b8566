"""LaTeX as MathML that holds nothing but mathematics."""

import html
import inspect
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml import exceptions
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from verify.report import escape

# latex2mathml passes links, styles and the text of \text{...} through, so only these are written out.
_TAGS = {
    "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup",
    "munder", "mover", "munderover", "mtable", "mtr", "mtd", "mstyle", "mphantom",
}  # fmt: skip
_ATTRIBUTES = {
    "mathvariant", "stretchy", "fence", "form", "width", "linethickness", "accent", "displaystyle",
    "columnalign", "lspace", "rspace",
}  # fmt: skip
# latex2mathml's errors share no base class, and it runs out of tokens or of stack on some LaTeX.
_UNREADABLE: tuple[Any, ...] = (
    StopIteration,
    RecursionError,
    *(kind for _, kind in inspect.getmembers(exceptions, inspect.isclass)),
)
_BREAKS = {"+", "−", "=", "<", ">", "≤", "≥"}
# In characters, with its subscripts.
_LONGEST_NAME = 16
_TALL = {"mfrac", "mtable", "munderover", "msqrt"}


@lru_cache(maxsize=4096)
def mathml(latex: str) -> Markup | None:
    """None where the LaTeX cannot be read. A boxed part has the class `changed`."""
    try:
        (row,) = convert_to_element(latex)
    except _UNREADABLE:
        return None
    _space_as_tex(row)
    terms = [_split(term, _starts_factor) for term in _split(row, _starts_term)]
    if len(terms) > 1 and len(terms[0]) == 1 and _length(terms[0][0]) <= _LONGEST_NAME:
        # A line that held only the G of "G = …" would look like a formula of its own.
        ((first,), (second, *others)) = terms[:2]
        terms[:2] = [[first + second, *others]]
    return Markup("".join(f'<span class="term">{"".join(map(_math, factors))}</span>' for factors in terms))


def _split(row: Iterable[Element], starts: Callable[[Element], bool]) -> list[list[Element]]:
    """A browser never breaks a `<math>` across lines, so it is cut where it may break: outside brackets."""
    pieces: list[list[Element]] = [[]]
    depth = 0
    for part in row:
        sign = _text(part) if part.tag == "mo" else ""
        if depth == 0 and starts(part):
            pieces.append([])
        pieces[-1].append(part)
        depth += (sign in ("(", "[")) - (sign in (")", "]"))
    return list(filter(None, pieces))


def _length(parts: list[Element]) -> int:
    return sum(len(_text(each)) for part in parts for each in part.iter())


def _starts_term(part: Element) -> bool:
    return part.tag == "mo" and _text(part) in _BREAKS and part.get("form") == "infix"


def _starts_factor(part: Element) -> bool:
    return part.tag == "mspace"


def _math(parts: list[Element]) -> str:
    return f'<math displaystyle="true">{"".join(map(_written, parts))}</math>'


def _written(element: Element) -> str:
    _space_as_tex(element)
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = _text(element)
    if element.tag == "menclose":
        attributes["class"] = "changed"
    if tag == "mi" and len(text) == 1 and "Α" <= text <= "Ω":
        # TeX sets Greek capitals upright.
        attributes["mathvariant"] = "normal"
    if tag == "msup" and _text(element[-1]) == "′":
        # The glyph is raised already.
        tag = "mrow"
    opening = "".join(f' {name}="{escape.html(value)}"' for name, value in attributes.items())
    return f"<{tag}{opening}>{escape.html(text)}{''.join(map(_written, element))}</{tag}>"


def _text(element: Element) -> str:
    return html.unescape(element.text or "")


def _space_as_tex(row: Element) -> None:
    """Browsers space a sign as a difference, and pad any bracket that may stretch."""
    is_tall = any(part.tag in _TALL for part in row.iter())
    follows_operator = True
    for part in row:
        if part.tag == "mo" and _text(part) in _BREAKS:
            part.attrib |= {"form": "prefix" if follows_operator and _text(part) in "−+" else "infix"}
        if part.get("fence") and not is_tall:
            part.attrib |= {"stretchy": "false"}
        if part.tag == "mo" and _text(part) == "∞":
            part.tag = "mi"
        if part.tag != "mspace":
            follows_operator = part.tag == "mo" and _text(part) not in ")]}|‖"
