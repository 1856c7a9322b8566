"""Runs the mutants and the equal forms of each confirmed formula through the ordinary check."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from random import Random

import sympy

from derivations.errors import Refusal
from derivations.settings import in_order
from numerics.processes import in_parallel
from verify.checks.formula.check import check_formula
from verify.checks.formula.comparison import compare
from verify.checks.formula.dimensions import with_dimensions
from verify.checks.formula.edits import Edit, sites
from verify.commands.selftest.mutations import HIDDEN_ERRORS, SINGLE_EDITS, hidden_errors, slips
from verify.commands.selftest.rewrites import EQUAL_FORMS, rewritten
from verify.language.points import MIXED_POINTS, Point, mixed_point
from verify.language.question import Question
from verify.language.scope import Scope, scope_of
from verify.model.claim import Claim
from verify.model.finding import PASSING
from verify.model.options import Options, no_progress
from verify.model.wording import setting_text

SLIPS_PER_CLAIM, FORMS_PER_CLAIM = 4, 2
# An edit may leave the value as it is, or the shapes unfit; then another place is tried.
PLACES_TO_TRY = 4
WITNESS_POINTS, WITNESS_DIGITS = 3, 20


@dataclass(frozen=True)
class Case:
    """One altered claim and its verdict. A mutant has a `witness`: where quadrature shows it to be wrong."""

    claim: str
    kind: str
    text: str
    verdict: str
    witness: str = ""
    repaired: bool = False

    @property
    def is_mutant(self) -> bool:
        return bool(self.witness)

    @property
    def is_single_edit(self) -> bool:
        return self.kind in SINGLE_EDITS

    @property
    def is_misjudged(self) -> bool:
        return self.verdict not in (("refuted", "undecided") if self.is_mutant else PASSING)


def campaign(claims: Sequence[Claim], options: Options) -> list[Case]:
    formulas = [claim for claim in claims if claim.kind == "formula" and claim.tolerance is None]
    if not formulas:
        raise Refusal("None of the selected claims is a formula, so there is nothing to mutate.")
    quiet, batches = replace(options, progress=no_progress), []
    for batch in in_parallel(
        cases_of, ((claim, quiet) for claim in formulas), options.jobs if len(formulas) > 2 else 1
    ):
        batches.append(batch)
        options.progress("Formulas", len(batches), len(formulas))
    return list(chain.from_iterable(batches))


def cases_of(claim: Claim, options: Options) -> list[Case]:
    if check_formula(claim, options).verdict not in PASSING:
        return []
    question, rng = Question.of(replace(claim, acknowledge=None)), Random(f"{options.seed} {claim.id}")
    scope, places = with_dimensions(question, scope_of(question)), sites(question)
    hidden = [kind for kind, (_, needs) in HIDDEN_ERRORS.items() if needs is None or needs in scope.intervals]
    by_slip = (slips(kind, places, rng) for kind in rng.sample(list(SINGLE_EDITS), len(SINGLE_EDITS)))
    by_stealth = (hidden_errors(kind, question) for kind in rng.sample(hidden, len(hidden)))
    mutants = [
        islice(filter(None, (_mutant(question, scope, edits, options) for edits in choices)), count)
        for choices, count in ((by_slip, SLIPS_PER_CLAIM), (by_stealth, 1))
    ]
    return [*chain.from_iterable(mutants), *islice(_equal_forms(question, rng, options), FORMS_PER_CLAIM)]


def _as_claim(question: Question) -> Claim:
    """Through text, as a user's claim would come."""
    define = {
        f"{name}({', '.join(entry.parameters)})" if entry.parameters else name: str(entry.body)
        for name, entry in question.abbreviations.items()
    }
    field = "formula" if question.quantity else "holds"
    return replace(question.claim, define=define, **{field: str(question.written)})  # type: ignore[arg-type]


def _witness_points(scope: Scope) -> list[Point]:
    """None of them is among the points that the check will try."""
    inner = [mixed_point(scope, MIXED_POINTS + count) for count in range(WITNESS_POINTS)]
    far = sympy.Rational(67, 10)
    return inner + ([inner[0] | {"delta": far}] if far in scope.intervals.get("delta", ()) else [])


def _mutant(question: Question, scope: Scope, edits: list[Edit], options: Options) -> Case | None:
    for edit in edits[:PLACES_TO_TRY]:
        # An edit that leaves the shapes unfit in some dimension is refused, and is no test of a verdict.
        with suppress(Refusal):
            mutant = Question.of(_as_claim(edit.applied(question)))
            if with_dimensions(mutant, scope_of(mutant)) != scope:
                continue
            found = (
                compare(mutant, scope, point, "quadrature", WITNESS_DIGITS)
                for point in _witness_points(scope)
            )
            if witness := next((comparison for comparison in found if comparison.result == "differs"), None):
                finding, within = check_formula(mutant.claim, options), edit.site.within
                text = f"{within} = " * bool(within) + str(mutant.tree(within))
                repaired = finding.correction is not None and finding.correction.kind == "edit"
                place = setting_text(in_order(witness.at.setting))
                return Case(
                    question.claim.id, edit.description, text, finding.verdict, place or "anywhere", repaired
                )
    return None


def _equal_forms(question: Question, rng: Random, options: Options) -> Iterator[Case]:
    for kind in rng.sample(list(EQUAL_FORMS), len(EQUAL_FORMS)):
        other = question
        for within in ("", *question.used_abbreviations):
            other = other.rewritten(within, rewritten(other.tree(within), kind))
        if (other.written, other.abbreviations) != (question.written, question.abbreviations):
            yield Case(
                question.claim.id, kind, str(other.written), check_formula(_as_claim(other), options).verdict
            )
