"""`asymptotics`: every quantity of a rule, at a precision that is raised until the digits asked for are
sure.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from flint import arb, arb_mat, ctx

from derivations.errors import BadPopulation, Refusal
from derivations.loss import Loss, as_loss
from derivations.method import METHODS, Method
from derivations.population import Population
from derivations.problem import Problem, ridge_of
from numerics.precise.balls import BITS_PER_DIGIT, Undefined, Unresolved, is_sharp
from numerics.precise.influence import with_noise
from numerics.precise.result import QUANTITIES, Asymptotics
from numerics.precise.theory import GUARD_BITS, NOT_ENCLOSED, Theory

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


def as_rule(rule: Loss | Method | str) -> Loss | Method:
    if isinstance(rule, str) and rule in METHODS:
        return Method(rule)
    return rule if isinstance(rule, Method) else as_loss(rule).require_values()


def check_tractable(problem: Problem) -> None:
    population = problem.population
    if not isinstance(population, Population):
        raise Refusal(f"Expected a Population, such as Population.canonical(2), not {population!r}.")
    if population.dimension > MAX_INFORMATIVE_DIMENSIONS:
        raise Refusal(
            f"The high-precision routes take up to {MAX_INFORMATIVE_DIMENSIONS} informative dimensions, not "
            f"{population.dimension}. Give the uninformative ones as noise dimensions, with p."
        )
    for c in population.components:
        if not all(entry.is_number for entry in (c.weight, *c.mean, *c.covariance[0], problem.ridge)):
            raise Refusal("The population has symbols in it. Give them values, or use derive for formulas.")
    if population.cov_ratio == 1 and population.components[0].mean == population.components[1].mean:
        raise BadPopulation(
            "The two classes have one distribution, so nothing can be learnt. Part their means."
        )


def asymptotics(
    loss: Loss | Method | str,
    population: Population,
    route: str = "symbolic",
    digits: int = 30,
    ridge: Any = 0,
    near: Sequence[Asymptotics] | None = None,
) -> Asymptotics:
    """The limit theory of a loss or a method. `near` is the earlier results of a sweep, newest last."""
    if not (isinstance(digits, int) and 1 <= digits <= MAX_DIGITS):
        raise Refusal(f"The digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}.")
    problem = Problem(as_rule(loss), population, ridge_of(ridge))
    check_tractable(problem)
    needed = next(precisions(digits)) - 4
    with ctx.workprec(needed + GUARD_BITS):
        guess = _extrapolate((near or ())[-EXTRAPOLATION_ORDER:], population, route)
    for bits in precisions(digits):
        theory = Theory(problem, route, bits, guess)
        values, reasons = _collect(theory)
        estimated = theory.get("estimated")
        balls = [x for name, x in values.items() if name not in estimated and _has_digits(name, x, needed)]
        if NOT_ENCLOSED not in theory.doubts and all(is_sharp(value, needed) for value in balls):
            break
        guess = values.get("beta")
    else:
        theory.doubts.add(f"Some quantities could not be had to {digits} digits, and are shown with fewer.")
        for name in [name for name in EXCESSES if name in values and not is_sharp(values[name], LEAST_BITS)]:
            del values[name]
            reasons[name] = Unresolved("The excess errors are too small to be resolved.")
    return _record(problem, theory, digits, values, reasons)


def _has_digits(name: str, value: Any, bits: int) -> bool:
    """S is zero at β*, and a* or the risk may be: a zero has no digits to be sure of."""
    if name in ("a_star", "risk") and value.contains(0):
        return not value.rad() < arb(2) ** -(2 * bits)
    return name != "S" and isinstance(value, arb | arb_mat)


def _collect(theory: Theory) -> tuple[dict[str, Any], dict[str, Undefined]]:
    values, reasons = {}, {}
    for name in QUANTITIES:
        try:
            values[name] = theory.get(name)
        except Undefined as undefined:
            reasons[name] = undefined
    return values, reasons


def leading_block(matrix: arb_mat, size: int) -> arb_mat:
    return arb_mat([row[:size] for row in matrix.tolist()[:size]])


def _record(
    problem: Problem, theory: Theory, digits: int, values: dict[str, Any], reasons: dict[str, Undefined]
) -> Asymptotics:
    size, noise = 1 + problem.population.dimension, {}
    for name, value in values.items():
        if isinstance(value, arb_mat) and value.nrows() > size:
            values[name] = leading_block(value, size)
            if value.ncols() > 1:
                noise[name] = value[size, size]
    doubts = " ".join(sorted(theory.doubts))
    if theory.get("estimated") and "bayes_error" in values:
        doubts += f" The Bayes error is within {float(values['bayes_error'].rad()):.1e} of its estimate."
    return Asymptotics(
        *problem,
        theory.route_name,
        digits,
        "numeric" if doubts else "certified",
        doubts,
        values,
        noise,
        {name: str(reason) for name, reason in reasons.items()},
        tuple(name for name, reason in reasons.items() if isinstance(reason, Unresolved)),
    )


def _extrapolate(near: Sequence[Asymptotics], population: Population, route: str) -> arb_mat | None:
    """The next β* of an even sweep, by the polynomial whose differences have fallen the furthest."""
    history: list[arb_mat] = []
    for result in reversed(near):
        if (
            result.route != route
            or "H" not in result.balls
            or result.population.dimension != population.dimension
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
