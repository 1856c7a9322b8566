"""Claims on which the logic around the numbers is easy to get wrong."""

from contextlib import suppress

import pytest

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.problem import population_at
from numerics import asymptotics
from verify.checks.runner import run
from verify.claims.migration import migrated
from verify.commands.selftest import logic
from verify.commands.selftest.constructed import FAMILIES
from verify.model.claim import Cell, Claim, Leniency
from verify.model.finding import PASSING
from verify.model.options import Options

SYMBOLIC = Options(routes=("symbolic",), jobs=1)
THRESHOLDS = {"a_p": "(1 - beta[0])/beta[1] - Delta/2", "a_m": "(1 + beta[0])/beta[1] - Delta/2"}
HINGE_SLOPE = {
    "loss": "hinge",
    "quantity": "beta[1]",
    "formula": "2/(a_p + a_m + Delta)",
    "define": THRESHOLDS,
}
AT_TWO = {"delta": 2}
# The positive class is the likelier only for |x| < 0.008944.
NEAR_TANGENT = [
    {"weight": "0.33334", "label": 1, "mean": [0]},
    *[{"weight": "0.33333", "label": -1, "mean": [0], "covariance": 4}] * 2,
]
NOISY = {"setting": {"delta": 2, "noise_pos": "0.1", "noise_neg": "0.2"}, "over": {"prior": "[0.1, 0.9]"}}


def check(holds=None, **fields):
    return run([Claim("mine", holds=holds, **fields)], SYMBOLIC).claims[0]


def case(verdict, holds=None, **fields):
    return pytest.param(verdict, holds, fields, id=f"{holds or fields['quantity']} is {verdict}")


