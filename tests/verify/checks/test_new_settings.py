"""No verdict rests on Gaussian, unweighted or random sampling where the claim says otherwise."""

import numpy as np
import pytest
from scipy import stats

import verify
from derivations import Refusal
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

PASSES = ("confirmed", "supported")
BAYES = "Phi(-Delta/2)"


def captioned(folder, caption):
    (table := folder / "table.tex").write_text(
        rf"\begin{{table}}\caption{{Efficiency {caption}}}"
        r"\begin{tabular}{cc} $\Delta$ & hinge \\ 2 & 0.123 \\ \end{tabular}\end{table}"
    )
    return table


def verdict(**fields):
    return run([Claim("c", **fields)], Options(routes="symbolic", jobs=1)).claims[0].verdict


@pytest.mark.parametrize(
    ("quantity", "formula", "key", "value"),
    [
        ("bayes_error", BAYES, "cost_pos", "2"),
        ("limit_error(squared)", BAYES, "weight_neg", "2"),
        ("bayes_error", BAYES, "df", "5"),
        ("slope(lda)[0]", "Delta", "df", "5"),
        ("V(lda)[0, 0]", "4 + Delta^2", "sampling", "fixed"),
    ],
)
def test_a_formula_for_the_plain_setting_is_refuted_in_another(quantity, formula, key, value):
    assert verdict(quantity=quantity, formula=formula) == "confirmed"
    assert verdict(quantity=quantity, formula=formula, setting={key: value}) == "refuted"
    assert verdict(quantity=quantity, formula=formula, over={key: [value]}) == "refuted"
    name, rule, rest = quantity.partition("(")
    keyword = f"{name}({key}={value})" if not rule else f"{name}({rest.replace(')', f', {key}={value})')}"
    assert verdict(quantity=keyword, formula=formula) == "refuted"


@pytest.mark.parametrize(
    ("holds", "fields", "expected"),
    [
        (
            "are(squared_hinge) < 1",
            {"setting": {"sampling": "fixed", "p": 2}, "over": {"delta": "[1, 3]"}},
            "confirmed",
        ),
        ("beta(hinge)[0] > 0", {"setting": {"delta": 2}, "over": {"weight_pos": "[1.5, 3]"}}, "confirmed"),
        ("beta(hinge)[0] > 0", {"setting": {"delta": 2}, "over": {"weight_pos": "[0.9, 3]"}}, "refuted"),
        ("bayes_error > 0.2", {"setting": {"delta": 2}, "over": {"cost_pos": "[2, 3]"}}, "confirmed"),
        ("limit_excess(hinge) > 0", {"setting": {"cost_pos": 2}, "over": {"delta": "[1, 3]"}}, "confirmed"),
        ("beta(hinge)[1] > 0", {"setting": {"weight_pos": 50}, "over": {"delta": "[1, 3]"}}, "refuted"),
    ],
)
def test_a_statement_on_an_interval(holds, fields, expected):
    assert verdict(holds=holds, **fields) == expected


def test_a_statement_about_student_classes_is_searched_and_not_proved():
    fields = {"setting": {"delta": 2}, "over": {"df": "[5, 6]"}}
    assert verdict(holds="are(hinge) > 1", **fields) == "supported"
    assert verdict(holds="are(hinge) < 1", **fields) == "refuted"
    assert verdict(quantity="bayes_error", formula=BAYES, setting={"delta": 2}, limit={"df": "inf"}) in PASSES
    assert verdict(quantity="bayes_error(df=inf)", formula=BAYES, setting={"delta": 2, "df": 3}) in PASSES


def test_an_entry_is_not_refuted_because_the_rest_of_g_is_infinite():
    assert verdict(holds="G(hinge)[0, 0] < 1", setting={"delta": 2, "df": 2}) == "undecided"
    assert verdict(holds="risk(exponential) < 9", setting={"delta": 2, "df": 2}) == "refuted"


