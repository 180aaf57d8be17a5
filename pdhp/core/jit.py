"""How the core is compiled and cached."""

import inspect
import logging
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from pdhp.core.caching import cached, machine_code
from pdhp.core.linking import InnerCompiler, register
from pdhp.core.references import Reference
from pdhp.core.state.layout import State, Workspace

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime an array costs no reference counting.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# What to inline is left to LLVM. Inlining everything doubles the time to compile, and saves next to none.
_INNER = {"pipeline_class": InnerCompiler, "no_cpython_wrapper": True, **_OPTIONS}
# These only build arrays. Any other file may hold compiled code, or numbers that are compiled into it.
_PLAIN = {"__init__.py", "memory.py", "parameters.py", "workspace.py"}
_FILES = sorted(path for path in Path(__file__).parent.rglob("*.py") if path.name not in _PLAIN)
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, _FILES)))


def jit(function: F) -> F:
    """Compile into the entry points that call it. Python can still call one that reads no record."""
    register(function, _INNER)
    return function


def jit_sum(function: F) -> F:
    """As `jit`, for a sum that may be reordered to use vector instructions."""
    register(function, _INNER | {"fastmath": {"reassoc", "contract"}})
    return function


def switch(files: Sequence[ModuleType], name: str, otherwise: float | None = None) -> Callable[..., Any]:
    """A compiled `f(kind, *arguments)` that calls `files[kind].name`, or returns `otherwise` if it has none.

    Numba inlines no call through a table, so this writes out the chain of `if`s.
    """
    functions = {f"f{kind}": getattr(file, name) for kind, file in enumerate(files) if hasattr(file, name)}
    arguments = ", ".join(inspect.signature(next(iter(functions.values()))).parameters)
    cases = "".join(f"    if kind == {f[1:]}: return {f}({arguments})\n" for f in functions)
    scope = functions | {"__name__": __name__, "otherwise": otherwise}
    exec(f"def {name}(kind, {arguments}):\n{cases}    return otherwise", scope)
    return jit(cast(Callable[..., Any], scope[name]))


def _compile(dispatcher: Any, arguments: Sequence[Any]) -> Any:
    kinds = [
        Reference(numba.typeof(a)) if type(a) in (State, Workspace) else numba.typeof(a) for a in arguments
    ]
    return machine_code(dispatcher, kinds)


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk.

    Every call must have the argument types of the first: checking them would cost more than a post does.
    """
    dispatcher = cached(function, _SOURCES, _OPTIONS)
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = _compile(dispatcher, arguments)
        return compiled(*arguments)

    return cast(F, call)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: Any) -> None:
        # The other entry points take a moment each.
        if not self.announced and event.data["dispatcher"].py_func.__module__ == f"{__package__}.loop":
            self.announced = True
            logging.getLogger("pdhp").warning(
                "Compiling the model. This happens once and takes about 20 seconds."
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
