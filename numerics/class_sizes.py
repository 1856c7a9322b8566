"""Class sizes that are fixed at n·π."""

from typing import Any

import numpy as np

# A size of exactly k + 1/2 is rounded up, whichever way floating point has erred.
ROUND_UP_FROM = 0.5 + 1e-8


def fixed_positives(n: Any, prior: float) -> Any:
    """The nearest whole number, for one n or an array of them."""
    return np.floor(n * prior + ROUND_UP_FROM)
