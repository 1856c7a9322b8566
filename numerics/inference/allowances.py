"""Variance that a sample does not show, since it lacks the rare rows that would cause it.

Each allowance is the squared effect of a few more rows, so it fades against a sandwich as n grows.
"""

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.fitting.unbounded import far_slopes
from numerics.inference.covariance import TINY, RowSums
from numerics.inference.design import blocks
from numerics.inference.linearisation import Linearisation
from numerics.inference.widening import variances

NORMAL_KURTOSIS = 3.0
# A heavy tail's unseen part counts as this many more of the most influential rows, and a normal tail's as
# this many. Chosen by simulation.
HEAVY_ROWS, NORMAL_ROWS = 2.75, 0.5
# The usual mark of an outlying row: twice the mean leverage.
OUTLYING = 2.0
# A row with no curvature keeps this share of the mean, so that a level fitted without loss is not overlooked.
LEAST_CURVATURE = 0.01


def tail_allowance(loss: Loss, found: Linearisation, sums: RowSums, furthest: float) -> np.ndarray:
    """For each term. It grows with the kurtosis of the term's pulls, or of the margins within the classes.

    Most samples miss the far rows that fix a heavy-tailed column's slope, and then look precise. Under a
    bounded slope, an unseen row is taken to be at most `furthest` times as far wrong as the worst one seen.
    """
    sample, variance = found.sample, variances(sums.covariance)
    positive = (sample.y > 0).astype(np.intp)
    classes = np.array([sample.y < 0, sample.y > 0]) * sample.repeats
    classes *= 1 / classes.sum(axis=1, keepdims=True)
    deviations = found.margin - (classes @ found.margin).take(positive)
    squares = deviations * deviations
    kurtosis = sample.n * ((squares * squares) @ sample.repeats) / max((squares @ sample.repeats) ** 2, TINY)
    heaviness = 1 - NORMAL_KURTOSIS / np.maximum(sums.kurtosis, max(kurtosis, NORMAL_KURTOSIS))
    images, rows = (
        found.margin - 2 * deviations,
        sums.reach > OUTLYING * (sums.reach @ sample.repeats) / sample.n,
    )
    if np.isfinite(far_slopes(loss)).all():
        rows &= images > furthest * found.margin.min()
    mirrored = _worst_mirror_image(loss, found, np.flatnonzero(rows), classes, images)
    # A large effect is damped: the rest of the sample resists it more than its first step shows.
    mirrored = variance * (np.sqrt(1 + 2 * mirrored / variance) - 1)
    return heaviness * mirrored + (NORMAL_ROWS + HEAVY_ROWS * heaviness) * sums.fourth_powers / variance


def _worst_mirror_image(
    loss: Loss, found: Linearisation, outlying: np.ndarray, classes: np.ndarray, margin: np.ndarray
) -> np.ndarray:
    """The largest squared effect of an outlying row, reflected in its class's mean: a tail may reach as far
    the other way. `classes` has the weights of the two means, and `margin` is that of each image."""
    sample, design = found.sample, found.sample.design.terms
    worst, means = np.zeros(len(design)), design @ classes.T
    for rows in (outlying[block] for block in blocks(len(design), len(outlying))):
        terms = 2 * means.take(sample.y[rows] > 0, axis=1) - design.take(rows, axis=1)
        effects = _squared_effects(loss, found.inverse @ terms, terms, margin[rows], sample.shares[rows])
        worst = np.maximum(worst, effects.max(axis=1))
    return worst


def outcome_allowance(loss: Loss, found: Linearisation) -> np.ndarray:
    """For each term, the effect of one row with the other label, among the rows that inform the term.

    A penalty gives a level with no events a finite coefficient, and its rows show no variance at all.
    """
    sample, sums = found.sample, np.zeros((2, len(found.hessian)))
    least = LEAST_CURVATURE * (found.curvatures @ sample.repeats) / sample.n
    for block in blocks(*sample.design.terms.shape):
        terms = sample.design.terms[:, block]
        pulls = found.inverse @ terms
        information = pulls * pulls * ((found.curvatures[block] + least) * sample.repeats[block])
        effects = _squared_effects(loss, pulls, terms, -found.margin[block], sample.shares[block])
        sums += np.einsum("jn,jn->j", information, effects), information.sum(axis=1)
    return sums[0] / np.maximum(sums[1], TINY)


def _squared_effects(
    loss: Loss, pulls: np.ndarray, terms: np.ndarray, margin: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Of the Newton step that each of these rows would cause, if it were added to the sample."""
    slope, curvature = (shares * loss_values(loss, margin, order) for order in (1, 2))
    reach = np.einsum("jn,jn->n", pulls, terms)
    with np.errstate(invalid="ignore", over="ignore"):  # an exponential loss may overflow so far out
        step = slope / (1 + np.maximum(curvature, 0) * reach)
    return np.square(pulls * np.where(np.isfinite(step), step, 1 / reach))
