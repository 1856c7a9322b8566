"""A study's samples as they might as well have been. A verdict that turns on the difference is not given."""

import numpy as np

from numerics.fitting import Status
from numerics.simulation.experiment import Outcome
from numerics.simulation.sampling import Gaussians

# Well above the error that a fitter leaves in a rule, relative to its size.
FITTING_ERROR = 1e-7
# Samples of a kind that is expected so often are all but sure to be among the replicates.
SURELY_DRAWN = 10


def disturbed(outcome: Outcome, train: Gaussians, n: int, seed: int) -> Outcome:
    """Each fit is off by its own small error, so that equal rules are seen to differ only by such errors.

    A sample with one class is rare, but it may carry most of a tiny mean error. If none was drawn, the first
    replicate stands in for them.
    """
    rng = np.random.default_rng(seed)

    def noise(like: np.ndarray) -> np.ndarray:
        return FITTING_ERROR * rng.choice([-1, 1], like.shape) * rng.uniform(1, 2, like.shape)

    error = outcome.error * (1 + noise(outcome.error))
    expected = len(error) * sum(train.weights[train.labels == label].sum() ** n for label in (1, -1))
    if expected < SURELY_DRAWN and not train.strata.size and not (outcome.status == Status.ONE_CLASS).any():
        error[0] += expected * train.costs.max()
    size = np.abs(outcome.beta).max(axis=-1, keepdims=True, initial=0)
    return outcome._replace(error=error, beta=outcome.beta + size * noise(outcome.beta))
