"""Variance that a sample does not show, since it lacks the rare rows that would cause it.

Each allowance is the squared effect of a few more rows, so it fades against a sandwich as n grows.
"""

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.covariance import TINY
from numerics.inference.design import blocks, measured_leverages
from numerics.inference.linearisation import Linearisation

# The usual marks of an outlying row and of a far one: twice and three times the mean leverage. They suit
# about so many terms; among more, one far value stands out less.
OUTLYING, FAR, USUAL_TERMS = 2.0, 3.0, 7
# As Agresti and Coull add two successes to a proportion.
ADDED_ROWS = 2.0
# The next three were chosen by simulation. A row is also outlying if it has this multiple of the mean
# influence, and is repeated half as often as it can be if it has this share of a direction's variance.
INFLUENTIAL, HALF_SHARE = 8.0, 0.3
# For each factor e by which rows are far, their direction gains so many rows with a typical score.
UNSEEN_ROWS = 18.0
# A row with no curvature keeps this share of the mean, so that a level fitted without loss is not overlooked.
LEAST_CURVATURE = 0.01


def tail_allowance(found: Linearisation, squares: np.ndarray, strength: float) -> np.ndarray:
    """What to add to each row's squared score in a sandwich, so that it serves every contrast alike.

    - A variance that few rows carry is itself uncertain, as Student's t allows for.
    - An outlying row stands for others like it, which the sample missed.
    - Outlying rows may all fit well by luck, so their direction gains rows with a typical score.

    `strength` scales the parts that are there for a heavy tail. A rare level gets none: it has no tail.
    """
    sample, size = found.sample, len(found.hessian)
    # Cook's distance, as a share of one direction's variance.
    influence = squares * found.reach
    influence *= size / max(influence @ sample.repeats, TINY)
    allowance = squares * influence * (ADDED_ROWS / (size + 2))

    leverages, terms = measured_leverages(sample.design, sample.counts)
    reach, leverages = (each * (sample.n / (each @ sample.repeats)) for each in (found.reach, leverages))
    influential = influence * (found.scored_rows / size / INFLUENTIAL)
    outlying = np.maximum(_standing(reach, size) / OUTLYING, influential)
    far = _standing(leverages, terms)
    rows = np.flatnonzero((outlying > 1) | (far > FAR) | (reach > OUTLYING))
    reach, outlying, far, influence = reach[rows], outlying[rows], far[rows], influence[rows]

    repeats = ADDED_ROWS * _log_excess(np.minimum(outlying, far)) * influence / (influence + HALF_SHARE)
    unseen = strength * UNSEEN_ROWS * _log_excess(far / FAR)
    unseen += ADDED_ROWS * np.maximum(1 - OUTLYING / reach, 0)
    # Over the rows that make up one direction, reach·size/n sums to about 1.
    allowance[rows] += unseen * reach * (size / sample.n) * _typical_squares(found, rows)
    allowance[rows] += strength * repeats * squares[rows]
    return allowance


def _standing(ratios: np.ndarray, terms: int) -> np.ndarray:
    """Leverages over their mean, as they would be among the usual number of terms: they vary as χ² does."""
    return 1 + (ratios - 1) * np.sqrt(terms / USUAL_TERMS)


def _log_excess(ratios: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(ratios, 1))


def _typical_squares(found: Linearisation, rows: np.ndarray) -> np.ndarray:
    """The mean squared score, less what such a row would take back by moving the fit."""
    sample, shares = found.sample, found.sample.shares[rows]
    resistance = 1 + shares * (found.curvatures @ sample.repeats) * found.reach[rows]
    return (shares / resistance) ** 2 * ((found.scores**2 / sample.shares) @ sample.repeats)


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
