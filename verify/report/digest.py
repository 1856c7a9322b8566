"""A run's findings, counted and grouped as a reader wants them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from verify.model.finding import PASSING, Finding, Report
from verify.report.layout import table_of
from verify.report.wording import NEEDS_SIMULATION, VERDICTS, counted, note, predicate, spoken

KINDS = {"number": "Numbers", "formula": "Formulas", "statement": "Statements", "simulated": "Simulations"}
STANDINGS = "confirmed", "supported", "definition", "undecided", "last_digit", "refuted", "conflict"


class Discrepancy(NamedTuple):
    """A claim that did not hold, and those that only inherit its error."""

    finding: Finding
    affected: tuple[Finding, ...] = ()


def discrepancies(report: Report) -> list[Discrepancy]:
    """The gravest verdict first, then what a reader is likeliest to copy, and then in the source's order."""
    open_findings = {finding.id: finding for finding in report.claims if finding.verdict not in PASSING}
    affected: dict[str, list[Finding]] = {}
    for finding in open_findings.values():
        root = _root(finding, open_findings)
        affected.setdefault(root.id, []).extend([] if root is finding else [finding])
    order = list(VERDICTS)
    roots = [finding for finding in open_findings.values() if finding.id in affected]
    roots.sort(key=lambda root: (order.index(root.verdict), _lightness(root)))
    return [Discrepancy(root, tuple(affected[root.id])) for root in roots]


def _holds_in_part(finding: Finding) -> bool:
    return finding.correction is not None and finding.correction.kind == "range"


def _lightness(finding: Finding) -> int:
    """A wrong formula, a formula that fails only on part of its scope, a statement, a number."""
    if finding.claim.kind == "formula":
        return int(_holds_in_part(finding))
    return 3 if finding.claim.printed else 2


def _root(finding: Finding, findings: dict[str, Finding]) -> Finding:
    """The end of its chain of causes. A conflict, and a chain that loops, stand for themselves."""
    root, seen = finding, set()
    while root.root_cause in findings and finding.verdict != "conflict":
        if root.id in seen:
            return finding
        seen.add(root.id)
        root = findings[root.root_cause]
    return root


def errata(groups: Iterable[Discrepancy]) -> list[list[Discrepancy]]:
    """Cells of one table that share a verdict make one erratum, and any other claim its own."""
    gathered: dict[object, list[Discrepancy]] = {}
    for group in groups:
        finding, claim = group.finding, group.finding.claim
        is_cell = claim.printed and claim.cell and not group.affected
        key = (table_of(finding), finding.verdict) if is_cell else claim.id
        gathered.setdefault(key, []).append(group)
    return list(gathered.values())


def notes(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(note, findings))))


def erratum_title(erratum: list[Discrepancy]) -> str:
    claim = erratum[0].finding.claim
    if len(erratum) > 1 and claim.cell:
        return f"{claim.cell.table} ({len(erratum)} values)"
    return claim.title or claim.id


def flattened(groups: Iterable[Discrepancy]) -> list[Finding]:
    return [finding for group in groups for finding in (group.finding, *group.affected)]


def standing(finding: Finding) -> str:
    """What it is counted as: its verdict, unless it passes only because it restates a definition."""
    return "definition" if finding.claim.definition and finding.verdict in PASSING else finding.verdict


def standings(report: Report) -> Counter[str]:
    """The count of each standing that occurs, the best first."""
    counts = Counter(map(standing, report.claims))
    return Counter({each: counts[each] for each in STANDINGS if counts[each]})


def supported(report: Report) -> list[Finding]:
    return [finding for finding in report.claims if standing(finding) == "supported"]


def lenient_readings(report: Report) -> list[tuple[Finding, str]]:
    """Each with the note that says how it is lenient."""
    return [(each, each.claim.lenient.note) for each in report.claims if each.claim.lenient]


