"""Keeps Numba from finishing a function that only compiled code calls, or compiling it more than once.

Numba optimises every function with all that it calls inlined, and makes machine code of it. A function six
calls deep was so compiled six times, of which only the last ever ran.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import types
from numba.core.codegen import CPUCodeLibrary, JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing import templates


class _Unfinished(CPUCodeLibrary):
    """LLVM code that is tidied, and left for the entry point to optimise."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = self._codegen._module_pass_manager(opt=1, loop_vectorize=False)
        passes.run(module, builder)

    def finalize(self) -> None:
        """What it calls is not copied into it, and so on into each of its callers."""
        self._finalized = True

    def _gather(self, found: dict[Any, Any]) -> None:
        """The code of all that it calls, and then its own."""
        for library in self._linking_libraries:
            if library not in found:
                if isinstance(library, _Unfinished):
                    library._gather(found)
                else:
                    found[library] = library._get_module_for_linking()
        found[self] = super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        found: dict[Any, Any] = {}
        self._gather(found)
        module = found.popitem()[1].clone()
        # LLVM links in only what is already called.
        for callee in reversed(found.values()):
            module.link_in(callee, preserve=True)
        return module

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class InnerCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _Scalar(JITCodeLibrary):
    """Optimised once, where Numba does so three times."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        # So that a function with one caller is inlined.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager(opt=2, loop_vectorize=False, slp_vectorize=False)
        passes.run(self._final_module, builder)


class ScalarCompiler(Compiler):
    """For an entry point whose loops are too short to gain from vector instructions."""

    def define_pipelines(self) -> Any:
        self.state.library = _Scalar(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def _widened(kind: Any) -> Any:
    return types.int64 if types.unliteral(kind) in types.signed_domain else types.unliteral(kind)


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """As Numba's `register_jitable`, which compiles anew for constants, widths and callers' flags."""
    signatures: dict[Any, Any] = {}
    usual: Any = templates.make_overload_template(
        function, lambda *_, **__: function, options, strict=False, inline="never"
    )

    class Template(usual):  # type: ignore[misc]
        def generic(self, arguments: Any, named: Any) -> Any:
            key = tuple(map(_widened, arguments)), *named.items()
            if key not in signatures:
                signatures[key] = super().generic(key[0], named)
            return signatures[key]

    templates.infer_global(function, types.Function(templates.infer(Template)))
