"""The limit theory that a study is set beside, in floating point and in all p dimensions.

It is only compared with: no sample, fit or simulated error depends on it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.method import Method
from derivations.population import Population
from numerics.simulation.sampling import gaussians

DIGITS = 15
MATRICES = ("H", "G", "V")
QUANTITIES = ("beta", *MATRICES, "are", "excess_constant", "limit_error", "limit_excess")


@dataclass(frozen=True)
class Theory:
    """`values` has each of `QUANTITIES` that exists, and `reasons` says why each of the others does not."""

    values: dict[str, Any]
    reasons: dict[str, str]

    def mean_excess_error(self, n: int) -> float | None:
        """excess_constant/n for a consistent rule, and the limiting excess for any other."""
        if "excess_constant" in self.values:
            return self.values["excess_constant"] / n
        # An excess of 0 is a consistent rule whose constant is not derived.
        return self.values.get("limit_excess") or None


def theory(rule: Loss | Method, population: Population, ridge: sympy.Expr, route: str = "symbolic") -> Theory:
    from numerics import asymptotics

    try:
        limit = asymptotics(rule, population, route=route, digits=DIGITS, ridge=ridge)
    except Refusal as refusal:
        return Theory({}, dict.fromkeys(QUANTITIES, str(refusal)))
    found = {name: getattr(limit, name) for name in QUANTITIES}
    if not limit.consistent:
        found["excess_constant"] = None
    noise = int(population.noise_dimensions)
    values = {name: _floats(name, value, noise, limit) for name, value in found.items() if value is not None}
    missing = [name for name in QUANTITIES if name not in values]
    return Theory(values, {name: limit.reasons.get(name, "The rule is not consistent.") for name in missing})


def _floats(name: str, value: Any, noise: int, limit: Any) -> Any:
    if name == "beta":
        return np.pad([float(entry) for entry in value], (0, noise))
    if name not in MATRICES:
        return float(value)
    matrix = np.pad(np.array(value.tolist(), dtype=float), (0, noise))
    if noise:
        np.fill_diagonal(matrix[-noise:, -noise:], float(limit.noise_diagonal[name]))
    return matrix


def bayes_error(population: Population) -> float | None:
    """Of the test population. With one covariance it is the error of Fisher's rule at the true parameters."""
    if population.test.cov_ratio != 1:
        from numerics import asymptotics

        try:
            found = asymptotics(Method("bayes"), population.test, digits=DIGITS).bayes_error
        except Refusal:
            return None
        return None if found is None else float(found)
    test = gaussians(population.test)
    slope = np.linalg.solve(test.roots[0] @ test.roots[0].T, test.labels @ test.means)
    intercept = test.labels @ np.log(test.weights) - slope @ test.means.mean(axis=0)
    return float(test.error(np.pad([intercept, *slope], (0, test.p - len(slope)))))
