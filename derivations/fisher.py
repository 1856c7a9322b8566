"""Fisher's rule: the definition of LDA, and the Bayes rule of the LDA setting."""

from typing import Any

from derivations.frame import Frame, dot


def fisher_rule(frame: Frame, covariance: Any = None) -> Any:
    """w = Σ⁻¹(μ₊ − μ₋) and β₀ = log(π₊/π₋) − w′(μ₊ + μ₋)/2; Σ is the pooled covariance unless given.

    Class weights add the log of their ratio to β₀.
    """
    means, priors = frame.class_means, frame.weighted().priors
    slope = (frame.pooled_covariance if covariance is None else covariance).inv() * (means[1] - means[-1])
    intercept = frame.log(priors[1] / priors[-1]) - dot(slope, means[1] + means[-1]) / 2
    return slope + frame.intercept * intercept
