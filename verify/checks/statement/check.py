"""A statement, such as an ordering or a range, decided over its whole scope."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from derivations.settings import symbol
from numerics.precise.balls import to_text
from verify.checks.routes.comparison import compare_evaluations
from verify.checks.statement import account
from verify.checks.statement.account import point_text
from verify.checks.statement.forms import Statement
from verify.checks.statement.open_ends import is_closing
from verify.checks.statement.reading import FIRST_BITS, TIE_DIGITS, Reading
from verify.checks.statement.survey import Survey, is_proved_on, statement_scope
from verify.checks.working import derivation_steps
from verify.language.abbreviations import is_quantity
from verify.language.layouts import setting_at
from verify.language.limits import paths
from verify.language.numeric import AtPoint
from verify.language.question import Question
from verify.model.claim import Claim
from verify.model.finding import Basis, Finding, RouteFinding, Step
from verify.model.options import Options
from verify.model.wording import value_text

# A value is far out beyond this size, or this near an open end.
FAR, NEAR = 10, 0.011
# Readings have 16 digits and more; a wrong formula is not right to this many.
COMPARED_DIGITS = 13


def check_statement(claim: Claim, options: Options) -> Finding:
    question = Question.of(claim)
    statement, scope = Statement(question), statement_scope(question)
    survey = Survey(statement, scope, options.precise_routes[0])
    failure = survey.counterexample
    routes = _routes(survey, options.precise_routes)
    finding = Finding(claim, str(scope), "undecided", None, routes=routes)
    if conflict := survey.contradiction or next(
        (r.reason for r in routes.values() if r.status == "disagrees"), ""
    ):
        finding = replace(finding, verdict="conflict", reason=conflict)
    elif failure is not None:
        finding = _refuted(finding, survey, failure)
    elif doubt := _doubt(survey):
        finding = replace(finding, reason=f"{doubt} {account.tested_text(survey)}")
    else:
        finding = _confirmed(finding, survey)
    if statement.is_existential:
        finding = _turned_round(finding, survey)
    return replace(finding, steps=(*derivation_steps(question), *_steps(survey)))


def _routes(survey: Survey, routes: tuple[str, ...]) -> Mapping[str, RouteFinding]:
    """At the counterexample or the closest call, and the simplest point. Quadrature is slow at far ends."""
    margin = account.least_margin(survey) if _is_bounded(survey) else None
    closest = survey.counterexample or (margin and margin[1])
    # A limit is checked on the way to it, where quadrature is still quick.
    on_the_way, question = next(paths(survey.scope.limit))[0], survey.statement.question
    deciding = dict.fromkeys(filter(None, [closest, survey.readings[0]]))
    settings = [setting_at(survey.scope, reading.point | on_the_way) for reading in deciding]
    places = [[AtPoint(question, setting, route, FIRST_BITS) for route in routes] for setting in settings]
    sides = (side for atom in survey.statement.atoms for side in (atom.left, atom.right))
    return compare_evaluations(
        places, COMPARED_DIGITS, next((s for s in sides if any(map(is_quantity, s.walk()))), None)
    )


def _is_bounded(survey: Survey) -> bool:
    return all(each.lower.is_finite and each.upper.is_finite for each in survey.scope.intervals.values())


def _refuted(finding: Finding, survey: Survey, failure: Reading) -> Finding:
    doubts = _doubts_of(survey, [failure])
    example = account.counterexample(survey, failure)
    return replace(
        finding,
        verdict="refuted",
        basis="numeric" if doubts else "certified",
        reason=" ".join([account.failure_text(survey, failure), *doubts]),
        counterexample=example,
        correction=account.correction(survey),
    )


def _doubts_of(survey: Survey, readings: list[Reading]) -> list[str]:
    """Why the truth at those points is not certain."""
    doubts = sorted({doubt for reading in readings for doubt in reading.doubts})
    if survey.scope.limit:
        return [*doubts, "The limit is extrapolated from points that approach it."]
    if any(map(survey.rests_on_tie, readings)):
        doubts.append(f"Sides that agree to {TIE_DIGITS} digits are taken as equal, which is no proof.")
    pairs = (pair for reading in readings for pair in zip(survey.statement.atoms, reading.gaps, strict=True))
    if any(atom.is_derived and (gap.is_absent or (gap.sign and gap.reason)) for atom, gap in pairs):
        doubts.append("That a value does not exist was found numerically.")
    return doubts


def _doubt(survey: Survey) -> str:
    """Points that could not be told are excused only at the far end of a scope that is open there."""
    if survey.is_exhausted:
        return "The search used up its budget of points."
    told = [reading.point for reading in survey.readings if reading.truth]
    for reading in (reading for reading in survey.readings if reading.truth is None):
        if not (told and _is_far_out(survey, reading)):
            return f"At {point_text(survey, reading)} it could not be decided. {reading.reason}"
    for line, side in product(survey.lines, (-1, 1)):
        if is_closing(line, side):
            end = value_text(line.interval.upper if side > 0 else line.interval.lower)
            return f"Its margin is still closing at the last point towards {symbol(line.key)} = {end}."
    return ""


def _is_far_out(survey: Survey, reading: Reading) -> bool:
    """Whether some variable is past its ordinary values, and past all that were told along its line."""
    for key, interval in survey.scope.intervals.items():
        value, mates = (
            reading.point[key],
            [r for r in survey.readings if r.point | {key: 0} == reading.point | {key: 0}],
        )
        told = [mate.point[key] for mate in mates if mate.truth]
        for end, is_closed, side in (
            (interval.lower, interval.has_lower, -1),
            (interval.upper, interval.has_upper, 1),
        ):
            is_extreme = value * side >= FAR if end.is_infinite else abs(value - end) <= NEAR
            if not is_closed and is_extreme and all((value - other) * side > 0 for other in told):
                return True
    return False


def _confirmed(finding: Finding, survey: Survey) -> Finding:
    margin, spans = account.least_margin(survey), list(account.spans(survey))
    told = [reading for reading in survey.readings if reading.truth]
    is_proved = survey.is_whole and all(is_proved_on(line, line.interval) for line in survey.lines)
    doubts = sorted(survey.cover.doubts) if is_proved and survey.lines else _doubts_of(survey, told)
    basis: Basis = "certified" if is_proved and not doubts else "numeric"
    if not is_proved:
        obstacle = next((line.why_unproved for line in survey.lines if line.why_unproved), _shortfall(survey))
        doubts = [account.tested_text(survey), f"It is not certified, since {obstacle}.", *doubts]
    remarks = (
        [f"The least margin found is at {point_text(survey, margin[1])}."] if margin and survey.lines else []
    )
    remarks = ["Ball arithmetic proves it on the whole scope."] * (basis == "certified") + remarks
    remarks += [f"{'; '.join(spans)}."] if spans else []
    value = to_text(margin[0], account.SHOWN_DIGITS) if margin else None
    return replace(finding, verdict="confirmed", basis=basis, value=value, reason=" ".join(remarks + doubts))


def _shortfall(survey: Survey) -> str:
    if not survey.is_whole:
        return "the scope has more than one dimension"
    if not _is_bounded(survey):
        return "the scope is unbounded"
    return "the enclosures do not decide all of it, as happens where a margin closes"


def _turned_round(finding: Finding, survey: Survey) -> Finding:
    """somewhere(c) is true if `not c` has a counterexample, and false if that holds throughout."""
    if finding.verdict == "refuted" and (witness := survey.counterexample):
        reason = " ".join([f"It holds at {point_text(survey, witness)}.", *_doubts_of(survey, [witness])])
        return replace(finding, verdict="confirmed", reason=reason, counterexample=None, correction=None)
    if finding.verdict == "confirmed":
        return replace(finding, verdict="refuted", value=None, reason=f"It holds nowhere. {finding.reason}")
    return finding


def _steps(survey: Survey) -> list[Step]:
    statement = survey.statement
    parts = "; ".join(dict.fromkeys(atom.text for atom in statement.atoms))
    sentences = [f"The statement is decided from these parts: {parts}."]
    if statement.tolerance:
        sentences.append(f"Each comparison may miss by the tolerance, {statement.question.claim.tolerance}.")
    if survey.cover.boxes:
        sentences.append(
            f"On {survey.cover.boxes} boxes, each side was enclosed by a Taylor polynomial with a bounded "
            "remainder, and any β* by the interval Newton test. A part is decided where the enclosure of "
            "its margin has one sign."
        )
    sentences += [account.tested_text(survey), *(f"There, {span}." for span in account.spans(survey))]
    return list(map(Step, sentences))