@pytest.mark.parametrize(
    ("verdict", "holds", "fields"),
    [
        # A value at p = ∞ is a limit.
        case("undecided", "excess_constant(hinge) > excess_constant(lda)", setting=AT_TWO | {"p": "inf"}),
        case("undecided", "excess_constant(hinge, p=inf) == excess_constant(lda, p=inf)", setting=AT_TWO),
        case("undecided", "log(bayes_error) < 0", setting=AT_TWO | {"p": "inf", "cov_ratio": 2}),
        # A percentage whose sign stands elsewhere in the paper.
        case("undecided", quantity="bayes_error", printed="15.9", setting=AT_TWO),
        case("undecided", quantity="bayes_error", printed="1.35", setting={"delta": 6}),
        case("refuted", quantity="bayes_error", printed="16.1", setting=AT_TWO),
        # A proof's obligations.
        case("refuted", **HINGE_SLOPE, over={"delta": "[1.5, 4]", "prior": "[0.1, 0.9]"}),
        case("confirmed", **HINGE_SLOPE, over={"delta": "[1.5, 4]", "prior": "[0.15, 0.85]"}),
        case("refuted", **HINGE_SLOPE, over={"prior": "(0, 1)"}, setting={"delta": 5}),
        case("confirmed", **HINGE_SLOPE, over={"prior": "(0, 1)"}, assume_slope=True),
        case("refuted", "exists(V)", loss="hinge", setting={"delta": 6}, over={"prior": "(0, 1)"}),
        case("refuted", "sqrt(u + v - 2.1)^2 == u + v - 2.1", over={"u": "[1, 4]", "v": "[1, 4]"}),
        case("confirmed", "sqrt(u + v - 2)^2 == u + v - 2", over={"u": "[1, 4]", "v": "[1, 4]"}),
        case("refuted", "Piecewise((1, 3*p > 21), (0, True)) == Piecewise((1, 3*p >= 21), (0, True))"),
        case("confirmed", "Piecewise((1, 3*p > 22), (0, True)) == Piecewise((1, 3*p >= 22), (0, True))"),
        case("confirmed", "u <= 0 or log(u) < u", over={"u": "any"}),
        # Boxes and tails.
        case("confirmed", "u^6*exp(-u) < 1.001*(6/e)^6", over={"u": "(0, inf)"}),
        case("refuted", "u^6*exp(-u) < 0.999999*(6/e)^6", over={"u": "(0, inf)"}),
        case("confirmed", "u*Phi(-u) < phi(u)", over={"u": "any"}),
        case("confirmed", "Phi(u)*exp(v) < 2.3", over={"u": "[-1, 1]", "v": "[-1, 1]"}),
        case(
            "refuted",
            "1.01*exp(-1e6*((u - 0.3712)^2 + (v + 0.81)^2)) < 1",
            over={"u": "[-1, 1]", "v": "[-1, 1]"},
        ),
        # Limits.
        case("refuted", quantity="are", formula="inf", loss="hinge", limit={"p": "inf"}, setting=AT_TWO),
        case("refuted", "1/n == inf", limit={"n": "inf"}),
        case("confirmed", "Delta*log(Delta) == 0", limit={"delta": "0"}),
        case("confirmed", "sqrt(ridge) == 0", limit={"ridge": "0"}),
        case("confirmed", "bayes_error == 0.3", limit={"delta": "0"}, setting={"prior": "0.7"}),
        case("refuted", "p/(p + n) == 1/2", limit={"p": "inf", "n": "inf"}),
        case("supported", "1/(p + n) == 0", limit={"p": "inf", "n": "inf"}),
        case("confirmed", "log(n)^2/n^0.01 < 1", limit={"n": "inf"}),
        case(
            "undecided", "are == are(prior=1/2)", loss="squared_hinge", limit={"prior": "0.5"}, setting=AT_TWO
        ),
        case("confirmed", "p*beta(exponential)[1]/Delta == 5", limit={"delta": "0"}, setting={"p": 10}),
        case("undecided", "a^exp(-u) == 1", limit={"u": "inf"}, over={"a": "[0, 1]"}),
        case("undecided", "somewhere(Abs(u)/u == 1 and a > 0)", limit={"u": "0"}, over={"a": [1, 2]}),
        case("undecided", "u < u + 1", limit={"u": "inf"}),
        case("confirmed", "(log(Phi(-u)) + 100*u)/u^2 == -1/2", limit={"u": "inf"}),
        case("refuted", "(log(bayes_error) + 10*Delta)/Delta^2 == 0", limit={"delta": "inf"}),
        case("undecided", "(1 + 100/u)*Phi(-u)/(Phi(-u) + Phi(-u - 1/u)) == 0", limit={"u": "inf"}),
        case(
            "undecided",
            "A*(A - 3/u^5)*u^12 + 10^6/u == 0",
            define={"A": "Phi(-u)/phi(u) - 1/u + 1/u^3"},
            limit={"u": "inf"},
        ),
        case(
            "undecided",
            "limit_error(squared, ridge=0.1) >= Phi(-1)*trace((diag(1, 0.01)^50)^50)",
            setting=AT_TWO,
        ),
        case("refuted", "(mu_pos - mu_neg).T*(mu_pos - mu_neg)/Delta == 0", limit={"delta": "inf"}),
        case("confirmed", "(mu_pos - mu_neg).T*Sigma*(mu_pos - mu_neg)/Delta == 0", limit={"delta": "0"}),
        case("refuted", "risk == -expm1(-500)*risk", loss="squared", setting={"delta": 2, "ridge": 1}),
        case("undecided", "log(u) + u*(1 - exp(exp(-10000))) < 0", limit={"u": "inf"}),
        case(
            "undecided",
            "are <= are*g(g(g(g(tanh(14)))))",
            loss="logistic",
            define={"g(z)": "z*(2 - z)"},
            setting=AT_TWO,
        ),
        case(
            "undecided",
            "risk*f(f(f(f(f(f(f(sqrt(e)))))))) <= risk*sqrt(pi)",
            loss="logistic",
            define={"f(z)": "(z + pi/z)*pi/(pi + pi)"},
            setting={"delta": 2, "noise": "0.1"},
        ),
        case("refuted", "risk <= risk(exponential)", loss="exp(-s) + s^40", setting={"delta": "1e-5"}),
        # Trends beside a guard, and changes of sign that are no roots.
        case(
            "confirmed",
            "prior >= 1/2 or increasing(bayes_error, prior)",
            setting=AT_TWO,
            over={"prior": "[0.3, 0.7]"},
        ),
        case("refuted", "7*u != 3 or increasing(-u, u)", over={"u": "[0, 1]"}),
        case("refuted", "somewhere(phi(20*u) == 0)", over={"u": "[0, 2]"}),
        case("undecided", "somewhere(phi(20*u)/(u^2 - 2) == 0)", over={"u": "[0, 2]"}),
        case("undecided", "somewhere([u^2 - 2, 1e-40] == [0, 0])", over={"u": "[0, 2]"}),
        case("confirmed", "somewhere(u^2 - 2 == 0)", over={"u": "[0, 2]"}),
        case("undecided", "integral(sqrt(t)^2, t, -1, 0) == -1/2"),
        case("undecided", "exists(integral(exp(log(t)) + log(-t), t, -2, -1))"),
        case("undecided", "exists(integral(sqrt(t)*sqrt(t - 1), t, -2, -1))"),
        case("undecided", "integral(t + (t - t)/a, t, 0, 1) == 1/2", over={"a": "[-1, 1]"}),
        case("confirmed", "integral(phi(t/a), t, -inf, inf) == a", over={"a": "[1, 2]"}),
        case("confirmed", "risk(huberized_hinge, k=-2) < risk(squared_hinge)", setting=AT_TWO),
        case("undecided", "integral(Piecewise((1/u, t < u), (0, True)), t, 0, 1) <= 2", over={"u": [0]}),
        case("supported", "increasing(y*beta[1], y)", loss="exponential", over={"delta": "[1, 2]"}),
        case("undecided", "increasing(y*(10 - log(log(u))), y)", over={"u": "[3, inf)"}),
        case("undecided", "u*exp(u) != 1 or (u + log(u))^2 <= 0", over={"u": "[0.1, 2]"}),
        case("undecided", "somewhere(u*exp(u) == 1 and Abs(u + log(u)) > 0)", over={"u": "[0.1, 2]"}),
        case("undecided", "u^2 != 2 or not exists(1/(u^2 - 2))", over={"u": "[1, 2]"}),
        case("refuted", "u^2 != 2 or exp(u) < 4", over={"u": "[1, 2]"}),
        case("undecided", "not consistent(lda) or limit_excess(lda) == 0", **NOISY),
        case("undecided", "not consistent(squared) or exists(excess_constant(squared))", **NOISY),
        case("refuted", "not consistent(lda) or bayes_error > 0.3", **NOISY),
        case(
            "confirmed",
            "bayes_error(delta=Piecewise((20, u^2 < 2), (30, True))) != 1e-30",
            over={"u": "[1, 2]"},
        ),
        case("undecided", "u^2 != 2 or increasing(Max(u^2, 2) - Max(2, u^2) - u/2, u)", over={"u": "[1, 2]"}),
        case("supported", "not exists(log(1 - u)) or decreasing(log(1 - u), u)", over={"u": "[0, 2]"}),
        case("undecided", "somewhere(increasing(1/(u^2 - 2), u))", over={"u": "[1, 2]"}),
        case("undecided", "somewhere(increasing(1/(u - 1/3), u))", over={"u": "[0, 1]"}),
        case("confirmed", "somewhere(increasing(u*(1 - u), u))", over={"u": "[0, 1]"}),
        case("refuted", "u < 0.2 or increasing(u*(1 - u), u)", over={"u": "[0, 1]"}),
        case("undecided", "u != 1/2 or increasing(u - 1e70*(u - 1/2)^3, u)", over={"u": "[0, 1]"}),
        case("confirmed", "root^2 + 1 > root", over={"root": "any"}),
        case("confirmed", "integral(t^2*exp(-a*t), t, 0, inf) == 2/a^3", over={"a": "(0, inf)"}),
        case("supported", "integral(1/(1 + t), t, 0, 1) == log(2)"),
        case(
            "undecided",
            "u^2 != 6 or bayes_error(prior=u^2/12) >= Phi(-1)",
            over={"u": "[2, 3]"},
            setting=AT_TWO,
        ),
        case("confirmed", "asinh(Delta) > bayes_error", over={"delta": "[1, 2]"}),
        case("refuted", "consistent", loss="logistic", setting={"delta": 2, "beta": ["1e-100", 1]}),
        # An approximate formula, and matrices entry by entry.
        case(
            "refuted",
            quantity="risk",
            formula="risk",
            define={"risk": "5"},
            loss="exponential",
            setting=AT_TWO,
            tolerance="0.01",
        ),
        case("refuted", "[0, (1 - Phi(12))/Phi(-12)] == [1/1000, 0]", tolerance="0.01"),
        case("undecided", "[inf, 1] == [inf, 2]"),
        case("undecided", "exists(chi2_cdf(1, -1, 0))"),
        # One population, however it is written.
        case("confirmed", "a_star == 0", loss="exponential", setting={"mu_pos": [1, 0], "mu_neg": [-1, 0]}),
        case(
            "confirmed", "consistent(lda)", setting={"delta": 2, "cov_ratio": "(sqrt(2) + 1)*(sqrt(2) - 1)"}
        ),
        case("confirmed", quantity="bayes_error", printed="0.33333995", setting={"components": NEAR_TANGENT}),
        case(
            "refuted",
            "norm(influence) > 0",
            loss="hinge",
            setting={"delta": 2, "beta": [0, 1], "x": ["1 + 1e-40"], "y": 1},
        ),
        # A loss that rises at 0 learns the Bayes rule's opposite.
        case("refuted", "limit_error((1 + s)^2) != 0.75", over={"delta": "[1, 2]"}),
        case("confirmed", "limit_error((1 + s)^2) > 0.6", over={"delta": "[1, 2]"}),
        # Matrices that are cut short.
        case("undecided", "trace(V(lda)) == 500", setting={"delta": 2, "p": 61}),
        case("confirmed", "trace(V(lda)) == 492", setting={"delta": 2, "p": 60}),
        case("undecided", "trace(V(lda)) < inf", setting={"delta": 2, "p": "inf"}),
        case("undecided", "[beta(lda), 7][5] == 7", setting={"delta": 2, "p": 100}),
        # An integrand has a value between its ends, and each of its conditions counts.
        case("refuted", "integral(Piecewise((t, a == 0), (0, True)), t, 0, 1) == 0", over={"a": [0, 1]}),
        case("confirmed", "integral(Piecewise((1, Max(t, 0) == 0), (0, True)), t, -1, 1) > 0.9"),
        case("undecided", "exists(integral(Piecewise((sqrt(t), t > 0), (0, True)) + sqrt(t)^2, t, -1, 1))"),
        case("undecided", "exists(integral(exp(-t^2)*sqrt(100 - t), t, 0, inf))"),
        case("undecided", "exists(integral(Piecewise((exp(-t^2), t < 100)), t, 0, inf))"),
        case("undecided", "exists(integral(sqrt(t - 1e-40), t, 0, 1))"),
        case("confirmed", "integral((1 - u*t)^1.5*phi(t), t, -inf, 1/u) > 0", setting={"u": "1.7"}),
        case("confirmed", "integral(t^j*phi(t), t, -inf, inf) >= 0", over={"j": [0, 1, 2, 3]}),
        case(
            "supported",
            "risk == integral(Max(0, 1 - beta[1]*t)*phi(t - 1), t, -inf, inf)",
            loss="hinge",
            setting=AT_TWO,
        ),
        case("confirmed", "F(t) == t/3", define={"F(a)": "integral(t^2*a, t, 0, 1)"}, over={"t": "[1, 2]"}),
        case(
            "confirmed",
            "F(u) == u/3",
            define={"g": "t^2", "F(a)": "integral(g*a, t, 0, 1)"},
            over={"u": "[1, 2]"},
        ),
        # Nothing in a scope is dropped.
        case("refuted", "S(hinge) == 0", over={"beta": "any"}),
        case(
            "confirmed", quantity="risk(exponential)", printed="1.000", setting={"delta": 2, "beta": [0, 2]}
        ),
        case(
            "refuted", "beta == beta(noise=0)", loss="squared_hinge", setting={"delta": 2, "noise_neg": "0.3"}
        ),
        case(
            "confirmed",
            quantity="bayes_error(cov_ratio=1)",
            printed="0.1587",
            setting={"mu_pos": [1], "mu_neg": [-1], "covariance_neg": 4},
        ),
        # The search.
        case("refuted", "norm(influence) <= 1000", loss="exponential", setting=AT_TWO),
        case("refuted", "limit_error(dlda) < 0.35", over={"covariance": "any"}, setting={"delta": 2, "p": 2}),
        case(
            "refuted",
            "not consistent(lda)",
            over={"noise_pos": "[0, 0.45]"},
            setting={"delta": 2, "prior": "0.7", "noise_neg": "0.3"},
        ),
        case(
            "undecided",
            "somewhere(Phi(a) == 0.6*Phi(b) and phi(a) == 0.7*phi(b))",
            over={"a": "[-3, 3]", "b": "[-3, 3]"},
        ),
        case("undecided", "norm(S) > 0", loss="hinge", over={"beta": "any"}, setting={"delta": 2, "p": 1}),
        case("refuted", "exists(inv([[u, 1], [1, 1]]))", over={"u": "[0, 1]"}),
        case(
            "confirmed",
            "ok",
            define={"bayes_error": "100*bayes_error", "ok": "bayes_error < 16"},
            setting=AT_TWO,
        ),
        # The precision.
        case("undecided", "bayes_error == best_linear_error", setting={"delta": 2, "cov_ratio": "1.01"}),
        case("undecided", "nondecreasing(1 - u^2*phi(u) + Max(0, u - 200), u)", over={"u": [0, 200, 201]}),
        case("confirmed", "Abs(log(Phi(40))) - log(Phi(40)) > 0"),
        case("refuted", "excess_constant(lda) < inf", tolerance="0.01", setting={"delta": 2, "p": "inf"}),
        case("undecided", "integral(exp(-t^4), t, -10, 10) == integral(exp(-t^4), t, -11, 11)"),
        case("undecided", "integral(phi(t)*Phi(t + 60), t, -inf, inf) == 1"),
        case("undecided", "risk(logistic) == risk(softplus(-s) + exp(-s - 500))", setting=AT_TWO),
        case(
            "undecided", "are(p=10^200) == are(p=inf)", loss="logistic", setting={"delta": 2, "prior": "0.7"}
        ),
        case("refuted", "limit_error(hinge) == bayes_error", setting={"delta": 2, "prior": "1/2 + 1e-25"}),
        case("undecided", "tanh(atan(u)) == atan(tanh(u))", setting={"u": "1e-200"}),
        case(
            "undecided", "consistent", loss="squared", setting={"delta": 2, "prior": "0.5" + "0" * 29 + "1"}
        ),
        case("undecided", "H(p=100) == H(p=4)", loss="squared", setting=AT_TWO),
        case("undecided", "exists(V)", loss="Max(1 - 2*s, 1 - s)", setting={"delta": 2, "beta": [1, 1]}),
        case(
            "confirmed",
            "beta[1] > 0",
            method="best_linear",
            setting={"delta": "0.5", "prior": "0.999", "cov_ratio": "1.01"},
        ),
        case("refuted", quantity="V[0, 0]", loss="exponential", printed="inf", setting={"delta": 60}),
        case("undecided", quantity="Phi(20)", printed="0.999"),
        case("refuted", quantity="are(lda)", printed="0.999", setting=AT_TWO),
        case("undecided", "1 + Phi(-100000) == 1"),
        case("refuted", "atan(1e-200) == 1e-200"),
        case("refuted", "sinh(exp(-u)) == exp(-u)", over={"u": [300, 400]}),
        case("undecided", "atan(exp(9000)) >= pi/2"),
        case("undecided", "consistent(hinge)", setting={"delta": 2, "prior": "1/2 + exp(-1000)"}),
    ],
)
def test_verdict(verdict, holds, fields):
    assert check(holds, **fields).verdict == verdict


