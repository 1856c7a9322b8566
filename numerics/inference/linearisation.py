"""A fit, expanded about its coefficients: each observation's score and curvature, and the bread Ĥ⁻¹."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.curvature import corners, curvature, gaussian_kernel, kinks
from numerics.inference.design import gram, squared_lengths, whitening_of
from numerics.inference.sample import Sample

# A fitter puts a margin on a kink to about 1e-9 of its size; another falls this near once in 100,000 points.
ON_KINK = 1e-6
# Silverman's rule, c·min(sd, IQR/1.34)·n^(−1/5), with c below his 0.9: here bias costs more than noise.
SILVERMAN, NORMAL_IQR = 0.75, 1.34
# Just past the quartiles, so that rounding in the weights' sums cannot pick another point.
QUARTILES = (0.25 + 1e-9, 0.75 + 1e-9)
# A class whose margins spread this much less than the other's has, in effect, one margin.
NO_SPREAD = 1e-3
# The fourth-order Ĥ can be indefinite. In no direction may it fall below this share of the plain kernel's.
LEAST_SHARE = 0.4
# A fit puts p + 1 points on a kink. Two count in Ĝ with the steeper side's slope, and this part of the rest.
# Measured on the slides' design: with none, tests are far too liberal, and with all, too conservative.
KINK_PART = 0.25


@dataclass(frozen=True)
class Linearisation:
    """All is in the terms of the sample's design, and weighted by one observation's share.

    Observation i has the score `scores[i]·zᵢ + shares[i]·drift`, where the drift is the penalty's gradient.
    `curvatures` are never negative: at a corner they come from the plain kernel, as does their sum `hessian`.
    `sharper` is then the fourth-order kernel's sum. Both sums include the penalty's Hessian, `penalty`.
    """

    sample: Sample
    margin: np.ndarray
    on_kink: np.ndarray
    scores: np.ndarray
    drift: np.ndarray
    curvatures: np.ndarray
    hessian: np.ndarray
    sharper: np.ndarray | None
    penalty: np.ndarray

    @cached_property
    def whitening(self) -> np.ndarray:
        return whitening_of(self.hessian)

    @cached_property
    def reach(self) -> np.ndarray:
        """Each row's zᵢ′Ĥ⁻¹zᵢ, which its curvature makes a leverage."""
        return squared_lengths(self.whitening, self.sample.design.terms)

    @cached_property
    def inverse(self) -> np.ndarray:
        return self.whitening.T @ self.whitening

    def whitened_bread(self) -> np.ndarray:
        """The matrix that takes a whitened score to its effect on the coefficients: Ĥ⁻¹W⁻¹."""
        whitening = self.whitening
        if self.sharper is None:
            return whitening.T
        shares, axes = np.linalg.eigh(whitening @ self.sharper @ whitening.T)
        return whitening.T @ (axes / np.maximum(shares, LEAST_SHARE)) @ axes.T


def linearise(loss: Loss, sample: Sample, beta: np.ndarray, ridge: float) -> Linearisation:
    design, shares = sample.design, sample.shares
    point, penalty = design.standardised(beta), design.penalty(ridge)
    margin = sample.y * (point @ design.terms)
    slope, on_kink = loss_values(loss, margin, 1), np.zeros(len(margin), dtype=bool)
    for at, size in kinks(loss):
        here = is_on_kink(margin, at, point)
        right = float(loss_values(loss, at, 1))
        steep, gentle = sorted((right, right - size), key=abs, reverse=True)
        part = KINK_PART + (1 - KINK_PART) * 2 / len(point)
        slope[here] = np.copysign(np.sqrt(part * steep**2 + (1 - part) * gentle**2), steep)
        on_kink |= here
    if corners(loss):
        plain, fourth_order = _kernel_curvatures(loss, sample, margin)
        sharper = gram(design.terms, fourth_order * shares * sample.repeats) + penalty
    else:
        plain, sharper = loss_values(loss, margin, 2), None
    curvatures = np.maximum(plain, 0) * shares
    hessian = gram(design.terms, curvatures * sample.repeats) + penalty
    scores, drift = sample.y * slope * shares, penalty @ point
    return Linearisation(sample, margin, on_kink, scores, drift, curvatures, hessian, sharper, penalty)


def is_on_kink(margin: np.ndarray, at: float, point: np.ndarray) -> np.ndarray:
    return np.abs(margin - at) <= ON_KINK * max(abs(at), np.abs(point).max())


def least_squares_geometry(loss: Loss, found: Linearisation) -> Linearisation:
    """The same scores, with the bend at the loss's first corner spread evenly over all rows."""
    sample, bends = found.sample, corners(loss) or [float(at) for at in loss.breaks]
    unit = min((abs(at) for at in bends if at), default=1.0)
    curvatures = abs(loss_values(loss, 0.0, 1)) / unit * sample.shares
    hessian = gram(sample.design.terms, curvatures * sample.repeats) + found.penalty
    return replace(found, curvatures=curvatures, hessian=hessian, sharper=None)


def mean_leverage(loss: Loss, found: Linearisation) -> float:
    """A row counts by its curvature; or, under a loss with a kink, if it has a slope."""
    repeats = found.sample.repeats
    if loss.jumps:
        # A row on a kink has the leverage 1, but those beyond one for each term are tied, and share it.
        on_kink = min(repeats[found.on_kink].sum(), len(found.hessian))
        return on_kink / max(repeats[found.scores != 0].sum(), 1)
    curvatures = found.curvatures * repeats
    return float(curvatures @ (found.curvatures * found.reach) / max(curvatures.sum(), np.finfo(float).tiny))


def _kernel_curvatures(loss: Loss, sample: Sample, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class has its own bandwidth: with unequal priors the two lie far apart, and spread differently."""
    classes, weights = (sample.y > 0, sample.y < 0), sample.row_weights
    spreads = [_spread(margin[rows], None if weights is None else weights[rows]) for rows in classes]
    widest = max(*spreads, ON_KINK * np.abs(margin).max()) or 1.0
    effective_n = 1 / (sample.shares**2 @ sample.repeats)
    plain, fourth_order = np.empty((2, len(margin)))
    for rows, spread in zip(classes, spreads, strict=True):
        bandwidth = SILVERMAN * (spread if spread > NO_SPREAD * widest else widest) * effective_n**-0.2
        plain[rows] = curvature(loss, margin[rows], bandwidth, gaussian_kernel)
        fourth_order[rows] = curvature(loss, margin[rows], bandwidth)
    return plain, fourth_order


def _spread(values: np.ndarray, weights: np.ndarray | None) -> float:
    deviation = np.sqrt(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))
    lower, upper = np.quantile(values, QUARTILES, method="inverted_cdf", weights=weights)
    robust = (upper - lower) / NORMAL_IQR
    return float(min(deviation, robust) if robust > NO_SPREAD * deviation else deviation)
