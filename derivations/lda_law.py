"""LDA's limit law in any population, by the delta method.

One observation, with x − μ_y = r, moves the log odds by y/π_y, the mean μ_y by r/π_y and the pooled
covariance by rr′ − Σ. So it moves the slope w by Σ⁻¹r(y/π_y − r′w) + w, and the intercept by
(y − r′w/2)/π_y less the midpoint times the slope's move. The limit covariance is that move's second moment,
which fixed class sizes take about each class's own mean.
"""

from typing import Any

from derivations.fisher import fisher_rule
from derivations.frame import Frame, Gaussian, dot, outer, total


def lda_covariance(frame: Frame) -> Any:
    """The covariance of the limit law of √n(β̂ − β*)."""
    slope = frame.slopes * fisher_rule(frame)
    twice_midpoint = frame.class_means[1] + frame.class_means[-1]
    # `lift` carries a move of the slope to the move of β that it causes.
    lift = frame.identity - outer(frame.intercept, twice_midpoint) / 2
    response = lift * frame.pooled_covariance.inv()

    def moments(component: Gaussian) -> tuple[Any, Any]:
        # With r = d + e and e symmetric about 0, the move is constant + linear·e − response·e(w′e).
        prior, d = frame.priors[component.label], component.mean - frame.class_means[component.label]
        gain = component.label / prior - dot(d, slope)
        shift = (component.label - dot(d, slope) / 2) / prior
        constant = response * d * gain + lift * slope + frame.intercept * shift
        linear = response * gain - outer(response * d + frame.intercept / (2 * prior), slope)
        _, variance, u = component.margin(slope)
        mean = constant - response * (component.variance * slope)
        quadratic = response * component.product_variance(variance, u) * response.transpose()
        return mean, outer(mean, mean) + linear * component.variance * linear.transpose() + quadratic

    moves = {component: moments(component) for component in frame.components}
    return frame.centred(
        total(moves[c][1] * c.weight for c in frame.components),
        lambda stratum: total(moves[c][0] * c.weight for c in stratum.components),
    )
