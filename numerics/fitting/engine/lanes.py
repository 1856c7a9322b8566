"""What the kernels add to Numba: a number with eight lanes, and pointers to rows of doubles.

`lanes(row)[b]` is the b-th block of eight entries, and has the arithmetic of a float. Rows are aligned and
padded to whole blocks, so a loop over blocks has no remainder, and sums come in one fixed order.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from numerics.fitting.engine import vector_math
from numerics.fitting.engine.vector_math import DOUBLE, DOUBLES, INTEGER, WIDTH, Vector

# Numba infers the kernels' types. These names say what an argument is.
Doubles = Any
Rows = Any
Indices = Any
Lanes = Any
# The longest row whose numbers can carry their places.
PLACES = 1024


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, DOUBLES)


_LANES = _LanesType("lanes")
_INTEGERS = ir.VectorType(INTEGER, WIDTH)
_ROW = types.CPointer(types.float64)
# (margins, weights, slopes, curvatures, blocks, width of smoothing) -> Σ wᵢρ(sᵢ)
LOSS_SIGNATURE = ir.FunctionType(DOUBLE, [DOUBLE.as_pointer()] * 4 + [INTEGER, DOUBLE])


def _define(function: Any, emit: Callable[..., Any], arity: int, result: Any = _LANES) -> Any:
    """Teach Numba `function` on lanes; a float among its arguments stands for eight copies."""

    def accepts(*arguments: Any) -> Any:
        return result if _LANES in arguments and set(arguments) <= {_LANES, types.float64} else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit(*(Vector(builder, argument) for argument in arguments))
        return value.value if isinstance(value, Vector) else value

    typers: dict[int, Any] = {
        1: lambda a: accepts(a),
        2: lambda a, b: accepts(a, b),
        3: lambda a, b, c: accepts(a, b, c),
    }
    type_callable(function)(lambda context: typers[arity])
    for position in range(arity):
        lower_builtin(function, *[types.Float] * position, _LanesType, *[types.Any] * (arity - position - 1))(
            lower
        )
    return function


def _new(name: str, emit: Callable[..., Any], arity: int, result: Any = _LANES) -> Any:
    def compiled_only(*arguments: Any) -> Any:
        raise TypeError(f"{name} exists only inside a kernel.")

    return _define(compiled_only, emit, arity, result)


for _name in ("add", "sub", "mul", "truediv"):
    _define(getattr(operator, _name), getattr(operator, _name), 2)
    _define(getattr(operator, f"i{_name}"), getattr(operator, _name), 2)
_define(operator.neg, operator.neg, 1)
_define(abs, abs, 1)

larger = _new("larger", vector_math.larger, 2)
smaller = _new("smaller", vector_math.smaller, 2)
root = _new("root", lambda x: x.call("sqrt"), 1)
if_positive = _new("if_positive", lambda test, then, otherwise: test.where(">", 0, then, otherwise), 3)
total = _new("total", lambda x: x.fold(operator.add), 1, types.float64)
largest = _new("largest", lambda x: x.fold(vector_math.larger), 1, types.float64)
smallest = _new("smallest", lambda x: x.fold(vector_math.smaller), 1, types.float64)


def _repeated(builder: Any, integer: Any) -> Any:
    return builder.bitcast(Vector(builder, builder.bitcast(integer, DOUBLE)).value, _INTEGERS)


def _places(builder: Any, block: Any) -> Any:
    return builder.add(_repeated(builder, builder.mul(block, INTEGER(WIDTH))), _INTEGERS(list(range(WIDTH))))


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    form = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=form), arguments)


@intrinsic
def _every(context: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda context, builder, signature, given: Vector(builder, given[0]).value


@intrinsic
def _positions(context: Any) -> Any:
    return _LANES(), lambda *_: DOUBLES([float(lane) for lane in range(WIDTH)])


@intrinsic
def _with_places(context: Any, values: Any, block: Any) -> Any:
    """Each number with its place in the row as its last bits, so that the least says where it is."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cleared = builder.bitcast(Vector(builder, given[0]).on_bits("and_", -PLACES).value, _INTEGERS)
        return builder.bitcast(builder.or_(cleared, _places(builder, given[1])), DOUBLES)

    return _LANES(_LANES, types.intp), emit


@intrinsic
def _place_of(context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.and_(builder.bitcast(given[0], INTEGER), INTEGER(PLACES - 1))

    return types.intp(types.float64), emit


@intrinsic
def _shifted(context: Any, row: Any, offset: Any) -> Any:
    return row(row, types.intp), lambda context, builder, signature, given: builder.gep(given[0], [given[1]])


@intrinsic
def _read_block(context: Any, row: Any, block: Any, count: Any, padding: Any) -> Any:
    """`lanes(row)[block]`, for a row that the engine did not lay out: nothing past `count` is read."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = builder.gep(builder.bitcast(given[0], DOUBLES.as_pointer()), [given[1]])
        inside = builder.icmp_signed("<", _places(builder, given[1]), _repeated(builder, given[2]))
        arguments = [address, ir.IntType(32)(1), inside, Vector(builder, given[3]).value]
        return _call(builder, f"llvm.masked.load.v{WIDTH}f64.p0", DOUBLES, arguments)

    return _LANES(_ROW, types.intp, types.intp, types.float64), emit


@intrinsic
def _prefetch(context: Any, row: Any, block: Any) -> Any:
    """Ask for a block that will be read soon. It need not exist."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = builder.gep(builder.bitcast(given[0], DOUBLES.as_pointer()), [given[1]])
        read, nearest_cache, data = map(ir.IntType(32), (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, read, nearest_cache, data])

    return types.none(row, types.intp), emit


@intrinsic
def _call_loss(
    context: Any, address: Any, s: Any, w: Any, slope: Any, bend: Any, blocks: Any, width: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.call(builder.inttoptr(given[0], LOSS_SIGNATURE.as_pointer()), given[1:])

    return types.float64(types.intp, _ROW, _ROW, _ROW, _ROW, types.intp, types.float64), emit


def _pointer_to(element: Any) -> Any:
    """A cast of an address, or of another pointer."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        cast = builder.inttoptr if isinstance(signature.args[0], types.Integer) else builder.bitcast
        return cast(given[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda context, source: (types.CPointer(element)(source), emit))


every: Any = _every
positions: Any = _positions
with_places: Any = _with_places
place_of: Any = _place_of
shifted: Any = _shifted
read_block: Any = _read_block
prefetch: Any = _prefetch
call_loss: Any = _call_loss
lanes = _pointer_to(_LANES)
as_row = _pointer_to(types.float64)
as_matrix = _pointer_to(_ROW)
as_indices = _pointer_to(types.intp)
