"""The least errors that a test population allows: of any rule, and of a linear one."""

from dataclasses import replace
from functools import cached_property, reduce

import sympy
from flint import arb, arb_mat

from derivations.errors import Undefined, Unresolved
from derivations.fisher import fisher_rule
from derivations.frame import dot, outer
from derivations.population import Population
from numerics.precise.balls import ball, ball_frame
from numerics.precise.route import Route


class OptimalRules:
    """For two Gaussian classes with proportional covariances, or wherever Fisher's rule is the Bayes rule.

    Use it at the precision at which it was made.
    """

    doubt = ""
    is_estimated = False

    def __init__(self, route: Route, test: Population, bits: int) -> None:
        self.route, self.population, self.frame = route, test.scored, ball_frame(test.scored)
        self._test = test

    def error(self, beta: arb_mat) -> arb:
        """Of any linear rule, a constant one included."""
        bulk, tails = self._error_parts(beta)
        return ball(bulk) + tails

    def excess(self, beta: arb_mat) -> arb:
        """Over the Bayes error."""
        (bulk, tails), (bayes_bulk, bayes_tails) = self._error_parts(beta), self._bayes_parts
        return ball(bulk - bayes_bulk) + tails - bayes_tails

    def _error_parts(self, beta: arb_mat) -> tuple[sympy.Expr, arb]:
        """The exact weight of the components that are mostly wrong, and what the tails add or take from it.

        Two rules that both nearly always name one class differ only in tails far below the working precision.
        """
        bulk, tails = sympy.S.Zero, arb(0)
        has_slope = not all(entry.is_zero() for entry in beta.entries()[1:])
        for exact, component in zip(self.population.components, self.frame.components, strict=True):
            mean = component.margin(beta)[0].mid()
            # A rule that is 0 everywhere names the positive class.
            side = component.label if mean.is_zero() else -1 if mean < 0 else 1
            bulk += exact.weight if side < 0 else 0
            if has_slope:
                tails += side * self.route.error_rate(
                    replace(self.frame, components=(component,)), beta * side
                )
        return bulk, tails

    @cached_property
    def _bayes_parts(self) -> tuple[sympy.Expr, arb]:
        if self.is_linear:
            return self._error_parts(self.bayes_rule)
        if (label := self.constant_bayes_label()) is not None:
            return self._error_parts(self.frame.intercept * label)
        return sympy.S.Zero, self.bayes_error

    def constant_bayes_label(self) -> int | None:
        """The wider class, if it is the likelier one everywhere. More dimensions favour the narrower."""
        if self.population.cov_ratio is None or self.population.p == float("inf"):
            return None
        ratio, priors = self._ratio, self.frame.priors
        weight = priors[1] * ratio.sqrt() ** (int(self.population.p) - 1)
        share = weight / (weight + priors[-1])
        if ratio > 1 and share > 0.5:
            return None
        cuts = self.route.stationary_cuts(self._axis[1], share, ratio) if share < 1 else None
        if cuts is None or not all(cut.is_finite() for cut in cuts):
            raise Unresolved("Whether the Bayes rule is constant cannot be told at this precision.")
        return None if cuts else -1 if ratio > 1 else 1

    def cuts(self) -> list[arb]:
        """Where the Bayes rule of one dimension changes class, in each class's standard deviations."""
        if self.is_linear:
            return self._distances_to(self.bayes_rule)
        if self.population.cov_ratio in (None, 1):
            return []
        delta, ratio = self._axis[1], self._ratio
        found = self.route.stationary_cuts(delta, self.frame.priors[1], ratio)
        return [z for cut in found for z in (cut, (abs(cut) + delta) / ratio.sqrt())]

    def _distances_to(self, *rules: arb_mat) -> list[arb]:
        margins = (c.margin(rule) for rule in rules for c in self.frame.components)
        return [mean / variance.sqrt() for mean, variance, _ in margins if variance > 0]

    @property
    def is_linear(self) -> bool:
        """Whether the Bayes rule is known to be linear."""
        return self.population.has_fisher_boundary

    @property
    def _ratio(self) -> arb:
        return ball(self.population.scale_ratio)

    @cached_property
    def _axis(self) -> tuple[arb_mat, arb, arb]:
        """Fisher's slope Σ₊⁻¹(μ₊ − μ₋), the Mahalanobis distance Δ, and the slope's length, which is Δ too.

        Where the means coincide every direction is alike, and the first coordinate serves.
        """
        frame = self.frame
        positive = next(component for component in frame.components if component.label == 1)
        if self.population.class_mean(1) == self.population.class_mean(-1):
            first = arb_mat([row[1:2] for row in frame.identity.tolist()])
            return first, arb(0), positive.covariance[1, 1].sqrt()
        slope = frame.slopes * fisher_rule(
            frame, positive.covariance + outer(frame.intercept, frame.intercept)
        )
        delta = dot(slope, frame.class_means[1] - frame.class_means[-1]).sqrt()
        return slope, delta, delta

    @property
    def bayes_rule(self) -> arb_mat:
        if not self.is_linear:
            raise Undefined("No linear rule is known to be the Bayes rule in this population.")
        return self._linear_bayes_rule

    @cached_property
    def _linear_bayes_rule(self) -> arb_mat:
        return fisher_rule(self.frame)

    @cached_property
    def bayes_error(self) -> arb:
        return (
            ball(self._bayes_parts[0]) + self._bayes_parts[1] if self.is_linear else self._curved_bayes_error
        )

    @cached_property
    def _curved_bayes_error(self) -> arb:
        ratio, p = self._ratio, self.population.p
        # With endless noise dimensions, their spread alone tells the classes apart.
        return (
            arb(0)
            if p == float("inf")
            else self.route.bayes_error(self._axis[1], self.frame.priors[1], ratio, int(p))
        )

    @cached_property
    def best_linear(self) -> tuple[arb_mat | None, arb]:
        """The rule and its error. It cuts across Fisher's axis, facing either way, or is constant."""
        if self.is_linear:
            return self.bayes_rule, self.bayes_error
        return self._best_of([rule * side for rule in self._across_the_axis for side in (1, -1)])

    @cached_property
    def _across_the_axis(self) -> list[arb_mat]:
        """The rules at whose cuts the error is stationary."""
        cuts = self.route.stationary_cuts(self._axis[1], self.frame.priors[1], self._ratio)
        return list(map(self._cutting_at, cuts))

    def _cutting_at(self, cut: arb) -> arb_mat:
        """That far from the positive mean towards the negative one, in Mahalanobis distance."""
        slope, _, length = self._axis
        return slope + self.frame.intercept * (cut * length - dot(slope, self.frame.class_means[1]))

    def _best_of(self, tilted: list[arb_mat]) -> tuple[arb_mat | None, arb]:
        """Among these rules and the two constant ones. There is no rule if the balls cannot tell which."""
        rules = [self.frame.intercept, -self.frame.intercept, *tilted]
        parts = list(map(self._error_parts, rules))
        best = [
            (rule, ball(bulk) + tails)
            for rule, (bulk, tails) in zip(rules, parts, strict=True)
            if not any(ball(bulk - other) + tails - others > 0 for other, others in parts)
        ]
        return best[0] if len(best) == 1 else (None, reduce(arb.min, (error for _, error in best)))

    def _at_fishers_scale(self, rule: arb_mat) -> arb_mat:
        """With a slope as long as Fisher's in the pooled covariance's metric, unless Fisher's is 0."""
        # Costs change no fit, so they are left out of the scale.
        frame = ball_frame(self._test)
        slopes = [frame.slopes * each for each in (fisher_rule(frame), rule)]
        fishers, own = (dot(slope, frame.pooled_covariance * slope) for slope in slopes)
        return rule * (fishers / own).sqrt() if fishers > 0 else rule
