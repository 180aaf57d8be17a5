"""What processors can do and Numba has no word for. Those that read do not check where the array ends."""

# mypy: allow-untyped-calls, allow-untyped-decorators

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

WIDTH = 32  # the bytes that `between` looks at

_BYTE, _LONG = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, WIDTH)


def _load(context: Any, builder: Any, array: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer()), align=1)


@intrinsic
def _cell_at(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes from `data[at]` on, of which the first is the lowest."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, data, arguments, _LONG)

    return types.int64(data, types.int64), write


@intrinsic
def _between(_: Any, data: Any, at: Any, low: Any, high: Any, bits: Any) -> Any:
    """A bit for each of WIDTH bytes: whether, with `bits` set in it, it is from `low` to `high`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, everywhere = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), WIDTH)(None)
        ones = [builder.insert_element(_VECTOR(None), byte, first) for byte in arguments[2:]]
        low, high, bits = (builder.shuffle_vector(one, one, everywhere) for one in ones)
        above = builder.sub(builder.or_(_load(context, builder, data, arguments, _VECTOR), bits), low)
        found = builder.icmp_unsigned("<=", above, builder.sub(high, low))
        return builder.zext(builder.bitcast(found, ir.IntType(WIDTH)), _LONG)

    return types.int64(data, types.int64, types.uint8, types.uint8, types.uint8), write


@intrinsic
def _lowest(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), write


@intrinsic
def _rotated(_: Any, bits: Any, places: Any) -> Any:
    """To the right, by 1 to 63 places."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, by = arguments
        return builder.or_(builder.lshr(value, by), builder.shl(value, builder.sub(_LONG(64), by)))

    return types.int64(types.int64, types.int64), write


@intrinsic
def _folded(_: Any, left: Any, right: Any) -> Any:
    """The two halves of a 128-bit product, one XORed on the other."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*[builder.zext(argument, wide) for argument in arguments])
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _LONG)

    return types.int64(types.int64, types.int64), write


cell_at: Any = _cell_at
between: Any = _between
lowest: Any = _lowest
rotated: Any = _rotated
folded: Any = _folded
