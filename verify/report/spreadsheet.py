"""discrepancies.csv: a row for each claim that is neither confirmed nor supported."""

import csv
import io

from verify.model.finding import Finding, Report
from verify.report import digest, escape, wording

COLUMNS = (
    "id", "title", "location", "kind", "verdict", "basis", "acknowledged", "printed", "value", "last_places",
    "corrected", "correction", "counterexample", "root_cause", "reason", "note", "scope",
)  # fmt: skip


def discrepancies_csv(report: Report) -> str:
    # The byte-order mark tells a spreadsheet that the Greek letters are UTF-8.
    out = io.StringIO()
    out.write("\ufeff")
    writer = csv.DictWriter(out, COLUMNS)
    writer.writeheader()
    for finding in digest.flattened(digest.discrepancies(report)):
        writer.writerow({name: escape.csv(cell or "") for name, cell in _cells(finding).items()})
    return out.getvalue()


def _cells(finding: Finding) -> dict[str, str | None]:
    claim, correction = finding.claim, finding.correction
    return {
        "id": claim.id,
        "title": claim.title,
        "location": claim.location,
        "kind": claim.kind,
        "verdict": finding.verdict,
        "basis": finding.basis,
        "acknowledged": str(finding.acknowledged).lower(),
        "printed": claim.text,
        "value": finding.value,
        "last_places": finding.last_places,
        "corrected": correction.after if correction else "",
        "correction": wording.correction_text(correction) if correction else "",
        "counterexample": wording.counterexample_text(finding),
        "root_cause": finding.root_cause,
        "reason": finding.reason,
        "note": claim.acknowledge.note if claim.acknowledge else "",
        "scope": finding.scope,
    }
