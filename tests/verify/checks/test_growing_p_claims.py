"""Claims under kappa and at a sample size: no proof is pretended, and no approximation overrules a claim."""

import pytest

import verify
from derivations.errors import Refusal
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

BOTH = "symbolic,simulation"
AT_300 = {"delta": 2, "prior": "0.75", "n": 300, "p": 20}
LDA_ERROR = "Phi(-Delta^2*sqrt(1 - kappa)/(2*sqrt(Delta^2 + {}*kappa)))"
SIZES = {"setting": {"delta": 2, "p": 5}, "over": {"n": "[100, 5000]"}, "tolerance": "1e-6"}
KAPPAS = {"setting": {"delta": 2}, "over": {"kappa": "[0.01, 0.9]"}}


def verdict(routes="symbolic", **keys):
    return run([Claim("c", **keys)], Options(routes=routes, jobs=1)).claims[0].verdict


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"method": "lda", "quantity": "limit_error", "formula": LDA_ERROR.format(4), **KAPPAS}, "supported"),
        ({"method": "lda", "quantity": "limit_error", "formula": LDA_ERROR.format(2), **KAPPAS}, "refuted"),
        ({"holds": "limit_error(hinge) > limit_error(lda)", **KAPPAS}, "refuted"),
        ({"holds": "are(hinge) < 1", "setting": {"kappa": "0.1"}, "over": {"delta": "[1, 2]"}}, "supported"),
        # True at a fixed p, where it would be proved.
        ({"holds": "limit_excess(lda, kappa=0.1) == 0"}, "refuted"),
        ({"holds": "decreasing(separability_threshold, Delta)", "over": {"delta": "[1, 3]"}}, "supported"),
        ({"holds": "limit_error(lda) < 0.6", "setting": {"delta": 2, "kappa": 2}}, "undecided"),
        ({"holds": "expected_excess(lda) < expected_excess(hinge)", **SIZES}, "supported"),
        ({"holds": "2*expected_excess(lda) < expected_excess(hinge)", "routes": BOTH, **SIZES}, "refuted"),
        # The predictions cross, but differ by less than their margins.
        ({"holds": "expected_excess(exponential) < expected_excess(hinge)", **SIZES}, "undecided"),
        (
            {"holds": "excess_constant(lda)/n > 0", "setting": {"delta": 2}, "over": {"n": [50, 99]}},
            "confirmed",
        ),
    ],
)
def test_verdicts(keys, expected):
    assert verdict(**keys) == expected


@pytest.mark.parametrize(
    ("printed", "tolerance", "expected"),
    [
        ("0.0206", "0.002", "confirmed"),
        ("0.0206", "0.0002", "supported"),
        ("0.0212", "0.0002", "undecided"),
        ("0.03", "0.0002", "refuted"),
    ],
)
def test_a_prediction_decides_only_beyond_its_margin(printed, tolerance, expected):
    keys = {"loss": "hinge", "setting": AT_300, "quantity": "expected_excess", "tolerance": tolerance}
    assert verdict(BOTH, printed=printed, **keys) == expected


@pytest.mark.parametrize(("rule", "expected"), [("lda", "confirmed"), ("exponential", "supported")])
def test_predictions_rank_two_rules_only_beyond_their_margins(rule, expected):
    holds = f"expected_excess({rule}) < expected_excess(hinge)"
    keys = {"holds": holds, "setting": {"delta": 2, "p": 5, "n": 200}, "tolerance": "1e-9"}
    assert verdict(BOTH, **keys) == expected
    assert verdict(**keys) == "supported"


def mixture(weight, mean, covariance):
    return [
        {"weight": weight, "label": 1, "mean": [mean], "covariance": covariance},
        {"weight": f"1/2 - {weight}", "label": 1, "mean": [1]},
        {"weight": "1/2", "label": -1, "mean": [-1]},
    ]


