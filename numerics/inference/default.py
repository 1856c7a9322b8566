"""The default covariance and bias, in the terms of the sample's design.

A smooth loss has a corrected sandwich. A loss with a corner, or one that is straight at 0, is resampled: its
fit moves in jumps that no curvature describes. Near separation either kind overstates all coefficients by
one factor, which is divided out of the estimate and of its errors. Under a penalty the factor may be below 1.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from derivations.loss import Loss
from numerics.inference.allowances import outcome_allowance, tail_allowance
from numerics.inference.bias import allowed_share, first_order_bias
from numerics.inference.bootstrap import reweighted_fits
from numerics.inference.covariance import (
    TINY,
    cluster_concentration,
    cluster_sums,
    leverage_factors,
    row_covariance,
)
from numerics.inference.curvature import kinks, sharp_bends
from numerics.inference.existence import FIRM_CONSTANT_RULE, is_constant_rule
from numerics.inference.joint import JointLaw
from numerics.inference.linearisation import Linearisation, is_on_kink, least_squares_geometry, mean_leverage
from numerics.inference.no_signal import doubt_of_size
from numerics.inference.sample import NoInference, Sample
from numerics.inference.tails import MATCHED, stretch
from numerics.inference.widening import at_least, variances, widened

# Chosen by simulation: the strength of the allowance for a heavy tail. Resamples show a part of it.
SANDWICH_STRENGTH, RESAMPLED_STRENGTH = 0.4, 0.25
# Chosen likewise: the resamples' inflation is uncertain by this share of its excess over 1.
INFLATION_ERROR = 0.5
# Overfitting inflates all of a smooth fit by no more than this many mean leverages.
MOST_OVERFIT = 2
# So that a value which resamples take exactly is inside an interval, and not at its end.
JUST_PAST = 1.01
# Chosen on real data. Resamples agree on a direction by the share of their slopes' mean square that their
# mean has. Between these agreements, the share that an interval may leave out on a side runs between these.
AGREEMENTS, TAILS = (0.6, 1.0), (0.005, 0.04)
# So many resamples are inspected for a slope or a pile-up, which is common if this share of them have it.
INSPECTED, COMMON = 32, 0.1
# Without ties a fit puts one row for each term on a kink. With more than so many for each, margins pile up.
PILED = 3
# Where margins pile up on a kink no resample moves. A variance is at least this share of least squares'.
LEAST_VARIANCE = 0.25
# Chosen by simulation. A label has two values, so even a few heavy rows lack Student's longest tails.
LEAST_WEIGHTED_FREEDOM = 4


class Spread(NamedTuple):
    """Without a `joint` law, a test of several contrasts is the plain Wald test.

    `freedom` has each term's degrees of freedom, where clusters limit them.
    """

    covariance: np.ndarray
    bias: np.ndarray
    joint: JointLaw | None = None
    resamples: int = 0
    freedom: np.ndarray | None = None


def corrected_sandwich(loss: Loss, found: Linearisation, point: np.ndarray) -> Spread:
    """`point` is the fit."""
    sample, penalised = found.sample, found.penalty.any()
    # Under a penalty hc2 is too narrow. Clusters have their own correction.
    factors = leverage_factors(found, 0 if sample.cluster_count else 1 if penalised else 0.5)
    allowance = tail_allowance(loss, found, factors * found.scores**2, SANDWICH_STRENGTH)
    freedom = None
    if sample.cluster_count:
        plain, informing = cluster_sums(found, 1, jackknife=True)
        freedom, joint = np.maximum(informing - 1, 1), plain + row_covariance(found, 0, allowance)
    else:
        plain, joint = row_covariance(found, 1), row_covariance(found, factors, allowance)
    # With the allowances in its covariance, the expansion of the bias overshoots.
    bias, leverage = first_order_bias(loss, found, plain), mean_leverage(loss, found)
    inflation = _inflation(found.hessian, point, bias, joint)
    # The bias was measured at inflated coefficients, and grows about as their square.
    # Only a penalty deflates them.
    bias *= allowed_share(loss, found, bias, (inflation if penalised else max(inflation, 1)) ** -2)
    if inflation > 2:
        # The correction of the estimate now fades again, so that of its errors must fade in the same way.
        inflation /= inflation - 1
    # One nearly separating column can be overstated alone, and then says nothing of the others' errors.
    inflation = min(inflation, 1 + MOST_OVERFIT * leverage)
    covariance = joint if freedom is None else widened(found, joint, stretch(1, freedom))
    if penalised or sample.cluster_count:
        unseen = outcome_allowance(loss, found)
        covariance = widened(found, covariance, 1 + unseen / variances(covariance))
    if penalised:
        joint = widened(found, joint, 1 + unseen / variances(joint))
        # The bias then has two parts of opposite signs, and an error that its size does not show.
        doubt = inflation * leverage**2 * (point - bias)
        covariance, joint = (each + np.outer(doubt, doubt) for each in (covariance, joint))
    covariance = covariance * _uneven_weights(found)
    return Spread(covariance / inflation**2, bias, _joint_law(found, found, joint / inflation**2), 0, freedom)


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
    allowance = tail_allowance(loss, plain, plain.scores**2, RESAMPLED_STRENGTH)
    added, narrow = row_covariance(plain, 0, allowance), row_covariance(plain, 1)
    factors, wide, freedom = 1 + added.diagonal() / variances(narrow), narrow, None
    if sample.cluster_count:
        # A bootstrap of few clusters is too narrow, as their plain sandwich is beside their jackknife.
        (narrow, _), (wide, informing) = cluster_sums(plain, 0), cluster_sums(plain, 1, jackknife=True)
        freedom = np.maximum(informing - 1, 1)
        # Exponential weights on g clusters show only g/(g + 1) of their plain sandwich.
        seen = stretch(1, freedom) * wide.diagonal() * (1 + 1 / informing)
        # At most doubled: where the clusters show less than that, as in a level of one class, a ratio to it
        # means nothing, and the resamples get the outcome itself.
        factors *= (seen + np.minimum(outcome_allowance(loss, plain), seen)) / variances(narrow)
    if constant := is_constant_rule(sample.x, beta):
        _require_slopes(sample, reweighted_fits(loss, plain, beta, ridge, INSPECTED, seed))
    fits = reweighted_fits(loss, plain, beta, ridge, resamples, seed)
    point, inflation, hugging = sample.design.standardised(beta), 1.0, 1.0
    # On a lattice of tied margins the fits take a few values, one of which is the truth: none may be moved.
    on_lattice = constant or _piles_up(loss, sample, fits[:INSPECTED])
    if not on_lattice:
        # Overfitting explains no more than this. Beyond it the resamples have jumped, perhaps to the truth.
        most = 1 + np.fmin(mean_leverage(loss, found), 1)
        fits, inflation = _deflated(fits, point, plain, 1 / most if ridge else 1, most)
        if ridge:  # a penalised fit hugs its rows as a smooth one does, for which hc3 allows
            hugging = most**2
    # The resamples' mean moves smoothly with the data, where the fit jumps, so it lies nearer the truth.
    centre = fits.mean(axis=0)
    errors = fits - centre
    doubt = INFLATION_ERROR * (inflation - 1) * centre
    covariance = errors.T @ errors / len(errors) + np.outer(doubt, doubt)
    factors *= hugging
    jumping = on_lattice or bool(sharp_bends(loss))
    reach = _reach(fits, point / inflation, plain, jumping)
    factors = np.maximum(factors, np.square(reach / ndtri(MATCHED / 2)) / variances(covariance))
    if sample.cluster_count:
        # Resamples that stick to the lattice show nothing of how the clusters vary, but their scores do.
        factors = np.maximum(factors, seen / variances(covariance))
    # The floor comes first: it mixes the terms, and would pass one's factor on to another.
    joint = at_least(hugging * covariance, _least_covariance(plain))
    covariance = widened(found, joint, factors * variances(covariance) / variances(joint))
    joint += doubt_of_size(sample, centre[1:], joint[1:, 1:]) * np.outer(centre, centre)
    jumps = JUST_PAST * errors if jumping else None
    law = _joint_law(found, plain, joint, len(fits), (wide + added, narrow), jumps)
    return Spread(covariance * _uneven_weights(found), point - centre, law, len(fits), freedom)


def _reach(fits: np.ndarray, point: np.ndarray, plain: Linearisation, jumping: bool) -> np.ndarray:
    """How far an interval must reach to hold the fit and nearly all resamples, which may have jumped.

    On a weak signal the slopes keep their size and wander in direction. A true slope may then lie at the very
    end of its range, where few resamples go.
    """
    centre, metric = fits.mean(axis=0), (plain.hessian - plain.penalty)[1:, 1:]
    shared, whole = centre[1:] @ metric @ centre[1:], np.vdot(fits[:, 1:] @ metric, fits[:, 1:]) / len(fits)
    tail = min(float(np.interp(shared / max(whole, TINY), AGREEMENTS, TAILS)), MATCHED / 2 if jumping else 1)
    ends = np.vstack([point, *np.quantile(fits, [tail, 1 - tail], axis=0)])
    return JUST_PAST * np.abs(ends - centre).max(axis=0)


def _deflated(
    fits: np.ndarray, point: np.ndarray, plain: Linearisation, least: float, most: float
) -> tuple[np.ndarray, float]:
    """Resamples overstate the fit by a factor between `least` and `most`, as the fit does the population's.

    A nearly separable resample is a huge multiple of the fit, so a size above 1 counts by its logarithm.
    """
    along = (plain.hessian - plain.penalty)[1:, 1:] @ point[1:]
    sizes = fits[:, 1:] @ along / (point[1:] @ along)
    larger = np.maximum(sizes, 1)[:, None]
    inflation = float(np.clip(np.median(sizes), least, most))
    return fits * (1 + np.log(larger)) / larger / inflation**2, inflation


def _require_slopes(sample: Sample, fits: np.ndarray) -> None:
    """A population with a slope often gives a sample with none, whose resamples then regain it."""
    if np.mean([not is_constant_rule(sample.design.terms[1:].T, point) for point in fits]) < COMMON:
        raise NoInference(FIRM_CONSTANT_RULE)


def _piles_up(loss: Loss, sample: Sample, fits: np.ndarray) -> bool:
    def on_kinks(point: np.ndarray) -> float:
        margin = sample.y * (point @ sample.design.terms)
        return sum(sample.repeats @ is_on_kink(margin, at, point) for at, _ in kinks(loss))

    return bool(np.mean([on_kinks(point) > PILED * len(point) for point in fits]) >= COMMON)


def _joint_law(
    found: Linearisation,
    geometry: Linearisation,
    covariance: np.ndarray,
    resamples: float = np.inf,
    wide_and_narrow: tuple[np.ndarray, np.ndarray] | None = None,
    jumps: np.ndarray | None = None,
) -> JointLaw:
    """Only the rows with a score inform a covariance, and the resamples' noise adds to theirs."""
    sample = found.sample
    freedom = 1 / (1 / max(_effective_rows(sample, found.scores) - 1, 1) + 1 / resamples)
    rank = int(min((sample.cluster_count or sample.n) - 1, resamples))
    concentration = cluster_concentration(geometry) if sample.cluster_count else None
    root = geometry.whitening
    return JointLaw(
        covariance, min(freedom, rank), rank, sample.n, root, concentration, wide_and_narrow, jumps
    )


def _effective_rows(sample: Sample, scores: np.ndarray) -> float:
    """Satterthwaite's count of the observations in a sum of squared scores: all, if they are equal."""
    squares = np.square(scores / max(np.abs(scores).max(), TINY))
    return max(float((squares @ sample.repeats) ** 2 / max(squares**2 @ sample.repeats, TINY)), 1)


def _uneven_weights(found: Linearisation) -> float:
    """Student's factor for the noise that weights add to a variance, when they leave it to a few rows."""
    sample = found.sample
    if sample.weights is None:
        return 1.0
    weighted, even = (_effective_rows(sample, s) for s in (found.scores, found.scores / sample.shares))
    if weighted >= even:
        return 1.0
    return float(stretch(1, max(weighted * even / (even - weighted) - 1, LEAST_WEIGHTED_FREEDOM)))


def _least_covariance(plain: Linearisation) -> np.ndarray:
    squares, repeats = plain.sample.shares**2, plain.sample.repeats
    typical = plain.scores**2 @ repeats / (squares @ repeats)
    return row_covariance(plain, 0, LEAST_VARIANCE * typical * squares)
