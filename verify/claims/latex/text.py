"""The words and numbers that LaTeX typesets, without its decoration."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from verify.claims.latex.tokens import Stream, Token

RULES = {"toprule": "o", "midrule": "o", "bottomrule": "o", "hline": "", "specialrule": "mmm", "Xhline": "m"}
"""Those that cross a whole table, with their arguments as `Stream.skip` takes them."""
FOOTNOTES = (r"\footnote", r"\tablefootnote", r"\footnotetext")

_STYLES = """
textbf textit textrm textsf textsc texttt textsl textup textnormal text mathbf mathit mathrm mathsf
mathtt bf it rm sc sf tt em bm emph underline uline boldmath bfseries itshape scshape upshape
normalfont boldsymbol pmb mbox hbox ensuremath centering raggedright raggedleft arraybackslash tiny
scriptsize footnotesize small normalsize large Large selectfont displaystyle textstyle left right
hfill hfil strut noindent relax protect xspace begingroup endgroup bgroup egroup smallskip medskip
bigskip nopagebreak ignorespaces unskip hl
"""
# The arguments that are not typeset. Any later one is read as text.
_UNSEEN = {
    **dict.fromkeys(_STYLES.split(), ""),
    **dict.fromkeys(("num", "tablenum", "SI", "qty", "si", "unit", "makecell", "thead", "shortstack"), "o"),
    **dict.fromkeys(("phantom", "hphantom", "vphantom", "label", "tnote", "ref", "eqref", "noalign"), "m"),
    **dict.fromkeys(("cline", "hhline", "sisetup", "cref", "Cref", "autoref", "scalebox", "rowfont"), "m"),
    **dict.fromkeys(("color", "textcolor", "cellcolor", "rowcolor", "colorbox", "rotatebox", "parbox"), "om"),
    **dict.fromkeys(("footnote", "tablefootnote", "footnotetext", "captionsetup"), "om"),
    **dict.fromkeys(("cite", "citep", "citet"), "soom"),
    **dict.fromkeys(("addlinespace", "hdashline", "footnotemark", "caption", "subcaption"), "so"),
    **dict.fromkeys(("hspace", "vspace"), "sm"),
    **dict.fromkeys(("setlength", "addtolength", "fontsize", "resizebox"), "smm"),
    "operatorname": "s",
    "cmidrule": "opm",
    "rule": "omm",
    "includegraphics": "om",
    "raisebox": "m",
    "begin{tabular}": "om",
    "begin{minipage}": "ooom",
    "begin{adjustbox}": "m",
    "linespread": "m",
    "newcolumntype": "mom",
    "rowcolors": "sommm",
    "arrayrulecolor": "om",
    **dict.fromkeys(("setcounter", "addtocounter"), "mm"),
    **dict.fromkeys(("usepackage", "documentclass"), "om"),
    **RULES,
}
_SHOWN_AS = {
    **dict.fromkeys(("quad", "qquad", "newline", "par", "linebreak", "\\", ";", ":", " ", "\n"), " "),
    **dict.fromkeys(("(", ")", ",", "!", "/", "-", "@"), ""),
    **dict.fromkeys(("backslash", "textbackslash"), "\\ "),
    **{sign: sign for sign in "%&_#*"},
    "ast": "*",
    "star": "*",
    "percent": "%",
    "textsuperscript": "^",
    "textsubscript": "_",
    "item": " ",
    "Delta": "Δ",
    "varDelta": "Δ",
    "pi": "π",
    "infty": "∞",
    "textminus": "-",
    "textless": "<",
    "to": "→",
    "rightarrow": "→",
    "longrightarrow": "→",
    "textgreater": ">",
    "lt": "<",
    "gt": ">",
}
_LENGTHS = ("tabcolsep", "vskip", "hskip", "kern", "arraycolsep", "extrarowheight")
_SHORT = 30
_BETWEEN = dict.fromkeys(("frac", "dfrac", "tfrac", "nicefrac", "sfrac"), "/")
_BETWEEN |= dict.fromkeys(("diagbox", "backslashbox"), " / ")


@cache
def _description(name: str) -> Any:
    from pylatexenc.latex2text import get_default_latex_context_db

    return get_default_latex_context_db().get_macro_spec(name)


def is_standard(name: str) -> bool:
    return _description(name) is not None


@cache
def _symbol(name: str) -> str:
    """Any other command is kept: it might be a sign, so a number beside it must not pass for readable."""
    # Greek letters are nearly all that a paper needs, and the full table is slow to load.
    with suppress(KeyError):
        return unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name}")
    shown = getattr(_description(name), "simplify_repl", None)
    return shown if isinstance(shown, str) and len(shown) == 1 else f"\\{name} "


def _fraction(stream: Stream, command: Token, bar: str) -> list[Token]:
    """Spaces part it from the digits beside it. A long half is no number, and is read as it comes."""
    shown = [command.showing(" ")]
    for after in (bar, " "):
        if (half := stream.until("}", _SHORT) if stream.take("{") else stream.argument()) is None:
            return shown + [command.showing("/")] * (after == bar)
        shown += [*half, command.showing(after)]
    return shown


def typeset(tokens: Sequence[Token]) -> Iterator[Token]:
    """Each token as the text that it shows."""
    stream = Stream(tokens)
    while stream.rest:
        token = stream.rest.pop()
        if token.text[0] != "\\":
            if token.text not in ("{", "}", "$"):
                yield token.showing(" ") if token.text == "~" else token
            continue
        name = token.text[1:]
        if name in _UNSEEN:
            stream.skip(_UNSEEN[name])
        elif name in _LENGTHS:
            stream.skip_length()
        elif name in _BETWEEN:
            stream.skip("o")
            stream.push(_fraction(stream, token, _BETWEEN[name]))
        elif name.startswith(("begin{", "end{")):
            stream.skip("o" * name.startswith("begin"))
            yield token.showing(" ")
        else:
            yield token.showing(_SHOWN_AS[name] if name in _SHOWN_AS else _symbol(name))


def as_text(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in typeset(tokens))
