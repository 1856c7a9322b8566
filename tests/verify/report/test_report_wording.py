import re
from dataclasses import replace

import pytest

from verify.model.claim import Claim
from verify.model.figure import Figure, Panel, Series
from verify.model.finding import Correction, Counterexample, Finding, Report
from verify.model.wording import value_text
from verify.report import digest, palette, prose, rerun, wording
from verify.report.errata import errata_tex


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("last_digit", "1 number is off in the last digit."),
        ("undecided", "1 number is not settled."),
        ("conflict", "1 number puts our own routes in conflict."),
        ("confirmed", "Nothing was refuted."),
    ],
)
def test_the_headline_says_why_a_run_fails(report, verdict, expected):
    assert digest.consequences(Report((replace(report.claims[0], verdict=verdict),))) == expected


def test_the_headline_counts_changes_from_the_baseline(report):
    assert "1 change from the baseline" in digest.consequences(Report(report.claims[:1], regressions=("x",)))


@pytest.mark.parametrize(
    ("command", "of_claim"),
    [("all", "show paper/g"), ("check a.toml --only 'paper/*'", "check a.toml --only paper/g")],
)
def test_commands_keep_each_option_that_can_change_a_finding(report, erratum, command, of_claim):
    report = replace(report, command=command, routes=("symbolic",), fitter="cvxpy", strict=True)
    options = "--routes symbolic --fitter cvxpy --strict"
    assert rerun.report_command(report) == f"margin-verify {command} {options}"
    assert rerun.claim_command(report, erratum) == f"margin-verify {of_claim} {options}"


def test_show_reproduces_its_routes(cli, tmp_path):
    claim = "lee-wang/table2/hinge/delta=2"
    cli("show", claim, "--routes", "symbolic", "--out", tmp_path)
    commands = re.findall(r">(margin-verify show [^<]*)<", (tmp_path / "report.html").read_text("utf-8"))
    assert commands == [f"margin-verify show {claim} --routes symbolic"] * 2


def test_errata_typeset_a_change_and_say_how_entries_count(erratum):
    correction = replace(erratum.correction, description="a_star*Delta lacks the coefficient 2.")
    example = Counterexample({"delta": "2", "mu_pos": ["1"], "covariance": [["1"]]}, "1", "2", "[1, 1]")
    finding = replace(erratum, correction=correction, counterexample=example)
    assert r"\field{Change}$a^{*}\,\Delta$ lacks the coefficient 2." in errata_tex(Report((finding,)))
    assert "μ₊ = 1, Σ = 1, in entry [1, 1] (counting from 0)," in wording.counterexample_text(finding)


@pytest.mark.parametrize(
    ("sentence", "formulas"),
    [
        ("The sign before Phi(a_star) - 4 should be +.", ["Phi(a_star) - 4"]),
        ("At Δ = 1, G[1, 1] > 0 fails.", ["G[1, 1] > 0"]),
        ("It is a  plain (and short) sentence, 1/2 of it. ", []),
    ],
)
def test_formulas_are_found_in_a_sentence_and_nothing_is_lost(erratum, sentence, formulas):
    pieces = prose.pieces(sentence, erratum)
    assert [text for text, latex in pieces if latex] == formulas
    assert "".join(text for text, _ in pieces) == sentence


def test_a_change_keeps_the_case_of_its_first_name():
    assert wording.correction_text(Correction("edit", "", "", "phi should be Phi here.")).startswith("phi ")


def test_equal_sides_are_a_counterexample_only_beside_their_condition():
    example = Counterexample({"prior": "0.75"}, "0", "0")
    finding = Finding(Claim("c", holds="beta[1] > 0"), "", "refuted", "numeric", counterexample=example)
    assert wording.counterexample_text(finding) == "At π₊ = 0.75, beta[1] > 0 fails: both sides are 0."


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (-(10**60), "-1e60"),
        (f"1/{10**60}", "1e-60"),
        ("0." + "0" * 19 + "25", "2.5e-20"),
        (10**6, "1000000"),
        ("1/1e-5", "1/1e-5"),
    ],
)
def test_a_distant_point_is_short(value, shown):
    assert value_text(value) == shown


def test_a_label_has_one_colour_in_all_figures_and_its_neighbours_others():
    def figure(*labels):
        return Figure("", "", "", (Panel("", "", "", tuple(Series(each, [1], [1]) for each in labels)),))

    slots = palette.slots(figure("a", "b"), figure("c", "d", "a"), figure("b", "c"))
    assert len({slots[each] for each in "abc"}) == len({slots[each] for each in "acd"}) == 3


def test_a_report_is_a_short_table_and_a_frame(report, saying):
    assert len(repr(report)) < 100 * len(report.claims) > len(repr(report.claims)) / 2
    assert "exit status 1" in repr(report)
    frame = report.to_frame()
    assert list(frame.index) == [finding.id for finding in report.claims]
    assert frame.loc["paper/g", ["verdict", "acknowledged"]].tolist() == ["refuted", True]
    long = Report((*report.claims[:1] * 400, report["paper/g"]))
    assert "paper/g" in long._repr_html_() and len(long._repr_html_()) < 5000
    assert "<script>" not in saying("<script>")._repr_html_()
    assert Report(()).to_frame().empty and Report(())._repr_html_()
