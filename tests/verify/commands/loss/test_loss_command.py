import csv
import json
import math
import shutil
import subprocess

import pytest

from numerics.precise import quadrature
from verify.commands.arguments import families, setting_axes
from verify.commands.loss.comparison import compare
from verify.commands.loss.plan import plan
from verify.commands.loss.quantity import QuantityEntry
from verify.commands.loss.table import figure
from verify.model.options import Options

PRECISE = ("--routes", "symbolic,quadrature")


def test_one_setting_gets_the_whole_account_by_three_routes(cli):
    run = cli("loss", "Max(0, 1 - s)**3", "--delta", 2)
    assert run.status == 0
    for part in ("0.900951989956591692407898424572", "C^2", "Phi(a)", "V[1, 1]", "simulation  agrees"):
        assert part in run.out


def test_json_has_a_result_for_each_loss_and_setting(cli):
    document = cli("loss", "svm", "-log(Phi(s))", "--delta", 2, "--p", "1,inf", "--json", *PRECISE).json
    assert document["format_version"] == 2
    assert [(r["loss"], r["setting"]["p"]) for r in document["results"]] == [
        (loss, p) for p in ("1", "inf") for loss in ("hinge", "-log(Phi(s))")
    ]
    hinge = document["results"][2]
    assert hinge["are"] == "0.762171208456145810727267869400"
    assert hinge["noise_diagonal"]["V"] == hinge["V"][0][0]
    assert [route["status"] for route in hinge["routes"].values()] == ["agrees", "agrees", "not_run"]
    assert document["losses"][0]["properties"]["bounded_slope"] is True


def test_what_does_not_exist_is_null_with_a_reason(cli):
    run = cli("loss", "hinge", "--delta", 1, "--prior", "0.8", "--json", *PRECISE)
    (result,) = run.json["results"]
    assert (run.status, result["V"], result["are_regime"]) == (0, None, "lda_only")
    assert "constant rule" in result["reason"]


def test_a_sweep_keeps_the_settings_at_which_a_loss_is_not_refused(cli):
    run = cli("loss", "exp(Max(0, 1 - s)^2)", "--delta", "1,4", "--json", "--routes", "symbolic")
    finite, infinite = run.json["results"]
    assert run.status == 0 and finite["are"] and infinite["are"] is None
    assert "G is infinite" in infinite["reason"]


def test_a_disagreement_of_routes_is_our_fault(cli, monkeypatch):
    right = quadrature.score_moment
    monkeypatch.setattr(quadrature, "score_moment", lambda *at: right(*at) * (1 + 2.0**-50))
    run = cli("loss", "hinge", "--json", *PRECISE)
    assert run.status == 3 and "G, V" in run.err
    assert run.json["results"][0]["routes"]["symbolic"]["status"] == "disagrees"


def test_a_table_like_the_papers(cli):
    arguments = ("loss", "boosting", "huberized_hinge(k=-1:0:1)", "--delta", "1:4:0.5", "--digits", 3)
    run = cli(*arguments, "--format", "csv")
    head, *rows = csv.reader(run.out.splitlines())
    assert head == ["delta", "bayes_error", "exponential", "huberized_hinge(k=-1)", "huberized_hinge(k=0)"]
    assert len(rows) == 7 and rows[2] == ["2", "0.159", f"{2 / math.e:.3f}", "0.924", "0.876"]
    assert "simulation route was not run" in run.err
    assert r"2 & 0.159 & 0.736 & 0.924 & 0.876 \\" in cli(*arguments, "--format", "latex").out


def test_a_crossing_is_located_between_the_settings(cli):
    common = ("loss", "hinge", "smooth_svm", "--delta", "2.7", "--json", *PRECISE)
    (crossing,) = cli(*common, "--noise", "0.1,0,0.05").json["crossings"]
    assert crossing["between"] == ["0", "0.05"] and crossing["losses"] == ["squared_hinge", "hinge"]
    first, second = cli(*common, "--noise", crossing["at"]).json["results"]
    assert float(first["are"]) == pytest.approx(float(second["are"]), abs=1e-10)


