"""A search along Newton's step, which may lengthen it as well as shorten it."""

import math

from numerics.compiling import kernel
from numerics.fitting.engine.linear import (
    add_multiple,
    dot,
    multiple,
)
from numerics.fitting.engine.objective import ROUNDING, Objective, sweep
from numerics.fitting.engine.records import Work

# A line search ends where the slope has fallen to this share of its first value.
FLATTENED = 0.5
MAX_TRIALS = 60
# A step that is too short grows by this factor.
GROWTH = 3.0
# A trial keeps this share of the bracket from its ends; a first step may be far too long, and is cut deeper.
LEAST_SHARE, DEEPEST_CUT = 0.1, 1e-3


@kernel
def line_search(
    objective: Objective, work: Work, start: float, start_slope: float, fraction: float
) -> tuple[float, float, float]:
    """Move along the step to near the line's minimum. Returns the fraction taken, and that point's sweep."""
    terms = objective.sample.terms
    low, low_slope, high, high_slope = 0.0, start_slope, math.inf, math.inf
    for trial in range(MAX_TRIALS + 1):
        add_multiple(work.trial, work.beta, fraction, work.step, terms)
        value, least = sweep(objective, work, work.trial)
        slope = dot(work.gradient, work.step, terms)
        lower = value <= start + 10 * ROUNDING * abs(start) or slope <= 0
        separated = objective.stop_if_separated and least > 0
        if (lower and abs(slope) <= -FLATTENED * start_slope) or separated or trial == MAX_TRIALS:
            break
        if slope < 0:
            low, low_slope = fraction, slope
        else:
            high, high_slope = fraction, slope
        share = low_slope / (low_slope - high_slope)
        if low == 0:  # where the tangents meet, which is right for a sharp bend
            share = min(share, (value - start - fraction * slope) / (fraction * (start_slope - slope)))
        share = _safeguarded(share, DEEPEST_CUT if low == 0 else LEAST_SHARE)
        fraction = GROWTH * low if high == math.inf else low + share * (high - low)
        if trial == MAX_TRIALS - 1:
            fraction = low
    multiple(work.beta, 1.0, work.trial, terms)
    return fraction, value, least


@kernel
def _safeguarded(share: float, least: float) -> float:
    """An overflow in the loss leaves no estimate, and then the bracket shrinks by the usual least share."""
    return min(max(share, least), 1 - LEAST_SHARE) if share > 0 else LEAST_SHARE
