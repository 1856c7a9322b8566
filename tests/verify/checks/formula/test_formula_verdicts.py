import pytest

from derivations.errors import Refusal
from verify.checks.runner import run
from verify.model.claim import Claim
from verify.model.options import Options

THETA = {"Theta(z)": "z*Phi(z) + phi(z)"}
THRESHOLDS = {"a_p": "(1 - beta[0])/beta[1] - Delta/2", "a_m": "(1 + beta[0])/beta[1] - Delta/2"}
HINGE_ARE = "Phi(a_star)*(1 + Delta^2/4)"
BAYES = "Phi(-Delta/2)"


def audit(formula, quantity=None, loss=None, earlier=(), routes=("symbolic", "quadrature"), **fields):
    text = {"formula": formula, "quantity": quantity} if quantity else {"holds": formula}
    claim = Claim("mine", loss=loss, **text, **fields)
    return run([claim], Options(routes), [*earlier, claim]).claims[0]


@pytest.mark.parametrize(
    ("formula", "quantity", "loss", "fields"),
    [
        (HINGE_ARE, "are", "hinge", {}),
        ("2*exp(-a_star^2/2)/sqrt(2*pi)/Delta*(1 + Delta^2/4)", "are", "svm", {}),
        (HINGE_ARE, "are", "Piecewise((3 - 3*s, s < 1), (0, True))", {"over": {"delta": "[1, 4]"}}),
        ("Phi(a_star)", "G[2, 2]", "hinge", {"over": {"p": [1, 2, 3]}}),
        ("prior*Theta(a_p) == (1 - prior)*Theta(a_m)", None, "squared_hinge", {"define": THETA | THRESHOLDS}),
        ("inv(Sigma)*(mu_pos - mu_neg)/2", "slope", "exponential", {"over": {"prior": "(0, 1)"}}),
        ("[log(prior/(1 - prior)), Delta*e1]", "beta", "logistic", {}),
        ("1", "are", "squared", {"setting": {"p": "inf"}}),
        ("H(squared_hinge)", "H", "huberized_hinge", {"limit": {"k": "-inf"}}),
        ("are(p=inf)", "are", "exponential", {"limit": {"p": "inf"}, "over": {"prior": "(0, 1)"}}),
        (f"{BAYES} + Max(0, -Delta)", "bayes_error", None, {}),
    ],
)
def test_true_formulas_are_proved(formula, quantity, loss, fields):
    finding = audit(formula, quantity, loss, **fields)
    assert (finding.verdict, finding.basis) == ("confirmed", "proved")
    assert [finding.route(name).status for name in ("symbolic", "quadrature")] == ["agrees", "agrees"]


def test_an_identity_among_integrals_is_supported():
    finding = audit("H[0, 0]", "G[0, 0]", "logistic", over={"delta": "[1, 3]"})
    assert (finding.verdict, finding.basis) == ("supported", "numeric")
    assert "No proof" in finding.reason


@pytest.mark.parametrize(
    "formula",
    [
        f"{BAYES}*(1 + 1e-12)",
        f"{BAYES}*(1 + 1e-200)",
        f"{BAYES}*exp(1e-80)",
        f"{BAYES}*1.{'0' * 70}1",
        f"{BAYES}*(1 + Max(0, Delta - 6))",
        f"Piecewise(({BAYES}, Delta < 1000), (0, True))",
        f"{BAYES} + (prior - 1/2)*1e-9",
        f"{BAYES} + (p - 1)*(p - 2)*(p - 3)*(p - 5)*(p - 17)",
        f"{BAYES} + (Delta - 1)*(Delta - 2)*(Delta - 3)*(Delta - 4)",
    ],
)
def test_errors_that_hide_are_refuted(formula):
    assert audit(formula, "bayes_error").verdict == "refuted"


@pytest.mark.parametrize(
    ("formula", "quantity", "loss", "fields"),
    [
        (f"{BAYES} + exp(-1e8*(Delta - 2.345)^2)", "bayes_error", None, {}),
        ("Delta/2 + sqrt((5 - Delta^2/1e4)^2) - (5 - Delta^2/1e4)", "beta[1]", "exponential", {}),
        ("1e-70", "1/Delta", None, {"limit": {"delta": "inf"}}),
    ],
)
def test_an_error_out_of_reach_is_never_confirmed(formula, quantity, loss, fields):
    assert audit(formula, quantity, loss, **fields).verdict in ("undecided", "refuted")


def test_a_limit_that_is_far_off_is_not_refuted():
    assert audit("0", "Delta^100*exp(-Delta/1e70)", limit={"delta": "inf"}).verdict != "refuted"


def test_a_formula_that_is_right_only_in_the_canonical_setting():
    finding = audit("(mu_pos - mu_neg)/2", "slope", "exponential", over={"covariance": "any"})
    assert finding.verdict == "refuted"
    assert "inv(Sigma)" in finding.correction.after