def test_dwd_tends_to_the_hinge_without_passing_a_limit_of_size():
    assert check("beta(dwd)[1] == beta(hinge)[1]", limit={"q": "inf"}, setting=AT_TWO).verdict in (
        "supported",
        "undecided",
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"setting": {"delta": 3, "mu_pos": [1], "mu_neg": [-1]}}, "2 apart"),
        ({"setting": {"delta": 2, "k": -1}, "loss": "huberized_hinge(k=0)"}, "already fixes k"),
        ({"setting": {"delta": 2, "noise": "0.1", "noise_pos": 0, "noise_neg": "0.2"}}, "nothing for noise"),
        ({"setting": {"delta": 2, "ridge": 1}, "loss": None, "method": "lda"}, "ridge penalises a loss"),
    ],
)
def test_a_scope_that_contradicts_itself_is_refused(fields, cause):
    with pytest.raises(Refusal, match=cause):
        check(**{"quantity": "are", "printed": "0.5", "loss": "hinge", **fields})


def test_p_is_no_free_variable_under_kappa():
    with pytest.raises(Refusal, match="p grows without bound"):
        check("limit_error(lda) < p", setting={"delta": 2, "kappa": "0.1"}, format_version=2)


def test_all_errors_are_listed_before_any_work():
    claims = [
        Claim("good", holds="Delta > 0", source="f:1"),
        Claim("name", holds="Piecewise((1, Delta > 0), (Dleta, True)) > 0", source="f:2"),
        Claim("range", quantity="bayes_error", printed="0.5", setting={"delta": -1}, source="f:3"),
    ]
    stages = []
    with pytest.raises(Refusal, match=r"f:2: Unknown name 'Dleta'.*\nf:3: delta must be in"):
        run(claims, Options(progress=lambda *stage: stages.append(stage)))
    assert not stages


def test_a_cell_with_no_value_costs_no_other_verdict():
    cells = [
        Claim(
            text, quantity="bayes_error", printed=text, setting={"delta": delta}, cell=Cell("table", (), ())
        )
        for delta, text in ((0, "0.500"), (2, "0.159"))
    ]
    assert [finding.verdict for finding in run(cells, SYMBOLIC).claims] == ["undecided", "confirmed"]


def test_a_lenient_claim_shows_its_strict_reading():
    finding = check(
        "bayes_error == 0.15", setting=AT_TWO, tolerance="0.05", lenient=Leniency("", {"tolerance": "0"})
    )
    assert (finding.verdict, finding.strictly.verdict) == ("confirmed", "refuted")


