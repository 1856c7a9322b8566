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
from numerics.inference.sample import Sample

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
# Chosen likewise: how fast the unseen rows grow with a row's weight beyond its class's mean.
HEAVY_ROWS = 2.0
# A row with no curvature keeps this share of the mean, so that a level fitted without loss is not overlooked.
LEAST_CURVATURE = 0.01


def tail_allowance(loss: Loss, found: Linearisation, squares: np.ndarray, strength: float) -> np.ndarray:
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
    unseen *= reach[rows] * (size / sample.n)
    typical = _typical_squares(found, rows)
    if sample.weights is not None:
        # A direction's variance rests on its heavy rows. Class weights do not count: they follow the label.
        weights = sample.shares[rows] / _class_shares(sample, sample.y[rows])
        unseen *= 1 + HEAVY_ROWS * np.maximum(weights - 1, 0)
        # A rare level has no rows but those at its own x, whose scores are limited.
        is_limited = tail[rows] <= OUTLYING
        typical[is_limited] = np.minimum(typical, _most_squares(loss, found, rows))[is_limited]
    allowance[rows] += unseen * typical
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


def _most_squares(loss: Loss, found: Linearisation, rows: np.ndarray) -> np.ndarray:
    """The larger squared score of the two labels. Under class weights it may be far below the mean."""
    other = _shares_with_other_label(found.sample)[rows] * loss_values(loss, -found.margin[rows], 1)
    return np.maximum(found.scores[rows] ** 2, other**2)


def outcome_allowance(loss: Loss, found: Linearisation) -> np.ndarray:
    """For each term, the effect of one outcome with the other label, among the rows that inform the term.

    A penalty gives a level with no events a finite coefficient, and its rows show no variance at all.
    """
    sample, sums = found.sample, np.zeros((2, len(found.hessian)))
    # Without a penalty, a level fitted without loss has been refused.
    least = found.penalty.any() * LEAST_CURVATURE * (found.curvatures @ sample.repeats) / sample.n
    informing = (found.curvatures + least) * sample.repeats
    for block, shares in _added_shares(found, informing):
        terms = sample.design.terms[:, block]
        pulls = found.inverse @ terms
        information = pulls * pulls * informing[block]
        effects = _squared_effects(loss, pulls, terms, -found.margin[block], shares)
        sums += np.einsum("jn,jn->j", information, effects), information.sum(axis=1)
    return sums[0] / np.maximum(sums[1], TINY)


def _added_shares(found: Linearisation, informing: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """What the added outcome weighs, for each term and each row of a block.

    In a cluster it brings others along. What rows share has √correlation of an outcome's spread, so that part
    of them follows, as far as they pull the term one way.
    """
    sample, terms, shares = found.sample, found.sample.design.terms, _shares_with_other_label(found.sample)
    if (clusters := sample.clusters) is None:
        yield from ((block, shares[block]) for block in blocks(*terms.shape))
        return
    sizes, alike = np.bincount(clusters, sample.repeats), np.empty((len(terms), sample.cluster_count))
    for j, row in enumerate(found.inverse):
        pulls = row @ terms * informing
        net, gross = np.bincount(clusters, pulls), np.bincount(clusters, np.abs(pulls))
        alike[j] = sizes * np.abs(net) / np.maximum(gross, TINY)
    together, whole = 1 + np.sqrt(cluster_correlation(found)) * (alike - 1), np.ones(len(clusters))
    for rows, _, _ in _levels_of_one_class(sample):
        whole = np.maximum(whole, _whole_clusters(sample, rows))
    for block in blocks(*terms.shape):
        yield block, shares[block] * np.maximum(together[:, clusters[block]], whole[block])


def cluster_correlation(found: Linearisation) -> float:
    """Between the scores of two observations in one cluster, or 0 if that is negative."""
    sample = found.sample
    assert sample.clusters is not None
    sizes, totals, squares = (
        np.bincount(sample.clusters, found.scores**k * sample.repeats) for k in range(3)
    )
    pairs = (sizes - 1) @ squares
    return float(np.clip((totals @ totals - squares.sum()) / pairs, 0, 1)) if pairs > 0 else 0.0


def _class_shares(sample: Sample, labels: np.ndarray) -> np.ndarray:
    """The mean share of the rows with each of these labels."""
    positive, negative = (
        np.average(sample.shares, weights=sample.repeats * (sample.y == y)) for y in (1, -1)
    )
    return np.where(labels > 0, positive, negative)


def _shares_with_other_label(sample: Sample) -> np.ndarray:
    """Under class weights, an outcome with the other label weighs as the other class's rows do."""
    return sample.shares * _class_shares(sample, -sample.y) / _class_shares(sample, sample.y)


def _whole_clusters(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """For each of the `rows` in levels of one class, how many of them change their label with it.

    Nothing in such a level shows that the outcomes of a cluster can differ, so all of them do.
    """
    if sample.clusters is None:
        return rows * 1.0
    return rows * np.bincount(sample.clusters, rows * sample.repeats)[sample.clusters]


def _levels_of_one_class(sample: Sample) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each class that some levels lack: a mask of their rows, some terms, and combinations of those.

    A level that lacks a class is a combination of columns that is 0 throughout that class, however coded.
    """
    terms, indicators = sample.design.terms, ~measured_terms(sample.design)
    for label in (1, -1):
        own = sample.y == label
        chosen = np.flatnonzero(indicators | [np.ptp(term[own]) == 0 for term in terms])
        sizes, axes = np.linalg.eigh(gram(terms[chosen], own * 1.0))
        if (absent := axes[:, sizes <= SINGULAR * sizes[-1]]).size:
            yield ~own & (squared_lengths(absent.T, terms[chosen]) > SINGULAR), chosen, absent


class UnseenOutcomes(NamedTuple):
    """For each row, the weight of the other label that it gains: 0 unless its level has only one class.

    The columns of `directions` are equal for rows of one such level, and orthogonal for different ones.
    """

    shares: np.ndarray
    directions: np.ndarray


def unseen_outcomes(plain: Linearisation) -> Iterator[UnseenOutcomes]:
    """The outcome allowance of a fit that jumps, which no Newton step describes: resamples get the outcome.

    A level's leverages sum to 1, but for what the penalty takes, so it gains one outcome.
    """
    sample = plain.sample
    for rows, chosen, absent in _levels_of_one_class(sample):
        whitening = whitening_of(absent.T @ plain.hessian[np.ix_(chosen, chosen)] @ absent)
        directions = whitening @ absent.T @ sample.design.terms[chosen]
        leverage = np.square(directions).sum(axis=0) * plain.curvatures
        shares = _shares_with_other_label(sample) * _whole_clusters(sample, rows)
        yield UnseenOutcomes(leverage * shares, directions)


def _squared_effects(
    loss: Loss, pulls: np.ndarray, terms: np.ndarray, margin: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Of the Newton step that each of these rows would cause, if it were added to the sample."""
    slope, curvature = (shares * loss_values(loss, margin, order) for order in (1, 2))
    reach = np.einsum("jn,jn->n", pulls, terms)
    with np.errstate(invalid="ignore", over="ignore"):  # an exponential loss may overflow so far out
        step = slope / (1 + np.maximum(curvature, 0) * reach)
    # A row stops pulling once it is fitted, which Newton's step cannot see from far on the wrong side.
    return np.square(pulls * np.fmin(np.abs(step), (1 + np.abs(margin)) / reach))
