"""The least n from which the predicted excess error stays at or below a target.

A learning curve need not fall: it has a peak where samples stop being separable. So the search comes down
from large samples, and stops at the first size that misses the target.
"""

from dataclasses import replace

import numpy as np

from derivations.errors import Absent, Undefined, Unresolved
from derivations.problem import Problem
from numerics.class_sizes import fixed_positives
from numerics.predicted.expected import LARGEST_N, expected

# With more points than this for each predictor there is no peak, and the search takes long steps.
PAST_THE_PEAKS = 50
LONG_STEP, SHORT_STEP, LEAST_START = 2.0, 1.1, 4000
NEXT_SIZES = 20


def _worst_from(n: int, problem: Problem) -> set[int]:
    """Rounding fixed sizes puts teeth on the curve. These are n, and the next sizes rounded furthest."""
    if not problem.population.has_fixed_sizes:
        return {n}
    sizes, prior = np.arange(n, min(n + NEXT_SIZES, LARGEST_N + 1)), float(problem.population.prior)
    rounding = np.round(fixed_positives(sizes, prior) - sizes * prior, 6)
    return {n, int(sizes[rounding.argmin()]), int(sizes[rounding.argmax()])}


def sample_size(problem: Problem, bayes_error: float, limit_excess: float) -> tuple[int, float]:
    """That n, and how far off it may be if the prediction is off by its margin."""
    target, p = float(problem.target_excess or 0), problem.population.p
    if limit_excess >= target:
        raise Absent(f"No sample is large enough: the excess error tends to {limit_excess:.3g}.")

    def meets(n: int) -> bool:
        return all(
            expected(replace(problem, n=m), bayes_error).excess <= target for m in _worst_from(n, problem)
        )

    enough = min(LARGEST_N, int(max(LEAST_START, PAST_THE_PEAKS * p)))
    while not meets(enough):
        if enough == LARGEST_N:
            raise Unresolved(f"It takes more than {LARGEST_N:,} points, where predictions stop.")
        enough = min(LARGEST_N, 4 * enough)
    try:
        while True:
            is_far = enough > max(PAST_THE_PEAKS * p, LEAST_START / 10)
            if not meets(too_few := int(enough / (LONG_STEP if is_far else SHORT_STEP))):
                break
            enough = too_few
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            enough, too_few = (middle, too_few) if meets(middle) else (enough, middle)
    except Undefined as failure:
        raise Unresolved(
            f"{enough:,} points suffice, and for fewer there is no prediction. {failure}"
        ) from None
    here, later = (expected(replace(problem, n=n), bayes_error) for n in (enough, min(2 * enough, LARGEST_N)))
    # The excess falls by about this much as log n grows by 1, if it falls like 1/n.
    fall = max(2 * (here.excess - later.excess), here.margin / 2)
    return enough, enough * here.margin / fall
