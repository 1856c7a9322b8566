"""Predictions at a sample size: against simulation, against the limits, and where they stop."""

from dataclasses import replace

import numpy as np
import pytest

from derivations.errors import Undefined
from derivations.problem import Problem
from derivations.rule import read_rule
from numerics import asymptotics
from numerics.predicted.expected import PredictedMean, expected
from numerics.predicted.sample_size import sample_size
from numerics.simulation.experiment import Experiment, Learner, Task, run_block
from numerics.simulation.prediction import bayes_error
from numerics.simulation.sampling import gaussians
from verify.claims.bundled import bundled_claims

GENERAL = {
    "mu_pos": [1, 0, 3], "mu_neg": [0, 1, 1], "covariance": [[1, 0.5, 0], [0.5, 2, 0], [0, 0, 9]], "p": 20,
}  # fmt: skip


def posed(rule, standardise=False, **setting):
    return replace(Problem.at(read_rule(rule), setting), standardise=standardise)


def excess(problem, path=()):
    return expected(problem, bayes_error(problem.population), path).excess


def test_fixed_sizes_give_their_own_constant_and_are_refused_under_label_noise():
    large = posed("lda", delta=2.56, p=4, n=10**5, sampling="fixed")
    assert 10**5 * excess(large) == pytest.approx(0.656241, rel=1e-3)
    with pytest.raises(Undefined, match="fixed class sizes together with label noise"):
        excess(posed("lda", delta=2, n=100, noise=0.1, sampling="fixed"))


@pytest.mark.parametrize(
    "problem",
    [
        posed("hinge", delta=2, n=300, p=20, prior=0.75),
        posed("hinge", delta=2, n=60, p=120, ridge=0.3),
        posed("hinge", delta=2, n=100, p=30, ridge=5),
        posed("logistic", delta=2, n=60, p=40, prior=0.6),
        posed("logistic", n=120, ridge=0.1, noise_pos=0.1, **GENERAL),
        posed("logistic", True, n=120, ridge=0.5, **GENERAL),
        posed("squared_hinge", n=150, covariance_neg=[2, 1, 4], prior=0.4, **GENERAL),
        posed("lda", delta=2, n=100, p=40, prior=0.3, cov_ratio=1.2),
        posed("dlda", delta=2, n=100, p=30, signal="dense"),
        posed(
            "squared_hinge", delta=2, n=80, p=20, prior=0.3, ridge=0.5, weight_pos=6, weight_neg=2, cost_neg=2
        ),
        posed("lda", delta=2, n=100, p=10, prior=0.3, weight_pos=3, cost_pos=2, sampling="fixed"),
    ],
    ids=lambda problem: f"{problem.rule}, n = {problem.n}, p = {problem.population.p}",
)
def test_it_is_near_simulation(problem):
    n, population = int(problem.n), problem.population
    path = (float(getattr(problem.rule, "diagonal_weight", problem.ridge)),)
    task = Task(Learner(problem.rule, path, problem.standardise), n, False, (), False)
    experiment = Experiment(gaussians(population), gaussians(population.test), n, (task,), 0, "engine")
    errors = np.concatenate([run_block(block)[0].error for block in experiment.blocks(0, 1500)])
    assert excess(problem) == pytest.approx(errors.mean() - bayes_error(population), rel=0.05)


@pytest.mark.parametrize(
    ("rule", "setting"),
    [
        ("logistic", {"prior": 0.8}),
        ("lda", {"prior": 0.8, "p": 2}),
        ("lda", {"noise": 0.1, "p": 4}),
        ("hinge", {"p": 3}),
        ("dwd(q=1)", {"p": 3, "correlation": 0.5, "noise": 0.1}),
    ],
)
def test_it_tends_to_the_expansion_in_one_over_n(rule, setting):
    problem = posed(rule, delta=2, n=10**7, **setting)
    constant = asymptotics(rule, problem.population, digits=10).excess_constant
    assert 10**7 * excess(problem) == pytest.approx(float(constant), rel=1e-4)


