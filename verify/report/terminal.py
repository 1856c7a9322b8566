"""A run's summary, and one claim's worked audit, on standard output."""

import textwrap

from rich.console import Console
from rich.text import Text

from verify.model.finding import ROUTES, Correction, Finding, Report
from verify.report import digest, escape, sources, wording
from verify.report.difference import marked_texts

_STYLES = {
    "confirmed": "bold green",
    "supported": "green",
    "last_digit": "bold yellow",
    "refuted": "bold red",
    "undecided": "bold cyan",
    "conflict": "bold magenta",
}
_LABEL_WIDTH = 13
_READABLE_WIDTH = 110


class _Printer:
    """Prose wraps under its first word. Formulas and ids never wrap, so that they can be copied."""

    def __init__(self) -> None:
        self.console = Console(soft_wrap=True)
        self.width = min(self.console.width, _READABLE_WIDTH) if self.console.is_terminal else _READABLE_WIDTH

    def line(self, *pieces: tuple[str, str]) -> None:
        self.console.print(Text.assemble(*((escape.terminal(text), style) for text, style in pieces)))

    def heading(self, text: str) -> None:
        self.line((f"\n{text}", "bold"))

    def field(self, label: str, text: str, wrap: bool = True, style: str = "") -> None:
        text = escape.line(text)
        room = max(self.width - _LABEL_WIDTH - 2, _LABEL_WIDTH)
        rows = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False) if wrap else [text]
        for number, row in enumerate(filter(None, rows)):
            self.line((_margin("" if number else label), "dim"), (row, style))

    def difference(self, finding: Finding, correction: Correction) -> None:
        """In the author's LaTeX, where there is any."""
        repair = sources.latex_repair(finding)
        shown = repair or correction
        if repair and correction.within:
            self.field("in", repair.source, wrap=False)
        texts = marked_texts(escape.line(shown.before), escape.line(shown.after))
        for label, sign, colour, pieces in zip(
            wording.correction_labels(correction), "-+", ("red", "green"), texts, strict=True
        ):
            styled = [(text, f"bold underline {colour}" if changed else "") for text, changed in pieces]
            self.line((_margin(label.lower()), "dim"), (f"{sign} ", colour), *styled)
            carets = "".join(("^" if changed else " ") * len(text) for text, changed in pieces)
            if correction.kind == "edit" and "^" in carets and len(carets) < self.width - _LABEL_WIDTH - 4:
                self.line((f"{_margin('')}  {carets.rstrip()}", colour))
        self.field("", wording.correction_text(correction))


def _margin(label: str) -> str:
    return f"  {label:<{_LABEL_WIDTH - 1}} "


def print_summary(report: Report) -> None:
    out = _Printer()
    if report.title:
        out.line((escape.line(report.title), "bold"))
    for group in digest.discrepancies(report):
        _print_discrepancy(out, group)
    if supported := digest.supported(report):
        out.heading("Supported, but not proved")
        for finding in supported:
            _print_verdict_line(out, finding)
            out.field("why", wording.further_reason(finding))
    if not report.strict and (stale := digest.stale(report)):
        out.heading("Stale acknowledgements")
        for finding in stale:
            out.line((f"  {escape.line(finding.id)}: {digest.failure(finding, strict=False)}", ""))
    if report.uncovered:
        out.heading(sources.UNCOVERED)
        for display in report.uncovered:
            out.line(
                (f"  {escape.line(sources.display_name(display))}  ", ""),
                (f"{escape.line(display.latex):.60}", "dim"),
            )
    if report.regressions:
        out.heading("Changes from the baseline")
        for change in report.regressions:
            out.line((f"  {escape.line(change)}", ""))
    out.line()
    headings, rows = digest.tally(report)
    for row in headings, *rows:
        cells = "".join(
            f"{cell:>{len(heading) + 3}}" for cell, heading in zip(row[1:], headings[1:], strict=True)
        )
        out.line((f"{row[0]:<10}{cells}", "bold" if row is headings else ""))
    if report.left_out:
        out.line((f"\n{digest.left_out(report)}", ""))
    status = f"\nExit status {report.exit_status}"
    out.line((status, "bold green" if report.ok else "bold red"), (f": {digest.exit_reason(report)}.", ""))


