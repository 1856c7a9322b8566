"""A population as matrices over x̃ = (1, x), in any algebra: SymPy's, Arb's, or that of the proofs.

A matrix needs `+`, `-`, `*` (by a matrix, or by a scalar on the right), `transpose`, `inv` and `[i, j]`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add, mul
from typing import Any

import sympy

from derivations.population import ONES, Population


def dot(first: Any, second: Any) -> Any:
    return (first.transpose() * second)[0, 0]


def outer(first: Any, second: Any) -> Any:
    return first * second.transpose()


def total(terms: Any) -> Any:
    return reduce(add, terms)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A component: the mean μ̃ = (1, μ) and the covariance Σ̃ of x̃, whose first row and column are zero."""

    weight: Any
    label: int
    mean: Any
    covariance: Any
    second_moment: Any = field(init=False)
    df: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        # Not on first use, which may be at the low precision of Newton's first steps.
        object.__setattr__(self, "second_moment", outer(self.mean, self.mean) + self.covariance)

    def margin(self, beta: Any) -> tuple[Any, Any, Any]:
        """The margin's mean and variance, and u = Σ̃β, the direction in which x moves with it."""
        u = self.covariance * beta
        return dot(self.mean, beta) * self.label, dot(beta, u), u

    def law(self, mean: Any, spread: Any) -> tuple[Any, ...]:
        """What fixes the margin's distribution."""
        return mean, spread

    def level(self, coefficients: Sequence[Any]) -> Any:
        """The term in μ̃μ̃′ and Σ̃ of a second-order form of the chain rule."""
        return self.second_moment * coefficients[0]

    @property
    def variance(self) -> Any:
        """The covariance of x̃."""
        return self.covariance

    def product_variance(self, variance: Any, u: Any) -> Any:
        """The covariance of e·(β′e) for e = x̃ − μ̃, by Isserlis's theorem."""
        return self.covariance * variance + outer(u, u)


@dataclass(frozen=True, eq=False)
class Student(Gaussian):
    """A Gaussian given V = ν/χ²_ν, whose covariance is V times Σ̃. `mixing` has E V and E V², if finite.

    `df` stays an exact number. The margin's variance is that at V = 1, and so is `second_moment`.
    """

    mixing: tuple[Any, ...]

    def law(self, mean: Any, spread: Any) -> tuple[Any, ...]:
        return mean, spread, self.df

    def level(self, coefficients: Sequence[Any]) -> Any:
        """Σ̃ comes with a factor V and μ̃μ̃′ with none, so the latter has a coefficient of its own, the last."""
        return self.covariance * coefficients[0] + outer(self.mean, self.mean) * coefficients[-1]

    @property
    def variance(self) -> Any:
        """Where it is infinite, the scale matrix still gives Fisher's direction."""
        return self.covariance * self.mixing[0] if self.mixing else self.covariance

    def product_variance(self, variance: Any, u: Any) -> Any:
        first, second = self.mixing
        return super().product_variance(variance, u) * second + outer(u, u) * (second - first * first)


@dataclass(frozen=True, eq=False)
class Frame:
    """The components, with the algebra's identity matrix, its first column `intercept`, and two functions.

    `class_weights` are by label, unless both are 1. With fixed sizes, `strata` has each component's class.
    """

    components: tuple[Gaussian, ...]
    identity: Any
    intercept: Any
    sqrt: Callable[[Any], Any]
    log: Callable[[Any], Any]
    class_weights: dict[int, Any] | None = None
    strata: tuple[int, ...] = ()

    def weighted(self, power: int = 1) -> "Frame":
        """With a power of the class weights on the components: they enter the risk once, and G twice."""
        if self.class_weights is None:
            return self
        factors = {y: reduce(mul, [weight] * power) for y, weight in self.class_weights.items()}
        components = tuple(replace(c, weight=c.weight * factors[c.label]) for c in self.components)
        return replace(self, components=components, class_weights=None)

    def centred(self, second_moment: Any, integral: Callable[["Frame"], Any]) -> Any:
        """A vector's second moment, less the part that lies between the classes if their sizes are fixed.

        `integral` gives that vector's sum over the components of one class, each times its weight.
        """
        for stratum in sorted(set(self.strata)):
            members = tuple(c for c, own in zip(self.components, self.strata, strict=True) if own == stratum)
            part = integral(replace(self, components=members, strata=()))
            second_moment = second_moment - outer(part, part) / total(c.weight for c in members)
        return second_moment

    @cached_property
    def priors(self) -> dict[int, Any]:
        return {y: total(c.weight for c in self.components if c.label == y) for y in (1, -1)}

    @cached_property
    def class_means(self) -> dict[int, Any]:
        return {
            y: total(c.mean * (c.weight / prior) for c in self.components if c.label == y)
            for y, prior in self.priors.items()
        }

    @cached_property
    def pooled_covariance(self) -> Any:
        """The covariance within classes, with 1 in the intercept's place so that it has an inverse."""
        offsets = [(c, c.mean - self.class_means[c.label]) for c in self.components]
        within = total((c.variance + outer(d, d)) * c.weight for c, d in offsets)
        return within + outer(self.intercept, self.intercept)

    @cached_property
    def second_moment(self) -> Any:
        return total(c.second_moment * c.weight for c in self.components)

    @cached_property
    def slopes(self) -> Any:
        """The projection that drops the intercept."""
        return self.identity - outer(self.intercept, self.intercept)


def frame_of(
    population: Population,
    number: Callable[[sympy.Expr], Any] = lambda value: value,
    matrix: Callable[[list[list[Any]]], Any] = sympy.Matrix,
    sqrt: Callable[[Any], Any] = sympy.sqrt,
    log: Callable[[Any], Any] = sympy.log,
) -> Frame:
    """The noise dimensions are alike and independent, so one last coordinate stands for them all."""
    extra = [0] * bool(population.noise_dimensions)
    size = 1 + population.dimension + len(extra)
    components: list[Gaussian] = []
    for c in population.components:
        rows = [[0] * size, *([0, *map(number, row), *extra] for row in c.covariance)]
        rows += [[*[0] * (size - 1), number(c.noise_variance)]] * len(extra)
        mean = matrix([[entry] for entry in (1, *map(number, c.mean), *extra)])
        given = number(c.weight), c.label, mean, matrix(rows)
        components.append(
            Gaussian(*given)
            if c.df is None
            else Student(*given, tuple(map(number, c.mixing_moments)), df=c.df)
        )
    identity = [[int(i == j) for j in range(size)] for i in range(size)]
    weights = dict(zip((1, -1), map(number, population.class_weights), strict=True))
    return Frame(
        tuple(components),
        matrix(identity),
        matrix([row[:1] for row in identity]),
        sqrt,
        log,
        None if population.class_weights == ONES else weights,
        population.strata * population.has_fixed_sizes,
    )
