"""A matrix for each replicate or resample, with the operations that the formula language asks for."""

from typing import Any

import numpy as np


class Stack:
    """`array` is indexed by replicate, row and column. A matrix of the theory is one layer, shared by all."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @classmethod
    def of(cls, value: Any) -> "Stack":
        return value if isinstance(value, Stack) else cls(np.reshape(value, (-1, 1, 1)))

    def __getitem__(self, index: tuple[int, int]) -> Any:
        entries = self.array[:, index[0], index[1]]
        return entries if len(entries) > 1 else entries[0]

    def transpose(self) -> "Stack":
        return Stack(self.array.mT)

    def __neg__(self) -> "Stack":
        return Stack(-self.array)

    def __add__(self, other: "Stack") -> "Stack":
        return Stack(self.array + other.array)

    def __mul__(self, other: Any) -> "Stack":
        return Stack(
            self.array @ other.array if isinstance(other, Stack) else self.array * Stack.of(other).array
        )
