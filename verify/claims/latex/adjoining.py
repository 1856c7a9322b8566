"""What touches a formula from outside its dollars or its display, and so may be a part of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from verify.claims.latex.atoms import MathAtom, unspaced
from verify.claims.latex.equations import LatexEquation
from verify.claims.latex.layout import atoms_of
from verify.claims.latex.manuscript import Manuscript, Mathematics
from verify.claims.latex.text import as_text
from verify.claims.latex.tokens import Stream, Token

# How many tokens of the text on each side are looked at.
_NEAR = 40
_BREAK = re.compile(r"\\(?:par|item|(?:begin|end)\{(?!center|subequations).*)|&")
_UNKNOWN_COMMAND = re.compile(r"\\(?!(?:sub)*(?:section|paragraph)|chapter|qed)[a-zA-Z]")
_OPERATION = r"(?:plus|minus|times|twice|divided|multiplied|squared|cubed|halved|doubled|less|up\s+to)\b"
# Punctuation, a mark, a dash before words, a command, a word, or a bracket of words or with a reference.
_ENDS_IT = re.compile(
    rf"\s*(?:$|\.(?![\d.])|[,;:?)\]'\"’”†‡□∎]|(?:--+|[–—])\s*[a-z]{{2}}|\\[a-zA-Z])"
    rf"|\s*(?!{_OPERATION})(?:[^\W\d]{{2}}|[aAI]\s|[ie]\.)|\s+[(\[](?!{_OPERATION})(?:[^\W\d][\w.]|[\d.]*[)\]])"
)
_LEADS_INTO_IT = re.compile(rf"(?:[+−/×·÷^√]\s*|(?<!-)-|\d\s*-\s*|\d|\b{_OPERATION}\s*)$")


def with_neighbours(equation: LatexEquation, manuscript: Manuscript) -> LatexEquation:
    """It has a fault if it may go on outside. The equations of a display that touches it are beside it."""
    own, spans = manuscript.home(equation), manuscript.mathematics
    at = spans.index(own)
    earlier, later = spans[at - 1] if at else None, spans[at + 1] if at + 1 < len(spans) else None
    before = manuscript.tokens[max(earlier.stop if earlier else 0, own.index - _NEAR) : own.index]
    after = manuscript.tokens[own.stop : min(later.index if later else own.stop + _NEAR, own.stop + _NEAR)]
    touching: list[Mathematics] = []
    is_cut = False
    if earlier and _touch(earlier, before, own):
        touching.append(earlier)
        is_cut |= equation is own.equations[0] and _runs_on(earlier, before, own)
    if later and _touch(own, after, later):
        touching.append(later)
        is_cut |= equation is own.equations[-1] and _runs_on(own, after, later)
    if equation is own.equations[-1] and not _punctuation(own):
        is_cut |= not _ENDS_IT.match(_printed(_unbroken(after)))
    if equation is own.equations[0] and own.is_inline:
        is_cut |= bool(_LEADS_INTO_IT.search(_printed(_unbroken(before[::-1])[::-1])))
    fault = "The formula may go on outside its dollars or its display. Join the parts, or type it as `latex`."
    return replace(
        equation,
        fault=equation.fault or fault * is_cut,
        beside=[*equation.beside, *(each.atoms for span in touching for each in span.equations)],
        around=[
            *equation.around,
            *(each for span in touching if not span.equations for each in _whole(span)),
        ],
    )


def _whole(span: Mathematics) -> list[list[MathAtom]]:
    return [atoms] if (atoms := unspaced(atoms_of(span.tokens))) else []


def _printed(tokens: Sequence[Token]) -> str:
    """Without the commands that may print nothing, such as \\allowbreak and \\index{x}."""
    stream, kept = Stream(tokens), []
    while stream.rest:
        token = stream.rest.pop()
        if not _UNKNOWN_COMMAND.match(as_text([token])):
            kept.append(token)
        elif stream.take("{"):
            stream.until("}", _NEAR)
        elif token.text == r"\penalty" and stream.rest:
            stream.rest[-1] = stream.rest[-1].showing(stream.peek().lstrip(" -0123456789") or " ")
    return as_text(kept)


def _unbroken(tokens: Sequence[Token]) -> list[Token]:
    return list(takewhile(lambda token: not _BREAK.fullmatch(token.text), tokens))


def _punctuation(span: Mathematics) -> str:
    return next((atom.text for atom in unspaced(atoms_of(span.tokens))[-1:] if atom.is_sign(*",;.")), "")


def _touch(first: Mathematics, gap: Sequence[Token], second: Mathematics) -> bool:
    """Nothing is typeset between them. An empty line does not part two displays."""
    is_parted = (first.is_inline or second.is_inline) and len(_unbroken(gap)) < len(gap)
    is_near = first.stop + len(gap) == second.index
    return is_near and not is_parted and not _printed(gap).strip() and _punctuation(first) != "."


def _runs_on(first: Mathematics, gap: Sequence[Token], second: Mathematics) -> bool:
    """Only punctuation, or a whole equation on a line of its own, shows that the first has ended."""
    if _punctuation(first):
        return False
    if first.is_inline and second.is_inline and all(token.text != r"\\" for token in gap):
        return True
    if not (first.equations and second.equations):
        return False
    ends = first.equations[-1].atoms[-1], second.equations[0].atoms[0]
    return not second.equations[0].relations or any(end.is_operator or end.is_relation for end in ends)
