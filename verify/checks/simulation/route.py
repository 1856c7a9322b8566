"""The simulation route: fitted samples against a theory's β*, V and excess errors.

It agrees only where cvxpy's coefficients and plug-in sandwich accept the theory and would have rejected
1.25·V. It disagrees only where a second, larger sample repeats an alarm.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from derivations.loss import Loss
from numerics.processes import in_parallel
from numerics.simulation.prediction import Prediction
from numerics.simulation.sandwich_experiment import SandwichExperiment
from verify.checks.simulation.growing import growth_trial, prediction_trial
from verify.checks.simulation.stages import (
    MISMATCH,
    Contrast,
    StagedTest,
    bayes_trial,
    excess_trial,
    in_stages,
    sandwich_trial,
)
from verify.model.finding import RouteFinding
from verify.model.options import Options

if TYPE_CHECKING:
    from numerics.precise.result import Asymptotics

Key = TypeVar("Key", bound=Hashable)

# A worker takes seconds to import cvxpy, and an experiment less than one to run.
PARALLEL_FROM = 8
SHOWN_COMPARISONS = 24


def simulation_routes(theories: "Mapping[Key, Asymptotics]", options: Options) -> dict[Key, RouteFinding]:
    """Theories that differ only in their number of noise dimensions share their fits."""
    groups: dict[SandwichExperiment | Key, dict[Key, Prediction]] = {}
    for key, theory in theories.items():
        prediction = Prediction.of(theory)
        groups.setdefault(_experiment(prediction, options.seed) or key, {})[key] = prediction
    experiments = sum(isinstance(group, SandwichExperiment) for group in groups)
    calls = ((list(group.values()), options.seed) for group in groups.values())
    batches = in_parallel(_judge_all, calls, options.jobs if experiments >= PARALLEL_FROM else 1)
    findings: dict[Key, RouteFinding] = {}
    options.progress("simulation", 0, len(groups))
    for done, (batch, group) in enumerate(zip(batches, groups.values(), strict=True), start=1):
        findings.update(zip(group, batch, strict=True))
        options.progress("simulation", done, len(groups))
    return {key: findings[key] for key in theories}


def _why_no_sandwich(theory: Prediction) -> str:
    if not isinstance(theory.problem.rule, Loss):
        return f"{theory.problem.rule} minimises no loss, so there is no sandwich to compare"
    return (
        ""
        if "V" in theory.leading
        else f"there is no sandwich to compare. {theory.reasons['V']}".rstrip(". ")
    )


def _experiment(theory: Prediction, seed: int) -> SandwichExperiment | None:
    if theory.problem.regime or _why_no_sandwich(theory):
        return None
    # Rounded, so that the routes' last digits change no sample size.
    beta, population = theory.leading["beta"], theory.problem.population.with_noise_dimensions(1)
    near = tuple(float(f"{value:.9g}") if abs(value) > 1e-15 * abs(beta).max() else 0.0 for value in beta)
    return SandwichExperiment(replace(theory.problem, population=population), near, seed)


def _judge_all(theories: list[Prediction], seed: int) -> list[RouteFinding]:
    experiment = _experiment(theories[0], seed)
    # Threads would change the order of sums, and so the last digits, with the number of jobs.
    with threadpool_limits(1):
        return [_finding(theory, _outcomes(theory, experiment, seed)) for theory in theories]


def _outcomes(theory: Prediction, experiment: SandwichExperiment | None, seed: int) -> dict[str, StagedTest]:
    if regime := theory.problem.regime:
        name, trial = ("limit", growth_trial) if "kappa" in regime else ("prediction", prediction_trial)
        return {name: in_stages(partial(trial, theory, seed))}
    outcomes = {}
    if experiment:
        outcomes["sandwich"] = in_stages(partial(sandwich_trial, theory, experiment))
        if theory.leading.get("consistent") and "limit_error" in theory.leading:
            outcomes["excess error"] = in_stages(partial(excess_trial, theory, experiment))
    if "bayes_error" in theory.leading:
        outcomes["Bayes error"] = in_stages(partial(bayes_trial, theory, seed))
    return outcomes


def _finding(theory: Prediction, outcomes: dict[str, StagedTest]) -> RouteFinding:
    details = _details(outcomes)
    if alarms := [text for outcome in outcomes.values() for text in _alarms(outcome)]:
        reason = f"A second, larger sample repeated the alarm: {'; '.join(alarms[:4])}."
        return RouteFinding("disagrees", reason=reason, details=details)
    if theory.problem.regime:
        ((name, outcome),) = outcomes.items()
        if outcome.doubt:
            return RouteFinding(
                "inconclusive", reason=f"Simulation cannot tell: {outcome.doubt}.", details=details
            )
        sizes = " and ".join(f"n = {fits['n']:,}, p = {fits['p']:,}" for fits in outcome.trials[-1].fits)
        return RouteFinding("agrees", reason=f"Fits at {sizes} accept the {name}.", details=details)
    accepted = [name for name, outcome in outcomes.items() if not outcome.doubt and name != "sandwich"]
    also = f" The simulated {' and '.join(accepted)} accept{'s' * (len(accepted) == 1)} the theory." * bool(
        accepted
    )
    if doubt := _why_no_sandwich(theory) or outcomes["sandwich"].doubt:
        return RouteFinding("inconclusive", reason=f"Simulation cannot tell: {doubt}.{also}", details=details)
    n = outcomes["sandwich"].trials[-1].fits[0]["n"]
    reason = f"cvxpy's fit to {n:,} points accepts β* and V, and would have rejected 1.25·V.{also}"
    if "excess error" in outcomes and (doubt := outcomes["excess error"].doubt):
        reason += f" The excess error is not settled: {doubt}."
    return RouteFinding("agrees", reason=reason, details=details)


def _alarms(outcome: StagedTest) -> list[str]:
    if not outcome.repeated:
        return []
    last = outcome.trials[-1]
    return [last.fault] * (MISMATCH in outcome.repeated) + [
        f"{each.name} is {each.measured.value:.4g} ± {each.measured.error:.2g}, not {each.theory:.4g}"
        for each in last.comparisons
        if each.name in outcome.repeated
    ]


def _details(outcomes: dict[str, StagedTest]) -> dict[str, Any]:
    samples = [fits for outcome in outcomes.values() for trial in outcome.trials for fits in trial.fits]
    compared = [
        each for outcome in outcomes.values() if outcome.trials for each in outcome.trials[-1].comparisons
    ]
    # Of a large V, the entries furthest from the theory.
    kept = sorted(compared, key=lambda each: (each.name.startswith(("V", "beta")), -_distance(each)))
    shown = {each.name for each in kept[:SHOWN_COMPARISONS]}
    return {
        "fitters": list(dict.fromkeys(fits["fitter"] for fits in samples)),
        "fits": sum(fits["fits"] for fits in samples),
        "inaccurate": sum(fits["inaccurate"] for fits in samples),
        "samples": samples,
        "measured": {each.name: _measurement(each) for each in compared if each.name in shown},
    }


def _distance(comparison: Contrast) -> float:
    return float(abs(comparison.measured.value - comparison.theory) / (comparison.measured.error or np.inf))


def _measurement(comparison: Contrast) -> dict[str, float]:
    """A ratio is given only where the theory is clear of 0."""
    measured, theory = comparison.measured, comparison.theory
    numbers = {"value": measured.value, "se": measured.error, "theory": theory}
    if abs(theory) > measured.error:
        numbers["ratio"] = measured.value / theory
    return {name: float(f"{number:.5g}") for name, number in numbers.items()}
