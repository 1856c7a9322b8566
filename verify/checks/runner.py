"""Runs each claim through the check of its kind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from derivations.errors import Refusal
from derivations.scalar import exact
from numerics.processes import in_parallel
from verify.claims.migration import migrated
from verify.model.claim import Claim
from verify.model.figure import Figure
from verify.model.finding import Finding, Report
from verify.model.options import Options, no_progress
from verify.model.place import located

# Starting other processes takes about a second, which fewer claims than this would not win back.
FEWEST_IN_PARALLEL = 24
# Neighbours in a file share losses and settings, so they stay together.
BATCH_SIZE = 8


def run(claims: Sequence[Claim], options: Options, context: Sequence[Claim] = ()) -> Report:
    """`context` is the claims among which the root cause of an inherited error is sought."""
    as_written, claims, context = claims, list(map(migrated, claims)), list(map(migrated, context))
    deterministic = [claim for claim in claims if claim.kind != "simulated"]
    simulated = [claim for claim in claims if claim.kind == "simulated"]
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
    by_id = {finding.id: finding for finding in findings}
    ordered = tuple(replace(by_id[claim.id], claim=claim) for claim in as_written)
    return Report(ordered, figures=tuple(figures), seed=options.seed, digits=options.digits)


def _deterministic(claims: Sequence[Claim], context: Sequence[Claim], options: Options) -> list[Finding]:
    formulas = [claim for claim in context if claim.kind == "formula"]
    jobs = options.jobs if len(claims) >= FEWEST_IN_PARALLEL else 1
    size, quiet = 1 if jobs == 1 else BATCH_SIZE, replace(options, progress=no_progress)
    calls = ((claims[start : start + size], quiet, formulas) for start in range(0, len(claims), size))
    findings = []
    for finding in chain.from_iterable(in_parallel(_check_batch, calls, jobs)):
        findings.append(finding)
        options.progress("Claims", len(findings), len(claims))
    return findings


def _check_batch(claims: Sequence[Claim], options: Options, formulas: Sequence[Claim]) -> list[Finding]:
    return [check_claim(claim, options, formulas) for claim in claims]


def check_claim(claim: Claim, options: Options, formulas: Sequence[Claim] = ()) -> Finding:
    """By the deterministic routes."""
    with located(claim.source):
        if claim.tolerance is not None and not exact(claim.tolerance).is_nonnegative:
            raise Refusal(f"A tolerance is a finite number that is not negative, not {claim.tolerance}.")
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

        # An approximate formula is a statement about its distance from the truth.
        equation = claim.holds or f"({claim.quantity}) == ({claim.formula})"
        finding = check_statement(replace(claim, holds=equation, quantity=None, formula=None), options)
        return replace(finding, claim=claim)
