"""The simulation route's statistical tests: what is compared with what, and when an alarm counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from numerics.fitting import Status
from numerics.simulation.prediction import Prediction
from numerics.simulation.sandwich_errors import excess
from numerics.simulation.sandwich_experiment import OutOfReach, SandwichExperiment, simulated_bayes_error
from numerics.simulation.sandwich_sample import ErrorRate, Estimate

# Student's t with 63 degrees of freedom passes this once in 2,600 times. The same one of a run's thousand
# comparisons must pass it twice running, and by more than its bias: about once in 10,000 runs at most.
CRITICAL = 3.75
TOO_LARGE = 1.25
# Beyond this relative bias, a mean excess error is not near enough to its limit to be compared with it.
LARGEST_BIAS = 0.2
MISMATCH = "objective"


def finite_numbers(theory: Prediction) -> dict[str, float]:
    return {name: x for name, x in theory.leading.items() if isinstance(x, float) and np.isfinite(x)}


@dataclass(frozen=True)
class Contrast:
    name: str
    measured: Estimate
    theory: float

    def rejects(self, factor: float = 1.0) -> bool:
        allowed = CRITICAL * self.measured.error + self.measured.bias
        return bool(abs(self.measured.value - factor * self.theory) > allowed)


@dataclass(frozen=True)
class Stage:
    """One stage of one test. `weak` says why its acceptance proves too little, and `fault` is a fitter's."""

    comparisons: list[Contrast]
    fits: list[dict[str, Any]] = field(default_factory=list)
    weak: str = ""
    fault: str = ""

    @property
    def alarms(self) -> set[str]:
        return {each.name for each in self.comparisons if each.rejects()} | (
            {MISMATCH} if self.fault else set()
        )


@dataclass(frozen=True)
class StagedTest:
    """`repeated` are the alarms that count. `doubt` says why the test could not tell, if it could not."""

    trials: list[Stage]
    repeated: set[str]
    doubt: str


def in_stages(trial: Callable[[int], Stage], stages: int = 2) -> StagedTest:
    """An alarm, or an acceptance without power, sends the question to a larger, independent sample."""
    trials: list[Stage] = []
    for stage in range(stages):
        try:
            trials.append(last := trial(stage))
        except OutOfReach as reason:
            return StagedTest(trials, set(), str(reason))
        if stage and (repeated := last.alarms & trials[-2].alarms):
            return StagedTest(trials, repeated, "")
        if not last.alarms and not last.weak:
            return StagedTest(trials, set(), "")
    unrepeated = f"one sample raised an alarm on {', '.join(sorted(last.alarms))}, and the other did not"
    return StagedTest(trials, set(), unrepeated if last.alarms else last.weak)


def sandwich_trial(theory: Prediction, experiment: SandwichExperiment, stage: int) -> Stage:
    sample = experiment.sample(stage)
    fit, found = sample.fit, sample.estimates
    fits = [fits_entry(fit.fitter, sample.n, 1, int(fit.status == Status.INACCURATE), fit.note)]
    if fit.status == Status.MISMATCH:
        fault = f"cvxpy's objective is {fit.gap:.2g} away from that of the loss's expression"
        return Stage([], fits, fault=fault)
    if not found:
        return Stage([], fits, weak=f"cvxpy did not reach a minimiser on {sample.n:,} points")
    coefficients = [
        Contrast(f"beta[{j}]", found["beta"][j], value) for j, value in enumerate(theory.leading["beta"])
    ]
    variances = list(_variances(found["V"], theory))
    powerful = any(each.rejects(TOO_LARGE) for each in variances)
    weak = "" if powerful else f"{sample.n:,} points lack the power to reject a V that is 25% too large"
    return Stage([*coefficients, *variances, *_limits(theory, sample.rates)], fits, weak)


def _variances(measured: Estimate, theory: Prediction) -> Iterator[Contrast]:
    """A sample has one noise dimension, last."""
    size = len(leading := theory.leading["V"])
    for i, j in combinations_with_replacement(range(size), 2):
        yield Contrast(f"V[{i}, {j}]", measured[i, j], leading[i, j])
    if "V" in theory.noise_diagonal:
        yield Contrast("noise_diagonal.V", measured[size, size], theory.noise_diagonal["V"])


def _limits(theory: Prediction, found: dict[str, ErrorRate]) -> Iterator[Contrast]:
    """The limiting errors; and, where neither rule is consistent, the ratio of their excesses."""
    numbers = finite_numbers(theory)
    for name in found:
        if name in numbers:
            yield Contrast(name, found[name].limit(), numbers[name])
    if (
        theory.leading.get("are_regime") == "neither"
        and len(found) == 2
        and {"are", "bayes_error"} <= numbers.keys()
    ):
        # As a product, since the loss's excess may be too small to divide by.
        are, measured = numbers["are"], found["lda_limit_error"].minus(numbers["are"], found["limit_error"])
        yield Contrast(
            "lda_limit_error - are*limit_error", measured.limit(), (1 - are) * numbers["bayes_error"]
        )


def excess_trial(theory: Prediction, experiment: SandwichExperiment, stage: int) -> Stage:
    """For a consistent rule: n times its mean excess error, LDA's, and their ratio."""
    numbers, count = finite_numbers(theory), theory.problem.population.noise_dimensions
    fits = experiment.replicates(stage)
    if fits.unusable:
        raise OutOfReach(f"{fits.unusable} samples of {fits.n:,} points had no minimiser")
    own, lda = (
        excess(experiment.test, fits, betas, numbers["limit_error"], count) for betas in (fits.loss, fits.lda)
    )
    if own is None or own.bias > LARGEST_BIAS:
        raise OutOfReach(f"at {fits.n:,} points a sample the mean excess error is not yet near its limit")
    comparisons = []
    if constant := numbers.get("excess_constant") if count != float("inf") else None:
        comparisons.append(Contrast("excess_constant", own.mean(), constant))
    if (
        theory.leading.get("are_regime") == "both"
        and "are" in numbers
        and lda is not None
        and lda.bias <= LARGEST_BIAS
    ):
        comparisons.append(Contrast("are", lda.over(own), numbers["are"]))
        if constant:
            comparisons.append(Contrast("are*excess_constant", lda.mean(), numbers["are"] * constant))
    counts = len(fits.loss)
    return Stage(
        comparisons,
        [fits_entry(fits.fitter, fits.n, counts, fits.inaccurate), fits_entry("lda", fits.n, counts, 0)],
    )


def bayes_trial(theory: Prediction, seed: int, stage: int) -> Stage:
    measured = simulated_bayes_error(theory.problem.population, seed, stage)
    return Stage([Contrast("bayes_error", measured, theory.leading["bayes_error"])])


def fits_entry(fitter: str, n: int, count: int, inaccurate: int, note: str = "") -> dict[str, Any]:
    return {"fitter": fitter, "n": n, "fits": count, "inaccurate": inaccurate} | (
        {"note": note} if note else {}
    )
