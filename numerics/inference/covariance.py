"""Sandwich covariances, in the terms of the sample's design.

hc0 to hc3, with and without clusters, are those of R's vcovHC and vcovCL.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from numerics.inference.design import BLOCK, blocks, gram
from numerics.inference.linearisation import Linearisation
from numerics.inference.sample import NoInference
from numerics.inference.sandwich import sandwich

# The power of 1 − leverage that divides a score.
LEVERAGE_POWERS = {"hc0": 0.0, "hc1": 0.0, "hc2": 0.5, "hc3": 1.0}
# Nearer to 1, a leverage is 1 but for rounding.
FULL_LEVERAGE = 1 - 1e-8
# With fewer observations near a corner, the kernel sees little but those that the fit itself put there.
LEAST_NEAR_CORNER = 1.25
TINY = np.finfo(float).tiny


class ClusterSums(NamedTuple):
    """`informing` counts, for each term, the clusters that inform it."""

    covariance: np.ndarray
    informing: np.ndarray


def sandwich_covariance(found: Linearisation, kind: str) -> np.ndarray:
    power = LEVERAGE_POWERS[kind]
    if found.sample.clusters is not None:
        return cluster_sums(found, power).covariance * _small_sample_factor(found, kind)
    covariance = row_covariance(found, leverage_factors(found, power))
    if found.sharper is not None:
        _require_observations_near_corner(found)
    return covariance * _small_sample_factor(found, kind)


def _small_sample_factor(found: Linearisation, kind: str) -> float:
    n, terms, count = found.sample.n, len(found.hessian), found.sample.cluster_count
    if kind == "hc1" and n <= terms:
        raise NoInference(f"hc1 needs more observations than the {terms} terms. Choose another covariance.")
    if not count:
        return n / (n - terms) if kind == "hc1" else 1.0
    return {"hc0": count / (count - 1), "hc1": count / (count - 1) * (n - 1) / max(n - terms, 1)}.get(
        kind, 1.0
    )


def leverage_factors(found: Linearisation, power: float) -> np.ndarray | float:
    """What multiplies each row's squared score."""
    return 1 / _slack(found, found.curvatures * found.reach) ** (2 * power) if power else 1.0


def row_covariance(
    found: Linearisation, factors: np.ndarray | float, allowance: np.ndarray | float = 0.0
) -> np.ndarray:
    """The sandwich of independent observations, whose squared scores gain the `factors` and `allowance`."""
    sample, terms, bread = found.sample, found.sample.design.terms, found.whitened_bread()
    squares = (factors * found.scores**2 + allowance) * sample.repeats
    if not found.penalty.any():
        return sandwich(bread @ found.whitening, gram(terms, squares))
    # Columns may now be collinear. Whitening them first keeps the bread from magnifying the meat's rounding.
    meat = sum(gram(found.whitening @ terms[:, block], squares[block]) for block in blocks(*terms.shape))
    drift, drifts = found.whitening @ found.drift, factors * sample.shares * sample.repeats
    mixed = np.outer(found.whitening @ (terms @ (drifts * found.scores)), drift)
    return sandwich(bread, meat + mixed + mixed.T + np.outer(drift, drift) * (drifts @ sample.shares))


def cluster_sums(found: Linearisation, power: float, jackknife: bool = False) -> ClusterSums:
    """The one-step `jackknife` corrects a cluster's whole score for its leverage, and R each residual."""
    sample, whitening, bread = found.sample, found.whitening, found.whitened_bread()
    assert sample.clusters is not None
    covariance, sums = np.zeros_like(bread), np.zeros((2, len(bread)))
    for rows in _equal_clusters(sample.clusters, len(whitening)):
        points = np.moveaxis(sample.design.terms[:, rows], 0, 2) @ whitening.T
        repeats = sample.repeats[rows][..., None]
        curvatures = found.curvatures[rows][..., None] * repeats
        scores = points * found.scores[rows][..., None] + sample.shares[rows][..., None] * (
            whitening @ found.drift
        )
        total = (repeats * scores).sum(axis=1, keepdims=True)
        if power:
            _, sizes, axes = np.linalg.svd(points * np.sqrt(curvatures), full_matrices=False)
            leverage = np.maximum(sizes[:, None] ** 2, np.finfo(float).eps)
            gain = _slack(found, leverage) ** -power - 1
            if jackknife:
                total += (total @ axes.mT * gain) @ axes
            else:
                # R applies (I − X·Ĥ⁻¹·X′W)^−power to a cluster's residuals; for squared loss the two agree.
                step = ((curvatures * scores).sum(axis=1, keepdims=True) @ axes.mT * gain / leverage) @ axes
                total += (step @ points.mT) @ (repeats * points)
        effects, information = bread @ total[:, 0].T, (curvatures * (points @ whitening) ** 2).sum(axis=1)
        covariance += effects @ effects.T
        sums += information.sum(axis=0), np.square(information).sum(axis=0)
    return ClusterSums(covariance, _satterthwaite(sums))


