"""Pass nested tuples of arrays around compiled code without touching their reference counts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from ..lanes.elements import Scope
from ..lanes.vector import WORD
from .plans import Operation, Planned


def _without_owner(scope: Scope, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(scope.builder, value, len(kind)))
        return scope.context.make_tuple(scope.builder, kind, [_without_owner(scope, *each) for each in members])
    if isinstance(kind, types.Array):
        array = scope.context.make_array(kind)(scope.context, scope.builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    scope.context.nrt.incref(scope.builder, kind, value)
    return value


@Operation
def borrowed(kind: Any) -> Planned:
    """The same arrays, uncounted, for as long as Python holds them.

    Counting is atomic, so threads that share the data would otherwise queue for it at every step.
    """
    return kind, lambda scope, value: _without_owner(scope, kind, value)


@Operation
def address_of(kind: Any) -> Planned:
    """Valid until the calling function returns."""

    def emit(scope: Scope, value: Any) -> Any:
        return scope.builder.bitcast(cgutils.alloca_once_value(scope.builder, value), cgutils.voidptr_t)

    return types.voidptr, emit


def reader(kind: Any) -> Operation:
    """The inverse of `address_of` for values of type `kind`, which come back borrowed."""

    def emit(scope: Scope, address: Any) -> Any:
        pointer = scope.builder.bitcast(address, scope.context.get_value_type(kind).as_pointer())
        return _without_owner(scope, kind, scope.builder.load(pointer))

    return Operation(lambda _: (kind, emit))


def incrementer(counter: np.ndarray) -> Operation:
    """Adds one to `counter[0]`, which compiled code could otherwise only see as a constant."""

    def emit(scope: Scope) -> None:
        pointer = scope.builder.inttoptr(WORD(counter.ctypes.data), WORD.as_pointer())
        scope.builder.store(scope.builder.add(scope.builder.load(pointer), WORD(1)), pointer)

    return Operation(lambda: (types.none, emit))
