"""A loss on NumPy arrays, and the objective by which any fit is judged."""

from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from derivations.loss import Loss, as_loss
from derivations.program import Arithmetic, Program
from derivations.special import s
from numerics.fitting.stable import Select, stable_derivative

# A loss rises again if its slope this far out is above rounding error, relative to the slope at 0.
FAR_MARGIN = 1e6
SLOPE_ROUNDING = 1e-12
# A program keeps every step's values. For this many margins they stay in the processor's cache.
BLOCK = 2**13


def _log_phi(x: np.ndarray) -> np.ndarray:
    from scipy.special import log_ndtr

    return log_ndtr(x)


def _mills(x: np.ndarray) -> np.ndarray:
    from scipy.special import erfcx

    return np.sqrt(2 / np.pi) / erfcx(-x / np.sqrt(2))


def _choose(test: np.ndarray, cases: tuple[Any, Any]) -> np.ndarray:
    if np.ndim(cases[0]) or np.ndim(cases[1]):
        return np.where(test >= 0, *cases)
    # Between two numbers, a lookup is several times faster than a branch that cannot be predicted.
    return np.array(cases[::-1]).take(np.asarray(test >= 0).view(np.uint8))


_NUMPY: Arithmetic = {
    "constant": np.float64,
    "power": lambda base, exponent: np.maximum(base, 0) ** exponent,  # a negative base is rounding error
    "atan": np.arctan,
    "Abs": np.abs,
    "sign": np.sign,
    "Decay": np.exp,
    "LogPhi": _log_phi,
    "Mills": _mills,
    "Cases": lambda first, second: (first, second),
    "Choose": _choose,
    "Reciprocal": lambda base: 1 / base,
    **{name: getattr(np, name) for name in ("exp", "log", "log1p", "cosh", "sinh", "tanh")},
}


def program(outputs: list[sympy.Expr], arithmetic: Arithmetic) -> Program:
    """A step has at most two arguments, so Select(c, a, b) runs as Choose(c, Cases(a, b))."""
    choose, cases = sympy.Function("Choose"), sympy.Function("Cases")
    paired = [output.replace(Select, lambda c, a, b: choose(c, cases(a, b))) for output in outputs]
    return Program(paired, [s], arithmetic)


@lru_cache(maxsize=256)
def _derivative(loss: Loss, order: int) -> Program:
    """NumPy's general power and choice are slow, so the commonest cases of each are spelled out."""
    derivative, reciprocal = stable_derivative(loss.require_values(), order), sympy.Function("Reciprocal")
    derivative = derivative.replace(
        lambda part: part.is_Pow and part.exp.is_Integer and part.exp < 0 and part.has(s),
        lambda part: reciprocal(part.base) ** -part.exp,
    )
    return program(
        [derivative.replace(Select, lambda c, a, b: sympy.Abs(c) if a == c == -b else Select(c, a, b))],
        _NUMPY,
    )


def loss_values(loss: Loss | str, margin: ArrayLike, order: int = 0) -> np.ndarray:
    """ρ from its original expression, or ρ′ or ρ″ with no Dirac term (at a break, from the right)."""
    margin = np.asarray(margin, dtype=float)
    run, flat, values = _derivative(as_loss(loss), order), margin.ravel(), np.empty(margin.size)
    # Both cases of a choice are computed, and the one not taken may be undefined.
    with np.errstate(all="ignore"):
        for start in range(0, len(flat), BLOCK):
            values[start : start + BLOCK] = run(flat[start : start + BLOCK])[0]
    # Where a fractional power's base underflows, its derivatives come out as 0·∞, and tend to 0.
    if order and (undefined := np.isnan(values)).any():
        values[undefined & np.isfinite(flat)] = 0
    return values.reshape(margin.shape)


def margins(beta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """y(β₀ + β′x), for x n-by-p."""
    return y * (beta[0] + x @ beta[1:])


def batch_margins(beta: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The same for R rules and samples, with x (R, p, n)."""
    return y * (beta[:, :1] + (beta[:, None, 1:] @ x)[:, 0])


def objective(
    loss: Loss | str,
    beta: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    ridge: float = 0.0,
    weights: np.ndarray | None = None,
) -> float:
    """The weighted mean of the original expression, plus (ridge/2)‖β‖² without the intercept."""
    values = loss_values(loss, margins(beta, x, y))
    if weights is not None:
        values = np.where(weights > 0, values, 0.0)
    return float(np.average(values, weights=weights) + ridge / 2 * beta[1:] @ beta[1:])


@lru_cache(maxsize=256)
def orientation(loss: Loss) -> float:
    """1 for a loss that falls at 0, as they all should; −1 for one written the other way round."""
    return -1.0 if loss_values(loss, 0.0, 1) > 0 else 1.0


@lru_cache(maxsize=256)
def bottom(loss: Loss) -> float | None:
    """How far from 0 the loss stops falling: ∞ if it never does, and None if it then rises again."""
    way = orientation(loss)
    near, far = way * loss_values(loss, [0.0, way * FAR_MARGIN], 1)
    if far > SLOPE_ROUNDING * abs(near):
        return None
    last = loss.pieces[-1 if way > 0 else 0]
    return np.inf if last.expression.has(s) else float(last.lower if way > 0 else -last.upper)


def slope_has_vanished(loss: Loss, margin: np.ndarray, accuracy: float) -> np.ndarray:
    """Whether a fit with these margins (along the last axis) may have been chasing a minimiser to infinity.

    A solver gives up that chase only once some point's part in the gradient is below its `accuracy`.
    """
    slopes = np.abs(loss_values(loss, margin, 1)).min(axis=-1)
    return slopes < accuracy * margin.shape[-1] * abs(loss_values(loss, 0.0, 1))


def separating_margin(loss: Loss) -> float:
    """The least margin to which a rule that makes no error is scaled."""
    end = bottom(loss)
    return orientation(loss) * (1.0 if end is None or end == np.inf else end)
