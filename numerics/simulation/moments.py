"""Running moments of a vector, up to those that give the standard errors of its covariance."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Moments:
    """With d = value − mean: `second[i, j]` is Σdᵢdⱼ, `third` Σdᵢ²dⱼ and `fourth` Σdᵢ²dⱼ². Merge with +."""

    count: int
    mean: np.ndarray
    second: np.ndarray
    third: np.ndarray
    fourth: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """From one row for each replicate."""
        mean = values.sum(axis=0) / max(len(values), 1)
        d = values - mean
        squares = d * d
        return cls(len(values), mean, d.T @ d, squares.T @ d, squares.T @ squares)

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        mean = self.mean + (other.mean - self.mean) * (other.count / max(count, 1))
        sums = (a + b for a, b in zip(self._about(mean), other._about(mean), strict=True))
        return Moments(count, mean, *sums)

    def _about(self, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The three sums about another centre, by the binomial theorem and Σd = 0."""
        j = self.mean - centre
        i, squares = j[:, None], self.second.diagonal()[:, None]
        half = 2 * j * self.third + j**2 * squares
        return (
            self.second + self.count * i * j,
            self.third + j * squares + 2 * i * self.second + self.count * i**2 * j,
            self.fourth + half + half.T + 4 * i * j * self.second + self.count * (i * j) ** 2,
        )

    @property
    def covariance(self) -> np.ndarray:
        return self.second / (self.count - 1)

    @property
    def covariance_se(self) -> np.ndarray:
        """From the spread of the products dᵢdⱼ, so it does not assume normality."""
        spread = np.maximum(self.fourth - self.second**2 / self.count, 0)
        return np.sqrt(spread * self.count / (self.count - 1) ** 3)

    @property
    def mean_se(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal() / self.count)

    def contrast_se(self, i: int, j: int, factor: float = 1.0) -> float:
        """The standard error of mean[i] − factor·mean[j], paired."""
        squares = self.second[i, i] - 2 * factor * self.second[i, j] + factor**2 * self.second[j, j]
        return float(np.sqrt(max(squares, 0) / (self.count * (self.count - 1))))
