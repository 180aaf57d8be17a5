"""Keeping an entry point's machine code on disk."""

# mypy: allow-untyped-calls, allow-untyped-defs

import gc
from collections.abc import Callable, Iterable
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    def load_overload(self, sig, target_context):
        """Numba would first import all that compiling needs, SciPy included, which takes 0.2 s."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached(function: Callable[..., Any], sources: int, options: dict[str, Any]) -> Any:
    """Its dispatcher. `sources` is a checksum of the files that are compiled into it."""
    # Numba looks only at a function's own file to tell whether its cache is stale.
    function.__qualname__ += f"_{sources:08x}"
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def machine_code(dispatcher: Any, kinds: Iterable[Any]) -> Any:
    """Loaded or compiled for these types of arguments, which calls to it are not checked against."""
    # Numba makes millions of objects, and collecting among them took a tenth of the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return dispatcher.compile(tuple(kinds))
    finally:
        if collecting:
            gc.enable()
