"""A data set as inference sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from derivations.errors import Refusal
from numerics.inference.design import Design
from numerics.inference.encoding import Encoding

INTERCEPT = "(Intercept)"
LISTED = 8


class NoInference(Refusal, AttributeError):
    """These data give a rule, but no standard errors that mean anything.

    It is an AttributeError too, so that `hasattr(classifier, "covariance_")` is False.
    """


@dataclass(frozen=True)
class Sample:
    """x is n-by-p and y is ±1. Row i is `counts[i]` observations, each of sampling weight `weights[i]`.

    No weight or count is 0. `clusters` numbers the rows' clusters from 0, with none left out.
    """

    x: np.ndarray
    y: np.ndarray
    encoding: Encoding
    weights: np.ndarray | None = None
    counts: np.ndarray | None = None
    clusters: np.ndarray | None = None

    @cached_property
    def repeats(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.counts is None else self.counts

    @cached_property
    def n(self) -> int:
        return len(self.y) if self.counts is None else round(self.counts.sum())

    @cached_property
    def cluster_count(self) -> int:
        return 0 if self.clusters is None else int(self.clusters.max()) + 1

    @cached_property
    def row_weights(self) -> np.ndarray | None:
        """What each row weighs in the objective; None if they weigh the same."""
        return self.counts if self.weights is None else self.weights * self.repeats

    @cached_property
    def total_weight(self) -> float:
        return float(self.n if self.row_weights is None else self.row_weights.sum())

    @cached_property
    def shares(self) -> np.ndarray:
        """One observation's share of the objective."""
        if self.weights is None:
            return np.full(len(self.y), 1 / self.n)
        return self.weights / self.total_weight

    @cached_property
    def design(self) -> Design:
        return Design.of(self.x.T, self.row_weights)

    def listed(self, columns: Iterable[int]) -> str:
        """Columns by name, for a message."""
        names = [repr(self.encoding.terms[j]) for j in columns]
        if len(names) > LISTED:
            names[LISTED - 1 :] = [f"{len(names) - LISTED + 1} more"]
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "the intercept"
