"""Optimises compiled code once, in the entry point that calls it.

numba makes machine code for every function, and again in each caller. That is slow, and which copy runs depends on what
was loaded first, so the run that compiles would round differently from those that read the cache.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _EntryLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _InnerLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link
        for own, shared in zip(self._final_module.functions, self._shared_module.functions, strict=True):
            if not own.is_declaration and own.linkage in (Linkage.external, Linkage.linkonce_odr):
                own.linkage, shared.linkage = Linkage.available_externally, Linkage.linkonce_odr


class EntryCompiler(Compiler):
    """For a function that holds its own copy of all that it calls."""

    library_class: type = _EntryLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class InnerCompiler(EntryCompiler):
    """For a function that gets no machine code of its own."""

    library_class = _InnerLibrary
