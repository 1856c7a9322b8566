import tomllib

import pytest


def test_formula_with_ranges_and_abbreviations(cli):
    definitions = ["--define", "Theta(z)=z*Phi(z)+phi(z)", "--over", "delta=(0, 5]", "--over", "p=1,2"]
    run = cli(
        "formula", "beta[1]*Theta(a_star)", "--quantity", "risk", "--loss", "svm", *definitions, "--json"
    )
    (claim,) = run.json["claims"]
    assert (run.status, claim["verdict"], claim["basis"]) == (0, "confirmed", "proved")
    assert "Δ ∈ (0, 5]" in claim["scope"]


def test_a_wrong_formula_may_start_with_a_minus_sign(cli):
    run = cli("formula", "-Phi(-Delta/2)", "--quantity", "bayes_error")
    assert run.status == 1
    assert "refuted" in run.out


def test_a_decimal_at_one_setting_is_a_printed_number(cli):
    options = ["--quantity", "ARE", "--loss", "hinge", "--delta", 2, "--routes", "symbolic", "--json"]
    verdicts = [cli("formula", text, *options).json["claims"][0]["verdict"] for text in ("0.762", "0.763")]
    assert verdicts == ["confirmed", "last_digit"]


def test_a_forgotten_quantity_is_refused(cli):
    run = cli("formula", "Delta", "--loss", "hinge")
    assert run.status == 2
    assert "--quantity" in run.err


def test_show_leads_from_the_printed_form_to_the_repair(cli):
    run = cli("show", "lee-wang/svm/sandwich")
    assert run.status == 0
    places = [run.out.index(text) for text in ("As printed", "ρ(s) = Max(0, 1 - s)", "quadrature", "Verdict")]
    assert places == sorted(places)
    assert "lee-wang/svm/G" in run.out
    assert cli("show", "lee-wang/svm/sandwich", "--strict").status == 1


def test_show_prints_a_file_that_check_runs(cli, tmp_path):
    text = cli("show", "lee-wang/appendix/smooth-svm/kappa2", "--toml").out
    assert len(tomllib.loads(text)["claim"]) == 1
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    assert cli("check", tmp_path / "mine.toml").status == 0


def test_selftest_counts_what_it_caught(cli):
    run = cli("selftest", "--only", "lee-wang/svm/are", "--only", "lee-wang/bayes-error", "--json")
    counts = run.json
    assert run.status == 0
    assert counts["mutants"] == counts["caught"] >= 8
    assert counts["repaired"] >= 6
    assert counts["equal_forms"] > counts["false_alarms"] == 0


def test_selftest_fails_when_the_verifier_is_blind(cli, monkeypatch):
    from verify.commands.selftest import campaign
    from verify.model.finding import Finding

    monkeypatch.setattr(
        campaign, "check_formula", lambda claim, _: Finding(claim, "", "confirmed", "numeric")
    )
    run = cli("selftest", "--only", "lee-wang/svm/are", "--json")
    assert (run.status, run.json["caught"]) == (3, 0)


@pytest.mark.parametrize(
    ("arguments", "scope"),
    [
        (["2*eta - 1", "--quantity", "minimiser", "--loss", "squared"], "eta ∈ (0, 1)"),
        (["minimiser(squared, eta=1/2) == 0"], "any population"),
        (["risk(squared) == 1/2", "--delta", 2], "canonical setting, Δ = 2, equal priors, p = 1"),
    ],
)
def test_a_scope_assumes_a_population_only_where_one_bears_on_the_claim(cli, arguments, scope):
    assert cli("formula", *arguments, "--routes", "symbolic", "--json").json["claims"][0]["scope"] == scope
