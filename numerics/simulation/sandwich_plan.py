"""How large a sample must be before its plug-in sandwich can be trusted.

A sample cannot say that of itself: where rare points carry G, as under exponential loss, it misses them and
looks precise. So the variance of each point's influence on V̂ is taken on a grid that reaches far into the
tails. The plan only sizes the samples and bounds their error from below; nothing is compared with it.
"""

from dataclasses import dataclass

import numpy as np

from derivations.loss import Loss
from numerics.inference.curvature import KERNEL_REACH, corners, curvature
from numerics.inference.design import Design
from numerics.simulation.points import DrawnPoints
from numerics.simulation.sampling import Gaussians

BATCHES = 64
# The grid, in standard deviations of the margin. The normal density is 1e-196 at its ends.
GRID = np.linspace(-30, 30, 601)
# Student-t tails go on, in steps of a few per cent, well past any point that a sample could hold.
HEAVY_TAIL = np.geomspace(GRID[-1], 1e6, 200)[1:]
# Bandwidths to try, in standard deviations of the narrowest component's margin.
BANDWIDTHS = 0.25 * 0.7 ** np.arange(10)
# The kernel may move a variance by this share, well inside what a comparison allows for bias.
KERNEL_BIAS = 0.007
# An error rate, or V near a corner, is linear in β while the margins move by less than this many deviations.
LINEAR_SHIFT = 0.5


@dataclass(frozen=True)
class SamplePlan:
    """V̂[j, j] from n points has a relative variance of about `roughness[j]`/n, once n is past `least_n`."""

    bandwidth: float
    roughness: np.ndarray
    least_n: float


def plan(loss: Loss, population: Gaussians, ridge: float, beta: np.ndarray) -> SamplePlan | None:
    """`population` has one noise dimension, and `beta` leaves it out. None if floating point cannot say."""
    spread = np.linalg.norm(beta[1:] @ population.roots, axis=1).min()
    if not spread > 0:
        return None
    with np.errstate(all="ignore"):
        try:
            found = _plan(loss, population, ridge, beta, spread)
        except np.linalg.LinAlgError:
            return None
    return found if found and np.isfinite([*found.roughness, found.least_n]).all() else None


def _plan(
    loss: Loss, population: Gaussians, ridge: float, beta: np.ndarray, spread: float
) -> SamplePlan | None:
    for bandwidth in spread * BANDWIDTHS:
        x, member, shares = _grid(population, beta, np.array(corners(loss)), bandwidth)
        design = Design.of(x)
        terms, point, penalty = design.terms, design.standardised(np.append(beta, 0)), design.penalty(ridge)
        y = population.labels[member]
        strata = population.strata[member] if population.strata.size else 0 * member
        grid = DrawnPoints(terms, y, shares, np.where(y > 0, *population.class_weights), strata)
        found, finer = (grid.information(loss, point, penalty, h) for h in (bandwidth, bandwidth / 2))
        back = design.to_original
        variances, truer = (np.diag(back @ each.V @ back.T) for each in (found, finer))
        if (np.abs(variances / truer - 1) < KERNEL_BIAS).all():
            break
    else:
        return None
    margin = y * (point @ terms)
    pull, push = back @ np.linalg.solve(found.H, terms), back @ found.V @ terms
    influence = (back @ np.linalg.solve(found.H, grid.scores(loss, point))) ** 2
    influence -= 2 * grid.weights * curvature(loss, margin, bandwidth) * pull * push
    influence = np.sqrt(shares) * (influence - (influence @ shares)[:, None]) / variances[:, None]
    shift = np.einsum("n,jn,jn->", shares, found.V @ terms, terms) / spread**2
    least_n = BATCHES * shift / LINEAR_SHIFT**2 if corners(loss) else 0.0
    return SamplePlan(float(bandwidth), (influence**2).sum(axis=1), float(least_n))


def _grid(
    population: Gaussians, beta: np.ndarray, breaks: np.ndarray, bandwidth: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted points: a grid along each component's margin, times a few points across it.

    It returns them with their components and their probabilities.
    """
    across = _across(population.p)
    near_breaks = (breaks[:, None] + bandwidth * np.linspace(-KERNEL_REACH, KERNEL_REACH, 98)).ravel()
    xs, members, shares = [], [], []
    for k, label in enumerate(population.labels):
        root = np.diag(np.full(population.p, population.noise_scales[k]))
        root[:-1, :-1] = population.roots[k]
        mean, along = np.append(population.means[k], 0), np.append(beta[1:], 0) @ root
        deviation = np.linalg.norm(along)
        along /= deviation
        extra = (label * near_breaks - beta[0] - beta[1:] @ mean[:-1]) / deviation
        z = _refined(extra[np.abs(extra) < GRID[-1]], bandwidth / deviation)
        width = np.ones_like(z)
        if (df := population.dfs[k]) < np.inf:
            z = np.concatenate([-HEAVY_TAIL[::-1], z, HEAVY_TAIL])
            width = np.sqrt((df + z**2) / (df - 1))
        sideways = (across - np.outer(along, along @ across))[:, None] * width[:, None]
        white = along[:, None, None] * z[:, None] + sideways
        xs.append(mean[:, None] + root @ white.reshape(population.p, -1))
        members.append(np.full(xs[-1].shape[1], k))
        density = np.exp(population.log_density(k, z**2, 1)) * np.gradient(z)
        shares.append(np.repeat(population.weights[k] * density / density.sum(), across.shape[1]))
    return np.hstack(xs), np.concatenate(members), np.concatenate(shares) / across.shape[1]


def _refined(fine: np.ndarray, bandwidth: float) -> np.ndarray:
    """The fine points replace the grid's where they lie, since the trapezoid rule is best on even steps."""
    apart = np.abs(GRID[:, None] - fine).min(axis=1, initial=np.inf) > bandwidth / 2
    return np.union1d(GRID[apart], fine)


def _across(p: int) -> np.ndarray:
    """Points with mean 0 and covariance I, and about the normal's fourth moments."""
    points = np.random.default_rng(0).standard_normal((p, p + 4))
    points = np.linalg.solve(np.linalg.cholesky(points @ points.T / (p + 4)), points)
    return np.hstack([points, -points])
