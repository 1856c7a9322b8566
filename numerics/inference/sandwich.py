"""The plug-in sandwich Ĥ⁻¹ĜĤ⁻¹ of a sample, at given coefficients."""

from dataclasses import dataclass

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.curvature import curvature
from numerics.inference.design import gram


@dataclass(frozen=True)
class Information:
    """The objective's gradient S and Hessian H, and the covariance G of the points' scores."""

    S: np.ndarray
    H: np.ndarray
    G: np.ndarray

    @property
    def V(self) -> np.ndarray:
        return sandwich(np.linalg.inv(self.H), self.G)


def sandwich(bread: np.ndarray, meat: np.ndarray) -> np.ndarray:
    product = bread @ meat @ bread.T
    return (product + product.T) / 2


def information(
    loss: Loss,
    terms: np.ndarray,
    y: np.ndarray,
    beta: np.ndarray,
    penalty: np.ndarray,
    bandwidth: float,
    shares: np.ndarray | None = None,
) -> Information:
    """`terms` and `penalty` are a `Design`'s. `shares` are the points' probabilities, 1/n unless given."""
    margin = y * (beta @ terms)
    share = 1 / len(y) if shares is None else shares
    score = y * loss_values(loss, margin, 1)
    mean = terms @ (share * score)
    return Information(
        S=mean + penalty @ beta,
        H=gram(terms, share * curvature(loss, margin, bandwidth)) + penalty,
        G=gram(terms, share * score**2) - np.outer(mean, mean),
    )
