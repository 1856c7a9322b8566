"""Shows that the two sides of an identity differ by zero throughout its scope."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy
from flint import ctx

from derivations.errors import Refusal
from derivations.interval import Interval
from numerics.precise.theory import GUARD_BITS
from verify.language.points import combinations
from verify.language.question import Question
from verify.language.scope import ARRAY_KEYS, Scope
from verify.proof.field import Exact, Field, NoProof
from verify.proof.functions import Functions, Subdivide
from verify.proof.matrices import Matrix
from verify.proof.quantities import Workspace
from verify.proof.stationarity import Stationarity
from verify.proof.symbols import WITNESS_BITS, Throughout

MAX_CASES = 40
MAX_EXPLICIT_DIMENSION = 6


@dataclass(frozen=True)
class Proof:
    """`equations` counts those of S(β*) = 0 that were at hand; `for_every_p` is false if p was taken in
    turn.
    """

    equations: int
    for_every_p: bool


def prove(question: Question, scope: Scope, witness: Mapping[str, Any]) -> Proof:
    """Raises `NoProof`. `witness` is an inner point of the scope at which β* has a slope."""
    failure = NoProof("the matrices have no size that the algebra covers")
    for attempt in _attempts(scope):
        listed = {key: values for key, values in attempt.lists.items() if key not in ARRAY_KEYS}
        if len(cases := combinations(listed)) > MAX_CASES:
            raise NoProof(f"its lists make more than {MAX_CASES} cases")
        try:
            points = ({"p": sympy.S.One, **witness, **case} for case in cases)
            return Proof(
                max(_prove_case(question, attempt, point) for point in points), "p" in attempt.intervals
            )
        except NoProof as stopped:
            failure = stopped
        except Refusal:
            continue
    raise failure


def _attempts(scope: Scope) -> Iterator[Scope]:
    """For every p at once, and failing that for each p of a short list."""
    listed = scope.lists.get("p", (scope.fixed.get("p", sympy.S.One),))
    if "p" in {*scope.intervals, *scope.limit} or sympy.oo in listed:
        yield scope
        return
    others = {key: values for key, values in scope.lists.items() if key != "p"}
    every_p = replace(scope, lists=others, intervals={**scope.intervals, "p": Interval.parse("[1, inf)")})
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
        if not _vanishes(coefficient, symbols.workspace):
            raise NoProof("the difference does not reduce to zero by the equations for β* alone")


def _vanishes(value: Exact, workspace: Workspace) -> bool:
    numerator, growing = workspace.stationarity.reduce(value.numerator), workspace.functions.growing
    if not numerator or growing is None:
        return not numerator
    return (
        Exact(value.field, numerator, workspace.stationarity.reduce(value.denominator)).degree_in(growing) < 0
    )
