"""Runs each claim through the check of its kind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

from derivations.errors import BadLoss, BadPopulation, Refusal
from numerics.processes import in_parallel
from verify.checks.predicted import within_margins
from verify.checks.premises import require_premises
from verify.checks.rehearsal import rehearse
from verify.claims.migration import migrated, own_variables
from verify.model.claim import Claim
from verify.model.figure import Figure
from verify.model.finding import Finding, Report
from verify.model.options import Options, no_progress
from verify.model.place import located
from verify.model.wording import first_few

# Starting other processes takes about a second, which fewer claims than this would not win back.
FEWEST_IN_PARALLEL = 24
# Neighbours in a file share losses and settings, so they stay together.
BATCH_SIZE = 8
MAX_ERRORS_LISTED = 30

Found = TypeVar("Found")


def run(claims: Sequence[Claim], options: Options, context: Sequence[Claim] = ()) -> Report:
    """`context` is the claims among which the root cause of an inherited error is sought."""
    as_written, claims, context = claims, list(map(migrated, claims)), list(map(migrated, context))
    without_value = _rehearsed(claims, options)
    deterministic = [claim for claim in claims if claim.kind != "simulated" and claim.id not in without_value]
    simulated = [claim for claim in claims if claim.kind == "simulated" and claim.id not in without_value]
    findings = _deterministic(deterministic, context or claims, options)
    figures: list[Figure] = []
    if "simulation" in options.routes and any(claim.kind == "number" for claim in deterministic):
        from verify.checks.simulation.numbers import with_simulation

        findings = with_simulation(findings, options)
    if "simulation" in options.routes and simulated:
        from verify.checks.study.check import check_simulated

        studied, figures = check_simulated(simulated, options)
        findings += studied
    else:
        reason = "Only a simulation can judge it, and that route was not run."
        findings += [Finding(claim, "not tested", "undecided", None, reason=reason) for claim in simulated]
    by_id = {finding.id: finding for finding in findings} | without_value
    ordered = tuple(_as_written(by_id[claim.id], claim) for claim in as_written)
    return Report(ordered, figures=tuple(figures), seed=options.seed, digits=options.digits)


def _as_written(finding: Finding, claim: Claim) -> Finding:
    reason = finding.reason
    if claim.format_version == 1 and (
        shadowing := sorted(own_variables(claim) & {*claim.setting, *claim.over})
    ):
        reason += f" Here {shadowing[0]} is the file's own variable; format_version = 2 makes it our setting."
    return replace(finding, claim=claim, reason=reason.strip())


def _rehearsed(claims: Sequence[Claim], options: Options) -> dict[str, Finding]:
    """Refuses all bad claims together. But a table's cell whose setting has no value is only undecided."""
    found = zip(claims, _in_batches(_refusal, claims, options), strict=True)
    refused = [(claim, refusal) for claim, refusal in found if refusal is not None]
    ids = {claim.id for claim, _ in refused}
    sound_tables = {claim.cell.table for claim in claims if claim.cell and claim.id not in ids}
    findings, errors = {}, {}
    for claim, refusal in refused:
        if claim.cell and claim.cell.table in sound_tables and isinstance(refusal, BadPopulation | BadLoss):
            reason = f"Its setting has no value. {str(refusal).removeprefix(f'{claim.source}: ')}"
            findings[claim.id] = Finding(claim, "not tested", "undecided", None, reason=reason)
        else:
            errors[str(refusal)] = refusal
    if errors:
        first = next(iter(errors.values()))
        first.args = ("\n".join(first_few(list(errors), MAX_ERRORS_LISTED)),)
        raise first
    return findings


def _refusal(claim: Claim, options: Options) -> Refusal | None:
    try:
        with located(claim.source):
            if claim.kind != "simulated":
                rehearse(claim)
            elif "simulation" in options.routes:
                from verify.checks.study.check import rehearse_study

                rehearse_study(claim, options)
            require_premises(claim)
    except Refusal as refusal:
        return refusal
    return None


def _deterministic(claims: Sequence[Claim], context: Sequence[Claim], options: Options) -> list[Finding]:
    formulas, findings = [claim for claim in context if claim.kind == "formula"], []
    for finding in _in_batches(partial(_check, formulas=formulas), claims, options):
        findings.append(finding)
        options.progress("Claims", len(findings), len(claims))
    return findings


def _in_batches(
    work: Callable[[Claim, Options], Found], claims: Sequence[Claim], options: Options
) -> Iterator[Found]:
    jobs = options.jobs if len(claims) >= FEWEST_IN_PARALLEL else 1
    size, quiet = 1 if jobs == 1 else BATCH_SIZE, replace(options, progress=no_progress)
    calls = ((work, claims[start : start + size], quiet) for start in range(0, len(claims), size))
    return chain.from_iterable(in_parallel(_batch, calls, jobs))


def _batch(work: Callable[[Claim, Options], Found], claims: Sequence[Claim], options: Options) -> list[Found]:
    return [work(claim, options) for claim in claims]


def _check(claim: Claim, options: Options, formulas: Sequence[Claim]) -> Finding:
    finding = within_margins(check_claim(claim, options, formulas), options, check_claim)
    if claim.lenient is None:
        return finding
    strictly = check_claim(replace(claim, **claim.lenient.strict, lenient=None), options)
    return replace(finding, strictly=within_margins(strictly, options, check_claim))


def check_claim(claim: Claim, options: Options, formulas: Sequence[Claim] = ()) -> Finding:
    """By the deterministic routes."""
    with located(claim.source):
        if claim.kind == "number":
            from verify.checks.number.check import check_number

            return check_number(claim, options)
        if not options.precise_routes:
            reason = "It is judged by the symbolic or the quadrature route, and neither was run."
            return Finding(claim, "not tested", "undecided", None, reason=reason)
        if claim.kind == "formula" and claim.tolerance is None:
            from verify.checks.formula.check import check_formula

            return check_formula(claim, options, formulas)
        from verify.checks.statement.check import check_statement

        return check_statement(claim, options)
