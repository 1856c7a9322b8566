"""The score test that no predictor has a slope, which is the same for every loss.

On pure noise a loss that is straight at 0 has slopes of a fixed size, in a direction that chance picks. Its
resamples vary in direction alone, so they take that size for a finding. The score test needs no fit.
"""

import numpy as np

from numerics.inference.covariance import TINY
from numerics.inference.sample import Sample


def doubt_of_size(sample: Sample, slopes: np.ndarray, covariance: np.ndarray) -> float:
    """The least d for which covariance + d·ββ′ gives all slopes a Wald statistic no larger than the score's.

    By Sherman and Morrison, d adds to the statistic's reciprocal.
    """
    wald, terms = slopes @ np.linalg.lstsq(covariance, slopes)[0], sample.design.terms[1:]
    if (score := _score_statistic(sample, terms)) < wald:
        # One far row hides any signal from the plain score, but not from the loss, nor from ranks.
        score = max(score, _score_statistic(sample, np.array([_ranks(term, sample) for term in terms])))
    return max(1 / max(score, TINY) - 1 / max(wald, TINY), 0)


def _score_statistic(sample: Sample, columns: np.ndarray) -> float:
    """Hotelling's T² of the independent units' scores at the constant rule."""
    weights = sample.shares * sample.repeats
    scores = (columns - (columns @ weights)[:, None]) * (sample.shares * (sample.y - sample.y @ weights))
    repeats = sample.repeats
    if sample.clusters is not None:
        scores = np.array([np.bincount(sample.clusters, score * repeats) for score in scores])
        repeats = np.ones(sample.cluster_count)
    total = scores @ repeats
    statistic = total @ np.linalg.lstsq(scores * repeats @ scores.T, total)[0]
    left = 1 - statistic / repeats.sum()
    return float(statistic / left) if left > 0 else np.inf


def _ranks(values: np.ndarray, sample: Sample) -> np.ndarray:
    """Tied values share their middle rank."""
    which = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(which, sample.repeats)
    return (np.cumsum(sizes) - sizes / 2)[which]
