"""A printed number against the value that the deterministic routes find."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from flint import arb, ctx

from derivations.errors import Undefined, Unresolved
from derivations.scalar import exact
from derivations.syntax import parse
from numerics.precise.balls import BITS_PER_DIGIT, ball, to_text
from numerics.precise.result import PREDICTED_DIGITS
from numerics.precise.theory import MATCHES_BAYES
from verify.checks.number.near_miss import explain_miss
from verify.checks.number.rounding import SCALES, Printed, fraction_ball
from verify.checks.proof.prove import is_proved
from verify.checks.routes.comparison import compare_evaluations
from verify.checks.working import derivation_steps
from verify.language.forms import equality
from verify.language.layouts import setting_at
from verify.language.question import Question
from verify.language.scope import Scope, number_scope
from verify.language.values import sharply
from verify.model.claim import Claim
from verify.model.finding import Basis, Correction, Finding, Verdict
from verify.model.options import MAX_DIGITS, Options

# The truth is found to this many digits beyond the printed ones, so that its rounding is seldom in doubt.
SPARE_DIGITS = 10


def number_setting(claim: Claim) -> tuple[dict[str, Any], Scope]:
    scope = number_scope(Question.of(claim))
    return setting_at(scope, dict(scope.fixed)), scope


def check_number(claim: Claim, options: Options) -> Finding:
    question, (setting, scope) = Question.of(claim), number_setting(claim)
    assert claim.printed is not None
    assert question.quantity is not None
    digits = min(
        MAX_DIGITS, max(options.digits, len(Decimal(claim.printed).as_tuple().digits) + SPARE_DIGITS)
    )
    finding = Finding(claim, str(scope), "undecided", None, steps=derivation_steps(question))
    if not options.precise_routes:
        return replace(finding, reason="A printed number is judged by the symbolic or the quadrature route.")
    evaluations = [sharply(question, setting, route, digits) for route in options.precise_routes]
    routes = compare_evaluations([evaluations], options.digits, question.quantity)
    finding = replace(finding, routes=routes)
    if any(route.status == "disagrees" for route in routes.values()):
        return replace(finding, verdict="conflict", reason="The symbolic and the quadrature route disagree.")
    # A route that gave up yields to one that did not.
    outcomes = ((at.outcome(question.quantity), at) for at in evaluations)
    truth, at = min(outcomes, key=lambda pair: isinstance(pair[0], Unresolved))
    if isinstance(truth, Unresolved):
        return replace(finding, reason=str(truth))
    if isinstance(truth, Undefined) and not Decimal(claim.printed).is_finite():
        return replace(finding, reason=f"It has no finite value, which may be what the claim means. {truth}")
    if isinstance(truth, Undefined):
        return replace(finding, verdict="refuted", basis="numeric", reason=f"No such value exists. {truth}")
    at.scalar(question.quantity)
    doubts = " ".join(sorted(at.doubts))
    basis: Basis = "numeric" if doubts else "certified"
    shown = PREDICTED_DIGITS + 1 if question.predicted else options.digits
    finding = replace(finding, basis=basis, value=to_text(truth, shown), reason=doubts)
    with ctx.workprec(int(2 * digits * BITS_PER_DIGIT)):
        judged = _judge(finding, truth, question, at.route)
    if MATCHES_BAYES in at.doubts and judged.verdict != "confirmed":
        return replace(finding, basis=None)
    return judged


def _judge(finding: Finding, truth: arb, question: Question, route: str) -> Finding:
    claim = finding.claim
    assert claim.printed is not None
    if not truth.is_finite() or not Decimal(claim.printed).is_finite():
        is_same = not Decimal(claim.printed).is_finite() and truth == arb(float(claim.printed))
        return replace(finding, verdict="confirmed" if is_same else "refuted")
    printed = Printed.read(claim.printed)
    distance = printed.distance(truth)
    finding = replace(
        finding,
        last_places=f"{float(distance):+z.2f}" if abs(distance) < 1e9 else distance.str(3, radius=False),
    )
    if abs(distance).contains(1) and _is_one_unit_away(question, printed, int(distance > 0) * 2 - 1):
        distance = arb(1)
    verdict, remark = _verdict(abs(distance), claim.tolerance, printed)
    if verdict == "refuted" and (power := _lost_scale(printed, truth)):
        verdict = "undecided"
        remark = f"It is 10^{power} times the true value. Write its scale, such as %, with the number."
    if verdict in ("last_digit", "refuted") and not question.predicted:
        rounding = printed.rounding_of(truth)
        remark = (
            f"{remark} The correct rounding is {rounding}. {explain_miss(question, printed, truth, route)}"
        )
        finding = replace(
            finding, correction=Correction("rounding", claim.printed, rounding, basis=finding.basis)
        )
    basis = None if verdict == "undecided" else finding.basis
    return replace(
        finding, verdict=verdict, basis=basis, reason=" ".join(f"{remark} {finding.reason}".split())
    )


def _lost_scale(printed: Printed, truth: arb) -> int:
    """The power of ten, if there is one, at which the digits are right. A paper may state it anywhere."""
    powers = (k for k in SCALES if abs(printed.distance(truth * 10**k)) < 1)
    # One digit matches too much at some power.
    return next(
        (k for k in powers if k == SCALES[0] or abs(truth * 10**k) > 10 * fraction_ball(printed.unit)), 0
    )


def _is_one_unit_away(question: Question, printed: Printed, side: int) -> bool:
    """Exactly, as 1 is from 0.999. A ball around that distance cannot tell."""
    assert question.quantity is not None
    atom = equality(question.quantity, parse(f"{question.claim.printed} - ({side * printed.unit})"))
    return is_proved(question, number_setting(question.claim)[1], atom)


def _verdict(distance: arb, tolerance: str | None, printed: Printed) -> tuple[Verdict, str]:
    if tolerance is not None:
        allowed = ball(exact(tolerance)) / fraction_ball(printed.unit)
        if 0 < allowed < distance <= 0.5:
            return "undecided", f"It is rounded correctly, but outside the stated tolerance of {tolerance}."
        if distance <= allowed or distance > allowed:
            within = bool(distance <= allowed)
            remark = f"It is {'within' if within else 'outside'} the stated tolerance of {tolerance}."
            return "confirmed" if within else "refuted", remark
    elif distance <= 0.5:
        return "confirmed", ""
    elif 0.5 < distance < 1:
        return "last_digit", ""
    elif distance >= 1:
        return "refuted", ""
    return "undecided", "The true value lies on the border between two verdicts, as far as we can tell."
