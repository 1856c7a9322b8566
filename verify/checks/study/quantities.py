"""The quantities that a study's expressions may name: those of each replicate, and the theory's."""

from fractions import Fraction
from typing import Any

import numpy as np

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.method import Method
from derivations.scalar import exact
from numerics.fitting import Status
from numerics.simulation import prediction as theory
from numerics.simulation.experiment import Learner, Outcome, Task
from verify.checks.study.design import Scope, StudyDesign
from verify.checks.study.store import Need, Store
from verify.checks.study.wording import UNKNOWN_BAYES_ERROR

SAMPLED = ("error", "excess", "separable", "beta_hat", "mean_influence")
DERIVED = (*theory.QUANTITIES, "bayes_error")
REHEARSED_REPLICATES = 3


class Unknowable(Exception):
    """A quantity that does not exist here, with the reason. The claim is then undecided."""


class Quantities:
    """Reads some `rows` of the store. Without them it is a rehearsal, which only collects the `needs`."""

    def __init__(self, design: StudyDesign, store: Store, rows: slice | None = None) -> None:
        self.design, self.store, self.rows = design, store, rows
        self.needs: dict[Need, None] = {}

    def derived(self, name: str, scope: Scope) -> Any:
        site = self.design.site(scope)
        if name == "bayes_error":
            if site.bayes_error is None:
                raise Unknowable(UNKNOWN_BAYES_ERROR)
            return site.bayes_error
        learner = self.design.learner(scope)
        value = learner.path[self._fixed_place(name, scope, learner)]
        rule, ridge = learner.rule, exact(value if isinstance(learner.rule, Loss) else 0)
        if isinstance(rule, Method) and rule.name == "wlda":
            rule = Method(rule.name, Fraction(str(value)))
        if learner.standardise and ridge:
            raise Refusal(f"{name} is not derived for a penalty on standardised predictors.")
        route = (*self.store.options.precise_routes, "symbolic")[0]
        limit = self.store.theory(rule, site.population, ridge, route)
        if name not in limit.values:
            raise Unknowable(f"{name} does not exist for {rule} here: {limit.reasons[name]}")
        return limit.values[name]

    def sampled(self, name: str, scope: Scope) -> np.ndarray:
        """An array whose last axis runs over the replicates."""
        learner = self.design.learner(scope)
        if name == "mean_influence":
            if not isinstance(learner.rule, Loss) or any(learner.path):
                raise Refusal("mean_influence needs a loss with no penalty.")
            score = self._outcome(scope, learner, tuple(self.derived("beta", scope).tolist())).score
            return -np.linalg.solve(self.derived("H", scope), score.T)
        outcome = self._outcome(scope, learner)
        if name == "beta_hat":
            if len(learner.path) > 1:
                raise Refusal("Coefficients are not kept along a path. Fix one, as in beta_hat(ridge=0.1).")
            return outcome.beta[:, 0].T
        if name == "separable":
            status = outcome.status[:, self._fixed_place(name, scope, learner)]
            return np.isin(status, (Status.SEPARABLE, Status.QUASI_SEPARABLE)).astype(float)
        place = self.design.place(scope, learner)
        error = outcome.error.min(axis=1) if place is None else outcome.error[:, place]
        return error if name == "error" else error - self.derived("bayes_error", scope)

    def _fixed_place(self, name: str, scope: Scope, learner: Learner) -> int:
        if (place := self.design.place(scope, learner)) is None:
            raise Refusal(
                f"{name} needs one penalty or weight, not a path. Fix one, as in {name}(ridge=0.1)."
            )
        return place

    def _outcome(self, scope: Scope, learner: Learner, score_at: tuple[float, ...] = ()) -> Outcome:
        site, n = self.design.site(scope), self.design.size(scope)
        task = Task(learner, n, len(learner.path) == 1, score_at)
        need = Need(site.train, site.test, max([n, *self.design.protocol.n]), task)
        self.needs[need] = None
        if self.rows is not None:
            return self.store.outcomes[need].rows(self.rows)
        by_place = np.ones((REHEARSED_REPLICATES, len(learner.path)))
        by_term = np.ones((REHEARSED_REPLICATES, site.train.p + 1))
        return Outcome(by_place, by_term[:, None], by_term, by_place, by_place, by_place)
