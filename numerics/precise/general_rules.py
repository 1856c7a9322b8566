"""The least errors beyond two classes with proportional covariances."""

from functools import cached_property, lru_cache

from flint import arb, arb_mat

from derivations.errors import Undefined
from derivations.frame import dot
from derivations.population import Population
from numerics.precise.balls import ball
from numerics.precise.costs import at_cost
from numerics.precise.line_mixture import LineBoundary, boundary
from numerics.precise.optimal_rules import OptimalRules
from numerics.precise.route import Route
from numerics.precise.student_rules import StudentRules

# A minimum that is right to double precision lies where it was found to about half as many digits,
# unless the error is nearly flat there.
LOCATION_ERROR, ROUGHEST_LOCATION = 1e-6, 1e-4


class LineRules(OptimalRules):
    """A mixture with one informative dimension."""

    doubt = "The points at which the classes are equally likely were found by a scan."

    @cached_property
    def _boundary(self) -> LineBoundary:
        return boundary(self.population)

    @cached_property
    def _rules(self) -> tuple[int, list[arb_mat]]:
        """The label at the far left, and for each cut the linear rule that agrees with Bayes's beside it."""
        label, cuts, _ = self._boundary
        padding = [0] * (self.frame.identity.nrows() - 2)
        sides = (-label * (-1) ** k for k in range(len(cuts)))
        return label, [
            arb_mat([[x] for x in (-cut, 1, *padding)]) * y for cut, y in zip(cuts, sides, strict=True)
        ]

    def cuts(self) -> list[arb]:
        return self._distances_to(*self._rules[1])

    @property
    def is_linear(self) -> bool:
        return len(self._rules[1]) == 1 and self._boundary.beyond.is_zero()

    def constant_bayes_label(self) -> int | None:
        return self._rules[0] if not self._rules[1] and self._boundary.beyond.is_zero() else None

    @cached_property
    def _linear_bayes_rule(self) -> arb_mat:
        return self._at_fishers_scale(self._rules[1][0])

    @cached_property
    def bayes_error(self) -> arb:
        """Passing a cut changes the error by as much as it changes that of the constant rule before it."""
        label, rules = self._rules
        if not rules:
            return self.frame.priors[-label] + self._boundary.beyond
        later = (self.error(rule) - self.frame.priors[label * (-1) ** k] for k, rule in enumerate(rules[1:]))
        return sum(later, self.error(rules[0]) + self._boundary.beyond)

    @cached_property
    def best_linear(self) -> tuple[arb_mat | None, arb]:
        rule, error = self._best_of([self._at_fishers_scale(rule) for rule in self._rules[1]])
        # A cut beyond the scan changes a constant rule's error by no more than `beyond`.
        far = arb.min(*self.frame.priors.values()) + self._boundary.beyond
        return (rule, error) if self._boundary.beyond.is_zero() or error < far else (None, error.min(far))


class EstimatedRules(OptimalRules):
    """Any other population."""

    is_estimated = True
    doubt = (
        "The Bayes error and the best linear rule have no formula here. Both routes share one "
        "numerical estimate of each, and what rests on it is shown only to the digits that its error leaves."
    )

    @cached_property
    def bayes_error(self) -> arb:
        from numerics.precise.estimated_rules import bayes_error

        population = self.population
        variances = [{c.noise_variance for c in population.components if c.label == y} for y in (1, -1)]
        if population.noise_dimensions == float("inf") and population.has_telling_noise:
            if population.least_df is not None:
                raise Undefined("No Bayes error is derived for p → ∞ in a mixture with Student-t components.")
            if variances[0] & variances[1]:
                raise Undefined(
                    "No Bayes error is derived for p → ∞ in a mixture whose noise variances differ."
                )
            # With endless noise dimensions, their spread alone tells the classes apart.
            return arb(0)
        value, error, log_unit = map(float, bayes_error(population))
        return arb(value, error) * arb(log_unit).exp()

    @cached_property
    def best_linear(self) -> tuple[arb_mat | None, arb]:
        from numerics.precise.estimated_rules import RELATIVE_ERROR, best_linear_rule

        found, distance = best_linear_rule(self.population)
        padding = [0] * (self.frame.identity.nrows() - len(found))
        centred = arb_mat([[x] for x in (*map(float, found), *padding)])
        shift = dot(self.frame.slopes * centred, self.frame.components[0].mean)
        tilted = self._at_fishers_scale(centred - self.frame.intercept * shift).mid()
        rule, error = self._best_of([tilted])
        blur = arb(0, max(LOCATION_ERROR, 4 * distance) * max(abs(float(x)) for x in tilted.entries()))
        # No constant rule is returned: a cut far out in a tail, which no search finds, may beat it by a hair.
        is_found = rule is tilted and distance < ROUGHEST_LOCATION
        rule = tilted + arb_mat([[x] for x in (*[blur] * len(found), *padding)]) if is_found else None
        return rule, error * arb(1, RELATIVE_ERROR)


@lru_cache(maxsize=64)
def rules_for(route: Route, test: Population, bits: int) -> OptimalRules:
    return at_cost(_kind_of_rules(test.scored)(route, test, bits), test, ball)


def _kind_of_rules(population: Population) -> type[OptimalRules]:
    if population.cov_ratio is not None or population.has_fisher_boundary:
        return OptimalRules
    if population.scale_ratio is not None and population.class_mean(1) != population.class_mean(-1):
        return StudentRules
    is_on_a_line = population.dimension == 1 and not population.has_telling_noise
    return LineRules if is_on_a_line else EstimatedRules
