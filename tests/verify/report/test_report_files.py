import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from verify.model.claim import Acknowledgement
from verify.model.finding import ROUTES, Correction, Report, RouteFinding, Step
from verify.report.digest import consequences, discrepancies
from verify.report.document import document
from verify.report.files import write_junit, write_page, write_report
from verify.report.markdown import report_markdown
from verify.report.page import Page, Section
from verify.report.tabulate import Table

AWKWARD = ["<script>alert(1)</script>", "=1+1", r"\input{x}", '"><b>a|b</b> *c* [d](e) `f` $g$ &amp; _h_ #']

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")


class Parsed(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.texts.append(data.strip())


def read(path):
    return path.read_text(encoding="utf-8-sig")


def rendered(folder):
    return Parsed(MarkdownIt("commonmark").enable("table").render(read(folder / "report.md")))


def compiles(folder):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "errata.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]


def changed(report, claim_id, **fields):
    return replace(
        report, claims=tuple(replace(f, **fields) if f.id == claim_id else f for f in report.claims)
    )


def test_the_document_has_every_fixed_key_and_route(report):
    contents = json.loads(json.dumps(document(report)))
    assert (contents["format_version"], contents["seed"], contents["digits"]) == (2, 0, 30)
    assert contents["versions"]["sympy"]
    fixed = {
        "id",
        "title",
        "location",
        "kind",
        "scope",
        "printed",
        "value",
        "verdict",
        "basis",
        "acknowledged",
    }
    for entry in contents["claims"]:
        assert fixed <= entry.keys()
        assert tuple(entry["routes"]) == ROUTES
    claims = {entry["id"]: entry for entry in contents["claims"]}
    assert claims["paper/g"]["routes"]["quadrature"]["status"] == "not_run"
    assert claims["paper/g"]["counterexample"]["setting"] == {"delta": 2}
    assert claims["paper/g"]["inputs"]["loss"] == "hinge"
    assert "counterexample" not in claims["paper/mean"]
    assert contents["claims"][0]["routes"]["simulation"]["fitters"] == ["cvxpy"]


def test_writing_and_printing_import_no_numerical_library(tmp_path):
    script = (
        "import sys, verify.report.terminal; from verify.model.finding import Report; "
        "from verify.report.files import write_report; write_report(Report(()), sys.argv[1]); "
        "print({'numpy', 'sympy', 'cvxpy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "set()"


def test_markdown_puts_discrepancies_first_and_gives_every_value(report):
    text = report_markdown(report)
    assert text.index("## Discrepancies") < text.index("`paper/g`") < text.index("## Numbers")
    assert "| 0.762 | 0.7621234567890123456789012 | -0.12 | confirmed (certified) | agrees |" in text
    assert all(finding.id in text for finding in report.claims)


def test_markdown_changes_with_a_finding_and_not_with_simulated_digits(report):
    other = changed(report, "paper/mean", value="0.79001", reason="off by 4.1 standard errors")
    first = report.claims[0]
    other = changed(
        other, first.id, routes={**first.routes, "simulation": RouteFinding("agrees", "0.7", "0.9")}
    )
    assert report_markdown(replace(other, seed=5)) == report_markdown(report)
    assert report_markdown(changed(report, "paper/mean", verdict="confirmed")) != report_markdown(report)


def test_an_inherited_error_is_listed_under_the_end_of_its_chain(report):
    groups = discrepancies(changed(report, "paper/order", root_cause="paper/v"))
    assert groups[0].finding.id == "paper/g"
    assert [each.id for each in groups[0].affected] == ["paper/v", "paper/order"]


@pytest.mark.parametrize("cause", ["paper/v", "paper/g", "not/in/this/run"])
def test_no_discrepancy_is_lost_when_causes_loop_or_are_absent(report, cause):
    groups = discrepancies(changed(report, "paper/g", root_cause=cause))
    listed = [each.id for group in groups for each in (group.finding, *group.affected)]
    assert sorted(listed) == sorted(each.id for each in report.claims if each.verdict != "confirmed")


def test_the_first_sentence_counts_each_error_once(report):
    assert consequences(report) == (
        "1 formula is wrong as printed. 1 statement fails on part of its scope. "
        "1 further result inherits an error."
    )


def test_wrong_cells_of_one_table_make_one_erratum(report, tmp_path):
    for finding in report.claims[:3]:
        report = changed(report, finding.id, verdict="refuted")
    write_report(report, tmp_path)
    texts = Parsed(read(tmp_path / "report.html")).texts
    assert {"Table 2: Efficiencies (3 values)", "Δ = 1.0; Huberized, k = -1"} <= set(texts)
    assert read(tmp_path / "errata.tex").count(r"\item ") == 3
    assert read(tmp_path / "discrepancies.csv").count("paper/table/") == 4


def test_the_spreadsheet_has_a_row_for_each_discrepancy(report, tmp_path):
    write_report(report, tmp_path)
    rows = {row["id"]: row for row in csv.DictReader(read(tmp_path / "discrepancies.csv").splitlines())}
    assert len(rows) == 5
    assert rows["paper/g"]["printed"].startswith("'-Phi")
    assert rows["paper/table/SVM/delta=2.0"]["last_places"] == "-0.12"
    assert rows["paper/v"]["root_cause"] == "paper/g"


@pytest.mark.parametrize("text", AWKWARD)
def test_a_users_text_stays_text(saying, text, tmp_path):
    plain, awkward = tmp_path / "plain", tmp_path / "awkward"
    write_report(saying("plain text"), plain)
    write_report(saying(text), awkward)

    def outside_mathematics(folder):
        tags = Parsed(read(folder / "report.html")).tags
        return [tag for tag in tags if not tag[0].startswith("m") and tag[0] != "code"]

    assert outside_mathematics(awkward) == outside_mathematics(plain)
    assert text in Parsed(read(awkward / "report.html")).texts
    assert {tag for tag, _ in rendered(awkward).tags} == {tag for tag, _ in rendered(plain).tags}
    assert text in rendered(awkward).texts
    assert json.loads(read(awkward / "report.json"))["claims"][0]["title"] == text
    (row,) = csv.DictReader(read(awkward / "discrepancies.csv").splitlines())
    assert row["title"] == ("'=1+1" if text == "=1+1" else text)
    assert r"\input" not in read(awkward / "errata.tex")
    write_junit(saying(text), awkward / "junit.xml")
    assert ElementTree.parse(awkward / "junit.xml").find("testsuite/testcase").get("name") == text


def test_control_characters_break_no_format(saying, tmp_path):
    report = saying("a\x00b\x1b[31m\udc80\ufffe\nc")
    for path in write_report(report, tmp_path):
        assert not {"\x00", "\x1b"} & set(read(path))
    write_junit(report, tmp_path / "junit.xml")
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("tests") == "2"


@needs_pdflatex
def test_errata_compile_whatever_the_text_holds(report, saying, erratum, tmp_path):
    blocks = (
        (0, 0x500),
        (0x1E00, 0x1E40),
        (0x2000, 0x2300),
        (0x4E00, 0x4E08),
        (0x1D6FC, 0x1D700),
        (0x1F600, 0x1F604),
    )
    characters = " ".join(chr(point) for block in blocks for point in range(*block))
    texts = [*AWKWARD, "β̂ Ĥ⁻¹ π₊ x̃ \u0301 %", "[a]"]
    formulas = [
        "block([[a_star^2, inv(Sigma).T], [mu_pos[0], e1.T^2]])[0][1] / sqrtm(Sigma)",
        "Piecewise((é中 + _x + x__y + 1e-3^2, not s < 1 or s != 2), (Abs(-s), True))",
        "*".join(["(" + "+".join(["Delta"] * 25) + ")"] * 25),
    ]
    findings = [saying(text).claims[0] for text in texts]
    findings += [replace(erratum, correction=Correction("edit", each, f"-({each})")) for each in formulas]
    findings += [replace(erratum, reason=characters)]
    findings = [
        replace(each, claim=replace(each.claim, id=f"{each.id}{n}")) for n, each in enumerate(findings)
    ]
    write_report(replace(report, claims=(*report.claims, *findings), title=texts[2]), tmp_path)
    assert read(tmp_path / "errata.tex").isascii()
    assert r"\boxed{2}" in read(tmp_path / "errata.tex")
    compiles(tmp_path)


@needs_pdflatex
def test_errata_compile_when_there_are_none(tmp_path):
    write_report(Report(()), tmp_path)
    compiles(tmp_path)


def test_an_interrupted_run_leaves_the_last_reports_whole(report, tmp_path, monkeypatch):
    before = {path: path.read_bytes() for path in write_report(report, tmp_path)}

    def interrupt(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        if path.name == "report.json":
            raise KeyboardInterrupt

    monkeypatch.setattr(type(tmp_path), "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(replace(report, title="Another"), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_in_the_folders_place_is_named_and_kept(report, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(NotADirectoryError, match="taken"):
        write_report(report, tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_is_written_through(report, tmp_path):
    (tmp_path / "link.xml").symlink_to(tmp_path / "real.xml")
    write_junit(report, tmp_path / "link.xml")
    assert (tmp_path / "link.xml").is_symlink()
    assert "<testsuites" in read(tmp_path / "real.xml")


def test_junit_fails_exactly_where_the_run_does(report, tmp_path):
    def failing(report):
        write_junit(report, tmp_path / "deep" / "junit.xml")
        cases = ElementTree.parse(tmp_path / "deep" / "junit.xml").iter("testcase")
        return {case.get("name"): case[0].tag for case in cases if case[0].tag != "system-out"}

    assert failing(report).keys() == {each.id for each in report.claims if not each.passes()}
    assert "paper/g" not in failing(report)
    assert failing(replace(report, strict=True))["paper/g"] == "failure"
    assert failing(changed(report, "paper/g", verdict="conflict"))["paper/g"] == "error"
    assert failing(replace(report, regressions=("paper/x has vanished",)))["baseline"] == "failure"
    first = report.claims[0]
    stale = changed(report, first.id, claim=replace(first.claim, acknowledge=Acknowledgement("refuted")))
    assert first.id in failing(stale)


def test_a_page_of_results(figure, tmp_path):
    parts = [
        "<b>prose</b>",
        Table(["Δ", "<i>"], [["2", "0.76"]]),
        Step("The risk", "a/b", r"\frac{a}{b}"),
        figure,
    ]
    page = Page("hinge <u>", [Section("Results", parts)], "loss hinge", seed=3)
    write_page(page, {"format_version": 1, "results": []}, tmp_path)
    html = Parsed(read(tmp_path / "report.html"))
    assert {"hinge <u>", "<b>prose</b>", "<i>", "0.76", "margin-verify loss hinge --seed 3"} <= set(
        html.texts
    )
    assert {"mfrac", "svg"} <= {tag for tag, _ in html.tags}
    assert {"<b>prose</b>", "0.76", "a/b", "margin-verify loss hinge --seed 3"} <= set(
        rendered(tmp_path).texts
    )
    assert json.loads(read(tmp_path / "report.json"))["format_version"] == 1
