"""The scope of a claim: what is fixed, and what ranges over what."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy

from derivations.errors import Refusal
from derivations.interval import Interval, range_of, undisguised
from derivations.quantities import QUANTITIES
from derivations.scalar import exact
from derivations.settings import SETTINGS, in_order, symbol
from verify.language.abbreviations import is_quantity, sets
from verify.language.names import ARRAYS, NUMBERS, SHAPING, VECTORS, is_number
from verify.language.question import Question
from verify.model.wording import setting_text, value_text

CAN_BE_INFINITE = ("p", "df")


@dataclass(frozen=True)
class Scope:
    """Scalars are exact SymPy numbers. `general` holds those of `VECTORS` that may be anything.

    `p_is_implied` says that the claim neither names nor mentions p, so the formula's shape decides it.
    A claim that `is_pointwise` mentions nothing of a population, so none is assumed.
    """

    fixed: Mapping[str, Any]
    lists: Mapping[str, tuple[Any, ...]]
    intervals: Mapping[str, Interval]
    general: frozenset[str]
    limit: Mapping[str, sympy.Expr]
    p_is_implied: bool = False
    assumes_slope: bool = False
    is_pointwise: bool = False

    def with_dimensions(self, dimensions: list[int]) -> "Scope":
        """This scope, with p among those."""
        values = tuple(map(sympy.Integer, dimensions))
        fixed = _without_p(self.fixed) | ({"p": values[0]} if len(values) == 1 else {})
        lists = _without_p(self.lists) | ({"p": values} if len(values) > 1 else {})
        return replace(self, fixed=fixed, lists=lists, intervals=_without_p(self.intervals))

    @property
    def is_canonical(self) -> bool:
        return not self.general & {"means", "covariance"} and not self.named & {
            "mu_pos",
            "components",
            *SHAPING,
        }

    @property
    def is_range(self) -> bool:
        """Whether it is more than a list of settings, so that points alone cannot confirm a claim."""
        return bool(self.intervals or self.general or self.limit)

    def holds(self, point: Mapping[str, Any]) -> bool:
        inside = all(point[key] in interval for key, interval in self.intervals.items())
        return inside and ("p" not in self.intervals or point["p"].is_Integer)

    def at(self, point: Mapping[str, Any]) -> "Scope":
        """With each variable of the point fixed, but for those of the limit."""
        fixed = {key: point[key] for key in (*self.intervals, *self.lists) if key in point}
        return replace(
            self,
            fixed={**self.fixed, **fixed},
            lists={key: values for key, values in self.lists.items() if key not in fixed},
            intervals={key: interval for key, interval in self.intervals.items() if key not in fixed},
        )

    @property
    def named(self) -> set[str]:
        return {*self.fixed, *self.lists, *self.intervals, *self.limit}

    def __str__(self) -> str:
        named = self.named
        parts = ["canonical setting"] if self.is_canonical and "delta" in named else []
        parts += [
            f"any {symbol(name)}{' with a slope' * (name == 'beta')}"
            for name in VECTORS
            if name in self.general
        ]
        parts += [
            f"{symbol(key)} ∈ {value_text(interval)}" for key, interval in in_order(self.intervals).items()
        ]
        parts += [
            f"{symbol(key)} ∈ {{{', '.join(map(value_text, values))}}}" for key, values in self.lists.items()
        ]
        parts += [setting_text(in_order(self.fixed))] if self.fixed else []
        parts += [] if self.is_pointwise else self._defaults()
        parts += [f"{symbol(key)} → {value_text(value)}" for key, value in self.limit.items()]
        return ", ".join(parts + ["wherever the rule has a slope"] * self.assumes_slope) or "any population"

    def _defaults(self) -> list[str]:
        """What is assumed of the population without the claim's saying so."""
        named = self.named
        parts = ["Σ = I"] * (
            not self.is_canonical and not {*named, *self.general} & {"covariance", "components", *SHAPING}
        )
        parts += ["Student-t classes with Σ as scale matrix"] * ("df" in named)
        parts += ["equal priors"] if not named & {"prior", "components"} else []
        return parts + ["p = 1"] * (not named & {"p", "kappa", "mu_pos", "components"})


def _is_pointwise(question: Question) -> bool:
    return all(
        QUANTITIES[node.label].variable if is_quantity(node) else node.label not in (*ARRAYS, *NUMBERS)
        for node in question.nodes()
    )


def _without_p(part: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != "p"}


def exact_setting(setting: Mapping[str, Any]) -> dict[str, Any]:
    for key in ("beta", "x"):
        if not isinstance(setting.get(key, ()), list | tuple):
            raise Refusal(f"{key} is a vector. Give it as a list, or give a number of your own another name.")
    return {key: undisguised(exact(value)) if is_number(key) else value for key, value in setting.items()}


def implied_p(setting: Mapping[str, Any], named: Iterable[str] = ()) -> dict[str, sympy.Expr]:
    """p as the length of a given vector or matrix, unless the setting or another name settles it."""
    if not {*setting, *named} & {"p", "kappa", "mu_pos", "components"}:
        for name, extra in (("beta", 1), ("covariance", 0), ("x", 0)):
            if isinstance(setting.get(name), list | tuple):
                return {"p": sympy.Integer(max(1, len(setting[name]) - extra))}
    return {}


