"""Keeps Numba from finishing a function that only compiled code calls, or compiling it more than once.

Numba optimises every function with all that it calls inlined, and makes machine code of it. A function six
calls deep was so compiled six times, of which only the last ever ran.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import types
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing import templates


class _Unfinished(CPUCodeLibrary):
    """LLVM code that is tidied, and left for the entry point to optimise."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = self._codegen._module_pass_manager(opt=1, loop_vectorize=False)
        passes.run(module, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class InnerCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


def _widened(kind: Any) -> Any:
    return types.int64 if types.unliteral(kind) in types.signed_domain else types.unliteral(kind)


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """As Numba's `register_jitable`, which compiles anew for a constant and for each width of integer."""
    usual: Any = templates.make_overload_template(
        function, lambda *_, **__: function, options, strict=False, inline="never"
    )

    class Template(usual):  # type: ignore[misc]
        def generic(self, arguments: Any, named: Any) -> Any:
            return super().generic(tuple(map(_widened, arguments)), named)

    templates.infer_global(function, types.Function(templates.infer(Template)))
