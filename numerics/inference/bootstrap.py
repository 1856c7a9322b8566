"""The pairs bootstrap of R's vcovBS: the covariance of fits to resampled observations, or clusters."""

from typing import Any

import numpy as np

from derivations.loss import Loss
from numerics.fitting import Status, fit_many
from numerics.inference.existence import PENALISE
from numerics.inference.sample import NoInference, Sample

BLOCK_WEIGHTS = 2**20
# Leaving out more resamples than this share would leave out the very ones that vary most.
MOST_LEFT_OUT = 0.05


def bootstrap_covariance(
    loss: Loss, sample: Sample, ridge: float, resamples: int, seed: Any
) -> tuple[np.ndarray, int]:
    """The covariance in the terms of the sample's design, and the number of resamples with no estimate."""
    # Not the seed's own stream: simulated data often come from it, and a resample would copy their labels.
    rng = np.random.default_rng(np.random.default_rng(seed).integers(2**63, size=2))
    block, kept = max(1, BLOCK_WEIGHTS // len(sample.y)), list[np.ndarray]()
    for start in range(0, resamples, block):
        weights = _repeats(sample, min(block, resamples - start), rng) * sample.shares
        fits = fit_many(loss, sample.x.T[None], sample.y[None], ridge, weights)
        kept.extend(map(sample.design.standardised, fits.beta[fits.status == Status.OPTIMAL]))
    if (left_out := resamples - len(kept)) > MOST_LEFT_OUT * resamples:
        raise NoInference(
            f"{left_out} of {resamples} bootstrap resamples are separable or have one class, so they have no "
            f"estimate. Use the default covariance, or {PENALISE}."
        )
    return np.cov(np.transpose(kept)), left_out


def _repeats(sample: Sample, count: int, rng: np.random.Generator) -> np.ndarray:
    if sample.clusters is None:
        return rng.multinomial(sample.n, sample.repeats / sample.n, count)
    clusters = sample.clusters.max() + 1
    return (
        rng.multinomial(clusters, np.full(clusters, 1 / clusters), count)[:, sample.clusters] * sample.repeats
    )
