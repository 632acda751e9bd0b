"""Everything a function can reach: its globals, closure and defaults, and theirs in turn."""

from __future__ import annotations

import dis
import sys
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

_LIBRARIES = {"jax", "llvmlite", "numba", "numpy", "pandas", "scipy", "torch", *sys.stdlib_module_names}
Names = frozenset[str]


def is_library(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


def is_jitted(value: object) -> bool:
    return type(value).__name__ == "CPUDispatcher"


def is_pandas(value: object) -> bool:
    return type(value).__name__ in ("DataFrame", "Series")


def scipy_family(value: object) -> str | None:
    """The name of a distribution in `scipy.stats`, given that distribution itself."""
    kind = type(value)
    is_scipy = kind.__module__.startswith("scipy.stats.") and kind.__name__.endswith("_gen")
    return kind.__name__.removesuffix("_gen") if is_scipy else None


def is_frozen(value: object) -> bool:
    return type(value).__name__ in ("rv_continuous_frozen", "rv_discrete_frozen")


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> tuple[Names, Names]:
    """The globals that code reads, and every name it mentions, its inner functions included."""
    loaded = {each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    mentioned = set(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_loaded, inner_mentioned = names_in(inner)
            loaded |= inner_loaded
            mentioned |= inner_mentioned
    return frozenset(loaded), frozenset(mentioned)


def globals_of(function: FunctionType) -> dict[str, Any]:
    namespace = function.__globals__
    return {name: namespace[name] for name in sorted(names_in(function.__code__)[0]) if name in namespace}


def closure_of(function: FunctionType) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # An empty cell: the variable is not assigned yet.
            cells[name] = cell.cell_contents
    return cells


def is_users_namespace(value: object) -> bool:
    """A module, class or instance of the user's, whose attributes a function may read."""
    if isinstance(value, ModuleType):
        return not is_library(value.__name__)
    if isinstance(value, type):
        return not is_library(value.__module__) and not issubclass(value, tuple | BaseException)
    return isinstance(value, SimpleNamespace) or not is_library(type(value).__module__)


def attributes_of(value: object, names: Names) -> dict[str, Any]:
    if isinstance(value, ModuleType):
        return {name: vars(value)[name] for name in sorted(names) if name in vars(value)}
    found = {}
    for name in sorted(names):
        with suppress(Exception):  # Most names belong to other objects, and a property may raise anything.
            found[name] = getattr(value, name)
    return found


def bound_call(value: object) -> MethodType | None:
    """`value.__call__`, for an instance of a class that defines it in Python."""
    call = None if isinstance(value, type) else getattr(value, "__call__", None)  # noqa: B004
    return call if isinstance(call, MethodType) else None


def mentioned_by(function: Any) -> Names:
    code = getattr(function, "__code__", None)
    return names_in(code)[1] if isinstance(code, CodeType) else frozenset()
