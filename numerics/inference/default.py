"""The default covariance and bias, in the terms of the sample's design.

A smooth loss has a corrected sandwich. A loss with a corner, or one that is straight at 0, is resampled: its
fit moves in jumps that no curvature describes. Near separation either kind overstates all coefficients by
one factor, which is divided out of the estimate and of its errors. Under a penalty the factor may be below 1.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from derivations.loss import Loss
from numerics.inference.allowances import outcome_allowance, tail_allowance
from numerics.inference.bias import first_order_bias
from numerics.inference.bootstrap import reweighted_fits
from numerics.inference.covariance import TINY, cluster_sums, row_sums
from numerics.inference.curvature import kinks
from numerics.inference.design import gram
from numerics.inference.linearisation import Linearisation, is_on_kink, least_squares_geometry, mean_leverage
from numerics.inference.sample import Sample
from numerics.inference.widening import at_least, variances, widened

# Intervals are matched to other laws than the normal at this one-sided level.
LEVEL = 0.975
# The next six were chosen by simulation.
# With no penalty: between hc2, which is too narrow where leverages are high, and hc3, which is too wide.
LEVERAGE_POWER = 0.75
# The error of an estimated bias, as a share of it.
BIAS_ERROR = 0.4
# A sandwich allows for an unseen row whose margin is this multiple of the worst.
FURTHEST_WRONG = 1.5
# An interval reaches all but this share of the resamples on each side.
OUTSIDE = 0.035
# Resamples are more inflated than the fit, as the fit is than the population's; and they scatter more still.
DEFLATION_POWER = 1.5
# The share of the allowance for heavy tails that the resamples do not already show.
RESAMPLED_TAILS = 0.25
# So that a value which resamples take exactly is inside an interval, and not at its end.
JUST_PAST = 1.01
# Margins pile up often if they do in the second number of so many resamples.
INSPECTED, PILED = 32, 4
# Where margins pile up on a kink no resample moves. A variance is at least this share of least squares'.
LEAST_VARIANCE = 0.25


class Spread(NamedTuple):
    """`freedom` is that of the covariance, from the number of rows, clusters or resamples."""

    covariance: np.ndarray
    bias: np.ndarray
    freedom: float = np.inf
    resamples: int = 0


def corrected_sandwich(loss: Loss, found: Linearisation, point: np.ndarray) -> Spread:
    """`point` is the fit."""
    sample, penalised = found.sample, found.penalty.any()
    sums = row_sums(found, 0 if sample.cluster_count else 1 if penalised else LEVERAGE_POWER)
    covariance, factors = sums.covariance, np.ones(len(point))
    if sample.cluster_count:
        covariance, informing = cluster_sums(found, 1, jackknife=True)
        factors = _student(informing - 1)
    # An expansion to the first order wants the plain sandwich. With the corrected one it overshoots.
    plain = (found.scores**2 * sample.repeats) @ sums.reach
    deflated = covariance * min(plain / max(np.vdot(sums.covariance, found.hessian), TINY), 1)
    bias = first_order_bias(loss, found, sums.reach, deflated)
    inflation = _inflation(found.hessian, point, bias, covariance)
    # The bias was measured at inflated coefficients, and grows about as their square.
    bias /= inflation**2
    unseen = tail_allowance(loss, found, sums, FURTHEST_WRONG) + (
        outcome_allowance(loss, found) if penalised else 0
    )
    # Under a penalty the bias has two parts of opposite signs, so its size does not show its error.
    doubt = mean_leverage(loss, found) ** 2 * (point - bias) if penalised else BIAS_ERROR * bias
    factors = factors * (1 + unseen / variances(covariance)) + (inflation * doubt) ** 2 / variances(
        covariance
    )
    return Spread(widened(covariance, factors) / inflation**2, bias, _freedom(sample))


def _inflation(hessian: np.ndarray, point: np.ndarray, bias: np.ndarray, covariance: np.ndarray) -> float:
    """From the part of the bias that lies along the slopes. Slopes below their noise have no direction."""
    metric = hessian[1:, 1:] - np.outer(hessian[0, 1:], hessian[0, 1:] / hessian[0, 0])
    along = metric @ point[1:]
    share = bias[1:] @ along / max(point[1:] @ along, np.vdot(covariance[1:, 1:], metric), TINY)
    return 1 + share if share > 0 else 1 / (1 - share)


def corrected_bootstrap(
    loss: Loss, found: Linearisation, beta: np.ndarray, ridge: float, resamples: int, seed: Any
) -> Spread:
    sample, plain = found.sample, least_squares_geometry(loss, found)
    sums = row_sums(plain, 0)
    factors = 1 + RESAMPLED_TAILS * tail_allowance(loss, plain, sums, 1) / variances(sums.covariance)
    if sample.cluster_count:
        factors *= _few_clusters(plain)
    fits = reweighted_fits(loss, sample, beta, ridge, resamples, seed)
    point = sample.design.standardised(beta)
    inflation, outside = 1.0, 1 - LEVEL
    # On a lattice of tied margins the fits take a few values, one of which is the truth: none may be moved.
    if not (loss.jumps and _often_piles_up(loss, sample, fits)):
        along, outside = (plain.hessian - plain.penalty)[1:, 1:] @ point[1:], OUTSIDE
        # Overfitting explains no more than this. Beyond it the resamples have jumped, perhaps to the truth.
        most = 1 + np.fmin(mean_leverage(loss, found), 1)
        inflation = np.clip(
            np.median(fits[:, 1:] @ along) / (point[1:] @ along), 1 / most if ridge else 1, most
        )
    errors = (fits / inflation - point) / inflation**DEFLATION_POWER
    covariance = errors.T @ errors / len(errors)
    # A coefficient that jumps in a few resamples has a wider range than its variance shows.
    ends = np.abs(np.quantile(errors, [outside, 1 - outside], axis=0)).max(axis=0) * JUST_PAST / ndtri(LEVEL)
    factors *= np.maximum(ends**2 / variances(covariance), 1)
    covariance = at_least(widened(covariance, factors), _least_covariance(plain))
    return Spread(covariance, point - point / inflation, min(len(fits), _freedom(sample)), len(fits))


def _often_piles_up(loss: Loss, sample: Sample, fits: np.ndarray) -> bool:
    """Without ties, a fit puts no more distinct rows on a kink than it has terms."""
    terms, piled = sample.design.terms, 0
    mixture = np.random.default_rng(0).random(len(terms))
    for point in fits[:INSPECTED]:
        margin = sample.y * (point @ terms)
        here = np.any([is_on_kink(margin, at, point) for at, _ in kinks(loss)], axis=0)
        piled += len(np.unique((terms[:, here] * mixture[:, None]).sum(axis=0))) > len(terms)
    return piled >= PILED


def _freedom(sample: Sample) -> float:
    return (sample.cluster_count or sample.n) - 1


def _student(freedom: np.ndarray) -> np.ndarray:
    """The factor of a variance that makes a normal interval as wide as Student's."""
    return (stdtrit(np.maximum(freedom, 1), LEVEL) / ndtri(LEVEL)) ** 2


def _few_clusters(plain: Linearisation) -> np.ndarray:
    """A bootstrap of few clusters is too narrow, as their plain sandwich is beside their jackknife."""
    (narrow, _), (wide, informing) = cluster_sums(plain, 0), cluster_sums(plain, 1, jackknife=True)
    return _student(informing - 1) * wide.diagonal() / variances(narrow)


def _least_covariance(plain: Linearisation) -> np.ndarray:
    sample = plain.sample
    squares = sample.shares**2 * sample.repeats
    typical = plain.scores**2 @ sample.repeats / squares.sum()
    return LEAST_VARIANCE * typical * plain.inverse @ gram(sample.design.terms, squares) @ plain.inverse
