"""Ways to write a formula that leave its value as it is."""

from derivations.syntax import Node, parse
from verify.language.abbreviations import is_quantity

# A pattern's a and b stand for an operation's operands. Each rule holds for matrices too.
EQUAL_FORMS = {
    "operands swapped": {"+": "b + a", "-": "-(b - a)"},
    "by symmetry": {"Phi": "1 - Phi(-a)", "phi": "phi(-a)", "log": "-log(1/a)", "exp": "1/exp(-a)"},
    "by erf and exp": {"Phi": "(1 + erf(a/sqrt(2)))/2", "phi": "exp(-a^2/2)/sqrt(2*pi)"},
    "powers for roots and ratios": {"/": "a*b^(-1)", "sqrt": "a^(1/2)", "inv": "a^(-1)"},
    "with a term that cancels": {"+": "a*(1 + 1e-12) + b - a*1e-12", "*": "(3*a)*b/3"},
}


def rewritten(tree: Node, kind: str, limit: int = 6) -> Node:
    """The innermost `limit` operations that the kind has a rule for, in their other form."""
    remaining = limit

    def rewrite(node: Node) -> Node:
        nonlocal remaining
        if node.kind == "keyword" or node.label in ("eye", "zeros") or is_quantity(node):
            return node
        node = node._replace(children=tuple(map(rewrite, node.children)))
        pattern = EQUAL_FORMS[kind].get(node.label) if node.kind in ("binary", "call") else None
        if pattern is None or not remaining or (node.kind == "call" and len(node.children) != 1):
            return node
        remaining -= 1
        return parse(pattern).substitute(dict(zip("ab", node.children, strict=False)))

    return rewrite(tree)
