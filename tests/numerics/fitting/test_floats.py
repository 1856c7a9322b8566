"""Both floating-point forms of a loss, NumPy's and the engine's, against mpmath on the expression."""

import ctypes

import mpmath
import numpy as np
import pytest
import sympy

from derivations import Loss
from derivations.catalogue import examples
from derivations.program import MPMATH, Program
from derivations.special import s
from numerics.fitting.engine.loss_kernel import loss_kernel
from numerics.fitting.floats import bottom, loss_values, objective

LOSSES = [
    *examples(),
    "log(cosh(1 - s))",
    "log(1 + exp(-s) + exp(-3*s))",
    "-log(1 + erf(s))",
    "softplus(1 - s)^1.5",
    "Abs(s - 1)^1.3 + Max(0, -s)",
    "(1 - s)*Phi(1 - s) + phi(1 - s)",
    "(s - 1)*atan(s - 1) - log(1 + (s - 1)^2)/2",
    "2^(-s)",
    "Max(dwd(1), 1 - 2*s)",
    "Piecewise((1 - s, s <= 0), (1 - tanh(s), True))",
    "Piecewise((0, s > 1 and s < 3), (Abs(s - 2) - 1, True))",
]
MARGINS = [-1000.5, -50.25, -7.3, -1.1, -0.2, 0.3, 0.9, 1.7, 6.1, 30.5, 600.5]


def exact(loss, margin, order):
    piece = next(piece for piece in loss.pieces if margin < piece.upper)
    with mpmath.workdps(60):
        return float(Program([sympy.diff(piece.expression, s, order)], [s], MPMATH)(mpmath.mpf(margin))[0])


def through_the_engine(loss, margin):
    """ρ, ρ′ and ρ″ from the generated machine code, with the kinks smoothed over a negligible width."""
    kernel, memory = loss_kernel(loss), np.zeros(40)
    rows = memory[-memory.ctypes.data % 64 // 8 :][:32].reshape(4, 8)
    rows[0], rows[1] = margin / kernel.unit, 1 / 8
    signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 4, ctypes.c_int64, ctypes.c_double)
    value = signature(kernel.description[1])(*(row.ctypes.data for row in rows), 1, 1e-14)
    return kernel.size * np.array([value, rows[2].sum() / kernel.unit, rows[3].sum() / kernel.unit**2])


@pytest.mark.parametrize("text", LOSSES)
def test_values_and_derivatives_do_not_overflow(text):
    loss = Loss(text)
    compiled = np.transpose([through_the_engine(loss, margin) for margin in MARGINS])
    for order, tolerance in enumerate([1e-12, 1e-12, 1e-7]):  # probit's ρ″ cancels six digits at −1000
        expected = pytest.approx([exact(loss, m, order) for m in MARGINS], rel=tolerance, abs=1e-12)
        assert loss_values(loss, MARGINS, order) == expected
        assert compiled[order] == expected


@pytest.mark.parametrize("text", ["logistic", "probit", "exponential"])
def test_tiny_values_keep_their_digits(text):
    loss = Loss(text)
    expected = pytest.approx(exact(loss, 12.5, 0), rel=1e-12, abs=0)
    assert loss_values(loss, 12.5) == expected
    assert through_the_engine(loss, 12.5)[0] == expected


def test_a_base_that_rounds_below_zero_is_zero():
    values = loss_values("((1.8 - s + Abs(1.8 - s))/2)^2.5", np.linspace(1.8, 9, 500))
    assert values == pytest.approx(0, abs=1e-30)


def test_a_break_belongs_to_the_piece_on_its_right():
    assert loss_values("hinge", [[0.5, 1.0]], 1).tolist() == [[-1, 0]]


def test_where_a_loss_stops_falling():
    found = [bottom(Loss(text)) for text in ("Max(0, 2 - s)", "dwd(q=1)", "squared", "Max(0, 3 + s)")]
    assert found == [2, np.inf, None, 3]


def test_the_objective_leaves_out_the_intercept_and_points_of_no_weight():
    x, y = np.array([[1.0], [-1.0], [-1e9]]), np.ones(3)
    value = objective("exponential", np.array([2.0, 1.0]), x, y, 3.0, np.array([1.0, 3.0, 0.0]))
    assert value == pytest.approx((np.exp(-3) + 3 * np.exp(-1)) / 4 + 1.5)
