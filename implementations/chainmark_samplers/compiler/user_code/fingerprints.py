"""The key of every cache: a value that changes whenever what a function computes may have."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Hashable
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .references import (
    Names,
    attributes_of,
    bound_call,
    closure_of,
    globals_of,
    is_frozen,
    is_jitted,
    is_library,
    is_users_namespace,
    mentioned_by,
    names_in,
    scipy_family,
)

_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, range, slice)
# A library's own are taken never to change.
_FIXED = (ModuleType, type, FunctionType, np.ufunc, type(np.sum))
# Code can read all that such an object holds without naming any attribute.
_CONTAINER_METHODS = ("__getitem__", "__iter__", "__array__")


class _Identity:
    """Compares by identity, and keeps its object alive so that the identity is not reused."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._value is self._value

    def __hash__(self) -> int:
        return id(self._value)


def fingerprint(value: Any, names: Names = frozenset()) -> Hashable:
    """Equal for two values only if code that uses them computes the same, given that it reads `names`.

    If it reaches an object whose state cannot be read, it equals no other, so nothing that was cached is used.
    """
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
            if value.dtype.hasobject or type(value) not in (np.ndarray, np.memmap):
                return self._whole_state(value, names), self.of(getattr(value, "__dict__", None), names)
            raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return value.dtype, value.shape, hashlib.sha1(raw.data, usedforsecurity=False).digest()
        if isinstance(value, tuple | list):
            return tuple(self.of(each, names) for each in value)
        if isinstance(value, dict):
            return self._all(value, names)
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
            is_container = not isinstance(value, _FIXED) and any(hasattr(value, each) for each in _CONTAINER_METHODS)
            read = self.of([attributes_of(value, names), bound_call(value)], names)
            return read, is_container and self._whole_state(value, names)
        if isinstance(value, _FIXED) or scipy_family(value):
            return _Identity(value)
        return self._whole_state(value, names), self.of(getattr(value, "__wrapped__", None), names)

    def _whole_state(self, value: Any, names: Names) -> Hashable:
        """As pickle sees it, which takes in a DataFrame's index and categories, or an interpolator's knots."""
        digest, functions = hashlib.sha1(usedforsecurity=False), []

        class Pickler(pickle.Pickler):
            def reducer_override(self, inner: Any) -> Any:
                if not isinstance(inner, FunctionType) or is_library(inner.__module__):
                    return NotImplemented
                functions.append(inner)
                return str, ()

        try:
            Pickler(SimpleNamespace(write=digest.update), protocol=4).dump(value)
        except Exception:  # An object's own way of being pickled may raise anything.
            return object()
        return digest.digest(), self.of(functions, names)
