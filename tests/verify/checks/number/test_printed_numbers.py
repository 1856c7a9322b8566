import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pytest

import verify
from verify.checks.runner import run
from verify.claims.bundled import bundled_claims
from verify.claims.selection import select
from verify.model.claim import Acknowledgement, Claim
from verify.model.options import Options

DETERMINISTIC = Options(("symbolic", "quadrature"), jobs=1)
HINGE_ARE = Claim("are", loss="hinge", setting={"delta": 2}, quantity="are", printed="0.762")


def judge(claim=HINGE_ARE, **changes):
    return run([replace(claim, **changes)], DETERMINISTIC)


def test_every_value_of_the_three_tables_is_certified_by_two_routes():
    report = run(select(bundled_claims(), ["lee-wang/table[123]/*"]), DETERMINISTIC)
    assert len(report.claims) == 141
    for finding in report.claims:
        assert finding.basis == "certified"
        first, second = (Decimal(finding.route(name).value) for name in DETERMINISTIC.routes)
        assert len(first.as_tuple().digits) == 30
        assert abs(first - second) <= abs(first) * Decimal("1e-28")
    assert [finding.verdict for finding in report.claims if finding.verdict != "confirmed"] == ["last_digit"]
    assert report.exit_status == 0


@pytest.mark.parametrize(
    ("printed", "verdict", "status"),
    [
        ("0.762", "confirmed", 0),
        (".76", "confirmed", 0),
        ("0.762171208456145810727267869400", "confirmed", 0),
        ("0.763", "last_digit", 1),
        ("0.7620", "refuted", 1),
        ("0.764", "refuted", 1),
        ("0.760", "refuted", 1),
        ("inf", "refuted", 1),
    ],
)
def test_the_last_place_decides(printed, verdict, status):
    report = judge(printed=printed)
    assert (report["are"].verdict, report.exit_status) == (verdict, status)


def test_a_tolerance_is_used_and_shown():
    assert "tolerance of 0.02" in judge(printed="0.75", tolerance="0.02")["are"].reason
    assert judge(printed="0.75", tolerance="0.01")["are"].verdict == "refuted"


def test_a_miss_says_what_would_explain_it():
    assert "truncated" in judge(printed="0.7621")["are"].reason
    error = replace(HINGE_ARE, loss=None, quantity="bayes_error", setting={"delta": 2, "prior": "0.67"})
    at_two_thirds = judge(error, setting={"delta": 2, "prior": "2/3"})["are"].value[:7]
    assert "π₊ = 2/3" in judge(error, printed=at_two_thirds)["are"].reason
    assert "Neither" in judge(printed="0.5")["are"].reason


def test_a_value_that_does_not_exist_is_refuted_with_the_reason():
    finding = judge(quantity="V[1, 1]", setting={"delta": 1, "prior": "0.8"})["are"]
    assert finding.verdict == "refuted"
    assert "constant rule" in finding.reason


def test_an_acknowledgement_covers_only_its_own_verdict():
    known = Acknowledgement("refuted")
    assert judge(printed="0.5", acknowledge=known).exit_status == 0
    assert replace(judge(printed="0.5", acknowledge=known), strict=True).exit_status == 1
    assert judge(printed="0.763", acknowledge=known).exit_status == 1
    assert judge(acknowledge=known).exit_status == 1


def test_a_value_moved_by_two_units_fails_from_a_file(cli, tmp_path):
    path = tmp_path / "moved.toml"
    path.write_text(
        cli("show", "lee-wang/table2/hinge/delta=2", "--toml").out.replace("0.762", "0.764"), "utf-8"
    )
    assert cli("check", path, "--routes", "symbolic,quadrature").status == 1
    assert verify.check(path, routes=("symbolic",)).claims[0].verdict == "refuted"


def test_only_an_unfiltered_run_writes_unasked(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = ["all", "--only", "lee-wang/table1/hinge/*", "--routes", "symbolic", "--json"]
    assert len(cli(*quick).json["claims"]) == 7
    assert not list(tmp_path.iterdir())
    cli(*quick, "--out", "here")
    assert (tmp_path / "here" / "report.md").exists()
    assert cli("all", "--only", "nothing").status == 2


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_light_commands_import_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "verify", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"sympy", "cvxpy", "numpy"}
