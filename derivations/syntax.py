"""The one parser of expressions: text to a small tree, from a whitelist of Python's syntax.

Nothing here or downstream executes the text. `^` is a power with the precedence of `**`.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from derivations.errors import BadExpression

MAX_LENGTH = 4000
MAX_NESTING = 60
MAX_DECIMAL_EXPONENT = 300


class Node(NamedTuple):
    """One operation. The kinds, with their labels and children:

    number (its text), name (itself), binary (`+ - * / ^`; two), negative (one), call (the function; its
    arguments), keyword (the name; its value), index (the base, then the indices), transpose (one),
    list (the items), compare (`< <= > >= == !=`; two), logic (`and`, `or`, `not`; the operands).
    """

    kind: str
    label: str = ""
    children: tuple["Node", ...] = ()

    def __str__(self) -> str:
        return _write(self)

    @property
    def value(self) -> Fraction:
        """A number's exact value: 0.667 is 667/1000."""
        return Fraction(self.label)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> set[str]:
        """The variables and the functions that it mentions."""
        return {node.label for node in self.walk() if node.kind in ("name", "call")}

    def substitute(self, values: Mapping[str, "Node"]) -> "Node":
        if self.kind == "name":
            return values.get(self.label, self)
        return self._replace(children=tuple(child.substitute(values) for child in self.children))


_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "∞": "inf", "^": "**"}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_EXPONENT = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SPELLINGS = {"Δ": "Delta", "delta": "Delta", "Φ": "Phi", "φ": "phi", "Σ": "Sigma", "β": "beta", "π": "pi"}
_SPELLINGS |= {"max": "Max", "min": "Min", "abs": "Abs", "ln": "log", "oo": "inf", "arctan": "atan"}
_BINARY = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.MatMult: "*", ast.Div: "/", ast.Pow: "^"}
_LOGIC = {ast.And: "and", ast.Or: "or", ast.BitAnd: "and", ast.BitOr: "or"}
_COMPARE = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_DECIMAL = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?")


