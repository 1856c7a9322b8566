"""Checks whole claims files: their claims, their figures, and the changes from a baseline."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from derivations.exclusion import exclusive
from verify.checks.runner import run
from verify.claims.reader import ClaimsFile, read_claims, uncovered
from verify.claims.selection import select
from verify.model.figure import Figure
from verify.model.finding import Report
from verify.model.options import Options
from verify.report.baseline import read_baseline, regressions


@exclusive
def check(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    only: str | Sequence[str] = (),
    strict: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Check claims files, and return the `Report`.

    Parameters
    ----------
    path : path, or several
    only : str or sequence of str
        Globs on the claims' ids.
    strict : bool
        Whether to ignore acknowledgements.
    baseline : path, optional
        An earlier report.json, a change from which fails the run.
    **options
        The fields of `Options`, such as `routes`, `digits`, `seed` and `jobs`.

    Examples
    --------
    >>> check("examples/paper/claims.toml", routes="symbolic").ok
    True
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    patterns = [only] if isinstance(only, str) else list(only)
    command = shlex.join(
        ["check", *map(str, paths), *(word for each in patterns for word in ("--only", each))]
    )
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
    declared = [(plan, file.shared) for file in files for plan in file.figures if with_figures and not only]
    for plan, shared in declared:
        from verify.checks.figure import Plotted, draw

        figures.append(draw(plan, Plotted(shared, options.theory_routes[0])))
        options.progress("Figures", len(figures), len(declared))
    title = "; ".join(dict.fromkeys(file.title for file in files if file.title))
    report = replace(report, title=title, figures=(*figures, *report.figures), command=command, strict=strict)
    report = replace(report, routes=options.routes, fitter=options.fitter, uncovered=uncovered(files))
    checked = {finding.id for finding in report.claims}
    report = replace(report, left_out=tuple(claim.id for claim in claims if claim.id not in checked))
    if baseline is None:
        return report
    return replace(report, baseline=str(baseline), regressions=regressions(report, baseline, only))
