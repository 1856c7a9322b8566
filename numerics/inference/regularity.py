"""When the estimate exists, but the data are too near a case in which it is not asymptotically normal.

The limits here were chosen by simulation: past them, 95% intervals missed from 15% to 80% of the time.
"""

from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from derivations.loss import Loss
from numerics.fitting.floats import FAR_MARGIN, loss_values
from numerics.inference.curvature import kinks
from numerics.inference.design import gram
from numerics.inference.existence import BALANCE, SMOOTH
from numerics.inference.linearisation import Linearisation
from numerics.inference.sample import NoInference

# A loss is straight at 0 if ρ″ there is below this share of ρ′.
STRAIGHT = 1e-6
SIGNAL_LEVEL = 0.01
# The fit must beat the constant rule by this many standard errors of the difference in their objectives.
LEAST_GAIN = 1.0
# A slope with a smaller |z| may be 0 in the population, where its column then breaks no tie.
CLEAR_SLOPE = 3.0
# Tied observations that give this share of the curvature would pile up in the population's own fit.
TIED_SHARE, LEAST_TIED = 0.3, 12
NEAR_KINK = 1e-3
# Normal decision values have a kurtosis of 3. A finite one does no harm in the end, so the limit grows
# with n: as n^(1/3), like the sample kurtosis of Student's t with 3 degrees of freedom.
LEAST_HEAVY_KURTOSIS, KURTOSIS_GROWTH = 5.0, 0.65
# If none of this many extreme observations has a steep slope, the tail is on the harmless side.
EXTREMES = 60
UNBOUNDED = 10.0


def require_signal(loss: Loss, found: Linearisation, ridge: float) -> None:
    """A loss that is straight at 0 turns pure noise into slopes of full size, and they look significant."""
    sample, terms = found.sample, len(found.hessian)
    straight = loss_values(loss, 0.0, 2) <= STRAIGHT * abs(loss_values(loss, 0.0, 1))
    penalised = 2 * np.trace(sample.design.penalty(ridge)) > np.trace(found.hessian) or sample.n <= terms
    if penalised or not straight:
        return
    # The score test that the classes have equal means. It holds for any loss.
    residuals = sample.shares * (sample.y - (sample.shares * sample.repeats) @ sample.y)
    columns = sample.design.terms[1:]
    score, spread = columns @ (residuals * sample.repeats), gram(columns, residuals**2 * sample.repeats)
    if (p_value := chdtrc(terms - 1, score @ np.linalg.lstsq(spread, score)[0])) > SIGNAL_LEVEL:
        raise NoInference(
            f"The predictors together are not clearly related to the label (p-value {p_value:.2g}). "
            f"This loss then gives large slopes by chance, and its tests would mislead. Use {SMOOTH}."
        )
    if kinks(loss):
        _require_gain(loss, found)


def _require_gain(loss: Loss, found: Linearisation) -> None:
    sample = found.sample
    weights = sample.shares * sample.repeats
    constants = [loss_values(loss, way * at * sample.y) for at, _ in kinks(loss) for way in (1, -1)]
    gains = min(constants, key=lambda values: weights @ values) - loss_values(loss, found.margin)
    gain = weights @ gains
    if gain**2 < LEAST_GAIN**2 * (weights * sample.shares) @ (gains - gain) ** 2:
        raise NoInference(
            "The fit is not clearly better than the constant rule, which always predicts one class and "
            f"has no sandwich. {BALANCE}, or use {SMOOTH}."
        )


def require_no_ties_near_kink(
    loss: Loss, found: Linearisation, slopes: np.ndarray, errors: np.ndarray
) -> None:
    """Slopes that are only noise can spread out a pile of margins, and so hide it. Both are the design's."""
    if not kinks(loss):
        return
    sample, z = found.sample, np.abs(slopes / errors)
    clear = np.flatnonzero(z >= min(CLEAR_SLOPE, z.max()))
    near = found.curvatures > NEAR_KINK * found.curvatures.max()
    decisions = (slopes[clear, None] * sample.design.terms[np.ix_(clear + 1, near)]).sum(axis=0)
    ties = 2 * np.unique(decisions, return_inverse=True)[1] + (sample.y[near] > 0)
    counts = np.bincount(ties, sample.repeats[near])
    curvatures = np.bincount(ties, (found.curvatures * sample.repeats)[near])
    if (piles := (counts >= LEAST_TIED) & (curvatures > TIED_SHARE * curvatures.sum())).any():
        raise NoInference(
            f"The margins of {counts[piles].sum():,.0f} observations with the same values of "
            f"{sample.listed(clear)} all but pile up on the loss's kink, where no sandwich exists. "
            f"Use {SMOOTH}."
        )


@lru_cache(maxsize=256)
def _has_unbounded_slope(loss: Loss) -> bool:
    outermost = max([1.0, *(abs(at) for at, _ in kinks(loss))])
    near, far = (
        np.abs(loss_values(loss, [-at, at], 1)).max()
        for at in outermost * np.sqrt([FAR_MARGIN, FAR_MARGIN**3])
    )
    return not far <= UNBOUNDED * near


def require_light_tails(loss: Loss, found: Linearisation) -> None:
    """Under an unbounded slope, G is a fourth moment of x. A sample that missed the tail looks precise."""
    if not _has_unbounded_slope(loss):
        return
    sample, margin = found.sample, found.margin
    weights, positive = sample.shares * sample.repeats, (sample.y > 0).astype(np.intp)

    def class_mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(positive, weights * values) / np.bincount(positive, weights))[positive]

    squares = (margin - class_mean(margin)) ** 2
    kurtosis = weights @ (squares / np.maximum(class_mean(squares), np.finfo(float).tiny)) ** 2
    if kurtosis <= max(LEAST_HEAVY_KURTOSIS, KURTOSIS_GROWTH * sample.n ** (1 / 3)):
        return
    extreme = np.argsort(-np.abs(margin))[:EXTREMES]
    extreme = extreme[np.cumsum(sample.repeats[extreme]) - sample.repeats[extreme] < EXTREMES]
    if np.abs(loss_values(loss, margin[extreme], 1)).max() > abs(loss_values(loss, 0.0, 1)):
        terms = np.abs(sample.design.terms[1:, extreme[0]])
        raise NoInference(
            f"The decision values have heavy tails (kurtosis {kurtosis:.0f} within the classes, led by "
            f"{sample.listed([int(terms.argmax())])}) and this loss's slope is unbounded, so intervals would "
            "not cover. Transform such columns, or use a loss with a bounded slope, such as logistic or "
            "hinge. A named covariance (--cov hc3, or cov='hc3') gives the numbers regardless."
        )
