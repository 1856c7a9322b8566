"""From a protocol and the values of its names to what must be simulated: a population, a learner and n."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy

from derivations.catalogue import Definition
from derivations.errors import BadPopulation, Refusal
from derivations.interval import in_range
from derivations.loss import Loss
from derivations.population import MAX_DIMENSION, Population
from derivations.problem import population_at
from derivations.rule import read_rule, rule_at
from derivations.scalar import ScalarReader, exact
from derivations.settings import REGIME_KEYS, SETTINGS
from derivations.syntax import parse
from numerics.simulation.experiment import Learner
from numerics.simulation.prediction import bayes_error
from numerics.simulation.sampling import Gaussians, gaussians
from verify.claims.study_schema import PathGrid, Protocol, StudyRule

POPULATION_KEYS = tuple(key for key in SETTINGS if key not in ("ridge", *REGIME_KEYS))
PATH_KEYS = ("ridge", "weight")
KEYS = (*POPULATION_KEYS, *PATH_KEYS, *REGIME_KEYS, "rule")

Names = Mapping[str, Any]
"""The value of each name: a setting, with n, the rule and any variable of a claim's own."""


class Place(NamedTuple):
    """As the value of `ridge` or `weight`: a place on the rule's own path. None leaves it to be chosen."""

    at: int | None


class Unbound(Exception):
    """An expression depends on a name that has several values, and none is chosen."""

    def __init__(self, axis: str, values: list[Any]) -> None:
        self.axis, self.values = axis, values


class SampledPopulation(NamedTuple):
    """A population, and what is computed from it once."""

    population: Population
    train: Gaussians
    test: Gaussians
    bayes_error: float | None


def number(value: Any, n: int | None = None) -> sympy.Expr:
    """A penalty may be a formula in n, such as 1/sqrt(n)."""
    if n is None or not isinstance(value, str):
        return exact(value)
    return ScalarReader({"n": sympy.Integer(n)}).read(parse(value))


class StudyDesign:
    """`sites` is shared by the designs of a run, so that equal populations share their simulations."""

    def __init__(
        self, protocol: Protocol, definitions: Mapping[str, Definition], sites: dict[str, SampledPopulation]
    ) -> None:
        self.protocol, self.definitions, self.sites = protocol, definitions, sites
        self.axes = protocol.axes
        self.base = {key: value for key, value in protocol.setting.items() if key not in self.axes}

    def value(self, scope: Names, key: str) -> Any:
        """None if the name has no value at all."""
        if key not in scope and key in self.axes:
            if len(self.axes[key]) > 1:
                raise Unbound(key, self.axes[key])
            return self.axes[key][0]
        return scope.get(key)

    def size(self, scope: Names) -> int:
        given = self.value(scope, "n")
        if given is None or not (n := exact(given)).is_Integer:
            raise Refusal("A study needs a whole sample size, such as n = 100.")
        return int(n)

    def site(self, scope: Names) -> SampledPopulation:
        given = {key: value for key in POPULATION_KEYS if (value := self.value(scope, key)) is not None}
        key = json.dumps(given, sort_keys=True)
        if key not in self.sites:
            if not exact(given.get("p", 1)) <= MAX_DIMENSION:
                raise BadPopulation(f"A study's p is a whole number, at most {MAX_DIMENSION}.")
            found = population_at(given)
            self.sites[key] = SampledPopulation(
                found, gaussians(found), gaussians(found.test), bayes_error(found)
            )
        return self.sites[key]

    def learner(self, scope: Names) -> Learner:
        if (name := self.value(scope, "rule")) is None:
            raise Refusal(
                'Name a rule, as in excess(hinge), or give the claim a loss such as loss = "hinge".'
            )
        recipe = self.protocol.rules.get(str(name)) or StudyRule.model_construct(loss=str(name))
        if bool(recipe.loss) == bool(recipe.method):
            raise Refusal("Each of a study's rules has either a loss or a method.")
        rule = read_rule(recipe.loss or recipe.method, self.definitions)
        if isinstance(rule, Loss):
            if recipe.weight is not None:
                raise Refusal("A weight belongs to the method wlda; a loss takes a ridge.")
            values = {key: value for key in rule.parameters if (value := self.value(scope, key)) is not None}
            path = self._path(scope, recipe, "ridge") or (0.0,)
            return Learner(rule_at(rule, values).require_values(), path, recipe.standardise)
        if (
            recipe.ridge is not None
            or recipe.standardise
            or (recipe.weight is not None and not rule.parameters)
        ):
            raise Refusal(f"{rule} takes no ridge and is not standardised, and only wlda takes a weight.")
        path = self._path(scope, recipe, "weight") if rule.parameters else ()
        if not all(0 <= weight <= 1 for weight in path):
            raise Refusal("The weights of wlda must be in [0, 1].")
        return Learner(rule.bind(path[0]) if len(path) == 1 else rule, path) if path else Learner.of(rule)

    def _path(self, scope: Names, recipe: StudyRule, key: str) -> tuple[float, ...]:
        """A value in the scope takes precedence over the rule's own."""
        given = self.value(scope, key)
        if given is None or isinstance(given, Place):
            given = getattr(recipe, key)
        if isinstance(given, PathGrid):
            if key == "ridge" and not given.first * given.last > 0:
                raise Refusal("A grid of penalties is logarithmic, so its first and last must be above 0.")
            spaced = np.geomspace if key == "ridge" else np.linspace
            return tuple(spaced(given.first, given.last, given.points).tolist())
        values = [] if given is None else given if isinstance(given, list) else [given]
        n = self.size(scope) if any("n" in parse(str(value)).names() for value in values) else None
        return tuple(float(in_range("ridge", number(value, n))) for value in values)

    def place(self, scope: Names, learner: Learner) -> int | None:
        """The chosen place on a learner's path; None when each sample is to take its best."""
        key = "ridge" if isinstance(learner.rule, Loss) else "weight"
        chosen = scope.get(key)
        if len(learner.path) == 1 or not isinstance(chosen, Place):
            return 0 if len(learner.path) == 1 else None
        if chosen.at is None:
            raise Unbound(key, [Place(k) for k in range(len(learner.path))])
        if chosen.at >= len(learner.path):
            raise Refusal("Rules that are compared along a path need paths of the same length.")
        return chosen.at
