"""The numbers and signs that a caption still has once its settings are taken out.

Any of them may scale or shift the cells, so only those of a known, harmless kind are passed over.
"""

import re
from collections.abc import Iterator

from verify.claims.magnitudes import COUNT, POWER_IN_WORDS, SCALE_WORDS
from verify.claims.tables.headings import Headings

_SCALING = re.compile(
    rf"{SCALE_WORDS}|\b(?:{POWER_IN_WORDS}s?|sqrt|square roots?|minus|doubled|halved|reciprocals?"
    r"|(?:re)?scaled|(?:log|ln)(?![ -]+(?:loss|likelihood|odds|concave))|(?:times|plus|by|over|x) \d+)\b"
    r"|(?<=\w )- ?\d+\b|\b\d+ ?-(?= )|(?<=\w )\* \w+|\(pp\)|\b(?:less|in excess of) the\b",
    re.IGNORECASE,
)
_COUNT = re.compile(rf"(?<!per )(?<!out of )(?<!\bin )(?<!every ){COUNT}", re.IGNORECASE)
_YEAR = r"(?:19|20)\d\d[a-z]?\b"
_HARMLESS = re.compile(
    "|".join(
        (
            rf"\b(?:[A-Z][^\W\d]+|al\.),? [(\[]?{_YEAR}(?:[,;] {_YEAR})*",
            # An equation or a citation, by its number. A lone (10) may be a scale.
            r"(?<!\S)[(\[](?!10[)\]])(?:[A-Z]\.?)?[1-9]\d?[a-z]?(?:[,-] ?\d\d?)*[)\]]|\b(?:in|of|see) \(10\)",
            # A footnote's mark, before its note.
            r"(?:^|(?<=[.;] ))(?:\^\(?\w\)?|[¹²³⁴-⁹]|\d[.)]?(?= [A-Z]))",
            r"\b0[-/]+1(?= (?:loss|error|risk))|\b[12](?:-class|st|nd)\b|\band/or\b|\bN/A\b|https?://\S+",
            # An abbreviation that is spelled out, and what R and Excel put above a table.
            r"(?<=[^\W\d]{2}) ?= ?(?=[^\W\d]{2})|^sep=|^# A tibble: .*|<[a-z]{3,4}>|^#+ [\d.]*",
        )
    )
)
_PIECE = re.compile(r"[^\s,;()\[\]{}]+")
_PUNCTUATION = ".:!?'\"`‘’“”*†‡§¶&-—…"
_LETTERS = r"[^\W\d_¹²³⁰-⁹¼-¾⅐-⅞]+"
# Words, and symbols with an index or a star, such as L2, β_0 and a^*. An x before digits multiplies.
_NAME = rf"(?![xXeE]-?\d)\\?{_LETTERS}(?:\^?\*|_[-+]|_?\d(?!\d)|_{_LETTERS}|[₊₋]|\^[†‡a-d]\b)*"
_WORD = re.compile(rf"{_NAME}(?:[-—.:'’&]++{_NAME})*|[_\\=-]*|")


def leftovers(text: str, headings: Headings) -> Iterator[str]:
    text = _COUNT.sub(" ", text)
    yield from (found[0] for found in _SCALING.finditer(text))
    for piece in _PIECE.findall(_HARMLESS.sub(" ", _SCALING.sub(" ", text))):
        word = piece.strip(_PUNCTUATION)
        if not (_WORD.fullmatch(word.removesuffix("^")) or headings.single(word)):
            yield piece.rstrip(".:")
