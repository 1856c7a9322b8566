"""The captions, labels and notes around each tabular of a manuscript."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from verify.claims.latex.text import FOOTNOTES
from verify.claims.latex.tokens import Stream, Token
from verify.claims.tables.grid import CAPTION, MARKED, NOTE
from verify.claims.tables.markup import shown_text
from verify.model.place import refusal_at

TABULARS = {
    **{
        rf"\begin{{{name}}}": "o"
        for name in ["tabular", "longtable", "tblr", "longtblr", "NiceTabular", "array", "supertabular"]
    },
    **{rf"\begin{{{name}}}": "mo" for name in ["tabular*", "tabularx", "tabulary", "xltabular"]},
}
"""With the arguments that come before the columns."""

_FLOATS = [
    rf"\begin{{{name}}}"
    for name in ["table", "table*", "sidewaystable", "sidewaystable*", "wraptable", "figure"]
]
_HOLDERS = {
    **dict.fromkeys((*_FLOATS, r"\begin{threeparttable}"), "o"),
    **dict.fromkeys((r"\begin{subtable}", r"\begin{subfigure}", r"\begin{minipage}"), "ooom"),
    r"\begin{wraptable}": "omom",
}
_CAPTIONS = {r"\caption": "so", r"\captionof": "smo", r"\subcaption": "so", r"\tbl": ""}
_BOXES = (r"\subfloat", r"\subtable", r"\subcaptionbox")
_OPENINGS = {*TABULARS, *_HOLDERS, *_BOXES}
_MAX_DEPTH = 20
# Text within this many tokens of a table that is in no float may be its title or its note.
_NEAR = 400
_NOTE = re.compile(NOTE.pattern + r"(?! that)", re.IGNORECASE)


@dataclass
class Surrounded:
    """A tabular without its end. Its captions are innermost first."""

    tokens: Sequence[Token]
    captions: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Item = list[Surrounded]
"""The tables of one tabular, subtable or float."""


def surroundings(tokens: Sequence[Token]) -> list[Surrounded]:
    items, gaps, is_float = _items(tokens, 0)
    is_fragment = len(items) == 1 and not any(token.text == r"\begin{document}" for token in gaps[0])
    if is_fragment:
        _share(items, gaps)
    for index, item in enumerate([] if is_fragment else items):
        # The paragraph that a bare tabular stands in is about it; one beside a float is not.
        *earlier, leading = _paragraphs(gaps[index][-_NEAR:])
        trailing, *later = _paragraphs(gaps[index + 1][:_NEAR])
        titles = [each for each in earlier[-1:] if CAPTION.match(_text(each))]
        notes = [each for each in [trailing, *later[:1]] if _is_note(each)]
        if is_float[index]:
            _share([item], [[], list(chain(*notes))])
        else:
            _share([item], [list(chain(*titles, leading)), list(chain(trailing, *notes))])
    return [table for item in items for table in item]


def _text(tokens: Sequence[Token]) -> str:
    text = shown_text(tokens)
    return MARKED + text if text and any(token.doubt for token in tokens) else text


def _is_note(paragraph: Sequence[Token]) -> bool:
    return Stream(paragraph).peek() == r"\footnotetext" or bool(_NOTE.match(_text(paragraph)))


def _paragraphs(tokens: Sequence[Token]) -> list[list[Token]]:
    paragraphs: list[list[Token]] = [[]]
    for token in tokens:
        paragraphs[-1].append(token)
        if token.text in (r"\par", r"\begin{document}"):
            paragraphs.append([])
    return paragraphs


def _body(stream: Stream, opening: Token) -> list[Token]:
    closing, depth, braces = opening.text.replace("begin", "end", 1), 1, 0
    body: list[Token] = []
    while stream.rest:
        token = stream.rest.pop()
        depth += (token.text == opening.text) - (token.text == closing)
        braces += (token.text == "{") - (token.text == "}")
        if depth == 0 and braces == 0:
            return body
        body.append(token)
    raise refusal_at(opening.place, f"This {opening.text} never ends. Check its braces and its \\end.")


def _items(tokens: Sequence[Token], depth: int) -> tuple[list[Item], list[list[Token]], list[bool]]:
    """What holds tables, the tokens before, between and after them, and which of them are floats."""
    stream = Stream(tokens)
    items: list[Item] = []
    gaps: list[list[Token]] = [[]]
    is_float = []
    while stream.rest:
        token = stream.rest.pop()
        if token.text not in _OPENINGS:
            gaps[-1].append(token)
            continue
        if token.text in TABULARS:
            inside = _body(stream, token)
            # A table that only lays out other tables is a holder.
            is_layout = any(
                each.text in (*_BOXES, r"\begin{subtable}", r"\begin{minipage}") for each in inside
            )
            is_layout = is_layout and any(each.text in TABULARS for each in inside)
            item = _held(inside, token, depth) if is_layout else [Surrounded([token, *inside])]
        else:
            stream.skip(_HOLDERS.get(token.text, ""))
            inside = _body(stream, token) if token.text in _HOLDERS else _boxed(stream, token)
            item = _held(inside, token, depth)
            if not item and token.text not in _FLOATS:
                gaps[-1] += inside
        if item:
            items.append(item)
            gaps.append([])
            is_float.append(token.text in _FLOATS)
    return items, gaps, is_float


def _held(tokens: Sequence[Token], opening: Token, depth: int) -> Item:
    if depth > _MAX_DEPTH:
        raise refusal_at(opening.place, f"Tables nest past the limit of {_MAX_DEPTH} levels.")
    items, gaps, _ = _items(tokens, depth + 1)
    if items:
        _share(items, gaps)
    return [table for item in items for table in item]


def _boxed(stream: Stream, opening: Token) -> list[Token]:
    """\\subfloat[caption]{table} as a caption and a table."""
    caption = stream.argument() if opening.text == r"\subcaptionbox" else []
    while (option := stream.option()) is not None:
        caption = caption if opening.text == r"\subcaptionbox" else option
    marks = [opening._replace(text=text) for text in (r"\caption", "{", "}")]
    return [*marks[:2], *caption, marks[2], *stream.argument()]


@dataclass
class _Caption:
    command: str
    text: str = ""
    labels: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _share(items: list[Item], gaps: list[list[Token]]) -> None:
    """As many captions as items go to them in turn. What cannot be given to one goes to all."""
    captions = [_Caption("")]
    texts = [_loose_text(gap, captions) for gap in gaps]
    for command in dict.fromkeys(caption.command for caption in captions):
        alike = [caption for caption in captions if caption.command == command]
        for index, item in enumerate(items):
            for caption in [alike[index]] if len(alike) == len(items) else alike:
                for table in item:
                    is_own = len(alike) in (1, len(items)) or len(items) == 1
                    table.captions += [caption.text] * bool(caption.text and is_own)
                    table.notes += [MARKED + caption.text] * (not is_own) + caption.notes
                    table.labels += caption.labels
    for index, item in enumerate(items):
        if all(texts[:-1]):
            own = [texts[index], texts[-1]]
        elif all(texts[1:]):
            own = [texts[index + 1]]
        else:
            between = (texts[at] for at in (index, index + 1) if 0 < at < len(items))
            own = [texts[0], texts[-1], *(MARKED + text for text in between if text)]
        for table in item:
            table.notes += filter(None, own)


def _loose_text(tokens: Sequence[Token], captions: list[_Caption]) -> str:
    """Adds the captions and the labels among the tokens to `captions`, and gives the rest as text."""
    stream, loose = Stream(tokens), []
    while stream.rest:
        token = stream.rest.pop()
        if token.text in _CAPTIONS:
            stream.skip(_CAPTIONS[token.text])
            captions.append(_Caption(token.text))
            captions[-1].text = _loose_text(
                [each for each in stream.argument() if each.text not in _CAPTIONS], captions
            )
        elif token.text == r"\label":
            captions[-1].labels.append(stream.word())
        elif token.text in FOOTNOTES:
            stream.skip("o")
            captions[-1].notes.append(MARKED + _text(stream.argument()))
        else:
            loose.append(token)
    return _text(loose)
