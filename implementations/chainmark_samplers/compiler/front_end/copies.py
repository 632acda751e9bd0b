"""Copies of functions for Numba, in which everything they reach is compiled or a constant."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..extension.plans import Operation
from ..lanes.construction import allocators
from ..user_code.copies import Rebinder, proxy_module
from ..user_code.references import (
    Names,
    attributes_of,
    bound_call,
    closure_of,
    globals_of,
    is_jitted,
    is_library,
    is_pandas,
    mentioned_by,
)
from . import distributions as distributions
from .pipeline import UserCompiler
from .records import compiled_data, record


class CompilingRebinder(Rebinder):
    def __init__(self, stand_in: Callable[[Any], Any], compile_function: Callable[[Any], Any]) -> None:
        super().__init__(stand_in)
        self._compile = compile_function

    def _convert(self, value: Any, names: Names) -> Any:
        if isinstance(value, Operation):
            return value
        if is_pandas(value) or isinstance(value, np.ma.MaskedArray | np.matrix):
            return self.copy(compiled_data(value))
        if isinstance(value, np.ndarray):
            # Numba keeps a pointer to a large array, which would change under a cached compile.
            return value.copy()
        return super()._convert(value, names)

    def _function(self, function: FunctionType) -> Any:
        code, names = function.__code__, mentioned_by(function)
        keyword_only = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        defaults = (function.__defaults__ or ()) + tuple(map((function.__kwdefaults__ or {}).get, keyword_only))
        # Numba passes everything by position.
        code = code.replace(co_argcount=code.co_argcount + len(keyword_only), co_kwonlyargcount=0)
        namespace = {"__name__": function.__module__}
        cells = tuple(CellType() for _ in code.co_freevars)
        rebound = FunctionType(code, namespace, None, tuple(self.copy(each, names) for each in defaults), cells)
        rebound.__qualname__ = function.__qualname__
        compiled = self._compile(rebound)
        self._copies[id(function), frozenset()] = function, compiled  # For a function that calls itself.
        namespace.update({name: self.copy(value, names) for name, value in globals_of(function).items()})
        for name, value in closure_of(function).items():
            cells[code.co_freevars.index(name)].cell_contents = self.copy(value, names)
        return compiled

    def _module(self, module: ModuleType, names: Names) -> Any:
        if is_library(module.__name__):
            return super()._module(module, names)
        # Only what the fingerprint covers: anything else must fail to compile rather than go stale.
        return proxy_module(module, self._each(attributes_of(module, names), names))

    def _each(self, values: dict[str, Any], names: Names) -> dict[str, Any]:
        return {name: self.copy(value, names) for name, value in values.items()}

    def _with_arguments(self, function: Any, leading: tuple[Any, ...], trailing: tuple[Any, ...] = ()) -> Any:
        def applied(*arguments: Any) -> Any:
            return function(*(leading + arguments + trailing))

        return self._compile(applied)

    def _distribution_method(self, method: MethodType) -> Any:
        owner = self.copy(method.__self__)
        if not isinstance(owner, tuple):
            return getattr(owner, method.__name__, method)
        function = getattr(self.copy(method.__self__.dist), method.__name__, None)  # type: ignore[attr-defined]
        return method if function is None else self._with_arguments(function, (), tuple(owner))

    def _method(self, method: MethodType) -> Any:
        owner = self.fields(method.__self__, mentioned_by(method.__func__))
        return self._with_arguments(self.copy(method.__func__), (owner,))

    def _partial(self, value: partial[Any]) -> Any:
        parameters = list(inspect.signature(value.func).parameters.values())
        first = next((n for n, each in enumerate(parameters) if each.name in value.keywords), len(parameters))
        trailing = tuple(value.keywords.get(each.name, each.default) for each in parameters[first:])
        if any(each is inspect.Parameter.empty for each in trailing):
            return value
        names = mentioned_by(value.func)
        return self._with_arguments(self.copy(value.func), self.copy(value.args, names), self.copy(trailing, names))

    def _collection(self, value: Any, names: Names) -> Any:
        if isinstance(value, dict):
            return record(self._each({key: each for key, each in value.items() if isinstance(key, str)}, names))
        if isinstance(value, list):
            is_numbers = value and all(isinstance(each, int | float | np.number) for each in value)
            return np.array(value) if is_numbers else self.copy(tuple(value), names)
        items = [self.copy(each, names) for each in value]
        return getattr(type(value), "_make", type(value))(items)

    def _namespace(self, value: Any, names: Names) -> Any:
        call = bound_call(value)
        is_called = call is not None and not attributes_of(value, names)
        return self.copy(call) if is_called else self.fields(value, names)

    def fields(self, owner: Any, names: Names) -> Any:
        """The attributes of `owner` that code mentioning `names` can read."""
        return record(self._each(attributes_of(owner, names), names))


def user_rebinder(compiler: UserCompiler) -> CompilingRebinder:
    on_lanes = {} if compiler.width is None else allocators(compiler.width)
    replacements = {id(native): replacement for native, replacement in on_lanes.items()}

    def stand_in(value: Any) -> Any:
        if is_jitted(value):
            return rebinder.copy(value.py_func)
        return replacements.get(id(value)) or distributions.stand_in(value, rebinder.copy)

    rebinder = CompilingRebinder(stand_in, compiler.compile)
    return rebinder
