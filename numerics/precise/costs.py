"""Expected costs. Taken into the priors, the costs make an error rate, which is then scaled back."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy

from derivations.population import ONES, Population


class RulesAtCost:
    """The `OptimalRules` of `population.scored`, with each error times the mean cost."""

    def __init__(self, rules: Any, mean_cost: Any) -> None:
        self._rules, self._mean_cost = rules, mean_cost
        components = tuple(replace(c, weight=c.weight * mean_cost) for c in rules.frame.components)
        self.frame = replace(rules.frame, components=components)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rules, name)

    def error(self, beta: Any) -> Any:
        return self._rules.error(beta) * self._mean_cost

    def excess(self, beta: Any) -> Any:
        return self._rules.excess(beta) * self._mean_cost

    @property
    def bayes_error(self) -> Any:
        return self._rules.bayes_error * self._mean_cost

    @property
    def best_linear(self) -> tuple[Any, Any]:
        rule, error = self._rules.best_linear
        return rule, error * self._mean_cost


def at_cost(rules: Any, test: Population, number: Callable[[sympy.Expr], Any]) -> Any:
    """`rules` are those of `test.scored`."""
    return rules if test.costs == ONES else RulesAtCost(rules, number(test.mean_of(test.costs)))
