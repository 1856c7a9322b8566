"""A problem, and how the values of a setting make one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from derivations.errors import BadPopulation, Refusal, UnknownName, Unresolved
from derivations.interval import in_range
from derivations.population import MAX_DIMENSION, Component, Population
from derivations.rule import Rule, rule_at
from derivations.scalar import exact
from derivations.settings import REGIME_KEYS, SETTINGS, value_of


@dataclass(frozen=True)
class Problem:
    """A rule, the population that it learns from, the λ of its penalty (λ/2)‖β‖², and the size of its sample.

    With `kappa` the population has endless noise dimensions. With `standardise`, each predictor is scaled to
    unit variance in the sample before the penalty applies.
    """

    rule: Rule
    population: Population
    ridge: sympy.Expr = sympy.S.Zero
    kappa: sympy.Expr | None = None
    n: sympy.Expr | None = None
    target_excess: sympy.Expr | None = None
    standardise: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.population, Population):
            raise Refusal(f"Expected a Population, such as Population.canonical(2), not {self.population!r}.")
        object.__setattr__(self, "rule", self.rule.require_values())
        object.__setattr__(self, "ridge", in_range("ridge", self.ridge))
        require_compatible(self.regime)
        for key in self.regime:
            object.__setattr__(self, key, in_range(key, getattr(self, key)))
        if self.kappa is not None:
            self.require_gaussian()
            require_compatible(("kappa", "p") if 0 < self.population.noise_dimensions < float("inf") else ())
            object.__setattr__(self, "population", self.population.with_noise_dimensions(float("inf")))
        elif self.regime and self.population.p == float("inf"):
            raise BadPopulation(
                f'{self.regime[0]} needs a whole p, not "inf". For a p that grows with n, give kappa.'
            )

    def require_gaussian(self) -> None:
        """For what its regime adds to the limit at a fixed p."""
        if self.regime and self.population.least_df is not None:
            raise BadPopulation(
                f"A setting with {self.regime[0]} cannot also have df: Student-t classes are derived only in "
                "the limit at a fixed p. Remove one of them, or use `simulate`."
            )

    @property
    def regime(self) -> tuple[str, ...]:
        """Those of `REGIME_KEYS` that have a value."""
        return tuple(key for key in REGIME_KEYS if getattr(self, key) is not None)

    @classmethod
    def at(cls, rule: Rule, setting: Mapping[str, Any]) -> "Problem":
        """The setting may hold the rule's parameters, and variables that do not concern the problem."""
        regime = {key: setting[key] for key in REGIME_KEYS if key in setting}
        return cls(rule_at(rule, setting), population_at(setting), value_of("ridge", setting), **regime)


def require_compatible(keys: Collection[str]) -> None:
    for key in (key for key in SETTINGS if key in keys):
        if clash := [other for other in SETTINGS[key].excludes if other in keys]:
            what = "A setting with" if key in REGIME_KEYS else "A population given by"
            raise BadPopulation(f"{what} {key} cannot also have {clash[0]}. Remove one of them.")


def population_at(setting: Mapping[str, Any]) -> Population:
    require_compatible(setting)
    return _designed(setting).with_label_noise(value_of("noise_pos", setting), value_of("noise_neg", setting))


def distance_of_means(setting: Mapping[str, Any]) -> sympy.Expr:
    """Δ, for a setting that has both means."""
    given = {key: setting[key] for key in ("mu_pos", "mu_neg", "covariance") if key in setting}
    return population_at(given).distance


def _designed(setting: Mapping[str, Any]) -> Population:
    keys = ("weight_pos", "weight_neg", "cost_pos", "cost_neg", "sampling")
    return _clean(setting).with_design(**{key: setting.get(key) for key in keys})


def _clean(setting: Mapping[str, Any]) -> Population:
    if "components" in setting:
        parts = [_component(each, setting.get("df")) for each in setting["components"]]
        if "df" in setting and all((part.df or sympy.oo) != exact(setting["df"]) for part in parts):
            raise BadPopulation(
                "Each component has a df of its own, so the setting's would be ignored. Remove it."
            )
        return Population.mixture(parts, setting.get("p"))
    given = {key: setting[key] for key in ("prior", "p", "cov_ratio", "df") if key in setting}
    if "mu_pos" in setting and "mu_neg" in setting:
        spread = {key: setting[key] for key in ("covariance", "covariance_neg") if key in setting}
        return Population.gaussian(setting["mu_pos"], setting["mu_neg"], **spread, **given)
    if "delta" not in setting:
        raise BadPopulation("The setting needs delta, or both mu_pos and mu_neg, or components.")
    canonical = Population.canonical(setting["delta"], **given)
    signal, rho = (
        str(value_of("signal", setting)).lower(),
        in_range("correlation", value_of("correlation", setting)),
    )
    if signal not in SETTINGS["signal"].choices:
        raise UnknownName(f"Unknown signal {signal!r}.", signal, SETTINGS["signal"].choices)
    if signal == "sparse" and rho == 0:
        return canonical
    mean, covariance = _correlated(in_range("delta", setting["delta"]), canonical.p, rho, signal == "dense")
    return Population.gaussian(mean, [-entry for entry in mean], covariance, **given)


def _correlated(delta: sympy.Expr, p: Any, rho: sympy.Expr, is_dense: bool) -> tuple[list[Any], list[Any]]:
    """The positive class's mean, and unit variances with one correlation, at the Mahalanobis distance Δ."""
    if p > MAX_DIMENSION:
        raise BadPopulation(
            f"With a dense signal or a correlation, p is a whole number up to {MAX_DIMENSION}."
        )
    if rho.is_number and not 1 + (p - 1) * rho > 0:
        raise BadPopulation("The correlation must be above −1/(p − 1).")
    # For a direction with k ones, its squared Mahalanobis length is (k − ρk²/(1 + (p − 1)ρ))/(1 − ρ).
    k = p if is_dense else 1
    try:
        entry = delta / 2 / sympy.sqrt((k - rho * k**2 / (1 + (p - 1) * rho)) / (1 - rho))
    except ValueError:
        # SymPy 1.14 fails on the root of a product of two large numbers that are close together.
        raise Unresolved(
            "SymPy cannot take the root that this correlation needs. Give it fewer digits."
        ) from None
    covariance = [[sympy.S.One if i == j else rho for j in range(p)] for i in range(p)]
    return [entry] * k + [sympy.S.Zero] * (p - k), covariance


def _component(fields: Any, df: Any) -> Component:
    """The setting's df serves a component that has none of its own."""
    if isinstance(fields, Component):
        fields = {key: value for key, value in vars(fields).items() if value is not None}
    needed, optional = ("weight", "label", "mean"), ("covariance", "noise_variance", "df")
    if not isinstance(fields, Mapping) or any(key not in fields for key in needed):
        raise BadPopulation("Each component needs a weight, a label (1 or -1) and a mean.")
    for key in fields:
        if key not in (*needed, *optional):
            raise UnknownName(f"Unknown key {key!r} in a component.", key, (*needed, *optional))
    return Component(**{"df": df, **fields})
