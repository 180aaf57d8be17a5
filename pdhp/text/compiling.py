"""How this package is compiled and cached. Nothing that is compiled allocates, or holds the GIL."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import types

from pdhp.core.caching import cached, machine_code
from pdhp.core.linking import InnerCompiler, ScalarCompiler, register
from pdhp.core.references import Reference

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = {"pipeline_class": InnerCompiler, "no_cpython_wrapper": True, **_OPTIONS}
_PLAIN = {"__init__.py", "embeddings.py", "quantising.py", "reader.py"}
_HERE = Path(__file__).parent
_FILES = [
    *sorted(path for path in _HERE.glob("*.py") if path.name not in _PLAIN),
    _HERE / "../core/traits.py",
]
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, _FILES)))


def jit(function: F) -> F:
    """Compile into the entry points that call it."""
    register(function, _INNER)
    return function


def inlined(function: F) -> F:
    """As `jit`, for what is so short that a call would cost more than its work."""
    register(function, _INNER | {"forceinline": True})
    return function


def _kind(argument: Any) -> Any:
    """A read-only array would be another type, for which all that takes arrays is compiled again."""
    if isinstance(argument, tuple):
        kinds = [kind.target if isinstance(kind, Reference) else kind for kind in map(_kind, argument)]
        return Reference(types.BaseTuple.from_types(kinds, type(argument)))
    kind = numba.typeof(argument)
    return kind.copy(readonly=False) if isinstance(kind, types.Array) else kind


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk.

    Every call must have the argument types of the first, with contiguous arrays: nothing checks them.
    """
    dispatcher = cached(function, _SOURCES, {"pipeline_class": ScalarCompiler, **_OPTIONS})
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = machine_code(dispatcher, map(_kind, arguments))
        return compiled(*arguments)

    return cast(F, call)
