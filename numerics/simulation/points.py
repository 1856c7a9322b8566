"""Labelled points under a population's class weights and sampling, and their plug-in sandwich."""

from dataclasses import dataclass, replace

import numpy as np

from derivations.loss import Loss
from numerics.fitting.floats import loss_values
from numerics.inference.design import gram
from numerics.inference.sandwich import Information, information


@dataclass(frozen=True)
class DrawnPoints:
    """`terms` are a `Design`'s, `shares` the points' probabilities, and `weights` their class weights.

    `strata` has each point's class if the class sizes are fixed, and 0 for all if not.
    """

    terms: np.ndarray
    y: np.ndarray
    shares: np.ndarray
    weights: np.ndarray
    strata: np.ndarray

    def batches(self, count: int) -> list["DrawnPoints"]:
        arrays = (self.terms, self.y, self.shares * count, self.weights, self.strata)
        return [DrawnPoints(*parts) for parts in zip(*(np.split(a, count, -1) for a in arrays), strict=True)]

    def scores(self, loss: Loss, beta: np.ndarray) -> np.ndarray:
        """A column for each point: w·ρ′(s)·y·(1, x), less its class's mean if the sizes are fixed."""
        scores = self.terms * (self.weights * self.y * loss_values(loss, self.y * (beta @ self.terms), 1))
        for members in (self.strata == stratum for stratum in (1, -1)):
            if members.any():
                scores[:, members] -= np.average(scores[:, members], 1, self.shares[members], keepdims=True)
        return scores

    def information(self, loss: Loss, beta: np.ndarray, penalty: np.ndarray, bandwidth: float) -> Information:
        found = information(loss, self.terms, self.y, beta, penalty, bandwidth, self.shares * self.weights)
        if (self.weights == 1).all() and not self.strata.any():
            return found
        scores = self.scores(loss, beta)
        return replace(found, G=gram(scores - (scores @ self.shares)[:, None], self.shares))
