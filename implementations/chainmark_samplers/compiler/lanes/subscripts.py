"""Indexing, slicing, assignment and iteration of lane arrays, for Numba."""

from __future__ import annotations

import operator
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.cpython import slicing
from numba.extending import lower_builtin

from ..extension.plans import Planned, attribute, extends, method, retained, unchanged
from ..vectors.elements import Elements, Scope
from ..vectors.vector import WORD
from .arithmetic import deferred, unaliased
from .kinds import LaneArray, LaneIterator, LaneSequence, is_data, is_scalar, is_vector, make_struct, trace, untrace


def _position(scope: Scope, array: Elements, kind: Any, index: Any) -> Any:
    index = scope.context.cast(scope.builder, index, kind, types.intp)
    return scope.position(index, array.length, checked=scope.context.enable_boundscheck)


def _window(array: Elements, kind: Any, value: Any) -> tuple[Any, Any, Any]:
    """The start, step and length that a slice selects."""
    context, builder = array.scope.context, array.scope.builder
    bounds = context.make_helper(builder, kind, value)
    slicing.guard_invalid_slice(context, builder, kind, bounds)
    slicing.fix_slice(builder, bounds, array.length)
    return bounds.start, bounds.step, slicing.get_slice_length(builder, bounds)


@cache
def _slicer(kind: Any) -> Any:
    def sliced(array: Elements, value: Any) -> Elements:
        builder = array.scope.builder
        start, step, length = _window(array, kind, value)
        return array.reindexed(length, lambda index: builder.add(start, builder.mul(index, step)))

    return sliced


def _gathered(array: Elements, indices: Elements) -> Elements:
    scope = array.scope
    return array.reindexed(indices.length, lambda index: scope.position(indices.at(index).integer, array.length))


@extends(operator.getitem)
def _get(array: Any, index: Any) -> Planned:
    if not isinstance(array, LaneSequence):
        return None

    def element(scope: Scope, value: Any, position: Any) -> Any:
        traced = trace(scope, array, value)
        return untrace(scope, array.dtype, traced.at(_position(scope, traced, index, position)))

    def view(scope: Scope, value: Any, bounds: Any) -> Any:
        memory = trace(scope, array, value)
        return retained(scope, array, memory.view(*_window(memory, index, bounds)).value)

    if isinstance(index, types.Integer):
        return array.dtype, element
    if isinstance(index, types.SliceType):
        if isinstance(array, LaneArray):
            return array, view
        return deferred(_slicer(index), [array, index], boolean=array.boolean, costly=False)
    if is_data(index, 1) and isinstance(index.dtype, types.Integer):
        return deferred(_gathered, [array, index], boolean=array.boolean, costly=False)
    return None


@extends(operator.setitem)
def _set(array: Any, index: Any, new: Any) -> Planned:
    if not (isinstance(array, LaneArray) and array.writable) or array.boolean:
        return None

    def element(scope: Scope, value: Any, position: Any, item: Any) -> None:
        memory = trace(scope, array, value)
        memory.store(_position(scope, memory, index, position), trace(scope, new, item))

    def several(scope: Scope, value: Any, bounds: Any, items: Any) -> None:
        memory = trace(scope, array, value)
        unaliased(scope, new, items, memory.view(*_window(memory, index, bounds)).fill)

    if isinstance(index, types.Integer) and is_scalar(new):
        return types.none, element
    if isinstance(index, types.SliceType) and (is_scalar(new) or is_vector(new)):
        return types.none, several
    return None


@extends(len)
@attribute(LaneSequence, "size")
def _length(array: Any) -> Planned:
    if not isinstance(array, LaneSequence):
        return None
    return types.intp, lambda scope, value: trace(scope, array, value).length


@attribute(LaneSequence, "shape")
def _shape(array: Any) -> Planned:
    shape = types.UniTuple(types.intp, 1)
    return shape, lambda scope, value: cgutils.pack_array(scope.builder, [trace(scope, array, value).length])


attribute(LaneSequence, "ndim")(lambda _: (types.intp, lambda *_: WORD(1)))
attribute(LaneSequence, "T")(unchanged)
method(LaneSequence, "ravel")(unchanged)


@lower_builtin("getiter", LaneSequence)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    scope, kind = Scope(context, builder), signature.return_type
    return retained(scope, kind, make_struct(scope, kind, [cgutils.alloca_once_value(builder, WORD(0)), *values]))


@lower_builtin("iternext", LaneIterator)
@iternext_impl(RefType.BORROWED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    scope, sequence = Scope(context, builder), signature.args[0].sequence
    counter, value = cgutils.unpack_tuple(builder, values[0], 2)
    array, index = trace(scope, sequence, value), builder.load(counter)
    more = builder.icmp_signed("<", index, array.length)
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(untrace(scope, sequence.dtype, array.at(index)))
        builder.store(builder.add(index, WORD(1)), counter)
