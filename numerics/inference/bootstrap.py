"""Fits to resamples of the observations, or of the clusters, in the terms of the sample's design."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Status, fit_many
from numerics.inference.allowances import UnseenOutcomes, unseen_outcomes
from numerics.inference.covariance import TINY
from numerics.inference.existence import PENALISE
from numerics.inference.linearisation import Linearisation
from numerics.inference.refits import Refitter
from numerics.inference.sample import NoInference, Sample

# Leaving out more resamples than this share would leave out the very ones that vary most.
MOST_LEFT_OUT = 0.05
# Keys this near, as a share of the largest, are equal but for rounding.
TIED = 1e-12
BLOCK_VALUES = 2**19


def resampled_fits(loss: Loss, sample: Sample, ridge: float, resamples: int, seed: Any) -> np.ndarray:
    """The pairs bootstrap of R's vcovBS. A resample with no estimate is left out."""
    rng, kept = _generator(seed), list[np.ndarray]()
    for count in _block_sizes(resamples, len(sample.y)):
        weights = _repeats(sample, count, rng) * sample.shares
        fits = fit_many(loss, sample.x.T[None], sample.y[None], ridge, weights)
        kept.append(fits.beta[fits.status == Status.OPTIMAL])
    return _enough(sample, np.vstack(kept), resamples, f"Use the default covariance, or {PENALISE}.")


def reweighted_fits(
    loss: Loss, plain: Linearisation, beta: np.ndarray, ridge: float, resamples: int, seed: Any
) -> np.ndarray:
    """Rubin's bootstrap, with exponential weights. No row drops out, so no resample becomes separable.

    `plain` is the sample in the geometry of least squares.
    """
    sample, keys, rng, found = plain.sample, _row_keys(plain), _generator(seed), list[np.ndarray]()
    if sample.clusters is None:
        rows, repeats = _distinct_rows(sample, keys)
    else:
        rows, repeats = np.arange(len(keys)), sample.repeats
        clusters = np.argsort(_order(np.bincount(sample.clusters, np.cos(keys) * repeats)))[sample.clusters]
    # Without a penalty, a level of one class has been refused.
    unseen = [*unseen_outcomes(plain)] if ridge else []
    copied = np.concatenate([rows, *(rows[each.shares[rows] > 0] for each in unseen)])
    labels = sample.y[copied] * np.where(np.arange(len(copied)) < len(rows), 1, -1)
    refitted = Refitter(loss, sample.x[copied], labels, ridge, beta)
    shape = repeats if repeats.max() > 1 else 1.0  # the same draws, but faster
    for count in _block_sizes(resamples, len(repeats)):
        if sample.clusters is None:
            weights = rng.standard_gamma(shape, (count, len(repeats)))
        else:
            weights = rng.standard_exponential((count, sample.cluster_count))[:, clusters] * repeats
        added = (_added_outcomes(each, rows, repeats, weights) for each in unseen)
        found.append(refitted(np.hstack([weights * sample.shares[rows], *added])))
    fits = np.vstack(found)
    return _enough(sample, fits[~np.isnan(fits[:, 0])], resamples, f"Use logistic loss, or {PENALISE}.")


def _added_outcomes(
    unseen: UnseenOutcomes, rows: np.ndarray, repeats: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """In each resample, each level's share is multiplied by a draw of its own, which is about χ² on 1 df.

    That is the square of the level's noise in `weights`, so it too is the same in any order of the rows.
    """
    here = unseen.shares[rows] > 0
    directions = unseen.directions[:, rows[here]]
    draws = np.square((weights - repeats)[:, here] @ directions.T @ directions) + TINY
    return draws / draws.mean(axis=0) * (unseen.shares[rows] * repeats)[here]


def _generator(seed: Any) -> np.random.Generator:
    seed = seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed
    # Not the seed's own stream: simulated data often come from it, and a resample would copy their labels.
    return np.random.default_rng(np.random.default_rng(seed).integers(2**63, size=2))


def _block_sizes(resamples: int, rows: int) -> Iterator[int]:
    block = max(8, BLOCK_VALUES // rows)
    return (min(block, resamples - start) for start in range(0, resamples, block))


def _enough(sample: Sample, fits: np.ndarray, resamples: int, advice: str) -> np.ndarray:
    if (left_out := resamples - len(fits)) > MOST_LEFT_OUT * resamples:
        raise NoInference(
            f"{left_out} of {resamples} bootstrap resamples have no estimate, as when they are separable or "
            f"have one class. {advice}"
        )
    return sample.design.standardised(fits)


def _repeats(sample: Sample, count: int, rng: np.random.Generator) -> np.ndarray:
    if sample.clusters is None:
        return rng.multinomial(sample.n, sample.repeats / sample.n, count)
    clusters = sample.cluster_count
    return (
        rng.multinomial(clusters, np.full(clusters, 1 / clusters), count)[:, sample.clusters] * sample.repeats
    )


def _row_keys(plain: Linearisation) -> np.ndarray:
    """The order of these keys decides which weights rows and clusters draw.

    They mix a row's margin and leverage under least squares with its weight. So they do not depend on the
    order of rows or columns, on units or reference levels, or on which class is called positive.
    """
    sample, terms = plain.sample, plain.sample.design.terms
    margin = sample.y * (plain.inverse @ (terms @ (sample.y * plain.curvatures * sample.repeats)) @ terms)
    # An irrational multiple, so that the parts do not cancel on a lattice.
    return margin + np.pi * np.sqrt(plain.reach * (plain.curvatures @ sample.repeats)) + np.log(sample.shares)


def _distinct_rows(sample: Sample, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each row, in the order of `keys`, and its repeats, however those were written."""
    mixed, mixture = np.zeros(len(sample.y)), np.random.default_rng(0).random((sample.x.shape[1],)) + 1
    # Column by column: a matrix product may round equal rows differently.
    for j, column in enumerate(sample.x.T):
        mixed += (column - column.min()) * (mixture[j] / np.ptp(column))
    order = np.lexsort((sample.shares, sample.y, mixed))
    ties = np.flatnonzero(np.diff(mixed[order]) == 0)
    before, after, first = order[ties], order[ties + 1], np.ones(len(mixed), dtype=bool)
    same = (sample.y[before] == sample.y[after]) & (sample.shares[before] == sample.shares[after])
    first[ties + 1] = ~(same & (sample.x[before] == sample.x[after]).all(axis=1))
    rows, repeats = order[first], np.add.reduceat(sample.repeats[order], np.flatnonzero(first))
    order = _order(keys[rows])
    return rows[order], repeats[order]


def _order(keys: np.ndarray) -> np.ndarray:
    """Keys that differ only by rounding keep their given order."""
    order = np.argsort(keys)
    ranks = np.empty(len(keys), dtype=int)
    ranks[order] = np.append(0, np.cumsum(np.diff(keys[order]) > TIED * np.abs(keys).max()))
    return np.argsort(ranks, kind="stable")
