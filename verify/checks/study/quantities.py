"""The quantities that a study's expressions may name: those of each replicate, and the theory's."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from derivations.envelope import can_separate
from derivations.errors import Refusal, Undefined
from derivations.loss import Loss
from derivations.method import LDA, Method
from derivations.problem import Problem
from derivations.quantities import OF_THE_POPULATION, QUANTITIES
from derivations.syntax import Node
from numerics.fitting import Status
from numerics.predicted.expected import PredictedMean
from numerics.simulation.experiment import Learner, Outcome, Task
from numerics.simulation.prediction import expected_at
from verify.checks.study.design import Names, StudyDesign
from verify.checks.study.disturbed import disturbed
from verify.checks.study.stack import Stack
from verify.checks.study.store import Need, Store
from verify.checks.study.wording import UNKNOWN_BAYES_ERROR
from verify.language.quantities import require_in_formula, require_in_regime

SAMPLED = ("error", "excess", "separable", "beta_hat", "mean_influence")
REHEARSED_REPLICATES = 3


def is_bounded(node: Node) -> bool:
    """Over all samples, as an error rate and a condition are, and their sums and products."""
    if node.kind in ("compare", "logic") or not node.names() & {*SAMPLED}:
        return True
    if node.label in SAMPLED:
        return node.label in ("error", "excess", "separable")
    if node.label in ("/", "^"):
        first, second = node.children
        is_safe = second.kind == "number" or (node.label == "/" and not second.names() & {*SAMPLED})
        return is_safe and is_bounded(first)
    return all(map(is_bounded, node.children))


class Quantities:
    """Reads some `rows` of the store. Without them it is a rehearsal, which only collects the `needs`."""

    def __init__(self, design: StudyDesign, store: Store, rows: slice | None = None) -> None:
        self.design, self.store, self.rows = design, store, rows
        self.needs: dict[Need, None] = {}
        self._disturbed: dict[Need, Outcome] | None = None

    def disturbed(self) -> "Quantities":
        other = Quantities(self.design, self.store, self.rows)
        other._disturbed = {}
        return other

    def derived(self, name: str, scope: Names) -> Any:
        """It raises `Undefined` for what does not exist here, and the claim is then undecided."""
        value = self._predicted(name, scope)
        return Stack(value.reshape(1, len(value), -1)) if QUANTITIES[name].indices else np.float64(value)

    def of_population(self, name: str, scope: Names) -> Stack:
        test = self.design.site(scope).test
        if len(test.labels) != 2:
            raise Refusal(f"{name} belongs to two Gaussian classes, and this study has a mixture.")
        k, noise = int(np.argmax(test.labels) ^ (name == "mu_neg")), test.p - test.means.shape[1]
        if name == "Sigma":
            return Stack(
                block_diag(test.roots[k] @ test.roots[k].T, test.noise_scales[k] ** 2 * np.eye(noise))[None]
            )
        return Stack(
            (np.eye(test.p)[0] if name == "e1" else np.pad(test.means[k], (0, noise)))[None, :, None]
        )

    def _predicted(self, name: str, scope: Names) -> Any:
        site = self.design.site(scope)
        if name == "bayes_error":
            if site.bayes_error is None:
                raise Undefined(UNKNOWN_BAYES_ERROR)
            return site.bayes_error
        if QUANTITIES[name].variable:
            raise Refusal(f"{name} depends on the loss alone. Claim it without a study.")
        if QUANTITIES[name].of == "observation":
            raise Refusal(
                f"{name} is that of one observation. A study has mean_influence, its mean in a sample."
            )
        if name.startswith("expected_"):
            return getattr(self.expected(scope), name.removeprefix("expected_"))
        problem = Problem(LDA, site.population) if name in OF_THE_POPULATION else self._problem(name, scope)
        problem = replace(
            problem,
            **{key: self.design.value(scope, key) for key in ("kappa", QUANTITIES[name].needs) if key},
        )
        require_in_formula(name, problem.rule)
        require_in_regime(name, problem)
        limit = self.store.predict(
            problem, self.store.options.theory_routes[0], name == "separability_threshold"
        )
        if name not in limit.values:
            raise Undefined(f"{name} does not exist for {problem.rule} here: {limit.reasons[name]}")
        return limit.values[name]

    def expected(self, scope: Names) -> PredictedMean:
        """On a path of penalties, the prediction takes the best as a sample does."""
        learner = self.design.learner(scope)
        is_tuned = self.design.place(scope, learner) is None
        problem = self._problem("expected_error", scope, 0 if is_tuned else None)
        problem = replace(problem, n=self.design.size(scope), kappa=self.design.value(scope, "kappa"))
        return expected_at(problem, self.design.site(scope).bayes_error, learner.path * is_tuned)

    def _problem(self, name: str, scope: Names, place: int | None = None) -> Problem:
        learner, population = self.design.learner(scope), self.design.site(scope).population
        value = learner.path[self._fixed_place(name, scope, learner) if place is None else place]
        if isinstance(learner.rule, Method):
            return Problem(
                Method("wlda").bind(value) if learner.rule.name == "wlda" else learner.rule, population
            )
        if learner.standardise and value and not QUANTITIES[name].is_predicted:
            raise Refusal(f"{name} is not derived for a penalty on standardised predictors.")
        return Problem(learner.rule, population, value, standardise=learner.standardise)

    def sampled(self, name: str, scope: Names) -> Any:
        """A number or a vector for each replicate."""
        learner = self.design.learner(scope)
        if name == "mean_influence":
            if not isinstance(learner.rule, Loss) or any(learner.path):
                raise Refusal("mean_influence needs a loss with no penalty.")
            score = self._outcome(scope, learner, tuple(self._predicted("beta", scope).tolist())).score
            return Stack(-np.linalg.solve(self._predicted("H", scope), score.T).T[..., None])
        outcome = self._outcome(scope, learner)
        if name == "beta_hat":
            if len(learner.path) > 1:
                raise Refusal("Coefficients are not kept along a path. Fix one, as in beta_hat(ridge=0.1).")
            return Stack(outcome.beta[:, 0, :, None])
        if name == "separable":
            at = self._fixed_place(name, scope, learner)
            if not (isinstance(learner.rule, Loss) and can_separate(learner.rule)) or learner.path[at]:
                raise Refusal(
                    "Only a loss such as the hinge, with no ridge, finds out if a sample is separable."
                )
            status = outcome.status[:, at]
            return np.isin(status, (Status.SEPARABLE, Status.QUASI_SEPARABLE)).astype(float)
        place = self.design.place(scope, learner)
        error = outcome.error.min(axis=1) if place is None else outcome.error[:, place]
        return error if name == "error" else error - self.derived("bayes_error", scope)

    def _fixed_place(self, name: str, scope: Names, learner: Learner) -> int:
        if (place := self.design.place(scope, learner)) is None:
            raise Refusal(
                f"{name} needs one penalty or weight, not a path. Fix one, as in {name}(ridge=0.1)."
            )
        return place

    def _outcome(self, scope: Names, learner: Learner, score_at: tuple[float, ...] = ()) -> Outcome:
        if self.design.value(scope, "kappa") is not None:
            raise Refusal(
                "A sample has an n and a p. Give kappa to a limit alone, as in limit_error(kappa=p/n)."
            )
        site, n = self.design.site(scope), self.design.size(scope)
        task = Task(learner, n, len(learner.path) == 1, score_at)
        need = Need(site.train, site.test, max([n, *self.design.protocol.n]), task)
        self.needs[need] = None
        if self.rows is not None:
            outcome = self.store.outcomes[need].rows(self.rows)
            if (known := self._disturbed) is not None and need not in known:
                known[need] = disturbed(outcome, site.train, n, len(known))
            return outcome if known is None else known[need]
        by_place = np.ones((REHEARSED_REPLICATES, len(learner.path)))
        by_term = np.ones((REHEARSED_REPLICATES, site.train.p + 1))
        return Outcome(by_place, by_term[:, None], by_term, by_place, by_place, by_place)
