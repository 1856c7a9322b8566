"""report.html: one file, with its style, script, mathematics and figures inside it."""

import base64
import hashlib
from collections import Counter
from functools import cache
from importlib import resources
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from verify.model.figure import Figure
from verify.model.finding import PASSING, ROUTES, Report
from verify.report import chart, digest, escape, palette, prose, rerun, sources, typeset, wording
from verify.report.difference import marked_texts
from verify.report.document import versions
from verify.report.layout import cell_words, printed_tables
from verify.report.mathml import mathml
from verify.report.page import Page
from verify.report.tabulate import Best, as_symbol

# A verdict is never told by its colour alone.
_SIGNS = {
    "confirmed": "✓",
    "supported": "~",
    "definition": "≡",
    "last_digit": "≈",
    "refuted": "✗",
    "undecided": "?",
    "conflict": "!",
}


def report_html(report: Report) -> str:
    groups = digest.discrepancies(report)
    confirmed = Counter(
        (each.claim.kind, each.basis) for each in report.claims if digest.standing(each) == "confirmed"
    )
    figures = sorted(report.figures, key=lambda figure: figure.id)
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=report.title or wording.DEFAULT_TITLE,
            report=report,
            groups={
                verdict: [g for g in groups if g.finding.verdict == verdict] for verdict in wording.VERDICTS
            },
            confirmed=confirmed,
            bases=[basis for basis in wording.BASES if any(basis == each for _, each in confirmed)],
            kinds=Counter(finding.claim.kind for finding in report.claims),
            standings=Counter((each.claim.kind, digest.standing(each)) for each in report.claims),
            statuses=Counter(
                (name, wording.route_status(finding, name)) for finding in report.claims for name in ROUTES
            ),
            # Many cells share one derivation, which the page holds once.
            first_working={finding.steps: finding for finding in reversed(report.claims)},
            ids={finding.id for finding in report.claims},
            tables=printed_tables(report.claims),
            figures=figures,
            slots=palette.slots(*figures),
        )
    )


def page_html(page: Page) -> str:
    slots = palette.slots(
        *(part for each in page.sections for part in each.parts if isinstance(part, Figure))
    )
    return _environment().get_template("page.html").render(title=page.title, page=page, slots=slots)


def _anchor(name: str, kind: str = "claim") -> str:
    return f"{kind}-" + quote(name, safe="/=,", errors="backslashreplace")


def _printable(value: Any) -> Any:
    return escape.terminal(value) if type(value) is str else "" if value is None else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    folder = resources.files(__package__) / "templates"
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("style.css", "script.js"))
    environment.globals |= {
        "style": Markup(style),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "PASSING": PASSING,
        "ROUTES": ROUTES,
        "SIGNS": _SIGNS,
        "anchor": _anchor,
        "as_symbol": as_symbol,
        "cell_words": cell_words,
        "chart": chart,
        "digest": digest,
        "marked_texts": marked_texts,
        "mathml": mathml,
        "palette": palette,
        "prose": prose,
        "rerun": rerun,
        "sources": sources,
        "typeset": typeset,
        "versions": versions,
        "wording": wording,
    }
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    return environment
