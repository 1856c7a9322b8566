"""The limit theory that a study is set beside, in floating point and in all p dimensions.

It is only compared with: no sample, fit or simulated error depends on it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derivations.errors import Refusal, Undefined
from derivations.method import BAYES
from derivations.population import Population
from derivations.problem import Problem
from derivations.quantities import QUANTITIES
from numerics.predicted.expected import PredictedMean, expected
from numerics.simulation.sampling import gaussians

if TYPE_CHECKING:
    from numerics.precise.result import Asymptotics

DIGITS = 15


@dataclass(frozen=True)
class Prediction:
    """`leading` has each quantity that exists, without the noise dimensions; `reasons` has the others."""

    problem: Problem
    leading: dict[str, Any]
    noise_diagonal: dict[str, float]
    reasons: Mapping[str, str]

    @classmethod
    def of(cls, limit: "Asymptotics") -> "Prediction":
        leading = {name: _floats(name, getattr(limit, name)) for name in limit.balls}
        noise = {name: float(value) for name, value in limit.noise_diagonal.items()}
        return cls(limit.problem, leading, noise, limit.reasons)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The same, with vectors and matrices in all p dimensions."""
        whole = dict(self.leading)
        count = int(self.problem.population.noise_dimensions) if self.problem.kappa is None else 0
        for name in (name for name in whole if QUANTITIES[name].indices and count):
            whole[name] = np.pad(whole[name], (0, count))
            if name in self.noise_diagonal:
                np.fill_diagonal(whole[name][-count:, -count:], self.noise_diagonal[name])
        return whole

    def mean_excess_error(self, n: int) -> float | None:
        """The predicted mean excess error at n; None where `why_no_mean` has a reason."""
        found = self._expected(n)
        return found.excess if isinstance(found, PredictedMean) else None

    def why_no_mean(self, n: int) -> str:
        return "" if isinstance(found := self._expected(n), PredictedMean) else str(found)

    def _expected(self, n: int) -> PredictedMean | Undefined:
        try:
            least = self.leading.get("bayes_error") or bayes_error(self.problem.population)
            return expected_at(replace(self.problem, n=n), least)
        except Undefined as failure:
            return failure


def expected_at(problem: Problem, least_error: float | None, path: tuple[float, ...] = ()) -> PredictedMean:
    if least_error is None:
        raise Undefined("The Bayes error is not known.")
    return expected(problem, least_error, path)


def _floats(name: str, value: Any) -> Any:
    if indices := QUANTITIES[name].indices:
        array = np.array(value.tolist(), dtype=float)
        return array.ravel() if indices == 1 else array
    return float(value) if QUANTITIES[name].shape == "number" else value


def predict(problem: Problem, route: str = "symbolic", with_threshold: bool = False) -> Prediction:
    from numerics.precise.limit_theory import limit_theory

    try:
        return Prediction.of(limit_theory(problem, route, DIGITS, with_threshold=with_threshold))
    except Refusal as refusal:
        return Prediction(problem, {}, {}, dict.fromkeys(QUANTITIES, str(refusal)))


def bayes_error(population: Population) -> float | None:
    """Of the test population. With one covariance it is the error of Fisher's rule at the true parameters."""
    if population.test.cov_ratio != 1:
        return predict(Problem(BAYES, population.test)).leading.get("bayes_error")
    test = gaussians(population.test)
    slope = np.linalg.solve(test.roots[0] @ test.roots[0].T, test.labels @ test.means)
    intercept = test.labels @ np.log(test.stakes) - slope @ test.means.mean(axis=0)
    return float(test.error(np.pad([intercept, *slope], (0, test.p - len(slope)))))
