"""The symbolic route: SymPy's closed forms, evaluated in Arb balls."""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, arb_mat, ctx

from derivations import error_rate as rates
from derivations.chain_rule import Derivatives, value_gradient_hessian, weighted_second_moment
from derivations.errors import Undefined
from derivations.frame import Frame
from derivations.gaussian import Expectation, NormalIntegral, m, sigma
from derivations.lda_law import lda_covariance as lda_covariance
from derivations.loss import Loss
from derivations.program import Program
from derivations.risk import evaluated, margin_moment
from numerics.precise.balls import REAL, ball, identity_of
from numerics.precise.enclosed_integrals import piece_integrals
from numerics.precise.enclosed_optimum import conditional_optimum as conditional_optimum
from numerics.precise.envelope_forms import envelope as envelope
from numerics.precise.growth import growth
from numerics.precise.student_integrals import student_form
from numerics.precise.student_sphere import student_bayes_error as student_bayes_error
from numerics.precise.student_sphere import student_cuts as student_cuts
from numerics.precise.student_sphere import student_endless_error as student_endless_error


@lru_cache(maxsize=256)
def _forms(moment: Expectation, highest: int) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """The derivatives in terms of m and σ, and the integrals in them."""
    forms = evaluated(moment, highest, m, sigma)
    return forms, list(sympy.ordered(sympy.Tuple(*forms).atoms(NormalIntegral)))


class ClosedForm:
    """(m, σ) to the derivatives in m of E ρ (power 1), of E ρ′² (power 2), or of the error rate (no loss)."""

    def __init__(self, loss: Loss | None, power: int, bits: int) -> None:
        moment, values = (rates.misclassification(), {}) if loss is None else margin_moment(loss, power)
        forms, integrals = _forms(moment, 4 // power)
        self._program = Program(forms, [m, sigma, *values, *integrals], REAL)
        self._values = list(map(ball, values.values()))
        self._slots = [(integral.args[2], int(integral.args[0])) for integral in integrals]
        self._pieces = {lower: piece_integrals(loss, lower, power, bits) for lower, _ in self._slots}
        self._last: tuple[Any, list[arb]] = (None, [])

    def __call__(self, mean: arb, spread: arb) -> list[arb]:
        # The two classes of a symmetric population have one margin law.
        key = self._identity(mean), self._identity(spread)
        last_key, values = self._last
        if key != last_key:
            integrals = self._integrals(mean, spread)
            slots = (integrals[lower][order] for lower, order in self._slots)
            values = self._program(mean, spread, *self._values, *slots)
            self._last = key, values
        return values

    def _identity(self, value: Any) -> Any:
        return identity_of(value)

    def _integrals(self, mean: Any, spread: Any) -> dict[Any, Any]:
        if not (spread > 0 and mean.is_finite()):
            raise Undefined("The rule has no slope, so its margin has no density.")
        return {lower: integrate(mean, spread) for lower, integrate in self._pieces.items()}


closed_form = lru_cache(maxsize=256)(ClosedForm)


def _derivatives(loss: Loss | None, power: int) -> Derivatives:
    def at(mean: arb, spread: arb, df: sympy.Expr | None = None) -> list[arb]:
        form = closed_form(loss, power, ctx.prec) if df is None else student_form(loss, power, df, ctx.prec)
        return form(mean, spread)

    return at


def risk(loss: Loss, frame: Frame, beta: arb_mat, with_error: bool) -> tuple[arb, arb_mat, arb_mat]:
    return value_gradient_hessian(frame, beta, _derivatives(loss, 1))


def score_moment(loss: Loss, frame: Frame, beta: arb_mat) -> arb_mat:
    return weighted_second_moment(frame, beta, _derivatives(loss, 2))


def error_rate(frame: Frame, beta: arb_mat) -> arb:
    return value_gradient_hessian(frame, beta, _derivatives(None, 1))[0]


def error_hessian(frame: Frame, beta: arb_mat) -> arb_mat:
    return value_gradient_hessian(frame, beta, _derivatives(None, 1))[2]


def bayes_error(delta: arb, prior: arb, ratio: arb, p: int) -> arb:
    inputs = [rates.Delta, rates.prior, rates.ratio, rates.dimension]
    return Program([rates.bayes_error(bool(ratio > 1))], inputs, REAL)(delta, prior, ratio, arb(p))[0]


def stationary_cuts(delta: arb, prior: arb, ratio: arb) -> list[arb]:
    program = Program(rates.stationary_cuts(), [rates.Delta, rates.prior, rates.ratio], REAL)
    centre, squared_radius = program(delta, prior, ratio)
    return [] if squared_radius < 0 else [centre - squared_radius.sqrt(), centre + squared_radius.sqrt()]


def doubt(loss: Loss | None) -> str:
    if loss is not None and loss.convexity != "proved":
        return "The loss's convexity was tested on points, not proved."
    if loss is not None and not growth(loss).proved:
        return "The loss's growth, which bounds the tails of its integrals, was read off sample points."
    return ""
