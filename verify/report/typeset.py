"""A formula's tree as LaTeX, in the order and the grouping that its author wrote."""

import re

from derivations.errors import BadExpression
from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS
from derivations.syntax import Node, parse
from verify.model.finding import Finding
from verify.report import escape
from verify.report.difference import marked, marked_trees

_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5, 10)
_LEVELS = {"or": 1, "and": 2, "not": 3, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _POWER, "^": _POWER}
_RELATIONS = {"==": "=", "<=": r"\le", ">=": r"\ge", "!=": r"\ne"}
_NAMES = {
    **{name: each.latex for name, each in (SETTINGS | QUANTITIES).items() if each.latex},
    "inf": r"\infty",
    "trace": r"\mathrm{tr}",
    "det": r"\det",
    "e1": "e_{1}",
    "Max": r"\max",
    "Min": r"\min",
    "exp": r"\exp",
    "log": r"\log",
}
_SUBSCRIPTS = {"pos": "+", "plus": "+", "neg": "-", "minus": "-"}
_ACCENTS = ("hat", "tilde", "bar")
_ENCLOSED = {
    "sqrt": r"\sqrt{%s}",
    "Abs": r"\left|%s\right|",
    "norm": r"\left\|%s\right\|",
    "eye": "I_{%s}",
}
_POWERS = {"inv": "-1", "sqrtm": "1/2"}
# A longer first word starts a phrase, such as limit_error, and not a symbol with a subscript.
_LONGEST_SYMBOL = 1
_TALL = re.compile(r"\\frac|\\begin|\\left|\\boxed")


def latex(node: Node, at_least: int = 0) -> str:
    """ASCII for amsmath's math mode. A part from `difference.marked` is boxed."""
    text = _write(node)
    return _parenthesised(text) if _level(node) < at_least else text


def name_latex(name: str) -> str:
    """a_star is a^*, mu_pos is μ_+, c_svm is c with a subscript, and limit_error is two words."""
    if name in _NAMES:
        return _NAMES[name]
    head, *rest = re.sub(r"^([^\W\d_]+)(\d+)(?=_|$)", r"\1_\2", name).split("_")
    if not head or "" in rest or (len(head) > _LONGEST_SYMBOL and head not in (*escape.GREEK, "are", "ARE")):
        return r"\mathrm{" + r"\_".join(map(_letters, name.split("_"))) + "}"
    symbol = _NAMES.get(head) or _word(head)
    for accent in _ACCENTS:
        symbol = rf"\{accent}{{{symbol}}}" if accent in rest else symbol
    below = ",".join(_SUBSCRIPTS.get(part) or _word(part) for part in rest if part not in ("star", *_ACCENTS))
    return symbol + (f"_{{{below}}}" if below else "") + ("^{*}" if "star" in rest else "")


def _word(word: str) -> str:
    if word in escape.GREEK:
        return "\\" + word
    return _letters(word) if len(word) == 1 or word.isdigit() else rf"\mathrm{{{_letters(word)}}}"


def _letters(word: str) -> str:
    return "".join(
        letter if letter.isascii() else "{" + (escape.latex_symbol(letter) or f"[U+{ord(letter):04X}]") + "}"
        for letter in word
    )


def _level(node: Node) -> int:
    match node.kind:
        case "marked":
            return _level(node.children[0])
        case "binary" | "logic":
            return _LEVELS[node.label]
        case "number" if "e" in node.label.lower():
            return _PRODUCT
    return {"compare": 4, "negative": _SIGNED}.get(node.kind, _ATOM)


def _parenthesised(text: str, left: str = "(", right: str = ")") -> str:
    return rf"\left{left}{text}\right{right}" if _TALL.search(text) else f"{left}{text}{right}"


def _write(node: Node, sign_form: str = "%s") -> str:
    match node.kind, node.label, node.children:
        case "marked", "sign", (part,):
            return _write(part, r"\boxed{%s}")
        case "marked", _, (part,):
            return rf"\boxed{{{_write(part)}}}"
        case "number", text, _:
            return re.sub(r"[eE]\+?(.+)", r" \\times 10^{\1}", text)
        case "name", name, _:
            return name_latex(name)
        case "negative", _, (operand,):
            return sign_form % "-" + _unsigned(operand, _PRODUCT)
        case "binary", "/", (above, below):
            return _fraction(above, below)
        case "binary", "^", (base, exponent):
            return _raised(base, latex(exponent))
        case "binary", "*", (left, right):
            return _product(latex(left, _PRODUCT), _unsigned(right, _PRODUCT))
        case "binary", sign, (left, right):
            return f"{latex(left, _SUM)} {sign_form % sign} {_unsigned(right, _PRODUCT)}"
        case "compare", sign, (left, right):
            return f"{latex(left, _SUM)} {sign_form % _RELATIONS.get(sign, sign)} {latex(right, _SUM)}"
        case "logic", word, parts:
            joint = rf"\;\mathrm{{{word}}}\;"
            return joint * (word == "not") + joint.join(latex(part, _level(node) + 1) for part in parts)
        case "keyword", name, (value,):
            return f"{name_latex(name)} = {latex(value)}"
        case "index", _, (base, *indices):
            return f"{_base(base, '_')}_{{{','.join(map(latex, indices))}}}"
        case "transpose", _, (base,):
            return _raised(base, r"\top")
        case "call", name, arguments:
            return _call(name, arguments)
    return _matrix(node.children)