def _print_discrepancy(out: _Printer, group: digest.Discrepancy) -> None:
    """An acknowledged one is known already, so it gets no details."""
    finding = group.finding
    if not finding.acknowledged:
        out.line()
    _print_verdict_line(out, finding)
    if not finding.acknowledged:
        out.field("", " · ".join(filter(None, [finding.claim.title, *sources.places(finding.claim)])))
        out.field("read as", finding.claim.text if "" in finding.claim.written else "", wrap=False)
        out.field("example", wording.counterexample_text(finding))
        out.field("why", wording.further_reason(finding))
        if finding.correction:
            out.difference(finding, finding.correction)
    for inheritor in group.affected:
        _print_verdict_line(out, inheritor, "  and so ")
    if not finding.acknowledged:
        out.line()


def _print_verdict_line(out: _Printer, finding: Finding, lead: str = "") -> None:
    claim = finding.claim
    values = escape.line(f"printed {claim.printed}, found {wording.rounded(finding.value)}")
    out.line(
        (f"{wording.spoken(finding.verdict):<11}", _STYLES[finding.verdict]),
        (lead, "dim"),
        (escape.line(finding.id), ""),
        (f"  {values}" if claim.printed and finding.value else "", ""),
        ("  (acknowledged)" if finding.acknowledged else "", "dim"),
    )


def print_audit(finding: Finding) -> None:
    out, claim = _Printer(), finding.claim
    out.line((escape.line(claim.title or claim.id), "bold"))
    if place := " · ".join(filter(None, [claim.id if claim.title else "", *sources.places(claim)])):
        out.line((escape.line(place), "dim"))
    out.heading("As printed")
    out.field("quote", f"“{claim.quote}”" if claim.quote else "")
    out.field("method" if claim.method else "loss", claim.method or claim.loss or "", wrap=False)
    out.field("quantity", claim.quantity or "", wrap=False)
    for each in sources.as_read(claim):
        out.field("LaTeX", each.latex, wrap=False)
    out.field("claim", claim.text, wrap=False)
    for number, (name, meaning) in enumerate(wording.abbreviations(claim).items()):
        out.field("" if number else "where", f"{name} = {meaning}", wrap=False)
    out.field("tolerance", claim.tolerance or "")
    out.field("scope", finding.scope)
    if finding.steps:
        out.heading("Working")
    for number, steps in enumerate(wording.numbered(finding.steps), start=1):
        out.field(f"{number}.", steps[0].sentence)
        for step in steps:
            out.field("", step.formula, wrap=False, style="cyan")
    out.heading("Routes")
    for name in ROUTES:
        route, status = finding.route(name), wording.spoken(wording.route_status(finding, name))
        out.field(name, ": ".join(filter(None, [status, route.value])), wrap=False)
        out.field("", route.reason)
    _print_verdict(out, finding)


def _print_verdict(out: _Printer, finding: Finding) -> None:
    out.heading("Verdict")
    out.field("verdict", wording.verdict_text(finding), style=_STYLES[finding.verdict])
    out.field("example", wording.counterexample_text(finding))
    out.field("why", wording.further_reason(finding))
    out.field(wording.value_label(finding).lower(), finding.value or "", wrap=False)
    if finding.last_places:
        out.field("off by", f"{finding.last_places} units of the last printed place (printed − true)")
    out.field("root cause", finding.root_cause or "", wrap=False)
    if lenient := finding.claim.lenient:
        out.field("lenient", lenient.note)
        out.field("strictly", f"With {wording.strict_changes(finding.claim)}: {wording.strict_text(finding)}")
    if expected := finding.claim.acknowledge:
        out.field("note", expected.note)
        out.field("stale", "" if finding.acknowledged else digest.failure(finding, strict=False))
    if finding.correction:
        out.heading("Correction")
        out.difference(finding, finding.correction)
