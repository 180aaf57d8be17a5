"""Passes a named tuple of arrays by reference.

Numba passes one as its hundreds of numbers, and writes code for each of them in every function and call.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

import zlib
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox


class Reference(types.Type):
    """Compiled code can only read its fields, by name."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.name}")

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return self.target.instance_class.__name__, (zlib.crc32(self.name.encode()),)

    def field(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        return kind.field(name) if name in kind.target.fields else None


@lower_getattr_generic(Reference)
def _read(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    place = cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name))
    if isinstance(kind.field(name), Reference):
        return place
    # The tuple is written before the entry point is called, and never after. Knowing so, LLVM keeps its reads
    # out of loops.
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _address(record: Any, context: Any) -> Any:
    """Numba's own way spells out a record's format at every call, which takes microseconds."""
    builder, view, simple = context.builder, context.pyapi.alloca_buffer(), ir.IntType(32)(0)
    kind = ir.FunctionType(simple.type, [record.type, view.type, simple.type])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "PyObject_GetBuffer"), [record, view, simple]
    )
    address = builder.load(builder.bitcast(view, cgutils.voidptr_t.as_pointer()))
    context.pyapi.release_buffer(view)
    return address


def _fill(kind: Any, value: Any, place: Any, context: Any) -> Any:
    """Returns whether it failed."""
    builder, failed = context.builder, cgutils.false_bit
    if isinstance(kind, types.BaseNamedTuple):
        for i, member in enumerate(cast(Any, kind)):
            item, field = context.pyapi.tuple_getitem(value, i), cgutils.gep_inbounds(builder, place, 0, i)
            failed = builder.or_(failed, _fill(member, item, field, context))
    elif isinstance(kind, types.Record):
        builder.store(builder.bitcast(_address(value, context), place.type.pointee), place)
    else:
        native = context.unbox(kind, value)
        builder.store(native.value, place)
        failed = native.is_error
    return failed


@unbox(Reference)
def _refer(kind: Reference, value: Any, context: Any) -> Any:
    place = cgutils.alloca_once(context.builder, context.context.get_value_type(kind.target))
    return NativeValue(place, _fill(kind.target, value, place, context))
