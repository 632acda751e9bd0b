"""Making lane arrays: `np.array`, `np.zeros`, `np.concatenate` and their kin, for Numba."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.cpython.listobj import ListInstance
from numba.extending import overload

from ..extension.plans import Operation, Planned, extends, method, unchanged
from ..vectors.elements import Elements, Scope
from ..vectors.vector import DOUBLE, Vector
from .arithmetic import stored
from .kinds import LaneArray, Lanes, LaneSequence, allocate, is_boolean, is_scalar, is_vector, joined, trace, width_of


def _leaves(kind: Any) -> list[Any]:
    if isinstance(kind, types.BaseTuple):
        return [leaf for member in kind for leaf in _leaves(member)]
    return [kind.dtype] if isinstance(kind, types.List) else [kind]


def _pieces(scope: Scope, kind: Any, value: Any) -> Iterator[Elements | Vector]:
    if isinstance(kind, types.BaseTuple):
        for member in zip(kind, cgutils.unpack_tuple(scope.builder, value, len(kind))):
            yield from _pieces(scope, *member)
    elif isinstance(kind, types.List):
        items = ListInstance(scope.context, scope.builder, kind, value)
        yield Elements(scope, items.size, lambda index: trace(scope, kind.dtype, items.getitem(index)))
    else:
        yield trace(scope, kind, value)


def flattened(kind: Any) -> Planned:
    """Plan one array of all the numbers in nested tuples, lists and 1-D arrays."""
    leaves = _leaves(kind)
    if not all(is_scalar(leaf) or is_vector(leaf) for leaf in leaves):
        return None
    width = width_of(leaves)
    result = types.float64[::1] if width is None else LaneArray(width)
    return result, lambda scope, value, *_: joined(scope, result, list(_pieces(scope, kind, value)))


def _of_numbers(kind: Any) -> Planned:
    """`flattened`, unless NumPy would make an array of truth values, in which `+` means or."""
    return None if all(map(is_boolean, _leaves(kind))) else flattened(kind)


@extends(np.concatenate, np.hstack)
def _concatenate(pieces: Any) -> Planned:
    # Numba's own version serves whole arrays, and keeps their type; it takes no `[a, b]` among them.
    if not isinstance(pieces, types.BaseTuple) or all(isinstance(each, types.Array) for each in pieces):
        return None
    return _of_numbers(pieces)


@extends(np.append)
def _append(array: Any, values: Any) -> Planned:
    pair = types.Tuple([array, values])
    planned = _of_numbers(pair) if width_of(_leaves(pair)) else None
    return planned and (
        planned[0],
        lambda scope, *both: planned[1](scope, scope.context.make_tuple(scope.builder, pair, both)),
    )


def _is_omitted(dtype: Any) -> bool:
    return dtype is None or isinstance(dtype, types.Omitted | types.NoneType)


def _is_float_dtype(dtype: Any) -> bool:
    named = getattr(dtype, "dtype", None) == types.float64 or getattr(dtype, "typing_key", None) is float
    return named or _is_omitted(dtype)


@extends(np.array)
def _array(values: Any, dtype: Any = None) -> Planned:
    if not _is_float_dtype(dtype) or width_of(_leaves(values)) is None:
        return None
    flat = isinstance(values, LaneSequence | types.List) or (
        isinstance(values, types.BaseTuple) and all(map(is_scalar, values))
    )
    return (_of_numbers if _is_omitted(dtype) else flattened)(values) if flat else None


@extends(np.asarray, np.atleast_1d)
def _as_array(values: Any, dtype: Any = None) -> Planned:
    if isinstance(values, LaneSequence) and (_is_omitted(dtype) if values.boolean else _is_float_dtype(dtype)):
        return unchanged(values)
    return _array(values, dtype)


@extends(np.copy)
@method(LaneSequence, "copy")
def _copy(array: Any) -> Planned:
    return stored(array, writable=False) if isinstance(array, LaneSequence) else None


def _filled(width: int, model: Any, fill: Any) -> Planned:
    """Plan an array as long as `model` says: a length, a 1-D shape, or another array."""
    result = LaneArray(width, writable=True)

    def emit(scope: Scope, size: Any, *_: Any) -> Any:
        if isinstance(model, types.BaseTuple):
            size = scope.builder.extract_value(size, 0)
        traced = trace(scope, model[0] if isinstance(model, types.BaseTuple) else model, size)
        memory: Any = allocate(scope, result, traced.length if is_vector(model) else traced.integer)
        memory.fill(Vector(scope.builder, DOUBLE(fill)))
        return memory.value

    return result, emit


def zeros_on(width: int) -> Operation:
    return Operation(lambda length: _filled(width, length, 0.0))


def _is_length(shape: Any) -> bool:
    return isinstance(shape, types.Integer) or (isinstance(shape, types.BaseTuple) and len(shape) == 1)


def _allocator(width: int, native: Any, fill: float) -> Any:
    """`native`, except that a 1-D array of floats is made on lanes, so that lanes can be put in it."""
    filled = Operation(lambda model: _filled(width, model, fill))

    def allocator(model: Any, dtype: Any = None) -> Any:
        raise NotImplementedError

    @overload(allocator)
    def _(model, dtype=None):  # type: ignore[no-untyped-def]
        omitted = _is_omitted(dtype)
        holds_floats = isinstance(getattr(model, "dtype", None), types.Float | Lanes) and not is_boolean(model)
        flat = is_vector(model) and holds_floats if native.__name__.endswith("_like") else _is_length(model)
        if flat and _is_float_dtype(dtype):
            return lambda model, dtype=None: filled(model)
        return (lambda model, dtype=None: native(model)) if omitted else lambda model, dtype=None: native(model, dtype)

    return allocator


def _plain_array_call(values: Any, dtype: Any = None) -> Any:
    """Hides `np.array([... for ...])` from Numba, which would fill a NumPy array with the lanes."""
    raise NotImplementedError


@overload(_plain_array_call)
def _(values, dtype=None):  # type: ignore[no-untyped-def]
    if _is_omitted(dtype):
        return lambda values, dtype=None: np.array(values)
    return lambda values, dtype=None: np.array(values, dtype)


@cache
def allocators(width: int) -> dict[Any, Any]:
    fills = {
        np.zeros: 0.0,
        np.zeros_like: 0.0,
        np.empty: 0.0,
        np.empty_like: 0.0,
        np.ones: 1.0,
        np.ones_like: 1.0,
    }
    return {np.array: _plain_array_call} | {native: _allocator(width, native, fill) for native, fill in fills.items()}


@extends(np.full)
def _full(shape: Any, fill: Any) -> Planned:
    if not (isinstance(fill, Lanes) and not fill.boolean and _is_length(shape)):
        return None
    planned = _filled(fill.width, shape, 0.0)
    assert planned is not None

    def emit(scope: Scope, size: Any, value: Any) -> Any:
        array = planned[1](scope, size)
        trace(scope, planned[0], array).fill(trace(scope, fill, value))
        return array

    return planned[0], emit