def test_a_crossing_next_to_the_gaussian_is_only_bracketed(cli):
    (crossing,) = cli("loss", "hinge", "squared", "--df", "5,inf", "--routes", "symbolic", "--json").json[
        "crossings"
    ]
    assert (crossing["at"], crossing["between"]) == (None, ["5", "inf"])


def test_a_pointwise_claim_takes_its_weight_into_eta():
    formula = "log(weight_pos*eta/(1 - eta))"
    with pytest.raises(Refusal, match="without weight_pos"):
        verdict(quantity="minimiser(logistic)", formula=formula)
    tilted = "minimiser(logistic, eta=weight_pos*eta/(weight_pos*eta + 1 - eta))"
    assert verdict(quantity=tilted, formula=formula) in PASSES


def test_df_is_refused_by_name_where_p_is_not_fixed(cli):
    for flags in (("--kappa", 0.1), ("--n", 100), ("--target-excess", 0.01)):
        refused = cli("loss", "hinge", "--df", 5, *flags)
        assert refused.status == 2 and "df" in refused.err
    study = cli("simulate", "--loss", "hinge", "--delta", 2, "--df", 5, "--n", 50, "--replicates", 5).out
    assert "scale matrix" in study and "(df)" in study


def test_a_component_may_have_its_own_df(cli, tmp_path):
    def component(label, own):
        return f"[[components]]\nweight = 0.5\nlabel = {label}\nmean = [{label}]\n{own}\n"

    (tmp_path / "p.toml").write_text("df = 1\n" + component(1, "") + component(-1, 'df = "inf"'))
    found = cli(
        "loss", "--method", "bayes", "--population", tmp_path / "p.toml", "--routes", "symbolic", "--json"
    )
    x = np.linspace(-12, 12, 24001)
    least = np.trapezoid(np.minimum(stats.cauchy.pdf(x, 1), stats.norm.pdf(x, -1)), x) / 2
    assert float(found.json["results"][0]["bayes_error"]) == pytest.approx(least, rel=1e-5)


def test_a_true_formula_in_the_weights_passes():
    assert verdict(quantity="beta(exponential)[0]", formula="log(weight_pos/weight_neg)/2") in PASSES


@pytest.mark.parametrize("name", ["weight_pos", "cost_neg", "df"])
def test_a_file_of_format_1_keeps_its_own_names(tmp_path, name):
    (tmp_path / "c.toml").write_text(
        f'[[claim]]\nid = "freed"\nover = {{ {name} = [3] }}\nsetting = {{ delta = 2 }}\n'
        f'holds = "Abs(limit_error(squared) - Phi(-1)) < {name}/1e9"\n'
        f'[[claim]]\nid = "defined"\ndefine = {{ {name} = "2" }}\nquantity = "bayes_error"\n'
        f'formula = "Phi(-Delta/{name})"\n'
    )
    assert {finding.verdict for finding in verify.check(tmp_path / "c.toml", routes="symbolic").claims} == {
        "confirmed"
    }


@pytest.mark.parametrize(
    ("caption", "flag", "value"),
    [
        ("with class weights", "--weight-pos", "2"),
        ("of the weighted SVM", "--weight-pos", "2"),
        ("under unequal misclassification costs", "--cost-pos", "2"),
        ("with heavy tails", "--df", "5"),
        ("in a case-control study", "--sampling", "fixed"),
        ("with fixed class sizes", "--sampling", "fixed"),
    ],
)
def test_a_caption_that_states_a_setting_is_heeded(cli, tmp_path, caption, flag, value):
    arguments = ("check", captioned(tmp_path, caption), "--quantity", "are", "--routes", "symbolic")
    refused = cli(*arguments)
    assert refused.status == 2 and flag in refused.err
    assert cli(*arguments, flag, value).status == 1


def test_a_weight_in_a_caption_is_not_lost_beside_the_other_class(cli, tmp_path):
    table = captioned(tmp_path, "at $w_+ = 3$")
    found = cli("check", table, "--quantity", "beta[0]", "--weight-neg", 3, "--routes", "symbolic", "--json")
    assert float(found.json["claims"][0]["value"]) == 0
