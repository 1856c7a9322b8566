"""`asymptotics`: every quantity of a rule, at a precision that rises until the digits are sure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from flint import arb, arb_mat, ctx

from derivations.doubts import collecting
from derivations.errors import BadPopulation, Refusal, Undefined, Unresolved
from derivations.exclusion import exclusive
from derivations.loss import Loss
from derivations.method import Method
from derivations.population import Population
from derivations.problem import Problem
from derivations.quantities import quantities_in
from derivations.rule import read_rule
from numerics.precise.balls import BITS_PER_DIGIT, is_sharp
from numerics.precise.newton import NoConvergence
from numerics.precise.noise_block import split_noise, with_noise
from numerics.precise.proportional import ball_theory
from numerics.precise.result import Asymptotics
from numerics.precise.route import route_named
from numerics.precise.theory import APPROXIMATE, GUARD_BITS, NOT_ENCLOSED, BallTheory

MAX_DIGITS = 300
# Each step of Newton's method solves a system of this size in multiple precision.
MAX_INFORMATIVE_DIMENSIONS = 120
PRECISION_RAISES = 4
# These may lose every digit to cancellation, and are then left out.
EXCESSES, LEAST_BITS = ("are", "limit_excess", "lda_limit_excess"), 4
# The most earlier results that a warm start extrapolates from.
EXTRAPOLATION_ORDER = 11


def precisions(digits: int) -> Iterator[int]:
    """The bits to try in turn."""
    bits = int(digits * BITS_PER_DIGIT) + 8
    for _ in range(PRECISION_RAISES + 1):
        yield bits
        bits = bits * 3 // 2 + 16


def check_tractable(problem: Problem) -> None:
    population = problem.population
    if population.dimension > MAX_INFORMATIVE_DIMENSIONS:
        raise Refusal(
            f"The high-precision routes take up to {MAX_INFORMATIVE_DIMENSIONS} informative dimensions, not "
            f"{population.dimension}. Give the uninformative ones as noise dimensions, with p."
        )
    for c in population.components:
        if not all(
            entry.is_number
            for entry in (c.weight, *c.mean, *c.covariance[0], c.df or c.weight, problem.ridge)
        ):
            raise Refusal("The population has symbols in it. Give them values, or use derive for formulas.")
    if population.scale_ratio == 1 and population.components[0].mean == population.components[1].mean:
        raise BadPopulation(
            "The two classes have one distribution, so nothing can be learnt. Part their means."
        )


@exclusive
def asymptotics(
    loss: Loss | Method | str,
    population: Population,
    route: str = "symbolic",
    digits: int = 30,
    ridge: Any = 0,
    near: Sequence[Asymptotics] | None = None,
    *,
    kappa: Any = None,
    n: Any = None,
    target_excess: Any = None,
    standardise: bool = False,
    **design: Any,
) -> Asymptotics:
    """The limit theory of a loss or a method, to as many digits as are asked for.

    Parameters
    ----------
    loss : Loss, Method or str
    population : Population
    route : {"symbolic", "quadrature"}
    digits : int
        Significant digits, up to 300.
    ridge : number or str
        λ, in the penalty (λ/2)‖β‖² on the slopes.
    near : sequence of Asymptotics, optional
        The earlier results of a sweep, newest last, from which the search for β* starts.
    kappa : number or str, optional
        The limit of p/n, as noise dimensions are added to the population's own.
    n : int, optional
        A sample size, for `expected_error` and `expected_excess`.
    target_excess : number or str, optional
        A mean excess error, for `sample_size`.
    standardise : bool
        Whether those three are for predictors that are scaled to unit variance before the penalty applies.
    weight_pos, weight_neg, cost_pos, cost_neg, sampling : optional
        As in `Population.with_design`.

    Examples
    --------
    >>> result = asymptotics("exponential", Population.canonical(2))
    >>> result.text("beta", 4), result.text("are", 4), result.basis
    (['0', '1.000'], '0.7358', 'certified')
    >>> asymptotics("logistic", Population.canonical(2), kappa="0.1").text("limit_error", 4)
    '0.1869'
    """
    problem = Problem(read_rule(loss), population, ridge, kappa, n, target_excess, standardise)
    problem = replace(problem, population=problem.population.with_design(**design))
    return limit_theory(problem, route, digits, near or (), with_threshold=not near)


def limit_theory(
    problem: Problem, route: str, digits: int, near: Sequence[Asymptotics] = (), with_threshold: bool = False
) -> Asymptotics:
    """At a fixed p nothing rests on the separability threshold, and it costs as much as all the rest."""
    problem.require_gaussian()
    limit = replace(problem, n=None, target_excess=None) if problem.regime else problem
    if (
        near
        and near[-1].limit
        and (near[-1].limit.problem, near[-1].route, near[-1].digits) == (limit, route, digits)
    ):
        found = near[-1].limit
    else:
        found = _limit(limit, route, digits, near, with_threshold or problem.kappa is not None)
    return found if limit == problem else _with_predictions(found, problem)


def _with_predictions(limit: Asymptotics, problem: Problem) -> Asymptotics:
    from numerics.predicted.quantities import predictions

    def exactly(name: str) -> arb:
        if name not in limit.balls:
            raise Unresolved(limit.reasons[name])
        return limit.balls[name]

    found = predictions(problem, exactly)
    values = {name: pair for name, pair in found.items() if isinstance(pair, tuple)}
    return replace(
        limit,
        problem=problem,
        limit=limit,
        basis="numeric" if values else limit.basis,
        basis_reason=f"{APPROXIMATE * bool(values)} {limit.basis_reason}".strip(),
        balls={**limit.balls, **{name: arb(value) for name, (value, _) in values.items()}},
        margins={name: margin for name, (_, margin) in values.items()},
        reasons={**limit.reasons, **{name: str(found[name]) for name in found.keys() - values.keys()}},
    )


def _limit(
    problem: Problem, route: str, digits: int, near: Sequence[Asymptotics], with_threshold: bool
) -> Asymptotics:
    if not (isinstance(digits, int) and 1 <= digits <= MAX_DIGITS):
        raise Refusal(f"The digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}.")
    check_tractable(problem)
    needed = next(precisions(digits)) - 4
    with ctx.workprec(needed + GUARD_BITS):
        guess = _extrapolate(near[-EXTRAPOLATION_ORDER:], problem.population, route)
    for bits in precisions(digits):
        theory = ball_theory(problem, route_named(route), bits, guess)
        with collecting() as doubts:
            values, reasons = _collect(theory, with_threshold)
        estimated = theory.get("estimated")
        balls = [x for name, x in values.items() if name not in estimated and _has_digits(name, x, needed)]
        is_open = NOT_ENCLOSED in doubts or (
            "beta" in values and isinstance(reasons.get("consistent"), Unresolved)
        )
        # Under kappa the start is right to double precision, so only too few bits can stop Newton's method.
        is_open |= problem.kappa is not None and isinstance(reasons.get("beta"), NoConvergence)
        if not is_open and all(is_sharp(value, needed) for value in balls):
            break
        guess = values.get("beta")
    else:
        doubts.add(f"Some quantities could not be had to {digits} digits, and are shown with fewer.")
        for name in [name for name in EXCESSES if name in values and not is_sharp(values[name], LEAST_BITS)]:
            del values[name]
            reasons[name] = Unresolved("The excess errors are too small to be resolved.")
    if isinstance(reasons.get("beta"), Unresolved):
        doubts.add(str(reasons["beta"]))
    why = " ".join(sorted(doubts))
    if estimated and "bayes_error" in values:
        why += f" The Bayes error is within {float(values['bayes_error'].rad()):.1e} of its estimate."
    parts = {name: split_noise(value, problem.population) for name, value in values.items()}
    return Asymptotics(
        problem,
        route,
        digits,
        "numeric" if why else "certified",
        why,
        {name: leading for name, (leading, _) in parts.items()},
        {name: noise for name, (_, noise) in parts.items() if noise is not None},
        {name: str(reason) for name, reason in reasons.items()},
        tuple(name for name, reason in reasons.items() if isinstance(reason, Unresolved)),
    )


def _has_digits(name: str, value: Any, bits: int) -> bool:
    """S is zero at β*, ∇²R is along it, and a* or the risk may be: a zero has no digits to be sure of."""
    if name in ("a_star", "risk") and value.contains(0):
        return not value.rad() < arb(2) ** -(2 * bits)
    return name not in ("S", "error_hessian") and isinstance(value, arb | arb_mat)


def _collect(theory: BallTheory, with_threshold: bool) -> tuple[dict[str, Any], dict[str, Undefined]]:
    values, reasons = {}, {}
    for name in quantities_in(theory.problem.regime):
        if name == "separability_threshold" and not with_threshold:
            continue
        try:
            values[name] = theory.get(name)
        except Undefined as undefined:
            reasons[name] = undefined
    return values, reasons


def _extrapolate(near: Sequence[Asymptotics], population: Population, route: str) -> arb_mat | None:
    """The next β* of an even sweep, by the polynomial whose differences have fallen the furthest."""
    history: list[arb_mat] = []
    for result in reversed(near):
        if (
            result.route != route
            or "H" not in result.balls
            or result.problem.population.dimension != population.dimension
        ):
            break
        history.append(result.balls["beta"].mid())
    if not history:
        return None
    guess, last_size = history[0], _norm(history[0])
    for _ in range(1, len(history)):
        history = [newer - older for newer, older in pairwise(history)]
        if not (size := _norm(history[0])) < last_size / 2:
            break
        guess, last_size = guess + history[0], size
    return with_noise(guess, None, 1 + population.dimension + bool(population.noise_dimensions))


def _norm(vector: arb_mat) -> arb:
    return max(abs(entry.mid()) for entry in vector.entries())
