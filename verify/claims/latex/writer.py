"""A formula of the plain language as LaTeX, in the author's own spellings wherever it has any."""

from collections.abc import Mapping
from typing import NamedTuple

from derivations.syntax import Node
from verify.claims.latex.commands import RELATIONS
from verify.claims.latex.notation import natural_symbol
from verify.claims.latex.tokens import joined

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_RELATIONS = {plain: latex for latex, plain in RELATIONS.items()}
_AROUND = {
    "sqrt": (r"\sqrt{", "}"),
    "sqrtm": (r"\sqrt{", "}"),
    "Abs": (r"\lvert ", r"\rvert"),
    "norm": (r"\|", r"\|"),
}
_OPERATORS = {
    "exp": r"\exp",
    "log": r"\log",
    "Max": r"\max",
    "Min": r"\min",
    "atan": r"\arctan",
    "det": r"\det",
}
_OPERATORS |= {"sinh": r"\sinh", "cosh": r"\cosh", "tanh": r"\tanh", "trace": r"\operatorname{tr}"}


class Spelling(NamedTuple):
    """`bracketed` is the same with the author's brackets, if it had any."""

    latex: str
    is_atom: bool = True
    bracketed: str = ""


class Writer:
    def __init__(self, spellings: Mapping[Node, Spelling]) -> None:
        self.spellings = spellings

    def write(self, node: Node, at_least: int = _SUM) -> str:
        own = self.spellings.get(node)
        latex = own.latex if own else self._new(node)
        if (own and own.is_atom and at_least < _ATOM) or _level(node) >= at_least:
            return latex
        return own.bracketed if own and own.bracketed else f"({latex})"

    def _new(self, node: Node) -> str:
        parts, write = node.children, self.write
        match node.kind, node.label:
            case "binary", "+" | "-" as sign:
                right = write(parts[1], _PRODUCT)
                return write(parts[0]) + sign + (f"({right})" if right[0] == "-" else right)
            case "binary", "*":
                return self._product(parts[0], parts[1])
            case "binary", "/":
                return rf"\frac{{{write(parts[0])}}}{{{write(parts[1])}}}"
            case "binary", _:
                return self._raised(parts[0], write(parts[1]))
            case "negative", _:
                return "-" + write(parts[0], _PRODUCT)
            case "transpose", _:
                return self._raised(parts[0], r"\top")
            case "index", _:
                return f"{write(parts[0], _ATOM)}_{{{''.join(map(write, parts[1:]))}}}"
            case "compare", sign:
                return joined([write(parts[0]), _RELATIONS[sign], write(parts[1])])
            case "logic", word:
                return rf"\text{{ {word} }}".join(map(write, parts))
            case "list", _:
                return self._grid("pmatrix", node)
            case "call", _:
                return self._call(node)
            case "name", "True":
                return r"\text{otherwise}"
            case "name", name:
                return natural_symbol(name) or rf"\mathrm{{{name.replace('_', chr(92) + '_')}}}"
        return node.label

    def _product(self, first: Node, second: Node) -> str:
        left = self.write(first, _SUM if first.kind == "negative" else _PRODUCT)
        right = self.write(second, _PRODUCT)
        left = f"({left})" if _ends_below_line(left) else left
        right = f"({right})" if right[0] == "-" else right
        is_unclear = right[0].isdigit() or (left[-1].isdigit() and right.startswith(r"\frac"))
        # Between digits, a dot may be a decimal point.
        sign = r"\times" if left[-1].isdigit() and right[0].isdigit() else r"\cdot"
        return joined([left, sign * is_unclear, " " * is_unclear, right])

    def _raised(self, base: Node, exponent: str) -> str:
        latex = self.write(base, _ATOM)
        return (f"({latex})" if "^" in latex and latex[-1] != ")" else latex) + f"^{{{exponent}}}"

    def _grid(self, environment: str, node: Node) -> str:
        rows = (row.children if row.kind == "list" else (row,) for row in node.children)
        body = r"\\ ".join(" & ".join(map(self.write, row)) for row in rows)
        return rf"\begin{{{environment}}}{body}\end{{{environment}}}"

    def _call(self, node: Node) -> str:
        name, parts = node.label, node.children
        if name == "Piecewise":
            return self._grid("cases", node)
        if name == "inv":
            return self._raised(parts[0], "-1")
        arguments = list(map(self.write, parts))
        if name == "block":
            return arguments[0]
        if name == "integral":
            return r"\int_{{{2}}}^{{{3}}} {0}\,\mathrm{{d}}{1}".format(*arguments)
        if name in _AROUND:
            return joined([_AROUND[name][0], arguments[0], _AROUND[name][1]])
        own = self.spellings.get(Node("name", name))
        head = (
            own.latex if own else _OPERATORS.get(name) or natural_symbol(name) or rf"\operatorname{{{name}}}"
        )
        return f"{head}({', '.join(arguments)})"


def _level(node: Node) -> int:
    if node.kind == "binary":
        return {"+": _SUM, "-": _SUM, "^": _POWER}.get(node.label, _PRODUCT)
    return _SUM if node.kind == "negative" else _ATOM


def _ends_below_line(latex: str) -> bool:
    """It has a slash outside all brackets, so that a factor after it would be ambiguous."""
    depth = 0
    for character in latex:
        depth += (character in "([{") - (character in ")]}")
        if character == "/" and not depth:
            return True
    return False
