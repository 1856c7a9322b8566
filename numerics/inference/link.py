"""The probability that a decision value stands for: P(y = 1) = ρ′(−f)/(ρ′(f) + ρ′(−f))."""

from functools import lru_cache

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.curvature import is_straight_at_zero

PROBES = np.array([0.1, 0.5, 1, 3, 10])


def has_link(loss: Loss) -> bool:
    """At a kink, one decision value serves a range of probabilities; on a straight piece, the reverse."""
    return not (loss.jumps or is_straight_at_zero(loss))


@lru_cache(maxsize=256)
def has_logit_link(loss: Loss) -> bool:
    """Whether decision values are log odds."""
    right, wrong = loss_values(loss, [PROBES, -PROBES], 1)
    return has_link(loss) and bool(np.allclose(right * np.exp(PROBES), wrong, rtol=1e-9, atol=0))


def probabilities(loss: Loss, decision: np.ndarray) -> np.ndarray:
    """A row (P(y = −1), P(y = 1)) for each value. Past the loss's minimum they are 0 and 1."""
    right, wrong = np.maximum(-loss_values(loss, [np.abs(decision), -np.abs(decision)], 1), 0)
    lesser = right / (right + wrong)
    pairs = np.column_stack([lesser, 1 - lesser])
    return np.where(decision[:, None] > 0, pairs, pairs[:, ::-1])
