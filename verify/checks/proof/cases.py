"""The obligations of a proof, and its cases: what must have a sign is shown to, or the scope is divided."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import sympy
from flint import fmpq_mpoly

from verify.checks.proof.boxes import Boxes, Condition
from verify.checks.proof.field import Exact, Field, Generator, NoProof
from verify.checks.proof.signs import ANY, ZERO, ScopeSigns, SignSet, flipped
from verify.checks.proof.stationarity import Stationarity


class Split(Exception):
    """Start again below, at and above this value of a variable."""

    def __init__(self, key: str, at: sympy.Expr) -> None:
        self.key, self.at = key, at


class Branch(Exception):
    """Start again once for each of these sets of signs, as the answer to the question that was open."""

    def __init__(self, answers: list[SignSet]) -> None:
        self.answers = answers


class Approach(NamedTuple):
    """How a limit bears on signs. `leading` gives what decides a sign far along it, or None if unknown."""

    moves: Callable[[Exact], bool]
    leading: Callable[[Exact], Exact | None]


class Cases:
    """`answers` are assumed in turn for the questions that signs leave open.

    `is_blurred` says that terms which vanish in the limit were dropped, so that a 0 may have either sign.
    `is_partial` says that the claim may hold where a requirement fails, by a part that was not read.
    """

    def __init__(
        self, field: Field, answers: Sequence[SignSet], derivative: Callable[[Exact, Generator], Exact]
    ) -> None:
        self.field, self.signs, self._derivative = field, ScopeSigns(field), derivative
        self._answers, self._assumed = list(answers), list[Condition]()
        self.stationarity, self._edges = Stationarity(self.signs), list[fmpq_mpoly]()
        self.approach = Approach(lambda x: False, lambda x: x)
        self.is_blurred, self.is_partial, self.boxes = False, False, 0

    def is_zero(self, x: Exact) -> bool:
        """By the equations for β* or by an edge, but not both: a pivot might vanish all along an edge."""
        return not (self.stationarity.reduce(x.numerator) and self._on_edges(self.field.reduced(x.numerator)))

    def _reduced(self, x: Exact) -> fmpq_mpoly:
        return (
            self.stationarity.reduce(x.numerator)
            if self.stationarity
            else self._on_edges(self.field.reduced(x.numerator))
        )

    def _on_edges(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Without the multiples of what this case takes to be 0."""
        return reduce(operator.mod, self._edges, polynomial)

    def signs_of(self, x: Exact, enough: Sequence[SignSet]) -> SignSet:
        """Cheaply, unless that is within none of the sets that are `enough`."""
        found = ANY if list(enough) == [ZERO] else self.signs(x)
        if 0 in found and not any(found <= each for each in enough):
            found = ZERO if self.is_zero(x) else found & self.stationarity.signs_at_minimiser(x)
        return ANY if self.is_blurred and 0 in found else found

    def decide(self, x: Exact, options: Sequence[SignSet]) -> int:
        """The index of an option that holds x's sign in this case. Together they hold every sign."""
        found = self.signs_of(x, options)
        if fitting := [i for i, option in enumerate(options) if found <= option]:
            return fitting[0]
        self._split(x)
        if self.is_blurred or self.approach.moves(x):
            raise NoProof("a branch is not settled along the limit")
        if not self._answers:
            raise Branch([option & found for option in options if option & found])
        answer = self._answers.pop(0)
        self._assumed.append((x, answer))
        self._edges += filter(None, [self.signs.core(x).polynomial] if answer == ZERO else [])
        self.signs.record(x, answer)
        self.signs.forget()
        return next(i for i, option in enumerate(options) if answer <= option)

    def require(self, x: Exact, accepted: SignSet, what: str) -> None:
        """`what` says what is open if it fails, as in "Delta - 1 may be 0"."""
        if (found := self.signs_of(x, [accepted])) <= accepted:
            return
        if accepted != ZERO:
            self._split(x)
        if self.is_blurred or self.approach.moves(x):
            leading = self.approach.leading(x) if self.approach.moves(x) and accepted != ZERO else None
            if leading is None:
                is_sure = not (found & accepted or self._assumed or self.is_partial)
                raise NoProof(f"{what} along the limit", is_suspect=is_sure)
            self.require(leading, accepted - ZERO, f"{what} along the limit")
            self.signs.record(x, accepted - ZERO)
            return
        core = self.signs.core(Exact(self.field, self._reduced(x)) if accepted == ZERO else x)
        if core.polynomial is None:
            raise NoProof(what)
        boxes = Boxes(
            Exact(self.field, core.polynomial), flipped(accepted, core.sign), self._assumed, self._derivative
        )
        try:
            self.boxes += boxes.cover()
        except NoProof as stopped:
            raise NoProof(what, stopped.places, stopped.is_suspect and not self.is_partial) from None
        self.signs.record(x, accepted)

    def _split(self, x: Exact) -> None:
        """Where a factor is linear in one variable, and 0 inside its range."""
        leading = self.approach.leading(x)
        for factor, _ in self.signs.core(leading).factors if leading is not None else ():
            generator, *others = self.field.used_in(factor)
            if generator.interval and not others and factor.total_degree() == 1:
                rest, slope = (Exact(self.field, c) for c in self.field.coefficients(factor, generator))
                if (root := sympy.Rational((-rest / slope).constant())) in generator.interval:
                    raise Split(str(generator.kind), root)
