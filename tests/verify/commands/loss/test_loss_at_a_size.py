"""`loss` with --kappa, --n, --target-excess and --best."""

import pytest

from derivations.rule import read_rule
from verify.commands.loss.best import BestSearch
from verify.commands.loss.plan import RuleColumn

ALONE = ("--routes", "symbolic", "--json")


def test_kappa_has_its_equations_and_three_routes(cli):
    document = cli("loss", "hinge", "--kappa", 0.5, "--ridge", 0.05, "--prior", 0.7, "--json").json
    (result,), (loss,) = document["results"], document["losses"]
    assert [route["status"] for route in result["routes"].values()] == ["agrees"] * 3
    assert result["V"] is None and "p" not in result["setting"]
    assert "θ = -Phi(a_1)/tau + Phi(a_2)/tau" in loss["formulas"]


@pytest.mark.parametrize("loss", ["logistic", "pinball", "huberized_hinge(k=-1)"])
def test_the_equations_come_in_latex(cli, loss):
    arguments = ["--param", "tau=0.1,0.2"] * (loss == "pinball")
    printed = cli("loss", loss, *arguments, "--kappa", 0.1, "--latex", "--routes", "symbolic").out
    assert r"\kappa r^2 &= t^2 \sum w \gamma v" in printed
    assert (r"\tau_{\rho}" in printed) == (loss == "pinball")
    assert "for no class weights or costs" in " ".join(printed.split())


def test_a_search_starts_with_its_answer_and_a_lone_route_is_called_so(cli):
    lines = cli(
        "loss", "squared", "--kappa", 0.5, "--best", "ridge=[1, 2]", "--routes", "symbolic"
    ).out.split("\n")
    assert lines[2].endswith("squared best ridge")
    assert [line.split(".")[0].split(None, 1) for line in lines[-4:-1]] == [
        ["symbolic", "only route"],
        ["quadrature", "not run"],
        ["simulation", "not run"],
    ]


def test_a_prediction_has_few_digits_and_a_margin(cli):
    (result,) = cli("loss", "hinge", "--n", 300, "--p", 20, "--prior", 0.75, "--json").json["results"]
    assert (result["expected_excess"], result["basis"]) == ("0.0205", "numeric")
    assert 0.0005 < float(result["margins"]["expected_excess"]) < 0.003
    assert result["routes"]["simulation"]["status"] == "agrees"


def test_learning_curves_cross(cli, tmp_path):
    plot = tmp_path / "curves.svg"
    document = cli(
        "loss", "hinge", "exponential", "--p", 5, "--n", "100,200,400", "--plot", plot, *ALONE
    ).json
    (crossing,) = document["crossings"]
    assert (document["quantity"], crossing["losses"]) == ("expected_excess", ["hinge", "exponential"])
    assert 200 < int(crossing["at"]) < 400 and plot.exists()


def test_rules_that_coincide_do_not_cross(cli):
    assert cli("loss", "hinge", "logistic", "--p", 200, "--n", "50:150:20", *ALONE).json["crossings"] == []


def test_the_best_parameter_by_the_constant(cli):
    (result,) = cli("loss", "huberized_hinge", "--noise", 0.1, "--best", "k=[-2, 1)", *ALONE).json["results"]
    assert float(result["best"]["k"]) == pytest.approx(0.14935, abs=5e-6)
    assert float(result["are"]) == pytest.approx(1.08248, abs=5e-6)


@pytest.mark.parametrize(
    ("setting", "name"),
    [(("--n", 100, "--p", 100), "expected_excess"), (("--kappa", 0.5, "--prior", 0.7), "limit_excess")],
)
def test_the_best_ridge_beats_its_neighbours(cli, setting, name):
    hinge, lda = cli("loss", "hinge", "--method", "lda", *setting, "--best", "ridge=[0, 50]", *ALONE).json[
        "results"
    ]
    ridge = float(hinge["best"]["ridge"])
    others = cli("loss", "hinge", *setting, "--ridge", f"{ridge / 1.5},{ridge * 1.5}", *ALONE).json["results"]
    assert float(hinge[name]) < min(float(other[name]) for other in others)
    assert "best" not in lda


def test_the_deeper_of_two_dips_is_best_though_the_scan_favours_the_other(monkeypatch):
    def two_dips(problem):
        ridge = float(problem.ridge)
        return min((ridge - 4) ** 2, 8 * (ridge - 10.5) ** 2 - 1), 0

    monkeypatch.setattr("verify.commands.loss.best._score", two_dips)
    column = RuleColumn(read_rule("hinge"), BestSearch.parse("ridge=[1, 15]"))
    assert column.best({"delta": 2}) == ({"ridge": "10.5"}, "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("squared --kappa 0.5 --best ridge=[0.1,10]", "at an end"),
        ("hinge --kappa 0.5 --best ridge=[1,30]", "level around"),
        ("squared --p 5 --target-excess 0.01 --best ridge=[0,1]", "fewer points"),
    ],
)
def test_a_best_value_that_may_mislead_says_so(cli, arguments, words):
    (result,) = cli("loss", *arguments.split(), *ALONE).json["results"]
    assert words in result["best_caveat"]


def test_a_sweep_to_where_there_is_no_lda_shows_the_excess_error(cli):
    assert cli("loss", "hinge", "--kappa", "0.5,1", *ALONE).json["quantity"] == "limit_excess"


def test_standardising_changes_the_prediction_and_no_limit_ignores_it(cli):
    setting = ("logistic", "--n", 100, "--p", 100, "--ridge", 0.5, *ALONE)
    (raw,), (scaled,) = (cli("loss", *setting, *flag).json["results"] for flag in ((), ("--standardise",)))
    assert float(scaled["expected_excess"]) > 1.4 * float(raw["expected_excess"])
    assert scaled["beta"] is None


def test_a_meaningless_efficiency_points_to_n(cli):
    assert "--n predicts" in cli("loss", "hinge", "--prior", 0.75, "--routes", "symbolic").out


def test_simulate_stands_beside_the_prediction(cli):
    setting = ("--delta", 2, "--n", 60, "--p", 30, "--ridge", 0.1)
    (study,) = cli("simulate", "--loss", "hinge", *setting, "--replicates", 2, "--json").json["results"]
    (result,) = cli("loss", "hinge", *setting, *ALONE).json["results"]
    assert study["theory"]["mean_excess_error"] == pytest.approx(float(result["expected_excess"]), rel=5e-3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("loss hinge --kappa 1 --p 5", "cannot also have p"),
        ("loss hinge --kappa 1 --n 50", "cannot also have n"),
        ("loss hinge --kappa 1 --correlation 0.5", "cannot also have correlation"),
        ("loss hinge --kappa 1 --quantity V[1,1]", "fixed p"),
        ("loss hinge --quantity expected_error", "needs a value of n"),
        ("loss hinge --n 50.5", "whole numbers"),
        ("loss hinge --n 50 --p inf", "whole p"),
        ("loss hinge --standardise", "Give --n"),
        ("loss hinge --best k=[0,1]", "no rule has 'k'"),
        ("loss hinge --ridge 1 --best ridge=[0,1]", "given a value too"),
        ("loss hinge --best ridge=[-1,1]", "at most"),
        ("loss hinge --best ridge=[0,inf)", "finite ends"),
        ("loss hinge --n 10 --best ridge=[0,1]", "has a known error"),
        ("simulate --loss hinge --delta 2 --n 50 --kappa 1", "--kappa belongs"),
    ],
)
def test_refusals(cli, arguments, words):
    outcome = cli(*arguments.split())
    assert outcome.status == 2 and words in outcome.err
