"""A population in few coordinates. A ridge penalty is the same after a rotation, and the intercept takes up a
shift, so directions of one variance that carry no signal are alike, and one coordinate stands for them all.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from derivations.population import Population

# Variances this near are one, and a mean this small beside the largest is 0.
ROUNDING = 1e-10

Scaling = Literal["none", "total", "within"]
"""The variance that each predictor is scaled to make 1 before the penalty applies, if any."""


@dataclass(frozen=True, eq=False)
class Components:
    """Arrays with a row for each component. `factors` are the class weights, over their mean."""

    weights: np.ndarray
    labels: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True, eq=False)
class ReducedPopulation:
    """Coordinate j stands for `copies[j]` alike ones, and the last for the noise dimensions, if any.

    `axes` has their directions among the informative predictors. The origin is midway between the classes.
    The weights of `test` include the costs.
    """

    train: Components
    test: Components
    copies: np.ndarray
    axes: np.ndarray

    @property
    def prior(self) -> float:
        return float(self.train.weights @ (self.train.labels > 0))

    def weights_at(self, priors: np.ndarray) -> np.ndarray:
        """Those of a training sample with each of these shares of positive labels."""
        shares = np.where(self.train.labels > 0, priors[:, None], 1 - priors[:, None])
        return self.train.weights * shares / np.where(self.train.labels > 0, self.prior, 1 - self.prior)


@lru_cache(maxsize=64)
def reduced(population: Population, scaling: Scaling = "none", rotate: bool = True) -> ReducedPopulation:
    """Without `rotate`, the coordinates and the origin stay the population's own."""
    train, test = _in_floats(population), _in_floats(population.test)
    test = replace(test, weights=test.weights * np.where(test.labels > 0, *map(float, population.costs)))
    size = population.dimension
    in_class = [train.weights * (train.labels == y) for y in (1, -1)]
    centres = np.array([share @ train.means / share.sum() for share in in_class])
    own = centres[(train.labels < 0).astype(int)] if scaling == "within" else train.weights @ train.means
    variances = train.weights @ (np.einsum("kii->ki", train.covariances) + (train.means - own) ** 2)
    units = np.ones(size + 1) if scaling == "none" else np.sqrt(variances)
    origin = centres.mean(axis=0) * rotate
    covariances = train.covariances[:, :size, :size] / np.outer(units[:size], units[:size])
    axes, copies = np.eye(size), [1] * size
    if rotate and all(np.allclose(c / c[0, 0], covariances[0] / covariances[0, 0, 0]) for c in covariances):
        axes, copies = _eigenspaces(covariances[0], ((train.means - origin) / units)[:, :size])
    turn = block_diag(axes, 1) / units[:, None]

    def turned(given: Components) -> Components:
        means = (given.means - origin) @ turn
        means[:, np.array([*copies, 2]) > 1] = 0
        return replace(given, means=means, covariances=turn.T @ given.covariances @ turn)

    return ReducedPopulation(
        turned(train), turned(test), np.array([*copies, population.noise_dimensions]), axes
    )


def _in_floats(population: Population) -> Components:
    parts = population.components
    floats = {entry: float(entry) for c in parts for row in c.covariance for entry in set(row)}
    return Components(
        np.array([float(c.weight) for c in parts]),
        np.array([float(c.label) for c in parts]),
        np.array([[*map(float, c.mean), 0] for c in parts]),
        np.array(
            [
                block_diag(
                    [[floats[entry] for entry in row] for row in c.covariance], float(c.noise_variance)
                )
                for c in parts
            ]
        ),
        np.array([float(population.class_weights[c.label < 0] / population.mean_weight) for c in parts]),
    )


def _eigenspaces(covariance: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Of each eigenspace, the directions that the means span, and one more for all the rest."""
    values, vectors = np.linalg.eigh(covariance)
    axes, copies = [], list[int]()
    for space in np.split(vectors, 1 + np.flatnonzero(np.diff(values) > ROUNDING * values[1:]), axis=1):
        _, sizes, turn = np.linalg.svd(means @ space)
        rank = int((sizes > ROUNDING * np.abs(means).max()).sum())
        axes.append(space @ turn[: rank + 1].T)
        copies += [1] * rank + [len(turn) - rank] * (rank < len(turn))
    return np.hstack(axes), copies
