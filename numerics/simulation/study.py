"""`simulate`: a Monte Carlo study of rules on shared samples, beside its limit theory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, product
from numbers import Integral
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.exclusion import exclusive
from derivations.interval import in_range
from derivations.loss import Loss
from derivations.population import Population
from derivations.problem import Problem
from derivations.rule import Rule, read_rule
from numerics.fitting import Status
from numerics.fitting.fitters import require_fitter
from numerics.simulation.experiment import Experiment, Learner, Task
from numerics.simulation.moments import Moments
from numerics.simulation.prediction import bayes_error, predict
from numerics.simulation.results import Difference, Result, Study
from numerics.simulation.sampling import gaussians
from numerics.simulation.streaming import Sums, stream

MAX_RULES = 200
# Each result keeps a few (p + 1)-square matrices; this many entries in all is about 1 GB.
MAX_COVARIANCE_ENTRIES = 10**7


class Conflict(RuntimeError):
    """The fitters disagree, which is a fault of ours. `study` holds the numbers that cannot be trusted."""

    def __init__(self, study: Study) -> None:
        super().__init__(study.conflict)
        self.study = study


@exclusive
def simulate(
    loss: Rule | str | Iterable[Rule | str],
    population: Population | Iterable[Population],
    n: int | Iterable[int],
    replicates: int = 1000,
    *,
    ridge: Any = 0,
    seed: int = 0,
    jobs: int = -1,
    fitter: str = "engine",
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **design: Any,
) -> Study:
    """A Monte Carlo study of rules on shared samples, beside their limit theory.

    The numbers depend on `seed`, and not on `jobs`, on a `scheduler` or on an interruption, from which the
    same call resumes.

    Parameters
    ----------
    loss, population, n, ridge
        Each is one value or several. Smaller samples are the first points of the largest.
    replicates, seed : int
    jobs : int
        Processes; -1 is every core.
    fitter : {"engine", "cvxpy"}
    scheduler : str, optional
        The address of a Dask cluster.
    progress : callable, optional
        Called with the replicates that are done, and their total.
    weight_pos, weight_neg, cost_pos, cost_neg, sampling : optional
        As in `Population.with_design`, for every population.

    Examples
    --------
    >>> study = simulate(["lda", "hinge"], Population.canonical(2), n=100, replicates=200)
    >>> [round(result.mean_error, 2) for result in study]
    [0.16, 0.16]
    """
    rules = [read_rule(each).require_values() for each in _several(loss)]
    populations, ridges = _several(population), [in_range("ridge", each) for each in _several(ridge)]
    sizes = list(dict.fromkeys(_whole("n", each, 1) for each in _several(n)))
    replicates, seed = _whole("replicates", replicates, 2), _whole("seed", seed, 0)
    _check(rules, populations, sizes, ridges, jobs, fitter)
    populations = [each.with_design(**design) for each in populations]
    learners = [Learner.of(rule, ridges) for rule in rules]
    tasks = tuple(Task(learner, size) for size in sizes for learner in learners)
    experiments = [
        Experiment(gaussians(each), gaussians(each.test), max(sizes), tasks, seed, fitter)
        for each in populations
    ]
    # The theory comes first, so that nothing slow stands between the last block and the results.
    limits = [[_limits(rules, each, penalty) for penalty in ridges] for each in populations]
    sums = iter(stream(experiments, replicates, jobs, scheduler, progress))
    results: list[Result] = []
    differences: list[Difference] = []
    for by_penalty in limits:
        by_size = {size: next(sums) for size in sizes}
        for (place, by_rule), (size, at_size) in product(enumerate(by_penalty), by_size.items()):
            columns = zip(_columns(learners, place), by_rule, strict=True)
            row = {column: _result(limit, size, at_size, column) for column, limit in columns}
            results += row.values()
            differences += (_difference(row, at_size.errors, j, i) for i, j in combinations(row, 2))
    study = Study(tuple(results), tuple(differences))
    if study.conflict:
        raise Conflict(study)
    return study


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _whole(name: str, value: Any, least: int) -> int:
    if (
        not (isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()))
        or int(value) < least
    ):
        raise Refusal(f"{name} must be a whole number, at least {least}; not {value!r}.")
    return int(value)


def _check(
    rules: list[Rule], populations: list[Any], sizes: list[int], ridges: list[Any], jobs: int, fitter: str
) -> None:
    if not (rules and populations and sizes and ridges):
        raise Refusal("A study needs at least one loss or method, one population, one n and one ridge.")
    if not all(isinstance(each, Population) for each in populations):
        raise Refusal("A study needs a Population, such as Population.canonical(delta=2).")
    require_fitter(fitter)
    if jobs != -1:
        _whole("jobs", jobs, 1)
    if any(ridges) and not any(isinstance(rule, Loss) for rule in rules):
        raise Refusal("A ridge penalty applies to losses, and this study has none. To shrink LDA, use wlda.")
    if len(rules) * len(ridges) > MAX_RULES:
        raise Refusal(f"A study compares at most {MAX_RULES} pairs of rule and ridge. Split it in parts.")
    entries = (
        len(rules) * len(ridges) * len(sizes) * sum((gaussians(each).p + 1) ** 2 for each in populations)
    )
    if entries > MAX_COVARIANCE_ENTRIES:
        raise Refusal(
            f"The study's covariance matrices would have {entries:,} entries; the limit is "
            f"{MAX_COVARIANCE_ENTRIES:,}. Use a smaller p, or split the sweep in parts."
        )


def _columns(learners: list[Learner], place: int) -> Iterator[int]:
    """Where each learner stands in a `Sums`, at one place of the sweep of penalties."""
    start = 0
    for learner in learners:
        yield start + min(place, len(learner.path) - 1)
        start += len(learner.path)


def _limits(rules: list[Rule], population: Population, ridge: sympy.Expr) -> list[dict[str, Any]]:
    """The fields of each rule's result that need no sample."""
    shared = {"population": population, "ridge": float(ridge), "bayes_error": bayes_error(population)}
    return [
        {
            "rule": rule,
            "theory": predict(Problem(rule, population, ridge * int(isinstance(rule, Loss)))),
            **shared,
        }
        for rule in rules
    ]


def _result(limit: dict[str, Any], n: int, sums: Sums, column: int) -> Result:
    beta = sums.betas[column]
    if beta.count < 2:
        cause = Status.UNBOUNDED if any(tally.unbounded for tally in sums.tallies) else Status.FAILED
        raise Refusal(f"At n = {n}, fewer than two samples gave every rule a fit. {cause.explanation}")
    return Result(
        **limit,
        n=n,
        replicates=beta.count,
        mean_beta=beta.mean,
        mean_beta_se=beta.mean_se,
        covariance=n * beta.covariance,
        covariance_se=n * beta.covariance_se,
        mean_error=float(sums.errors.mean[column]),
        mean_error_se=float(sums.errors.mean_se[column]),
        tally=sums.tallies[column],
    )


def _difference(row: dict[int, Result], errors: Moments, i: int, j: int) -> Difference:
    first, second = row[i], row[j]
    ratio = ratio_se = None
    if first.mean_excess_error and second.mean_excess_error is not None:
        ratio = second.mean_excess_error / first.mean_excess_error
        ratio_se = errors.contrast_se(j, i, ratio) / abs(first.mean_excess_error)
    return Difference(
        first, second, first.mean_error - second.mean_error, errors.contrast_se(i, j), ratio, ratio_se
    )
