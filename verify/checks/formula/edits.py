"""Small edits of a formula's tree."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from derivations.syntax import Node, parse
from verify.language.abbreviations import is_quantity
from verify.language.question import Question

TreePath = tuple[int, ...]
ONE = Node("number", "1")
MAX_SMALL_PARTS = 30
_RELATED = {
    "Phi": ("phi",),
    "phi": ("Phi",),
    "Max": ("Min",),
    "Min": ("Max",),
    "exp": ("log",),
    "log": ("exp",),
}


class Site(NamedTuple):
    """A place in the formula, or in the body of the abbreviation `within`."""

    within: str
    path: TreePath
    node: Node


class Edit(NamedTuple):
    site: Site
    replacement: Node
    description: str

    def applied(self, question: Question) -> Question:
        within = self.site.within
        return question.rewritten(within, replaced(question.tree(within), self.site.path, self.replacement))


def replaced(tree: Node, path: TreePath, node: Node) -> Node:
    if not path:
        return node
    i, children = path[0], tree.children
    return Node(
        tree.kind, tree.label, (*children[:i], replaced(children[i], path[1:], node), *children[i + 1 :])
    )


def part_at(tree: Node, path: TreePath) -> Node:
    return part_at(tree.children[path[0]], path[1:]) if path else tree


def sites(question: Question) -> list[Site]:
    """Every value in the formula, and then in the abbreviations that it uses, the outermost first."""

    def walk(within: str, path: TreePath, node: Node) -> Iterator[Site]:
        if node.kind not in ("list", "compare", "logic", "keyword") and node.label not in ("True", "False"):
            yield Site(within, path, node)
        # Sizes, indices and the names of rules are not values.
        if not is_quantity(node) and node.label not in ("eye", "zeros"):
            for i, child in enumerate(node.children[: 1 if node.kind == "index" else None]):
                yield from walk(within, (*path, i), child)

    places = ["", *reversed(question.used_abbreviations)]
    return [site for within in places for site in walk(within, (), question.tree(within))]


def binary(sign: str, left: Node, right: Node) -> Node:
    return Node("binary", sign, (left, right))


def negated(node: Node) -> Node:
    if node.kind == "binary" and node.label in "*/":
        return binary(node.label, negated(node.children[0]), node.children[1])
    return node.children[0] if node.kind == "negative" else Node("negative", "", (node,))


def number(value: Fraction) -> Node:
    size = Node("number", str(abs(value.numerator)))
    size = size if value.denominator == 1 else binary("/", size, Node("number", str(value.denominator)))
    return negated(size) if value < 0 else size


def times(factor: Node, node: Node) -> Node:
    """factor·node, with the factor written first and no new parentheses."""
    if node.kind == "binary" and node.label in "*/":
        return binary(node.label, times(factor, node.children[0]), node.children[1])
    if node.kind == "negative":
        return negated(times(factor, node.children[0]))
    return factor if node == ONE else binary("*", factor, node)


def scaled(node: Node, factor: Fraction) -> Node:
    if factor < 0:
        return negated(scaled(node, -factor))
    top = node if factor.numerator == 1 else times(Node("number", str(factor.numerator)), node)
    return top if factor.denominator == 1 else binary("/", top, Node("number", str(factor.denominator)))


def sign_edits(site: Site) -> Iterator[Edit]:
    node = site.node
    if node.kind == "binary" and node.label in "+-":
        flipped = binary("+" if node.label == "-" else "-", *node.children)
        yield Edit(site, flipped, f"The sign before {node.children[1]} should be {flipped.label}.")
    yield Edit(site, negated(node), f"The sign of {node} is wrong.")


def removals(site: Site) -> Iterator[Edit]:
    """Without one term, factor, power, function or case."""
    node, parts = site.node, site.node.children
    if node.kind == "binary":
        what = "term" if node.label in "+-" else "factor"
        right = {"^": "power", "/": "divisor"}.get(node.label, what)
        yield Edit(site, parts[0], f"The {right} {parts[1]} is surplus.")
        rest = {"+": parts[1], "-": negated(parts[1]), "*": parts[1], "/": binary("/", ONE, parts[1])}
        if node.label in rest and rest[node.label] != node:
            yield Edit(site, rest[node.label], f"The {what} {parts[0]} is surplus.")
    elif node.kind == "call" and not is_quantity(node):
        for part in parts:
            kept = part.children[0] if node.label == "Piecewise" and part.children else part
            yield Edit(site, kept, f"{node.label} is surplus here: it is {kept} throughout.")


def exponent_edits(site: Site) -> Iterator[Edit]:
    node = site.node
    if node.label == "^" and node.children[1].kind == "number":
        base, exponent = node.children
        for value in (
            exponent.value + 1,
            exponent.value - 1,
            exponent.value * 2,
            exponent.value / 2,
            -exponent.value,
        ):
            if value not in (0, 1):
                yield Edit(
                    site,
                    binary("^", base, number(value)),
                    f"The exponent of {base} is {value}, not {exponent}.",
                )
    elif node.kind != "number":
        yield Edit(site, binary("^", node, Node("number", "2")), f"{node} should be squared.")
        yield Edit(site, Node("call", "sqrt", (node,)), f"{node} should be under a square root.")
    if node.kind == "binary" and node.label in "*/":
        other = "/" if node.label == "*" else "*"
        verb = "divide" if other == "/" else "multiply"
        yield Edit(site, binary(other, *node.children), f"{node.children[1]} should {verb}.")


def doublings(site: Site) -> Iterator[Edit]:
    """Inside a function no coefficient can be solved for, so the likeliest are tried."""
    for ratio in (Fraction(2), Fraction(1, 2)) if site.node.kind == "name" else ():
        yield Edit(site, scaled(site.node, ratio), f"{site.node} lacks the coefficient {ratio}.")


def renamings(site: Site, names: Sequence[str]) -> Iterator[Edit]:
    node = site.node
    others = names if node.kind == "name" else _RELATED.get(node.label, ()) if node.kind == "call" else ()
    for name in others:
        if name not in (node.label, site.within):
            yield Edit(site, node._replace(label=name), f"{node.label} should be {name} here.")
    if node.kind == "name" and node.label == "Sigma":
        yield Edit(site, Node("call", "inv", (node,)), "Sigma should be inverted.")


def small_parts(question: Question, places: Sequence[Site], is_general: bool) -> list[Node]:
    """The shortest things that the author writes, vectors and matrices included; never a whole side."""
    parts = [site.node for site in places if site.node.kind != "number"]
    arguments = [part.children[0] for part in parts if part.label in ("Phi", "phi")]
    parts += [Node("call", name, (argument,)) for argument in arguments for name in ("Phi", "phi")]
    parts += [Node("name", name) for name, entry in question.abbreviations.items() if not entry.parameters]
    general = (
        "mu_pos mu_neg Sigma inv(Sigma) sqrtm(Sigma) norm(sqrtm(Sigma)*slope) slope.T*mu_pos slope.T*mu_neg"
    )
    usual = list(map(parse, ["1", "beta[0]", *general.split() * is_general]))
    whole = {question.quantity, question.written, *(() if question.quantity else question.tree("").children)}
    shortest = sorted(dict.fromkeys(parts), key=lambda part: len(list(part.walk())))
    return [part for part in dict.fromkeys([*usual, *shortest]) if part not in whole][:MAX_SMALL_PARTS]


def additions(site: Site, part: Node) -> Iterator[Edit]:
    """With one more term or factor."""
    node = site.node
    if part != node:
        yield from (
            Edit(site, binary(sign, node, part), f"The term {sign} {part} is missing.") for sign in "+-"
        )
    if part not in (node, ONE):
        yield Edit(site, times(part, node), f"{node} lacks the factor {part}.")
        yield Edit(site, binary("/", node, part), f"{node} lacks the divisor {part}.")