def test_theory_in_a_study_is_not_compared_in_floats():
    study = {"n": 50, "setting": {"delta": 2, "p": 2}, "replicates": 100}
    tie = "mean(excess(lda)) > 0 and limit_error(hinge) >= bayes_error and limit_excess(hinge) <= 0"
    faint = "mean(excess(lda)) > 0 and bayes_error + 1e-30 > bayes_error"
    claims = [Claim(holds, holds=holds, study=study) for holds in (tie, faint)]
    assert [finding.verdict for finding in run(claims, Options(jobs=1)).claims] == ["confirmed"] * 2


def test_of_edits_that_agree_at_the_minimiser_the_one_that_holds_elsewhere_is_named():
    finding = check(
        loss="Piecewise((1 - s, s <= 0), (exp(-s), True))",
        quantity="G[0, 0]",
        formula="Phi(-Delta/2) + exp(2*b^2 - b*Delta)*Phi(Delta/2 - b)",
        define={"b": "beta[1]"},
    )
    assert finding.correction.after.endswith("Phi(Delta/2 - 2*b)")


@pytest.mark.parametrize("index", range(3 * len(FAMILIES)))
def test_generated_claims_get_no_wrong_verdict_and_break_no_law(index):
    found = logic.case_number(index, SYMBOLIC)
    assert not found.is_wrong, found
    assert not found.breaches, found


def test_a_risk_that_falls_without_bound_is_no_conflict(cli):
    unbiased = "(0.8*log(1+exp(-s)) - 0.2*log(1+exp(s)))/0.6"
    outcome = cli("loss", unbiased, "--delta", 2, "--routes", "symbolic,quadrature")
    assert outcome.status == 2
    assert "no minimiser" in outcome.err


@pytest.mark.parametrize(
    "integral", ["bayes_error, Delta", "mu_pos[0], Delta", "risk(huberized_hinge), k", "noise_pos, noise"]
)
def test_what_follows_a_setting_is_not_held_constant_under_an_integral_over_it(integral):
    with pytest.raises(Refusal, match="cannot be integrated over"):
        check(f"integral({integral}, 0, 0.4) > 0", setting=AT_TWO)


def test_an_abbreviation_varies_under_an_integral_in_another():
    define = {"half": "Delta/2", "area": "integral(half, Delta, 0, 2)"}
    assert check("area == 1", define=define, setting=AT_TWO).verdict == "confirmed"


def test_the_formulas_of_random_sampling_are_not_offered_for_fixed_sizes():
    setting = {"delta": 2, "sampling": "fixed"}
    finding = check(
        loss="hinge", quantity="G[0, 0]", formula="Phi(a_star)", setting=setting, format_version=2
    )
    assert finding.verdict == "refuted"
    assert finding.correction is None or finding.correction.kind == "edit"


@pytest.mark.parametrize("constant", ["softplus(-100)", "log(Phi(40), 2)", "log(Phi(40))"])
def test_a_setting_whose_sign_sympy_would_mistake_is_refused(constant):
    with pytest.raises(Refusal, match="within 1e-15 of 1"):
        check("u > 0", setting={"u": f"Abs({constant})"})


def test_an_end_that_cancels_beyond_reach_is_refused():
    with pytest.raises(Refusal, match="cancel too far"):
        check("u >= 0", over={"u": "[0, 10^174*(1 - tanh(200))]"})


@pytest.mark.parametrize(("end", "near"), [("tanh(200)", 1), ("2*Phi(40)", 2)])
def test_an_end_that_cannot_be_told_from_a_simple_number_is_refused(end, near):
    with pytest.raises(Refusal, match=f"cannot be told from {near}"):
        check(f"u < {near}", over={"u": f"[0, {end}]"})


JUMP = "integral(Piecewise((t, u^2 > 2), (-t, True)), t, 0, 1)"
HOLE = "bayes_error(p=inf, cov_ratio=u^2 - 1)"
SINH = "sinh(13*h) + 78*sinh(9*h) + 715*sinh(5*h) + 1716*sinh(h) - 13*sinh(11*h) - 286*sinh(7*h)"
NEAR_IDENTITY = f"({SINH})*bayes_error == 1287*sinh(3*h)*bayes_error"
LATE_BEND = "Max(0, 1 - s)^2/sqrt(1 + Max(0, 1 - s)/1e26)"
FALLS_TO_TWO = "Piecewise((5 - 2*s, s < 1), ((2^s + 1)^(1/s), True))"
NESTED_POWERS = "exp(-s) + (softplus(s - 10)^6 + softplus(s - 11)^6)^6"
SMALL_BAYES_REGION = {"delta": "0.001", "cov_ratio": "1.0001", "p": 14000, "cost_neg": 2}
CANCELLING = "least_risk(hinge, eta=u^2) - least_risk(hinge, eta=1 - u^2)"
EQUAL_NOISE = {"setting": AT_TWO | {"noise_neg": "0.125"}, "over": {"noise_pos": "[0.1, 0.15]"}}
NEAR_ERRORS = {"a": "limit_error(squared)", "b": "limit_error(logistic)"}
FAR_FROM_THE_ORIGIN = [
    {"weight": "0.001", "label": 1, "mean": [10**6], "df": 1},
    {"weight": "0.99875", "label": -1, "mean": [10**6], "df": 3},
    {"weight": "0.00025", "label": -1, "mean": [10**6], "covariance": 10**10},
]
NARROW = "u/sqrt(1e-70 - u^2)"
# The hinge has a slope from κ = 0.0993852 on, and with a hundredth of its cube added, from 0.0939264 on.
SKEWED = {"delta": 1, "prior": "0.9"}
# The cut x₂ > 9.16 beats the constant rule by 2.5e-18.
WIDER_SIDEWAYS = {
    "mu_pos": ["0.2", 0], "mu_neg": [0, 0], "covariance": [1, "1.2"], "covariance_neg": [2, 1],
    "cost_neg": 1000,
}  # fmt: skip
# Summed over all class counts, the mean excess error is 9.05e-8.
FAR_APART = {"delta": 14, "prior": "0.2", "n": 100, "ridge": 10}
AROUND_A_ROOT = {"setting": AT_TWO, "over": {"u": "[1.2, 1.6]"}}
# The negative class has the heavier tail, so it is the likelier one beyond |x| = 1e20.
FAR_CROSSING = [
    {"weight": "0.9", "label": 1, "mean": ["0.25"], "df": "5.05"},
    {"weight": "0.1", "label": -1, "mean": ["-0.25"], "df": 5},
]