def _unsigned(node: Node, at_least: int) -> str:
    """What follows an operator: a leading minus sign needs parentheses there."""
    text = latex(node, at_least)
    return _parenthesised(text) if re.match(r"(\\boxed\{)*-", text) else text


def _fraction(above: Node, below: Node) -> str:
    """Python reads -a/b as (-a)/b, but its author put the sign before the fraction."""
    text = latex(above)
    found = re.match(r"-|\\boxed\{-\}", text) if _level(above) >= _PRODUCT else None
    sign = found[0] if found else ""
    return rf"{sign}\frac{{{text.removeprefix(sign)}}}{{{latex(below)}}}"


def _product(left: str, right: str) -> str:
    """Side by side, unless two numbers would run together or read as a mixed fraction."""
    starts_with_number = re.match(r"(\\boxed\{|\\frac\{|\{)*[\d.]", right)
    return rf"{left} \cdot {right}" if starts_with_number else rf"{left}\,{right}"


def _base(node: Node, script: str) -> str:
    """What carries a subscript or a superscript, which it may not have already."""
    text = latex(node, _ATOM)
    if node.kind == "call" and node.label in ("log", "exp"):
        return _parenthesised(text)
    return _parenthesised(text) if script in text and text.endswith("}") and node.kind != "list" else text


def _raised(base: Node, exponent: str) -> str:
    return f"{_base(base, '^')}^{{{exponent}}}"


def _call(name: str, arguments: tuple[Node, ...]) -> str:
    if name in _ENCLOSED and len(arguments) == 1:
        return _ENCLOSED[name] % latex(arguments[0])
    if name == "zeros" and arguments:
        return "0_{" + r" \times ".join(latex(size, _ATOM) for size in arguments) + "}"
    if name in _POWERS and len(arguments) == 1:
        return _raised(arguments[0], _POWERS[name])
    if (
        name == "Piecewise"
        and arguments
        and all(_is_row(case) and len(case.children) == 2 for case in arguments)
    ):
        rows = [(latex(value), _condition(test)) for _, _, (value, test) in arguments]
        return _environment("cases", rows)
    if name == "block" and arguments and all(map(_is_row, arguments)):
        return _matrix(arguments[0].children if len(arguments) == 1 else arguments)
    return name_latex(name) + _parenthesised(", ".join(map(latex, arguments)))


def _condition(test: Node) -> str:
    return r"\mathrm{otherwise}" if test == Node("name", "True") else latex(test)


def _is_row(node: Node) -> bool:
    return node.kind == "list"


def _matrix(rows: tuple[Node, ...]) -> str:
    """A list of lists is a matrix, and a list of anything else a column."""
    cells = [tuple(map(latex, row.children)) if _is_row(row) else (latex(row),) for row in rows]
    return _environment("pmatrix", cells) if cells else "()"


def _environment(name: str, rows: list[tuple[str, ...]] | list[tuple[str, str]]) -> str:
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{{name}}} {body} \end{{{name}}}"


def formula_latex(text: str) -> str | None:
    """The same from text; None where it is prose and not a formula."""
    try:
        return latex(parse(text))
    except BadExpression:
        return None


def equated(name: str | None, formula: str) -> str:
    """LaTeX with what it defines before it, as in "G_{1,1} = …"."""
    left = formula_latex(name or "")
    return f"{left} = {formula}" if left else formula


def correction_latex(finding: Finding) -> tuple[str, str] | None:
    """The printed and the corrected formula with the difference boxed; None where they are not formulas."""
    claim, correction = finding.claim, finding.correction
    if correction is None or correction.kind in ("rounding", "range"):
        return None
    try:
        before, after = parse(correction.before), parse(correction.after)
    except BadExpression:
        return None
    old, new = marked_trees(before, after)
    # A box around everything says nothing.
    if (old, new) == (marked(before), marked(after)):
        old, new = before, after
    is_whole = claim.formula is not None and formula_latex(claim.formula) == latex(before)
    name = correction.within or (claim.quantity if is_whole else None)
    return equated(name, latex(old)), equated(name, latex(new))
