"""Variance that a sample does not show, since it lacks the rare rows that would cause it.

Each allowance is the squared effect of a few more rows, so it fades against a sandwich as n grows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.covariance import TINY
from numerics.inference.design import blocks, gram, measured_terms, squared_lengths, whitening_of
from numerics.inference.existence import SINGULAR
from numerics.inference.linearisation import Linearisation

# The usual mark of an outlying row: twice the mean leverage.
OUTLYING = 2.0
# As Agresti and Coull add two successes to a proportion.
ADDED_ROWS = 2.0
# The next three were chosen by simulation. A row is far if its reach is so many standard deviations above the
# mean, by the χ² law that normal columns would give it.
FAR = 8.0
# For each factor e of its reach, an outlying row that carries a direction's whole variance is repeated so
# often, and the direction of far rows gains so many with a typical score.
REPEATS, UNSEEN_ROWS = 3.0, 20.0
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
    measured = measured_terms(sample.design)
    reach = _over_mean(found, found.reach)
    tail = reach if measured.all() else _over_mean(found, _reach_in(found, measured))
    allowance = squares * influence * (ADDED_ROWS / (size + 2) + strength * REPEATS * _log_excess(tail))

    far = (tail - 1) / (FAR * np.sqrt(2 / measured.sum()))
    rows = np.flatnonzero((far > 1) | (reach > OUTLYING))
    unseen = strength * UNSEEN_ROWS * _log_excess(far[rows])
    unseen += ADDED_ROWS * np.maximum(1 - OUTLYING / reach[rows], 0)
    # Over the rows that make up one direction, reach·size/n sums to about 1.
    allowance[rows] += unseen * reach[rows] * (size / sample.n) * _typical_squares(found, rows)
    return allowance


def _reach_in(found: Linearisation, chosen: np.ndarray) -> np.ndarray:
    """Each row's reach in a model of the `chosen` terms alone."""
    whitening = np.zeros((chosen.sum(), len(chosen)))
    whitening[:, chosen] = whitening_of(found.hessian[np.ix_(chosen, chosen)])
    return squared_lengths(whitening, found.sample.design.terms)


def _over_mean(found: Linearisation, values: np.ndarray) -> np.ndarray:
    return values * (found.sample.n / (values @ found.sample.repeats))


def _log_excess(ratios: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(ratios, 1))


def _typical_squares(found: Linearisation, rows: np.ndarray) -> np.ndarray:
    """The mean squared score, less what such a row would take back by moving the fit."""
    sample, shares = found.sample, found.sample.shares[rows]
    resistance = 1 + shares * (found.curvatures @ sample.repeats) * found.reach[rows]
    return (shares / resistance) ** 2 * ((found.scores**2 / sample.shares) @ sample.repeats)


def outcome_allowance(loss: Loss, found: Linearisation) -> np.ndarray:
    """For each term, the effect of one outcome with the other label, among the rows that inform the term.

    A penalty gives a level with no events a finite coefficient, and its rows show no variance at all.
    """
    sample, sums = found.sample, np.zeros((2, len(found.hessian)))
    shares = _shares_with_other_label(found)
    least = LEAST_CURVATURE * (found.curvatures @ sample.repeats) / sample.n
    for block in blocks(*sample.design.terms.shape):
        terms = sample.design.terms[:, block]
        pulls = found.inverse @ terms
        information = pulls * pulls * ((found.curvatures[block] + least) * sample.repeats[block])
        effects = _squared_effects(loss, pulls, terms, -found.margin[block], shares[block])
        sums += np.einsum("jn,jn->j", information, effects), information.sum(axis=1)
    return sums[0] / np.maximum(sums[1], TINY)


def _shares_with_other_label(found: Linearisation) -> np.ndarray:
    """What one more outcome would weigh at each row, if it had the other label.

    Under class weights it weighs as the other class's rows do. In a cluster, outcomes come several at a time:
    as many as the design effect, which is 1 for independent rows, and the cluster's size for identical ones.
    """
    sample, together = found.sample, 1.0
    positive, negative = (
        np.average(sample.shares, weights=sample.repeats * (sample.y == y)) for y in (1, -1)
    )
    if sample.clusters is not None:
        totals = np.bincount(sample.clusters, found.scores * sample.repeats)
        together = max(float(totals @ totals) / max(found.scores**2 @ sample.repeats, TINY), 1.0)
    return together * sample.shares * (negative / positive) ** sample.y


class UnseenOutcomes(NamedTuple):
    """For each row, the weight of the other label that it gains: 0 unless its level has only one class.

    The columns of `directions` are equal for rows of one such level, and orthogonal for different ones.
    """

    shares: np.ndarray
    directions: np.ndarray


def unseen_outcomes(plain: Linearisation) -> Iterator[UnseenOutcomes]:
    """The outcome allowance of a fit that jumps, which no Newton step describes: resamples get the outcome.

    A level that lacks a class is a combination of columns that is 0 throughout that class, however it is
    coded. Its leverages sum to 1, but for what the penalty takes, so it gains one outcome.
    """
    sample, terms = plain.sample, plain.sample.design.terms
    indicators = ~measured_terms(sample.design)
    for label in (1, -1):
        own = sample.y == label
        chosen = np.flatnonzero(indicators | [np.ptp(term[own]) == 0 for term in terms])
        sizes, axes = np.linalg.eigh(gram(terms[chosen], own * 1.0))
        if not (absent := axes[:, sizes <= SINGULAR * sizes[-1]]).size:
            continue
        whitening = whitening_of(absent.T @ plain.hessian[np.ix_(chosen, chosen)] @ absent)
        directions = whitening @ absent.T @ terms[chosen]
        leverage = np.square(directions).sum(axis=0) * plain.curvatures
        leverage[own | (leverage < SINGULAR)] = 0
        yield UnseenOutcomes(leverage * _shares_with_other_label(plain), directions)


def _squared_effects(
    loss: Loss, pulls: np.ndarray, terms: np.ndarray, margin: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Of the Newton step that each of these rows would cause, if it were added to the sample."""
    slope, curvature = (shares * loss_values(loss, margin, order) for order in (1, 2))
    reach = np.einsum("jn,jn->n", pulls, terms)
    with np.errstate(invalid="ignore", over="ignore"):  # an exponential loss may overflow so far out
        step = slope / (1 + np.maximum(curvature, 0) * reach)
    return np.square(pulls * np.where(np.isfinite(step), step, 1 / reach))
