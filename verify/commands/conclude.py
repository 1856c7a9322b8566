"""How a command ends: print, write, and exit with the run's status."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import typer

from verify.commands.progress import progress_bar
from verify.model.finding import Report
from verify.model.options import Options

if TYPE_CHECKING:
    from verify.claims.reader import ClaimsFile
    from verify.report.page import Page


class Judging(NamedTuple):
    """The flags of a command that checks whole claims files."""

    options: Options
    only: list[str] | None
    strict: bool
    baseline: Path | None
    junit: Path | None
    out: Path | None
    as_json: bool

    def run(self, files: Sequence["ClaimsFile"], command: str, title: str = "") -> NoReturn:
        from verify.run import check_files

        with progress_bar() as progress:
            options = replace(self.options, progress=progress)
            report = check_files(
                files, self.only or (), self.strict, self.baseline, options, command, self.out is not None
            )
        conclude(replace(report, title=title or report.title), self.as_json, self.out, self.junit)


def conclude(
    report: Report, as_json: bool, out: Path | None = None, junit: Path | None = None, audit: bool = False
) -> NoReturn:
    if as_json:
        from verify.report.document import document, json_text

        print(json_text(document(report)), end="")
    else:
        from verify.report.terminal import print_audit, print_summary

        for finding in report.claims if audit else ():
            print_audit(finding)
        if not audit:
            print_summary(report)
    if out or junit:
        from verify.report import files
    if out is not None:
        print(f"The report is {files.write_report(report, out)[0]}.", file=sys.stderr)
    if junit is not None:
        files.write_junit(report, junit)
    raise typer.Exit(report.exit_status)


def publish(page: "Page", results: Mapping[str, Any], folder: Path) -> None:
    """What --out does for a command that judges no claims."""
    from verify.report.files import write_page

    print(f"Wrote {write_page(page, results, folder)[0]}", file=sys.stderr)
