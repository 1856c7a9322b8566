import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.population import Population
from numerics import simulate
from numerics.simulation import experiment
from numerics.simulation.moments import Moments
from numerics.simulation.sampling import gaussians
from numerics.simulation.study import Conflict

CANONICAL = Population.canonical(2, p=2)


def test_merged_moments_are_those_of_the_whole():
    values = np.random.default_rng(0).exponential(size=(500, 3)) + np.array([0, 1e6, 5])
    merged = (
        Moments.of(values[:0]) + Moments.of(values[:1]) + Moments.of(values[1:200]) + Moments.of(values[200:])
    )
    centred = values - values.mean(axis=0)
    products = centred[:, :, None] * centred[:, None]
    assert merged.covariance == pytest.approx(np.cov(values.T))
    assert merged.covariance_se == pytest.approx(products.std(axis=0, ddof=1) * np.sqrt(500) / 499)
    assert merged.contrast_se(0, 2) == pytest.approx((values[:, 0] - values[:, 2]).std(ddof=1) / np.sqrt(500))


def test_compiled_draws_are_the_same_numbers():
    plain, fast = (gaussians(CANONICAL).draw(5000, 4, np.random.default_rng(0), c)[0] for c in (False, True))
    assert fast == pytest.approx(plain, rel=1e-14)


def test_a_large_sample_meets_the_theory():
    study = simulate(["hinge", "lda"], CANONICAL, 2000, 2000, jobs=1)
    for result in study:
        theory = result.theory
        assert result.mean_beta == pytest.approx(theory.values["beta"], abs=0.02)
        assert (abs(result.covariance - theory.values["V"]) < 5 * result.covariance_se).all()
        assert (
            abs(result.mean_excess_error - theory.mean_excess_error(2000)) < 4 * result.mean_excess_error_se
        )
    (pair,) = study.differences
    assert abs(1 / pair.ratio - study[0].theory.values["are"]) < 4 * pair.ratio_se
    assert pair.se < 0.6 * np.hypot(study[0].mean_error_se, study[1].mean_error_se)


def test_standard_errors_are_the_spread_between_seeds():
    runs = [simulate(["lda", "dlda"], CANONICAL, 60, 200, seed=seed) for seed in range(100)]
    pairs = [
        [(r.mean_error, r.mean_error_se), (r.covariance[1, 1], r.covariance_se[1, 1]), (d.ratio, d.ratio_se)]
        for r, d in ((run[0], run.differences[0]) for run in runs)
    ]
    values, errors = np.transpose(pairs)
    assert values.std(axis=1) == pytest.approx(np.sqrt((errors**2).mean(axis=1)), rel=0.25)


def test_a_rule_gives_the_same_numbers_in_any_company():
    alone = simulate("logistic", CANONICAL, 80, 50, ridge="0.1")
    sweep = simulate(
        ["lda", "logistic"], [Population.canonical(3), CANONICAL], [40, 80], 50, ridge=[1, "0.1"]
    )
    assert [(r.ridge, r.n) for r in sweep][8::2] == [(1, 40), (1, 80), (0.1, 40), (0.1, 80)]
    assert sweep[-1].mean_beta == pytest.approx(alone.mean_beta, abs=1e-5)


def test_cvxpy_alone_gives_the_engines_study(monkeypatch):
    engine = simulate("Max(0, 1 - s)^2", CANONICAL, 60, 10)
    monkeypatch.setattr("numerics.fitting.engine.fitter.fit_samples", None)
    plain = simulate("Max(0, 1 - s)^2", CANONICAL, 60, 10, fitter="cvxpy")
    assert plain.mean_beta == pytest.approx(engine.mean_beta, abs=1e-3)
    assert (engine.tally.audited, plain.tally.audited) == (1, 0)


def test_separable_samples_are_counted():
    assert simulate("logistic", Population.canonical(3, p=5), 50, 1000).separable == pytest.approx(
        490, abs=65
    )


@pytest.mark.parametrize("delta", [2, 12], ids=["overlapping", "separable"])
def test_the_audit_catches_an_engine_that_is_slightly_off(monkeypatch, delta):
    honest = experiment.fit_path

    def nudged(*arguments, **options):
        fits = honest(*arguments, **options)
        return replace(fits, beta=fits.beta + np.array([0.01, 0, 0]))

    monkeypatch.setattr(experiment, "fit_path", nudged)
    with pytest.raises(Conflict, match="beat the engine"):
        simulate("logistic", Population.canonical(delta, p=2), 100, 5)


def test_memory_does_not_grow_with_the_replicates(monkeypatch):
    monkeypatch.setattr(experiment, "BLOCK_VALUES", 1)

    def peak(replicates):
        tracemalloc.start()
        simulate("lda", CANONICAL, 20, replicates, jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200_000) < 1.1 * peak(20_000)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"loss": "bayes"}, "not fitted"),
        ({"loss": Loss("huberized_hinge")}, "needs a value"),
        ({"loss": "lda", "ridge": 1}, "applies to losses"),
        ({"n": 2}, "at least 4"),
        ({"n": 10.5}, "whole number"),
        ({"n": 10**9}, "limit"),
        ({"replicates": 1}, "at least 2"),
        ({"population": 2}, "Population"),
        ({"population": Population.canonical(2, p=10**5)}, "limit"),
        ({"fitter": "engin"}, "engine"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_input_is_refused(changes, words):
    with pytest.raises(Refusal, match=words):
        simulate(**{"loss": "hinge", "population": CANONICAL, "n": 50, "replicates": 10} | changes)


def test_a_study_is_a_short_table_and_a_frame():
    study = simulate(["lda", "dlda"], Population.canonical(2, p=3), range(20, 60), replicates=5, jobs=1)
    frame = study.to_frame()
    assert frame.mean_error.tolist() == [result.mean_error for result in study]
    assert frame.loc[1, ["rule", "n", "mean_beta_3"]].tolist() == ["dlda", 20, study[1].mean_beta[3]]
    assert len(repr(study).splitlines()) < 25 > study._repr_html_().count("<tr")
