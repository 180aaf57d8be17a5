"""Keeping an entry point's machine code on disk."""

# mypy: allow-untyped-calls, allow-untyped-defs

from collections.abc import Callable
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
