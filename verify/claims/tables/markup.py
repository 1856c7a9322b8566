"""A cell's text without LaTeX's or Markdown's decoration."""

import re
import unicodedata

from verify.claims.printed import SIGNS

GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
"""A group in braces, nested three deep at most."""

_SYMBOLS = (
    {"Delta": "Δ", "varDelta": "Δ", "delta": "δ", "pi": "π", "beta": "β", "lambda": "λ", "rho": "ρ"}
    | {"tau": "τ", "infty": "∞", "to": "→", "rightarrow": "→", "longrightarrow": "→", "times": "×"}
    | {"cdot": "·", "ast": "*", "star": "*", "dagger": "†", "dag": "†", "ddagger": "‡", "textminus": "-"}
    | {"textendash": "-", "textemdash": "—", "backslash": "\\ ", "textbackslash": "\\ "}
    | {"quad": " ", "qquad": " ", "newline": " "}
)
# Any other command is kept: it might be a sign, so a number beside it must not pass for readable.
_STYLES = re.compile(
    r"text(?:bf|it|rm|sf|sc|tt|normal)?|math(?:bf|it|rm|sf)|(?:bf|it|rm|sc|em|bm|emph|underline|boldmath)"
    r"|bfseries|itshape|boldsymbol|mbox|ensuremath|operatorname|num|makecell|thead|shortstack|centering"
    r"|small|footnotesize|scriptsize|displaystyle|left|right|hfill|strut"
)
_INVISIBLE = re.compile(
    r"\\(?:[hv]?phantom|hspace\*?|footnote|tnote|cite[pt]?|label|(?:text|cell|row)?color|rotatebox|parbox)"
    rf"(?:\[[^\]]{{0,40}}\])?{GROUP}|\\rule(?:\[[^\]]{{0,40}}\])?{GROUP}{GROUP}"
    rf"|\\begin\{{tabular\}}(?:\[\w\])?{GROUP}|\\end\{{tabular\}}"
    r"|(?<=\\makecell)\[\w+\]|\[\^\w+\]|</?(?:b|i|em|strong|sub)>"
)
_FRACTION = re.compile(r"\\(?:[dts]|nice)?frac\s*\{([\d.]+)\}\s*\{([\d.]+)\}")
_DIAGONAL = re.compile(rf"\\(?:diagbox|backslashbox)({GROUP})({GROUP})")
_SPACE = re.compile(r"\\\\|\\[;:]|~|<br ?/?>|&nbsp;")
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,2}|`)(?=[^\s*])(.+?)\1")
_LOOKALIKES = SIGNS | str.maketrans({"∆": "Δ", "∗": "*", "\u200b": "", "\ufeff": "", "\u00ad": ""})
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\ufb00-\ufb06\uff01-\uff5e]")
_EN_DASH = re.compile(r"(?<![\w-])--(?=\.?[0-9])")
_UNDECORATED = re.compile(r"[-0-9. ]*")


def plain(text: str) -> str:
    """`$p \\rightarrow \\infty$` is "p → ∞", and `\\textbf{−0.30}` is "-0.30"."""
    if not _UNDECORATED.fullmatch(text):
        text = _DIAGONAL.sub(r"\1 / \2", _FRACTION.sub(r"\1/\2", _INVISIBLE.sub("", text)))
        text = re.sub(r"\\([A-Za-z]+)", _command, _SPACE.sub(" ", text.replace("\\textsuperscript", "^")))
        text = re.sub(r"\\([%&_#*])|\\[(),!]|[${}]", r"\1", text).translate(_LOOKALIKES).strip()
        text = _STYLED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
        if emphasised := _EMPHASIS.fullmatch(text):
            text = emphasised[2]
    return _EN_DASH.sub("-", " ".join(text.split()))


def _command(match: re.Match[str]) -> str:
    return "" if _STYLES.fullmatch(match[1]) else _SYMBOLS.get(match[1], match[0])
