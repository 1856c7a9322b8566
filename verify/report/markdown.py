"""report.md. It has no date, version or simulated digit, so it changes only when a finding does."""

from collections.abc import Iterable, Iterator, Sequence

from verify.model.figure import Figure
from verify.model.finding import ROUTES, Finding, Report, Step
from verify.report import digest, rerun, sources, wording
from verify.report.escape import markdown as text
from verify.report.escape import markdown_code as code
from verify.report.page import Page
from verify.report.tabulate import Best, Entry, Table, as_symbol

# Fewer than are computed, so that no processor's last digit shows.
STABLE_DIGITS = 25


def report_markdown(report: Report) -> str:
    headings, rows = digest.tally(report)
    groups = digest.discrepancies(report)
    blocks = [
        f"# {text(report.title or wording.DEFAULT_TITLE)}",
        digest.headline(report),
        _table(["kind", *headings[1:]], rows),
    ]
    blocks += ["## Discrepancies", *([] if groups else ["None."])]
    for group in groups:
        blocks += [
            f"### {text(group.finding.claim.title or group.finding.id)}",
            "\n".join(_discrepancy(group)),
        ]
    changes = [f"{each.id}: {digest.failure(each, strict=False)}" for each in digest.stale(report)]
    for title, items in (
        ("Stale acknowledgements", changes),
        ("Changes from the baseline", report.regressions),
        (sources.UNCOVERED, list(map(sources.display_name, report.uncovered))),
    ):
        blocks += [f"## {title}", "\n".join(f"- {text(item)}" for item in items)] if items else []
    if supported := digest.supported(report):
        reasons = (f"- {code(each.id)}: {text(wording.further_reason(each))}" for each in supported)
        blocks += ["## Supported, but not proved", wording.SUPPORTED, "\n".join(reasons)]
    if lenient := digest.lenient_readings(report):
        blocks += ["## Lenient readings", wording.LENIENT, "\n".join(_lenient(*each) for each in lenient)]
    for kind, title in digest.KINDS.items():
        if findings := [finding for finding in report.claims if finding.claim.kind == kind]:
            blocks += [f"## {title}", *_claims(kind, findings)]
    return "\n\n".join(blocks) + "\n"


def _is_stable(finding: Finding) -> bool:
    return finding.claim.kind != "simulated" and finding.basis != "statistical"


def _discrepancy(group: digest.Discrepancy) -> Iterator[str]:
    finding, claim = group.finding, group.finding.claim
    fields = {
        "Verdict": f"**{wording.verdict_text(finding)}**",
        "Claim": ", ".join(filter(None, [code(claim.id), *map(text, sources.places(claim))])),
        "Quote": text(claim.quote),
        wording.text_label(claim): code(claim.text),
        "Scope": text(finding.scope),
    }
    if _is_stable(finding):
        fields |= {
            "True value": text(wording.rounded(finding.value, STABLE_DIGITS)) if claim.printed else "",
            "Printed − true, in units of the last place": text(finding.last_places or ""),
            "Counterexample": text(wording.counterexample_text(finding)),
            "Why": text(wording.further_reason(finding)),
            "Correction": _correction(finding),
            "Corrected LaTeX": code(repair.after) if (repair := sources.latex_repair(finding)) else "",
        }
    fields |= {
        "Root cause": code(finding.root_cause or ""),
        "Also makes wrong": ", ".join(code(each.id) for each in group.affected),
        "Note": text(claim.acknowledge.note if claim.acknowledge else ""),
    }
    return (f"- {label}: {value}" for label, value in fields.items() if value)


def _lenient(finding: Finding, note: str) -> str:
    strict = wording.strict_text(finding, with_evidence=_is_stable(finding))
    return (
        f"- {code(finding.id)}, {wording.predicate(finding.verdict)}. {text(note)}\n"
        f"  - Strictly, with {code(wording.strict_changes(finding.claim))}: {text(strict)}"
    )


def _correction(finding: Finding) -> str:
    if (correction := finding.correction) is None:
        return ""
    change = f"{code(correction.before)} → {code(correction.after)}"
    return f"{change}. {text(wording.correction_text(correction))}".rstrip()


def _claims(kind: str, findings: list[Finding]) -> list[str]:
    evidence = ["true value", "printed − true, in last places"] if kind == "number" else ["scope"]
    rows = [
        [
            code(finding.id),
            text(", ".join(filter(None, [finding.claim.title, sources.file_and_line(finding.claim.source)]))),
            *_evidence(finding),
            wording.verdict_text(finding),
            *(wording.spoken(wording.route_status(finding, name)) for name in ROUTES),
        ]
        for finding in findings
    ]
    note = "The estimates and their errors vary with the seed; report.json and report.html have them."
    return [note] * (kind == "simulated") + [
        _table(["claim", "title", "printed", *evidence, "verdict", *ROUTES], rows)
    ]


def _evidence(finding: Finding) -> list[str]:
    claim = finding.claim
    if claim.kind != "number":
        return [
            code(claim.text) + (f" within {text(claim.tolerance)}" if claim.tolerance else ""),
            text(finding.scope),
        ]
    found = [wording.rounded(finding.value, STABLE_DIGITS), finding.last_places or ""]
    return [text(claim.text), *(text(each) if _is_stable(finding) else "" for each in found)]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def page_markdown(page: Page) -> str:
    blocks = [f"# {text(page.title)}"]
    for section in page.sections:
        blocks += [f"## {text(section.title)}", *(block for part in section.parts for block in _part(part))]
    if page.command:
        blocks += ["## How to reproduce it", f"Run {code(rerun.run_command(page.command, page.seed or 0))}"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cell(cell: Entry) -> str:
    return f"**{text(cell)}**" if isinstance(cell, Best) else text(as_symbol(cell))


def _part(part: str | Table | Step | Figure) -> list[str]:
    match part:
        case Table(headings, rows, title):
            head, *body = (list(map(_cell, row)) for row in (headings, *rows))
            return [text(title), _table(head, body)]
        case Step(sentence, formula):
            return [text(sentence), code(formula)]
        case Figure():
            return [
                f"report.html draws {f'the figure “{text(part.title)}”' if part.title else 'these results'}."
            ]
    return [text(part)]
