"""A printed number against the value that the deterministic routes find."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy
from flint import arb, ctx

from derivations.errors import Refusal
from derivations.scalar import exact
from numerics.precise.agreement import agree
from numerics.precise.balls import BITS_PER_DIGIT, ball, to_text
from verify.checks.number.near_miss import explain_miss
from verify.checks.routes.second_opinion import contradicts
from verify.checks.working import derivation_steps
from verify.language.layouts import setting_at
from verify.language.numeric import AtPoint
from verify.language.outcomes import NoValue, Unresolved
from verify.language.question import Question
from verify.language.scope import Scope, exact_setting
from verify.language.values import sharp_value
from verify.model.claim import Claim
from verify.model.finding import Basis, Correction, Finding, RouteFinding, Status, Verdict
from verify.model.options import MAX_DIGITS, Options

# The truth is found to this many digits beyond the printed ones, so that its rounding is seldom in doubt.
SPARE_DIGITS = 10


@dataclass(frozen=True)
class Printed:
    """A number as it was printed: its value, and one unit of its last place."""

    value: Fraction
    unit: Fraction
    places: int

    @classmethod
    def read(cls, text: str) -> "Printed":
        places = -int(Decimal(text).as_tuple().exponent)
        return cls(Fraction(Decimal(text)), Fraction(10) ** -places, places)

    def distance(self, truth: arb) -> arb:
        """(printed − true), in units of the last place."""
        return (_ball(self.value) - truth) / _ball(self.unit)

    def rounding_of(self, truth: arb) -> str:
        units = int((truth / _ball(self.unit) + 0.5).mid().floor().unique_fmpz())
        return format(Decimal(f"{units}e{-self.places}"), "f" if 0 <= self.places <= 12 else "e")


def _ball(number: Fraction) -> arb:
    return ball(sympy.Rational(number))


def number_setting(claim: Claim) -> tuple[dict[str, Any], Scope]:
    if claim.over or claim.limit:
        raise Refusal(
            'A printed number belongs to one setting. Use `setting`, with p = "inf" for that limit.'
        )
    scope = Scope(exact_setting(claim.setting), {}, {}, frozenset(), {})
    return setting_at(scope, dict(scope.fixed)), scope


def check_number(claim: Claim, options: Options) -> Finding:
    question, (setting, scope) = Question.of(claim), number_setting(claim)
    assert claim.printed is not None
    assert question.quantity is not None
    digits = min(
        MAX_DIGITS, max(options.digits, len(Decimal(claim.printed).as_tuple().digits) + SPARE_DIGITS)
    )
    values: dict[str, arb | NoValue] = {}
    evaluations: list[AtPoint] = []
    for route in options.precise_routes:
        try:
            values[route], at = sharp_value(question, question.quantity, setting, route, digits)
            at.scalar(question.quantity)
            evaluations.append(at)
        except NoValue as failure:
            values[route] = failure
    routes = _route_findings(values, evaluations, options.digits)
    finding = Finding(claim, str(scope), "undecided", None, routes=routes, steps=derivation_steps(question))
    if not values:
        return replace(finding, reason="A printed number is judged by the symbolic or the quadrature route.")
    if any(route.status == "disagrees" for route in routes.values()):
        return replace(finding, verdict="conflict", reason="The symbolic and the quadrature route disagree.")
    truth = min(values.values(), key=lambda value: isinstance(value, Unresolved))
    if isinstance(truth, NoValue):
        if isinstance(truth, Unresolved):
            return replace(finding, reason=str(truth))
        return replace(finding, verdict="refuted", basis="numeric", reason=f"No such value exists. {truth}")
    doubts = " ".join(sorted(evaluations[0].doubts))
    basis: Basis = "numeric" if doubts else "certified"
    finding = replace(finding, basis=basis, value=to_text(truth, options.digits), reason=doubts)
    with ctx.workprec(int(2 * digits * BITS_PER_DIGIT)):
        return _judge(finding, truth, question, evaluations[0].route)


def _route_findings(
    values: Mapping[str, Any], evaluations: list[AtPoint], digits: int
) -> dict[str, RouteFinding]:
    """Each deterministic route's value or failure, and whether the other one bears it out."""
    gave_up = [route for route, value in values.items() if isinstance(value, Unresolved)]
    found = [None if isinstance(v, NoValue) else v for route, v in values.items() if route not in gave_up]
    status: Status = "inconclusive"
    if len(found) == 2:
        status = "agrees" if agree(found[0], found[1], digits) else "disagrees"
    elif any(contradicts(route, at) for route in gave_up for at in evaluations):
        status = "disagrees"
    alone = "No other deterministic route gave a value." if len(found) < 2 else ""
    return {
        route: RouteFinding(status, None, str(value))
        if isinstance(value, NoValue)
        else RouteFinding(status, str(to_text(value, digits)).replace("'", ""), alone)
        for route, value in values.items()
    }


def _judge(finding: Finding, truth: arb, question: Question, route: str) -> Finding:
    claim = finding.claim
    assert claim.printed is not None
    if not truth.is_finite() or not Decimal(claim.printed).is_finite():
        return replace(finding, verdict="confirmed" if float(truth) == float(claim.printed) else "refuted")
    printed = Printed.read(claim.printed)
    distance = printed.distance(truth)
    finding = replace(
        finding,
        last_places=f"{float(distance):+z.2f}" if abs(distance) < 1e9 else distance.str(3, radius=False),
    )
    verdict, remark = _verdict(abs(distance), claim.tolerance, printed)
    if verdict in ("last_digit", "refuted"):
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


def _verdict(distance: arb, tolerance: str | None, printed: Printed) -> tuple[Verdict, str]:
    if tolerance is not None:
        allowed = ball(exact(tolerance)) / _ball(printed.unit)
        if distance <= allowed or distance > allowed:
            within = bool(distance <= allowed)
            remark = f"It is {'within' if within else 'outside'} the stated tolerance of {tolerance}."
            return "confirmed" if within else "refuted", remark
    elif distance <= 0.5:
        return "confirmed", ""
    elif 0.5 < distance < 1:
        return "last_digit", ""
    # A truth that is exactly one unit away, as 1 is from 0.999, has a ball around that distance.
    elif distance >= 1 or (distance.contains(1) and distance.rad() < 10**-SPARE_DIGITS):
        return "refuted", ""
    return "undecided", "The true value lies on the border between two verdicts, as far as we can tell."
