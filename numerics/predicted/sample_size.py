"""The least n from which the predicted excess error stays at or below a target.

A learning curve need not fall: it may peak where samples stop being separable, or where n is near p. So the
search comes down from large samples, climbs each peak that it steps over, and stops at the first size that
misses the target.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from derivations.errors import Undefined, Unresolved
from derivations.problem import Problem
from numerics.class_sizes import fixed_positives
from numerics.predicted.expected import LARGEST_N, expected

# With more points than this for each predictor a peak is broad, and the search takes long steps.
PAST_THE_PEAKS = 50
LONG_STEP, SHORT_STEP, LEAST_START = 2.0, 1.1, 4000
UPWARD_STEP, NEXT_SIZES = 4, 20
# A size that may be this many times too small is no answer.
WIDEST_RATIO = 3


def _worst_from(n: int, problem: Problem) -> set[int]:
    """Rounding fixed sizes puts teeth on the curve. These are n, and the next sizes rounded furthest."""
    if not problem.population.has_fixed_sizes:
        return {n}
    sizes, prior = np.arange(n, min(n + NEXT_SIZES, LARGEST_N + 1)), float(problem.population.prior)
    rounding = np.round(fixed_positives(sizes, prior) - sizes * prior, 6)
    return {n, int(sizes[rounding.argmin()]), int(sizes[rounding.argmax()])}


def _past_the_last_rise(over: Callable[[int], float], n: int) -> int:
    """A size that meets the target, and where the curve falls or predictions end."""
    while n < LARGEST_N:
        later = min(LARGEST_N, UPWARD_STEP * n)
        if over(n) <= 0 and over(later) <= over(n):
            return n
        n = later
    if over(n) > 0:
        raise Unresolved(f"It takes more than {LARGEST_N:,} points, where predictions stop.")
    return n


def _climbed(over: Callable[[int], float], low: int, top: int, high: int) -> int:
    """The peak between two sizes that lie below `top`, or a size on the way that misses the target."""
    while high - low > 2 and over(top) <= 0:
        trial = (top + (low if top - low > high - top else high)) // 2
        if over(trial) > over(top):
            top, trial = trial, top
        low, high = (trial, high) if trial < top else (low, trial)
    return top


def sample_size(problem: Problem, bayes_error: float) -> tuple[int, float]:
    """That n, and how far off it may be if the curve is anywhere within its margin."""
    target, p = float(problem.target_excess or 0), problem.population.p

    def least_size(margins: int) -> int:
        @cache
        def over(n: int) -> float:
            means = (expected(replace(problem, n=m), bayes_error) for m in _worst_from(n, problem))
            return max(mean.excess + margins * mean.margin for mean in means) - target

        return _least_size(over, p)

    enough, fewest, most = least_size(0), 0, LARGEST_N
    with suppress(Unresolved):
        most = least_size(1)
    if most > WIDEST_RATIO * enough:
        raise Unresolved(
            f"It may be anywhere from {enough:,} to {most:,} points{' or more' * (most == LARGEST_N)}, "
            "since the predicted excess error comes within its margin of the target there."
        )
    with suppress(Unresolved):
        fewest = least_size(-1)
    return enough, max(most - enough, enough - fewest, 0.5)


def _least_size(over: Callable[[int], float], p: float) -> int:
    enough = _past_the_last_rise(over, min(LARGEST_N, int(max(LEAST_START, PAST_THE_PEAKS * p))))
    before = min(LARGEST_N, UPWARD_STEP * enough)
    try:
        while True:
            is_far = enough > max(PAST_THE_PEAKS * p, LEAST_START / 10)
            if over(too_few := int(enough / (LONG_STEP if is_far else SHORT_STEP))) > 0:
                break
            if over(too_few) < over(enough) > over(before):
                # Nothing is known to suffice below `before` until the peak is climbed.
                middle, enough = enough, before
                if over(top := _climbed(over, too_few, middle, before)) > 0:
                    too_few = top
                    break
                enough = middle
            before, enough = enough, too_few
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            enough, too_few = (enough, middle) if over(middle) > 0 else (middle, too_few)
    except Undefined as failure:
        raise Unresolved(
            f"{enough:,} points suffice, and for fewer there is no prediction. {failure}"
        ) from None
    return enough
