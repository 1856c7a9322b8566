"""The scope of a claim: what is fixed, and what ranges over what."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy

from derivations.errors import Refusal, UnknownName
from derivations.interval import Interval
from derivations.scalar import decimal_text, exact
from derivations.settings import SETTING_KEYS
from verify.language.names import SCALARS
from verify.language.question import Question

# Where a name ranges when a formula mentions it and the claim does not say.
NATURAL_RANGES = {
    "delta": "(0, inf)",
    "prior": "(0, 1)",
    "p": "[1, inf)",
    "cov_ratio": "(0, inf)",
    "noise": "[0, 1/2)",
    "noise_pos": "[0, 1/2)",
    "noise_neg": "[0, 1/2)",
    "ridge": "[0, inf)",
}
VECTORS = ("means", "covariance", "beta", "x")
ARRAY_KEYS = ("mu_pos", "mu_neg", "covariance", "covariance_neg", "components", "beta", "x")
_SYMBOLS = {"delta": "Δ", "prior": "π₊", "cov_ratio": "C", "mu_pos": "μ₊", "mu_neg": "μ₋", "covariance": "Σ"}
_SYMBOLS |= {"beta": "β", "ridge": "λ"}


@dataclass(frozen=True)
class Scope:
    """Scalars are exact SymPy numbers. `general` holds those of `VECTORS` that may be anything.

    `p_is_implied` says that the claim neither names nor mentions p, so the formula's shape decides it.
    """

    fixed: Mapping[str, Any]
    lists: Mapping[str, tuple[Any, ...]]
    intervals: Mapping[str, Interval]
    general: frozenset[str]
    limit: Mapping[str, sympy.Expr]
    p_is_implied: bool = False

    def with_dimensions(self, dimensions: list[int]) -> "Scope":
        """This scope, with p among those."""
        values = tuple(map(sympy.Integer, dimensions))
        fixed = _without_p(self.fixed) | ({"p": values[0]} if len(values) == 1 else {})
        lists = _without_p(self.lists) | ({"p": values} if len(values) > 1 else {})
        return replace(self, fixed=fixed, lists=lists, intervals=_without_p(self.intervals))

    @property
    def is_canonical(self) -> bool:
        return not self.general & {"means", "covariance"} and not self.fixed.keys() & {"mu_pos", "components"}

    def __str__(self) -> str:
        named = {*self.fixed, *self.lists, *self.intervals, *self.limit}
        parts = ["canonical setting"] if self.is_canonical and "delta" in named else []
        parts += [f"any {_SYMBOLS.get(name, name)}" for name in VECTORS if name in self.general]
        parts += [
            f"{symbol(key)} ∈ {value_text(interval)}" for key, interval in in_order(self.intervals).items()
        ]
        parts += [
            f"{symbol(key)} ∈ {{{', '.join(map(value_text, values))}}}" for key, values in self.lists.items()
        ]
        parts += [setting_text(self.fixed)] if self.fixed else []
        parts += ["Σ = I"] * (
            not self.is_canonical and not {*named, *self.general} & {"covariance", "components"}
        )
        parts += ["equal priors"] if not named & {"prior", "components"} else []
        parts += ["p = 1"] if not named & {"p", "mu_pos", "components"} else []
        parts += [f"{symbol(key)} → {value_text(value)}" for key, value in self.limit.items()]
        return ", ".join(parts)


def _without_p(part: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != "p"}


def in_order(setting: Mapping[str, Any]) -> dict[str, Any]:
    """Δ first, then the other keys of a setting, then a loss's parameters and the variables."""
    return {key: setting[key] for key in (*SETTING_KEYS, *setting) if key in setting}


def symbol(key: str) -> str:
    return _SYMBOLS.get(key, key)


def plain(value: Any) -> Any:
    """A setting's value as JSON and TOML hold it: exact text, in lists and tables."""
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return decimal_text(value) if isinstance(value, sympy.Expr) else str(value)


