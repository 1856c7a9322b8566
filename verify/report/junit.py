"""The verdicts as JUnit XML: a test for each claim, failing exactly where the run does."""

from xml.etree import ElementTree

from verify.model.finding import Finding, Report
from verify.report import digest, escape, sources, wording


def junit_xml(report: Report) -> str:
    suites = ElementTree.Element("testsuites")
    suite = _add(suites, "testsuite", name=report.title or wording.PROGRAM)
    counts = _add(suite, "properties")
    for name, count in digest.standings(report).items():
        _add(counts, "property", name=name, value=str(count))
    for finding in report.claims:
        case = _case(suite, finding.id)
        if cause := digest.failure(finding, report.strict):
            tag = "error" if finding.verdict == "conflict" else "failure"
            _add(case, tag, _account(finding), message=cause, type=finding.verdict)
        else:
            _add(case, "system-out", _account(finding))
    for claim_id in report.left_out:
        _add(_case(suite, claim_id), "skipped", message=wording.NEEDS_SIMULATION)
    if report.regressions:
        case = _add(suite, "testcase", classname="baseline", name="baseline")
        message = f"{wording.counted(len(report.regressions), 'change')} from the baseline"
        _add(case, "failure", "\n".join(report.regressions), message=message, type="regression")
    totals = {"tests": "testcase", "failures": "testcase/failure", "errors": "testcase/error"}
    totals |= {"skipped": "testcase/skipped"} if report.left_out else {}
    for element in suites, suite:
        element.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'


def _case(suite: ElementTree.Element, claim_id: str) -> ElementTree.Element:
    return _add(suite, "testcase", classname=claim_id.rpartition("/")[0] or "claims", name=claim_id)


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    """ElementTree escapes markup, but would write the control characters that XML forbids."""
    element = ElementTree.SubElement(
        parent, tag, {key: escape.line(each) for key, each in attributes.items()}
    )
    element.text = escape.terminal(text)
    return element


def _account(finding: Finding) -> str:
    claim = finding.claim
    fields = {
        "title": claim.title,
        "location": claim.location,
        "source": sources.file_and_line(claim.source),
        "printed": claim.text,
        "value": finding.value,
        "scope": finding.scope,
        "verdict": wording.verdict_text(finding),
        "why": finding.reason,
        "counterexample": wording.counterexample_text(finding),
        "correction": finding.correction and finding.correction.after,
        "corrected LaTeX": repair.after if (repair := sources.latex_repair(finding)) else "",
        "note": claim.acknowledge and claim.acknowledge.note,
    }
    return "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