@pytest.mark.parametrize(
    ("truth", "holds", "fields"),
    [
        case(True, f"{JUMP} != 0", **AROUND_A_ROOT),
        case(True, f"u^2 != 2 or {HOLE} > 0.1", **AROUND_A_ROOT),
        case(False, "somewhere(u^2 == 2 and are(lda, delta=Abs(u^2 - 2)) > 0.5)", **AROUND_A_ROOT),
        case(
            False, "somewhere(u*u == 2 and limit_error(Abs(u*u - 2)*squared, delta=2) < 0.2)", **AROUND_A_ROOT
        ),
        case(False, NEAR_IDENTITY, setting=AT_TWO | {"h": "2^-380"}),
        case(False, "bayes_error >= 1/2", loss="squared", setting={"delta": "0.001", "cost_pos": 2}),
        case(True, "not consistent(hinge)", setting={"components": FAR_CROSSING}),
        case(False, "least_risk <= 2*sqrt(3/16)", loss="exp(-s) + exp(-s - 10000)", setting={"eta": "0.75"}),
        case(True, "exists(risk)", loss=LATE_BEND, setting={"delta": 2, "df": "1.75", "beta": [0, 1]}),
        case(True, "least_risk > 1.9", loss=FALLS_TO_TWO, setting={"eta": 1}),
        case(False, "limit_excess(lda) >= limit_error(lda)", setting=AT_TWO | {"cov_ratio": 4, "p": 100000}),
        case(False, "risk <= risk(exponential)", loss=NESTED_POWERS, setting={"delta": "0.25"}),
        case(False, "bayes_error >= 1/2", loss="lda", setting=SMALL_BAYES_REGION),
        case(
            False,
            "beta[0] <= 0",
            loss="hinge",
            setting=AT_TWO | {"kappa": 2, "ridge": "0.001", "weight_pos": 2},
        ),
        case(False, "bayes_error(mu_pos=u, mu_neg=0) != 0.2", setting=AT_TWO, over={"u": "(0, inf)"}),
        case(False, "risk <= 1", loss="(1 - s)^2 + 15^(-s - 990)", setting=AT_TWO | {"beta": [0, 1]}),
        case(False, f"u^2 != 1/2 or increasing({CANCELLING} - u, u)", over={"u": "[0.6, 0.8]"}),
        case(True, "beta[1] > 0", loss="hinge", setting=AT_TWO | {"prior": "0.6", "ridge": "1e20"}),
        case(
            True,
            "consistent(hinge)",
            setting={"delta": 1, "cov_ratio": "1/4", "weight_pos": 50, "cost_pos": "1e100"},
        ),
        case(True, "minimiser > 0", loss="s*atan(s) - log(1 + s^2)/2 - s", setting={"eta": "0.7"}),
        case(True, "beta[1] > 0.9", loss="exp(-Piecewise((1, Phi(40) < 1), (2, True))*s)", setting=AT_TWO),
        case(True, "noise_pos != 0.125 or (limit_excess(squared) <= 0 and Phi(120) < 1)", **EQUAL_NOISE),
        case(False, "a/b + b/a == 2", define=NEAR_ERRORS, setting=AT_TWO | {"prior": "0.50000000001"}),
        case(False, "minimiser(hinge) == inf", setting={"eta": 1}),
        case(True, "Abs(bayes_error - 0.000997868792) < 1e-11", setting={"components": FAR_FROM_THE_ORIGIN}),
        case(True, f"not exists({NARROW}) or increasing({NARROW}, u)", over={"u": "[-1, 1]"}),
        case(False, "slope(lda, p=100) == Delta*e1", setting=AT_TWO | {"p": 4}),
        case(True, "are(lda, p=inf) == 1", limit={"delta": "inf"}),
        case(True, "noise_energy(hinge) > 0", setting=SKEWED | {"kappa": "0.5", "ridge": "1e12"}),
        case(True, "noise_energy(hinge + hinge^3/100) > 0", setting=SKEWED | {"kappa": "0.0939274"}),
        case(True, "norm(slope(best_linear)) > 0", setting=WIDER_SIDEWAYS),
        case(True, "G[0, 0] < 1", loss="hinge", setting=AT_TWO | {"df": 1, "beta": [0, 1]}),
        case(False, "expected_excess(squared) < 1e-8", setting=FAR_APART, tolerance="1e-20"),
        case(True, "Abs(risk(exp(-s), delta=2) - exp(-1/2)) < 1e-9", setting={"s": 3}),
    ],
)
def test_what_hides_at_one_point_or_below_the_precision_gets_no_wrong_verdict(truth, holds, fields):
    assert check(holds, format_version=2, **fields).verdict != ("refuted" if truth else "confirmed")


def test_a_stated_dimension_that_the_formula_does_not_fit_is_not_dropped():
    with pytest.raises(Refusal, match="a number, and the other a 2 by 1"):
        check("slope(logistic) == [Delta, 0]", over={"p": [1, 2]})


@pytest.mark.parametrize(
    "term", ["s^2*(log(6) - log(2) - log(3))", "exp(s)*log(6) - exp(s)*(log(2) + log(3))"]
)
def test_a_loss_with_a_term_that_is_zero_in_disguise_is_refused(term):
    with pytest.raises(Refusal, match="cannot be told from 0"):
        check("minimiser == 1/2", loss=f"Max(0, 1 - s) + {term}", setting={"eta": "1/2"}, format_version=2)


@pytest.mark.parametrize("fields", [{"over": {"e": "(0, inf)"}}, {"define": {"e": "2"}}])
def test_a_name_with_another_meaning_inside_a_rule_is_refused(fields):
    with pytest.raises(Refusal, match=r"the rule exp\(-e\*s\)"):
        check("slope(exp(-e*s)) == 1/e", setting=AT_TWO, **fields)


@pytest.mark.parametrize(
    ("holds", "define"),
    [("f(s) < 0", {"f(z)": "beta((1 - z - s)^2)[1]"}), ("f(s) > 0", {"f(e)": "beta(e^(-s))[1]"})],
)
def test_an_argument_is_not_captured_by_a_rule(holds, define):
    with pytest.raises(Refusal, match="means something else inside the rule"):
        check(holds, define=define, setting=AT_TWO, over={"s": "[2, 3]"})


def test_the_search_tries_the_weight_that_equals_the_cost():
    scope = {"setting": AT_TWO | {"cost_pos": "2.137"}, "over": {"weight_pos": "[1, 3]"}}
    assert check("are(logistic) > 0.99", format_version=2, **scope).verdict == "refuted"


UNEQUAL = {"mu_pos": [1], "mu_neg": [-1], "covariance_neg": 4}


@pytest.mark.parametrize(
    ("holds", "fields", "words"),
    [
        ("slope(lda) == 4/(1 + cov_ratio)", {"setting": UNEQUAL}, "beside covariance_neg"),
        ("correlation == 0", {"setting": UNEQUAL}, "no value of its own"),
        ("noise == 0.1", {"setting": {"noise_pos": "0.1", "noise_neg": "0.1"}}, "no value of its own"),
        ("slope(lda) == 0.8", {"setting": UNEQUAL | {"cov_ratio": 4}}, "cannot also have covariance_neg"),
        ("rho(k) == (1 - k)^2", {"loss": "huberized_hinge", "define": {"k": "-1"}}, "parameter of the rule"),
        ("integral(t*t_0_, t, 0, 1) == 1/3", {"over": {"t_0_": "[1, 2]"}}, "variables of integrals"),
    ],
)
def test_a_name_that_would_have_two_values_is_refused(holds, fields, words):
    with pytest.raises(Refusal, match=words):
        check(holds, format_version=2, **fields)


@pytest.mark.parametrize(
    ("holds", "fields"),
    [
        ("exp(-(a - b)^2*u) == 0", {"over": {"a": "[0, 1]", "b": "[0.3, 2]"}, "limit": {"u": "inf"}}),
        ("integral(a*exp(-a*t), t, 0, inf) == 1", {"over": {"a": "[0, 1]"}}),
        ("least_risk(probit) < 1e-200", {"setting": {"eta": "1 - 1e-200"}}),
    ],
)
def test_a_failure_on_a_diagonal_or_at_an_end_is_found(holds, fields):
    claim = Claim("mine", holds=holds, format_version=2, **fields)
    assert run([claim], Options(routes="symbolic,quadrature", jobs=1)).claims[0].verdict == "refuted"


@pytest.mark.parametrize(
    ("holds", "fields"),
    [
        ("slope(hinge) > slope(hinge, prior=0.99) + 5", {"setting": {"delta": 1}}),
        ("slope(hinge) == slope(hinge, prior=0.99) + 5", {"setting": {"delta": 1}}),
        ("slope > slope(hinge) + 5", {"loss": "logistic", "setting": {"delta": 1, "prior": "0.99"}}),
        ("slope > 5", {"loss": "hinge", "setting": {"delta": 1, "prior": "0.99"}}),
        ("slope > 5", {"loss": "hinge", "setting": {"delta": 1}, "over": {"prior": "[0.98, 0.99]"}}),
    ],
)
def test_assume_slope_excuses_no_other_rule_and_never_everything(holds, fields):
    assert check(holds, assume_slope=True, format_version=2, **fields).verdict == "undecided"


