"""A cell's text without LaTeX's, HTML's or Markdown's decoration."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from verify.claims.latex.text import as_text
from verify.claims.latex.tokens import Source, Token, tokenize
from verify.claims.printed import SIGNS
from verify.claims.tables.grid import MARKED

# No manuscript typesets this, so it can stand where a footnote's mark does.
_MARK = "\ufdd2"
_MARKDOWN_MARK = re.compile(r"\[\^[\w-]+\]")
# A mark that cites a note clings to a word. One that opens a note stands before words.
_OPENING_MARK = re.compile(rf"(?<![^\s.:;(\[]){_MARK}[\s:.)\]]*(?=[^\W\d])")
_INVISIBLE = re.compile(r"</?(?:b|i|em|strong|span)(?: [^<>]*)?>|</su[bp]>")
# A tilde ties two words; before a number it means "about".
_LATEX = re.compile(r"[\\${}]|[\w.=]~[\w=]")
_BREAK = re.compile(r"<br ?/?>")
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,2}|`)(?=[^\s*])(.+?)\1")
_LOOKALIKES = SIGNS | str.maketrans({"∆": "Δ", "∗": "*", "\u200b": "", "\ufeff": "", "\u00ad": ""})
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\ufb00-\ufb06\uff01-\uff5e]")
_EN_DASH = re.compile(r"(?<![\w-])--(?=\.?[0-9])")
_ENTITY = re.compile(r"&#?\w+;")


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """`$p \\rightarrow \\infty$` is "p → ∞", and `\\textbf{−0.30}` is "-0.30"."""
    text = _MARKDOWN_MARK.sub(_MARK, text)
    text = _BREAK.sub(" ", _INVISIBLE.sub("", text)).replace("<sup>", "^").replace("<sub>", "_")
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if _LATEX.search(text):
        # Outside LaTeX, the backslash of "Loss \ Δ" is shown.
        text = shown_text(tokenize(Source("", text.replace(" \\ ", r" \backslash ")), has_comments=False))
    text = tidy(text)
    return emphasised[2].strip() if (emphasised := _EMPHASIS.fullmatch(text)) else text


def shown_text(tokens: Sequence[Token]) -> str:
    marked: list[Token] = []
    for token in tokens:
        marked += [token.showing(_MARK), token] if token.text in (r"\tnote", r"\footnotemark") else [token]
    return tidy(as_text(marked))


def tidy(text: str) -> str:
    """With one spelling of each sign and letter, single spaces, and only the marks that open a note."""
    text = _OPENING_MARK.sub(f" {MARKED}", text).replace(_MARK, "")
    text = _STYLED_LETTER.sub(
        lambda letter: unicodedata.normalize("NFKC", letter[0]), text.translate(_LOOKALIKES)
    )
    return _EN_DASH.sub("-", " ".join(text.split()))
