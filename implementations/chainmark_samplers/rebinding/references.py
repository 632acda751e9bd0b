"""Everything a function can reach: its globals, closure and defaults, and theirs in turn."""

from __future__ import annotations

import dis
import hashlib
import sys
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_LIBRARIES = {"jax", "llvmlite", "numba", "numpy", "pandas", "scipy", "torch", *sys.stdlib_module_names}
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, range, slice)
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


class _Identity:
    """Compares by identity, and keeps its object alive so that the identity is not reused."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._value is self._value

    def __hash__(self) -> int:
        return id(self._value)


def fingerprint(value: Any, names: Names = frozenset()) -> Hashable:
    """Equal for two values only if code that uses them computes the same, given that it reads `names`."""
    return _Fingerprinter().of(value, names)


class _Fingerprinter:
    def __init__(self) -> None:
        self._seen: dict[tuple[int, Names], tuple[int, object]] = {}

    def of(self, value: Any, names: Names) -> Any:
        if isinstance(value, _PLAIN):
            return type(value), value.tobytes() if isinstance(value, np.generic) else repr(value)
        if (id(value), names) in self._seen:
            return self._seen[id(value), names][0]
        self._seen[id(value), names] = len(self._seen), value
        return type(value), self._contents(value, names)

    def _all(self, values: dict[Any, Any], names: Names) -> Hashable:
        return tuple((key, self.of(each, names)) for key, each in values.items())

    def _contents(self, value: Any, names: Names) -> Hashable:
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject or type(value) is np.ma.MaskedArray:
                return self.of(value.tolist(), names)
            raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return value.dtype, value.shape, hashlib.sha1(raw.data, usedforsecurity=False).digest()
        if isinstance(value, tuple | list):
            return tuple(self.of(each, names) for each in value)
        if isinstance(value, dict):
            return self._all(value, names)
        if is_pandas(value):
            columns = dict(value.items()) if value.ndim == 2 else {"": value}
            return self._all({key: each.to_numpy() for key, each in columns.items() if each.dtype.kind != "O"}, names)
        if isinstance(value, FunctionType) and not is_library(value.__module__):
            code = value.__code__
            reached = [globals_of(value), closure_of(value), value.__defaults__, value.__kwdefaults__]
            return code, code.co_filename, self.of(reached, names_in(code)[1])
        if is_jitted(value):
            return self.of(value.py_func, names)
        if isinstance(value, partial):
            return self.of([value.func, value.args, value.keywords], mentioned_by(value.func))
        if isinstance(value, MethodType):
            return self.of([value.__func__, value.__self__], mentioned_by(value.__func__))
        if is_frozen(value):
            return scipy_family(value.dist) or _Identity(value), self.of([value.args, value.kwds], names)
        if is_users_namespace(value):
            return self.of([attributes_of(value, names), bound_call(value)], names)
        return _Identity(value)


def mentioned_by(function: Any) -> Names:
    code = getattr(function, "__code__", None)
    return names_in(code)[1] if isinstance(code, CodeType) else frozenset()
