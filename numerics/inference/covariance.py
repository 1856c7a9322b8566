"""Covariances of the coefficients, in the terms of the sample's design.

hc0 to hc3, with and without clusters, are those of R's vcovHC and vcovCL. The default, auto, is hc2, or
with clusters a one-step jackknife. It widens each standard error by t/z, with degrees of freedom from the
number of observations, or clusters, that inform that coefficient.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, stdtrit

from numerics.inference.design import BLOCK, blocks
from numerics.inference.linearisation import Linearisation
from numerics.inference.sample import NoInference

# The power of 1 − leverage that divides a score.
LEVERAGE_POWERS = {"auto": 0.5, "hc0": 0.0, "hc1": 0.0, "hc2": 0.5, "hc3": 1.0}
# Nearer to 1, a leverage is 1 but for rounding.
FULL_LEVERAGE = 1 - 1e-8
WIDENED_LEVEL = 0.975
# Degrees of freedom for each informing observation: chosen by simulation, on rare and skewed predictors.
FREEDOM_PER_OBSERVATION = 2.0
# With fewer observations near a corner, the kernel sees little but those that the fit itself put there.
LEAST_NEAR_CORNER = 1.25


def sandwich_covariance(found: Linearisation, kind: str) -> np.ndarray:
    sample, terms, whitening = found.sample, len(found.hessian), found.whitening
    bread = found.whitened_bread()
    covariance, sums, squares = np.zeros((terms, terms)), np.zeros(terms), np.zeros(terms)
    units = _observations if sample.clusters is None else _clusters
    for effects, information, repeats in units(found, whitening, bread, kind):
        covariance += effects @ effects.T
        sums += information @ repeats
        squares += (information * information) @ repeats
    # Satterthwaite's count: n if all inform a coefficient alike, and 1 if one does alone.
    informing = sums**2 / np.maximum(squares, np.finfo(float).tiny)
    if found.sharper is not None and sample.clusters is None:
        _require_observations_near_corner(found, informing)
    if kind != "auto":
        return covariance * _small_sample_factor(found, kind)
    freedom = informing * FREEDOM_PER_OBSERVATION if sample.clusters is None else informing - 1
    widening = stdtrit(np.maximum(freedom, 1), WIDENED_LEVEL) / ndtri(WIDENED_LEVEL)
    return covariance * np.outer(widening, widening)


def _small_sample_factor(found: Linearisation, kind: str) -> float:
    n, terms, clusters = found.sample.n, len(found.hessian), found.sample.clusters
    if kind == "hc1" and n <= terms:
        raise NoInference(f"hc1 needs more observations than the {terms} terms. Choose another covariance.")
    if clusters is None:
        return n / (n - terms) if kind == "hc1" else 1.0
    count = clusters.max() + 1
    return {"hc0": count / (count - 1), "hc1": count / (count - 1) * (n - 1) / max(n - terms, 1)}.get(
        kind, 1.0
    )


Units = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""In blocks with a column for each independent unit: its effect on the coefficients, its part in each one's
information, and how often it is repeated. The effect already allows for the repeats."""


def _observations(found: Linearisation, whitening: np.ndarray, bread: np.ndarray, kind: str) -> Units:
    sample, power = found.sample, LEVERAGE_POWERS[kind]
    inverse, sharper = whitening.T @ whitening, bread @ whitening
    for block in blocks(*sample.design.terms.shape):
        terms, curvatures, repeats = (
            sample.design.terms[:, block],
            found.curvatures[block],
            sample.repeats[block],
        )
        pulls, factor = inverse @ terms, np.sqrt(repeats)
        if power:
            factor /= _slack(found, curvatures * np.einsum("jn,jn->n", pulls, terms)) ** power
        effects = (pulls if found.sharper is None else sharper @ terms) * (factor * found.scores[block])
        if found.drift.any():
            effects += np.outer(sharper @ found.drift, factor * sample.shares[block])
        pulls *= pulls
        pulls *= curvatures
        yield effects, pulls, repeats


def _clusters(found: Linearisation, whitening: np.ndarray, bread: np.ndarray, kind: str) -> Units:
    # With few clusters the square root is too little: its intervals covered 86% of the time with ten.
    sample, power = found.sample, LEVERAGE_POWERS["hc3" if kind == "auto" else kind]
    assert sample.clusters is not None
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
            if kind == "auto":
                total += (total @ axes.mT * gain) @ axes
            else:
                # R applies (I − X·Ĥ⁻¹·X′W)^−power to a cluster's residuals; for squared loss the two agree.
                step = ((curvatures * scores).sum(axis=1, keepdims=True) @ axes.mT * gain / leverage) @ axes
                total += (step @ points.mT) @ (repeats * points)
        yield (
            bread @ total[:, 0].T,
            (curvatures * (points @ whitening) ** 2).sum(axis=1).T,
            np.ones(len(rows)),
        )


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


def _require_observations_near_corner(found: Linearisation, informing: np.ndarray) -> None:
    if (few := np.flatnonzero(informing < LEAST_NEAR_CORNER)).size:
        raise NoInference(
            f"Too few observations lie near the loss's kink to measure the curvature along "
            f"{found.sample.listed(few[few > 0] - 1)}, where the estimate may not even be unique. "
            "Leave out or merge rare columns, or use a smooth loss, such as logistic."
        )
