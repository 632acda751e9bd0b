"""Copy a function onto the same code object, with other things in its globals and closure.

The user's module is never changed, and line numbers still point at the user's file.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from .references import (
    Names,
    attributes_of,
    bound_call,
    closure_of,
    globals_of,
    is_frozen,
    is_library,
    is_users_namespace,
    mentioned_by,
    scipy_family,
)


class Rebinder:
    """Makes copies for the interpreter. Whatever reaches no stand-in is kept, not copied."""

    def __init__(self, stand_in: Callable[[Any], Any]) -> None:
        """`stand_in` gives the replacement for a library object, or None."""
        self._stand_in = stand_in
        self._copies: dict[tuple[int, Names], tuple[Any, Any]] = {}

    def copy(self, value: Any, names: Names = frozenset()) -> Any:
        """`names` are those that the code holding `value` mentions, and so may read from it."""
        key = id(value), frozenset() if isinstance(value, FunctionType) else names
        if key not in self._copies:
            self._copies[key] = value, value  # A cycle closes on the original.
            self._copies[key] = value, self._convert(value, names)
        return self._copies[key][1]

    def _convert(self, value: Any, names: Names) -> Any:
        if (stand_in := self._stand_in(value)) is not None:
            return stand_in
        if isinstance(value, FunctionType):
            return value if is_library(value.__module__) else self._function(value)
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if is_frozen(value):
            family = self._stand_in(value.dist)
            return value if family is None else family.freeze(*value.args, **value.kwds)
        if isinstance(value, MethodType):
            if is_frozen(value.__self__) or scipy_family(value.__self__):
                return self._distribution_method(value)
            return value if is_library(value.__func__.__module__) else self._method(value)
        if isinstance(value, partial):
            return self._partial(value)
        if isinstance(value, tuple | list | dict):
            return self._collection(value, names)
        return self._namespace(value, names) if is_users_namespace(value) else value

    def _changed(self, values: dict[Any, Any], names: Names) -> dict[Any, Any]:
        copies = {key: self.copy(value, names) for key, value in values.items()}
        return {key: each for key, each in copies.items() if each is not values[key]}

    def _function(self, function: FunctionType) -> Any:
        names = mentioned_by(function)
        reached = globals_of(function), closure_of(function), function.__kwdefaults__ or {}
        new_globals, new_cells, new_keywords = (self._changed(each, names) for each in reached)
        defaults = self.copy(function.__defaults__, names)
        if not (new_globals or new_cells or new_keywords) and defaults is function.__defaults__:
            return function
        cells = tuple(
            CellType(new_cells[name]) if name in new_cells else cell
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ())
        )
        rebound = FunctionType(function.__code__, function.__globals__ | new_globals, None, defaults, cells)
        rebound.__kwdefaults__ = reached[2] | new_keywords
        rebound.__qualname__ = function.__qualname__
        return rebound

    def _module(self, module: ModuleType, names: Names) -> Any:
        changed = self._changed(attributes_of(module, names), names)
        return proxy_module(module, vars(module) | changed) if changed else module

    def _distribution_method(self, method: MethodType) -> Any:
        owner = self.copy(method.__self__)
        return method if owner is method.__self__ else getattr(owner, method.__name__)

    def _method(self, method: MethodType) -> Any:
        function, owner = (
            self.copy(method.__func__),
            self.copy(method.__self__, mentioned_by(method.__func__)),
        )
        if function is method.__func__ and owner is method.__self__:
            return method
        return MethodType(function, owner)

    def _partial(self, value: partial[Any]) -> Any:
        parts = value.func, value.args, value.keywords
        function, args, keywords = copies = self.copy(parts, mentioned_by(value.func))
        return value if copies is parts else partial(function, *args, **keywords)

    def _collection(self, value: Any, names: Names) -> Any:
        items = value if isinstance(value, dict) else dict(enumerate(value))
        changed = self._changed(items, names)
        if not changed:
            return value
        if isinstance(value, dict):
            return value | changed
        return getattr(type(value), "_make", type(value))((items | changed).values())

    def _namespace(self, value: Any, names: Names) -> Any:
        changed = self._changed(attributes_of(value, names), names)
        call = bound_call(value)
        if call is not None and not changed:
            return value if self.copy(call) is call else self.copy(call)
        if not changed or isinstance(value, type):
            return value
        duplicate = copy.copy(value)
        for name, attribute in changed.items():
            with suppress(AttributeError):  # A property keeps its original, slower value.
                object.__setattr__(duplicate, name, attribute)
        return duplicate


def proxy_module(module: ModuleType, attributes: dict[str, Any]) -> ModuleType:
    proxy = ModuleType(module.__name__)
    # Under NumPy's own name, Numba would rewrite some calls without looking at what they now are.
    vars(proxy).update(attributes, __name__=f"copy_of_{module.__name__}")
    return proxy
