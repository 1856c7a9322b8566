"""Shows that the two sides of an identity differ by zero throughout its scope."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy
from flint import ctx, fmpq_mpoly

from derivations.errors import Refusal
from derivations.interval import range_of
from numerics.precise.theory import GUARD_BITS
from verify.checks.proof.field import Exact, Field, NoProof, NotAnIdentity
from verify.checks.proof.functions import Functions, Subdivide
from verify.checks.proof.matrices import Matrix
from verify.checks.proof.quantities import Workspace
from verify.checks.proof.stationarity import Stationarity
from verify.checks.proof.symbols import WITNESS_BITS, Throughout
from verify.language.names import is_number
from verify.language.points import combinations
from verify.language.question import Question
from verify.language.scope import Scope

MAX_CASES = 40
MAX_EXPLICIT_DIMENSION = 6
_NOT_ZERO = "the difference does not reduce to zero by the equations for β* alone"


@dataclass(frozen=True)
class Proof:
    """`equations` counts those of S(β*) = 0 that were at hand; `for_every_p` is false if p was taken in
    turn.
    """

    equations: int
    for_every_p: bool


def prove(question: Question, scope: Scope, witness: Mapping[str, Any]) -> Proof:
    """Raises `NoProof`. `witness` is an inner point of the scope at which β* has a slope."""
    failure = None
    for attempt in (attempt for wider in _ranges(scope) for attempt in _attempts(wider)):
        listed = {key: values for key, values in attempt.lists.items() if is_number(key)}
        if len(cases := combinations(listed)) > MAX_CASES:
            raise NoProof(f"its lists make more than {MAX_CASES} cases")
        try:
            points = ({"p": sympy.S.One, **witness, **case} for case in cases)
            return Proof(
                max(_prove_case(question, attempt, point) for point in points), "p" in attempt.intervals
            )
        except NoProof as stopped:
            # What is false for every p, or at any distance, may still be true in the scope.
            is_wider = attempt is not scope or "delta" not in witness
            if isinstance(stopped, NotAnIdentity) and not is_wider:
                raise
            failure = NoProof(_NOT_ZERO) if isinstance(stopped, NotAnIdentity) else stopped
        except Refusal:
            failure = failure or NoProof(
                "its sizes or its losses are written in a way that the algebra does not cover"
            )
    raise failure or NoProof("no dimension was tried")


def _ranges(scope: Scope) -> Iterator[Scope]:
    """For every Δ first: the ends of an interval only swell the algebra, unless a branch depends on them."""
    every = range_of("delta")
    if scope.intervals.get("delta", every) != every:
        yield replace(scope, intervals={**scope.intervals, "delta": every})
    yield scope


def _attempts(scope: Scope) -> Iterator[Scope]:
    """For every p at once, and failing that for each p of a short list."""
    listed = scope.lists.get("p", (scope.fixed.get("p", sympy.S.One),))
    if "p" in {*scope.intervals, *scope.limit} or sympy.oo in listed:
        yield scope
        return
    others = {key: values for key, values in scope.lists.items() if key != "p"}
    every_p = replace(scope, lists=others, intervals={**scope.intervals, "p": range_of("p")})
    in_turn = [scope] if max(listed) <= MAX_EXPLICIT_DIMENSION and "mu_pos" not in scope.fixed else []
    yield from [*in_turn, every_p] if len(listed) == 1 else [every_p, *in_turn]


def _prove_case(question: Question, scope: Scope, point: Mapping[str, Any]) -> int:
    parts = 8, 2
    while True:
        field = Field()
        workspace = Workspace(Functions(field, *parts), Stationarity(field))
        try:
            with ctx.workprec(WITNESS_BITS + GUARD_BITS):
                _show_zero(Throughout(question, scope, point, workspace), question)
        except Subdivide as finer:
            parts = finer.parts
        except NoProof as stopped:
            arguments = (g.arguments[0].witness() for g in field.generators.values() if g.kind == "Phi")
            stopped.tail_digits = max(
                (float(z * z) / math.log(100) for z in arguments if z.is_finite()), default=0.0
            )
            raise
        else:
            return len(workspace.stationarity)


def _show_zero(symbols: Throughout, question: Question) -> None:
    left, right = map(symbols.array, question.sides)
    # A vector may be set equal to a plain 0.
    if isinstance(left, Matrix) and not right:
        right = left * 0
    elif isinstance(right, Matrix) and not left:
        left = right * 0
    if symbols.shape(left) != symbols.shape(right):
        raise NoProof("its sides have one shape only in some dimensions")
    difference = left - right
    for coefficient in difference.coefficients() if isinstance(difference, Matrix) else [difference]:
        numerator = symbols.workspace.stationarity.reduce(coefficient.numerator)
        if numerator and not _vanishes_in_limit(numerator, coefficient, symbols.workspace):
            raise _failure(numerator, coefficient, symbols)


def _vanishes_in_limit(numerator: fmpq_mpoly, value: Exact, workspace: Workspace) -> bool:
    if (growing := workspace.functions.growing) is None:
        return False
    return (
        Exact(value.field, numerator, workspace.stationarity.reduce(value.denominator)).degree_in(growing) < 0
    )


def _failure(numerator: fmpq_mpoly, value: Exact, symbols: Throughout) -> NoProof:
    """Positive factors aside, a polynomial in free variables alone is zero only if all its coefficients
    are.
    """
    for step in (generator for generator in value.field.used_in(numerator) if generator.kind == "step"):
        if not all(numerator.subs({step.index: side}) for side in (0, 1)):
            return NotAnIdentity("the difference reduces to zero on only one side of a branch")
    free, content = {*symbols.scope.intervals, *symbols.scope.limit}, numerator.term_content()
    is_plain = all(generator.kind in free for generator in value.field.used_in(numerator / content))
    is_plain &= all(
        generator.positive or generator.kind in free for generator in value.field.used_in(content)
    )
    if is_plain and symbols.scope.is_canonical and not symbols.scope.general:
        return NotAnIdentity("the difference reduces to a polynomial that is not zero")
    return NoProof(_NOT_ZERO)
