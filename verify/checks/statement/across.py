"""What is sure of an atom everywhere between two points that are very near each other."""

from functools import cached_property, partial
from itertools import repeat
from typing import Any

from flint import arb, arb_mat

from derivations.catalogue import named_loss
from derivations.errors import Refusal, Undefined, Unresolved
from derivations.loss import Loss
from derivations.method import BEST_LINEAR, METHODS
from derivations.quantities import QUANTITIES
from derivations.rule import rule_at
from derivations.scalar import exact
from derivations.settings import SETTINGS, formula_name, setting_key, value_of
from derivations.syntax import Node, parse
from verify.checks.statement.gaps import Gap, measure
from verify.language.forms import Atom
from verify.language.integrands import WrittenIntegral
from verify.language.names import is_number
from verify.language.numeric import AtPoint

# A derived quantity that moves by more than this share between the points is taken to jump.
SMALL_MOVE = 1e-12
# These take another value at the one point where a rule meets the Bayes rule, and its excess touches 0.
_WATCHED_EXCESSES = {
    "are": ("limit_excess", "lda_limit_excess"),
    "consistent": ("limit_excess",),
    "excess_constant": ("limit_excess",),
}


class _Across(AtPoint):
    """Each name's ball holds its values at both points, so a pole, a hole or a switch between them shows."""

    def __init__(self, first: AtPoint, second: AtPoint) -> None:
        super().__init__(first.question, first.setting, first.route, first.bits)
        self._ends = first, second
        keys = {*first.setting, *SETTINGS}
        self._moving = {
            formula_name(k) for k in keys if value_of(k, first.setting) != value_of(k, second.setting)
        }

    def variable(self, name: str) -> Any:
        first, second = (end.variable(name) for end in self._ends)
        return _hull(first, second, slack=0)

    def quantity(self, node: Node) -> Any:
        self.require_steady_problem(node)
        for excess in _WATCHED_EXCESSES.get(node.label, ()):
            self.quantity(node._replace(label=excess))
        try:
            first, second = (end.evaluate(node) for end in self._ends)
        except Undefined:
            raise Unresolved("It may have a value between the points.") from None
        if not self._is_steady(node):
            raise Unresolved("It may jump at a kink.")
        # What touches 0 midway has equal values at the two ends.
        return _hull(first, second, self._middle.outcome(node))

    @cached_property
    def _middle(self) -> AtPoint:
        first, second = (end.setting for end in self._ends)
        moved = {key: _midway(value, second[key]) for key, value in first.items() if value != second[key]}
        return AtPoint(self.question, {**first, **moved}, self.route, self.bits)

    def _is_steady(self, quantity: Node) -> bool:
        """The influence jumps at a kink, the pointwise minimiser across a straight piece, and the best linear
        rule where another becomes the best.
        """
        rule = rule_at(*self._ends[0].problem_of(quantity))
        if not isinstance(rule, Loss):
            return rule != BEST_LINEAR or not QUANTITIES[quantity.label].indices
        if quantity.label == "minimiser":
            return not any(piece.is_linear for piece in rule.pieces)
        return not (quantity.label == "influence" and rule.jumps)

    def require_steady_problem(self, quantity: Node) -> None:
        """A problem may differ at one point from those on both sides, or be none at all there."""
        for keyword in (c for c in quantity.children if c.kind == "keyword" and c.names() & self._moving):
            # A number's range is an interval, so a straight way between two of its values stays inside it.
            if not (is_number(setting_key(keyword.label)) and self._is_straight(keyword)):
                raise Unresolved("The setting may jump.")
        problems = [end.problem_of(quantity) for end in self._ends]
        # With endless noise dimensions, any difference in spread tells the classes apart.
        first, second = (exact(value_of("cov_ratio", setting)) for _, setting in problems)
        if first != second and min(first, second) <= 1 <= max(first, second):
            raise Unresolved("The problem may jump where the covariances are equal.")
        named = [child for child in quantity.children if child.kind != "keyword"]
        text = named[0] if named else parse(self.question.claim.rule or "bayes")
        (rule, start), (_, end) = problems
        moves = any(start.get(name) != end.get(name) for name in rule.parameters)
        if (moves or (text.names() - {"s"}) & self._moving) and not self._is_continuous_family(text):
            raise Unresolved("The rule may jump.")

    def _is_continuous_family(self, rule: Node) -> bool:
        """Only those of the catalogue are known to be. Any other may do anything between two samples."""
        is_known = rule.label in METHODS or named_loss(rule.label, {}) is not None
        arguments = (child for child in rule.children if child.names() & self._moving)
        is_ours = is_known and rule.label not in self.question.claim.definitions
        return is_ours and all(map(self._is_straight, arguments))

    def _is_straight(self, node: Node) -> bool:
        """Whether the moving names are only added and scaled."""
        moving = [child for child in node.children if child.names() & self._moving]
        is_scaled = node.label == "*" and len(moving) == 1
        is_divided = node.label == "/" and moving == [node.children[0]] != [node.children[1]]
        is_sum = node.kind in ("name", "keyword", "negative") or node.label in ("+", "-")
        return (is_sum or is_scaled or is_divided) and all(map(self._is_straight, moving))

    def integral(self, node: Node, integrand: WrittenIntegral) -> arb:
        tests = (part for part in node.walk() if part.kind == "compare")
        if any(test.names() & self._moving for test in tests):
            raise Unresolved("The integral may jump with its integrand.")
        return super().integral(node, integrand)

    def _cancels(self, difference: Node, value: Any) -> bool:
        return False


def _midway(first: Any, second: Any) -> Any:
    return list(map(_midway, first, second)) if isinstance(first, list | tuple) else (first + second) / 2


def _hull(first: Any, second: Any, middle: Any = None, slack: float = SMALL_MOVE) -> Any:
    if isinstance(middle, Undefined):
        raise Unresolved("It may have no value between the points.")
    if isinstance(first, arb_mat):
        middles = repeat(None) if middle is None else middle.entries()
        entries = map(partial(_hull, slack=slack), first.entries(), second.entries(), middles)
        return arb_mat(first.nrows(), first.ncols(), list(entries))
    if middle is not None and not (isinstance(first, arb) and first * second < 0):
        _hull(first, middle)
    if first == second:
        return first
    if not isinstance(first, arb):
        raise Unresolved("It jumps.")
    # What keeps its sign moves in proportion to its size, unless it touches 0 between the points.
    if not abs(first - second) < SMALL_MOVE * (1 if first * second < 0 else abs(first)):
        raise Unresolved("It jumps.")
    # It may also peak between the points, beyond both of its values.
    return first + arb(0, (2 * abs(first - second) + abs(first) * slack).upper())


def is_continuous(atom: Atom, first: AtPoint, second: AtPoint) -> bool:
    """False also for matrices, whose entries need not pass through 0 together."""
    across = _Across(first, second)
    try:
        if atom.kind == "flag":
            across.require_steady_problem(atom.left)
            return True
        sides = [across.evaluate(side) for side in (atom.left, atom.right)]
    except (Undefined, Refusal):
        return False
    return all(isinstance(side, arb) and side.is_finite() for side in sides)


def gap_between(atom: Atom, first: AtPoint, second: AtPoint) -> Gap:
    """Its sign is None unless it is the same throughout. The working precision must be the points'."""
    across = _Across(first, second)
    try:
        gap = measure(atom, across, across)
    except (Undefined, Refusal):
        return Gap(None)
    return Gap(None) if gap.is_tie else gap