def test_a_parameter_is_swept_down_the_rows_and_is_not_the_dimension(cli):
    document = cli("loss", "Max(0, 1 - s)^p", "logistic", "--param", "p=1:3", "--json", *PRECISE).json
    assert document["results"][4]["are"] == "0.900951989956591692407898424572"
    assert document["results"][4]["setting"] == {"delta": "2", "prior": "0.5", "p": "1", "loss.p": "3"}
    assert 1 < float(document["crossings"][0]["at"]) < 2


def test_no_curve_or_crossing_runs_across_regimes(cli):
    planned = plan(families(["hinge", "exponential"]), setting_axes({"delta": "2", "prior": "0.4:0.6:0.1"}))
    comparison = compare(planned, QuantityEntry("are"), Options(routes=("symbolic",)))
    hinge, boosting = figure(comparison).panels[0].series
    assert comparison.crossings == []
    assert list(map(math.isnan, hinge.y)) == [False, True, False, True, False]
    assert len(boosting.y) == 3
    assert "0 (lda_only)" in cli("loss", "hinge", "--prior", "0.4,0.5", *PRECISE).out


def test_methods_in_qda_show_the_errors_beside_the_ratio(cli):
    arguments = ("loss", "hinge", "--method", "lda,best_linear,bayes", "--cov-ratio", "2,4", *PRECISE)
    assert "LDA limit_error" in cli(*arguments).out
    hinge, lda, linear, bayes = cli(*arguments, "--json").json["results"][:4]
    assert (bayes["limit_error"], linear["limit_error"]) == (lda["bayes_error"], lda["best_linear_error"])
    assert bayes["limit_error"] < linear["limit_error"] < hinge["limit_error"]
    assert (hinge["are_regime"], bayes["are"], bayes["beta"]) == ("neither", "inf", None)


def test_a_plot_and_a_page_are_written(cli, tmp_path):
    plot, out = tmp_path / "are.svg", tmp_path / "out"
    assert cli("loss", "hinge", "--delta", "1:3", "--plot", plot, "--out", out, *PRECISE).status == 0
    assert "<svg" in plot.read_text()
    assert "loss hinge --delta 1:3" in (out / "report.html").read_text()
    assert len(json.loads((out / "report.json").read_text())["results"]) == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(cli, tmp_path):
    formulas = cli("loss", "huberized_hinge", "lum", "probit", "Max(exp(-s), 2 - s)", "--latex").out
    table = cli("loss", "Max(0, 1 - s)^2", "hinge", "--prior", "0.5,0.6", "--format", "latex", *PRECISE).out
    assert r"\frac{k - m}{\sigma}" in formulas
    body = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{formulas}{table}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(body)
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert run.returncode == 0, run.stdout[-500:]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name a loss"),
        (["1 - tanh(s)"], "not convex"),
        (["1 - s"], "no minimiser"),
        (["Max(1 - s, 1/2 - s/2)", "--routes", "symbolic"], "no minimiser"),
        (["Max(0, -s)"], "every setting"),
        (["exp(Max(0, 1 - s)^2)", "--delta", 4], "G is infinite"),
        (["9**9**9**9"], "limit"),
        (["s.__class__"], "not mathematics"),
        (["higne"], "Did you mean 'hinge'"),
        (["dwd"], "needs a value of q"),
        (["hinge", "--prior", "1.2"], "prior must be in"),
        (["hinge", "--detla", 2], "Unknown option --detla"),
        (["hinge", "--quantity", "V"], "V[1, 1]"),
        (["hinge", "--plot", "are.png"], "there is none"),
        (["hinge", "--routes", "symbolik"], "Did you mean 'symbolic'"),
        (["--method", "qda"], "Unknown method"),
    ],
)
def test_refusals(cli, arguments, cause):
    run = cli("loss", *arguments)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err and "Traceback" not in run.err


@pytest.mark.parametrize("rule", [["hinge"], ["--method", "lda"]])
def test_a_distance_beyond_the_precision_has_a_reason_and_no_value(cli, rule):
    run = cli("loss", *rule, "--delta", "1e300", "--json")
    (result,) = run.json["results"]
    assert (run.status, result["are"]) == (0, None) and result["reason"]
