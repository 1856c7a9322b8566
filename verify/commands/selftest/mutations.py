"""Ways to make a true formula wrong: a printer's slips, and errors that hide."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from random import Random

from derivations.syntax import Node, parse
from verify.checks.formula.edits import Edit, Site, binary, negated, number, scaled, times
from verify.language.question import Question

Mutation = Callable[[Site, Node, Random], Iterator[Node]]
"""From a place, and one of the formula's own names, to what might stand there instead."""


def _coefficient(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    if site.node.kind == "number":
        yield number(site.node.value + Fraction(rng.choice([2, 4, 1]), 2))
    elif site.node.label in ("*", "/") or site.node.kind in ("name", "call"):
        yield scaled(site.node, rng.choice([Fraction(2), Fraction(1, 2), Fraction(3), Fraction(1, 4)]))


def _sign(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    if site.node.label in ("+", "-"):
        yield site.node._replace(label="+" if site.node.label == "-" else "-")
    elif site.node.kind == "negative" or not site.path:
        yield negated(site.node)


def _exponent(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    if site.node.label == "^":
        yield rng.choice([site.node.children[0], binary("^", site.node.children[0], Node("number", "3"))])
    elif site.node.kind in ("name", "call"):
        yield binary("^", site.node, Node("number", "2"))


def _missing_term(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    if site.node.label in ("+", "-"):
        left, right = site.node.children
        yield rng.choice([left, right if site.node.label == "+" else negated(right)])


def _missing_factor(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    if site.node.label in ("*", "/"):
        yield rng.choice(site.node.children[: 1 + (site.node.label == "*")])


def _surplus_term(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    yield binary(rng.choice("+-"), site.node, rng.choice([name, Node("number", "1")]))


def _surplus_factor(site: Site, name: Node, rng: Random) -> Iterator[Node]:
    yield rng.choice([times(name, site.node), binary("/", site.node, name)])


SINGLE_EDITS: dict[str, Mutation] = {
    "coefficient": _coefficient,
    "sign": _sign,
    "exponent": _exponent,
    "missing term": _missing_term,
    "missing factor": _missing_factor,
    "surplus term": _surplus_term,
    "surplus factor": _surplus_factor,
}

# Each multiplies a whole side, and needs the variable beside it to be free.
HIDDEN_ERRORS = {
    "off by 1e-12": ("1.000000000001", None),
    "wrong only beyond Δ = 6": ("1 + Max(0, Delta - 6)/1000", "delta"),
    "wrong only at unequal priors": ("1 + (prior - 1/2)^2/1000", "prior"),
}


def slips(kind: str, places: list[Site], rng: Random) -> list[Edit]:
    """Every place at which a slip of this kind can be made, in random order."""
    names = [site.node for site in places if site.node.kind == "name" and not site.within] or [parse("Delta")]
    edits = [
        Edit(site, node, kind) for site in places for node in SINGLE_EDITS[kind](site, rng.choice(names), rng)
    ]
    return rng.sample(edits, len(edits))


def hidden_errors(kind: str, question: Question) -> list[Edit]:
    tree = question.tree("")
    sides = [Site("", (), tree)] if question.quantity else [Site("", (i,), tree.children[i]) for i in (1, 0)]
    return [Edit(site, binary("*", site.node, parse(HIDDEN_ERRORS[kind][0])), kind) for site in sides]
