"""A claim's scope must lie within the conditions that are printed with it. Each is checked as a statement."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from derivations.errors import Refusal
from derivations.quantities import QUANTITIES
from derivations.settings import SETTINGS, setting_key, value_of
from derivations.syntax import parse
from verify.checks.statement.check import check_statement
from verify.claims.study_schema import read_protocol
from verify.language.names import ARRAYS
from verify.language.question import Question
from verify.language.scope import scope_of
from verify.model.claim import Claim, Premise
from verify.model.options import Options
from verify.model.place import refusal_at

# A claim that gives neither is about large samples at a fixed p.
_LARGE_SAMPLES = {"n": "inf", "kappa": "0"}
_PASSING = ("confirmed", "supported")
_SYMBOLIC = Options(routes=("symbolic",))


def require_premises(claim: Claim) -> None:
    """A sentence may go through several cases, so a condition that is met excuses those that it excludes."""
    if not claim.premises:
        return
    scoped = _with_scope_written(claim)
    known = {*scoped.scoped, *SETTINGS, *QUANTITIES, *ARRAYS}
    bearing = (each for each in claim.premises if known & {*each.names, *map(setting_key, each.names)})
    objections = {premise: _objection(premise, scoped) for premise in bearing}
    met = [premise for premise, objection in objections.items() if premise.is_in_text and not objection]
    for premise, objection in objections.items():
        if not objection or (premise.holds and _holds_anyway(premise.holds, premise, claim)):
            continue
        # A range and a limit at its end hold together, though no value meets both.
        kind = premise.names, premise.is_limit
        cases = (
            each
            for each in met
            if premise.is_in_text and premise.holds and (each.names, each.is_limit) == kind
        )
        if not any(
            _holds_anyway(f"not (({premise.holds}) and ({case.holds}))", premise, claim) for case in cases
        ):
            raise refusal_at(
                premise.source,
                f"The text says '{premise.text:.80}', {objection}, "
                "or type the claim as `latex` or `printed`.",
            )


def _with_scope_written(claim: Claim) -> Claim:
    """With all that it frees by mentioning it, fixes by a keyword, or takes from its study."""
    if claim.study is not None:
        protocol = read_protocol(claim.study)
        over = {key: list(values) for key, values in protocol.axes.items() if key not in claim.setting}
        setting = {key: value for key, value in protocol.setting.items() if key not in over}
        claim = replace(claim, setting=setting | dict(claim.setting), over=over | dict(claim.over))
        trees = [parse(text) for text in (claim.holds, claim.quantity) if text]
    else:
        scope = scope_of(question := Question.of(claim))
        free = {key: str(each) for key, each in scope.intervals.items()} | dict.fromkeys(scope.general, "any")
        implied = {"p": int(scope.fixed["p"])} if "p" in scope.fixed.keys() - claim.setting.keys() else {}
        claim = replace(claim, setting={**implied, **claim.setting}, over=free | dict(claim.over))
        trees = [tree for tree in (question.quantity, question.printed) if tree]
    fixed: dict[str, list[str]] = {}
    for tree in (*trees, *map(parse, filter(None, [claim.rule]))):
        for part in (part for part in tree.walk() if part.kind == "keyword"):
            fixed.setdefault(setting_key(part.label), []).append(str(part.children[0]))
    return replace(claim, over={**{k: v for k, v in fixed.items() if k not in claim.scoped}, **claim.over})


def _as_statement(premise: Premise, scoped: Claim) -> Claim:
    """On the same scope, so what only the premise mentions keeps its default."""
    keys = set(map(setting_key, premise.names))
    keys |= {SETTINGS[key].default for key in keys & SETTINGS.keys()} & SETTINGS.keys()
    has_rule = bool(QUANTITIES.keys() & premise.names)
    if {*premise.names} <= {"Sigma", "p"} and "delta" in scoped.over and "means" not in scoped.over:
        # Any Δ serves for a condition on the covariance.
        others = {key: values for key, values in scoped.over.items() if key != "delta"}
        scoped = replace(scoped, over=others, setting={**scoped.setting, "delta": 2})
    has_moments = bool(scoped.scoped & {"mu_pos", "components"})
    is_plain = not (
        has_moments or {*ARRAYS} & {*premise.names} or {"means", "covariance"} & scoped.over.keys()
    )

    def needed(values: Mapping[str, Any]) -> dict[str, Any]:
        kept = values if has_rule else keys if is_plain else {*keys, *SETTINGS, "means"}
        return {key: value for key, value in values.items() if key in kept}

    limit = {key: end for key, end in _LARGE_SAMPLES.items() if key in keys - scoped.scoped}
    claim = Claim(
        "",
        loss=scoped.loss if has_rule else None,
        method=scoped.method if has_rule else None,
        setting=needed(scoped.setting),
        over=needed(scoped.over),
        limit=needed(scoped.limit) | limit,
        holds=premise.holds,
        define=scoped.define,
        definitions=scoped.definitions,
    )
    freed = scope_of(Question.of(claim))
    defaults = {key: value_of(key, claim.setting) for key in freed.intervals.keys() - claim.scoped}
    if freed.general & {"means", "covariance"} - claim.scoped:
        defaults |= {"covariance": 1} if has_moments or "means" in claim.scoped else {"signal": "sparse"}
        defaults |= {} if has_moments or "p" in claim.scoped else {"p": 1}
    given = {key: value for key, value in defaults.items() if value is not None}
    return replace(claim, setting=given | dict(claim.setting))


def _objection(premise: Premise, scoped: Claim) -> str:
    if premise.names == ("Delta",) and not scoped.scoped & {"delta", "means", "mu_pos", "components"}:
        return ""  # the claim does not depend on Δ
    with suppress(Refusal):
        if premise.holds:
            found = check_statement(_as_statement(premise, scoped), _SYMBOLIC)
            breach = f"but the claim would be judged on {found.scope}. State it in `over` or `setting`"
            return "" if found.verdict in _PASSING else breach
    return "which may be a condition and is not read. Explain its symbols in [notation]"


def _holds_anyway(holds: str, premise: Premise, claim: Claim) -> bool:
    """For every value of the premise's names, as a definition does, or Δ > 0."""
    if QUANTITIES.keys() & premise.names:
        return False
    keys = map(setting_key, {*premise.names} - {*ARRAYS})
    over = {key: SETTINGS[key].range if key in SETTINGS else "any" for key in keys}
    everywhere = Claim("", over=over, holds=holds, define=claim.define)
    try:
        return check_statement(everywhere, _SYMBOLIC).verdict in _PASSING
    except Refusal:
        return False
