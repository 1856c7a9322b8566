"""The bias of order 1/n in a smooth loss's coefficients, in the terms of the sample's design.

    bias = Ĥ⁻¹(Σ Hᵢ·Ĥ⁻¹·ψᵢ − E S(β + δ)),   with δ ~ N(0, covariance)

Hᵢ and ψᵢ are an independent unit's Hessian and score, and S is the gradient. The first part is each unit's
pull on its own margins. The second is the bend of S, taken by differences since ρ‴ need not exist.

A far row that fits well adds nothing to Ĥ, so its margin looks free to move by hundreds, and its bend is
huge. In truth it stops the fit like a wall. No expansion describes that, so such a row has no bend here.
"""

import numpy as np
from scipy.optimize import brentq

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.design import squared_lengths
from numerics.inference.linearisation import Linearisation


def first_order_bias(loss: Loss, found: Linearisation, covariance: np.ndarray) -> np.ndarray:
    sample, curvatures = found.sample, found.curvatures * found.sample.repeats
    sizes, axes = np.linalg.eigh(covariance)
    spread = np.sqrt(squared_lengths((axes * np.sqrt(np.maximum(sizes, 0))).T, sample.design.terms))
    ahead, behind = loss_values(loss, [found.margin + spread, found.margin - spread], 1)
    bend = (sample.y * sample.shares * (ahead + behind) / 2 - found.scores) * sample.repeats
    # A wall's margin seems to range further than the two classes lie apart.
    bend[spread > 2 * (np.abs(found.margin) @ (sample.shares * sample.repeats))] = 0
    return found.inverse @ (sample.design.terms @ (curvatures * _own_pull(found) - bend))


def allowed_share(loss: Loss, found: Linearisation, bias: np.ndarray, wanted: float) -> float:
    """The `wanted` share of the step −bias, unless the gradient has by then changed as Ĥ says all does.

    Ĥ does not see the rows that fit well, so Newton's step can carry them far to the wrong side.
    """
    sample = found.sample
    shifts = bias @ sample.design.terms
    moves, force = sample.y * shifts, bias @ found.hessian @ bias
    pulls, start = moves * sample.shares * sample.repeats, shifts @ (found.scores * sample.repeats)

    def excess(share: float) -> float:
        push = start - pulls @ loss_values(loss, found.margin - share * moves, 1)
        return float(np.fmin(push + share * (bias @ found.penalty @ bias) - force, force))

    most = min(wanted, 1)
    return float(brentq(excess, 0, most, xtol=1e-10)) if excess(most) > 0 > excess(0) else wanted


def _own_pull(found: Linearisation) -> np.ndarray:
    """zᵢ′Ĥ⁻¹ψ, for the score ψ of the unit that holds row i."""
    sample = found.sample
    if sample.clusters is None:
        pulls = found.reach * found.scores
        if found.drift.any():
            pulls += sample.shares * (found.inverse @ found.drift @ sample.design.terms)
        return pulls
    terms, scores = sample.design.terms, found.scores * sample.repeats
    totals = np.array([np.bincount(sample.clusters, term * scores) for term in terms])
    totals += np.outer(found.drift, np.bincount(sample.clusters, sample.shares * sample.repeats))
    return np.einsum("jn,jn->n", terms, (found.inverse @ totals)[:, sample.clusters])
