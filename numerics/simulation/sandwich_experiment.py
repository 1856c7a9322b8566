"""The samples that test one rule on one population, in stages: each is larger and independent of the last.

A sample always has exactly one noise dimension, so one experiment serves every p. Its seed comes from the
run's seed and the problem alone.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from derivations.loss import Loss
from derivations.population import Population
from derivations.problem import Problem
from numerics.simulation.sampling import Gaussians, gaussians
from numerics.simulation.sandwich_errors import Replicates, bayes_error, excess_bias, replicate
from numerics.simulation.sandwich_plan import BATCHES, SamplePlan, plan
from numerics.simulation.sandwich_sample import Estimate, LargeSample, large_sample

GROWTH = 3
# A first sample aims at this relative error in each variance: enough to reject one that is 25% too large.
TARGET_ERROR = 0.022
# With a larger error at the largest n, V̂ is still too skewed for a test.
LARGEST_ERROR = 0.075
LEAST_POINTS = 2**16
# The budgets of a first stage, in numbers drawn: a second for cvxpy's sample, and half for the replicates.
SAMPLE_NUMBERS = 3 * 2**20
REPLICATE_NUMBERS = 12_000_000
MAX_DIMENSION = 24
TARGET_BIAS, LEAST_REPLICATE_POINTS = 0.03, 600
LEAST_REPLICATES, MOST_REPLICATES = 400, 5000
BAYES_POINTS = 2**17


class OutOfReach(Exception):
    """No sample within the budget can tell. The message says why."""


def _generator(seed: int, *problem: object) -> np.random.Generator:
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(repr(problem).encode()).digest())])


def _require_few_dimensions(population: Population) -> None:
    if population.dimension > MAX_DIMENSION:
        raise OutOfReach(
            f"the population has {population.dimension} informative dimensions, "
            f"and samples that are large enough are drawn for at most {MAX_DIMENSION}"
        )


def simulated_bayes_error(population: Population, seed: int, stage: int) -> Estimate:
    _require_few_dimensions(population)
    test = population.test.with_noise_dimensions(0)
    count = population.noise_dimensions if population.has_telling_noise else 0
    if count == float("inf"):
        raise OutOfReach("no point with endless noise dimensions can be drawn")
    rng = _generator(seed, "bayes", stage, test.components, count)
    if found := bayes_error(gaussians(test), int(count), BAYES_POINTS * GROWTH**stage, rng):
        return found
    raise OutOfReach("errors are too rare to count")


@dataclass(frozen=True)
class SandwichExperiment:
    """`near` is roughly β*. It sizes the samples, and no fit starts from it."""

    problem: Problem
    near: tuple[float, ...]
    seed: int

    @property
    def loss(self) -> Loss:
        assert isinstance(self.problem.rule, Loss)
        return self.problem.rule

    @cached_property
    def train(self) -> Gaussians:
        return gaussians(self.problem.population.with_noise_dimensions(1))

    @cached_property
    def test(self) -> Gaussians:
        return gaussians(self.problem.population.test.with_noise_dimensions(1))

    @cached_property
    def plan(self) -> SamplePlan:
        _require_few_dimensions(self.problem.population)
        if found := plan(self.loss, self.train, float(self.problem.ridge), np.array(self.near)):
            return found
        raise OutOfReach("n is not yet large enough: points too rare to be drawn carry H or G")

    @cached_property
    def _drawn(self) -> dict[tuple[str, int], LargeSample | Replicates]:
        return {}

    def sample(self, stage: int) -> LargeSample:
        if not isinstance(found := self._drawn.get(("sample", stage)), LargeSample):
            n, rng = self._sample_size() * GROWTH**stage, self._generator("sample", stage)
            found = large_sample(
                self.loss, self.train, self.test, float(self.problem.ridge), self.plan, n, rng
            )
            self._drawn["sample", stage] = found
        return found

    def replicates(self, stage: int) -> Replicates:
        if not isinstance(found := self._drawn.get(("replicates", stage)), Replicates):
            n, count = (size * 2**stage for size in self._replicate_sizes())
            rng = self._generator("replicates", stage)
            found = replicate(self.problem, self.train, self.plan, n, count, int(rng.integers(2**63)))
            self._drawn["replicates", stage] = found
        return found

    def _generator(self, purpose: str, stage: int) -> np.random.Generator:
        problem = self.loss.expression, self.problem.population.components, float(self.problem.ridge)
        return _generator(self.seed, purpose, stage, *problem)

    def _sample_size(self) -> int:
        roughness, most = self.plan.roughness.max(), SAMPLE_NUMBERS // (self.train.p + 1)
        if (needed := max(roughness / LARGEST_ERROR**2, self.plan.least_n)) > most:
            raise OutOfReach(
                f"n is not yet large enough: the plug-in sandwich needs about {needed:.0e} points, "
                f"and at most {most:,} are drawn"
            )
        wanted = max(roughness / TARGET_ERROR**2, self.plan.least_n, LEAST_POINTS)
        return int(min(wanted, most) / BATCHES) * BATCHES

    def _replicate_sizes(self) -> tuple[int, int]:
        points = REPLICATE_NUMBERS // self.train.p
        n = max(excess_bias(self.plan) / TARGET_BIAS, self.plan.least_n / BATCHES, LEAST_REPLICATE_POINTS)
        # Where the budget is short, three times the bias is a better price than too few replicates.
        n = int(max(min(n, points / LEAST_REPLICATES), n / 3))
        if points // n < LEAST_REPLICATES:
            raise OutOfReach(f"the mean excess error nears its limit only from about {n:.0e} points a sample")
        return n, min(points // n, MOST_REPLICATES)
