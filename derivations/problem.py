"""A setting: the names and values, as in a claims file or on the command line, that fix a problem."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy

from derivations.errors import BadPopulation, Refusal, UnknownName
from derivations.loss import Loss
from derivations.method import Method
from derivations.population import Component, Population
from derivations.scalar import decimal_text, exact
from derivations.settings import SETTING_KEYS


class Problem(NamedTuple):
    """A rule, the population that it learns from, and the λ of its penalty (λ/2)‖β‖²."""

    rule: Loss | Method
    population: Population
    ridge: sympy.Expr = sympy.S.Zero


def problem(rule: Loss | Method, setting: Mapping[str, Any]) -> Problem:
    """A setting's keys are those of `SETTING_KEYS` and the loss's free parameters."""
    parameters = rule.parameters if isinstance(rule, Loss) else {}
    for key in setting:
        if key not in SETTING_KEYS and key not in parameters:
            raise UnknownName(f"Unknown setting {key!r}.", key, [*SETTING_KEYS, *parameters])
    if isinstance(rule, Loss):
        rule = rule.bind(**{name: setting[name] for name in parameters if name in setting}).require_values()
    return Problem(rule, population(setting), ridge_of(setting.get("ridge", 0)))


def ridge_of(value: Any) -> sympy.Expr:
    ridge = exact(value)
    if ridge.is_number and not (ridge.is_finite and ridge >= 0):
        raise Refusal(f"The ridge penalty must be 0 or positive, not {decimal_text(ridge)}.")
    return ridge


def population(setting: Mapping[str, Any]) -> Population:
    noise = setting.get("noise", 0)
    return _clean(setting).with_label_noise(setting.get("noise_pos", noise), setting.get("noise_neg", noise))


def _clean(setting: Mapping[str, Any]) -> Population:
    given = {key: setting[key] for key in ("prior", "p", "cov_ratio") if key in setting}
    if "components" in setting:
        _refuse_beside("components", setting, "delta prior cov_ratio mu_pos mu_neg covariance covariance_neg")
        return Population.mixture(map(_component, setting["components"]), setting.get("p"))
    if "mu_pos" in setting and "mu_neg" in setting:
        _refuse_beside("mu_pos and mu_neg", setting, "delta")
        spread = {key: setting[key] for key in ("covariance", "covariance_neg") if key in setting}
        return Population.gaussian(setting["mu_pos"], setting["mu_neg"], **spread, **given)
    if "delta" not in setting or any(key in setting for key in ("mu_pos", "mu_neg")):
        raise BadPopulation("The setting needs delta, or both mu_pos and mu_neg, or components.")
    _refuse_beside("delta", setting, "covariance covariance_neg")
    return Population.canonical(setting["delta"], **given)


def _refuse_beside(source: str, setting: Mapping[str, Any], keys: str) -> None:
    if clash := [key for key in keys.split() if key in setting]:
        raise BadPopulation(
            f"A population given by {source} cannot also have {clash[0]}. Remove one of them."
        )


def _component(fields: Any) -> Component:
    if isinstance(fields, Component):
        return fields
    needed, optional = ("weight", "label", "mean"), ("covariance", "noise_variance")
    if not isinstance(fields, Mapping) or any(key not in fields for key in needed):
        raise BadPopulation("Each component needs a weight, a label (1 or -1) and a mean.")
    for key in fields:
        if key not in (*needed, *optional):
            raise UnknownName(f"Unknown key {key!r} in a component.", key, (*needed, *optional))
    return Component(**fields)
