"""The command lines that repeat a run, or one claim of it."""

import glob
import shlex
from itertools import pairwise

from verify.model.finding import ROUTES, Finding, Report
from verify.report.wording import PROGRAM


def run_command(command: str, seed: int = 0) -> str:
    """The command line that repeats a page of results."""
    return _completed(shlex.split(command), {"--seed": seed or None})


def report_command(report: Report) -> str:
    """The command line that repeats a run. It needs the baseline only if that changed the outcome."""
    baseline = report.baseline if report.regressions else ""
    return _completed(shlex.split(report.command), _options(report) | {"--baseline": baseline or None})


def claim_command(report: Report, finding: Finding) -> str:
    """The command line that repeats one claim."""
    words = shlex.split(report.command)
    if words[:1] in (["all"], ["show"]):
        words = ["show", finding.id]
    elif words[:1] == ["check"] and len(report.claims) > 1:
        kept = (word for pair in pairwise(["", *words]) if "--only" not in pair for word in pair[1:])
        words = [*kept, "--only", glob.escape(finding.id)]
    return _completed(words, _options(report)) if words else ""


def _options(report: Report) -> dict[str, object]:
    """The flags that can change a finding, each None at its default."""
    return {
        "--routes": None if set(report.routes) == set(ROUTES) else ",".join(report.routes),
        **{
            f"--{name}": None if getattr(report, name) == getattr(Report, name) else getattr(report, name)
            for name in ("seed", "digits", "fitter", "strict")
        },
    }


def _completed(words: list[str], options: dict[str, object]) -> str:
    for flag, value in options.items():
        if value is not None and flag not in words:
            words = [*words, flag] if value is True else [*words, flag, str(value)]
    return shlex.join([PROGRAM, *words])
