"""Supported claims, definitions and lenient readings, in every format and against a baseline."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from verify.claims.reader import read_claims
from verify.model.claim import Claim, Leniency
from verify.model.finding import Counterexample, Finding, Report, RouteFinding
from verify.report import digest
from verify.report.baseline import read_baseline, regressions
from verify.report.document import document
from verify.report.files import write_report
from verify.report.junit import junit_xml
from verify.report.terminal import print_audit, print_summary

pytest_plugins = ["pytester"]

# Written by version 0.1: check claims.toml --routes symbolic --out .
FORMAT_1 = Path(__file__).parent / "format1"
SEARCHED = "It was tested at 70 points. The scope is unbounded."


@pytest.fixture
def passing():
    lenient = Claim("kind", holds="x > 0", lenient=Leniency("Read to one digit.", {"tolerance": "0"}))
    example = Counterexample({"delta": "3"}, "0.25", "0.5")
    strictly = Finding(replace(lenient, lenient=None), "", "refuted", "certified", counterexample=example)
    return Report(
        (
            Finding(Claim("searched", holds="x >= 0"), "x ∈ (0, ∞)", "supported", "numeric", reason=SEARCHED),
            Finding(Claim("restated", holds="x == x", definition=True), "", "confirmed", "proved"),
            Finding(lenient, "", "confirmed", "certified", strictly=strictly),
        )
    )


def written(report, folder):
    return {path.name: path.read_text(encoding="utf-8-sig") for path in write_report(report, folder)}


def test_supported_claims_and_definitions_pass_and_are_counted_apart(passing, tmp_path, capsys):
    assert passing.ok and replace(passing, strict=True).ok
    files = written(passing, tmp_path)
    for name in "report.html", "report.md", "errata.tex":
        assert "1 confirmed, 1 supported, 1 true by definition" in " ".join(files[name].split())
    assert len(files["discrepancies.csv"].splitlines()) == 1
    contents = json.loads(files["report.json"])
    assert (contents["summary"]["supported"], contents["definitions"]) == (1, ["restated"])
    assert digest.tally(passing)[1][-1] == ["All", "3", "1", "1", "1"]
    print_summary(passing)
    printed, suite = capsys.readouterr().out, ElementTree.fromstring(junit_xml(passing))
    assert "supported but not proved (1), or true by definition (1)" in printed
    assert suite.get("failures") == "0"
    assert suite.find(".//property[@name='supported']").get("value") == "1"
    assert all(SEARCHED in text for text in (printed, junit_xml(passing), files["report.md"]))


def test_a_definition_that_fails_is_a_discrepancy_like_any_other(passing):
    report = Report((replace(passing["restated"], verdict="refuted"),))
    assert (digest.headline(report), report.exit_status) == ("1 claim checked: 1 refuted.", 1)


def test_lenient_readings_are_gathered_with_their_strict_verdicts(passing, tmp_path, capsys):
    files = written(passing, tmp_path)
    print_audit(passing["kind"])
    for text in (
        files["report.html"].partition('id="lenient"')[2].partition("</section>")[0],
        files["report.md"].partition("## Lenient readings")[2].partition("##")[0],
        capsys.readouterr().out,
    ):
        for part in "Read to one digit.", "tolerance = 0", "Refuted (certified).", "0.25 and 0.5":
            assert part in text
    (reading,) = json.loads(files["report.json"])["lenient_readings"]
    assert (reading["id"], reading["note"]) == ("kind", "Read to one digit.")
    assert reading["strictly"]["verdict"] == "refuted"


def test_pytest_passes_a_supported_claim_and_lists_it(pytester, monkeypatch):
    def run(claims, *_):
        return Report(tuple(Finding(each, "", "supported", "numeric", reason=SEARCHED) for each in claims))

    monkeypatch.setattr("verify.checks.runner.run", run)
    path = str(FORMAT_1 / "claims.toml")
    pytester.makepyfile(f"from verify.testing import claim_tests\ntest = claim_tests({path!r}, only='s*')")
    result = pytester.runpytest("-p", "no:cacheprovider")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*1 claim supported, but not proved*", f"searched: {SEARCHED}"])


def as_before(**changes):
    """The findings of the format 1 report, with those of `searched` changed."""
    claims = {claim.id: claim for claim in read_claims(FORMAT_1 / "claims.toml").claims}
    findings = []
    for entry in json.loads((FORMAT_1 / "report.json").read_text(encoding="utf-8"))["claims"]:
        routes = {name: RouteFinding(route["status"]) for name, route in entry["routes"].items()}
        found = Finding(
            claims[entry["id"]], *map(entry.get, ("scope", "verdict", "basis", "value")), "", routes
        )
        findings.append(replace(found, **changes) if found.id == "searched" else found)
    return Report(tuple(findings))


def test_format_1_meant_supported_only_over_a_range():
    read = read_baseline(FORMAT_1 / "report.json")["claims"]
    assert {entry["id"]: (entry["verdict"], entry["basis"]) for entry in read} == {
        "number": ("confirmed", "certified"),
        "searched": ("supported", "numeric"),
        "one-setting": ("confirmed", "numeric"),
    }


@pytest.mark.parametrize(
    ("verdict", "basis", "is_worse"),
    [("supported", "numeric", False), ("confirmed", "proved", False), ("undecided", "numeric", True)],
)
def test_a_format_1_report_serves_as_a_baseline(verdict, basis, is_worse):
    report = as_before(verdict=verdict, basis=basis, value="0.5")
    assert bool(regressions(report, FORMAT_1 / "report.json")) == is_worse


def test_confirmed_to_supported_is_a_regression(tmp_path):
    (path := tmp_path / "report.json").write_text(json.dumps(document(as_before())))
    (change,) = regressions(as_before(verdict="supported"), path)
    assert change.startswith("searched: the verdict was confirmed and is supported.")