def test_the_counterexample_is_simple_and_the_repair_one_coefficient():
    finding = audit("-Phi(a_star)*(Delta^2 + a_star*Delta - 4)/4", "G[1, 1]", "hinge")
    assert finding.counterexample.setting == {"delta": "2"}
    assert float(finding.counterexample.true) == pytest.approx(0.115328256790619383, rel=1e-9)
    assert finding.correction.after == "-Phi(a_star)*(Delta^2 + 2*a_star*Delta - 4)/4"
    assert finding.correction.basis == "proved"


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ("Phi(a_star)*(1 - Delta^2/4)", "sign"),
        ("Phi(a_star)*(1 + Delta^3/4)", "3"),
        ("Phi(a_star)*(1 + Delta^2/4) + Delta", "surplus"),
        ("1 + Delta^2/4", "lacks the factor Phi(a_star)"),
        ("Phi(a_star)*(Delta^2/4)", "missing"),
    ],
)
def test_each_kind_of_slip_is_repaired(wrong, words):
    correction = audit(wrong, "are", "hinge").correction
    assert words in correction.description
    assert audit(correction.after, "are", "hinge").basis == "proved"


def test_a_repair_inside_an_abbreviation_names_the_root_cause():
    define = {"Theta(z)": "z*Phi(z) - phi(z)"}
    first = Claim("first", loss="hinge", quantity="risk", formula="beta[1]*Theta(a_star)", define=define)
    finding = audit("2*risk == 2*beta[1]*Theta(a_star)", None, "hinge", [first], define=define)
    assert (finding.correction.within, finding.correction.after) == ("Theta", "z*Phi(z) + phi(z)")
    assert finding.root_cause == "first"


def test_a_rescaled_loss_is_named():
    assert "rescaled loss" in audit("Phi(a_star)", "H[0, 0]", "squared_hinge").correction.description


def test_without_a_small_edit_the_derived_formula_is_given():
    correction = audit("atan(Delta)^3 + 7", "H[0, 0]", "hinge").correction
    assert correction.kind == "derived"
    assert audit(correction.after, "H[0, 0]", "hinge").basis == "proved"


def test_a_false_equation_is_not_repaired_into_a_triviality():
    assert audit("are(hinge) == are(squared_hinge)").correction is None


def test_a_complex_part_is_reported_with_its_threshold():
    finding = audit(f"{BAYES}*sqrt(7 - Delta)^2/(7 - Delta)", "bayes_error")
    assert finding.verdict == "refuted"
    assert "Δ > 7" in finding.reason


def test_a_removable_singularity_is_a_counterexample():
    finding = audit(f"{BAYES}*(3*Delta - 7)/(3*Delta - 7)", "bayes_error")
    assert (finding.verdict, finding.counterexample.setting["delta"]) == ("refuted", "7/3")


def test_the_constant_rule_bounds_the_svm_formulas():
    scope = {"setting": {"delta": 2}, "over": {"prior": "(0, 1)"}, "define": THRESHOLDS}
    finding = audit("2/(a_p + a_m + Delta)", "beta[1]", "hinge", **scope)
    assert (finding.verdict, finding.correction.kind) == ("refuted", "range")
    assert "π₊ > 0.94518" in finding.reason


def test_a_swelling_formula_stops_at_the_budget_with_one_result():
    swell = "(1 + Delta + prior + Phi(Delta) + exp(Delta) + log(1 + Delta) + atan(Delta))^150"
    first, second = (audit(f"{swell}/{swell} == 1", over={"delta": "[1, 2]"}) for _ in range(2))
    assert (first.verdict, first.basis) == ("supported", "numeric")
    assert "budget" in first.reason
    assert first == second


def test_quadrature_alone_gives_no_proof():
    assert audit(HINGE_ARE, "are", "hinge", routes=("quadrature",), over={"delta": [1, 2]}).basis == "numeric"


@pytest.mark.parametrize(
    ("formula", "fields", "cause"),
    [
        ("Phi(a_str)", {}, "Did you mean 'a_star'"),
        ("eye(2)", {}, "2 by 2"),
        ("9**9**9**9", {}, "limit"),
        ("a", {"define": {"a": "b", "b": "a + 1"}}, "in terms of itself"),
        ("Delta", {"define": {"Delta": "2"}}, "cannot be defined"),
        ("1", {"over": {"dleta": "(1, 2)"}}, "Did you mean 'delta'"),
        ("1", {"over": {"prior": "[0, 1]"}}, "at most"),
        ("a20", {"define": {"a0": "Delta"} | {f"a{k + 1}": f"a{k}*a{k}" for k in range(20)}}, "limit"),
    ],
)
def test_bad_formulas_are_refused_with_the_cause(formula, fields, cause):
    with pytest.raises(Refusal, match=cause):
        audit(formula, "are", "hinge", **fields)


def test_a_route_that_is_out_of_its_depth_is_no_conflict():
    finding = audit(BAYES, "bayes_error", setting={"delta": 2, "cov_ratio": "1.0000001"})
    assert finding.verdict in ("undecided", "refuted")


def test_a_tiny_formula_is_not_taken_for_a_true_zero():
    assert audit("1e-80*Delta", "beta[0]", "dwd(q=1)", over={"delta": [1, 2]}).verdict == "refuted"


@pytest.mark.parametrize("k", [-10, -12])
def test_losses_that_differ_only_in_a_far_tail_are_told_apart(k):
    finding = audit("beta(squared_hinge)[1]", "beta[1]", f"huberized_hinge(k={k})", setting={"delta": 2})
    assert finding.verdict == "refuted"


def test_the_scope_says_that_the_covariance_was_not_varied():
    assert "Σ = I" in audit("Phi(-norm(mu_pos - mu_neg)/2)", "bayes_error").scope


def test_a_negative_tolerance_is_refused():
    with pytest.raises(Refusal, match="tolerance"):
        audit(BAYES, "bayes_error", tolerance="-1")
