"""The checks that every loss of the catalogue passes. Each of `CHECKS` can also be a test of its own."""

from collections.abc import Callable

import mpmath
import sympy
from flint import arb, arb_mat, ctx

from derivations.exclusion import exclusive
from derivations.loss import Loss, as_loss
from derivations.pieces import inner_point
from derivations.population import Population
from derivations.problem import Problem
from derivations.special import s
from numerics.precise.agreement import agree
from numerics.precise.limit_theory import asymptotics
from numerics.precise.route import route_named
from numerics.precise.theory import BallTheory
from verify.checks.routes.comparison import compare_theories

DIGITS = 20
BITS = 100
# Central differences at this step are right to about its square.
STEP_BITS, DIFFERENCE_DIGITS = 30, 12

BALANCED = Population.canonical(2)
# The same classes after x → Ax + b, in two dimensions.
MAPPED = Population.gaussian([3, 2], [-1, 0], [[4, 2], [2, 10]])
GENERAL = Population.gaussian([2, 0], [-1, 1], [[1, "0.3"], ["0.3", 2]], "0.6", cov_ratio="1.5", p=3)


class BatteryFailure(AssertionError):
    """A check failed: a fault of margin-verify on this loss, or a loss that the theory does not cover."""


def _require(condition: object, message: str) -> None:
    if not condition:
        raise BatteryFailure(message)


def _are(loss: Loss, population: Population) -> arb:
    result = asymptotics(loss, population, digits=DIGITS)
    _require("are" in result.balls, f"{loss} has no ARE: {result.reasons.get('are')}")
    return result.balls["are"]


@exclusive
def pieces_are_the_expression(loss: Loss | str) -> None:
    loss = as_loss(loss)
    for lower, upper, piece in loss.pieces:
        at = sympy.Rational(float(inner_point(lower, upper)))
        first, second = (form.subs(s, at).evalf(2 * DIGITS) for form in (piece, loss.expression))
        _require(mpmath.almosteq(first, second), f"At s = {at} the piece is {first}, and the loss {second}.")


@exclusive
def deterministic_routes_agree(loss: Loss | str) -> None:
    for population, ridge in ((BALANCED, "0"), (GENERAL.with_label_noise("0.05"), "0.01")):
        results = [
            asymptotics(loss, population, route, DIGITS, ridge) for route in ("symbolic", "quadrature")
        ]
        found = compare_theories(*results)
        _require(found.status == "agrees", f"In {population}: {found.reason}")


@exclusive
def derivatives_are_those_of_the_risk(
    loss: Loss | str, population: Population = GENERAL, beta: tuple[float, ...] = (0.25, 0.5, -0.125, 0.0625)
) -> None:
    """The closed forms of S and H, against central differences of the quadrature's risk along a few lines."""
    problem, size = Problem(as_loss(loss), population), len(beta)
    with ctx.workprec(2 * BITS):
        point, step = arb_mat(size, 1, beta), arb(2) ** -STEP_BITS
        closed = BallTheory(problem, route_named("symbolic"), BITS, at=point)
        for i in range(size):
            line = arb_mat(size, 1, [(j + 1) ** i * (-1) ** (i * j) / size**i for j in range(size)])
            low, middle, high = (
                BallTheory(problem, route_named("quadrature"), BITS, at=point + line * step * k).get("risk")
                for k in (-1, 0, 1)
            )
            slope, bend = (
                (line.transpose() * closed.get("S"))[0, 0],
                (line.transpose() * closed.get("H") * line)[0, 0],
            )
            slack = (abs(slope) + bend + abs(middle)) * 10.0**-DIFFERENCE_DIGITS
            _require(
                abs((high - low) / (2 * step) - slope) < slack, f"S is not the risk's gradient at {beta}."
            )
            _require(
                abs((high - 2 * middle + low) / step**2 - bend) < slack, f"H is not its Hessian at {beta}."
            )


@exclusive
def lda_is_at_least_as_efficient(loss: Loss | str, population: Population = BALANCED) -> None:
    _require(not (are := _are(as_loss(loss), population)) > 1, f"The ARE is {are}, in the LDA setting.")


@exclusive
def efficiency_ignores_scale_and_coordinates(loss: Loss | str) -> None:
    loss = as_loss(loss)
    rescaled = Loss(3 * loss.expression.xreplace({s: s / 2}))
    for what, other in (("rescaling", _are(rescaled, BALANCED)), ("an affine map", _are(loss, MAPPED))):
        _require(agree(_are(loss, BALANCED), other, DIGITS), f"The ARE changes under {what}.")


@exclusive
def swapping_the_classes_changes_no_error(loss: Loss | str) -> None:
    results = [asymptotics(loss, Population.canonical(2, prior), digits=DIGITS) for prior in ("0.4", "0.6")]
    for name in ("limit_error", "are", "risk"):
        _require(
            agree(results[0].balls.get(name), results[1].balls.get(name), DIGITS),
            f"Swapping the classes changes {name}.",
        )


@exclusive
def simulation_does_not_disagree(loss: Loss | str) -> None:
    from verify.checks.simulation.route import simulation_routes
    from verify.model.options import Options

    finding = simulation_routes({0: asymptotics(loss, BALANCED, digits=DIGITS)}, Options(jobs=1))[0]
    _require(finding.status != "disagrees", finding.reason)


CHECKS: list[Callable[[Loss | str], None]] = [
    pieces_are_the_expression,
    deterministic_routes_agree,
    derivatives_are_those_of_the_risk,
    lda_is_at_least_as_efficient,
    efficiency_ignores_scale_and_coordinates,
    swapping_the_classes_changes_no_error,
    simulation_does_not_disagree,
]


@exclusive
def run(loss: Loss | str) -> list[str]:
    """The names of the checks, once all have passed. The first to fail raises `BatteryFailure`.

    Parameters
    ----------
    loss : Loss or str

    Examples
    --------
    >>> run("Max(0, 1 - s)^2")[0]
    'pieces_are_the_expression'
    """
    for check in CHECKS:
        check(loss)
    return [check.__name__ for check in CHECKS]
