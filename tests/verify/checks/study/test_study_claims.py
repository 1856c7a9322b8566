from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from derivations.errors import Refusal
from derivations.population import Population
from numerics import simulate
from numerics.simulation import experiment
from verify.checks.study import resampling
from verify.checks.study.check import check_simulated
from verify.checks.study.design import StudyDesign
from verify.checks.study.evidence import printed_evidence
from verify.checks.study.statistics import REDUCTIONS
from verify.checks.study.store import Store
from verify.checks.study.trial import StudyTrial
from verify.claims.bundled import bundled_claims
from verify.claims.selection import select
from verify.claims.study_schema import read_protocol
from verify.model.claim import Claim
from verify.model.options import Options

STUDY = {"n": [50, 100], "setting": {"delta": 2, "p": 3}, "replicates": 400}
TABLE = STUDY | {"printed_replicates": 100}


def judged(*claims, seed=0):
    return check_simulated(claims, Options(jobs=1, seed=seed))[0]


def statement(holds, study=STUDY, **keys):
    return judged(Claim("c", study=study, holds=holds, **keys))[0]


def value(printed, study=TABLE, seed=0):
    claim = Claim(
        "c", study=study, method="lda", setting={"n": 100}, quantity="mean(excess)", printed=printed
    )
    return judged(claim, seed=seed)[0]


@cache
def away(errors):
    """A mean that lies so many of a 100-replicate study's standard errors from the truth."""
    result = simulate("lda", Population.canonical(2, p=3), 100, 40_000, seed=99, jobs=1)
    return f"{result.mean_excess_error + errors * 20 * result.mean_error_se:.6f}"


@pytest.mark.parametrize(("errors", "verdict"), [(-2.1, "confirmed"), (2.1, "confirmed"), (5.5, "refuted")])
def test_a_printed_mean_has_one_verdict_on_every_seed(errors, verdict):
    assert {value(away(errors), seed=seed).verdict for seed in range(20)} == {verdict}


def test_an_alarm_counts_only_once_a_larger_sample_repeats_it():
    assert value(away(20)).route("simulation").details["replicates"] == 1200
    assert value(away(20), TABLE | {"max_replicates": 400}).verdict == "undecided"


def test_a_mismatch_under_an_assumed_protocol_is_undecided():
    finding = value(away(20), TABLE | {"assumed": "p = 3."})
    assert finding.verdict == "undecided" and "assumed" in finding.reason
    assert "Assumed: p = 3." in [step.sentence for step in finding.steps]


@pytest.mark.parametrize("wild", [1, 2, 3, 5])
def test_wild_replicates_do_not_let_a_wrong_mean_pass(wild):
    values = np.random.default_rng(0).normal(1.5, 0.5, 10_000)
    values[:wild] = 5000
    spreads = resampling.jackknife(values), resampling.studies_of(1000)(values)
    assert not printed_evidence("0.77", 0, *spreads, 1000).supports
    assert printed_evidence("1.51", 0, *spreads, 1000).supports


@pytest.mark.parametrize(
    ("holds", "verdict"),
    [
        ("mean(excess(lda)) < mean(excess(hinge))", "confirmed"),
        ("mean(excess(lda)) > mean(excess(hinge))", "refuted"),
        ("not mean(excess(lda)) > mean(excess(hinge)) and are(hinge) < 1", "confirmed"),
        ("mean(excess(lda)) > 1 or mean(error(lda, delta=3)) < bayes_error", "confirmed"),
        ("mean(excess(lda)) < 0.01", "refuted"),
        ("mean(excess(lda, n=100)) < 0.01", "confirmed"),
        ("mean(beta_hat(lda)[0]) > 0", "undecided"),
        ("mean(error(lda) > 0.9) < 0.00001", "undecided"),
        ("mean(excess(hinge)) > V(hinge, prior=0.99)[1, 1]", "undecided"),
        ("slope(mean(excess(lda)), 1/n) > 0.5 and max_over(sd(error(lda)), n) < 0.1", "confirmed"),
    ],
)
def test_statements(holds, verdict):
    assert statement(holds).verdict == verdict


