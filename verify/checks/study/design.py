"""From a protocol and the values of its names to what must be simulated: a population, a learner and n."""

import json
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy

from derivations import problem as setting
from derivations.catalogue import Definition
from derivations.errors import BadPopulation, Refusal, UnknownName
from derivations.loss import Loss
from derivations.method import METHODS, Method
from derivations.population import MAX_DIMENSION, Population
from derivations.scalar import ScalarReader, exact
from derivations.settings import SETTING_KEYS
from derivations.syntax import parse
from numerics.simulation.experiment import Learner
from numerics.simulation.prediction import bayes_error
from numerics.simulation.sampling import Gaussians, gaussians
from verify.checks.study.protocol import PathGrid, Protocol, Rule

POPULATION_KEYS = (*(key for key in SETTING_KEYS if key != "ridge"), "signal", "correlation")
PATH_KEYS = ("ridge", "weight")
KEYS = (*POPULATION_KEYS, *PATH_KEYS, "n", "rule")
SIGNALS = ("sparse", "dense")

Scope = Mapping[str, Any]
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

    def value(self, scope: Scope, key: str) -> Any:
        """None if the name has no value at all."""
        if key not in scope and key in self.axes:
            if len(self.axes[key]) > 1:
                raise Unbound(key, self.axes[key])
            return self.axes[key][0]
        return scope.get(key)

    def size(self, scope: Scope) -> int:
        given = self.value(scope, "n")
        if given is None or not (n := exact(given)).is_Integer:
            raise Refusal("A study needs a whole sample size, such as n = 100.")
        return int(n)

    def site(self, scope: Scope) -> SampledPopulation:
        given = {key: value for key in POPULATION_KEYS if (value := self.value(scope, key)) is not None}
        key = json.dumps(given, sort_keys=True)
        if key not in self.sites:
            found = _population(given)
            self.sites[key] = SampledPopulation(
                found, gaussians(found), gaussians(found.test), bayes_error(found)
            )
        return self.sites[key]

    def recipe(self, scope: Scope) -> Rule:
        if (name := self.value(scope, "rule")) is None:
            raise Refusal(
                'Name a rule, as in excess(hinge), or give the claim a loss such as loss = "hinge".'
            )
        name = str(name)
        if name in self.protocol.rules:
            return self.protocol.rules[name]
        return Rule(method=name.lower()) if name.lower() in METHODS else Rule(loss=name)

    def rule(self, scope: Scope) -> Loss | Method:
        recipe = self.recipe(scope)
        if (recipe.loss is None) == (recipe.method is None):
            raise Refusal("Each of a study's rules has either a loss or a method.")
        if recipe.loss is not None:
            loss = _loss(recipe.loss, _Definitions(self.definitions))
            values = {key: value for key in loss.parameters if (value := self.value(scope, key)) is not None}
            return loss.bind(**values).require_values()
        path = self._path(scope, recipe, "weight") if recipe.method == "wlda" else ()
        return Method(str(recipe.method), Fraction(str(path[0])) if len(path) == 1 else Fraction(1, 2))

    def learner(self, scope: Scope) -> Learner:
        recipe, rule = self.recipe(scope), self.rule(scope)
        if isinstance(rule, Loss):
            if recipe.weight is not None:
                raise Refusal("A weight belongs to the method wlda; a loss takes a ridge.")
            return Learner(rule, self._path(scope, recipe, "ridge") or (0.0,), recipe.standardise)
        if (
            recipe.ridge is not None
            or recipe.standardise
            or (recipe.weight is not None and rule.name != "wlda")
        ):
            raise Refusal(f"{rule} takes no ridge and is not standardised, and only wlda takes a weight.")
        path = self._path(scope, recipe, "weight") if rule.name == "wlda" else ()
        if not all(0 <= weight <= 1 for weight in path):
            raise Refusal("The weights of wlda must be in [0, 1].")
        return Learner(rule, path or (float(rule.diagonal_weight or 0),))

    def _path(self, scope: Scope, recipe: Rule, key: str) -> tuple[float, ...]:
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
        return tuple(float(setting.ridge_of(number(value, n))) for value in values)

    def place(self, scope: Scope, learner: Learner) -> int | None:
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


class _Definitions(dict[str, Definition]):
    """Hashable, so that a loss is read once however often a claim names it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


@lru_cache(maxsize=256)
def _loss(text: str, definitions: _Definitions) -> Loss:
    return Loss(text, definitions=definitions)


def _population(given: dict[str, Any]) -> Population:
    """With `signal` or `correlation`: unit variances, one correlation, and means ±μ, delta apart."""
    if not exact(given.get("p", 1)) <= MAX_DIMENSION:
        raise BadPopulation(f"A study's p is a whole number, at most {MAX_DIMENSION}.")
    if "signal" not in given and "correlation" not in given:
        return setting.population(given)
    rest = dict(given)
    signal, rho = str(rest.pop("signal", "sparse")).lower(), exact(rest.pop("correlation", 0))
    if signal not in SIGNALS:
        raise UnknownName(f"Unknown signal {signal!r}.", signal, SIGNALS)
    canonical = setting.population(rest)
    if "delta" not in rest:
        raise BadPopulation("signal and correlation reshape the canonical setting, so they need delta.")
    if signal == "sparse" and rho == 0:
        return canonical
    p, one = int(canonical.p), sympy.S.One
    if not (rho < 1 and 1 + (p - 1) * rho > 0):
        raise BadPopulation("The correlation must be below 1 and above −1/(p − 1).")
    # For a direction with k ones, its squared Mahalanobis length is (k − ρk²/(1 + (p − 1)ρ))/(1 − ρ).
    k = p if signal == "dense" else 1
    entry = exact(rest.pop("delta")) / 2 / sympy.sqrt((k - rho * k**2 / (1 + (p - 1) * rho)) / (1 - rho))
    mean = [entry] * k + [sympy.S.Zero] * (p - k)
    covariance = [[one if i == j else rho for j in range(p)] for i in range(p)]
    return setting.population(rest | {"mu_pos": mean, "mu_neg": [-m for m in mean], "covariance": covariance})
