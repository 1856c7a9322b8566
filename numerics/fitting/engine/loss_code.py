"""The machine code that evaluates a loss on a row of margins, with its kinks and cusps smoothed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm
import sympy
from llvmlite import ir

from derivations.program import Program
from numerics.fitting.engine import vector_math
from numerics.fitting.engine.lanes import LOSS_SIGNATURE
from numerics.fitting.engine.vector_math import INTEGER, WIDTH, Vector, larger, smaller
from numerics.fitting.floats import program

# A formula is one long chain of dependent steps, so this many blocks go through it side by side.
SIDE_BY_SIDE = 4

Derivatives = tuple[Vector, Vector, Vector]


@dataclass(frozen=True)
class Recipe:
    """g, g′ and g″; the kinks (knot, jump) to add; and the cusps, to be rounded over at most `room`."""

    formulas: list[sympy.Expr]
    kinks: list[tuple[float, float]]
    cusps: list[float]
    room: float


def machine_code(recipes: list[Recipe]) -> tuple[list[int], Any]:
    """The address of each recipe's function, and the object that keeps them alive."""
    module = ir.Module()
    for number, recipe in enumerate(recipes):
        _emit(ir.Function(module, LOSS_SIGNATURE, f"loss{number}"), recipe)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    code = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
    code.finalize_object()
    return [code.get_function_address(f"loss{number}") for number in range(len(recipes))], code


def _emit(function: Any, recipe: Recipe) -> None:
    builder, blocks = ir.IRBuilder(function.append_basic_block()), function.args[4]
    most = builder.and_(blocks, INTEGER(-SIDE_BY_SIDE))
    wide = _emit_loop(builder, recipe, INTEGER(0), most, SIDE_BY_SIDE)
    builder.ret(builder.fadd(wide, _emit_loop(builder, recipe, most, blocks, 1)))


def _emit_loop(builder: Any, recipe: Recipe, start: Any, stop: Any, stride: int) -> Any:
    """For blocks [start, stop) of the margins: store wρ′ and wρ″, and return the sum of wρ."""
    function, entry = builder.function, builder.block
    test, body, end = (function.append_basic_block() for _ in range(3))
    width = Vector(builder, function.args[5], stride * WIDTH)
    evaluate, doubles = _evaluator(recipe, width), width.value.type
    builder.branch(test)

    builder.position_at_end(test)
    block, so_far = builder.phi(INTEGER), builder.phi(doubles)
    builder.cbranch(builder.icmp_signed("<", block, stop), body, end)

    builder.position_at_end(body)
    offset = builder.mul(block, INTEGER(WIDTH))
    rows = [builder.bitcast(builder.gep(row, [offset]), doubles.as_pointer()) for row in function.args[:4]]
    margin, weight = (Vector(builder, builder.load(row, align=8 * WIDTH)) for row in rows[:2])
    value, *derivatives = evaluate(margin)
    for derivative, row in zip(derivatives, rows[2:], strict=True):
        builder.store((weight * derivative).value, row, align=8 * WIDTH)
    summed, following = Vector(builder, so_far) + weight * value, builder.add(block, INTEGER(stride))
    for variable, first, later in ((block, start, following), (so_far, doubles(None), summed.value)):
        variable.add_incoming(first, entry)
        variable.add_incoming(later, body)
    builder.branch(test)

    builder.position_at_end(end)
    return Vector(builder, so_far).fold(Vector.__add__)


def _evaluator(recipe: Recipe, width: Vector) -> Callable[[Vector], Derivatives]:
    """What depends only on the width is emitted now, outside the loop."""
    evaluate, rounding = program(recipe.formulas, _arithmetic(width)), smaller(width, recipe.room)
    edges = [
        (at, _defined(evaluate, at - rounding), _defined(evaluate, at + rounding)) for at in recipe.cusps
    ]
    steepness = 0.5 / width

    def at_margin(margin: Vector) -> Derivatives:
        parts, offset = _defined(evaluate, margin), margin.like(0)
        for at, left, right in edges:
            parts, offset = _round_cusp(parts, offset, margin - at, rounding, left, right)
        for at, jump in recipe.kinks:
            parts = _add_smoothed_kink(parts, at - margin, jump, width, steepness)
        return parts[0] + offset if edges else parts[0], parts[1], parts[2]

    return at_margin


def _arithmetic(example: Vector) -> dict[str, Any]:
    exp = vector_math.exp
    return {
        "constant": lambda number: example.like(float(number)),
        "power": vector_math.power,
        "exp": exp,
        "Decay": exp,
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
