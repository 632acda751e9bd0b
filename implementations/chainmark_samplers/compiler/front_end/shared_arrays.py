"""Pass nested tuples of arrays around compiled code without touching their reference counts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils

from ..extension.plans import Operation, Planned
from ..vectors.elements import Scope
from ..vectors.vector import WORD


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


def writable_view(array: np.ndarray) -> Operation:
    """Gives a 1-D array that Python holds, which compiled code could otherwise only see as a constant."""
    kind = typeof(array)

    def emit(scope: Scope) -> Any:
        view = scope.context.make_array(kind)(scope.context, scope.builder)
        data, size = scope.builder.inttoptr(WORD(array.ctypes.data), view.data.type), WORD(array.itemsize)
        scope.context.populate_array(
            view, data=data, shape=[WORD(len(array))], strides=[size], itemsize=size, meminfo=None
        )
        return view._getvalue()

    return Operation(lambda: (kind, emit))
