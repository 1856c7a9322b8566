"""Shows, in one case of a proof, that the parts of a statement hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import sympy
from flint import arb

from derivations.syntax import Node
from verify.checks.proof.cases import Split
from verify.checks.proof.field import Exact, NoProof
from verify.checks.proof.matrices import Matrix
from verify.checks.proof.signs import ABOVE, ANY, NONZERO, NOT_BELOW, ZERO
from verify.checks.proof.symbols import Throughout
from verify.language.forms import Atom, Junction
from verify.language.limits import BOTH_INFINITE, Limits
from verify.language.scope import scope_of

_INFINITIES = {"inf": 1, "-inf": -1}
_NOT_ZERO = "the difference does not reduce to zero by the equations for β* alone"

Extended = Exact | int
"""An expression, or ±1 for ±∞."""


class Judge:
    def __init__(self, symbols: Throughout, atoms: Sequence[Atom], has_choice: bool = False) -> None:
        self.has_choice = has_choice
        self.symbols, self.atoms, self.functions = symbols, atoms, symbols.functions
        self.cases, self.field = self.functions.cases, self.functions.field

    def show(self, part: Junction | int) -> None:
        """Of an `or`, the last part is shown in the cases where the others fail."""
        if isinstance(part, int):
            atom = self.atoms[part]
            what = _NOT_ZERO if atom.accepted == ZERO else f"the sign of {atom.text} stays open"
            gaps = self._gaps(atom)
            with self._sharp():
                for gap in gaps:
                    self.cases.require(gap, atom.accepted, what)
        elif part.needs_all:
            for each in part.parts:
                self.show(each)
        else:
            is_plain = any(self._holds(each, may_branch=False) for each in part.parts)
            if not (is_plain or any(map(self._holds, part.parts[:-1]))):
                self.show(part.parts[-1])

    def _holds(self, part: Junction | int, may_branch: bool = True) -> bool:
        """False also where it is unknown."""
        if not isinstance(part, int):
            return (all if part.needs_all else any)(self._holds(each, may_branch) for each in part.parts)
        atom = self.atoms[part]
        if atom.kind != "trend":
            with suppress(NoProof):
                gaps, options = self._gaps(atom), [atom.accepted, ANY - atom.accepted]
                with self._sharp():
                    if may_branch:
                        return all(self.cases.decide(gap, options) == 0 for gap in gaps)
                    return all(self.cases.signs_of(gap, options[:1]) <= atom.accepted for gap in gaps)
        self.cases.is_partial = True
        return False

    @contextmanager
    def _sharp(self) -> Iterator[None]:
        """A limit's value is exact, whatever was dropped on the way to it."""
        was_blurred, self.cases.is_blurred = self.cases.is_blurred, False
        try:
            yield
        finally:
            self.cases.is_blurred = was_blurred

    def _gaps(self, atom: Atom) -> list[Exact]:
        """It holds if each of these has an accepted sign."""
        if atom.kind == "trend":
            return self._slopes(atom)
        if atom.kind in ("exists", "flag"):
            value = self.symbols.truth(atom.left) if atom.kind == "flag" else self.symbols.value(atom.left)
            return [
                self.field.number(-atom.direction if atom.kind == "flag" and not value else atom.direction)
            ]
        claim = self.symbols.question.claim
        is_identity = claim.kind == "formula" and claim.tolerance is None and not claim.limit
        for one, other in ((atom.left, atom.right), (atom.right, atom.left)):
            if one.label == "minimiser" and is_identity:
                self.symbols.optimum(one).require_minimiser(self.symbols.scalar(other))
                return []
        allowance = self.functions.constant(atom.allowance)
        for left, right in self._pairs(atom) if not (atom.holds(0) and atom.allowance >= 0) else ():
            if isinstance(side := self._limit(left), int) and side == self._limit(right):
                raise NoProof(BOTH_INFINITE.lower().rstrip("."))
        return [
            self.field.number(gap * atom.direction)
            if isinstance(gap, int)
            else gap * atom.direction + allowance
            for gap in (self._difference(*pair) for pair in self._pairs(atom))
        ]

    def _pairs(self, atom: Atom, may_differ: bool = False) -> list[tuple[Extended, Extended]]:
        """The sides, or the parts of two matrices that are alike."""
        left, right = map(self._side, (atom.left, atom.right))
        if not (isinstance(left, Matrix) or isinstance(right, Matrix)):
            return [(left, right)]
        # A vector may be set equal to a plain 0.
        left, right = left or right * 0, right or left * 0
        if self.symbols.shape(left) != self.symbols.shape(right):
            raise NoProof("its sides have one shape only in some dimensions")
        if atom.accepted != ZERO and not may_differ:
            raise NoProof("the algebra shows only that two matrices are equal")
        zero = self.field.number(0)
        return [
            (mine.get(key, zero), theirs.get(key, zero))
            for mine, theirs in ((left.outer, right.outer), (left.powers, right.powers))
            for key in {**mine, **theirs}
        ] or [(zero, zero)]

    def _side(self, node: Node) -> Any:
        if str(node) in _INFINITIES:
            return _INFINITIES[str(node)]
        value = self.symbols.value(node)
        return self.field.number(int(value)) if isinstance(value, bool) else value

    def _difference(self, left: Extended, right: Extended) -> Extended:
        if isinstance(left, Exact) and isinstance(right, Exact):
            return self._limit(left - right)
        sides = [side if isinstance(side, int) else 0 for side in map(self._limit, (left, right))]
        return self.field.number(0) if sides[0] == sides[1] else int(sympy.sign(sides[0] - sides[1]))

    def _limit(self, x: Extended) -> Extended:
        limit, cases = self.functions.limit, self.cases
        if isinstance(x, int) or limit is None or not limit.moves(x):
            return x
        if not limit.is_rational(x):
            value = limit.by_sympy(x)
            return int(sympy.sign(value)) if value.is_infinite else self.functions.constant(value)
        power, numerator, denominator = limit.ratio(x)
        with self._sharp():
            cases.require(denominator, NONZERO, "a divisor may fade along the limit")
            if power > 0 and cases.is_zero(numerator):
                far = Exact(self.field, limit.far.polynomial)
                top = numerator * far ** int(x.numerator.degrees()[limit.far.index])
                return self._limit(x - top / Exact(self.field, x.denominator))
            if power > 0:
                cases.require(numerator, NONZERO, "a term that grows along the limit may be 0")
                return 1 - 2 * cases.decide(numerator * denominator, [ABOVE, ANY - ABOVE])
        return numerator / denominator * int(power == 0)

    def limits(self, atom: Atom) -> Limits:
        """At one point. Of matrices, those of an entry that differs, if any does."""
        found = []
        for left, right in self._pairs(atom, may_differ=True):
            gap = self._difference(left, right)
            size = arb(0) if isinstance(gap, Exact) and self.cases.is_zero(gap) else _ball(gap)
            if not (size.is_zero() or size != 0):
                raise NoProof("the limits are too near to be told apart")
            found.append((size, left, right))
        size, left, right = max(found, key=lambda entry: abs(entry[0]).mid())
        if size != 0 and any(
            isinstance(side, Matrix) and side.has_tail for side in map(self._side, (atom.left, atom.right))
        ):
            raise NoProof("its matrices are not written out")
        return Limits(_ball(self._limit(left)), _ball(self._limit(right)), size)

    def _slopes(self, atom: Atom) -> list[Exact]:
        """With no Piecewise it is continuous, so the points at which the range was cut do not matter."""
        scope, key = self.symbols.scope, atom.variable
        is_plain = key != "p" and key in scope_of(self.symbols.question).intervals
        if (
            scope.limit
            or not is_plain
            or any(node.label in ("Piecewise", "influence") for node in atom.left.walk())
        ):
            raise NoProof("the algebra covers only the trend of a continuous formula along an interval")
        value = self.symbols.scalar(atom.left)
        if key not in scope.intervals:
            if self.has_choice:
                raise NoProof("the algebra does not cover a trend at a single point")
            family = self.symbols.question.loss_parameters.get(key)
            if family and scope.fixed[key] in (family.lower, family.upper):
                raise NoProof("a family of losses may jump at the end of its parameter's range")
            return []
        for end in (scope.intervals[key].lower, scope.intervals[key].upper):
            if (
                end.is_finite
                and end in scope.intervals[key]
                and atom.accepted == ABOVE
                and not self.has_choice
            ):
                raise Split(key, end)
        for corner in self.functions.corners if self.has_choice else ():
            # The case may be nothing but an edge, along which the branch that was taken says nothing.
            self.cases.require(corner, NONZERO, "a trend is claimed at a corner")
        variable = next(self.field.used_in(self.symbols.values[key].numerator))
        slope = self.functions.derivative(value := self.cases.stationarity.solved_in(value), variable)
        self.cases.require(Exact(self.field, value.denominator), NONZERO, "a divisor may be 0")
        self.cases.require(Exact(self.field, slope.denominator), NONZERO, "a derivative may be infinite")
        if atom.accepted != ZERO and slope:
            self.cases.require(slope * atom.direction, NOT_BELOW, f"the sign of {atom.text} stays open")
            # A derivative that touches 0 is no failure, but at that one point it proves nothing.
            self.cases.is_partial = True
            if self.has_choice:
                self.cases.require(slope, NONZERO, "a derivative may be 0")
        return [slope * atom.direction]


def _ball(value: Extended) -> arb:
    return arb("inf") * value if isinstance(value, int) else value.witness()
