"""Every rule of a plan at every setting, by each route, and what the routes say of one another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derivations.errors import BadLoss, InfiniteMoment, Refusal, Undefined
from derivations.pieces import inner_point
from derivations.problem import Problem
from numerics.precise.limit_theory import limit_theory
from numerics.precise.result import Asymptotics
from numerics.processes import in_parallel
from verify.checks.routes.comparison import ALONE, compare_theories
from verify.commands.loss.best import Optimum
from verify.commands.loss.plan import Plan, RuleColumn
from verify.language.sweeps import Values
from verify.model.finding import NOT_RUN, ROUTES, RouteFinding
from verify.model.options import Options

# Settings in one task. A task starts cold, and reports its progress when it ends.
STRETCH = 250
# Starting the workers costs about as much as this many evaluations.
PARALLEL_FROM = 1000

Solution = Asymptotics | Refusal


@dataclass(frozen=True)
class CheckedTheory:
    """`theory` is the first route's, or None where the rule is refused at this setting."""

    problem: Problem
    setting: Values
    theory: Asymptotics | None
    refusal: Refusal | None = None
    routes: Mapping[str, RouteFinding] = field(default_factory=dict)
    best: Optimum | None = None

    @property
    def regime(self) -> str | None:
        return self.theory.are_regime if self.theory else None

    @property
    def conflicts(self) -> list[str]:
        reasons = (finding.reason for finding in self.routes.values() if finding.status == "disagrees")
        return list(dict.fromkeys(reasons))

    def why_no(self, name: str) -> str:
        return self.theory.reasons.get(name, "") if self.theory else str(self.refusal)


def solve(
    problem: Problem, route: str, digits: int, near: Sequence[Asymptotics] = (), with_threshold: bool = False
) -> Solution:
    """A risk may be infinite or unbounded in only a part of a sweep, so that refusal is a result."""
    try:
        return limit_theory(problem, route, digits, near, with_threshold)
    except (InfiniteMoment, BadLoss) as refusal:
        return refusal


def evaluate(plan: Plan, options: Options, with_threshold: bool) -> list[list[CheckedTheory]]:
    """The results by column, then by row. If every one is refused, so is the whole."""
    posed = [[_posed(column, row) for row in plan.rows] for column in plan.columns]
    outcomes = dict(
        _solve_all(plan, [[each.problem for each in column] for column in posed], options, with_threshold)
    )
    results = [
        [
            each
            if each.refusal
            else _compared(each, {route: outcomes[c, i, route] for route in options.theory_routes})
            for i, each in enumerate(column)
        ]
        for c, column in enumerate(posed)
    ]
    for column in results:
        if column[0].refusal and not any(result.theory or result.conflicts for result in column):
            raise column[0].refusal
    return _simulated(results, options) if "simulation" in options.routes else results


def _posed(column: RuleColumn, row: Values) -> CheckedTheory:
    """A result that has only its problem yet, or the reason why a search found none."""
    try:
        best = column.best(row)
    except Undefined as failure:
        assert column.search is not None
        middle = inner_point(column.search.interval.lower, column.search.interval.upper)
        problem = column.problem(row, {column.search.name: str(middle)})
        return CheckedTheory(problem, row, None, Refusal(str(failure)), dict.fromkeys(ROUTES, NOT_RUN))
    return CheckedTheory(column.problem(row, best.values if best else None), row, None, best=best)


def _solve_all(
    plan: Plan, problems: list[list[Problem]], options: Options, with_threshold: bool
) -> Iterator[tuple[tuple[int, int, str], Solution]]:
    stretches = [
        line[start : start + STRETCH] for line in plan.lines for start in range(0, len(line), STRETCH)
    ]
    tasks = [(c, rows, r) for c in range(len(problems)) for rows in stretches for r in options.theory_routes]
    total, done = sum(len(rows) for _, rows, _ in tasks), 0
    arguments = (
        ([problems[c][i] for i in rows], route, options.digits, with_threshold) for c, rows, route in tasks
    )
    solved = in_parallel(_solve_stretch, arguments, options.jobs if total >= PARALLEL_FROM else 1)
    options.progress("settings", 0, total)
    for outcomes, (c, rows, route) in zip(solved, tasks, strict=True):
        yield from (((c, i, route), outcome) for i, outcome in zip(rows, outcomes, strict=True))
        options.progress("settings", done := done + len(rows), total)


def _solve_stretch(
    problems: Sequence[Problem], route: str, digits: int, with_threshold: bool
) -> list[Solution]:
    """Each setting starts from its neighbours, by the same route: no route sees another's β*."""
    outcomes: list[Solution] = []
    near: list[Asymptotics] = []
    for problem in problems:
        outcomes.append(outcome := solve(problem, route, digits, near, with_threshold))
        if isinstance(outcome, Asymptotics):
            near.append(outcome)
        else:
            near.clear()
    return outcomes


def _compared(posed: CheckedTheory, outcomes: Mapping[str, Solution]) -> CheckedTheory:
    # A route that gave up yields to one that did not.
    first, *others = sorted(outcomes.values(), key=lambda outcome: len(getattr(outcome, "unresolved", ())))
    finding = compare_theories(first, others[0]) if others else ALONE
    routes = dict.fromkeys(ROUTES, NOT_RUN)
    for name, outcome in outcomes.items():
        routes[name] = replace(
            finding, value=outcome.text("are") if isinstance(outcome, Asymptotics) else None
        )
    if isinstance(first, Asymptotics):
        return replace(posed, theory=first, routes=routes)
    return replace(posed, refusal=first, routes=routes)


def _simulated(results: list[list[CheckedTheory]], options: Options) -> list[list[CheckedTheory]]:
    from verify.checks.simulation.route import simulation_routes

    theories = {
        (c, i): r.theory for c, column in enumerate(results) for i, r in enumerate(column) if r.theory
    }
    for (c, i), finding in simulation_routes(theories, options).items():
        results[c][i] = replace(results[c][i], routes={**results[c][i].routes, "simulation": finding})
    return results
