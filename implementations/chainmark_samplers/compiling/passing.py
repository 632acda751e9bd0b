"""Pass nested tuples of arrays around compiled code without touching their reference counts."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from ..lanes.elements import Scope
from .plans import Operation, Planned


def _without_owner(scope: Scope, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(scope.builder, value, len(kind)))
        return scope.context.make_tuple(
            scope.builder, kind, [_without_owner(scope, *each) for each in members]
        )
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


class _Address(types.Type):
    def __init__(self, pointee: Any) -> None:
        self.pointee = pointee
        super().__init__(f"address of {pointee}")

    @property
    def key(self) -> Any:
        return self.pointee


register_model(_Address)(models.OpaqueModel)


@Operation
def address_of(kind: Any) -> Planned:
    """Valid until the calling function returns."""

    def emit(scope: Scope, value: Any) -> Any:
        return scope.builder.bitcast(cgutils.alloca_once_value(scope.builder, value), cgutils.voidptr_t)

    return _Address(kind), emit


@Operation
def read_at(address: Any) -> Planned:
    def emit(scope: Scope, value: Any) -> Any:
        pointer = scope.builder.bitcast(value, scope.context.get_value_type(address.pointee).as_pointer())
        return _without_owner(scope, address.pointee, scope.builder.load(pointer))

    return address.pointee, emit
