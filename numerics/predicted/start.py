"""Where the deterministic routes start their search under `kappa`. Each then solves its own equations."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from derivations.errors import Unresolved
from derivations.loss import Loss
from derivations.population import Population
from numerics.predicted.polyline import HARD_MARGIN, polyline
from numerics.predicted.reduction import reduced
from numerics.predicted.rules import Batch, solve

# A coefficient this small beside the largest is 0 but for rounding.
ROUNDING = 1e-14


class Start(NamedTuple):
    """`point` is β, log r and log t, as `derivations.proportional` has them."""

    point: tuple[float, ...]
    is_constant: bool


@lru_cache(maxsize=256)
def start(loss: Loss | None, population: Population, ridge: float, kappa: float) -> Start:
    """No loss means the rule of the largest margin."""
    train = reduced(population, rotate=False).train
    # The search divides the loss and the penalty by the mean class weight, which multiplies t by it.
    unit = float(population.mean_weight)
    shares = np.array([[*[0.0] * population.dimension, kappa]])
    batch = Batch(train.weights[None], np.array([ridge / unit]), np.zeros(1), shares)
    rules, variance = (
        solve(polyline(loss) if loss else HARD_MARGIN, train, batch, False),
        train.covariances[0, -1, -1],
    )
    if not (rules.noise[0, 0] > 0 and rules.tau[0, 0] > 0):
        raise Unresolved("No solution of the equations was found; such samples may have no single minimiser.")
    logs = np.log(rules.noise[0, 0] / variance) / 2, np.log(rules.tau[0, 0] / (variance * unit))
    # In a symmetric population the classes then share their integrals.
    beta = np.where(np.abs(rules.beta[0]) > ROUNDING * np.abs(rules.beta[0]).max(), rules.beta[0], 0)
    return Start(tuple(map(float, (*beta[:-1], *logs))), bool(rules.is_constant[0]))
