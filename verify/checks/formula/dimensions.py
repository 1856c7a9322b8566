"""The dimensions p in which a formula is tested."""

from dataclasses import replace

import sympy

from derivations.interval import Interval
from verify.checks.formula.comparison import compare
from verify.language.interpreter import ShapeError
from verify.language.names import ARRAYS
from verify.language.points import base_point, ladder
from verify.language.question import Question
from verify.language.scope import Scope

# A formula that does not say its p is tried in these.
CANDIDATES = range(1, 7)
DIGITS = 5


def with_dimensions(question: Question, scope: Scope) -> Scope:
    """Where the claim is silent on p, a formula with vectors in it is held to every p that it fits, and any
    other to the least. Of the p that it states, only those that lack its `quantity` are left out.
    """
    if "p" in question.claim.over:
        if question.quantity is None:
            return scope
        question = question.rewritten("", question.quantity)
    if scope.p_is_implied:
        fitting = _fitting(question, scope, list(CANDIDATES), stop_early=not _has_vectors(question, scope))
        if len(fitting) > 1 and fitting[-1] == CANDIDATES[-1]:
            return replace(scope, intervals={**scope.intervals, "p": Interval.parse(f"[{fitting[0]}, inf)")})
        return scope if fitting == [1] else scope.with_dimensions(fitting)
    if "p" in scope.intervals:
        interval = scope.intervals["p"]
        first = int(ladder("p", interval)[0])
        least = _fitting(question, scope, list(range(first, first + len(CANDIDATES))), stop_early=True)[0]
        interval = replace(interval, lower=sympy.Integer(least), has_lower=True)
        return replace(scope, intervals={**scope.intervals, "p": interval})
    if "p" in scope.lists and all(p.is_Integer for p in scope.lists["p"]):
        listed = sorted(map(int, scope.lists["p"]))
        least = _fitting(question, scope, listed, stop_early=True)[0]
        return scope.with_dimensions([p for p in listed if p >= least])
    return scope


def _has_vectors(question: Question, scope: Scope) -> bool:
    return bool(scope.general) or any(node.label in (*ARRAYS, "slope") for node in question.nodes())


def _fitting(question: Question, scope: Scope, candidates: list[int], stop_early: bool) -> list[int]:
    fitting: list[int] = []
    failure = None
    for p in candidates:
        try:
            compare(question, scope, base_point(scope) | {"p": sympy.Integer(p)}, "symbolic", DIGITS)
        except ShapeError as error:
            failure = failure or ShapeError(f"With p = {p}: {error}")
            if fitting:
                break
        else:
            fitting.append(p)
            if stop_early:
                break
    if not fitting:
        raise failure or ShapeError("No dimension fits.")
    return fitting
