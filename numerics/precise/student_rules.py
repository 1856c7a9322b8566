"""The least errors for two Student-t classes with one ν and proportional scale matrices."""

from functools import cached_property

from flint import arb, arb_mat

from derivations.errors import Unresolved
from derivations.interval import undisguised
from numerics.precise.balls import ball
from numerics.precise.optimal_rules import OptimalRules


class StudentRules(OptimalRules):
    """The Bayes boundary is a sphere, which is flat just where (π₊/π₋)² = C^ν."""

    @property
    def _df(self) -> arb:
        return ball(self.population.components[0].df)

    @cached_property
    def is_linear(self) -> bool:
        population, odds = self.population, self.population.prior / (1 - self.population.prior)
        if not (2 * ball(odds).log() - self._df * self._ratio.log()).contains(0):
            return False
        if undisguised(odds**2 - population.scale_ratio ** population.components[0].df) != 0:
            raise Unresolved("The Bayes boundary is too nearly flat for this precision.")
        return True

    def _crossings(self, p: int) -> list[arb]:
        """The points at which the Bayes boundary of p dimensions meets Fisher's axis."""
        delta, ratio = self._axis[1], self._ratio
        if self.is_linear:
            return [(delta * delta + (ratio - 1) * self._df) / (2 * delta)]
        return self.route.student_cuts(delta, self.frame.priors[1], ratio, p, self._df)

    def cuts(self) -> list[arb]:
        """Each as the normal deviate at which the density has fallen as far."""
        try:
            distances = [
                (abs(cut) + self._axis[1]) / self._ratio.sqrt().min(arb(1)) for cut in self._crossings(1)
            ]
        except Unresolved:
            return [arb("inf")]
        return [((self._df + 1) * (z * z / self._df).log1p()).sqrt() for z in distances]

    @cached_property
    def _across_the_axis(self) -> list[arb_mat]:
        return [self._at_fishers_scale(self._cutting_at(cut)) for cut in self._crossings(1)]

    @cached_property
    def _linear_bayes_rule(self) -> arb_mat:
        return self._across_the_axis[0]

    def constant_bayes_label(self) -> int | None:
        if self.population.p == float("inf") or self._crossings(int(self.population.p)):
            return None
        odds = self.frame.priors[1] / self.frame.priors[-1]
        return 1 if 2 * odds.log() > self._df * self._ratio.log() else -1

    @cached_property
    def _curved_bayes_error(self) -> arb:
        if self.population.p == float("inf"):
            return self.route.student_endless_error(
                self._axis[1], self.frame.priors[1], self._ratio, self._df
            )
        prior, p = self.frame.priors[1], int(self.population.p)
        return self.route.student_bayes_error(self._axis[1], prior, self._ratio, p, self._df)