def canonical_name(name: str) -> str:
    """The one spelling of a name that has several: `delta` and `Δ` are `Delta`."""
    return _SPELLINGS.get(name, name)


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise BadExpression(f"The expression has {len(text)} characters; the limit is {MAX_LENGTH}.")
    if re.search(r"(?<![\w.])\d+·\d", text):
        raise BadExpression(f"In {_quoted(text)}, · may be a decimal point or a product. Write . or *.")
    if re.search(rf"{_EXPONENT.pattern}\s*(\^|\*\*)", text):
        raise BadExpression(f"In {_quoted(text)}, it is not clear which power is taken first. Add brackets.")
    if re.search(r"\d,000", text):
        raise BadExpression(f"In {_quoted(text)}, a comma may be within a number. Write 1000 without one.")
    powered = _EXPONENT.sub(lambda run: f"^({run[0].translate(_SUPERSCRIPTS)})", text)
    source = " ".join(powered.translate(_TYPOGRAPHY).split())
    if not source:
        raise BadExpression("The expression is empty.")
    if "#" in source:
        raise BadExpression(f"{_quoted(text)} has a '#', which would hide the rest of it. Remove it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError) as error:
        cause = getattr(error, "msg", str(error))
        raise BadExpression(
            f"Cannot read {_quoted(text)}: {cause}. Write it as in Python, with * for every product "
            "and == for an equation, such as Max(0, 1 - s)^2."
        ) from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    return _Reader(source).read(tree, 0)


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _too_deep() -> BadExpression:
    return BadExpression(
        f"The expression nests more than {MAX_NESTING} operations. Name its parts as abbreviations."
    )


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source.encode()

    def text_of(self, tree: ast.expr) -> str:
        return self.source[tree.col_offset : tree.end_col_offset].decode()

    def read(self, tree: ast.expr, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise _too_deep()

        def each(*trees: ast.expr) -> tuple[Node, ...]:
            return tuple(self.read(child, depth + 1) for child in trees)

        match tree:
            case ast.Constant(value=bool() as truth):
                return Node("name", str(truth))
            case ast.Constant() if _DECIMAL.fullmatch(text := self.text_of(tree)):
                if abs(Decimal(text).adjusted()) > MAX_DECIMAL_EXPONENT:
                    raise BadExpression(f"{_quoted(text)} is past the limit of 1e±{MAX_DECIMAL_EXPONENT}.")
                return Node("number", text)
            case ast.Name(id=name):
                return Node("name", canonical_name(name))
            case ast.BinOp(left, operator, right) if type(operator) in _BINARY:
                return Node("binary", _BINARY[type(operator)], each(left, right))
            case ast.BinOp(left, operator, right) if type(operator) in _LOGIC:
                return Node("logic", _LOGIC[type(operator)], each(left, right))
            case ast.BoolOp(connective, values):
                return Node("logic", _LOGIC[type(connective)], each(*values))
            case ast.UnaryOp(ast.Not(), operand):
                return Node("logic", "not", each(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return Node("negative", "", each(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return each(operand)[0]
            case ast.Compare(left, operators, rest) if all(type(each) in _COMPARE for each in operators):
                sides = each(left, *rest)
                links = [
                    Node("compare", _COMPARE[type(o)], sides[i : i + 2]) for i, o in enumerate(operators)
                ]
                return links[0] if len(links) == 1 else Node("logic", "and", tuple(links))
            case ast.IfExp(test, body, otherwise):
                last = Node("list", "", (*each(otherwise), Node("name", "True")))
                return Node("call", "Piecewise", (Node("list", "", each(body, test)), last))
            case ast.Call(ast.Name(id=name), arguments, keywords) if all(k.arg for k in keywords):
                named = tuple(Node("keyword", canonical_name(str(k.arg)), each(k.value)) for k in keywords)
                return Node("call", canonical_name(name), each(*arguments) + named)
            case ast.Subscript(base, ast.Tuple(indices)):
                return Node("index", "", each(base, *indices))
            case ast.Subscript(base, index):
                return Node("index", "", each(base, index))
            case ast.Attribute(base, "T"):
                return Node("transpose", "", each(base))
            case ast.Tuple(items) | ast.List(items):
                return Node("list", "", each(*items))
        what = {ast.Attribute: "attribute access", ast.Lambda: "a lambda", ast.Slice: "a slice"}
        kind = what.get(type(tree), "unsupported syntax")
        raise BadExpression(
            f"{_quoted(self.text_of(tree))} is not mathematics ({kind}). "
            "Use numbers, names, + - * / ^, comparisons and plain function calls such as exp(-s)."
        )


_PRECEDENCE = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_OTHER_PRECEDENCE = {"compare": 4, "negative": 7}
_ATOM = 9


def _precedence(node: Node) -> int:
    if node.kind in ("binary", "logic"):
        return _PRECEDENCE[node.label]
    return _OTHER_PRECEDENCE.get(node.kind, _ATOM)


def _write(node: Node, at_least: int = 0) -> str:
    """Text that parses back to the same tree, with no needless parentheses."""
    level, parts = _precedence(node), node.children
    if level < at_least:
        return f"({_write(node)})"
    match node.kind, node.label:
        case "binary", "^":
            return f"{_write(parts[0], _ATOM)}^{_write(parts[1], _ATOM)}"
        case (("binary" | "compare"), sign):
            spaced = sign if sign in "*/" else f" {sign} "
            return _write(parts[0], level + (node.kind == "compare")) + spaced + _write(parts[1], level + 1)
        case "negative", _:
            return "-" + _write(parts[0], level)
        case "logic", "not":
            return "not " + _write(parts[0], level)
        case "logic", word:
            return f" {word} ".join(_write(part, level + 1) for part in parts)
        case "call", "Piecewise" if all(len(part.children) == 2 and part.kind == "list" for part in parts):
            return "Piecewise({})".format(", ".join("({}, {})".format(*part.children) for part in parts))
        case "call", name:
            return f"{name}({', '.join(map(_write, parts))})"
        case "keyword", name:
            return f"{name}={_write(parts[0])}"
        case "index", _:
            return f"{_write(parts[0], _ATOM)}[{', '.join(map(_write, parts[1:]))}]"
        case "transpose", _:
            return _write(parts[0], _ATOM) + ".T"
        case "list", _:
            return f"[{', '.join(map(_write, parts))}]"
    return node.label
