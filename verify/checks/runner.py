"""Runs each claim through the check of its kind."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from derivations.errors import Refusal
from derivations.scalar import exact
from verify.claims.entry import located
from verify.claims.reader import ClaimsFile, read_claims
from verify.claims.selection import select
from verify.model.claim import Claim
from verify.model.figure import Figure
from verify.model.finding import Finding, Report
from verify.model.options import Options
from verify.report.baseline import read_baseline, regressions

# Starting other processes takes about a second, which fewer claims than this would not win back.
FEWEST_IN_PARALLEL = 24
# Neighbours in a file share losses and settings, so they stay together.
BATCH_SIZE = 8


def check(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    only: str | Sequence[str] = (),
    strict: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Checks one or more claims files. `options` are the fields of `Options`, such as `routes` and
    `digits`.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    patterns = [only] if isinstance(only, str) else list(only)
    command = shlex.join(["check", *map(str, paths)])
    files = [read_claims(path).require_claims() for path in paths]
    return check_files(
        files, patterns, strict, None if baseline is None else Path(baseline), Options(**options), command
    )


def check_files(
    files: Sequence[ClaimsFile],
    only: Sequence[str],
    strict: bool,
    baseline: Path | None,
    options: Options,
    command: str,
    with_figures: bool = False,
) -> Report:
    """Without the simulation route, the claims that only it can judge are left out, unless they are all."""
    if baseline is not None:
        # A mistyped path should not cost the whole run.
        read_baseline(baseline)
    everything = [claim for file in files for claim in file.claims]
    claims = select(everything, only)
    judged = [claim for claim in claims if claim.kind != "simulated" or "simulation" in options.routes]
    report = run(judged or claims, options, everything)
    figures: list[Figure] = []
    for file in (file for file in files if with_figures and file.figures and not only):
        from verify.checks.figures import draw_declared

        figures += draw_declared(file.figures, file.definitions, options, define=file.define)
    title = "; ".join(dict.fromkeys(file.title for file in files if file.title))
    report = replace(report, title=title, figures=(*figures, *report.figures), command=command, strict=strict)
    return report if baseline is None else replace(report, regressions=regressions(report, baseline, only))


def run(claims: Sequence[Claim], options: Options, context: Sequence[Claim] = ()) -> Report:
    """`context` is the claims among which the root cause of an inherited error is sought."""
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
    ordered = tuple(by_id[claim.id] for claim in claims)
    return Report(ordered, figures=tuple(figures), seed=options.seed, digits=options.digits)


def _deterministic(claims: Sequence[Claim], context: Sequence[Claim], options: Options) -> list[Finding]:
    formulas = [claim for claim in context if claim.kind == "formula"]
    batches = [claims[start : start + BATCH_SIZE] for start in range(0, len(claims), BATCH_SIZE)]
    results: Iterator[Finding]
    if options.jobs == 1 or len(claims) < FEWEST_IN_PARALLEL:
        results = (check_claim(claim, options, formulas) for claim in claims)
    else:
        from joblib import delayed

        from numerics.processes import in_parallel

        quiet = replace(options, progress=Options().progress)
        tasks = (delayed(_check_batch)(batch, quiet, formulas) for batch in batches)
        results = chain.from_iterable(in_parallel(options.jobs, tasks))
    findings = []
    for finding in results:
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
