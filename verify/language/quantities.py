"""The derived quantities at one setting, by one route, in the shapes that a formula gives them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import sympy
from flint import arb, arb_mat

from derivations.errors import InfiniteMoment, Refusal
from derivations.loss import Loss
from derivations.method import Method
from derivations.problem import Problem, problem
from derivations.scalar import exact
from derivations.settings import SETTING_KEYS
from numerics.precise.balls import Undefined, ball
from numerics.precise.balls import Unresolved as GaveUp
from numerics.precise.influence import observation_influence, with_noise
from numerics.precise.limit_theory import check_tractable, leading_block
from numerics.precise.minimiser import ConstantRule
from numerics.precise.theory import NOT_ENCLOSED, Theory
from verify.language.outcomes import NotReal, Unresolved

# Matrices are written out up to this p. Past it only their first entries can be asked for.
MAX_MATRIX_DIMENSION = 60
FIRST_NOISE_DIMENSIONS = 3
# Beyond these distances Newton's method would only spend its whole budget.
REACH = (1e-8, 200)


def problem_at(rule: Loss | Method, setting: Mapping[str, Any]) -> Problem:
    """A formula's setting also has variables, and Δ beside the means that it came from."""
    known = {*SETTING_KEYS} - ({"delta"} if "mu_pos" in setting else set())
    if isinstance(rule, Loss) and rule.parameters:
        rule = _bound(
            rule, rule.name, tuple((name, setting[name]) for name in rule.parameters if name in setting)
        )
    return problem(rule, {key: value for key, value in setting.items() if key in known})


@lru_cache(maxsize=512)
def _bound(loss: Loss, name: str, values: tuple[tuple[str, Any], ...]) -> Loss:
    """Equal losses may have different names, so the name is part of the key."""
    return loss.bind(**dict(values))


@lru_cache(maxsize=2048)
def theory_of(posed: Problem, route: str, bits: int, beta: tuple[sympy.Expr, ...] | None = None) -> Theory:
    """Call it at the theory's precision. Many claims share a setting, and so its minimiser."""
    check_tractable(posed)
    if beta is None:
        return Theory(posed, route, bits)
    if len(beta) != 1 + posed.population.dimension or posed.population.noise_dimensions:
        raise Refusal(
            f"beta needs {1 + posed.population.p} entries, the intercept first, and means of that length."
        )
    return Theory(posed, route, bits, at=column(beta))


def column(entries: Any) -> arb_mat:
    return arb_mat([[ball(exact(entry))] for entry in entries])


def matrix_size(theory: Theory) -> int:
    population = theory.population
    return int(
        population.p
        if population.p <= MAX_MATRIX_DIMENSION
        else population.dimension + FIRST_NOISE_DIMENSIONS
    )


def whole_matrix(theory: Theory, value: arb_mat) -> arb_mat:
    """With the one noise coordinate repeated for each noise dimension."""
    leading = 1 + theory.population.dimension
    if value.nrows() == leading:
        return value
    noise = value[leading, leading] if value.ncols() > 1 else None
    return with_noise(leading_block(value, leading), noise, 1 + matrix_size(theory))


def derived(theory: Theory, name: str, setting: Mapping[str, Any]) -> arb | arb_mat | bool:
    if isinstance(theory.rule, Method) and name in ("risk", "S", "H", "G", "influence"):
        raise Refusal(f"{theory.rule} minimises no loss, so it has no {name}. Name a loss.")
    low, high = REACH
    if isinstance(theory.rule, Loss) and "beta" not in setting and not low <= setting.get("delta", 1) <= high:
        raise Unresolved(f"A minimiser is sought only for Δ from {low:g} to {high:g}.")
    try:
        value = _derived(theory, name, setting)
    except (ConstantRule, InfiniteMoment) as absent:
        raise NotReal(str(absent)) from None
    except GaveUp as failure:
        raise Unresolved(str(failure)) from None
    except Undefined as undefined:
        by_definition = name == "a_star" or (name == "excess_constant" and _is_inconsistent(theory))
        raise (NotReal if by_definition else Unresolved)(str(undefined)) from None
    if NOT_ENCLOSED in theory.doubts:
        raise Unresolved(NOT_ENCLOSED)
    balls = value.entries() if isinstance(value, arb_mat) else [value] if isinstance(value, arb) else []
    if not all(entry.is_finite() or (entry.is_exact() and not entry.is_nan()) for entry in balls):
        raise Unresolved(f"{name} could not be enclosed at this setting.")
    return value


def _is_inconsistent(theory: Theory) -> bool:
    try:
        return not theory.get("consistent")
    except Undefined:
        return False


def _derived(theory: Theory, name: str, setting: Mapping[str, Any]) -> Any:
    if name == "slope":
        return arb_mat(_derived(theory, "beta", setting).tolist()[1:])
    if name == "error_hessian":
        return whole_matrix(theory, theory.route.error_hessian(theory.frame, theory.get("beta")))
    if name == "influence":
        hessian, beta = (_derived(theory, part, setting) for part in ("H", "beta"))
        assert isinstance(theory.rule, Loss)
        point = column([1, *setting["x"]])
        return observation_influence(theory.rule, ball(theory.ridge), beta, hessian, point, int(setting["y"]))
    value = theory.get(name)
    if name == "a_star" and theory.get("beta")[1, 0].is_zero():
        raise Undefined("The rule has no slope.")
    return whole_matrix(theory, value) if isinstance(value, arb_mat) else value
