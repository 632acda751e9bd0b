"""The one way in: compile a function for Python to call, and the user's functions that it reaches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import typeof
from numba.core.registry import cpu_target

from ...errors import Unsupported
from ..user_code.references import Names
from .copies import user_rebinder
from .pipeline import UserCompiler, compile_entry, compile_lanes_entry, compiling, summarise
from .primitives import compile_kernel
from .records import compiled_data


class Compiler:
    """For scalars, or for `width` lanes."""

    def __init__(self, width: int | None = None) -> None:
        self._user = UserCompiler(width)
        self._rebinder = user_rebinder(self._user)

    def copy(self, value: Any, names: Names = frozenset()) -> Any:
        """One of the user's functions or values, in the form that compiled code takes."""
        return self._rebinder.copy(value, names)

    data = staticmethod(compiled_data)

    def obstacle(self, copy: Any, kinds: tuple[Any, ...]) -> str | None:
        """Why a copy cannot be called with arguments of these Numba types, if it cannot."""
        try:
            cpu_target.typing_context.refresh()
            cpu_target.typing_context.resolve_function_type(typeof(copy), kinds, {})
        except Exception as error:
            return self._explain(error)
        return None

    def entry(self, function: Callable[..., Any], *example: Any, on_lanes: bool = False) -> Any:
        """`function` is ours, and calls copies. With `on_lanes`, all its loops are over lanes."""
        try:
            with compiling():
                entry = (compile_lanes_entry if on_lanes else compile_entry)(compile_kernel(function).py_func)
                entry.compile(tuple(map(typeof, example)))
        # Numba raises many kinds of error for code that it cannot handle, not all of them its own.
        except Exception as error:
            raise Unsupported(f"Numba cannot compile {self._explain(error)}") from error
        return entry

    def _explain(self, error: Exception) -> str:
        return (
            self._user.failures[0]
            if self._user.failures
            else f"{self._user.first_place or 'it'}: {summarise(str(error))}"
        )