def test_a_statement_may_fail_where_assume_slope_excuses_it():
    scope = {"setting": {"delta": 1}, "over": {"prior": "[0.5, 0.99]"}}
    finding = check("slope > 0 and prior < 0.9", loss="hinge", assume_slope=True, format_version=2, **scope)
    assert finding.verdict in ("confirmed", "supported")


POWER = {"power": Definition("Max(0, 1 - s)^p", {"p": "(1, inf)"})}


@pytest.mark.parametrize(
    ("holds", "fields", "words"),
    [
        ("F(1) == F(3)", {"define": {"F(Delta)": "are(hinge)"}}, "does not reach are"),
        ("F(1) == F(3)", {"define": {"F(Delta)": "Phi(h)", "h": "Delta/2"}}, "does not reach h"),
        ("F(1) == F(3)", {"define": {"F(Delta)": "G2(Delta)", "G2(Delta)": "bayes_error"}}, "not reach G2"),
        ("F(0) == F(-1)", {"define": {"F(k)": "rho(-3)"}, "loss": "huberized_hinge"}, "not reach rho"),
        ("slope < 2", {"loss": "hinge", "over": {"slope": "[5, 6]"}}, "meaning of its own"),
        ("inf > 9", {"setting": {"inf": 2}}, "meaning of its own"),
        ("slope > 0", {"loss": "power", "definitions": POWER, "setting": {"p": 2}}, "something else"),
        ("1/p > 0", {"over": {"p": "[1, inf]"}}, "cannot include p = inf"),
        ("x > 1", {"setting": {"x": 2}}, "x is a vector"),
        ("slope(lda, covariance=4) == 1", {"setting": {"delta": 2, "covariance": 1}}, "would change Δ"),
        ("integral(f, t, 0, 1) == 4", {"define": {"f": "t^2", "t": "2"}}, "t is an abbreviation"),
        ("increasing(prior, Prior)", {"define": {"Prior": "1 - prior"}}, "an expression and a variable"),
    ],
)
def test_a_name_that_would_be_ignored_is_refused(holds, fields, words):
    with pytest.raises(Refusal, match=words):
        check(holds, format_version=2, **fields)


@pytest.mark.parametrize(
    ("holds", "define"),
    [
        ("F(1) > F(3)", {"F(Delta)": "are(hinge, delta=Delta)"}),
        ("F(Delta) < 1", {"F(Delta)": "are(hinge)"}),
        ("F(100) < F(10)", {"F(n)": "bayes_error + excess_constant(lda)/n"}),
        ("F(3/4) > 0", {"F(p)": "minimiser(logistic, eta=p)*Delta"}),
        ("F(2) > Delta - 1", {"F(t)": "A(t)", "A(z)": "integral(t, t, 0, z)"}),
    ],
)
def test_a_parameter_that_is_passed_on_is_followed(holds, define):
    assert check(holds, define=define, setting=AT_TWO, format_version=2).verdict == "confirmed"


def test_format_1_may_close_the_range_of_p():
    claim = migrated(Claim("mine", holds="1/p > 0", over={"p": "[1, inf]"}, format_version=1))
    assert run([claim], SYMBOLIC).claims[0].verdict == "confirmed"


def test_a_free_covariance_is_not_held_constant_as_p_grows():
    scope = {"over": {"covariance": "any"}, "limit": {"p": "inf"}, "setting": AT_TWO}
    assert check("Sigma[0, 0]/p < 1", format_version=2, **scope).verdict != "confirmed"


def test_the_error_of_a_constant_rule_is_flat():
    setting = {"delta": 1, "prior": "0.99"}
    assert check("norm(error_hessian) < 1e-99", loss="hinge", setting=setting).verdict == "confirmed"
    assert check("exists(excess_constant)", loss="hinge", setting=setting).verdict == "refuted"


# At Δ = 1 the hinge's rule is constant above π₊ = 0.72407.
SLOPED = {"loss": "hinge", "assume_slope": True, "setting": {"delta": 1}, "over": {"prior": "[1/2, 0.99]"}}
TIGHT = [
    {"weight": "0.25", "label": 1, "mean": [2, 4], "covariance": "0.1"},
    {"weight": "0.3", "label": 1, "mean": [-2, -5], "covariance": "0.1"},
    {"weight": "0.2", "label": -1, "mean": [3, -2], "covariance": "0.01"},
    {"weight": "0.25", "label": -1, "mean": [-3, -2], "covariance": "0.04"},
]
ALIKE = [
    {"weight": w, "label": y, "mean": [m]}
    for w, y, m in (("0.3", 1, "0.005"), ("0.3", 1, "0.006"), ("0.4", -1, 0))
]
NEARLY_FLAT = {"mu_pos": ["1e-8", "1e-8"], "mu_neg": [0, 0], "covariance_neg": [2, "2.00000001"]}
SHARED = [
    {"weight": w, "label": y, "mean": [m * y], "covariance": v}
    for y in (1, -1)
    for w, m, v in (("0.3", 1, 1), ("0.2", 0, 9))
]
TRIPLE = [
    {"weight": w, "label": y, "mean": [m * y]} for y in (1, -1) for w, m in (("0.3457", 2), ("0.1543", -1))
]
ONE_MEAN = {"mu_pos": [0], "mu_neg": [0], "covariance_neg": "0.5", "prior": "0.9"}
HEAVY_AND_COSTLY = {"delta": 2, "df": 6, "cov_ratio": 2, "cost_pos": 2}
BALANCED = {"sampling": "fixed", "delta": 2, "prior": "0.1", "p": 2, "n": 60, "weight_pos": 9, "ridge": 10}


def noisy(p, half, *variances):
    parts = zip((1, -1), variances, strict=True)
    return {
        "p": p,
        "components": [
            {"weight": "1/2", "label": y, "mean": [f"{y}*{half}"], "noise_variance": v} for y, v in parts
        ],
    }


def apart(centre, half):
    return {
        "mu_pos": [f"{centre} + {half}", 0],
        "mu_neg": [f"{centre} - {half}", 0],
        "covariance_neg": [1, 2],
    }


