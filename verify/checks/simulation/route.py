"""The simulation route: fitted samples against a theory's β*, V and excess errors.

It agrees only where cvxpy's coefficients and plug-in sandwich accept the theory and would have rejected
1.25·V. It disagrees only where a second, larger sample repeats an alarm.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from joblib import delayed
from threadpoolctl import threadpool_limits

from derivations.loss import Loss
from numerics.processes import in_parallel
from numerics.simulation.sandwich_experiment import SandwichExperiment, with_noise_dimensions
from verify.checks.simulation.stages import (
    MISMATCH,
    Contrast,
    Prediction,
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

NUMBERS = ("are", "excess_constant", "limit_error", "lda_limit_error", "bayes_error")
# A worker takes seconds to import cvxpy, and an experiment less than one to run.
PARALLEL_FROM = 8
SHOWN_COMPARISONS = 24


def simulation_routes(theories: "Mapping[Key, Asymptotics]", options: Options) -> dict[Key, RouteFinding]:
    """Theories that differ only in their number of noise dimensions share their fits."""
    groups: dict[SandwichExperiment | Key, dict[Key, Prediction]] = {}
    for key, theory in theories.items():
        prediction = _prediction(theory)
        groups.setdefault(_experiment(prediction, options.seed) or key, {})[key] = prediction
    experiments = sum(isinstance(group, SandwichExperiment) for group in groups)
    tasks = (delayed(_judge_all)(list(group.values()), options.seed) for group in groups.values())
    batches = in_parallel(options.jobs if experiments >= PARALLEL_FROM else 1, tasks)
    findings: dict[Key, RouteFinding] = {}
    options.progress("simulation", 0, len(groups))
    for done, (batch, group) in enumerate(zip(batches, groups.values(), strict=True), start=1):
        findings.update(zip(group, batch, strict=True))
        options.progress("simulation", done, len(groups))
    return {key: findings[key] for key in theories}


def _prediction(theory: "Asymptotics") -> Prediction:
    loss = theory.rule if isinstance(theory.rule, Loss) else None
    beta = variance = None
    if loss is None:
        no_sandwich = f"{theory.rule} minimises no loss, so there is no sandwich to compare"
    elif theory.V is None or theory.beta is None:
        no_sandwich = f"there is no sandwich to compare. {theory.reasons.get('V', '')}".rstrip(". ")
    else:
        no_sandwich, beta = "", np.array(theory.beta.tolist(), dtype=float).ravel()
        variance = np.pad(np.array(theory.V.tolist(), dtype=float), (0, 1))
        noise = theory.noise_diagonal if theory.population.noise_dimensions else None
        variance[-1, -1] = float((noise or {}).get("V") or "nan")
    values = {name: float(value) for name in NUMBERS if (value := getattr(theory, name)) is not None}
    numbers = {name: value for name, value in values.items() if np.isfinite(value)}
    regime, consistent = theory.are_regime, bool(theory.consistent)
    return Prediction(
        loss, theory.population, float(theory.ridge), beta, variance, numbers, regime, consistent, no_sandwich
    )


def _experiment(theory: Prediction, seed: int) -> SandwichExperiment | None:
    if theory.loss is None or theory.beta is None:
        return None
    # Rounded, so that the routes' last digits change no sample size.
    near = tuple(
        float(f"{value:.9g}") if abs(value) > 1e-15 * abs(theory.beta).max() else 0.0 for value in theory.beta
    )
    return SandwichExperiment(
        theory.loss, with_noise_dimensions(theory.population, 1), theory.ridge, near, seed
    )


def _judge_all(theories: list[Prediction], seed: int) -> list[RouteFinding]:
    experiment = _experiment(theories[0], seed)
    # Threads would change the order of sums, and so the last digits, with the number of jobs.
    with threadpool_limits(1):
        return [_finding(theory, _outcomes(theory, experiment, seed)) for theory in theories]


def _outcomes(theory: Prediction, experiment: SandwichExperiment | None, seed: int) -> dict[str, StagedTest]:
    outcomes = {}
    if experiment:
        outcomes["sandwich"] = in_stages(partial(sandwich_trial, theory, experiment))
        if theory.consistent and "limit_error" in theory.numbers:
            outcomes["excess error"] = in_stages(partial(excess_trial, theory, experiment))
    if "bayes_error" in theory.numbers:
        outcomes["Bayes error"] = in_stages(partial(bayes_trial, theory, seed))
    return outcomes


def _finding(theory: Prediction, outcomes: dict[str, StagedTest]) -> RouteFinding:
    details = _details(outcomes)
    if alarms := [text for outcome in outcomes.values() for text in _alarms(outcome)]:
        reason = f"A second, larger sample repeated the alarm: {'; '.join(alarms[:4])}."
        return RouteFinding("disagrees", reason=reason, details=details)
    accepted = [name for name, outcome in outcomes.items() if not outcome.doubt and name != "sandwich"]
    also = f" The simulated {' and '.join(accepted)} accept{'s' * (len(accepted) == 1)} the theory." * bool(
        accepted
    )
    if doubt := theory.no_sandwich or outcomes["sandwich"].doubt:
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
