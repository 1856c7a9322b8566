"""Whether a tabular's columns add text to their cells, as `r<{\\%}` does."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from verify.claims.latex.manuscript import Manuscript
from verify.claims.latex.text import as_text
from verify.claims.latex.tokens import Stream, Token, spelled

# These take a length or a colour, and show neither.
_LAYOUT = {r"\extracolsep": "m", r"\columncolor": "omoo", r"\hspace": "sm", r"\setlength": "mm"}
_NO_TEXT = re.compile(r"\\[a-zA-Z]+|(?:width|height|depth|=)?\s*-?[\d.]+\s*(?:pt|em|ex|mm|cm|in|\\\w+)|[\s|]")
# tabularray's keys for the same.
_ADDING_KEY = re.compile(r"\b(?:appto|preto)\s*=")


@lru_cache(maxsize=2)
def adding_types(manuscript: Manuscript) -> frozenset[str]:
    """The author's own column types that add text."""
    stream, bodies = Stream(manuscript.tokens), {}
    while stream.rest:
        if stream.rest.pop().text in (r"\newcolumntype", r"\NewColumnType"):
            name = stream.word()
            stream.skip("oo")
            bodies[name] = stream.argument()
    found = frozenset[str]()
    while more := {name for name, body in bodies.items() if name not in found and adds_text(body, found)}:
        found |= more
    return found


def adds_text(columns: Sequence[Token], own_types: frozenset[str]) -> bool:
    return bool(_ADDING_KEY.search(spelled(columns))) or any(
        part in own_types if isinstance(part, str) else _is_seen(part) for part in _parts(columns)
    )


def _parts(columns: Sequence[Token]) -> Iterator[str | list[Token]]:
    """Each type's letter, and each insertion."""
    stream = Stream(columns)
    while token := stream.single():
        if token.text in tuple("<>@!"):
            yield stream.argument()
        elif token.text in tuple("pmb") and stream.peek() == "{":
            stream.skip("m")
        else:
            yield token.text


def _is_seen(inserted: list[Token]) -> bool:
    stream, shown = Stream(inserted), []
    while stream.rest:
        if (token := stream.rest.pop()).text in _LAYOUT:
            stream.skip(_LAYOUT[token.text])
        else:
            shown.append(token)
    return bool(_NO_TEXT.sub("", as_text(shown)))