def value_text(value: Any) -> str:
    return str(plain(value)).replace("'", "").replace("inf", "∞")


def setting_text(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{symbol(key)} = {value_text(value)}" for key, value in in_order(setting).items())


def exact_setting(setting: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value if key in ARRAY_KEYS else exact(value) for key, value in setting.items()}


def scope_of(question: Question) -> Scope:
    """What the claim leaves open has its default, but Δ and all that the formula mentions are free."""
    claim = question.claim
    lists, intervals, general = _freed(claim.over)
    fixed, limit = exact_setting(claim.setting), exact_setting(claim.limit)
    named = {*fixed, *claim.over, *limit}
    mentioned = {node.label for node in question.nodes() if node.kind in ("name", "call")}
    _check_names(question, named)
    has_means = bool(named & {"mu_pos", "components"})
    for name, (key, _) in SCALARS.items():
        is_given = (
            key in named
            or (has_means and key in ("delta", "p"))
            or ("components" in named and key == "prior")
        )
        if not is_given and (name in mentioned or key == "delta"):
            intervals[key] = Interval.parse(NATURAL_RANGES[key])
    intervals |= {name: interval for name, interval in question.loss_parameters.items() if name not in named}
    if mentioned & {"mu_pos", "mu_neg"} and not has_means:
        general.add("means")
    if "Sigma" in mentioned and not named & {"covariance", "components"}:
        general.add("covariance")
    if mentioned & {"x", "influence"} and "x" not in named:
        general.add("x")
    if mentioned & {"y", "influence"} and "y" not in named:
        lists["y"] = (sympy.S.One, sympy.S.NegativeOne)
    p_is_implied = "p" not in {*named, *intervals} and not has_means
    return Scope(fixed, lists, intervals, frozenset(general), limit, p_is_implied)


def _check_names(question: Question, named: set[str]) -> None:
    """A mistyped name would leave the one that was meant at its default."""
    trees = (tree for tree in (question.quantity, question.printed) if tree is not None)
    known = {
        *SETTING_KEYS,
        *VECTORS,
        "y",
        *question.loss_parameters,
        *(n for tree in trees for n in tree.names()),
    }
    for name in sorted(named - known):
        raise UnknownName(
            f"The claim gives {name!r} a value or a range, but never uses it.", name, SETTING_KEYS
        )


def _freed(over: Mapping[str, Any]) -> tuple[dict[str, tuple[Any, ...]], dict[str, Interval], set[str]]:
    lists, intervals, general = {}, {}, set()
    for key, values in over.items():
        is_any = isinstance(values, str) and values.strip().lower() == "any"
        if key in VECTORS and is_any:
            general.add(key)
        elif isinstance(values, list | tuple) and values and key != "means":
            lists[key] = tuple(exact_setting({key: value})[key] for value in values)
        elif not isinstance(values, str) or key in (*VECTORS, *ARRAY_KEYS):
            raise Refusal(f'over.{key} must be an interval such as "(0, 1)", a list of values, or "any".')
        else:
            intervals[key] = Interval.parse(NATURAL_RANGES.get(key, "(-inf, inf)") if is_any else values)
            _check_range(key, intervals[key])
    return lists, intervals, general


def _check_range(key: str, interval: Interval) -> None:
    """An end that the name cannot take, as Δ = 0, is refused here and not at some sample point."""
    natural = Interval.parse(NATURAL_RANGES.get(key, "(-inf, inf)"))
    ends = [(interval.lower, interval.has_lower), (interval.upper, interval.has_upper)]
    fits = all(end in natural if closed else natural.lower <= end <= natural.upper for end, closed in ends)
    # One class's noise rate may pass 1/2, and p in (0, inf) means from 1 on.
    if not (
        fits or key.startswith("noise_") or (key == "p" and interval.lower == 0 and not interval.has_lower)
    ):
        raise Refusal(f"{key} ranges over {natural} at most, not over {interval}.")
