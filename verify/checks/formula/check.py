"""A formula or an equation: proved, tested on points, or refuted and repaired."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from derivations.settings import in_order
from numerics.precise.balls import BITS_PER_DIGIT, to_text
from verify.checks.formula.boundary import failing_part
from verify.checks.formula.comparison import PointComparison
from verify.checks.formula.correction import basis_of, from_repair, without_repair
from verify.checks.formula.dimensions import with_dimensions
from verify.checks.formula.repair import failing_points, repair
from verify.checks.formula.rescaling import rescaling
from verify.checks.formula.root_cause import root_cause
from verify.checks.formula.trial import Trial
from verify.checks.routes.comparison import compare_evaluations
from verify.checks.working import derivation_steps
from verify.language.layouts import setting_at
from verify.language.limits import directions, path
from verify.language.numeric import AtPoint
from verify.language.points import MIXED_POINTS, mixed_point, spans_text
from verify.language.question import Question
from verify.language.scope import exact_setting, scope_of
from verify.language.ties import trusts_tie
from verify.model.claim import Claim
from verify.model.finding import Basis, Correction, Counterexample, Finding, RouteFinding, Step
from verify.model.options import Options
from verify.model.wording import plain, setting_text

# A counterexample shows this many digits, and more if the two values agree that far.
SHOWN_DIGITS, MOST_SHOWN_DIGITS = 10, 40
# With a larger share of its points out of reach, a formula that is not proved is not confirmed either.
MOST_UNRESOLVED = 0.25


def check_formula(claim: Claim, options: Options, formulas: Sequence[Claim] = ()) -> Finding:
    """`formulas` are the claims among which a root cause is sought."""
    question = Question.of(claim)
    scope = with_dimensions(question, scope_of(question))
    trial = Trial(question, scope, options.precise_routes[0], options.digits).run()
    routes = _routes(trial, options)
    finding = Finding(claim, str(scope), "undecided", None, routes=routes, steps=derivation_steps(question))
    if disagreement := next((route.reason for route in routes.values() if route.status == "disagrees"), None):
        return replace(finding, verdict="conflict", reason=disagreement)
    if trial.differing:
        return _wrong(finding, trial, trial.differing, formulas)
    if trial.of_kind("undefined"):
        return _undefined(finding, trial)
    return _unrefuted(finding, trial)


def _routes(trial: Trial, options: Options) -> Mapping[str, RouteFinding]:
    """At the point that decides the claim and, if it holds, at an irregular one."""
    held, irregular = (
        trial.of_kind("same"),
        [mixed_point(trial.scope, count) for count in range(MIXED_POINTS)],
    )
    spread = [*trial.of_kind("undefined")[:1], *(held or trial.results)[:1]]
    deciding = (
        [trial.differing] if trial.differing else spread + [c for c in held[1:] if c.point in irregular][:1]
    )
    # A limit is checked on the way to it, where quadrature is still sharp.
    question, scope = trial.question, trial.scope
    on_the_way = path(next(directions(question, scope.limit)))[0]
    places = [
        [
            c.at
            if route == c.at.route and not on_the_way
            else AtPoint(question, setting_at(scope, c.point | on_the_way), route, c.at.bits)
            for route in options.precise_routes
        ]
        for c in deciding
    ]
    return compare_evaluations(places, options.digits, trial.question.sides[0], deciding[0].index)


def _shown_setting(failure: PointComparison) -> dict[str, Any]:
    """A limit's variable is shown at its target, and not at the distant point that stood in for it."""
    return in_order({**failure.at.setting, **exact_setting(failure.at.question.claim.limit)})


def counterexample(failure: PointComparison) -> Counterexample:
    digits, (true, printed) = SHOWN_DIGITS, (failure.true, failure.printed)
    if true is not None and printed is not None and true != 0 and abs(true - printed) < abs(true):
        digits = max(digits, 4 - int(float(abs((true - printed) / true).log()) / math.log(10)))
    digits = min(digits, MOST_SHOWN_DIGITS)
    shown = ["undefined" if value is None else to_text(value, digits) for value in (printed, true)]
    entry = f"[{', '.join(map(str, failure.index))}]" if failure.index else ""
    return Counterexample(plain(_shown_setting(failure)), shown[0], shown[1], entry)


def _refuted(finding: Finding, failure: PointComparison, reason: str) -> Finding:
    example, doubts = counterexample(failure), " ".join(sorted(failure.at.doubts))
    basis: Basis = "numeric" if doubts else "certified"
    value = None if failure.true is None else to_text(failure.true, int(failure.at.bits / BITS_PER_DIGIT) - 2)
    reason = " ".join(filter(None, [reason, "The limit is exact." * bool(finding.claim.limit), doubts]))
    return replace(
        finding, verdict="refuted", basis=basis, value=value, reason=reason, counterexample=example
    )


