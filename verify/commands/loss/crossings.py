"""Where two rules change places along a sweep."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import mpmath
from flint import arb

from derivations.bracket import narrowed
from derivations.scalar import exact
from numerics.precise.balls import to_mpmath
from numerics.precise.result import PREDICTED_DIGITS, Asymptotics
from verify.commands.loss.evaluation import CheckedTheory, solve
from verify.commands.loss.plan import Plan, RuleColumn
from verify.commands.loss.quantity import QuantityEntry
from verify.language.sweeps import Values
from verify.model.options import Options

CROSSING_DIGITS = 10
LEAST_SEARCH_DIGITS = 20
# Each takes some twenty evaluations. Further crossings are given between their neighbouring settings.
MAX_LOCATED = 40

Pair = Sequence[CheckedTheory]


@dataclass(frozen=True)
class Crossover:
    """`first` has the larger value below it, and `second` above. `at` is None where it is only bracketed."""

    first: str
    second: str
    along: str
    beside: Values
    between: tuple[str, str]
    at: str | None = None
    conflict: bool = False


class _Discontinuous(Exception):
    """A regime changes, or the quantity stops existing, between two settings of the sweep."""


def crossings(
    plan: Plan, results: list[list[CheckedTheory]], quantity: QuantityEntry, options: Options
) -> list[Crossover]:
    along, found = plan.along, list[Crossover]()
    if along is None:
        return found
    for line in plan.lines:
        for a, b in combinations(range(len(results)), 2):
            for low, high, sign in _changes_of_order(
                [(results[a][i], results[b][i]) for i in line], quantity
            ):
                first, second = (plan.columns[c] for c in (a, b)[::sign])
                between = str(low[0].setting[along]), str(high[0].setting[along])
                crossing = Crossover(first.label, second.label, along, plan.beside(low[0].setting), between)
                with suppress(_Discontinuous):
                    is_bounded = along != "p" and exact(between[1]).is_finite
                    if is_bounded and not (first.search or second.search) and len(found) < MAX_LOCATED:
                        gap = _Gap((first, second), low[::sign], along, quantity, options.digits)
                        crossing = _located(crossing, gap, options.theory_routes)
                    found.append(crossing)
    return found


def _regimes(theories: Sequence[Asymptotics | None], quantity: QuantityEntry) -> list[str | None]:
    return [theory.are_regime if theory and quantity.has_regimes else None for theory in theories]


def _difference(theories: Sequence[Asymptotics | None], quantity: QuantityEntry) -> arb | None:
    first, second = map(quantity.of, theories)
    if first is None or second is None or not (first.is_finite() and second.is_finite()):
        return None
    return first - second


def _changes_of_order(pairs: Sequence[Pair], quantity: QuantityEntry) -> Iterator[tuple[Pair, Pair, int]]:
    """Neighbours with opposite signs and the same regimes, and the lower one's sign. Ties are passed over."""
    last: tuple[Pair, int] | None = None
    last_regimes: list[str | None] = []
    for pair in pairs:
        theories = [result.theory for result in pair]
        difference, regimes = _difference(theories, quantity), _regimes(theories, quantity)
        if difference is None or regimes != last_regimes:
            last, last_regimes = None, regimes
        if difference is not None and not difference.contains(0):
            sign = 1 if difference > 0 else -1
            if last and last[1] != sign:
                yield last[0], pair, last[1]
            last = pair, sign


class _Gap:
    """The first rule's quantity less the second's, anywhere on a line of the sweep."""

    def __init__(
        self, columns: Sequence[RuleColumn], start: Pair, along: str, quantity: QuantityEntry, digits: int
    ) -> None:
        self.columns, self.row, self.along, self.quantity = columns, start[0].setting, along, quantity
        self.digits = max(digits, LEAST_SEARCH_DIGITS)
        self.latest = [result.theory for result in start]
        self.regimes = _regimes(self.latest, quantity)

    def __call__(self, value: float | str, route: str) -> arb:
        for i, (column, near) in enumerate(zip(self.columns, self.latest, strict=True)):
            problem = column.problem({**self.row, self.along: str(value)})
            outcome = solve(
                problem,
                route,
                self.digits,
                [near] if near else [],
                self.quantity.name == "separability_threshold",
            )
            self.latest[i] = outcome if isinstance(outcome, Asymptotics) else None
        difference = _difference(self.latest, self.quantity)
        if difference is None or _regimes(self.latest, self.quantity) != self.regimes:
            raise _Discontinuous
        return difference


def _located(crossing: Crossover, gap: _Gap, routes: Sequence[str]) -> Crossover:
    """Each other route must see the same change of sign."""
    typed = {mpmath.mpf(float(exact(end))): end for end in crossing.between}
    digits = PREDICTED_DIGITS if gap.quantity.is_predicted else CROSSING_DIGITS
    # The bracket is narrowed until its ends share two digits more than are shown.
    found = narrowed(
        lambda x: to_mpmath(gap(typed.get(x, float(x)), routes[0])), typed, 10.0 ** -(digits + 2)
    )
    ends = list(map(float, found))
    conflict = any(gap(ends[0], route) < 0 or gap(ends[1], route) > 0 for route in routes[1:])
    return replace(crossing, at=_rounded(sum(ends) / 2, digits), conflict=conflict)


def _rounded(value: float, digits: int) -> str:
    """1,230 is not written with an exponent."""
    return f"{float(f'{value:.{digits}g}'):.{CROSSING_DIGITS}g}"