@pytest.mark.parametrize(
    ("rule", "kappa", "ridge"), [("hinge", 0.5, 0.05), ("logistic", 1, 0), ("lda", 0.5, 0)]
)
def test_it_tends_to_the_limit_under_kappa(rule, kappa, ridge):
    problem = posed(rule, delta=2, prior=0.7, noise=0.1, ridge=ridge, kappa=kappa)
    limit = asymptotics(rule, problem.population, digits=10, ridge=ridge, kappa=kappa).limit_excess
    finite = posed(rule, delta=2, prior=0.7, noise=0.1, ridge=ridge, n=10**6, p=int(kappa * 10**6))
    assert excess(finite) == pytest.approx(float(limit), rel=1e-4)


def test_it_predicts_the_ten_means_of_table_4():
    cells = [c for c in bundled_claims() if "/table4/" in c.id and c.loss and c.quantity == "mean(excess)"]
    assert len(cells) == 10
    for cell in cells:
        recipe = cell.study["rules"][cell.loss]
        path = np.geomspace(
            *(float(recipe["ridge"][end]) for end in ("first", "last")), recipe["ridge"]["points"]
        )
        problem = posed(cell.loss, recipe.get("standardise", False), delta=2, n=100, p=100, **cell.setting)
        assert excess(problem, tuple(path)) == pytest.approx(float(cell.printed), abs=0.004)


@pytest.mark.parametrize(
    ("rule", "setting", "words"),
    [
        ("hinge", {"n": 40, "prior": 0.1}, "of each class"),
        ("logistic", {"n": 30, "delta": 0.3}, "which way"),
        ("lda", {"n": 50, "p": 60}, "no inverse"),
        ("squared", {"n": 50, "p": 60}, "no single minimiser"),
        ("bayes", {"n": 50}, "for bayes"),
        ("hinge", {"n": 10**9}, "Predictions stop"),
    ],
)
def test_where_it_cannot_be_trusted_there_is_a_reason(rule, setting, words):
    with pytest.raises(Undefined, match=words):
        excess(posed(rule, **{"delta": 2} | setting))


def test_a_sample_size_lies_past_the_peak_of_the_learning_curve():
    def at(n):
        return excess(posed("squared", delta=3, p=100, ridge=0.001, n=n))

    size = int(
        asymptotics(
            "squared", posed("lda", delta=3, p=100).population, ridge=0.001, target_excess=0.2
        ).sample_size
    )
    assert at(50) < 0.2
    assert at(size - 1) > 0.2 >= max(map(at, (size, size + 10, 2 * size)))


@pytest.mark.parametrize(
    ("rule", "setting", "target", "missed_at"),
    [
        ("hinge", {"delta": 4, "p": 300, "noise": 0.1}, 0.2241, 1000),
        ("squared", {"delta": 2, "p": 300, "ridge": 0.001}, 0.2789, 304),
    ],
)
def test_a_sample_size_lies_past_a_peak_that_only_just_misses_the_target(rule, setting, target, missed_at):
    def at(n):
        return excess(posed(rule, n=n, **setting))

    problem = posed(rule, target_excess=target, **setting)
    size, _ = sample_size(problem, bayes_error(problem.population))
    assert size > missed_at
    assert min(at(missed_at), at(size - 1)) > target >= at(size)


def test_a_sample_size_lies_past_a_hump_at_large_sizes(monkeypatch):
    def humped(problem, _):
        value = 0.02 * np.exp(-(np.log(float(problem.n) / 10**5) ** 2) / 4)
        return PredictedMean(value, value, value / 20)

    monkeypatch.setattr("numerics.predicted.sample_size.expected", humped)
    size, _ = sample_size(posed("lda", delta=2, target_excess=0.02 / np.e), 0)
    assert size == np.ceil(10**5 * np.e**2)


def test_no_sample_beats_the_limit():
    found = asymptotics("hinge", posed("lda", delta=1, prior=0.8).population, target_excess=0.001)
    assert found.sample_size is None and "tends to" in found.reasons["sample_size"]
