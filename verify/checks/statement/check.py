"""A statement, such as an ordering or a range, decided over its whole scope."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from derivations.settings import symbol
from numerics.precise.balls import to_text
from verify.checks.routes.comparison import compare_evaluations
from verify.checks.statement import account
from verify.checks.statement.account import point_text
from verify.checks.statement.open_ends import is_closing
from verify.checks.statement.reading import FIRST_BITS, TIE_DIGITS, Reading
from verify.checks.statement.survey import Survey, statement_scope
from verify.checks.working import derivation_steps
from verify.language.abbreviations import is_quantity
from verify.language.forms import Statement
from verify.language.layouts import is_extreme, setting_at
from verify.language.limits import BOTH_INFINITE, NO_PROOF_OF_LIMIT, directions, path
from verify.language.numeric import AtPoint
from verify.language.question import Question
from verify.model.claim import Claim
from verify.model.finding import PASSING, Basis, Finding, RouteFinding, Step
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
        finding = _unrefuted(finding, survey)
    if statement.is_existential:
        finding = _turned_round(finding, survey)
    return replace(finding, steps=(*derivation_steps(question), *_steps(survey)))


def _routes(survey: Survey, routes: tuple[str, ...]) -> Mapping[str, RouteFinding]:
    """At the counterexample or the closest call, and the simplest point. Quadrature is slow at far ends."""
    margin = account.least_margin(survey) if survey.is_bounded and not survey.scope.general else None
    closest = survey.counterexample or (margin and margin[1])
    # A limit is checked on the way to it, where quadrature is still quick.
    question = survey.statement.question
    on_the_way = path(next(directions(question, survey.scope.limit)))[0]
    deciding = dict.fromkeys(filter(None, [closest, survey.readings[0]]))
    settings = [setting_at(survey.scope, reading.point | on_the_way) for reading in deciding]
    places = [[AtPoint(question, setting, route, FIRST_BITS) for route in routes] for setting in settings]
    sides = (side for atom in survey.statement.atoms for side in (atom.left, atom.right))
    return compare_evaluations(
        places, COMPARED_DIGITS, next((s for s in sides if any(map(is_quantity, s.walk()))), None)
    )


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
    if any(map(survey.rests_on_tie, readings)):
        doubts.append(f"Sides that agree to {TIE_DIGITS} digits are taken as equal, which is no proof.")
    pairs = (pair for reading in readings for pair in zip(survey.statement.atoms, reading.gaps, strict=True))
    if any(atom.is_derived and (gap.is_absent or (gap.sign and gap.reason)) for atom, gap in pairs):
        doubts.append("That a value does not exist was found numerically.")
    return doubts


def _doubt(survey: Survey) -> str:
    """Points that could not be told are excused only at the far end of a scope that is open there."""
    if all(reading.is_excused for reading in survey.readings):
        return "The rule is constant at every point that was tried, so assume_slope leaves nothing to test."
    if survey.proof is not None:
        return ""
    if survey.suspicion:
        return survey.suspicion
    if survey.is_exhausted:
        return "The search used up its budget of points."
    told = [reading.point for reading in survey.readings if reading.truth]
    for reading in (reading for reading in survey.readings if reading.truth is None):
        is_excused = is_extreme(reading.point) or _is_far_out(survey, reading)
        if not (told and is_excused) or any(
            why in reading.reason for why in (NO_PROOF_OF_LIMIT, BOTH_INFINITE)
        ):
            return f"At {point_text(survey, reading)} it could not be decided. {reading.reason}"
    if (stopped := survey.no_proof) and stopped.is_suspect and not (survey.lines and survey.is_enclosed):
        where = point_text(survey, survey.reader(stopped.places[0]))
        return f"A proof stalls near {where}, where {stopped}, and the search could not clear that place."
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


def _unrefuted(finding: Finding, survey: Survey) -> Finding:
    margin, spans = account.least_margin(survey), list(account.spans(survey))
    told = [reading for reading in survey.readings if reading.truth]
    doubts = sorted(survey.cover.doubts) if survey.lines and survey.is_enclosed else _doubts_of(survey, told)
    basis: Basis = "numeric" if doubts else "certified"
    if survey.proof is not None:
        basis, doubts, remarks = survey.proof.basis, [], [f"It is proved on the whole scope, {survey.proof}."]
    elif survey.is_enclosed:
        remarks = ["Ball arithmetic proves it on the whole scope."] * (basis == "certified")
    else:
        basis, remarks = "numeric", []
        doubts = [account.tested_text(survey), f"No proof was found: {_obstacle(survey)}.", *doubts]
    if margin and survey.scope.intervals:
        remarks.append(f"The least margin found is at {point_text(survey, margin[1])}.")
    remarks += [f"{'; '.join(spans)}."] if spans else []
    return replace(
        finding,
        verdict="confirmed" if survey.proof or survey.is_enclosed else "supported",
        basis=basis,
        value=to_text(margin[0], account.SHOWN_DIGITS) if margin else None,
        reason=" ".join(remarks + doubts),
    )


def _obstacle(survey: Survey) -> str:
    """What stopped the enclosures, where they are the way to a proof, or else the algebra."""
    if (
        not (survey.is_whole and survey.lines and any(atom.is_derived for atom in survey.statement.atoms))
        or survey.scope.limit
    ):
        return (
            str(survey.no_proof)
            if survey.is_whole or not any(a.is_derived for a in survey.statement.atoms)
            else f"the scope has more than one dimension, and {survey.no_proof}"
        )
    usual = (
        "the enclosures do not decide all of it, as happens where a margin closes"
        if survey.is_bounded
        else "the scope is unbounded"
    )
    return next((line.why_unproved for line in survey.lines if line.why_unproved), usual)


def _turned_round(finding: Finding, survey: Survey) -> Finding:
    """somewhere(c) is true if `not c` has a counterexample, and false if that is proved throughout."""
    if finding.verdict == "refuted" and (witness := survey.counterexample):
        reason = " ".join([f"It holds at {point_text(survey, witness)}.", *_doubts_of(survey, [witness])])
        return replace(finding, verdict="confirmed", reason=reason, counterexample=None, correction=None)
    if finding.verdict == "confirmed" and (
        survey.proof or not any(map(survey.rests_on_tie, survey.readings))
    ):
        return replace(finding, verdict="refuted", value=None, reason=f"It holds nowhere. {finding.reason}")
    if finding.verdict in PASSING:
        reason = (
            f"No point was found at which it holds, and that there is none is not proved. {finding.reason}"
        )
        return replace(finding, verdict="undecided", basis=None, value=None, reason=reason)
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
