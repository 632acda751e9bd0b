"""Numba's libraries of compiled code, without the work that ours does not need."""

from __future__ import annotations

from typing import Any

from llvmlite.binding import create_pass_builder, create_pipeline_tuning_options, parse_assembly
from numba.core.codegen import JITCodeLibrary


class _OptimisedOnce(JITCodeLibrary):
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout


class AlreadyVectorised(_OptimisedOnce):
    """Loops over lanes gain nothing from being unrolled or vectorised, and trying takes a fifth of the compile."""

    def _optimize_final_module(self) -> None:
        options = create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
        # Twice, as Numba does: reference counts can be dropped only after inlining, and that frees more.
        for _ in range(2):
            builder = create_pass_builder(self._codegen._tm, options)
            passes = builder.getModulePassManager()
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)


class LinkedOnly(_OptimisedOnce):
    """It is optimised and turned into machine code as part of its caller, so doing both to it alone is wasted."""

    def _globals(self, part: str) -> list[str]:
        return [each.name for each in self._final_module.global_variables if part in each.name]

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        whole = self._final_module
        # A function that calls itself does so by address, and so needs one.
        if not self._globals("numba.unresolved"):
            self._finalize_dynamic_globals()
            # Numba stores each function's environment in a global, which must exist for its callers to find.
            lines = [f'@"{name}" = common global ptr null' for name in self._globals("NumbaEnv")]
            self._final_module = parse_assembly("\n".join([f'target triple = "{whole.triple}"', *lines]))
        super()._finalize_final_module()
        self._in_engine, self._final_module = self._final_module, whole
