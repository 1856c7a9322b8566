"""The predicted quantities of one problem, by their names."""

from collections.abc import Callable

from flint import arb

from derivations.errors import Absent, Undefined, Unresolved
from derivations.problem import Problem
from derivations.quantities import QUANTITIES, quantities_in
from numerics.predicted.expected import LEAST_MARGIN, expected
from numerics.predicted.sample_size import sample_size

# An error rate in double precision is good to about this share of itself.
ROUNDING = 1e-12

Predictions = dict[str, tuple[float, float] | Undefined]
"""Each one's value and margin, or why it has none."""


def predictions(problem: Problem, limit: Callable[[str], arb]) -> Predictions:
    """`limit` gives a quantity of the limit theory."""
    found: Predictions = {}
    for name in (name for name in quantities_in(problem.regime) if QUANTITIES[name].is_predicted):
        try:
            found[name] = _predicted(name, problem, limit)
        except Undefined as failure:
            found[name] = failure
    return found


def _predicted(name: str, problem: Problem, limit: Callable[[str], arb]) -> tuple[float, float]:
    least = limit("bayes_error")
    mean = None if name == "sample_size" else expected(problem, float(least))
    excess = mean.excess if mean else float(problem.target_excess or 0)
    if not float(least.rad()) + ROUNDING * float(least) < LEAST_MARGIN * excess:
        raise Unresolved("The excess error is too small to be told from the error of the Bayes error.")
    if mean:
        return mean.error if name == "expected_error" else mean.excess, mean.margin
    # For standardised predictors no limit is derived, and the search finds out for itself.
    if not problem.standardise and (floor := limit("limit_excess")) > excess * (1 + ROUNDING):
        raise Absent(f"No sample is large enough: the excess error tends to {float(floor):.3g}.")
    return sample_size(problem, float(least))
