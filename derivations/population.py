"""A population: weighted, labelled components, each Gaussian or Student-t."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy

from derivations.component import MAX_DIMENSION as MAX_DIMENSION
from derivations.component import Component as Component
from derivations.component import Coordinates as Coordinates
from derivations.component import Square as Square
from derivations.component import as_covariance, as_vector, merged, spelled_alike
from derivations.errors import BadPopulation, UnknownName
from derivations.exclusion import exclusive
from derivations.interval import in_range, undisguised
from derivations.population_latex import population_latex
from derivations.scalar import decimal_text, exact
from derivations.settings import SETTINGS

ByClass = tuple[sympy.Expr, sympy.Expr]
"""A number for the positive class, and one for the negative."""

# The Bayes error takes time as the square of their number: some seconds at this many.
MAX_COMPONENTS = 20
HALF, ONES = sympy.S.Half, (sympy.S.One, sympy.S.One)


@dataclass(frozen=True)
class Population:
    """Build one with `canonical`, `gaussian` or `mixture`. Then see `with_label_noise` and `with_design`.

    `noise_dimensions` may be infinite, for the limit p → ∞. `clean` is the population before label noise,
    and `true_labels` are the components' labels before it.
    """

    components: tuple[Component, ...]
    noise_dimensions: int | float = 0
    clean: "Population | None" = None
    true_labels: tuple[int, ...] = ()
    class_weights: ByClass = ONES
    costs: ByClass = ONES
    has_fixed_sizes: bool = False

    def __post_init__(self) -> None:
        if len((self.clean or self).components) > MAX_COMPONENTS:
            raise BadPopulation(
                f"A mixture has at most {MAX_COMPONENTS} components, not {len(self.components)}. "
                "Merge those that nearly coincide."
            )
        if {component.label for component in self.components} != {1, -1}:
            raise BadPopulation("A population needs a component of each label, 1 and -1.")
        if len({len(component.mean) for component in self.components}) != 1:
            raise BadPopulation("The means have different lengths. Give every one the same dimension.")
        total = sympy.Add(*(component.weight for component in self.components))
        if total != 1 and sympy.cancel(total) != 1:
            raise BadPopulation(f"The components' weights sum to {decimal_text(total)}; they must sum to 1.")

    @classmethod
    @exclusive
    def canonical(
        cls, delta: Any, prior: Any = HALF, p: Any = 1, cov_ratio: Any = 1, df: Any = None
    ) -> "Population":
        """N(Δ/2·e₁, I) against N(−Δ/2·e₁, C·I).

        Parameters
        ----------
        delta : number or SymPy symbol
            The Mahalanobis distance Δ. Any number may be given as exact text, such as "2/3".
        prior : number
            The share of the positive class.
        p : int or "inf"
        cov_ratio : number
            C.
        df : number, optional
            ν, for Student-t classes with those scale matrices.

        Examples
        --------
        >>> Population.canonical(2, prior="2/3", p=5).noise_dimensions
        4
        """
        half = in_range("delta", delta) / 2
        return cls.gaussian([half], [-half], prior=prior, p=p, cov_ratio=cov_ratio, df=df)

    @classmethod
    @exclusive
    def gaussian(
        cls,
        mu_pos: Any,
        mu_neg: Any,
        covariance: Any = 1,
        prior: Any = HALF,
        *,
        covariance_neg: Any = None,
        cov_ratio: Any = 1,
        p: Any = None,
        df: Any = None,
    ) -> "Population":
        """N(mu_pos, covariance) against N(mu_neg, cov_ratio·covariance_neg).

        Parameters
        ----------
        mu_pos, mu_neg : sequence of numbers
        covariance, covariance_neg
            A matrix, a diagonal or one variance. The negative class has the positive one's unless given.
        prior, cov_ratio : number
        p : int or "inf", optional
            Above the means' length, it adds noise dimensions.
        df : number, optional
            ν, for Student-t classes. The covariances are then their scale matrices.

        Examples
        --------
        >>> Population.gaussian([1, 0], [-1, 1], [[2, 1], [1, 2]], prior=0.3).prior
        3/10
        """
        weight, ratio = in_range("prior", prior), in_range("cov_ratio", cov_ratio)
        positive = Component(weight, 1, mu_pos, covariance, df=df)
        mean = as_vector(mu_neg)
        if len(mean) != len(positive.mean):
            raise BadPopulation(f"mu_pos has {len(positive.mean)} entries, but mu_neg has {len(mean)}.")
        base = positive.covariance if covariance_neg is None else as_covariance(covariance_neg, len(mean))
        scaled = base if ratio == 1 else tuple(tuple(ratio * entry for entry in row) for row in base)
        return cls.mixture([positive, Component(1 - weight, -1, mean, scaled, ratio, df)], p)

    @classmethod
    @exclusive
    def mixture(cls, components: Iterable[Component], p: Any = None) -> "Population":
        """Any mixture of Gaussian and Student-t components.

        Parameters
        ----------
        components : iterable of Component
            Up to 20, whose weights sum to 1.
        p : int or "inf", optional

        Examples
        --------
        >>> parts = [Component(0.5, 1, [1]), Component(0.4, -1, [-1]), Component(0.1, -1, [5])]
        >>> Population.mixture(parts).class_mean(-1)
        (1/5,)
        """
        population = cls(merged(spelled_alike(tuple(components))))
        if p is None:
            return population
        total = exact(p)
        if not (total == sympy.oo or (total.is_Integer and total >= population.dimension)):
            raise BadPopulation(
                f'p must be "inf" or a whole number, at least {population.dimension}; '
                f"not {decimal_text(total)}."
            )
        extra = total - population.dimension
        return replace(population, noise_dimensions=float("inf") if extra.is_infinite else int(extra))

    @exclusive
    def with_label_noise(self, rate: Any, rate_neg: Any = None) -> "Population":
        """This population with some training labels flipped. Rules are still scored on clean labels.

        Parameters
        ----------
        rate : number
        rate_neg : number, optional
            The rate in the negative class, if it differs.

        Examples
        --------
        >>> Population.canonical(2).with_label_noise(0.2, 0).prior
        2/5
        """
        rates = {1: exact(rate), -1: exact(rate if rate_neg is None else rate_neg)}
        if all(r.is_number for r in rates.values()) and (min(rates.values()) < 0 or sum(rates.values()) >= 1):
            shown = " and ".join(map(decimal_text, rates.values()))
            raise BadPopulation(
                f"The classes' noise rates must not be negative, and must sum to less than 1; not {shown}."
            )
        if not any(rates.values()):
            return self
        labelled = [
            (replace(component, weight=component.weight * share, label=component.label * flip), true_label)
            for component, true_label in zip(self.components, self.strata, strict=True)
            for flip, share in ((1, 1 - rates[component.label]), (-1, rates[component.label]))
            if share != 0
        ]
        components, true_labels = zip(*labelled, strict=True)
        return replace(self, components=components, clean=self.test, true_labels=true_labels)

    @exclusive
    def with_design(
        self,
        *,
        weight_pos: Any = None,
        weight_neg: Any = None,
        cost_pos: Any = None,
        cost_neg: Any = None,
        sampling: str | None = None,
    ) -> "Population":
        """This population, sampled, weighted or scored in another way. What is not given stays as it is.

        Parameters
        ----------
        weight_pos, weight_neg : number
            Factors on the training loss, by the observed label. They start at 1, and are not normalised.
        cost_pos, cost_neg : number
            The cost of misclassifying a positive or a negative. Every error is then an expected cost.
        sampling : {"random", "fixed"}
            Whether the class sizes are binomial, or fixed at n·π before any label is flipped.

        Examples
        --------
        >>> Population.canonical(2, prior=0.2).with_design(weight_pos=4, sampling="fixed").weighted.prior
        1/2
        """

        def by_class(name: str, given: tuple[Any, Any], present: ByClass) -> Any:
            keys = zip((f"{name}_pos", f"{name}_neg"), given, present, strict=True)
            return tuple(old if new is None else in_range(key, new) for key, new, old in keys)

        if sampling is not None and (sampling := str(sampling).lower()) not in SETTINGS["sampling"].choices:
            raise UnknownName(f"Unknown sampling {sampling!r}.", sampling, SETTINGS["sampling"].choices)
        design = (
            by_class("weight", (weight_pos, weight_neg), self.class_weights),
            by_class("cost", (cost_pos, cost_neg), self.costs),
            self.has_fixed_sizes if sampling is None else sampling == "fixed",
        )
        if design == (self.class_weights, self.costs, self.has_fixed_sizes):
            return self
        return replace(self, class_weights=design[0], costs=design[1], has_fixed_sizes=design[2])

    @cached_property
    def test(self) -> "Population":
        """What rules are scored on: label noise, class weights and fixed sizes touch training only."""
        pos, neg = self.costs
        return (self.clean or self).with_design(
            weight_pos=1, weight_neg=1, cost_pos=pos, cost_neg=neg, sampling="random"
        )

    @cached_property
    def weighted(self) -> "Population":
        """With the class weights taken into the priors. Its risk is this one's over the mean weight."""
        return self._tilted(self.class_weights, class_weights=ONES)

    @cached_property
    def scored(self) -> "Population":
        """`test` with the costs taken into the priors. Its error rate is the cost over the mean cost."""
        return self.test._tilted(self.costs, costs=ONES)

    @cached_property
    def mean_weight(self) -> sympy.Expr:
        return self.mean_of(self.class_weights)

    def mean_of(self, factors: ByClass) -> sympy.Expr:
        return self.prior * factors[0] + (1 - self.prior) * factors[1]

    def _tilted(self, factors: ByClass, **changes: Any) -> "Population":
        if factors == ONES:
            return self
        mean = self.mean_of(factors)
        tilted = (replace(c, weight=c.weight * factors[c.label < 0] / mean) for c in self.components)
        return replace(self, components=tuple(tilted), **changes)

    def with_noise_dimensions(self, count: float) -> "Population":
        """This population with that many noise dimensions in place of its own.

        Parameters
        ----------
        count : int, or infinity

        Examples
        --------
        >>> Population.canonical(2).with_noise_dimensions(4).p
        5
        """
        return replace(
            self, noise_dimensions=count, clean=self.clean and self.clean.with_noise_dimensions(count)
        )

    @property
    def strata(self) -> tuple[int, ...]:
        """The class from which each component's points are drawn."""
        return self.true_labels or tuple(component.label for component in self.components)

    @property
    def dimension(self) -> int:
        """The number of informative dimensions."""
        return len(self.components[0].mean)

    @property
    def p(self) -> int | float:
        return self.dimension + self.noise_dimensions

    @property
    def prior(self) -> sympy.Expr:
        return sympy.Add(*(component.weight for component in self.components if component.label == 1))

    def class_mean(self, label: int) -> Coordinates:
        members = [component for component in self.components if component.label == label]
        total = sum(member.weight for member in members)
        return tuple(sum(m.weight * m.mean[i] for m in members) / total for i in range(self.dimension))

    @cached_property
    def distance(self) -> sympy.Expr:
        """Δ: the Mahalanobis distance between the classes' means, in the first positive covariance."""
        gap = sympy.Matrix(self.class_mean(1)) - sympy.Matrix(self.class_mean(-1))
        covariance = next(component.covariance for component in self.components if component.label == 1)
        return sympy.sqrt(sympy.expand(gap.dot(sympy.Matrix(covariance).LUsolve(gap))))

    @cached_property
    def classes(self) -> tuple[Component, Component] | None:
        """The positive and the negative component, when each class is one Gaussian."""
        if len(self.components) != 2:
            return None
        first, second = self.components
        return (first, second) if first.label == 1 else (second, first)

    @cached_property
    def least_df(self) -> sympy.Expr | None:
        """That of the heaviest tails; None if every component is Gaussian."""
        degrees = {component.df for component in self.components} - {None}
        return sympy.Min(*degrees) if degrees else None

    @property
    def has_telling_noise(self) -> bool:
        """Whether the spread of the noise dimensions tells of a point's component, or of its scale."""
        variances = {component.noise_variance for component in self.components}
        return bool(self.noise_dimensions) and (len(variances) > 1 or self.least_df is not None)

    @cached_property
    def scale_ratio(self) -> sympy.Expr | None:
        """C, when each class is one component, and they differ only in their means and by Σ₋ = CΣ₊."""
        if self.classes is None or self.classes[0].df != self.classes[1].df:
            return None
        positive, negative = self.classes
        ratio = _ratio(negative.covariance, positive.covariance)
        if ratio is None or (
            self.noise_dimensions and undisguised(ratio * positive.noise_variance - negative.noise_variance)
        ):
            return None
        return ratio

    @property
    def cov_ratio(self) -> sympy.Expr | None:
        """C, when the classes are N(μ₊, Σ) and N(μ₋, CΣ) in all p dimensions. It is 1 in the LDA setting."""
        return self.scale_ratio if self.least_df is None else None

    @cached_property
    def has_fisher_boundary(self) -> bool:
        """Whether Fisher's rule is the Bayes rule: in the LDA setting, or by symmetry.

        Mirrored classes that are scale mixtures about one mean each have densities that fall with one
        Mahalanobis distance, so the likelier class is the nearer one.
        """
        if self.cov_ratio == 1:
            return True
        first, places = self.components[0], {(c.label, c.mean) for c in self.components}
        is_elliptical = all(_ratio(c.covariance, first.covariance) is not None for c in self.components)
        return len(places) == len({mean for _, mean in places}) == 2 and is_elliptical and self.is_symmetric

    @cached_property
    def is_balanced_canonical(self) -> bool:
        half, identity = self.class_mean(1)[0], sympy.eye(self.dimension).tolist()
        is_standard = all(
            not any(map(undisguised, (c.mean[0] - c.label * half, *c.mean[1:])))
            and [list(map(undisguised, row)) for row in c.covariance] == identity
            and (c.noise_variance == 1 or not self.noise_dimensions)
            and c.df == self.components[0].df
            for c in self.components
        )
        return bool(is_standard and undisguised(self.prior) == HALF and half.is_positive)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether reflecting x through its mean and swapping the labels leaves the population as it is."""
        twice_mean = [a + b for a, b in zip(self.class_mean(1), self.class_mean(-1), strict=True)]
        seen = [(c.weight, c.label, c.mean, c.covariance, c.noise_variance, c.df) for c in self.components]
        mirrored = [
            (weight, -label, tuple(t - x for t, x in zip(twice_mean, mean, strict=True)), *spread)
            for weight, label, mean, *spread in seen
        ]
        return all(seen.count(component) == mirrored.count(component) for component in seen)

    @exclusive
    def _repr_latex_(self) -> str:
        return population_latex(self)


def _ratio(matrix: Square, base: Square) -> sympy.Expr | None:
    """The factor by which one is the other, if there is one."""
    ratio = undisguised(matrix[0][0] / base[0][0])
    pairs = (pair for rows in zip(matrix, base, strict=True) for pair in zip(*rows, strict=True))
    return ratio if not any(undisguised(entry - ratio * other) for entry, other in pairs) else None
