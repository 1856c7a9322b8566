"""The earlier formula whose error a later one only inherits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from derivations.errors import Refusal
from verify.checks.formula.dimensions import with_dimensions
from verify.checks.formula.edits import Edit, part_at, replaced, sites
from verify.checks.formula.repair import failing_points, holds_at
from verify.checks.formula.trial import Trial
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.claim import Claim

# A shared part shorter than this, such as 2*Delta, is a coincidence.
SMALLEST_SHARED_PART = 5


def root_cause(trial: Trial, edit: Edit, formulas: Sequence[Claim]) -> str | None:
    """The first claim before this one that has the faulty part too, fails, and is mended by the same edit."""
    for other in _earlier(trial.question.claim, formulas):
        with suppress(Refusal):
            earlier = Question.of(other)
            for mended in _same_edit(trial.question, edit, earlier):
                scope = with_dimensions(earlier, scope_of(earlier))
                failures = failing_points(Trial(earlier, scope, trial.route, trial.digits))
                if failures and all(holds_at(mended, failure) for failure in failures):
                    return other.id
                break
    return None


def _earlier(claim: Claim, formulas: Sequence[Claim]) -> list[Claim]:
    """Those about the same rule."""
    ids = [other.id for other in formulas]
    before = formulas[: ids.index(claim.id) if claim.id in ids else 0]
    return [other for other in before if (other.loss, other.method) == (claim.loss, claim.method)]


def _same_edit(question: Question, edit: Edit, earlier: Question) -> Iterator[Question]:
    tree, path, places = question.tree(edit.site.within), edit.site.path, sites(earlier)
    for depth in range(len(path) + 1):
        part = part_at(tree, path[:depth])
        if len(list(part.walk())) >= SMALLEST_SHARED_PART or (depth == 0 and edit.site.within):
            mended = replaced(part, path[depth:], edit.replacement)
            yield from (Edit(site, mended, "").applied(earlier) for site in places if site.node == part)
