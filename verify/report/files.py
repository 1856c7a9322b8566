"""The files of a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numerics.atomic import write_file, write_files
from verify.model.finding import Report
from verify.report import ownership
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
        "report.json": json_text(document(report), for_file=True),
        "discrepancies.csv": discrepancies_csv(report),
        "errata.tex": errata_tex(report),
    }
    return _replace_report(Path(folder), contents)


def write_page(page: Page, results: Mapping[str, Any], folder: Path | str) -> list[Path]:
    """The same for a command that checks no claims. `results` is what its `--json` prints."""
    contents = {
        "report.html": page_html(page),
        "report.md": page_markdown(page),
        "report.json": json_text(results, for_file=True),
    }
    return _replace_report(Path(folder), contents)


def _replace_report(folder: Path, contents: Mapping[str, str]) -> list[Path]:
    """The commands ask this before their work too, but a file may have appeared since."""
    ownership.require_free_folder(folder, tuple(contents))
    paths = write_files(folder, {name: ownership.sealed(name, text) for name, text in contents.items()})
    for name in ownership.REPORT_FILES:
        if name not in contents and ownership.is_ours(folder / name, name):
            (folder / name).unlink()
    return paths


def write_junit(report: Report, path: Path | str) -> None:
    write_file(Path(path), junit_xml(report))
