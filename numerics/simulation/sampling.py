"""Samples from a population, and the exact error of linear rules on it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import betaln, gammaln, ndtr, stdtr

from derivations.errors import BadPopulation
from numerics.class_sizes import fixed_positives

if TYPE_CHECKING:
    from derivations.population import Population


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A population in floating point, so that a worker needs no SymPy to draw from it.

    Component k has the covariance `roots[k] @ roots[k].T` in the informative dimensions, and the standard
    deviation `noise_scales[k]` in each of the others. `class_weights` and `costs` have the positive class's
    first. `strata` has each component's class if the class sizes are fixed, and is empty if not.
    Where `dfs[k]` is finite the component is Student's: each point's covariance has its own factor ν/χ²_ν.
    """

    weights: np.ndarray
    labels: np.ndarray
    means: np.ndarray
    roots: np.ndarray
    noise_scales: np.ndarray
    p: int
    class_weights: np.ndarray
    costs: np.ndarray
    strata: np.ndarray
    dfs: np.ndarray

    def draw(
        self, n: int, replicates: int, rng: np.random.Generator, compiled: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """`compiled` draws the same numbers faster, once Numba is loaded."""
        member = self._members(rng.random((replicates, n)))
        x = np.empty((replicates, self.p, n))
        if compiled:
            from numerics.fitting.engine.normals import fill_with_normals

            fill_with_normals(rng, x.reshape(-1))
        else:
            rng.standard_normal(out=x)
        if self.has_heavy_tails:
            x *= self.stretches(member, rng)[:, None]
        informative = self.means.shape[1]
        self._spread(x[:, :informative], member)
        for j in np.flatnonzero(self.means.any(axis=0)):
            x[:, j] += self.means[:, j].take(member)
        if self.p > informative and (self.noise_scales != 1).any():
            x[:, informative:] *= self.noise_scales.take(member)[:, None]
        return x, self.labels.take(member)

    @property
    def has_heavy_tails(self) -> bool:
        return bool(np.isfinite(self.dfs).any())

    def stretches(self, member: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The square root of each point's factor ν/χ²_ν, which is 1 in a Gaussian component."""
        dfs, found = self.dfs.take(member), np.ones(member.shape)
        is_heavy = np.isfinite(dfs)
        found[is_heavy] = np.sqrt(dfs[is_heavy] / rng.chisquare(dfs[is_heavy]))
        return found

    def log_density(self, k: int, distance: np.ndarray, dimension: float) -> np.ndarray:
        """Of component k at a squared Mahalanobis distance, but for its volume and the factor (2π)^(−p/2)."""
        if (half := self.dfs[k] / 2) == np.inf:
            return -distance / 2
        height = gammaln(dimension / 2) - betaln(half, dimension / 2) - dimension / 2 * np.log(half)
        return height - (half + dimension / 2) * np.log1p(distance / self.dfs[k])

    def _members(self, chance: np.ndarray) -> np.ndarray:
        """Each point's component, from a uniform number."""
        if not self.strata.size:
            return _chosen(self.weights, chance)
        member, strata = np.empty(chance.shape, dtype=np.intp), self.strata_of(chance.shape[1])
        for stratum in (1, -1):
            own, places = np.flatnonzero(self.strata == stratum), strata == stratum
            member[:, places] = own[_chosen(self.weights[own] / self.weights[own].sum(), chance[:, places])]
        return member

    def strata_of(self, n: int) -> np.ndarray:
        """The class of each of n points; or 0 for all, if the sizes are random.

        The classes take turns, so that the first m points hold m·π₊ positives, to the nearest whole number.
        """
        if not self.strata.size:
            return np.zeros(n, dtype=int)
        positives = fixed_positives(np.arange(n + 1), self.weights[self.strata > 0].sum())
        return np.where(np.diff(positives) > 0, 1, -1)

    def weights_of(self, y: np.ndarray) -> np.ndarray | None:
        """Each point's class weight, unless all are 1."""
        return np.where(y > 0, *self.class_weights) if (self.class_weights != 1).any() else None

    @property
    def stakes(self) -> np.ndarray:
        """Each component's weight times the cost of misclassifying it."""
        return self.weights * np.where(self.labels > 0, *self.costs)

    def _spread(self, standard: np.ndarray, member: np.ndarray) -> None:
        """Gives standard normal points their component's covariance, in place."""
        if (self.roots != self.roots[0]).any():
            for k, root in enumerate(self.roots):
                np.copyto(standard, root @ standard, where=(member == k)[:, None])
        elif not np.array_equal(self.roots[0], np.eye(len(self.roots[0]))):
            standard[:] = self.roots[0] @ standard

    def error(self, beta: np.ndarray) -> np.ndarray:
        """Σ weight·cost·F(−m/σ), for the centre m, the scale σ and the standard law F of each margin."""
        rules = beta.reshape(-1, self.p + 1)
        slope, noise = np.split(rules[:, 1:], [self.means.shape[1]], axis=1)
        noise_length = np.einsum("ij,ij->i", noise, noise)
        total = np.zeros(len(rules))
        for k, weight in enumerate(self.stakes):
            mean = self.labels[k] * (rules[:, 0] + slope @ self.means[k])
            whitened = slope @ self.roots[k]
            variance = np.einsum("ij,ij->i", whitened, whitened) + self.noise_scales[k] ** 2 * noise_length
            # A constant rule has σ = 0: it is always right or always wrong, and the rule 0 tosses a coin.
            with np.errstate(divide="ignore", invalid="ignore"):
                z = np.where(mean == 0, 0.0, -mean / np.sqrt(variance))
            total += weight * (ndtr(z) if self.dfs[k] == np.inf else stdtr(self.dfs[k], z))
        return total.reshape(beta.shape[:-1])


def _chosen(weights: np.ndarray, chance: np.ndarray) -> np.ndarray:
    member = np.zeros(chance.shape, dtype=np.intp)
    for threshold in np.cumsum(weights[:-1]):
        member += chance >= threshold
    return member


@lru_cache(maxsize=64)
def gaussians(population: "Population") -> Gaussians:
    if population.p == float("inf"):
        raise BadPopulation('No sample can be drawn with p = "inf". Give a whole number for p.')
    parts = population.components
    return Gaussians(
        weights=np.array([float(part.weight) for part in parts]),
        labels=np.array([float(part.label) for part in parts]),
        means=np.array([[float(entry) for entry in part.mean] for part in parts]),
        roots=np.array([_root(part.covariance) for part in parts]),
        noise_scales=np.sqrt([float(part.noise_variance) for part in parts]),
        p=int(population.p),
        class_weights=np.array(population.class_weights, dtype=float),
        costs=np.array(population.costs, dtype=float),
        strata=np.array(population.strata * population.has_fixed_sizes, dtype=int),
        dfs=np.array([float(part.df or np.inf) for part in parts]),
    )


def _root(covariance: tuple[tuple, ...]) -> np.ndarray:
    floats = {entry: float(entry) for row in covariance for entry in set(row)}
    return np.linalg.cholesky([[floats[entry] for entry in row] for row in covariance])


def draw(
    population: "Population", n: int, replicates: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """x, of shape (replicates, p, n), and y = ±1, of shape (replicates, n).

    The first m points are a sample of size m, whether the class sizes are random or fixed.
    """
    return gaussians(population).draw(n, replicates, rng)
