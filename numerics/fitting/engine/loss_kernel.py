"""A loss as the engine sees it, generated from its pieces.

That is ρ(unit·s)/size, scaled so that it falls at 0 with a slope near 1 and has bent by about s = 1.
Its tolerances then mean the same for every loss. It is written g(s) + Σ Jₖ·max(0, k − s), with g′ continuous.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from derivations.loss import Loss
from derivations.special import s
from numerics.fitting.engine.loss_code import Recipe, machine_code
from numerics.fitting.floats import bottom, loss_values, orientation
from numerics.fitting.stable import by_piece, stable

# ρ″ is unbounded at a break (a cusp) if it grows by this factor between these distances from it.
CUSP_DISTANCES, CUSP_GROWTH = (1e-6, 1e-12), 1.5
# The slope has bent once it has lost this share of its value at 0.
BEND = 0.4


@dataclass(frozen=True)
class LossKernel:
    """`description` is the first fields of `records.Loss`; `kinks` has a row of knots and one of jumps."""

    unit: float
    size: float
    description: tuple[int, int, bool, bool, bool, bool, float]
    kinks: np.ndarray
    machine_code: Any

    @property
    def is_linear(self) -> bool:
        """Whether each piece is."""
        return self.description[2]


@lru_cache(maxsize=256)
def loss_kernel(loss: Loss) -> LossKernel:
    unit, size = _scales(loss)
    order = 1 if unit > 0 else -1
    breaks = [float(at) / unit for at in loss.breaks[::order]]
    kinks = [(float(jump.at) / unit, float(jump.size) * abs(unit) / size) for jump in loss.jumps[::order]]
    pieces = [piece.expression.subs(s, sympy.Rational(unit) * s) for piece in loss.pieces[::order]]
    smooth_part = _smooth_part([stable(piece) / sympy.Rational(size) for piece in pieces], breaks, kinks)
    cusps = [at for at in breaks if _is_cusp(loss, at * unit, unit)]
    # Roundings of neighbouring cusps must not overlap.
    room = min((right - left for left, right in pairwise(breaks)), default=math.inf) / 2
    variants = [[], kinks] if kinks else [[]]
    addresses, code = machine_code([Recipe(smooth_part, added, cusps, room) for added in variants])
    linear = not any(piece.diff(s).has(s) for piece in pieces)
    at_zero = float(loss_values(loss, 0.0)) / size
    description = (
        addresses[0],
        addresses[-1],
        linear,
        bool(breaks),
        bool(cusps),
        bottom(loss) is not None,
        at_zero,
    )
    return LossKernel(unit, size, description, np.array(kinks).reshape(-1, 2).T.copy(), code)


def _scales(loss: Loss) -> tuple[float, float]:
    """Powers of 2, so that scaling by them is exact."""
    way = orientation(loss)
    margins = way * 2.0 ** np.arange(-60, 61)
    slopes = way * loss_values(loss, margins, 1)
    bent = np.flatnonzero(slopes >= (1 - BEND) * slopes[0])
    unit = float(margins[bent[0]]) if bent.size else way
    return unit, 2.0 ** round(math.log2(abs(slopes[0] * unit) or 1))


def _smooth_part(
    pieces: list[sympy.Expr], breaks: list[float], kinks: list[tuple[float, float]]
) -> list[sympy.Expr]:
    """g, g′ and g″."""
    formulas = [
        piece - sum(sympy.Rational(jump) * (sympy.Rational(at) - s) for at, jump in kinks if at >= upper)
        for piece, upper in zip(pieces, [*breaks, math.inf], strict=True)
    ]
    slopes = [formula.diff(s) for formula in formulas]
    curvatures = [slope.diff(s) for slope in slopes]
    return [by_piece(list(map(sympy.Rational, breaks)), parts) for parts in (formulas, slopes, curvatures)]


def _is_cusp(loss: Loss, at: float, unit: float) -> bool:
    far, near = loss_values(loss, at + np.outer(CUSP_DISTANCES, [-1, 1]) * max(abs(unit), abs(at)), 2)
    return bool(
        (near > CUSP_GROWTH * np.abs(far) + abs(loss_values(loss, 0.0, 1) / unit) * CUSP_DISTANCES[0]).any()
    )
