"""The files of a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numerics.atomic import write_file, write_files
from verify.model.finding import Report
from verify.report.document import document, json_text
from verify.report.errata import errata_tex
from verify.report.junit import junit_xml
from verify.report.markdown import page_markdown, report_markdown
from verify.report.page import Page
from verify.report.spreadsheet import discrepancies_csv
from verify.report.webpage import page_html, report_html


def write_report(report: Report, folder: Path | str) -> list[Path]:
    """Returns the paths, the one to open first."""
    contents = {
        "report.html": report_html(report),
        "report.md": report_markdown(report),
        "report.json": json_text(document(report)),
        "discrepancies.csv": discrepancies_csv(report),
        "errata.tex": errata_tex(report),
    }
    return write_files(Path(folder), contents)


def write_page(page: Page, results: Mapping[str, Any], folder: Path | str) -> list[Path]:
    """The same for a command that checks no claims. `results` is what its `--json` prints."""
    contents = {
        "report.html": page_html(page),
        "report.md": page_markdown(page),
        "report.json": json_text(results),
    }
    return write_files(Path(folder), contents)


def write_junit(report: Report, path: Path | str) -> None:
    write_file(Path(path), junit_xml(report))
