"""Fits to resamples of the observations, or of the clusters, in the terms of the sample's design."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Status, fit_many
from numerics.inference.existence import PENALISE
from numerics.inference.refits import BLOCK_VALUES, Refitter
from numerics.inference.sample import NoInference, Sample

# Leaving out more resamples than this share would leave out the very ones that vary most.
MOST_LEFT_OUT = 0.05


def resampled_fits(loss: Loss, sample: Sample, ridge: float, resamples: int, seed: Any) -> np.ndarray:
    """The pairs bootstrap of R's vcovBS. A resample with no estimate is left out."""
    rng, kept = _generator(seed), list[np.ndarray]()
    for count in _block_sizes(resamples, len(sample.y)):
        weights = _repeats(sample, count, rng) * sample.shares
        fits = fit_many(loss, sample.x.T[None], sample.y[None], ridge, weights)
        kept.append(fits.beta[fits.status == Status.OPTIMAL])
    return _enough(sample, np.vstack(kept), resamples, f"Use the default covariance, or {PENALISE}.")


def reweighted_fits(
    loss: Loss, sample: Sample, beta: np.ndarray, ridge: float, resamples: int, seed: Any
) -> np.ndarray:
    """Rubin's bootstrap, with exponential weights. No row drops out, so no resample becomes separable."""
    rng, found = _generator(seed), list[np.ndarray]()
    rows, repeats = _distinct_rows(sample, beta) if sample.clusters is None else (slice(None), sample.repeats)
    refitted, shares = Refitter(loss, sample.x[rows], sample.y[rows], ridge, beta), sample.shares[rows]
    for count in _block_sizes(resamples, len(repeats)):
        if sample.clusters is None:
            weights = rng.standard_gamma(repeats, (count, len(repeats)))
        else:
            weights = rng.standard_exponential((count, sample.cluster_count))[:, sample.clusters] * repeats
        found.append(refitted(weights * shares))
    fits = np.vstack(found)
    return _enough(sample, fits[~np.isnan(fits[:, 0])], resamples, f"Use logistic loss, or {PENALISE}.")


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


def _distinct_rows(sample: Sample, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each row, and its repeats. Their order decides which weights they draw, so it must not depend
    on the order of the file, on units, on how repeats were written, or on which class is called positive."""
    key, mixture = np.zeros(len(sample.y)), np.random.default_rng(0).random((len(beta) - 1,)) + 1
    for j, column in enumerate(sample.x.T):
        key += (column - column.min()) * (mixture[j] / np.ptp(column))
    side = sample.y * np.sign(sample.design.standardised(beta) @ np.append(1, mixture))
    order = np.lexsort((sample.shares, side, key))
    ties = np.flatnonzero(np.diff(key[order]) == 0)
    before, after, first = order[ties], order[ties + 1], np.ones(len(key), dtype=bool)
    same = (sample.y[before] == sample.y[after]) & (sample.shares[before] == sample.shares[after])
    first[ties + 1] = ~(same & (sample.x[before] == sample.x[after]).all(axis=1))
    return order[first], np.add.reduceat(sample.repeats[order], np.flatnonzero(first))
