"""How every command that judges claims ends: print, write, and exit with the run's status."""

import sys
from pathlib import Path
from typing import NoReturn

import typer

from verify.model.finding import Report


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