def test_the_jackknife_gives_the_textbook_errors():
    values = np.random.default_rng(0).normal(size=4000)
    assert resampling.estimate(resampling.jackknife(values))[1] == pytest.approx(
        values.std(ddof=1) / 4000**0.5
    )
    variance, error = resampling.estimate(REDUCTIONS["var"](resampling.jackknife, values))
    assert variance / error == pytest.approx((4000 / 2) ** 0.5, rel=0.05)


def test_a_path_is_tuned_by_sample_unless_the_claim_runs_along_it():
    study = STUDY | {
        "rules": {"tuned": {"loss": "logistic", "ridge": {"first": "0.01", "last": 1, "points": 5}}}
    }
    holds = "mean(excess(tuned)) < min_over(mean(excess(tuned)), ridge) < mean(excess(tuned, ridge=10))"
    assert statement(holds, study).verdict == "confirmed"


@pytest.mark.parametrize("signal", ["dense", "sparse"])
def test_correlated_designs_keep_the_distance(signal):
    design = StudyDesign(read_protocol({}), {}, {})
    site = design.site({"delta": 2, "p": 7, "signal": signal, "correlation": "0.4"})
    assert site.bayes_error == pytest.approx(0.15865525393)


def test_a_claim_has_the_same_finding_alone_and_in_company():
    claims = select(bundled_claims(), ["lee-wang/table4/dlda/dense/*", "lee-wang/figure5/*"])
    assert [judged(claim)[0] for claim in claims[:2]] == judged(*claims)[:2]


def test_an_engine_that_cvxpy_beats_is_a_conflict(monkeypatch):
    honest = experiment.fit_path
    monkeypatch.setattr(
        experiment, "fit_path", lambda loss, x, y, ridges, *rest: honest(loss, x, y, ridges + 0.01, *rest)
    )
    finding = statement("mean(excess(logistic)) > 0")
    assert (finding.verdict, finding.route("simulation").status) == ("conflict", "disagrees")


def test_a_figure_has_bands_and_theory():
    series = [
        {"label": "a", "y": "mean(excess)"},
        {"label": "a", "y": "excess_constant/n", "style": "theory"},
    ]
    plan = {"id": "f", "title": "F", "x": "1/n", "series": series}
    study = STUDY | {"figure": [plan], "assumed": "all", "setting": STUDY["setting"] | {"rule": "lda"}}
    (figure,) = check_simulated([Claim("c", study=study, holds="mean(excess) > 0")], Options())[1]
    simulated, theory = figure.panels[0].series
    assert (simulated.x, figure.assumed) == ([0.02, 0.01], ("all",))
    assert simulated.lower[1] < simulated.y[1] < simulated.upper[1] and theory.lower is None
    assert simulated.y == pytest.approx(theory.y, rel=0.15)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"holds": "excess(lda) < 1"}, "mean"),
        ({"holds": "mean(mean(excess(lda))) < 1"}, "summary"),
        ({"holds": "mean(exces(lda)) < 1"}, "Did you mean 'excess'"),
        ({"holds": "mean(excess) < 1"}, "Name a rule"),
        ({"holds": "mean(excess(lda, nn=3)) < 1"}, "nn"),
        ({"holds": "mean(excess(lda)) == 1"}, "tolerance"),
        ({"holds": "mean(error(lda)) == 0.16 and mean(error(lda)) <= 0.16", "tolerance": "0.01"}, "== alone"),
        ({"holds": "mean(beta_hat(lda)[4]) < 1"}, "4 by 1"),
        ({"holds": "are(hinge) < 1"}, "nothing that is simulated"),
        ({"holds": "a < 1", "define": {"a": "a + a"}}, "in terms of itself"),
        ({"setting": {"nois": "0.1"}}, "Did you mean 'noise'"),
        ({"over": {"delta": "[1, 2]"}}, "list"),
        ({"study": STUDY | {"replicate": 100}}, "Did you mean 'replicates'"),
        ({"study": STUDY | {"replicates": 3}}, "replicates"),
        ({"study": STUDY | {"replicates": 10**7}}, "limit"),
        ({"study": {"setting": {"delta": 2}}}, "sample size"),
        ({"holds": None, "quantity": "mean(excess(lda))", "printed": "0.1"}, "printed_replicates"),
        ({"holds": None, "quantity": "mean(excess(lda))", "printed": "0.1", "study": TABLE}, "sweeps n"),
    ],
)
def test_a_bad_claim_is_refused(keys, words):
    claim = replace(Claim("c", study=STUDY, holds="mean(excess(lda)) < 1", source="my.toml:3"), **keys)
    with pytest.raises(Refusal, match=words):
        judged(claim)


