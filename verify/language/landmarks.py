"""Places where a claim is likely to fail: its own numbers, the constant rule's threshold, and β*."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations, product

import sympy

from derivations.errors import Refusal, Undefined
from derivations.interval import Interval, undisguised
from derivations.loss import Loss
from derivations.rule import rule_at
from derivations.scalar import ScalarReader, exact, text_of
from derivations.settings import SETTINGS, formula_name, setting_key, value_of
from derivations.syntax import Node, parse
from numerics.precise.balls import to_text
from numerics.precise.threshold import is_constant
from verify.language.abbreviations import is_quantity
from verify.language.layouts import layout_of, setting_at
from verify.language.numeric import AtPoint
from verify.language.points import Point, base_point, mixed_point
from verify.language.question import Question
from verify.language.scope import Scope

MAX_LANDMARKS, MOST_DEGREE = 12, 6
MINIMISER_DIGITS, MINIMISER_BITS = 30, 110
# The prior is brought within 10^−k of its ends for each of these k. Δ stops sooner, where β* can be found.
_NEARNESS, _NEAREST_DELTA = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024), 7
_BALANCED = ("prior", "weight_pos", "weight_neg", "cost_pos", "cost_neg", "noise_pos", "noise_neg")


def constants(node: Node) -> Iterator[sympy.Expr]:
    """Its largest parts that are plain numbers, with either sign."""
    is_plain = all(part.kind != "name" or part.label in ("pi", "e") for part in node.walk())
    if is_plain and node.kind in ("number", "binary", "negative", "call", "name") and not is_quantity(node):
        with suppress(Refusal):
            yield from (value := undisguised(ScalarReader({}).read(node)), -value)
            return
    for child in node.children:
        yield from constants(child)


def landmarks(nodes: list[Node]) -> list[sympy.Expr]:
    """The longest first, since a short number is tried in any case."""
    found = dict.fromkeys(number for node in nodes for number in constants(node))
    return sorted(found, key=lambda number: -len(str(abs(number))))[: 2 * MAX_LANDMARKS]


def special_points(question: Question, scope: Scope) -> Iterator[Point]:
    """Where the theory takes another form."""
    yield from _constant_rule_points(question, scope)
    yield from _balanced_points(scope)
    yield from _flat_boundary_points(scope)
    yield from _keyword_points(question, scope)
    yield from _diagonal_points(scope)
    yield from _degenerate_points(question, scope)


def _constant_rule_points(question: Question, scope: Scope) -> Iterator[Point]:
    """A point past the threshold for each loss with a kink, at each end of the prior that has one."""
    base = base_point(scope)
    if "delta" not in base or not scope.intervals.keys() & {"delta", "prior"}:
        return
    base |= {"delta": min(scope.lists["delta"])} if "delta" in scope.lists else {}
    losses = {rule_at(question.rule_of(node, base), base) for node in question.nodes() if is_quantity(node)}
    for loss, side in product(
        (each for each in losses if isinstance(each, Loss) and not each.parameters), (1, -1)
    ):
        for power in _NEARNESS * bool(loss.jumps):
            ends = {"prior": (side, power), "delta": (-1, min(power, _NEAREST_DELTA))}
            point = base | {
                key: _near(scope.intervals[key], *ends[key]) for key in ends.keys() & scope.intervals.keys()
            }
            prior, pos, neg = (exact(value_of(key, point)) for key in ("prior", "weight_pos", "weight_neg"))
            df = None if point.get("df", sympy.oo) == sympy.oo else point["df"]
            if is_constant(loss, prior * pos / (prior * pos + (1 - prior) * neg), point["delta"], df):
                yield point
                break


def _balanced_points(scope: Scope) -> Iterator[Point]:
    """Where one setting offsets another, so that a rule can be consistent there and nowhere near."""
    base, unknown = base_point(scope), sympy.Dummy()
    for key in (key for key in _BALANCED if key in scope.intervals):
        prior, weight_pos, weight_neg, cost_pos, cost_neg, noise_pos, noise_neg = (
            exact(value_of(name, base | {key: unknown})) for name in _BALANCED
        )
        for balance in (
            weight_pos * cost_neg - weight_neg * cost_pos,
            prior * weight_pos - (1 - prior) * weight_neg,
            prior * cost_pos - (1 - prior) * cost_neg,
            noise_pos - noise_neg,
        ):
            if slope := balance.diff(unknown):
                root = -balance.xreplace({unknown: 0}) / slope
                yield from [base | {key: root}] * (root in scope.intervals[key])


def _flat_boundary_points(scope: Scope) -> Iterator[Point]:
    """The ν at which Student-t classes of unequal scales have a linear Bayes rule."""
    base = base_point(scope)
    prior, pos, neg, ratio = (
        exact(value_of(key, base)) for key in ("prior", "cost_pos", "cost_neg", "cov_ratio")
    )
    if "df" in scope.intervals and ratio != 1:
        odds = prior * pos / ((1 - prior) * neg)
        df = undisguised(2 * sympy.log(odds) / sympy.log(ratio))
        yield from [base | {"df": df}] * (df in scope.intervals["df"])


def _keyword_points(question: Question, scope: Scope) -> Iterator[Point]:
    """Where a keyword, as in are(prior=u^2), gives a setting its default or the value of another."""
    base = base_point(scope)
    numbers = {key: value for key, value in base.items() if isinstance(value, sympy.Expr)}
    for node, key in product(question.nodes(), scope.intervals.keys() - {"p"}):
        if node.kind != "keyword" or formula_name(key) not in node.names():
            continue
        unknown, changed = sympy.Dummy(real=True), setting_key(node.label)
        with suppress(Refusal, sympy.PolynomialError, sympy.DomainError, NotImplementedError):
            values = {formula_name(name): value for name, value in (numbers | {key: unknown}).items()}
            given = ScalarReader(values).read(node.children[0])
            usual = {value_of(changed, {}), *(numbers.get(name) for name in _BALANCED)} - {None, "inf"}
            for target in sorted(
                map(exact, usual - {*SETTINGS[changed].choices} if changed in SETTINGS else ())
            ):
                gap = sympy.Poly(sympy.numer(sympy.together(given - target)), unknown)
                roots = gap.real_roots() if 0 < gap.degree() <= MOST_DEGREE else []
                yield from (
                    base | {key: r} for r in roots if not r.has(sympy.CRootOf) and r in scope.intervals[key]
                )


def _diagonal_points(scope: Scope) -> Iterator[Point]:
    """Where two variables are equal."""
    base = base_point(scope)
    for first, second in permutations(sorted(scope.intervals.keys() - {"p"}), 2):
        if base[first] in scope.intervals[second]:
            yield base | {second: base[first]}


def _degenerate_points(question: Question, scope: Scope) -> Iterator[Point]:
    """Where a setting has its default, and where a loss's parameter is 0 or a number in that loss."""
    base = base_point(scope)
    rules = dict.fromkeys(question.rule_of(node, base) for node in question.nodes() if is_quantity(node))
    families = [rule for rule in rules if isinstance(rule, Loss)]
    for key in sorted(scope.intervals.keys() - {"p"}):
        numbers = [
            x
            for loss in families
            if key in loss.parameters
            for x in constants(parse(text_of(loss.expression)))
        ]
        numbers += [sympy.S.Zero]
        numbers += [exact(usual) for usual in [value_of(key, {})] if key in SETTINGS and usual is not None]
        yield from (
            base | {key: x} for x in dict.fromkeys(numbers) if x.is_finite and x in scope.intervals[key]
        )


