"""Asking for memory ahead of its use, and moving it in bulk."""

# mypy: allow-untyped-calls, allow-untyped-decorators

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_READ, _INTO_EVERY_CACHE, _DATA = (ir.IntType(32)(number) for number in (0, 3, 1))


@intrinsic
def _prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to load the beginning of `array[row]`. It reads nothing, so the row need not exist."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = context.make_array(array)(context, builder, arguments[0])
        number = context.cast(builder, arguments[1], row, types.intp)
        offset = builder.mul(number, builder.extract_value(parts.strides, 0))
        place = builder.gep(builder.bitcast(parts.data, ir.IntType(8).as_pointer()), [offset])
        given = [place, _READ, _INTO_EVERY_CACHE, _DATA]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), given)

    return types.void(array, row), write


@intrinsic
def _drop_first_row(_: Any, array: Any, rows: Any) -> Any:
    """Move the others of the first `rows` one place down."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = context.make_array(array)(context, builder, arguments[0])
        first, size = builder.bitcast(parts.data, cgutils.voidptr_t), builder.extract_value(parts.strides, 0)
        others = builder.sub(arguments[1], size.type(1))
        cgutils.raw_memmove(builder, first, builder.gep(first, [size]), others, size)

    return types.void(array, types.intp), write


prefetch: Any = _prefetch
drop_first_row: Any = _drop_first_row
