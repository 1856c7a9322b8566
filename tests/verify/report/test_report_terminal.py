import shlex
from dataclasses import replace

import pytest

from verify.model.finding import Counterexample
from verify.report import rerun, wording
from verify.report.terminal import print_audit, print_summary


def test_the_summary_names_the_discrepancies_and_explains_the_status(report, capsys):
    print_summary(replace(report, regressions=("paper/x has vanished",)))
    out = capsys.readouterr().out
    assert out.index("paper/g") < out.index("paper/v") < out.index("paper/order")
    assert "printed 0.763, found 0.76212346" in out
    assert "paper/x has vanished" in out
    assert "Exit status 1:" in out
    assert "1 claim refuted, and not acknowledged" in out
    assert "1 change from the baseline" in out


@pytest.mark.parametrize(
    ("verdict", "strict", "expected"),
    [
        ("refuted", False, "Exit status 0: every claim is confirmed, or acknowledged (1)"),
        ("refuted", True, "Exit status 1: 1 claim refuted, and --strict ignores"),
        ("confirmed", False, "paper/g: acknowledged as refuted, but now confirmed"),
        ("conflict", False, "Exit status 3: 1 claim in conflict"),
    ],
)
def test_each_exit_status_has_its_reason(report, erratum, capsys, verdict, strict, expected):
    print_summary(replace(report, claims=(replace(erratum, verdict=verdict),), strict=strict))
    assert expected in capsys.readouterr().out


def test_the_audit_runs_from_the_printed_form_to_the_correction(erratum, capsys):
    print_audit(erratum)
    out = capsys.readouterr().out
    order = [erratum.claim.formula, "L = E(rho)", "symbolic", "simulation", "refuted", "At Δ = 2", "+ -Phi"]
    assert [out.index(part) for part in order] == sorted(out.index(part) for part in order)
    corrected, carets = out[out.index("  corrected") :].splitlines()[:2]
    assert "".join(letter for letter, mark in zip(corrected, carets, strict=False) if mark == "^") == "2*"


def test_the_audit_gives_only_the_abbreviations_in_use(report, capsys):
    print_audit(report["paper/v"])
    out = capsys.readouterr().out
    assert "c_svm = 2/Delta" in out
    assert "unused" not in out


def test_markup_and_control_characters_are_shown_and_not_obeyed(saying, capsys):
    report = saying("[bold]a[/b] :smile: \x1b[2J")
    print_summary(replace(report, strict=True))
    print_audit(report.claims[0])
    out = capsys.readouterr().out
    assert "\x1b" not in out
    assert r"[bold]a[/b] :smile: \x1b[2J" in out


def test_a_counterexample_keeps_the_digits_that_differ(erratum):
    example = Counterexample({}, "1.0000000000010000000001", "1.0000000000000000000001")
    assert "1.000000000001 " in wording.counterexample_text(replace(erratum, counterexample=example))


def test_a_reason_does_not_give_the_counterexample_twice(erratum):
    finding = replace(erratum, reason="It gives 0.0577, but the true value is 0.1154. It is complex past 3.")
    assert wording.further_reason(finding) == "It is complex past 3."


def test_a_claims_command_is_quoted_for_the_shell_and_the_glob(report, saying):
    finding = saying("a b; $(c) G[1]").claims[0]
    assert shlex.split(rerun.claim_command(report, finding)) == ["margin-verify", "show", finding.id]
    command = rerun.claim_command(replace(report, command="check my.toml", seed=4), finding)
    assert shlex.split(command)[1:] == ["check", "my.toml", "--only", "a b; $(c) G[[]1]", "--seed", "4"]
