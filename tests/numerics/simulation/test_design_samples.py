"""Samples and fits under class weights, costs, fixed class sizes and Student-t tails."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

from derivations import Loss, Population, Refusal
from numerics import asymptotics, simulate
from numerics.simulation.checkpoint import Checkpoint
from numerics.simulation.experiment import Block, Experiment, Learner, Task, run_block
from numerics.simulation.sampling import draw, gaussians
from verify.checks.simulation.route import simulation_routes
from verify.model.options import Options

RARE = Population.canonical(2, "0.3", p=2)


def experiment(population, n=60, ridge=0.2):
    task = Task(Learner(Loss("logistic"), (ridge,)), n)
    return Experiment(gaussians(population), gaussians(population.test), n, (task,), 0, "engine")


def test_every_nested_sample_has_the_nearest_class_sizes():
    _, y = draw(RARE.with_design(sampling="fixed"), 200, 3, np.random.default_rng(0))
    assert ((y > 0).cumsum(axis=1) == (3 * np.arange(1, 201) + 5) // 10).all()


def test_fixed_sizes_that_leave_a_class_empty_are_refused():
    rarest = Population.canonical(2, "0.01").with_design(sampling="fixed")
    assert experiment(rarest, n=50).size == 50
    with pytest.raises(Refusal, match="one class empty"):
        experiment(rarest, n=49)


def test_labels_are_flipped_after_the_sizes_are_fixed():
    apart = Population.canonical(40, "0.3").with_label_noise(0.2, 0).with_design(sampling="fixed")
    x, y = draw(apart, 100, 400, np.random.default_rng(0))
    assert ((x[:, 0] > 0).sum(axis=1) == 30).all()
    assert (y > 0).sum(axis=1).var() == pytest.approx(30 * 0.2 * 0.8, rel=0.25)


def test_the_weights_are_not_normalised_against_the_ridge():
    weighted = experiment(RARE.with_design(weight_pos=5, weight_neg=2))
    (_, x, y), *_ = weighted.samples(0, 2)
    for i, fitted in enumerate(run_block(Block(weighted, 0, 2))[0].beta[:, 0]):

        def objective(beta, x=x[i], y=y[i]):
            losses = np.logaddexp(0, -y * (beta[0] + beta[1:] @ x))
            return np.mean(np.where(y > 0, 5, 2) * losses) + 0.1 * beta[1:] @ beta[1:]

        assert fitted == pytest.approx(minimize(objective, np.zeros(3), tol=1e-10).x, abs=1e-5)


def test_a_study_meets_its_theory():
    population = RARE.with_label_noise(0.1, 0.2).with_design(cost_neg=2, sampling="fixed")
    for result in simulate(["lda", "squared_hinge"], population, 1000, 2000, ridge=0.3, jobs=1, weight_pos=3):
        theory = result.theory.values
        assert result.population.class_weights == (3, 1)
        assert result.mean_beta == pytest.approx(theory["beta"], abs=0.01)
        assert (abs(result.covariance - theory["V"]) < 4 * result.covariance_se).all()
        assert result.mean_error == pytest.approx(theory["limit_error"], rel=0.01)
        assert result.bayes_error == pytest.approx(theory["bayes_error"])


def test_the_simulation_route_tells_the_designs_apart():
    random = RARE.with_design(weight_pos=3, cost_neg=2)
    truth, other = (
        asymptotics("squared_hinge", p, ridge=0.3) for p in (random.with_design(sampling="fixed"), random)
    )
    found = simulation_routes(
        {"true": truth, "false": replace(other, problem=truth.problem)}, Options(jobs=1)
    )
    assert (found["true"].status, found["false"].status) == ("agrees", "disagrees")


def test_student_points_share_one_scale_across_all_dimensions():
    population, rng = Population.canonical(2, p=3, cov_ratio=4, df=5), np.random.default_rng(0)
    (x,), (y,) = draw(population, 40_000, 1, rng)
    lengths = ((x[:, y < 0].T - [-1, 0, 0]) ** 2).sum(axis=1) / 4
    assert stats.kstest(lengths / 3, stats.f(3, 5).cdf).pvalue > 0.01
    beta = np.array([0.3, 1, 0.5, -0.5])
    assert (y * (beta[0] + beta[1:] @ x) < 0).mean() == pytest.approx(
        gaussians(population.test).error(beta), abs=0.007
    )


def test_the_simulation_route_tells_student_classes_from_gaussian_ones():
    truth, other = (asymptotics("hinge", Population.canonical(2, "0.4", p=2, df=df)) for df in (8, None))
    found = simulation_routes(
        {"true": truth, "false": replace(other, problem=truth.problem)}, Options(jobs=1)
    )
    assert (found["true"].status, found["false"].status) == ("agrees", "disagrees")


def test_no_two_designs_share_a_checkpoint():
    designs = [{}, {"weight_pos": 2}, {"weight_neg": 2}, {"cost_pos": 2}, {"sampling": "fixed"}]
    populations = [
        *(RARE.with_design(**design) for design in designs),
        Population.canonical(2, "0.3", 2, df=5),
    ]
    assert len({Checkpoint([experiment(each)], 10).path for each in populations}) == len(populations)