def _near(interval: Interval, side: int, power: int) -> sympy.Expr:
    end, is_closed = (
        (interval.upper, interval.has_upper) if side > 0 else (interval.lower, interval.has_lower)
    )
    return (
        end
        if is_closed
        else end - side * min(1, interval.upper - interval.lower) / sympy.Integer(10) ** power
    )


def minimiser_points(question: Question, scope: Scope, route: str) -> Iterator[Point]:
    """Where β is free, each loss's β*, at which a bound on its risk or its gradient is tightest."""
    if "beta" not in scope.general or scope.limit:
        return
    rules = dict.fromkeys(node.children for node in question.nodes() if is_quantity(node))
    for point, arguments in product((base_point(scope), mixed_point(scope, 0)), rules):
        setting = {key: value for key, value in setting_at(scope, point).items() if key != "beta"}
        with suppress(Refusal, Undefined):
            best = AtPoint(question, setting, route, MINIMISER_BITS).evaluate(Node("call", "beta", arguments))
            # A β* that is a simple fraction is then met exactly.
            beta = tuple(
                sympy.Rational(to_text(entry, MINIMISER_DIGITS)).limit_denominator(
                    10 ** (MINIMISER_DIGITS // 2 - 2)
                )
                for entry in best.entries()
            )
            if any(beta[1:]):
                yield point | {"layout": tuple((dict(layout_of(scope, point)) | {"beta": beta}).items())}
