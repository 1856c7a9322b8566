"""The names that a setting may have, apart from a loss's parameters."""

SETTING_KEYS = {
    "delta": "the Mahalanobis distance Δ of the canonical setting",
    "prior": "π₊, the share of the positive class",
    "p": 'the dimension, or "inf"',
    "cov_ratio": "C, where the negative class has C times the positive class's covariance",
    "noise": "the rate at which training labels are flipped",
    "noise_pos": "that rate in the positive class",
    "noise_neg": "that rate in the negative class",
    "ridge": "λ, in the penalty (λ/2)‖β‖²",
    "mu_pos": "the positive class's mean",
    "mu_neg": "the negative class's mean",
    "covariance": "the covariance: a matrix, a diagonal or one variance",
    "covariance_neg": "the negative class's covariance, where it differs",
    "components": "a mixture: tables of weight, label, mean and covariance",
}

_SPELLINGS = {"Delta": "delta", "Δ": "delta", "Sigma": "covariance", "Sigma_neg": "covariance_neg"}


def setting_key(name: str) -> str:
    """The key that a name stands for: `Delta` is `delta`, and `Sigma` is `covariance`."""
    return _SPELLINGS.get(name, name.lower() if name.lower() in SETTING_KEYS else name)
