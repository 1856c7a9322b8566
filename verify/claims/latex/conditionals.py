"""Which branch of a conditional is typeset, where that can be told without running TeX."""

import operator
import re
from collections.abc import Mapping

from verify.claims.latex.macros import Macro
from verify.claims.latex.tokens import Stream, spelled

# A macro that asks for math mode gives the same mathematics in both branches.
_FIXED = {r"\iftrue": True, r"\iffalse": False, r"\ifmmode": True}
UNDECIDED = r"\ifcase"
_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt}
_WHOLE_NUMBERS = re.compile(r"(-?[0-9]{1,9})([=<>])(-?[0-9]{1,9})")
WITH_BRANCHES_AS_ARGUMENTS = (r"\ifthenelse", r"\iftoggle", r"\ifbool")


def meaning_of(name: str, macros: Mapping[str, Macro]) -> str:
    return macros[name].body[0].text if name in macros and macros[name].alias else name


def is_conditional(name: str, stream: Stream, macros: Mapping[str, Macro]) -> bool:
    """It is closed by \\fi. Any unknown \\if… is taken for a package's, unless it has arguments."""
    if name in macros and not macros[name].alias:
        return False
    name = meaning_of(name, macros)
    return name in (*_FIXED, UNDECIDED) or (
        name.startswith(r"\if") and name != r"\iff" and stream.peek() != "{"
    )


def outcome(name: str, stream: Stream, macros: Mapping[str, Macro]) -> bool | None:
    """Takes the test from the stream. None if only TeX could tell."""
    if name == r"\ifdefined":
        # A name that the manuscript lacks may still come from a package or from the command line.
        return stream.word() in macros or None
    if name == r"\ifnum":
        return _compared(stream, macros)
    if name == r"\if" and stream.peek() == "0":
        stream.single()
        return text_of(stream.word(), macros) == "0"
    if name == r"\if":
        first, second = (text_of(stream.word(), macros) for _ in range(2))
        return first == second if len(first) == len(second) == 1 else None
    if name in WITH_BRANCHES_AS_ARGUMENTS:
        flag = re.fullmatch(r"\\boolean\{(\w+)\}|(\w+)", stream.word())
        return _FIXED.get(meaning_of(rf"\if{flag[1] or flag[2]}", macros)) if flag else None
    return _FIXED.get(name)


def text_of(text: str, macros: Mapping[str, Macro]) -> str:
    is_certain = text in macros and not any(token.doubt for token in macros[text].body)
    return spelled(macros[text].body).strip() if is_certain else text


def _compared(stream: Stream, macros: Mapping[str, Macro]) -> bool | None:
    test = ""
    while re.fullmatch(r"[-0-9=<>]+", following := text_of(stream.peek(), macros)):
        if _WHOLE_NUMBERS.fullmatch(test) and stream.rest[-1].text[0] not in "0123456789":
            break
        stream.single()
        test += following
    parts = _WHOLE_NUMBERS.fullmatch(test)
    return _COMPARISONS[parts[2]](int(parts[1]), int(parts[3])) if parts else None


def skip_branch(stream: Stream, macros: Mapping[str, Macro]) -> str:
    """Drops a dead branch, and gives the \\else or \\fi that ends it; nothing, if the file ends first."""
    depth = 0
    while stream.rest:
        text = stream.rest.pop().text
        if depth == 0 and text in (r"\else", r"\fi"):
            return text
        stream.skip("m" * (text == r"\newif"))
        depth += (text.startswith(r"\if") and is_conditional(text, stream, macros)) - (text == r"\fi")
    return ""
