"""A user's text as text, in each format that we write."""

import html as _html
import re
import unicodedata

# Control characters, lone surrogates, what XML forbids, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?")
_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]+(?=\s|$)|(?<=\d)[.)](?=\s)")
_LIST_NUMBER = re.compile(r"\d+")

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
GREEK = frozenset(_GREEK_NAMES.split())

_LATEX_TEXT = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}",
    "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}", "§": r"\S{}",
    "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}",
}  # fmt: skip
_LATEX_MATH = {
    "−": "-", "×": r"\times", "·": r"\cdot", "±": r"\pm", "∓": r"\mp", "÷": r"\div", "⁄": "/", "∗": "*",
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "≡": r"\equiv", "∼": r"\sim", "∝": r"\propto",
    "→": r"\to", "←": r"\gets", "⇒": r"\Rightarrow", "∈": r"\in", "∞": r"\infty", "‖": r"\|", "′": "'",
    "∇": r"\nabla", "∂": r"\partial", "√": r"\surd", "∑": r"\sum", "∫": r"\int", "°": r"{}^\circ",
}  # fmt: skip
_LATEX_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
_MATH_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_LETTER_WITH_MARKS = re.compile(".[\u0300-\u036f]*", re.DOTALL)


def terminal(text: str) -> str:
    """Control characters made visible. Give the result to Rich as a `Text`, or through `rich`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str) -> str:
    """The same, on one line."""
    return terminal(" ".join(text.split()))


def html(text: str) -> str:
    """For the content or a quoted attribute of HTML or XML."""
    return _html.escape(terminal(text))


def markdown(text: str) -> str:
    """One line, safe in a heading, a list or a table's cell."""
    text = line(text)

    def escaped(sign: re.Match[str]) -> str:
        is_punctuation = sign[0] in ".)" and not _LIST_NUMBER.fullmatch(text, 0, sign.start())
        return sign[0] if is_punctuation else "\\" + sign[0]

    return _html.escape(_MARKDOWN_SIGN.sub(escaped, text), quote=False)


def markdown_code(text: str) -> str:
    """A code span, unless the text could end the span or its cell, or pass for a tag."""
    return markdown(text) if re.search(r"[`|]|<[^\s=]|^\s*$", text) else f"`{line(text)}`"


def csv(text: str) -> str:
    """A cell for `csv.writer`. What a spreadsheet would run as a formula gets a leading apostrophe."""
    text = terminal(text)
    return "'" + text if text.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(text) else text


def latex(text: str) -> str:
    """One line of ASCII that needs no package. A character that TeX's fonts lack shows as its code point."""
    letters = _LETTER_WITH_MARKS.findall(unicodedata.normalize("NFC", line(text)))
    return "".join(map(_latex_letter, letters))


def latex_symbol(character: str) -> str | None:
    """The mathematical command for a Greek letter or a sign."""
    words = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
    if words[:1] == ["GREEK"] and len(words) == 4:
        name = words[3].capitalize() if words[1] == "CAPITAL" else words[3].lower()
        return "\\" + name if name in GREEK else None
    return _LATEX_MATH.get(character)


def _latex_letter(letter: str) -> str:
    if letter in _LATEX_TEXT or letter.isascii():
        return _LATEX_TEXT.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if symbol := latex_symbol(letter[0]):
        for mark in letter[1:]:
            symbol = rf"\{_MATH_ACCENTS[mark]}{{{symbol}}}" if mark in _MATH_ACCENTS else symbol
        return rf"\ensuremath{{{symbol}}}"
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return rf"\{_LATEX_ACCENTS[marks[0]]}{{{base}}}"
    plain, form = unicodedata.normalize("NFKC", letter), unicodedata.decomposition(letter[0]).split(" ")[0]
    if form in ("<super>", "<sub>") and (sign := latex_symbol(plain[0]) or plain).isascii():
        return rf"\ensuremath{{{{}}{'^' if form == '<super>' else '_'}{{{sign}}}}}"
    if plain != letter:
        return latex(plain) or " "
    return "".join(
        _latex_letter(each) if each.isascii() else f"{{[}}U+{ord(each):04X}{{]}}" for each in letter
    )
