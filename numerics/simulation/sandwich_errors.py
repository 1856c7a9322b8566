"""Simulated error rates: n times the mean excess error of fitted rules, and the Bayes error.

They test the steps that the deterministic routes share, from the sandwich to the efficiency.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from derivations.method import LDA
from derivations.problem import Problem
from numerics.fitting import Status
from numerics.simulation.experiment import Block, Experiment, Learner, Task, run_block
from numerics.simulation.sampling import Gaussians
from numerics.simulation.sandwich_plan import SamplePlan
from numerics.simulation.sandwich_sample import Estimate

# Measured: the relative bias of the mean excess error is below (roughness + terms²)/n times this.
BIAS_PER_ROUGHNESS = 0.6
# What is allowed at any n; a kink's remainder fades more slowly than 1/n.
LEAST_BIAS = 0.02
BIAS_PER_UNSEEN = 2
# Deviations shrunk by this factor show what the excess would be if the error were exactly quadratic.
SHRINK = 4
# An excess below this share of the error is lost in its rounding.
RESOLUTION = 1e-11
# With fewer points on the wrong side, their count is not yet normal.
LEAST_ERRORS = 200


@dataclass(frozen=True)
class Replicates:
    """Many fits of a loss and of LDA to the same samples of n points, with one noise dimension."""

    n: int
    loss: np.ndarray
    lda: np.ndarray
    fitter: str
    inaccurate: int
    unusable: int
    bias: float


def excess_bias(plan: SamplePlan) -> float:
    """A, in the bound A/n on the relative bias of the mean excess error."""
    return BIAS_PER_ROUGHNESS * (plan.roughness.max() + (len(plan.roughness) + 2) ** 2)


def replicate(
    problem: Problem, train: Gaussians, plan: SamplePlan, n: int, count: int, seed: int
) -> Replicates:
    # These fits are themselves set against the theory, which is their audit.
    learners = Learner.of(problem.rule, [problem.ridge]), Learner.of(LDA)
    experiment = Experiment(
        train, train, n, tuple(Task(each, n, is_audited=False) for each in learners), seed, "engine"
    )
    own, lda = run_block(Block(experiment, 0, count))
    inaccurate = own.tally().inaccurate
    unusable = int((own.status != Status.OPTIMAL).sum()) - inaccurate
    # Under Student-t tails, this share of the fourth moment lies beyond all the points that were drawn.
    unseen = float(n * count) ** min(4 / train.dfs.min() - 1, 0) if train.has_heavy_tails else 0
    bias = LEAST_BIAS + excess_bias(plan) / n + BIAS_PER_UNSEEN * unseen
    return Replicates(n, own.beta[:, 0], lda.beta[:, 0], experiment.fitter, inaccurate, unusable, bias)


@dataclass(frozen=True)
class Excess:
    """n times each replicate's excess error, and a bound on the relative bias of their mean."""

    values: np.ndarray
    bias: float

    def mean(self) -> Estimate:
        return Estimate.of_mean(self.values, self.bias * abs(self.values.mean()))

    def over(self, other: "Excess") -> Estimate:
        """The ratio of two means. Both rules saw the same samples, which makes it the more precise."""
        mine, theirs = self.values.mean(), other.values.mean()
        spread = (self.values / mine - other.values / theirs).std(ddof=1) / np.sqrt(len(self.values))
        ratio = mine / theirs
        return Estimate(ratio, abs(ratio) * spread, abs(ratio) * max(self.bias, other.bias))


def excess(
    test: Gaussians, fits: Replicates, betas: np.ndarray, floor: float, noise_dimensions: float
) -> Excess | None:
    """The excess over `floor` with so many noise dimensions; for infinitely many, that of each one.

    To first order each noise dimension adds the same, so the one that was simulated stands for them all.
    None if the excess is too small to compute.
    """

    def scaled(rules: np.ndarray, base: float) -> np.ndarray:
        informative = test.error(rules * np.append(np.ones(test.p), 0))
        each = test.error(rules) - informative
        return each if noise_dimensions == np.inf else informative - base + noise_dimensions * each

    centre = np.append(betas.mean(axis=0)[:-1], 0)
    at_centre = float(test.error(centre))
    actual = scaled(betas, at_centre).mean()
    quadratic = SHRINK**2 * scaled(centre + (betas - centre) / SHRINK, at_centre).mean()
    if not min(actual, quadratic) > RESOLUTION * at_centre * (
        1 if noise_dimensions == np.inf else 1 + noise_dimensions
    ):
        return None
    return Excess(fits.n * scaled(betas, floor), fits.bias + 2 * abs(np.log(actual / quadratic)))


def bayes_error(test: Gaussians, noise_dimensions: int, n: int, rng: np.random.Generator) -> Estimate | None:
    """The mean posterior cost of the cheaper decision. `test` has no noise dimension of its own."""
    member = np.repeat(np.arange(len(test.weights)), counts := rng.multinomial(n, test.weights))
    offsets = [
        rng.standard_normal((count, test.p)) @ root.T for count, root in zip(counts, test.roots, strict=True)
    ]
    stretch = test.stretches(member, rng)
    points = test.means[member] + np.concatenate(offsets) * stretch[:, None]
    # The noise dimensions matter only through their squared length.
    length = (test.noise_scales[member] * stretch) ** 2 * 2 * rng.standard_gamma(noise_dimensions / 2, n)
    log_density = np.empty((len(test.weights), n))
    for k, (root, scale) in enumerate(zip(test.roots, test.noise_scales, strict=True)):
        white = solve_triangular(root, (points - test.means[k]).T, lower=True)
        log_volume = np.log(root.diagonal()).sum() + noise_dimensions * np.log(scale)
        shape = test.log_density(k, (white**2).sum(0) + length / scale**2, test.p + noise_dimensions)
        log_density[k] = np.log(test.weights[k]) - log_volume + shape
    density = np.exp(log_density - log_density.max(axis=0))
    positive = density[test.labels > 0].sum(axis=0) / density.sum(axis=0)
    wrong = np.minimum(test.costs[0] * positive, test.costs[1] * (1 - positive))
    if wrong.sum() < LEAST_ERRORS * test.costs.max():
        return None
    # The bias stands for a region so rare that no point fell in it.
    return Estimate(wrong.mean(), wrong.std() / np.sqrt(n), np.array(5 * test.costs.max() / n))