def cluster_concentration(found: Linearisation) -> np.ndarray:
    """Ĥ⁻¹, with each of its axes divided by the number of clusters that inform it.

    The axes are those of ΣHᵢ·Ĥ⁻¹·Hᵢ over the clusters' Hessians, which part the directions that few
    clusters inform from the rest, however the columns are mixed.
    """
    sample, whitening = found.sample, found.whitening
    assert sample.clusters is not None
    roots, squares = np.sqrt(found.curvatures * sample.repeats), np.zeros_like(whitening)
    for rows in _equal_clusters(sample.clusters, len(whitening)):
        points = np.moveaxis(sample.design.terms[:, rows] * roots[rows], 0, 2) @ whitening.T
        _, sizes, axes = np.linalg.svd(points, full_matrices=False)
        parts = (axes * sizes[..., None] ** 2).reshape(-1, len(whitening))
        squares += parts.T @ parts
    axes = np.linalg.eigh(squares)[1].T @ whitening
    shares = (np.bincount(sample.clusters, np.square(axis @ sample.design.terms * roots)) for axis in axes)
    informing = _satterthwaite(np.array([(each.sum(), each @ each) for each in shares]).T)
    return axes.T / np.maximum(informing, 1) @ axes


def _satterthwaite(sums: np.ndarray) -> np.ndarray:
    """From Σa and Σa²: the number of units if all inform a coefficient alike, and 1 if one does alone."""
    return sums[0] ** 2 / np.maximum(sums[1], TINY)


def _equal_clusters(clusters: np.ndarray, terms: int) -> Iterator[np.ndarray]:
    """Blocks of clusters of one size: a row of row numbers for each."""
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        chosen = starts[sizes == size]
        for part in np.array_split(chosen, min(len(chosen), 1 + len(chosen) * size * terms // BLOCK)):
            yield order[part[:, None] + np.arange(size)]


def _slack(found: Linearisation, leverage: np.ndarray) -> np.ndarray:
    if leverage.max() > FULL_LEVERAGE:
        sample = found.sample
        unit = "observation" if sample.clusters is None else "cluster"
        raise NoInference(
            f"One {unit} alone determines a coefficient (its leverage is 1), so the data say nothing of that "
            f"coefficient's variance. Leave out or merge the columns that single it out{_suspects(found)}."
        )
    return 1 - leverage


def _suspects(found: Linearisation) -> str:
    """The columns that are constant, among the observations with curvature, outside a single unit."""
    sample, rows = found.sample, found.curvatures > (1 - FULL_LEVERAGE) * found.curvatures.max()
    units = np.flatnonzero(rows) if sample.clusters is None else sample.clusters[rows]
    columns = [j for j, x in enumerate(sample.x[rows].T) if len(np.unique(units[x != np.median(x)])) == 1]
    return f": {sample.listed(columns)}" if columns else ""


def _require_observations_near_corner(found: Linearisation) -> None:
    sample, sums = found.sample, np.zeros((2, len(found.hessian)))
    for block in blocks(*sample.design.terms.shape):
        information = np.square(found.inverse @ sample.design.terms[:, block]) * found.curvatures[block]
        sums += information @ sample.repeats[block], np.square(information) @ sample.repeats[block]
    if (few := np.flatnonzero(_satterthwaite(sums) < LEAST_NEAR_CORNER)).size:
        raise NoInference(
            f"Too few observations lie near the loss's kink to measure the curvature along "
            f"{found.sample.listed(few[few > 0] - 1)}, where the estimate may not even be unique. "
            "Leave out or merge rare columns, or use the default covariance."
        )
