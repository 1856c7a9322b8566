"""One large sample, fitted by cvxpy: its coefficients, its plug-in sandwich, and the errors of both.

The errors come from batches. One Newton step from the fit gives each batch its own coefficients, and the
batch's H and G there give its V to first order, so their spread includes what β̂'s error does to V̂.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Fit, Status, fit
from numerics.fitting.lda import fit_lda
from numerics.inference.design import Design
from numerics.inference.sandwich import Information, sandwich
from numerics.simulation.points import DrawnPoints
from numerics.simulation.sampling import Gaussians
from numerics.simulation.sandwich_plan import BATCHES, LINEAR_SHIFT, SamplePlan

# What V̂ may be off by at any n: twice the kernel's bias, and the solver's error.
VARIANCE_BIAS = 0.02
# The solver has converged when n·S′G⁻¹S, its squared distance to go in standard errors, is below this.
CONVERGED = 0.04
# The second-order part of an error rate is a χ² variable: it exceeds this many means once in 100,000 times.
CHI_SQUARE_REACH = 20
ERROR_RATE_ROUNDING = 1e-10


@dataclass(frozen=True)
class Estimate:
    """A measured number or array, its standard error, and a bound on its bias at this sample size."""

    value: np.ndarray
    error: np.ndarray
    bias: np.ndarray

    @classmethod
    def of_mean(cls, values: np.ndarray, bias: Any) -> "Estimate":
        return cls(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values)), bias)

    def __getitem__(self, index: int | tuple[int, int]) -> "Estimate":
        return Estimate(self.value[index], self.error[index], self.bias[index])


@dataclass(frozen=True)
class ErrorRate:
    """The exact error of a fitted rule, and what each batch's own rule adds to it, to first order."""

    value: np.ndarray
    changes: np.ndarray
    bias: np.ndarray

    def limit(self) -> Estimate:
        return Estimate(self.value, _standard_error(self.changes), self.bias)

    def minus(self, factor: float, other: "ErrorRate") -> "ErrorRate":
        """Both rules saw the same batches, so much of their noise cancels."""
        bias = self.bias + abs(factor) * other.bias
        return ErrorRate(self.value - factor * other.value, self.changes - factor * other.changes, bias)


@dataclass(frozen=True)
class LargeSample:
    """`estimates` has beta and V, and `rates` limit_error and lda_limit_error; neither if the fit failed."""

    n: int
    fit: Fit
    estimates: dict[str, Estimate] = field(default_factory=dict)
    rates: dict[str, ErrorRate] = field(default_factory=dict)


def large_sample(
    loss: Loss,
    train: Gaussians,
    test: Gaussians,
    ridge: float,
    plan: SamplePlan,
    n: int,
    rng: np.random.Generator,
) -> LargeSample:
    """`n` is a multiple of BATCHES."""
    x, y = train.draw(n, 1, rng)
    weights = np.where(y[0] > 0, *train.class_weights)
    # A fitter divides the loss by the mean weight.
    fitted = fit(loss, x[0].T, y[0], ridge / weights.mean(), train.weights_of(y[0]), "cvxpy")
    if fitted.status not in (Status.OPTIMAL, Status.INACCURATE):
        return LargeSample(n, fitted)
    try:
        with np.errstate(all="raise", under="ignore"):
            design = Design.of(x[0])
            points = DrawnPoints(design.terms, y[0], np.full(n, 1 / n), weights, train.strata_of(n))
            measured = _measure(loss, design, points, fitted.beta, ridge, plan)
    except (np.linalg.LinAlgError, FloatingPointError):
        measured = None
    if measured is None:
        return LargeSample(n, fitted)
    beta, variance, steps = measured
    lda = fit_lda(x, y, 0, train.class_weights)[0]
    batches = x[0].reshape(train.p, BATCHES, -1).swapaxes(0, 1), y.reshape(BATCHES, -1)
    lda_steps = fit_lda(*batches, 0, train.class_weights) - lda
    errors = {"limit_error": (fitted.beta, steps), "lda_limit_error": (lda, lda_steps)}
    rates = {name: _error_rate(test, *rule) for name, rule in errors.items() if _is_settled(test, *rule)}
    return LargeSample(n, fitted, {"beta": beta, "V": variance}, rates)


def _measure(
    loss: Loss, design: Design, sample: DrawnPoints, fitted: np.ndarray, ridge: float, plan: SamplePlan
) -> tuple[Estimate, Estimate, np.ndarray] | None:
    beta, penalty, back = design.standardised(fitted), design.penalty(ridge), design.to_original
    n, batches = len(sample.y), sample.batches(BATCHES)

    def by_batch(points: np.ndarray) -> tuple[np.ndarray, ...]:
        pairs = zip(batches, points, strict=True)
        found = [batch.information(loss, point, penalty, plan.bandwidth) for batch, point in pairs]
        return tuple(np.array([getattr(each, name) for each in found]) for name in "SHG")

    gradients, hessians, covariances = by_batch(np.tile(beta, (BATCHES, 1)))
    whole = Information(
        gradients.mean(0), hessians.mean(0), covariances.mean(0) + np.cov(gradients.T, ddof=0)
    )
    np.linalg.cholesky(whole.H)
    if not n * whole.S @ np.linalg.solve(whole.G, whole.S) < CONVERGED:
        return None
    bread = np.linalg.inv(whole.H)
    steps = -gradients @ bread
    _, hessians, covariances = by_batch(beta + steps)
    tilt = bread @ hessians @ whole.V
    changes = back @ (bread @ covariances @ bread - tilt - tilt.swapaxes(1, 2)) @ back.T
    variance = sandwich(back, whole.V)
    scale, roughness = np.sqrt(np.diag(variance)), plan.roughness.max() / n
    error = np.maximum(_standard_error(changes), np.diag(scale**2 * np.sqrt(plan.roughness / n)))
    return (
        Estimate(fitted, scale / np.sqrt(n), scale * np.sqrt(CONVERGED / n) + np.abs(fitted) * roughness),
        Estimate(variance, error, (VARIANCE_BIAS + 2 * roughness) * np.outer(scale, scale)),
        steps @ back.T,
    )


def _standard_error(by_batch: np.ndarray) -> np.ndarray:
    return by_batch.std(axis=0, ddof=1) / np.sqrt(BATCHES)


def _is_settled(test: Gaussians, beta: np.ndarray, steps: np.ndarray) -> bool:
    """Whether the batches' rules are so near the sample's that the error is a smooth function of them."""
    informative = slice(1, test.means.shape[1] + 1)
    spread = ((beta[informative] @ test.roots) ** 2).sum(axis=1)
    turn = ((steps[:, informative] @ test.roots) ** 2).sum(axis=2) + np.outer(
        test.noise_scales, steps[:, -1]
    ) ** 2
    shift = (steps[:, 0] + test.means @ steps[:, informative].T) ** 2
    return bool(((turn + shift).mean(axis=1) < LINEAR_SHIFT**2 * spread).all())


def _error_rate(test: Gaussians, beta: np.ndarray, steps: np.ndarray) -> ErrorRate:
    rate, ahead, behind = test.error(beta), test.error(beta + steps), test.error(beta - steps)
    bend = np.abs((ahead + behind) / 2 - rate).mean() / BATCHES
    bias = CHI_SQUARE_REACH * bend + ERROR_RATE_ROUNDING * rate
    return ErrorRate(rate, (ahead - behind) / 2, bias)
