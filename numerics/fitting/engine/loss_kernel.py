"""A loss as machine code, generated from its pieces in a few milliseconds.

The engine sees ρ(unit·s)/size, scaled so that it falls at 0 with a slope near 1 and has bent by about s = 1.
Its tolerances then mean the same for every loss. It is written g(s) + Σ Jₖ·max(0, k − s), with g′ continuous.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import llvmlite.binding as llvm
import numpy as np
import sympy
from llvmlite import ir

from derivations.loss import Loss
from derivations.program import Program
from derivations.special import s
from numerics.fitting.engine import vector_math
from numerics.fitting.engine.lanes import LOSS_SIGNATURE
from numerics.fitting.engine.vector_math import DOUBLES, INTEGER, Vector, larger, smaller
from numerics.fitting.floats import bottom, loss_values, orientation, program
from numerics.fitting.stable import by_piece, stable

# ρ″ is unbounded at a break (a cusp) if it grows by this factor between these distances from it.
CUSP_DISTANCES, CUSP_GROWTH = (1e-6, 1e-12), 1.5
# The slope has bent once it has lost this share of its value at 0.
BEND = 0.4

Derivatives = tuple[Vector, Vector, Vector]


@dataclass(frozen=True)
class LossKernel:
    """`description` is the first fields of `records.Loss`; `kinks` has a row of knots and one of jumps."""

    unit: float
    size: float
    description: tuple[int, int, bool, bool, bool, bool, float]
    kinks: np.ndarray
    machine_code: Any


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
    module = ir.Module()
    _emit(module, "smooth_part", smooth_part, [], cusps, room)
    if kinks:
        _emit(module, "smoothed", smooth_part, kinks, cusps, room)
    code = _compile(module)
    addresses = [
        code.get_function_address(name) for name in ("smooth_part", "smoothed" if kinks else "smooth_part")
    ]
    linear = not any(piece.diff(s).has(s) for piece in pieces)
    at_zero = float(loss_values(loss, 0.0)) / size
    description = (
        addresses[0],
        addresses[1],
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


def _emit(
    module: Any,
    name: str,
    formulas: list[sympy.Expr],
    kinks: list[tuple[float, float]],
    cusps: list[float],
    room: float,
) -> None:
    """For each block of margins: store wρ′ and wρ″, and add up wρ. There is at least one block."""
    function = ir.Function(module, LOSS_SIGNATURE, name)
    entry, body, end = (function.append_basic_block() for _ in range(3))
    builder = ir.IRBuilder(entry)
    rows = [builder.bitcast(row, DOUBLES.as_pointer()) for row in function.args[:4]]
    blocks, width = function.args[4], Vector(builder, function.args[5])
    evaluate = program(formulas, _arithmetic(width))
    rounding = smaller(width, room)
    edges = [(at, _defined(evaluate, at - rounding), _defined(evaluate, at + rounding)) for at in cusps]
    steepness = 0.5 / width
    builder.branch(body)

    builder.position_at_end(body)
    block, so_far = builder.phi(INTEGER), builder.phi(DOUBLES)
    places = [builder.gep(row, [block]) for row in rows]
    margin, weight = (Vector(builder, builder.load(place)) for place in places[:2])
    parts = _defined(evaluate, margin)
    offset = margin.like(0)
    for at, left, right in edges:
        parts, offset = _round_cusp(parts, offset, margin - at, rounding, left, right)
    for at, jump in kinks:
        parts = _add_smoothed_kink(parts, at - margin, jump, width, steepness)
    builder.store((weight * parts[1]).value, places[2])
    builder.store((weight * parts[2]).value, places[3])
    summed = Vector(builder, so_far) + weight * (parts[0] + offset if cusps else parts[0])
    following = builder.add(block, INTEGER(1))
    for variable, first, later in ((block, INTEGER(0), following), (so_far, DOUBLES(None), summed.value)):
        variable.add_incoming(first, entry)
        variable.add_incoming(later, body)
    builder.cbranch(builder.icmp_signed("<", following, blocks), body, end)

    builder.position_at_end(end)
    builder.ret(summed.fold(Vector.__add__))


def _arithmetic(example: Vector) -> dict[str, Any]:
    exp = vector_math.exp
    return {
        "constant": lambda number: example.like(float(number)),
        "power": vector_math.power,
        "exp": exp,
        "log": vector_math.log,
        "log1p": lambda x: vector_math.log(1 + x, x),
        "cosh": lambda x: (exp(x) + exp(-x)) * 0.5,
        "sinh": lambda x: (exp(x) - exp(-x)) * 0.5,
        "tanh": vector_math.tanh,
        "atan": lambda x: x.call("atan"),
        "Abs": abs,
        "sign": lambda x: x.where("<", 0, -1, 1),
        "LogPhi": vector_math.log_phi,
        "Mills": vector_math.mills,
        "Cases": lambda first, second: (first, second),
        "Choose": lambda test, cases: test.where(">=", 0, *cases),
    }


def _defined(evaluate: Program, margin: Vector) -> Derivatives:
    """Where a fractional power's base underflows, its derivatives come out as 0·∞, and tend to 0."""
    value, slope, curvature = evaluate(margin)
    return value, slope.where("==", slope, slope, 0), larger(curvature, 0)


def _round_cusp(
    parts: Derivatives, offset: Vector, distance: Vector, width: Vector, left: Derivatives, right: Derivatives
) -> tuple[Derivatives, Vector]:
    """Within `width` of the cusp the slope becomes linear. `offset` keeps the value continuous beyond it."""
    curvature = (right[1] - left[1]) / (2 * width)
    run = distance + width
    inside = (left[0] + run * (left[1] + run * curvature * 0.5), left[1] + run * curvature, curvature)
    value, slope, bend = (abs(distance).where("<", width, *pair) for pair in zip(inside, parts, strict=True))
    step = left[0] + width * (left[1] + right[1]) - right[0]
    return (value, slope, bend), offset + distance.where(">=", width, step, 0)


def _add_smoothed_kink(
    parts: Derivatives, shortfall: Vector, jump: float, width: Vector, steepness: Vector
) -> Derivatives:
    """Huber's smoothing of J·max(0, shortfall), quadratic within `width` of the kink."""
    run = smaller(larger(shortfall + width, 0), 2 * width)
    value = run * run * steepness * 0.5 + larger(shortfall - width, 0)
    curvature = abs(shortfall).where("<", width, steepness, 0)
    return parts[0] + jump * value, parts[1] - jump * steepness * run, parts[2] + jump * curvature


def _compile(module: Any) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    code = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
    code.finalize_object()
    return code
