"""Whether two formulas differ only in how they are grouped, as a*(b/c) and a*b/c do."""

from collections.abc import Hashable

from derivations.syntax import Node, parse

_ONE = Node("number", "1")


def is_same_formula(first: Node | str, second: Node | str) -> bool:
    """No term or factor changes its place, so it holds for matrices too."""
    one, other = (parse(each) if isinstance(each, str) else each for each in (first, second))
    return _terms(one) == _terms(other)


def _terms(node: Node) -> tuple[Hashable, ...]:
    if node.kind == "binary" and node.label in "+-":
        left, right = node.children
        return _terms(left) + _terms(right if node.label == "+" else Node("negative", "", (right,)))
    return (_product(node),)


def _product(node: Node) -> tuple[int, tuple[Hashable, ...], tuple[Hashable, ...]]:
    """Its sign, and its factors above and below the line."""
    parts = node.children
    match node.kind, node.label:
        case "negative", _:
            sign, above, below = _product(parts[0])
            return -sign, above, below
        case "binary", "*" | "/":
            (sign, above, below), (other, over, under) = map(_product, parts)
            over, under = (over, under) if node.label == "*" else (under, over)
            return sign * other, above + over, below + under
        case "binary", "+" | "-":
            return 1, (_terms(node),), ()
        case "call", "block" if len(parts) == 1:
            return _product(parts[0])
        case "call", "inv":
            return _product(Node("binary", "^", (*parts, Node("negative", "", (_ONE,)))))
    return 1, () if node == _ONE else ((node.kind, node.label, *map(_terms, parts)),), ()