@pytest.mark.parametrize(
    ("verdicts", "holds", "fields"),
    [
        (PASSING, "sqrt(0.9 - prior)*beta[1] > 0", SLOPED),
        ([*PASSING, "undecided"], "limit_error(lda) > 0.1", SLOPED),
        (["undecided"], "somewhere(beta(logistic)[0] > 2)", SLOPED),
        (
            ["refuted"],
            "decreasing(beta[1], prior) and beta[0] < 0.1",
            SLOPED | {"over": {"prior": ["0.5", "0.7", "0.95"]}},
        ),
        (["refuted"], "risk(hinge) > 0 and limit_error(bayes) > 0.2", {"setting": AT_TWO | {"beta": [1, 1]}}),
        (["undecided"], "best_linear_error > 0.21", {"setting": {"components": TIGHT}}),
        # The Bayes rule has a cut at −73.8421, where no two components cross.
        (["confirmed"], "beta(best_linear)[1] > 0", {"setting": {"components": ALIKE}}),
        # The ratio is 1.48869, by minimising over the angle at 60 digits.
        (["undecided"], "slope(best_linear)[1] < 1.1*slope(best_linear)[0]", {"setting": NEARLY_FLAT}),
        (["refuted"], "trace(eye(p - 1)) == 1", {"over": {"p": [1, 2]}}),
        (["refuted"], "eye(p - 1) != eye(p - 1)", {"over": {"p": [1]}}),
        # What both classes share cancels, and leaves the cut at 0.
        (["confirmed"], "Abs(bayes_error - 0.6*Phi(-1) - 0.2) < 1e-25", {"setting": {"components": SHARED}}),
        # The cuts are 0 and ±0.0189865.
        (["confirmed"], "Abs(bayes_error - 0.275368427440) < 1e-11", {"setting": {"components": TRIPLE}}),
        (["confirmed"], "3.549e-150 < bayes_error*1e200 < 3.550e-150", {"setting": apart(0, 40)}),
        (["confirmed"], "Abs(bayes_error - 0.130194167) < 1e-9", {"setting": apart("10^17", "1.1")}),
        (["confirmed"], "Abs(best_linear_error - Phi(-1.1)) < 1e-9", {"setting": apart("10^17", "1.1")}),
        # By a search over the angle and the cut: the best rule lies mostly along the noise dimension.
        (["confirmed"], "Abs(best_linear_error - 0.417744) < 1e-6", {"setting": noisy(2, "0.1", 1, 4)}),
        (
            ["confirmed"],
            "Abs(bayes_error - Phi(-1)) < 1e-9",
            {"setting": noisy("inf", 1, "log(4)", "2*log(2)")},
        ),
        (["undecided"], "bayes_error < 0.12", {"setting": noisy("4*10^16", 1, 1, "1 + 1e-8")}),
        (["refuted"], "are(squared, prior=u^2) < 1/2", {"setting": AT_TWO, "over": {"u": "[0.6, 0.8]"}}),
        (["confirmed"], "excess_constant(lda) < 1", {"setting": ONE_MEAN | {"p": "inf"}}),
        # The line is the larger case only from 0.5355 to 0.5445. The slope is mpmath's.
        (
            ["confirmed"],
            "Abs(slope[0] - 1.0000000256682) < 1e-12",
            {"loss": "Max(exp(-s), exp(-0.54)*(1.54001 - s))", "setting": AT_TWO},
        ),
        (
            ["confirmed"],
            "Abs(risk - 1126.22) < 0.01",
            {"loss": "Max(softplus(-s), -2*s - 5000)", "setting": AT_TWO | {"beta": [0, 10000]}},
        ),
        # The cases touch at 0, and the second is the loss.
        (
            ["confirmed"],
            "Abs(slope[0] - 1/2) < 1e-12",
            {"loss": "Max(exp(-s), exp(-2*s)/2 + 1/2)", "setting": AT_TWO},
        ),
        (
            ["confirmed"],
            "bayes_error > 0.15",
            {"setting": noisy("inf", 1, "1.0001", "1.0001*log(4)/(2*log(2))")},
        ),
        (["confirmed"], "2²³ == 8388608", {}),
        (["confirmed"], "Abs(slope[0] - 8/9) < 1e-9", {"method": "best_linear", "setting": HEAVY_AND_COSTLY}),
        (PASSING, "Abs(bayes_error - Phi(-1)) < 1e-9", {"setting": AT_TWO, "over": {"weight_pos": "[1, 2]"}}),
        # 20,000 fits by Newton's method have the mean error 0.1629 ± 0.0003.
        (PASSING, "expected_error == 0.163", {"loss": "logistic", "setting": BALANCED, "tolerance": "0.01"}),
    ],
)
def test_a_claim_is_judged_on_the_rule_and_the_points_that_it_means(verdicts, holds, fields):
    assert check(holds, format_version=2, **fields).verdict in verdicts


def test_the_best_linear_rule_of_tight_components_is_found():
    found = asymptotics("best_linear", population_at({"components": TIGHT}))
    # That of β = (1.132, 0.917, −0.399) is 0.2000134; another local minimum has 0.25.
    assert float(found.limit_error) < 0.2000135


@pytest.mark.parametrize(
    ("holds", "fields", "words"),
    [
        ("V(lda, p=3)[2, 2] == 2", {"setting": AT_TWO | {"covariance": 4}}, "sets p"),
        ("trace(diag(Sigma)) > 0", {}, "may take a diagonal"),
        ("bayes_error(Delta=2, delta=4) > 0", {}, "twice"),
        ("Phi(1·96) < 0.99", {}, "decimal point"),
        (
            "limit_error(k=0) > 0",
            {"loss": "huberized_hinge", "setting": {"k": -1, "beta": [1, 1]}},
            "given β",
        ),
        (
            "bayes_error(df=30) > 0",
            {"setting": {"components": [c | {"df": 1} for c in TIGHT]}},
            "df of its own",
        ),
    ],
)
def test_what_has_two_readings_is_refused(holds, fields, words):
    with pytest.raises(Refusal, match=words):
        check(holds, format_version=2, **fields)


@pytest.mark.parametrize("entry", ["H[50,50]", "H[101,101]"])
def test_an_entry_past_the_written_part_of_a_matrix_is_refused_with_the_cause(entry):
    with pytest.raises(Refusal, match="cut short since p is above 60"):
        check(f"{entry} > 0", loss="logistic", setting={"delta": 2, "p": 100})


def test_a_population_is_the_same_however_its_components_are_split():
    parts = [{"weight": "1/4", "label": label, "mean": [label]} for label in (1, -1, -1, 1)]
    assert population_at({"components": parts}) == population_at(AT_TWO)
    assert check("exists(a_star)", loss="hinge", setting={"components": parts}).verdict == "confirmed"


def on_a_line(*parts):
    return {
        "components": [dict(zip(("weight", "label", "mean", "df"), part, strict=False)) for part in parts]
    }


IDLE_NOISE = [{"weight": "1/2", "label": y, "mean": [y], "noise_variance": 2 + y} for y in (1, -1)]
UNEVEN = {"delta": 2, "prior": "0.6"}


@pytest.mark.parametrize(
    ("wrong", "holds", "fields"),
    [
        # The hinge at another scale, whose error is 0.153783; and just past the threshold, Δ = 10.0522.
        case("refuted", "Abs(limit_error - 0.153783) < 1e-6", loss="Max(0, 1e-20 - s)", setting=UNEVEN),
        case("refuted", "slope > 0", loss="hinge + 1e30*Max(0, -1 - s)^2", setting=UNEVEN),
        case("refuted", "slope(hinge) > 0", setting={"delta": "10.5", "df": "1.05", "weight_pos": "1.5"}),
        case("confirmed", "slope <= 0", loss="hinge + hinge^1.05", setting={"delta": 1, "weight_pos": 5}),
        # The risks differ by 1.7e-141.
        case(
            "confirmed",
            "risk(logistic) >= risk(logistic + (s - tanh(s))^4)",
            setting={"delta": 2, "beta": [0, "1e-12"]},
        ),
        # A cut at −1e46 has the error 0.299595.
        case(
            "confirmed",
            "best_linear_error > 0.2998",
            setting=on_a_line(("0.7", 1, [1], "0.05"), ("0.3", -1, [-1], "0.04")),
        ),
        # The classes' terms in ε^1.5 cancel.
        case(
            "refuted", "error_hessian(hinge)[1, 1] == 0", setting={"delta": 1, "df": "1.5", "weight_pos": 50}
        ),
        case("refuted", "a_star(squared) == 1", setting={"components": IDLE_NOISE}),
        case(
            "supported",
            "bayes_error < 0.1",
            setting={"delta": 2, "p": "inf"},
            over={"cov_ratio": "[0.3712, 1.6]"},
        ),
    ],
)
def test_no_verdict_rests_on_a_scale_that_was_assumed(wrong, holds, fields):
    assert check(holds, format_version=2, **fields).verdict not in (wrong, "conflict")