def _undefined_part(trial: Trial) -> str:
    failure = trial.of_kind("undefined")[0]
    return _fails(failure, failing_part(trial, failure))


def _fails(failure: PointComparison, part: str) -> str:
    return f"It {'fails' if failure.at.constant_rule() else 'is undefined'} {part}. {failure.reason}"


def _wrong(finding: Finding, trial: Trial, failure: PointComparison, formulas: Sequence[Claim]) -> Finding:
    reasons = [
        "Its two sides differ." if trial.question.quantity is None else "It differs from the derived value."
    ]
    if (
        failure.true is not None
        and failure.printed is not None
        and abs(failure.printed / failure.true - 1) < 1e-6
    ):
        reasons.append(f"The difference in the example is {to_text(failure.printed - failure.true, 3)}.")
    reasons += filter(None, [failure.reason] * (not trial.scope.limit))
    if trial.of_kind("undefined"):
        reasons.append(_undefined_part(trial))
    finding = _refuted(finding, failure, " ".join(reasons))
    rescaled, found = rescaling(failing_points(trial)), repair(trial)
    if found is None:
        if any(held.point != failure.point for held in trial.of_kind("same")) and trial.scope.intervals:
            finding = replace(finding, reason=f"{finding.reason} It does so {failing_part(trial, failure)}.")
        return replace(finding, correction=without_repair(trial, failure, rescaled))
    steps = (*finding.steps, Step(f"The corrected formula was checked in turn. {_support(found.trial)}"))
    correction = from_repair(trial.question, found, rescaled)
    return replace(
        finding, correction=correction, steps=steps, root_cause=root_cause(trial, found.edit, formulas)
    )


def _undefined(finding: Finding, trial: Trial) -> Finding:
    failure = trial.of_kind("undefined")[0]
    if not trial.of_kind("same"):
        return _refuted(finding, failure, _fails(failure, "at every point that was tried"))
    part = failing_part(trial, failure)
    finding = _refuted(finding, failure, _fails(failure, part))
    description = f"It holds on the rest of its scope. {_support(trial)}"
    correction = Correction(
        "range", finding.scope, f"{finding.scope}, except {part}", description, "", basis_of(trial)
    )
    return replace(finding, correction=None if trial.gap else correction)


def _unrefuted(finding: Finding, trial: Trial) -> Finding:
    held, absent = trial.of_kind("same"), trial.of_kind("absent")
    untold = trial.of_kind("ambiguous") + trial.of_kind("doubtful") + trial.of_kind("unresolved")
    allowed = MOST_UNRESOLVED * len(trial.results) if trial.scope.is_range else 0
    if not held or (trial.proof is None and len(untold) > allowed):
        obstacle = (untold or absent)[0]
        where = setting_text(_shown_setting(obstacle)) or "the one setting"
        return replace(finding, reason=f"It could not be tested at {where}: {obstacle.reason}")
    if trial.gap:
        return replace(finding, reason=f"{trial.gap} No proof was found: {trial.no_proof}.")
    points_suffice = not (trial.proof or trial.scope.is_range) and all(
        (c.true is not None and not c.true.is_finite()) or trusts_tie(c.at) for c in held
    )
    remarks = [] if trial.proof else [_support(trial)]
    remarks += [f"{each.reason} The formula gives one of them." for each in held if each.reason][:1]
    if absent:
        remarks.append(f"There is no slope {failing_part(trial, absent[0])}. {absent[0].reason}")
    return replace(
        finding,
        verdict="confirmed" if trial.proof or points_suffice else "supported",
        basis=basis_of(trial),
        reason=" ".join(remarks),
        steps=(*finding.steps, Step(_support(trial))),
    )


def _support(trial: Trial) -> str:
    held, skipped = (len({repr(c.point) for c in trial.of_kind(kind)}) for kind in ("same", "unresolved"))
    tested = f"{held} point{'s' * (held != 1)}" + (f" ({skipped} more were out of reach)" if skipped else "")
    if trial.proof is None:
        agreement = (
            "on the way to the limit"
            if trial.scope.limit
            else f"to {trial.digits} digits or more (fewer at the extremes)"
            if trial.scope.is_range
            else f"to {trial.digits} digits or more"
        )
        spans = spans_text(trial.scope, [comparison.point for comparison in trial.of_kind("same")])
        return f"The two sides agree {agreement} at {tested}{spans}. No proof was found: {trial.no_proof}."
    return f"The difference of the two sides reduces to 0 {trial.proof}. They also agree at {tested}."
