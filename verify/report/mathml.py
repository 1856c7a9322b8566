"""LaTeX as MathML that holds nothing but mathematics."""

import html
from functools import lru_cache
from xml.etree.ElementTree import Element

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


@lru_cache(maxsize=4096)
def mathml(latex: str) -> Markup | None:
    """A `<math>` element, or None where the LaTeX cannot be read. A boxed part has the class `changed`."""
    try:
        body = "".join(map(_written, convert_to_element(latex)))
    except Exception:  # Its errors share no base class, and the caller has the plain text to show.
        return None
    return Markup(f'<math displaystyle="true">{body}</math>')


def _written(element: Element) -> str:
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = html.unescape(element.text or "")
    if element.tag == "menclose":
        attributes["class"] = "changed"
    if tag == "mi" and len(text) == 1 and "Α" <= text <= "Ω":
        # TeX sets Greek capitals upright.
        attributes["mathvariant"] = "normal"
    opening = "".join(f' {name}="{escape.html(value)}"' for name, value in attributes.items())
    return f"<{tag}{opening}>{escape.html(text)}{''.join(map(_written, element))}</{tag}>"
