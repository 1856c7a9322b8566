"""Edits that are solved for: what a part of the formula would have to be for the whole to be right.

The factor that a part lacks is found at two points, and then recognised as a fraction, or as a fraction
times a product of things that the author uses.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

from flint import arb

from derivations.errors import Refusal, Undefined
from derivations.syntax import Node, parse
from verify.checks.formula.comparison import PointComparison, entries
from verify.checks.formula.edits import ONE, Edit, Site, binary, number, scaled, times
from verify.language.abbreviations import Expander
from verify.language.question import Question

SECANT_STEPS = 14
SOLVED = 1e-22
LARGEST_DENOMINATOR = 1000
# Two ratios that agree to this are worth testing as one function; the test itself uses balls.
LOOKS_EQUAL = 1e-10
MAX_VOCABULARY = 90
_ALWAYS = "Delta prior 1-prior p p-1 a_star beta[1] slope.T*mu_pos slope.T*mu_neg log(prior/(1-prior))"
_CONSTANTS = "sqrt(2) pi sqrt(2*pi) log(2)"

Charge = Callable[[Question], None]


def lacking_factor(question: Question, site: Site, failure: PointComparison, charge: Charge) -> arb | None:
    """By the secant method, on the entry that differs."""

    def residual(factor: arb) -> arb:
        edit = Edit(site, binary("*", failure.at.constant(factor), site.node), "")
        charge(candidate := edit.applied(question))
        true, printed = {index: pair for index, *pair in entries(failure.at, candidate)}[failure.index]
        return (printed - true).mid()

    assert failure.printed is not None
    assert failure.true is not None
    old, before, new = arb(1), (failure.printed - failure.true).mid(), arb(17) / 16
    try:
        for _ in range(SECANT_STEPS):
            after = residual(new)
            step = (after * (new - old) / (after - before)).mid() if after != before else arb.nan()
            if not abs(step) < 1e12:
                return None
            old, before, new = new, after, (new - step).mid()
            if abs(step) <= SOLVED * min(abs(new), abs(new - 1)):
                return new
    except (Undefined, Refusal, KeyError):
        return None
    return None


def as_fraction(value: arb | float, closeness: float, largest: int = LARGEST_DENOMINATOR) -> Fraction | None:
    if not (1e-30 < abs(float(value)) < 1e30):
        return None
    exact = _fraction(arb(value))
    simple = exact.limit_denominator(largest)
    return (
        simple
        if simple and abs(simple - exact) <= closeness * abs(exact) and abs(simple.numerator) <= largest**2
        else None
    )


def _fraction(value: arb) -> Fraction:
    mantissa, exponent = map(int, value.mid().man_exp())
    return mantissa * Fraction(2) ** exponent


def coefficient_edit(site: Site, factor: arb) -> Edit | None:
    node = site.node
    if node.kind == "number":
        value = as_fraction(factor * node.value.numerator / node.value.denominator, 1000 * SOLVED)
        return None if value is None else Edit(site, number(value), f"The number {node} should be {value}.")
    ratio = as_fraction(factor, 1000 * SOLVED)
    return (
        None if ratio is None else Edit(site, scaled(node, ratio), f"{node} lacks the coefficient {ratio}.")
    )


class _Form(NamedTuple):
    """An expression, the values of the words in it, and its own value at the two points."""

    node: Node
    words: tuple[list[float], ...]
    first: float
    second: float

    @property
    def ratio(self) -> float:
        return self.first / self.second


def _alike(first: Sequence[float], second: Sequence[float] | None) -> bool:
    """Whether one is a constant times the other, and neither is a constant."""
    if second is None or math.isclose(first[0], first[1], rel_tol=LOOKS_EQUAL):
        return False
    return math.isclose(first[0] / first[1], second[0] / second[1], rel_tol=LOOKS_EQUAL)


def _products(words: list[tuple[Node, list[float]]]) -> Iterator[_Form]:
    yield _Form(ONE, (), 1.0, 1.0)
    forms = [_Form(node, (x,), *x) for node, x in words]
    for (a, x), (b, y) in combinations_with_replacement(words, 2):
        product = binary("^", a, Node("number", "2")) if a is b else times(a, b)
        forms.append(_Form(product, (x, y), x[0] * y[0], x[1] * y[1]))
    for form in forms:
        yield form
        yield _Form(binary("/", ONE, form.node), form.words, 1 / form.first, 1 / form.second)
    for (a, x), (b, y) in permutations(words, 2):
        yield _Form(binary("/", a, b), (x, y), x[0] / y[0], x[1] / y[1])


class Vocabulary:
    """Products and ratios of the author's expressions, looked up by how they change between two points."""

    def __init__(
        self, question: Question, parts: Sequence[Node], failures: Sequence[PointComparison]
    ) -> None:
        self.question, self.failures = question, failures
        self._expander = Expander(question.abbreviations, {})
        words: dict[tuple[str, ...], tuple[Node, list[float]]] = {}
        for node in self._candidates(parts):
            values = self.values(node)
            if (
                values
                and len(words) < MAX_VOCABULARY
                and all(1e-100 < abs(value) < 1e100 for value in values)
            ):
                words.setdefault(tuple(f"{abs(value):.9e}" for value in values), (node, values))
        # A whole side as a factor would make any equation true.
        sides = [self.values(side) for side in question.sides]
        singles = [
            (node, values) for node, values in words.values() if not any(_alike(values, s) for s in sides)
        ]
        self._forms = sorted(_products(singles), key=lambda form: form.ratio)

    def _candidates(self, parts: Sequence[Node]) -> Iterator[Node]:
        question = self.question
        plain = [Node("name", name) for name, entry in question.abbreviations.items() if not entry.parameters]
        unary = [
            "Phi",
            "phi",
            *(name for name, entry in question.abbreviations.items() if len(entry.parameters) == 1),
        ]
        arguments = [part.children[0] for part in parts if part.kind == "call" and part.label in unary]
        applied = [
            Node("call", name, (a,)) for a in dict.fromkeys([*arguments, parse("a_star")]) for name in unary
        ]
        own = sorted((part for part in parts if part.names()), key=lambda part: len(list(part.walk())))
        names = [Node("name", name) for name in question.loss_parameters]
        general = list(map(parse, f"{_ALWAYS} {_CONSTANTS}".split()))
        # Neither the answer itself, nor a name that would widen the scope.
        mentioned = {node.label for node in question.nodes()} | self.failures[0].at.setting.keys()
        general = [node for node in general if node.names() & {"prior", "p", "mu_pos", "mu_neg"} <= mentioned]
        ordered = [*(part for part in own if not part.children), *names, *general, *applied, *own, *plain]
        return (node for node in dict.fromkeys(ordered) if node != question.quantity)

    def values(self, node: Node) -> list[float] | None:
        try:
            found = [failure.at.evaluate(self._expander(node)) for failure in self.failures]
        except (Undefined, Refusal):
            return None
        return (
            [float(value) for value in found]
            if all(isinstance(value, arb) and value != 0 for value in found)
            else None
        )

    def _matches(self, values: Sequence[float]) -> Iterator[tuple[Fraction, _Form]]:
        if not all(1e-200 < abs(value) < 1e200 for value in values):
            return
        ratio = values[0] / values[1]
        start = bisect_left(self._forms, ratio - abs(ratio) * LOOKS_EQUAL, key=lambda form: form.ratio)
        for form in self._forms[start:]:
            if not math.isclose(form.ratio, ratio, rel_tol=2 * LOOKS_EQUAL):
                return
            if coefficient := as_fraction(values[0] / form.first, LOOKS_EQUAL, 64):
                yield coefficient, form

    def edits(self, site: Site, factors: Sequence[arb]) -> Iterator[Edit]:
        """The missing factors and terms that would explain `factors`, one for each point."""
        own = self.values(site.node)
        for coefficient, (node, words, *_) in self._matches(list(map(float, factors))):
            # To divide a part out and put another in is no missing factor.
            if node.label == "/" and any(_alike(word, own) for word in words):
                continue
            is_divisor = node.label == "/" and node.children[0] == ONE
            product = binary("/", site.node, node.children[1]) if is_divisor else times(node, site.node)
            description = f"{site.node} lacks the factor {scaled(node, coefficient)}."
            yield Edit(site, scaled(product, coefficient), description)
        lacking = [value * float(factor - 1) for value, factor in zip(own or (), factors, strict=False)]
        for coefficient, form in self._matches(lacking) if own and not _alike(lacking, own) else ():
            sign, term = "+" if coefficient > 0 else "-", scaled(form.node, abs(coefficient))
            yield Edit(site, binary(sign, site.node, term), f"The term {sign} {term} is missing.")
