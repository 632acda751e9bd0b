"""Code that only other compiled code calls."""

from __future__ import annotations

from typing import Any

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary


class LinkedOnly(JITCodeLibrary):
    """It is optimised and turned into machine code as part of its caller, so doing both to it alone is wasted."""

    _final_module: Any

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
