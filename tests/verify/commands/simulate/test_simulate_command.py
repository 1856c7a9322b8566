import csv
import io
import json
import socket

import pytest

from numerics.simulation import experiment, workers

SMALL = ("simulate", "--delta", 2, "--n", 60, "--replicates", 40)


def test_json_has_the_documented_keys(cli):
    run = cli(*SMALL, "--loss", "hinge", "--method", "lda", "--noise", "0,0.1", "--p", 2, "--json")
    assert (run.status, run.json["format_version"]) == (0, 2)
    results = run.json["results"]
    assert [(r["loss"], r["setting"]["noise"]) for r in results] == [
        (rule, noise) for noise in ("0", "0.1") for rule in ("hinge", "lda")
    ]
    first = results[0]
    assert len(first["mean_beta_se"]) == len(first["covariance"]) == len(first["covariance_se"][2]) == 3
    assert first["mean_excess_error"] == pytest.approx(first["mean_error"] - 0.158655254)
    assert (first["separable"], first["fitters"]) == (0, ["engine", "cvxpy"])
    assert first["theory"]["beta"][1] == pytest.approx(1.43396074615683805)
    assert run.json["differences"][0]["difference"] == results[1]["mean_error"] - first["mean_error"]


def test_a_sweep_of_penalties_and_sizes_is_labelled_in_order(cli):
    run = cli(
        "simulate", "--loss", "logistic", "--delta", "1,3", "--ridge", "0.01,5", "--n", "500,100", "--json"
    )
    for result in run.json["results"]:
        assert (result["mean_beta"][1] < 0.2) == (result["setting"]["ridge"] == "5")
        assert (result["bayes_error"] > 0.3) == (result["setting"]["delta"] == "1")


def test_what_has_no_theory_is_still_simulated(cli):
    run = cli(*SMALL, "--loss", "hinge", "--prior", "0.97")
    assert run.status == 0 and "sandwich" in run.out


def test_csv_has_a_number_in_each_cell(cli):
    rows = list(csv.DictReader(io.StringIO(cli(*SMALL, "--method", "lda,dlda", "--format", "csv").out)))
    assert [row["loss"] for row in rows] == ["lda", "dlda"]
    assert float(rows[0]["theory_beta_1"]) == 2


def test_a_page_and_a_plot(cli, tmp_path):
    run = cli(*SMALL, "--method", "lda,dlda", "--p", "2,4", "--out", tmp_path, "--plot", tmp_path / "a.svg")
    assert run.status == 0 and "Paired differences" in run.out
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert "Paired differences" in next(tmp_path.glob("*.html")).read_text()
    assert len(json.loads(next(tmp_path.glob("*.json")).read_text())["results"]) == 4


def test_a_conflict_exits_with_3(cli, monkeypatch):
    honest = experiment.fit_path
    monkeypatch.setattr(
        experiment, "fit_path", lambda loss, x, y, ridges, fitter: honest(loss, x, y, ridges + 0.1)
    )
    run = cli(*SMALL, "--loss", "logistic")
    assert run.status == 3 and "conflict" in run.err


def test_a_scheduler_that_does_not_answer_is_refused(cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        run = cli(*SMALL, "--method", "lda", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert run.status == 2 and "No Dask scheduler" in run.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--loss hinge"),
        (("--method", "bayes"), "cannot be simulated"),
        (("--loss", "hinge", "--p", "inf"), "whole number"),
        (("--loss", "hinge", "--replicates", "1,000"), "--replicates"),
        (("--loss", "hinge", "--plot", "a.doc"), ".pdf"),
        (("--loss", "hinge", "--seed", -1), "seed"),
        (("--loss", "hinge", "--scheduler", "nonsense://"), "Dask"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, words):
    run = cli(*SMALL, *arguments)
    assert (run.status, run.out) == (2, "") and words in run.err