def test_every_bundled_study_is_well_formed():
    claims, sites = [claim for claim in bundled_claims() if claim.study], {}
    trials = [
        StudyTrial(c, StudyDesign(read_protocol(c.study), c.definitions, sites), Store(Options()))
        for c in claims
    ]
    assert all(trial.needs for trial in trials)
    assert [len(select(bundled_claims(), [name])) for name in ("lee-wang/table4/*", "slides/table/*")] == [
        40,
        12,
    ]


def test_the_slides_slopes_follow_from_twice_the_stated_covariance():
    claims = select(bundled_claims(), ["slides/table/beta1/n=100", "slides/doubled-covariance/beta1/n=100"])
    assert [finding.verdict for finding in judged(*claims)] == ["refuted", "confirmed"]


WIDE = {"n": 200, "setting": {"delta": 2, "p": 60}, "replicates": 200}
EVEN = STUDY | {"setting": {"delta": 2, "p": 3, "sampling": "fixed"}}
NAMED = STUDY | {"rules": {"mine": {"loss": "logistic"}}}


@pytest.mark.parametrize(
    ("holds", "study", "wrong"),
    [
        # Each noise coefficient has the mean 0, by symmetry.
        ("mean_over(Abs(mean(beta_hat(lda)[j])), j, 2, p) > 0.002", WIDE, "confirmed"),
        ("mean_over(mean(beta_hat(lda)[j])^2, j, 2, p) < 0.000001", WIDE, "refuted"),
        ("mean_over(Abs(mean(beta_hat(lda)[j] + 1) - 1), j, 2, p) > 0.002", WIDE, "confirmed"),
        ("1/(1 + (10000*mean(beta_hat(lda)[2]))^2) < 0.5", STUDY, "confirmed"),
        ("mean(not log(beta_hat(lda)[2]) < 100) > 0.3", STUDY, "confirmed"),
        # With equal class sizes least squares is LDA; on separable samples every loss gives one rule.
        ("mean(error(squared) < error(lda)) > 0.05", EVEN, "confirmed"),
        ("mean(Piecewise((1, error(squared) - error(lda) < 0), (0, True))) > 0.05", EVEN, "confirmed"),
        ("var(error(squared) - error(lda)) > 0", EVEN, "confirmed"),
        (
            "mean(error(hinge) == error(logistic)) > 0.95",
            {"n": 20, "setting": {"delta": 2, "p": 30}},
            "refuted",
        ),
        # One sample in 2^14 has one class, and the error 1/2.
        ("mean(error(lda)) < 1e-5", {"n": 15, "setting": {"delta": 10}}, "confirmed"),
        # 1 − Φ(9) is 1.13e-19.
        ("mean(error(lda)) > 1e19*(1 - Phi(9))", STUDY, "confirmed"),
        ("mean(error(lda)) + ((1e17 + 1) - 1e17) < 0.5", STUDY, "confirmed"),
        # log(1 − R)/R is about −1, though 1 − R rounds to 1.
        (
            "mean(error(mine)) < 1 and log(1 - limit_error(mine, delta=18))/bayes_error(delta=18) < -0.5",
            NAMED,
            "refuted",
        ),
    ],
)
def test_a_bend_or_a_rounding_does_not_decide_a_statement(holds, study, wrong):
    assert statement(holds, study).verdict != wrong


def test_a_size_near_zero_can_still_be_confirmed():
    assert statement("Abs(mean(beta_hat(lda)[2])) < 0.2").verdict == "confirmed"
    assert statement("mean(error(lda) < error(hinge)) > 0.5").verdict == "confirmed"


def test_one_event_does_not_bound_its_rate_closely():
    """Poisson's score test: the rate λ is 4 errors above one event where λ − 1 = 4√λ."""
    rate = resampling.jackknife((np.arange(1000) < 1) * 1.0)
    assert 1000 * resampling.score_error(rate, 4) == pytest.approx(2 + np.sqrt(5), rel=0.01)