def test_a_given_observation_sets_p_for_the_proof_and_the_points_alike():
    found = check("trace(H(squared)) + x[0]/u == 8", setting=AT_TWO | {"x": [1, 2]}, limit={"u": "inf"})
    assert (found.verdict, "p = 2" in found.scope) == ("confirmed", True)
    with pytest.raises(Refusal, match="needs p = 1 entries"):
        check("x.T*x == x[0]^2 + 1/u", setting={"x": [1, 2], "p": 1}, limit={"u": "inf"})


def test_a_family_with_a_hole_is_not_confirmed_across_it():
    holed = {"mine": Definition("(1 - (c^2 - 0.3712*c)/(c - 0.3712)*s)^2", {"c": "(0, 1)"})}
    fields = {"setting": AT_TWO, "definitions": holed}
    assert check("slope(mine) == 1/(2*c)", **fields).verdict == "undecided"
    assert check("slope(mine) == 1/(2*c)", over={"c": "(0.5, 1)"}, **fields).verdict in PASSING


@pytest.mark.parametrize(
    ("holds", "setting"),
    [
        ("exists(beta(lda, covariance_neg=(u - 1.7371)^2 - 1e-6))", {"mu_pos": [1], "mu_neg": [-1]}),
        ("exists(beta(lda, noise_pos=0.600001 - (u^2 - 2)^2/9))", {"delta": 2, "noise_neg": "0.4"}),
        ("exists(beta(lda, mu_pos=u))", {"mu_pos": [0], "mu_neg": ["sqrt(2)"]}),
    ],
)
def test_no_enclosure_passes_through_a_population_that_does_not_exist(holds, setting):
    with suppress(Refusal):
        assert check(holds, setting=setting, over={"u": "[1, 2]"}).verdict != "confirmed"
    assert check(holds, setting=setting, over={"u": "[1.875, 2]"}).verdict == "confirmed"


def test_a_parameter_is_never_taken_for_another_name():
    definitions = {
        "euler": Definition("exp(-E*s)", {"E": "[1, 3]"}),
        "two": Definition("(a + 2*a_rho)*exp(-s)", {"a": "[1, 3]", "a_rho": "[1, 3]"}),
    }
    with pytest.raises(Refusal, match="parameter E has a name that means something else"):
        check("beta(euler)[1] < 0.5", setting=AT_TWO, definitions=definitions)
    assert check("rho(0) == 3*a_rho", loss="two", definitions=definitions).verdict == "refuted"


def test_a_rounded_distance_beside_the_means_is_their_distance():
    setting = {"mu_pos": [1, 1], "mu_neg": [0, 0], "delta": "1.4142135623730951"}
    assert check("bayes_error == Phi(-Delta/2)", setting=setting).verdict == "confirmed"


def test_a_route_that_cannot_enclose_its_integrals_does_not_disagree():
    setting = {"delta": 2, "df": "2.5", "beta": [0, 1]}
    claim = Claim("mine", holds="risk > -10", loss="log(1 + exp((1 - s)^2))", setting=setting)
    assert run([claim], Options(routes=("symbolic", "quadrature"), jobs=1)).claims[0].verdict != "conflict"


@pytest.mark.parametrize(
    ("wrong", "holds"),
    [
        ("refuted", "c^2 != 2 or risk(jumping) > 1"),
        ("refuted", "c*c != 2 or risk(squared + tanh(1e40*Abs(c*c - 2))) < 1"),
        ("confirmed", "somewhere(c*c == 2 and risk(smoothed_hinge(g=Abs(c*c - 2))) > 0)"),
    ],
)
def test_samples_beside_a_root_do_not_speak_for_a_loss_at_it(wrong, holds):
    jumping = Definition("Piecewise((1, c^2 != 2), (3, True))*(1 - s)^2", {"c": "(0, 9)"})
    found = check(holds, setting=AT_TWO, over={"c": "[1, 2]"}, definitions={"jumping": jumping})
    assert found.verdict != wrong


def test_the_last_value_of_a_list_refutes_no_guarded_trend():
    assert check("u == 2 or increasing(-(u - 2)^2, u)", over={"u": [1, 2, 3]}).verdict != "refuted"
    assert check("u == 1 or increasing(-(u - 2)^2, u)", over={"u": [1, 2, 3]}).verdict == "refuted"


def test_a_loss_defined_anew_leaves_the_rest_of_the_catalogue_alone():
    scaled = {"huberized_hinge": Definition("Max(0, 1 - s)^2/(2*(1 - k))", {"k": "(-inf, 1)"})}
    assert check("rho(0) == 1", loss="modified_huber", definitions=scaled).verdict == "confirmed"
    assert check("rho(0) == 1/4", loss="huberized_hinge(k=-1)", definitions=scaled).verdict == "confirmed"


NESTED = {
    "narrow": Definition("a*(1 - s)^2", {"a": "(0, 1)"}),
    "wide": Definition("a*(1 - s)^2", {"a": "(0, inf)"}),
    "leaky": Definition("narrow(a=c)", {"c": "(-1e-9, 1)"}),
    "alias": Definition("narrow"),
}


@pytest.mark.parametrize("loss", ["narrow + wide", "wide + narrow"])
def test_a_shared_parameter_has_the_values_that_every_part_allows(loss):
    assert check("rho(0) < 2", loss=loss, definitions=NESTED).verdict == "confirmed"


def test_a_family_is_held_to_the_ranges_of_the_losses_that_it_names():
    assert check("slope(leaky) == 1/2", setting=AT_TWO, definitions=NESTED).verdict != "confirmed"
    assert (
        check("risk(alias) == 1/4", setting=AT_TWO | {"a": "1/2"}, definitions=NESTED).verdict == "confirmed"
    )
    for loss, over in (("leaky", {}), ("narrow", {"a": [5]}), ("narrow", {"a": "(0, 2)"})):
        with pytest.raises(Refusal, match=r"not allowed|needs a in"):
            check("rho(1) == 0", loss=loss, over=over, definitions=NESTED)


@pytest.mark.parametrize(
    ("holds", "fields", "words"),
    [
        ("p < 2", {"setting": {"kappa": "0.5", "mu_pos": [1], "mu_neg": [-1]}}, "p grows without bound"),
        (
            "integral(f(t), t, 0, 1) == t/2",
            {"define": {"f(z)": "t*z"}, "over": {"t": "[1, 2]"}},
            "Rename one",
        ),
        (
            "F(t) == t/3",
            {"define": {"g": "t^2", "F(a)": "integral(g*a, t, 0, 1)"}, "over": {"t": "[1, 2]"}},
            "Rename one",
        ),
    ],
)
def test_a_name_is_not_given_a_value_that_it_may_not_mean(holds, fields, words):
    with pytest.raises(Refusal, match=words):
        check(holds, format_version=2, **fields)


def test_a_jump_against_a_trend_is_not_stepped_over():
    # The efficiency is 0 but at equal priors.
    found = check("nonincreasing(are(hinge), prior)", setting=AT_TWO, over={"prior": "[0.4123, 0.6]"})
    assert found.verdict not in PASSING


def test_a_slight_jump_at_a_branch_is_not_stepped_over():
    found = check("increasing(u + Piecewise((0, u < 1/3), (-1e-12, True)), u)", over={"u": "[0, 1]"})
    assert found.verdict not in PASSING
