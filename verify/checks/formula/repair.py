"""The search for one small edit that makes a refuted formula true."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import sympy
from flint import arb, ctx

from derivations.errors import Refusal, Undefined
from derivations.loss import Loss
from derivations.syntax import Node
from numerics.precise.theory import GUARD_BITS
from verify.checks.formula.comparison import PointComparison, entries
from verify.checks.formula.edits import (
    Edit,
    Site,
    additions,
    doublings,
    exponent_edits,
    removals,
    renamings,
    sign_edits,
    sites,
    small_parts,
)
from verify.checks.formula.solving import Vocabulary, coefficient_edit, lacking_factor
from verify.checks.formula.trial import Trial
from verify.language.numeric import AtPoint
from verify.language.points import MIXED_POINTS, mixed_point
from verify.language.question import Question

# The budget of one search: candidates evaluated at a point, each weighed by its length, and full trials.
MAX_WORK = 1_500_000
MAX_TRIALS = 6
# Once an edit holds at β* alone, the search for a better one, or for others to list, goes this much further.
FURTHER_WORK, MAX_OTHERS = 60_000, 2
# An edit that adds more characters than this is no likely slip, and is not listed.
LONGEST_OTHER = 8
# Fewer bits than β* has, so that its rounding does not show.
AWAY, AWAY_BITS = sympy.Rational(13, 10), 30


class Repair(NamedTuple):
    edit: Edit
    trial: Trial
    others: tuple[Edit, ...] = ()
    """Edits that agree with it at β* and not elsewhere, when nothing tells which of them was meant."""


class _OutOfBudget(Exception):
    pass


def holds_at(question: Question, comparison: PointComparison) -> bool:
    """A quick look, at a point whose quantities are already known."""
    try:
        with ctx.workprec(comparison.at.bits + GUARD_BITS):
            return all(true.overlaps(printed) for _, true, printed in entries(comparison.at, question))
    except (Undefined, Refusal):
        return False


def failing_points(trial: Trial) -> list[PointComparison]:
    """Up to two, irregular ones if possible: at a simple point too many wrong edits look right."""
    inner = {
        repr(point): point for point in (mixed_point(trial.scope, count) for count in range(MIXED_POINTS))
    }
    failures = list(
        islice((found for found in map(trial.at, inner.values()) if found.result == "differs"), 2)
    )
    return list({repr(c.point): c for c in [*failures, *trial.of_kind("differs")]}.values())[:2]


def repair(trial: Trial) -> Repair | None:
    """An edit that passes as any other claim would; the likeliest slips are tried first.

    Several may do so only because S(β*) = 0. Then one that also holds at another β names the real slip.
    """
    question, failures = trial.question, failing_points(trial)
    for failure in failures:
        failure.at.watch = False
    size, work, budget, trials = len(list(question.nodes())), 0, MAX_WORK, 0
    found: list[Repair] = []
    away = _away_from_minimiser(failures[0])

    def charge(candidate: Question) -> None:
        nonlocal work
        if (work := work + size) > budget:
            raise _OutOfBudget

    with suppress(_OutOfBudget), ctx.workprec(failures[0].at.bits + GUARD_BITS):
        for edit in _edits(question, failures, charge):
            charge(candidate := edit.applied(question))
            if (
                not all(holds_at(candidate, failure) for failure in failures)
                or len(set(candidate.sides)) == 1
            ):
                continue
            if (
                found
                and len(str(edit.replacement)) > len(str(edit.site.node)) + LONGEST_OTHER
                and not (away and holds_at(candidate, away))
            ):
                continue
            if away is not None and any(_are_alike(candidate, each.trial.question, away) for each in found):
                continue
            with suppress(Refusal):
                retrial = Trial(candidate, trial.scope, trial.route, trial.digits).run()
                if _is_mended(trial, retrial):
                    if away is None or holds_at(candidate, away):
                        return Repair(edit, retrial)
                    found.append(Repair(edit, retrial))
                    budget = min(budget, work + FURTHER_WORK)
            if (trials := trials + 1) == MAX_TRIALS or len(found) > MAX_OTHERS:
                break
    return found[0]._replace(others=tuple(each.edit for each in found[1:])) if found else None


def _away_from_minimiser(failure: PointComparison) -> PointComparison | None:
    """The same setting with β a multiple of β*, which keeps what a formula may assume of its direction."""
    at, question = failure.at, failure.at.question
    if "beta" in at.setting or not isinstance(question.rule, Loss) or question.claim.limit:
        return None
    with suppress(Undefined, Refusal):
        best = at.evaluate(Node("name", "beta")).entries()
        beta = [
            sympy.Rational(entry.mid().str(40, radius=False)) * AWAY if entry != 0 else 0 for entry in best
        ]
        half = [at.setting["delta"] / 2, *[0] * (len(beta) - 2)] if "mu_pos" not in at.setting else None
        means = {"mu_pos": half, "mu_neg": [-entry for entry in half]} if half else {}
        return replace(
            failure, at=AtPoint(question, {**at.setting, **means, "beta": beta}, at.route, AWAY_BITS)
        )
    return None


def _are_alike(first: Question, second: Question, place: PointComparison) -> bool:
    with suppress(Undefined, Refusal):
        pairs = zip(entries(place.at, first), entries(place.at, second), strict=True)
        return all((a[1] - a[2]).overlaps(b[1] - b[2]) for a, b in pairs)
    return True


def _is_mended(trial: Trial, retrial: Trial) -> bool:
    """An edit may not escape a counterexample by being undefined there."""
    if retrial.differing or retrial.gap or not retrial.of_kind("same"):
        return False
    return all(trial.at(found.point).result == "undefined" for found in retrial.of_kind("undefined"))


def _edits(
    question: Question, failures: list[PointComparison], charge: Callable[[Question], None]
) -> Iterator[Edit]:
    places = sites(question)
    for kind in (removals, sign_edits):
        yield from (edit for site in places for edit in kind(site))
    factors: dict[Site, arb] = {}
    # A number that is there is likelier to be wrong than one that is not to be missing.
    for site in sorted(places, key=lambda site: site.node.kind != "number"):
        if (factor := lacking_factor(question, site, failures[0], charge)) is not None:
            factors[site] = factor
            yield from filter(None, [coefficient_edit(site, factor)])
    for kind in (doublings, exponent_edits):
        yield from (edit for site in places for edit in kind(site))
    names = list(dict.fromkeys(site.node.label for site in places if site.node.kind == "name"))
    yield from (edit for site in places for edit in renamings(site, names))
    if len(failures) == 2:
        vocabulary = Vocabulary(question, [site.node for site in places], failures)
        solved: list[Edit] = []
        for site, first in factors.items():
            if (second := lacking_factor(question, site, failures[1], charge)) is not None:
                # The vocabulary is in floats, which a far tail underflows.
                with suppress(ArithmeticError):
                    solved += vocabulary.edits(site, (first, second))
        yield from sorted(solved, key=lambda edit: len(str(edit.replacement)) - len(str(edit.site.node)))
    # What cannot be solved for, as a vector or inside a function, is tried piece by piece.
    for part in small_parts(question, places, is_general="mu_pos" in failures[0].at.setting):
        yield from (edit for site in places for edit in additions(site, part))