@pytest.mark.parametrize(
    ("holds", "study", "keys", "words"),
    [
        (
            "mean(error(lda)) < cov_ratio",
            {"setting": {"mu_pos": [1], "mu_neg": [-1], "covariance_neg": 4}},
            {},
            "no value of its own",
        ),
        (
            "mean(error(lda)) > noise",
            {"setting": {"delta": 2, "noise_pos": "0.2"}},
            {},
            "no value of its own",
        ),
        (
            "mean(error) > beta[1]",
            {},
            {"loss": "logistic", "setting": {"beta": [2, 1]}},
            "Unknown name 'beta'",
        ),
        ("mean(error(lda)) < 1", {"sweep": {"delta": [3, 4]}}, {}, "Keep one"),
        ("mean(error) < 1", {}, {"loss": "squared", "setting": {"rule": "lda"}}, "Keep one"),
        ("mean(error) < 1", {}, {"loss": "dwd(q=1)", "setting": {"q": 5}}, "Keep one"),
        (
            "mean(error(a)) < 1",
            {"setting": {"delta": 2, "ridge": 1}, "rules": {"a": {"loss": "logistic", "ridge": 10}}},
            {},
            "Keep one",
        ),
    ],
)
def test_a_study_gives_each_name_one_value_or_is_refused(holds, study, keys, words):
    with pytest.raises(Refusal, match=words):
        statement(holds, STUDY | study, **keys)


def test_a_printed_mean_may_have_lost_its_scale():
    assert value(f"{1000 * float(away(0)):.2f}").verdict == "undecided"


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("1 - prior <= 0.3", "confirmed"),
        ("1 - prior > 0.3", "refuted"),
        ("1e20 + prior - 1e20 > 0.5", "confirmed"),
        ("Phi(9) < 1", "undecided"),
        ("bayes_error + 1e-20 > bayes_error", "undecided"),
        ("bayes_error < 0.5", "confirmed"),
    ],
)
def test_floats_decide_no_close_condition(condition, verdict):
    study = {"n": 100, "setting": {"delta": 2, "prior": "0.7"}, "replicates": 200}
    bound = f"Piecewise((0.2, {condition}), (0.1, True))"
    assert statement(f"mean(error(lda)) < {bound}", study).verdict == verdict


@pytest.mark.parametrize(
    "zero",
    [
        "mean((1 - prior)*error(lda) - 0.3*error(lda))",
        "mean(error(lda))*(1 - prior - 0.3)",
        "mean(error(lda))*log(0.1*3/0.3)",
        "mean(error(lda))*(([0.1, 1]*3 - [0.3, 1])[0])",
        "mean(error(lda))*exp(-1/noise)",
    ],
)
def test_rounding_gives_no_sign_to_zero(zero):
    study = {"n": 100, "setting": {"delta": 2, "prior": "0.7"}, "replicates": 200}
    assert {statement(f"{zero} {sign} 0", study).verdict for sign in "<>"} == {"undecided"}


@pytest.mark.parametrize(
    ("true", "study"),
    [
        ("mean(error(lda)) > (1 + Delta^2/df)^(-df/2)", {"n": 40, "setting": {"delta": 2, "df": "inf"}}),
        ("mean(error(lda)^2000)^(1/2000) > mean(error(lda))", {}),
        ("mean(error(lda)) < exp(-800)*exp(400)*exp(400)", {}),
        ("mean(error(lda)) < 1e-200*1e-200*1e200*1e200", {}),
        # Each of these means is infinite.
        ("mean(1/beta_hat(lda)[2]^2) > 1e9", {}),
        ("var(beta_hat(lda)[1]) > 1e6", {"n": 8, "setting": {"delta": 2, "p": 3, "sampling": "fixed"}}),
    ],
)
def test_what_floats_or_a_sample_cannot_reach_is_not_refuted(true, study):
    assert statement(true, STUDY | study).verdict in ("undecided", "confirmed")


def test_a_light_tail_still_bounds_its_mean():
    assert statement("mean(beta_hat(lda)[1]^2) < 10 and var(beta_hat(lda)[1]) < 1").verdict == "confirmed"


@pytest.mark.parametrize("rule", ["lda", "squared", "hinge, ridge=0.1"])
def test_only_a_fit_that_meets_separation_counts_it(rule):
    with pytest.raises(Refusal, match="finds out"):
        statement(f"mean(separable({rule})) < 0.5")
