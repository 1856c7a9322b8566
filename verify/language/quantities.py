"""The derived quantities at one setting, by one route, in the shapes that a formula gives them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy
from flint import arb, arb_mat

from derivations.doubts import collecting
from derivations.errors import (
    Absent,
    InfiniteInPart,
    InfiniteMoment,
    NoMinimiser,
    Refusal,
    Undefined,
    Unresolved,
)
from derivations.loss import Loss
from derivations.population import Population
from derivations.problem import Problem
from derivations.quantities import QUANTITIES
from derivations.rule import Rule
from derivations.scalar import exact
from numerics.precise.balls import ball
from numerics.precise.influence import influence
from numerics.precise.limit_theory import check_tractable
from numerics.precise.noise_block import split_noise, with_noise
from numerics.precise.proportional import ball_theory
from numerics.precise.route import route_named
from numerics.precise.theory import LOCAL_MINIMUM, NOT_ENCLOSED, BallTheory

# Matrices are written out up to this p. Past it only their first entries can be asked for.
MAX_MATRIX_DIMENSION = 60
FIRST_NOISE_DIMENSIONS = 3
# Beyond these distances Newton's method would only spend its whole budget.
REACH = (1e-8, 200)


def problem_at(rule: Rule, setting: Mapping[str, Any]) -> Problem:
    """A formula's setting keeps Δ beside the means that it came from."""
    return Problem.at(rule, {k: v for k, v in setting.items() if k != "delta" or "mu_pos" not in setting})


@lru_cache(maxsize=2048)
def theory_of(
    problem: Problem, route: str, bits: int, beta: tuple[sympy.Expr, ...] | None = None
) -> BallTheory:
    """Call it at the theory's precision. Many claims share a setting, and so its minimiser."""
    check_tractable(problem)
    population = problem.population
    if beta is not None and problem.kappa is not None:
        raise Refusal("Under kappa a rule has noise coefficients too, so no beta can be given. Remove one.")
    if beta is not None and (len(beta) != 1 + population.dimension or population.noise_dimensions):
        raise Refusal(
            f"beta needs {1 + population.p} entries, the intercept first, and means of that length."
        )
    return ball_theory(problem, route_named(route), bits, at=None if beta is None else column(beta))


def column(entries: Any) -> arb_mat:
    return arb_mat([[ball(exact(entry))] for entry in entries])


def matrix_size(population: Population) -> int:
    is_short = population.p <= MAX_MATRIX_DIMENSION
    return int(population.p if is_short else min(population.p, population.dimension + FIRST_NOISE_DIMENSIONS))


def whole_matrix(population: Population, value: arb_mat) -> arb_mat:
    """With the one noise coordinate repeated for each noise dimension."""
    leading, noise = split_noise(value, population)
    return with_noise(leading, noise, leading.nrows() + matrix_size(population) - population.dimension)


def derived(
    theory: BallTheory,
    name: str,
    setting: Mapping[str, Any],
    margins: Callable[[Problem], float] | None = None,
) -> arb | arb_mat | bool:
    """It raises `Absent` or `Unresolved` where there is no value. A prediction's margin may be its radius."""
    require_in_formula(name, theory.rule)
    require_in_regime(name, theory.problem)
    low, high = REACH
    if isinstance(theory.rule, Loss) and theory.at is None and not low <= setting.get("delta", 1) <= high:
        raise Unresolved(f"A minimiser is sought only for Δ from {low:g} to {high:g}.")
    try:
        with collecting() as doubts:
            value = _derived(theory, name, setting)
    except InfiniteInPart as failure:
        raise Unresolved(str(failure)) from None
    except InfiniteMoment as failure:
        # At a given β, some derivatives of an infinite risk may still be finite.
        raise (Absent if theory.at is None or name == "risk" else Unresolved)(str(failure)) from None
    except (Absent, NoMinimiser) as absent:
        raise Absent(str(absent)) from None
    except ZeroDivisionError:
        raise Unresolved("H is singular to the working precision.") from None
    except Undefined as failure:
        raise Unresolved(str(failure)) from None
    for unsettled in sorted(doubts & {NOT_ENCLOSED, LOCAL_MINIMUM}):
        raise Unresolved(unsettled)
    balls = value.entries() if isinstance(value, arb_mat) else [value] if isinstance(value, arb) else []
    if not all(entry.is_finite() or (entry.is_exact() and not entry.is_nan()) for entry in balls):
        raise Unresolved(f"{name} could not be enclosed at this setting.")
    if margins and QUANTITIES[name].is_predicted:
        # How far a sample size may be off is measured at that size, and not at the setting's n.
        posed = replace(theory.problem, n=None) if name == "sample_size" else theory.problem
        if (count := margins(posed)) == math.inf:
            raise Unresolved("It is not known how far this prediction may be off.")
        return value + arb(0, count * theory.predictions[name][1])
    return value


def require_in_regime(name: str, problem: Problem) -> None:
    if reason := QUANTITIES[name].why_not_in(problem.regime):
        raise Refusal(f"There is no {name} here. {reason}")


def require_in_formula(name: str, rule: Rule) -> None:
    if QUANTITIES[name].shape == "word":
        raise Refusal(f"{name} is a word, and a formula holds numbers. Use consistent and consistent(lda).")
    if QUANTITIES[name].of in ("loss", "observation", "point") and not isinstance(rule, Loss):
        raise Refusal(f"{rule} minimises no loss, so it has no {name}. Name a loss.")


def _derived(theory: BallTheory, name: str, setting: Mapping[str, Any]) -> Any:
    if name == "influence":
        hessian, beta = (_derived(theory, part, setting) for part in ("H", "beta"))
        if len(setting.get("x", ())) != beta.nrows() - 1 or "y" not in setting:
            raise Refusal(f"influence needs an observation: x with {beta.nrows() - 1} entries, and y.")
        return influence(theory.problem, beta, hessian, setting["x"], int(setting["y"]))
    value = theory.get(name)
    if not isinstance(value, arb_mat):
        return value
    return (
        whole_matrix(theory.population, value)
        if theory.problem.kappa is None
        else split_noise(value, theory.population)[0]
    )