# Simulation shows each to be true by four standard errors or more.
@pytest.mark.parametrize("routes", ["symbolic", BOTH])
@pytest.mark.parametrize(
    ("holds", "setting"),
    [
        ("expected_error(lda) < 0.21", {"n": 100, "components": mixture("0.001", -100, 1)}),
        ("expected_error(squared) > 0.165", {"n": 100, "p": 2, "components": mixture("0.0001", 1, 10**4)}),
        ("expected_excess(hinge) > 0.015", {"n": 159, "delta": "1.31", "prior": "0.73", "cov_ratio": "2.41"}),
        ("sample_size(squared) > 100", {"delta": 4, "p": 150, "ridge": "0.08", "target_excess": "0.13"}),
    ],
)
def test_a_poor_prediction_refutes_no_true_claim(routes, holds, setting):
    assert verdict(routes, holds=holds, setting=setting, tolerance="1e-9") in ("undecided", "supported")


def test_a_study_does_not_confirm_a_number_by_its_prediction_alone():
    study = {"n": 100, "replicates": 50, "setting": {"delta": 2, "p": 5}}
    holds = "mean(error)/1e5 == 0 and expected_excess == 0.01398"
    claim = Claim("c", loss="logistic", study=study, holds=holds, tolerance="0.00001")
    assert run([claim], Options(jobs=1)).claims[0].verdict == "undecided"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"setting": AT_300, "quantity": "expected_excess", "printed": "0.02"}, "needs a tolerance"),
        ({"setting": AT_300, "holds": "expected_error < 1", "tolerance": "0"}, "needs a tolerance"),
        ({"setting": AT_300, "quantity": "limit_error", "printed": "0.15"}, "no limit depends"),
        ({"holds": "are(n=100) < 1"}, "no limit depends"),
        ({"setting": {"kappa": "0.1"}, "quantity": "V[0, 0]", "formula": "1"}, "fixed p"),
        ({"holds": "noise_energy > 0"}, "needs a value of kappa"),
        ({"setting": {"kappa": "0.1", "beta": [0, 1]}, "holds": "limit_error < 1"}, "no beta"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(Refusal, match=words):
        verdict(loss="hinge", **keys)


@pytest.mark.parametrize("name", ["kappa", "n"])
def test_format_1_keeps_its_own_variable(tmp_path, name):
    (tmp_path / "c.toml").write_text(
        f'[[claim]]\nid = "a"\nsetting = {{ delta = 2, p = 3 }}\nover = {{ {name} = [-1, 0.5] }}\n'
        f'holds = "limit_excess(lda)*{name}^2 < 1e-9"'
    )
    assert verify.check(tmp_path / "c.toml", routes="symbolic")["a"].verdict == "confirmed"


def test_a_table_takes_kappa_from_a_heading_and_delta_from_its_caption(cli, tmp_path):
    (tmp_path / "t.txt").write_text("Table 1: Δ = 2\n\nκ | SVM | Logistic\n0.1 | 0.1911 | 0.1869\n", "utf-8")
    found = cli("check", tmp_path / "t.txt", "--quantity", "limit_error", "--routes", "symbolic", "--json")
    assert [claim["verdict"] for claim in found.json["claims"]] == ["confirmed"] * 2


def test_a_study_sets_its_samples_beside_both():
    study = {"n": 200, "replicates": 300, "setting": {"delta": 2, "p": 20}}
    holds = "mean(error) == limit_error(kappa=p/n) and mean(error) == expected_error"
    claim = Claim("c", loss="logistic", study=study, holds=holds, tolerance="0.005")
    assert run([claim], Options(jobs=1)).claims[0].verdict == "confirmed"


@pytest.mark.parametrize("routes", ["symbolic", BOTH])
def test_a_prediction_that_misses_by_many_margins_confirms_nothing(routes):
    # Every fit names the negative class, so the error is cost_pos·prior = 0.00096.
    setting = {"n": 119, "p": 5, "delta": 1, "prior": "0.2", "sampling": "fixed", "ridge": 3}
    setting |= {"weight_pos": "0.056", "cost_pos": "0.0048"}
    keys = {"loss": "squared", "setting": setting, "tolerance": "1e-7"}
    assert verdict(routes, holds="expected_error > 0.0009612", **keys) != "confirmed"


def test_a_sample_size_is_tested_at_that_size_and_not_at_n():
    # 20,000 fits of 193 points have a mean excess error of 0.00116, so more are needed.
    setting = {"delta": 6, "p": 5, "ridge": "0.0001", "target_excess": "0.0011", "n": 1000}
    holds = "sample_size < 192 and expected_excess < 1"
    assert verdict(BOTH, loss="logistic", setting=setting, holds=holds, tolerance="0.5") != "confirmed"
