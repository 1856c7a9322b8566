"""A finished trial as a finding, with the protocol that was followed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from derivations.errors import Undefined
from derivations.loss import Loss
from numerics.simulation.experiment import Learner
from verify.checks.study.quantities import Quantities
from verify.checks.study.trial import StudyTrial
from verify.checks.study.wording import fit_sentences, fitter_names, rounded
from verify.model.finding import Correction, Finding, RouteFinding, Status, Step
from verify.model.wording import setting_words

SHOWN_ENTRIES = 12
_PREDICTED = {"mean(error)": "error", "mean(excess)": "excess"}


def finding(trial: StudyTrial) -> Finding:
    claim, evidence, verdict = trial.claim, trial.evidence, trial.verdict or "undecided"
    tally = trial.store.tally(trial.needs, trial.replicates)
    has_loss = any(isinstance(need.task.learner.rule, Loss) for need in trial.needs)
    details = {
        "fitters": fitter_names(trial.store.options.fitter, tally, has_loss),
        "replicates": trial.replicates,
        **evidence.details,
        "counts": asdict(tally),
        "assumed": list(trial.design.protocol.assumed),
    }
    settled = verdict == "confirmed" or trial.mismatch
    status: Status = "disagrees" if tally.conflict else "agrees" if settled else "inconclusive"
    route_reason = tally.conflict or " ".join(
        ["Only simulation reaches a finite sample.", *fit_sentences(tally)]
    )
    correction = None
    if verdict == "refuted" and trial.is_value and evidence.value:
        correction = Correction("derived", claim.text, evidence.value, "Our estimate.", basis="statistical")
    return Finding(
        claim,
        _scope(trial),
        verdict,
        "statistical",
        value=evidence.value,
        reason=tally.conflict
        or " ".join([evidence.sentence, *_qualification(trial, tally.without_rule), *_prediction(trial)]),
        routes={"simulation": RouteFinding(status, evidence.value, route_reason, details)},
        correction=correction,
        steps=(*_steps(trial), *map(Step, fit_sentences(tally))),
    )


def _qualification(trial: StudyTrial, without_rule: int) -> Iterator[str]:
    if without_rule:
        yield f"{without_rule:,} fits found no minimiser, so the study has no mean."
    elif trial.mismatch:
        yield "A larger, independent sample repeated the mismatch."
        if trial.verdict == "undecided":
            yield "Part of the protocol is assumed, so this does not refute the source."
    elif trial.verdict == "undecided" and trial.needs:
        yield f"{trial.replicates:,} replicates do not settle it; the study's max_replicates allows more."


def _prediction(trial: StudyTrial) -> Iterator[str]:
    """It stands beside a printed mean error, and has no part in the verdict."""
    if trial.is_value and trial.needs and (name := _PREDICTED.get(str(trial.node))):
        with suppress(Undefined):
            found = Quantities(trial.design, trial.store).expected(trial.scope)
            value = rounded(getattr(found, name), found.margin)
            yield f"Theory predicts {value}, an approximation that may be off by {found.margin:.2g}."


def _scope(trial: StudyTrial) -> str:
    ranges: dict[str, dict[Any, None]] = {}
    for point in trial.points:
        for key, value in point.items():
            ranges.setdefault(key, {})[str(value)] = None
    ranges["n"] = dict.fromkeys(map(str, sorted({need.task.n for need in trial.needs})))
    listed = {
        key: "{" + ", ".join(values) + "}" if len(values) > 1 else "".join(values)
        for key, values in ranges.items()
    }
    short = {key: f"({', '.join(map(str, value))})" for key, value in trial.scope.items() if _is_short(value)}
    values = trial.scope | short | listed
    words = setting_words({key: value for key, value in values.items() if value != ""})
    return words.replace("= {", "∈ {")


def _is_short(value: Any) -> bool:
    """Whether it is a vector that fits in a line."""
    return isinstance(value, list) and 0 < len(value) <= SHOWN_ENTRIES and isinstance(value[0], int | str)


def _steps(trial: StudyTrial) -> Iterator[Step]:
    protocol = trial.design.protocol
    yield from (Step(f"Stated: {sentence}") for sentence in protocol.stated)
    yield from (Step(f"Assumed: {sentence}") for sentence in protocol.assumed)
    if not trial.needs:
        return
    yield Step(
        f"Draw {trial.replicates:,} replicates with seed {trial.store.options.seed}. "
        "Class counts are binomial; rules share their samples, and smaller ones are nested."
    )
    learners = dict.fromkeys(need.task.learner for need in trial.needs)
    fitted = "; ".join(map(_learner_words, learners))
    yield Step(f"Fit {fitted}. Compute each rule's error exactly, on clean labels.")
    if any(len(learner.path) > 1 for learner in learners):
        yield Step("On a path each sample takes its least error, unless the claim runs along the path.")
    used = trial.node.names()
    abbreviations = [
        f"{head} = {body}" for head, body in trial.claim.define.items() if head.split("(")[0] in used
    ]
    where = f", where {'; '.join(abbreviations)}" if abbreviations else ""
    yield Step(f"Estimate this, with a jackknife standard error over the replicates{where}.", str(trial.node))


def _learner_words(learner: Learner) -> str:
    path, is_loss = learner.path, isinstance(learner.rule, Loss)
    kind = "ridge" if is_loss else "weight"
    name = learner.rule.name if len(path) > 1 else learner.rule
    words = f"{name}{' on standardised predictors' * learner.standardise}"
    if len(path) > 1:
        return f"{words} at {len(path)} {kind}s from {min(path):.3g} to {max(path):.3g}"
    return f"{words} with ridge {path[0]:.3g}" if is_loss and path[0] else words
