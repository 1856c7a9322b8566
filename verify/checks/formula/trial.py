"""An identity on trial: tested on points that cover its scope, and proved if none speaks against it."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

import sympy
from flint import arb

from derivations.errors import Absent, BadLoss, NotReal, Refusal, Unresolved
from derivations.settings import in_order
from derivations.syntax import Node
from numerics.precise.balls import BITS_PER_DIGIT
from verify.checks.formula.comparison import PointComparison, compare
from verify.checks.proof.field import NoProof
from verify.checks.proof.prove import Proof, prove
from verify.language.abbreviations import is_quantity
from verify.language.forms import equality
from verify.language.landmarks import landmarks, special_points
from verify.language.layouts import setting_at
from verify.language.names import is_root
from verify.language.numeric import MOST_BITS, AtPoint
from verify.language.points import (
    MIXED_POINTS,
    Point,
    corners,
    further_points,
    mixed_point,
    points,
    remote_points,
)
from verify.language.question import Question
from verify.language.scope import Scope
from verify.language.ties import bits_for_equality
from verify.model.wording import setting_text

# Without a proof, a few points are tested again at this many times the digits.
RETEST_FACTOR, RETEST_POINTS = 2, 3
# The faintest term must still be tested to this many digits of its own, and no test goes past the limit.
DIGITS_OF_A_TERM, MAX_DIGITS = 15, 1000
MAX_LANDMARKS, DEEPEST_POINTS = 8, 12
# The exact limit is sought at this many points, even where the way to it looks right.
EXACT_LIMITS = 3
REMOTE_BITS = 100
# At the extremes of a scope errors are gross, and digits dear.
FURTHER_DIGITS = 12
FURTHER_DIMENSIONS = (4, 43)
_CHOICES = ("Max", "Min", "Abs")
_LOGARITHMS = ("log", "log1p", "log2", "log10")


@dataclass
class Trial:
    """`differing` is the simplest counterexample. `gap` says why agreement on the points would not
    convince.
    """

    question: Question
    scope: Scope
    route: str
    digits: int
    results: list[PointComparison] = field(default_factory=list)
    proof: Proof | None = None
    no_proof: str = ""
    gap: str = ""

    def of_kind(self, result: str) -> list[PointComparison]:
        return [comparison for comparison in self.results if comparison.result == result]

    @property
    def differing(self) -> PointComparison | None:
        return next(iter(self.of_kind("differs")), None)

    def at(self, point: Point, digits: int | None = None) -> PointComparison:
        return compare(self.question, self.scope, point, self.route, digits or self.digits)

    def run(self) -> "Trial":
        # Once it is refuted, more points can only show where the formula is complex as well.
        goes_on = any(_may_be_complex(node) for node in self._nodes)
        for point in points(self.scope, self._landmarks()):
            self._test(point)
            if self.differing and not goes_on:
                return self
        if not self.differing and self.of_kind("same"):
            self._prove()
        if self.proof is None:
            self._search(corners(self.scope))
            self._seek_complex_values()
        if self.proof is None and not self.is_refuted and self.of_kind("same"):
            self._look_closer()
        return self

    @property
    def is_refuted(self) -> bool:
        return bool(self.differing or self.of_kind("undefined"))

    @cached_property
    def _nodes(self) -> list[Node]:
        return list({id(node): node for node in self.question.nodes()}.values())

    def _test(self, point: Point, digits: int | None = None) -> None:
        insists = len(self.results) < EXACT_LIMITS or not self.scope.intervals
        self.results.append(
            compare(self.question, self.scope, point, self.route, digits or self.digits, insists)
        )

    def _search(self, places: Iterable[Point], digits: int | None = None) -> None:
        """Where the numbers may well be out of reach, which then says nothing against the claim."""
        tried = [comparison.point for comparison in self.results]
        for point in (point for point in places if point not in tried and not self.is_refuted):
            with suppress(Refusal):
                try:
                    found = self.at(point, digits)
                except (BadLoss, NotReal) as invalid:
                    self.gap = f"At {setting_text(in_order(setting_at(self.scope, point)))}: {invalid}"
                else:
                    self.results += [found] * (found.result not in ("unresolved", "doubtful"))

    def _landmarks(self) -> list[sympy.Expr]:
        """The numbers inside choices, roots and logarithms, at which a formula may change its form."""
        inside = [n for n in self._nodes if n.kind == "compare" or n.label in _CHOICES or _may_be_complex(n)]
        found = landmarks([node for node in inside if node is not self.question.printed])
        return [number for number in found if number not in (0, 1, 2)][:MAX_LANDMARKS]

    def _seek_complex_values(self) -> None:
        """Roots and logarithms of the variables alone are cheap to try far beyond the other points."""
        integrands = {id(part) for n in self._nodes if n.label == "integral" for part in n.walk()}
        outside = (node for node in self._nodes if id(node) not in integrands)
        plain = [n for n in outside if _may_be_complex(n) and not any(map(is_quantity, n.walk()))]
        if not plain or self.scope.limit or self.of_kind("undefined"):
            return
        for point in remote_points(self.scope):
            at = AtPoint(self.question, setting_at(self.scope, point), self.route, REMOTE_BITS)
            for node in plain:
                try:
                    at.evaluate(node)
                except Absent:
                    self._test(point)
                    break
                except Unresolved:
                    continue

    def _prove(self) -> None:
        if self.route != "symbolic":
            self.no_proof = "the symbolic route was not run"
            return
        question, undefined = self.question, self.of_kind("undefined")
        if undefined and all(comparison.at.constant_rule() for comparison in undefined):
            # It is refuted, and the proof is of what remains.
            question = replace(question, claim=replace(question.claim, assume_slope=True))
        try:
            self.proof = prove(question, self.scope, [equality(*question.sides)])
        except NoProof as stopped:
            self.no_proof = str(stopped)
            self._search([*stopped.places, *special_points(question, self.scope)])
            for place in stopped.places[:2] if stopped.is_suspect and not self.is_refuted else ():
                self._test(place, min(MAX_DIGITS // 4, int(self.results[0].at.most_bits / BITS_PER_DIGIT)))
                where = setting_text(in_order(setting_at(self.scope, place))) or "the one setting"
                self.gap = f"It seems to fail near {where}, though at no point that was tried."

    def _retest(self, point: Point, digits: float, what: str) -> None:
        # Too few digits to tell that the sides agree may still show that they differ.
        within_reach = min(MAX_DIGITS, self.results[0].at.most_bits / BITS_PER_DIGIT)
        self._test(point, math.ceil(digits if digits <= MAX_DIGITS else within_reach))
        if not digits <= MAX_DIGITS or self.results[-1].result == "unresolved":
            self.gap = f"{what} is too small to be tested at any point that was tried."

    def _look_closer(self) -> None:
        """A few points at twice the digits, and the faintest term with enough where it is loudest."""
        self._search(further_points(self.scope), min(self.digits, FURTHER_DIGITS))
        held, literals = self.of_kind("same"), [node.label for node in self._nodes if node.kind == "number"]
        longest = max((len(Decimal(literal).as_tuple().digits) for literal in literals), default=0)
        digits = min(MAX_DIGITS, max(RETEST_FACTOR * self.digits, longest + DIGITS_OF_A_TERM))
        inner = [
            point
            for count in range(MIXED_POINTS)
            if (point := mixed_point(self.scope, count)) != held[0].point
        ]
        retests = [(point, digits) for point in [held[0].point, *inner[: RETEST_POINTS - 1]]]
        if "p" in self.scope.intervals and not self.scope.general:
            larger = (sympy.Integer(p) for p in FURTHER_DIMENSIONS if p in self.scope.intervals["p"])
            retests += [(held[-1].point | {"p": p}, self.digits) for p in larger]
        for point, digits in retests:
            self._test(point, digits)
        if not self.scope.limit:
            # The sides may differ by a normal tail inside a derived quantity, which no term shows.
            needs = [
                (bits_for_equality(comparison.at) / BITS_PER_DIGIT, comparison.point) for comparison in held
            ]
            if not self.scope.is_range and held[0].at.most_bits == MOST_BITS:
                # Here points alone confirm it, and closed forms are cheap.
                needs = [
                    (max(needed, MAX_DIGITS * (i < DEEPEST_POINTS)), point)
                    for i, (needed, point) in enumerate(needs)
                ]
            for needed, point in [min(needs, key=lambda need: need[0])] if self.scope.is_range else needs:
                if needed > self.digits:
                    self._retest(point, needed, "A part of it")
        for node in self._nodes:
            shares = [(c.at.faintness[id(node)], c.point) for c in held if id(node) in c.at.faintness]
            share, point = max(shares, key=lambda pair: pair[0], default=(arb(1), {}))
            needed = DIGITS_OF_A_TERM - float(share.log()) / math.log(10)
            # On the way to a limit, terms are meant to fade.
            if not needed <= self.digits and (needed <= MAX_DIGITS or not self.scope.limit):
                self._retest(point, needed, f"A part of {node}")
        open_points = self.of_kind("ambiguous") + self.of_kind("doubtful")
        self.gap = next((comparison.reason for comparison in open_points), self.gap)
        taken = {branch for comparison in held for branch in comparison.at.branches}
        for node in (node for node in self._nodes if any((id(node), way) in taken for way in (True, False))):
            if (
                not all((id(node), way) in taken for way in (True, False))
                and self.scope.intervals
                and not self.scope.limit
            ):
                self.gap = f"No point that was tried takes the other branch of {node}."


def _may_be_complex(node: Node) -> bool:
    return is_root(node) or (node.kind == "call" and node.label in _LOGARITHMS)
