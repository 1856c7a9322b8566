"""What a fitter returns."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Status(IntEnum):
    OPTIMAL = 0
    SEPARABLE = 1
    QUASI_SEPARABLE = 2
    ONE_CLASS = 3
    INACCURATE = 4
    MISMATCH = 5
    FAILED = 6
    UNBOUNDED = 7

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Status.OPTIMAL: "The coefficients minimise the objective.",
    Status.SEPARABLE: (
        "A hyperplane separates the classes, so no single rule minimises the objective; "
        "this is the maximum-margin rule. A ridge penalty gives a unique minimiser."
    ),
    Status.QUASI_SEPARABLE: (
        "A hyperplane separates the classes but for points that lie on it, so there is no minimiser; "
        "this rule comes close to its infimum. A ridge penalty gives a unique minimiser."
    ),
    Status.ONE_CLASS: "The sample has one class; this is the constant rule that names it.",
    Status.INACCURATE: "The fitter stopped short of its tolerance. A larger ridge penalty would help.",
    Status.MISMATCH: "cvxpy's objective is not that of the loss's expression: a fault of margin-verify.",
    Status.FAILED: "The fitter found no solution.",
    Status.UNBOUNDED: (
        "The sample's risk falls without bound, so no rule minimises it: the loss never levels off, and "
        "along some direction the right predictions gain more than the wrong ones cost. Use a loss that is "
        "bounded below, or a ridge penalty, which holds the slopes but not the intercept."
    ),
}


@dataclass(frozen=True)
class Fit:
    """`beta` has the intercept first, and `objective` is the fitter's own account of its value there.

    `gap` is the evidence, in the objective's units. From the engine it is the duality gap, or half the
    squared Newton decrement; from cvxpy, the distance of its objective from the original expression's.
    """

    beta: np.ndarray
    objective: float
    gap: float
    status: Status
    fitter: str
    note: str = ""


@dataclass(frozen=True)
class Fits:
    """Many fits, indexed by sample and, along a path, by penalty."""

    beta: np.ndarray
    objective: np.ndarray
    gap: np.ndarray
    status: np.ndarray
    fitter: str
    note: str = ""

    @classmethod
    def empty(cls, samples: int, penalties: int, terms: int, fitter: str, note: str = "") -> "Fits":
        shape = (samples, penalties)
        status = np.empty(shape, np.int8)
        return cls(np.empty((*shape, terms)), np.empty(shape), np.empty(shape), status, fitter, note)

    @property
    def separable(self) -> np.ndarray:
        return self.status == Status.SEPARABLE

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, index: int | tuple[int, int]) -> Fit:
        objective, gap, status = float(self.objective[index]), float(self.gap[index]), self.status[index]
        return Fit(self.beta[index], objective, gap, Status(status), self.fitter, self.note)

    def set(self, index: tuple[int, int], fit: Fit) -> None:
        self.beta[index], self.objective[index] = fit.beta, fit.objective
        self.gap[index], self.status[index] = fit.gap, fit.status

    def at_penalty(self, index: int | np.ndarray) -> "Fits":
        arrays = (array[:, index] for array in (self.beta, self.objective, self.gap, self.status))
        beta, objective, gap, status = arrays
        return Fits(beta, objective, gap, status, self.fitter, self.note)