def tally(report: Report) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table of verdicts by kind of claim."""
    counts: Counter[tuple[str, str]] = Counter(
        (finding.claim.kind, standing(finding)) for finding in report.claims
    )
    kinds = [kind for kind in KINDS if any(kind == each for each, _ in counts)]
    verdicts = list(standings(report))
    rows = {KINDS[kind]: [counts[kind, verdict] for verdict in verdicts] for kind in kinds}
    if len(rows) > 1:
        rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    headings = ["", "claims", *map(spoken, verdicts)]
    return headings, [[name, str(sum(row)), *map(str, row)] for name, row in rows.items()]


def headline(report: Report) -> str:
    parts = [f"{count:,} {predicate(each)}" for each, count in standings(report).items()]
    checked = f"{counted(len(report.claims), 'claim')} checked{': ' if parts else ''}{', '.join(parts)}."
    return f"{checked} {left_out(report)}".rstrip()


def left_out(report: Report) -> str:
    count = len(report.left_out)
    return f"{counted(count, 'claim')} left out: {NEEDS_SIMULATION}." if count else ""


def consequences(report: Report) -> str:
    """The gravest of what was found. Errors that are only inherited are counted with their causes."""

    def having(verdict: str) -> list[Finding]:
        return [finding for finding in report.claims if finding.verdict == verdict]

    def clause(findings: list[Finding], one: str, many: str) -> str:
        return f"{_by_kind(findings)} {one if len(findings) == 1 else many}." if findings else ""

    errors = [group for group in discrepancies(report) if group.finding.verdict == "refuted"]
    partly = [group.finding for group in errors if _holds_in_part(group.finding)]
    wholly = [group.finding for group in errors if not _holds_in_part(group.finding)]
    sentences = [
        clause(having("conflict"), "puts our own routes in conflict", "put our own routes in conflict"),
        clause(wholly, "is wrong as printed", "are wrong as printed"),
        clause(partly, "fails on part of its scope", "fail on part of their scope"),
    ]
    if inherited := sum(len(group.affected) for group in errors):
        verb = "inherits an error" if inherited == 1 else "inherit these errors"
        sentences.append(f"{counted(inherited, 'further result')} {verb}.")
    if not errors:
        sentences += [
            clause(having("last_digit"), "is off in the last digit", "are off in the last digit"),
            clause(having("undecided"), "is not settled", "are not settled"),
        ]
    if outdated := len(stale(report)) * (not report.strict):
        sentences.append(f"{counted(outdated, 'acknowledgement')} {'is' if outdated == 1 else 'are'} stale.")
    if report.regressions:
        sentences.append(f"The run has {counted(len(report.regressions), 'change')} from the baseline.")
    return " ".join(filter(None, sentences)) or "Nothing was refuted."


def _by_kind(findings: list[Finding]) -> str:
    """Such as "2 formulas and 1 number"."""
    kinds: Counter[str] = Counter(finding.claim.kind for finding in findings)
    nouns = {
        "formula": "formula",
        "statement": "statement",
        "number": "number",
        "simulated": "simulated value",
    }
    counts = [counted(kinds[kind], noun) for kind, noun in nouns.items() if kind in kinds]
    return " and ".join(filter(None, [", ".join(counts[:-1]), *counts[-1:]]))


def stale(report: Report) -> list[Finding]:
    """The claims that acknowledge a verdict which they no longer get."""
    return [each for each in report.claims if each.claim.acknowledge and not each.acknowledged]


def failure(finding: Finding, strict: bool) -> str:
    """Why a claim fails the run, or nothing if it does not."""
    expected = finding.claim.acknowledge
    if finding.passes(strict):
        return ""
    if finding.verdict == "conflict":
        return f"in conflict: {VERDICTS['conflict']}"
    if expected is None:
        return f"{predicate(finding.verdict)}, and not acknowledged"
    if strict:
        return f"{predicate(finding.verdict)}, and --strict ignores acknowledgements"
    return f"acknowledged as {predicate(expected.verdict)}, but now {predicate(finding.verdict)}"


def exit_reason(report: Report) -> str:
    """Why the exit status is what it is."""
    if report.ok:
        counts = standings(report)
        others = {
            "supported but not proved": counts["supported"],
            predicate("definition"): counts["definition"],
            "acknowledged": sum(finding.verdict not in PASSING for finding in report.claims),
        }
        ways = [f"{way} ({count})" for way, count in others.items() if count]
        subject = "every claim that was checked" if report.left_out else "every claim"
        return f"{subject} is {', or '.join(['confirmed', *ways])}"
    failures = Counter(filter(None, (failure(finding, report.strict) for finding in report.claims)))
    causes = [f"{counted(count, 'claim')} {cause}" for cause, count in failures.items()]
    if report.regressions:
        causes.append(f"{counted(len(report.regressions), 'change')} from the baseline")
    return "; ".join(causes)