def number_scope(question: Question) -> Scope:
    claim = question.claim
    if claim.over or claim.limit:
        raise Refusal(
            'A printed number belongs to one setting. Use `setting`, with p = "inf" for that limit.'
        )
    fixed = exact_setting(claim.setting) | implied_p(claim.setting)
    return Scope(fixed, {}, {}, frozenset(), {}, is_pointwise=_is_pointwise(question))


def scope_of(question: Question) -> Scope:
    """What the claim leaves open has its default, but what it mentions is free, and Δ where it matters."""
    claim = question.claim
    lists, intervals, general = _freed(claim.over)
    for key in (key for key in claim.limit if not is_number(key)):
        raise Refusal(f"{key} is not a number, so it cannot tend to a limit.")
    fixed, limit = exact_setting(claim.setting), exact_setting(claim.limit)
    fixed |= implied_p(fixed, {*claim.over, *limit})
    named = {*fixed, *claim.over, *limit}
    mentioned = {node.label for node in question.nodes() if node.kind in ("name", "call")}
    has_means = bool(named & {"mu_pos", "components"})
    for name, key in NUMBERS.items():
        is_given = (
            {key, SETTINGS[key].default} & named
            or (has_means and key in ("delta", "p"))
            or ("components" in named and key == "prior")
        )
        if not is_given and (name in mentioned or (key == "delta" and _needs_delta(question))):
            intervals[key] = _usual_range(key)
    intervals |= {
        name: interval
        for name, interval in question.loss_parameters.items()
        if name not in named and (name in mentioned or _is_left_open(question, name))
    }
    for node in filter(is_quantity, question.nodes()):
        if (
            (key := QUANTITIES[node.label].variable)
            and key not in named
            and (key in mentioned or not sets(node, key))
        ):
            # Formulas for ψ hold 0·log 0 at θ = 1, where they mean their limit.
            intervals[key] = Interval.parse(
                "(0, 1)" if key == "eta" else "[0, 1)" if claim.kind == "formula" else "[0, 1]"
            )
    is_shaped = bool(SHAPING & {*named, *intervals})
    if is_shaped and "p" not in named:
        # In one dimension they would change nothing.
        intervals["p"] = range_of("p")
    if mentioned & {"mu_pos", "mu_neg"} and not (has_means or is_shaped):
        general.add("means")
    if "Sigma" in mentioned and not (named & {"covariance", "components"} or is_shaped):
        general.add("covariance")
    if mentioned & {"x", "influence"} and "x" not in named:
        general.add("x")
    if mentioned & {"y", "influence"} and "y" not in named:
        lists["y"] = (sympy.S.One, sympy.S.NegativeOne)
    p_is_implied = not {"p", "kappa"} & {*named, *intervals} and not has_means
    return Scope(
        fixed,
        lists,
        intervals,
        frozenset(general),
        limit,
        p_is_implied,
        claim.assume_slope,
        _is_pointwise(question),
    )


def _is_left_open(question: Question, parameter: str) -> bool:
    """Not if a keyword fixes it wherever its loss is used."""
    quantities = list(filter(is_quantity, question.nodes()))
    others = [q for q in quantities if not sets(q, parameter)]
    with suppress(Refusal):
        return others == quantities or any(parameter in question.rule_of(q).parameters for q in others)
    return True


def _needs_delta(question: Question) -> bool:
    return bool({"means", "covariance"} & question.claim.over.keys()) or any(
        node.label in ARRAYS
        or (is_quantity(node) and not (sets(node, "Delta") or QUANTITIES[node.label].variable))
        for node in question.nodes()
    )


def _freed(over: Mapping[str, Any]) -> tuple[dict[str, tuple[Any, ...]], dict[str, Interval], set[str]]:
    lists, intervals, general = {}, {}, set()
    for key, values in over.items():
        is_any = isinstance(values, str) and values.strip().lower() == "any"
        if key in VECTORS and is_any:
            general.add(key)
        elif isinstance(values, list | tuple) and values and key != "means":
            lists[key] = tuple(exact_setting({key: value})[key] for value in values)
        elif not isinstance(values, str) or not is_number(key):
            raise Refusal(f'over.{key} must be an interval such as "(0, 1)", a list of values, or "any".')
        else:
            intervals[key] = _usual_range(key) if is_any else Interval.parse(values)
            _check_range(key, intervals[key])
            if key in CAN_BE_INFINITE and includes_infinity(values):
                raise Refusal(
                    f'An interval cannot include {key} = inf. End it with "inf)", and claim '
                    f'`setting = {{ {key} = "inf" }}` apart.'
                )
    return lists, intervals, general


def includes_infinity(interval: str) -> bool:
    return interval.rstrip().endswith("]") and Interval.parse(interval).upper.is_infinite


def _usual_range(key: str) -> Interval:
    return Interval.parse(SETTINGS[key].usual) if key in SETTINGS and SETTINGS[key].usual else range_of(key)


def _check_range(key: str, interval: Interval) -> None:
    """An end that the name cannot take, as Δ = 0, is refused here and not at some sample point."""
    natural = range_of(key)
    ends = [(interval.lower, interval.has_lower), (interval.upper, interval.has_upper)]
    fits = all(end in natural if closed else natural.lower <= end <= natural.upper for end, closed in ends)
    # p in (0, inf) means from 1 on.
    if not (fits or (key == "p" and interval.lower == 0 and not interval.has_lower)):
        raise Refusal(f"{key} ranges over {natural} at most, not over {interval}.")
