"""The simulation route where p is not small beside n: under `kappa`, and for a prediction at n."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from derivations.envelope import may_take_largest_margin
from derivations.errors import Undefined
from derivations.loss import Loss
from derivations.problem import Problem
from numerics.fitting import Status
from numerics.fitting.floats import separating_margin
from numerics.predicted.expected import expected
from numerics.predicted.sample_size import sample_size
from numerics.simulation.experiment import Experiment, Learner, Outcome, Task, run_block
from numerics.simulation.prediction import Prediction, bayes_error
from numerics.simulation.sampling import gaussians
from numerics.simulation.sandwich_experiment import OutOfReach
from numerics.simulation.sandwich_sample import Estimate
from verify.checks.simulation.stages import TOO_LARGE, Contrast, Stage, fits_entry

# The smaller sample of the first stage has about this many values, and at least these points and predictors.
FIRST_VALUES, LEAST_N, LEAST_P = 5000, 50, 12
# A fit takes about n·p·min(n, p) steps. A size gets as many replicates as this allows, within limits.
WORK, LEAST_REPLICATES, MOST_REPLICATES = 3e8, 40, 4000
# cvxpy takes seconds for a sample of more values.
AUDITED_VALUES = 30_000
# Two sizes bound the bias at the larger only if the error there is within this share of its limit's excess.
NEAR_LIMIT, LEAST_BIAS = 0.15, 0.02
# A miss of up to this many margins is a poor approximation, and no fault.
FAULTY_MARGINS = 3
SURE_ERRORS = 4


class _Fitted(NamedTuple):
    outcome: Outcome
    entry: dict[str, Any]
    fault: str


def _fitted(problem: Problem, n: int, seed: int, stage: int, is_audited: bool) -> _Fitted:
    population, rule = problem.population, problem.rule
    p, is_loss = int(population.p), isinstance(rule, Loss)
    affordable = WORK * (1 + stage) / (n * p * (min(n, p) + 12))
    if affordable < LEAST_REPLICATES / 10:
        raise OutOfReach(f"samples of {n:,} points in {p:,} dimensions take too long; `simulate` fits them")
    count = int(min(MOST_REPLICATES, max(LEAST_REPLICATES, affordable)))
    learner = Learner.of(rule, [problem.ridge], problem.standardise)
    task = Task(learner, n, is_audited=is_audited and n * p <= AUDITED_VALUES)
    experiment = Experiment(gaussians(population), gaussians(population.test), n, (task,), seed, "engine")
    # Each stage has replicates of its own.
    first = stage * MOST_REPLICATES * 5
    outcome = Outcome.joined([run_block(block)[0] for block in experiment.blocks(first, first + count)])
    if (tally := outcome.tally()).without_rule:
        raise OutOfReach(f"{tally.without_rule} samples of {n:,} points had no minimiser")
    entry = fits_entry("engine" if is_loss else "lda", n, count, tally.inaccurate)
    return _Fitted(outcome, entry | {"p": p, "audited": tally.audited}, tally.conflict)


def growth_trial(theory: Prediction, seed: int, stage: int) -> Stage:
    """Fits at two sizes, one twice the other. Their difference bounds what the larger lacks of the limit."""
    problem, limit = theory.problem, theory.leading
    if "limit_error" not in limit:
        raise OutOfReach(f"there is no limit to compare. {theory.reasons['limit_error']}".rstrip(". "))
    kappa, size = float(problem.kappa or 0), problem.population.dimension
    least_p = math.ceil(max(math.sqrt(FIRST_VALUES * kappa), LEAST_P * size, LEAST_N * kappa)) * (1 + stage)
    smaller, larger = (
        replace(
            problem,
            kappa=None,
            population=problem.population.with_noise_dimensions(p - size),
            n=round(p / kappa),
        )
        for p in (least_p, 2 * least_p)
    )
    least = bayes_error(larger.population) or 0.0
    try:
        drift = abs(expected(larger, least).error - limit["limit_error"])
    except Undefined:
        drift = math.inf
    if not drift < NEAR_LIMIT * (excess := limit["limit_error"] - least):
        # A larger stage may be near enough.
        return Stage([], weak=f"at {larger.n} points the error is not yet near its limit")
    fits = [_fitted(each, int(each.n or 0), seed, stage, each is smaller) for each in (smaller, larger)]
    entries, rough, fine = [each.entry for each in fits], *(_measures(problem, each.outcome) for each in fits)
    if 0 < fine["separable"].mean() < 1:
        return Stage([], entries, f"at {larger.n} points some samples are separable and some are not")
    scale = math.sqrt(limit["noise_energy"] + limit["beta"] @ limit["beta"])
    can = may_take_largest_margin(problem)
    truths = {f"beta[{j}]": (value, scale) for j, value in enumerate(limit["beta"])} | {
        "noise_energy": (limit["noise_energy"], limit["noise_energy"] or scale**2),
        "limit_error": (limit["limit_error"], excess + drift / LEAST_BIAS),
        **({"separable": (float(kappa > limit["separability_threshold"]), 1)} if can else {}),
    }
    found = {}
    for name, (value, unit) in truths.items():
        bias = abs(fine[name].mean() - rough[name].mean()) + LEAST_BIAS * unit
        found[name] = Contrast(name, Estimate.of_mean(fine[name], bias), value)
    is_powerful = found["noise_energy"].rejects(TOO_LARGE) or found["limit_error"].rejects(
        1 + (TOO_LARGE - 1) * excess / limit["limit_error"]
    )
    weak = (
        ""
        if is_powerful
        else f"{larger.n} points lack the power to reject an excess error that is 25% too large"
    )
    return Stage(list(found.values()), entries, weak, fits[0].fault)


def _measures(problem: Problem, outcome: Outcome) -> dict[str, np.ndarray]:
    is_separable, size = outcome.status[:, 0] == Status.SEPARABLE, 1 + problem.population.dimension
    # The fitters scale a separating rule to where the loss ends, and the theory to the margin 1.
    margin = separating_margin(problem.rule) if isinstance(problem.rule, Loss) else 1
    beta = outcome.beta[:, 0] / np.where(is_separable, margin, 1)[:, None]
    return {f"beta[{j}]": beta[:, j] for j in range(size)} | {
        "noise_energy": (beta[:, size:] ** 2).sum(axis=1),
        "limit_error": outcome.error[:, 0],
        "separable": is_separable.astype(float),
    }


def prediction_trial(theory: Prediction, seed: int, stage: int) -> Stage:
    """The mean error at n, or at the sample size that was found."""
    problem, least = theory.problem, theory.leading.get("bayes_error", 0.0)
    name = "sample_size" if problem.n is None else "expected_error"
    if name not in theory.leading:
        raise OutOfReach(f"there is no prediction to compare. {theory.reasons[name]}".rstrip(". "))
    n = round(theory.leading[name] if problem.n is None else float(problem.n))
    predicted, fits = expected(replace(problem, n=n), least), _fitted(problem, n, seed, stage, True)
    measured = Estimate.of_mean(fits.outcome.error[:, 0] - least, FAULTY_MARGINS * predicted.margin)
    within = Contrast(
        "expected_excess", replace(measured, bias=measured.bias / FAULTY_MARGINS), predicted.excess
    )
    found = f"the simulated excess error is {measured.value:.3g} ± {measured.error:.2g}"
    weak = (
        ""
        if within.rejects(1 + 2 * (TOO_LARGE - 1))
        else f"{found}, which is too rough to test the prediction"
    )
    weak = f"{found}, outside the prediction's margin" if within.rejects() else weak
    return Stage([replace(within, measured=measured)], [fits.entry], weak, fits.fault)


def margins_missed(problem: Problem, seed: int) -> float | None:
    """Within how many margins of the prediction the truth lies, at least 1. None if out of reach."""
    if (least := bayes_error(problem.population)) is None:
        return None
    try:
        size = round(float(problem.n or sample_size(problem, least)[0]))
        posed = replace(problem, n=size, target_excess=None)
        predicted, fits = expected(posed, least), _fitted(posed, size, seed, 0, False)
    except (OutOfReach, Undefined):
        return None
    measured = Estimate.of_mean(fits.outcome.error[:, 0] - least, 0)
    miss = abs(measured.value - predicted.excess) + SURE_ERRORS * measured.error
    return max(1.0, float(miss) / predicted.margin)
