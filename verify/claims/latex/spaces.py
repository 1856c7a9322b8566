"""The spaces within a formula, which part two things where they are wide enough."""

import re
from itertools import takewhile

from verify.claims.latex.commands import RELATIONS, SAME_AS, UNSEEN
from verify.claims.latex.tokens import Stream

# Widths are in TeX's mu, of which a \quad has 18.
_QUAD, _THICK, _LETTER = 18, 5, 9
_WIDTHS = {r"\,": 3, r"\:": 4, r"\>": 4, r"\;": 5, r"\!": -3, "\\ ": 6, "\\\n": 6, "~": 6, r"\enspace": 9}
_WIDTHS |= {r"\thinspace": 3, r"\medspace": 4, r"\thickspace": 5}
_UNITS = {"mu": 1, "pt": 1.8, "ex": 8, "mm": 5, "em": 18, "cm": 51, "in": 130}
_LENGTH = re.compile(rf"(-?(?:\d+\.?\d*|\.\d+))({'|'.join(_UNITS)})")
_TAKES_A_CONDITION = re.compile(r"[1IP]|Pr|\\math.*")
_CONDITION_LENGTH = 40


def is_gap(stream: Stream, first: str, previous: str) -> bool:
    """Takes the unseen commands that start with `first`. `previous` is the text of the atom before them."""
    width = _width(stream, first)
    while stream.peek() in UNSEEN and (token := stream.single()):
        width += _width(stream, token.text)
    if not previous or stream.peek() in ("", "^", "_", "'"):
        return False
    is_aside = width >= _THICK and not _TAKES_A_CONDITION.fullmatch(previous) and _has_condition(stream)
    return width >= _QUAD or is_aside


def _width(stream: Stream, command: str) -> float:
    if command not in (r"\hspace", r"\mspace", r"\phantom", r"\hphantom"):
        stream.skip(UNSEEN[command])
        return _WIDTHS.get(command, 0)
    stream.skip("s")
    texts = [token.text for token in stream.argument() if token.text.strip(" {}")]
    if command.endswith("phantom"):
        return _LETTER * len(texts)
    length = _LENGTH.fullmatch("".join(texts))
    return float(length[1]) * _UNITS[length[2]] if length else _QUAD


def _has_condition(stream: Stream) -> bool:
    """A round bracket with a relation comes next, as in (Δ > 0)."""
    ahead = (SAME_AS.get(token.text, token.text) for token in stream.rest[:-_CONDITION_LENGTH:-1])
    return stream.peek() == "(" and any(text in RELATIONS for text in takewhile(")".__ne__, ahead))
