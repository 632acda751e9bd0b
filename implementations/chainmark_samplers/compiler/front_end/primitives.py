"""The kernels in compiled form."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import types
from numba.core import cgutils

from .. import primitives
from ..extension.plans import Operation, Planned, retained, unchanged
from ..lanes.arithmetic import computed, where
from ..lanes.construction import flattened
from ..lanes.exits import every_lane
from ..lanes.kinds import LaneArray, Lanes, array_at, is_scalar, is_vector, trace, width_of
from ..user_code.references import is_jitted
from ..vectors.elements import Elements, Matrix, Scope
from ..vectors.reductions import short_inner
from ..vectors.vector import WORD, Vector
from .copies import CompilingRebinder
from .pipeline import compile_inner


@Operation
def _each(array: Any) -> Planned:
    def emit(scope: Scope, value: Any) -> Any:
        return cgutils.make_anonymous_struct(scope.builder, [WORD(0), trace(scope, array, value).length, WORD(1)])

    return types.range_state64_type, emit


@Operation
def _as_scalar(value: Any) -> Planned:
    width = width_of([value])
    result = types.float64 if width is None else Lanes(width)
    if is_scalar(value):
        return computed(result, lambda scalar: scalar, [value])

    def only_element(array: Any) -> Any:
        array.scope.require_equal(array.length, WORD(1))
        return array.at(WORD(0))

    return computed(result, only_element, [value]) if is_vector(value) else None


@Operation
def _as_vector(value: Any) -> Planned:
    return unchanged(value) if is_vector(value) else flattened(value)


@Operation
def _lend(array: Any) -> Planned:
    """On lanes it becomes read-only, which lets expressions of it stay lazy."""
    return unchanged(LaneArray(array.width) if isinstance(array, LaneArray) else array)


def _fill_normal(rng: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = rng.standard_normal()


@Operation
def _part(array: Any, _start: Any, _length: Any) -> Planned:
    """A view of any contiguous array, read as flat. That of a NumPy array does not keep it alive."""

    def emit(scope: Scope, value: Any, start: Any, length: Any) -> Any:
        if isinstance(array, LaneArray):
            return retained(scope, array, trace(scope, array, value).view(start, WORD(1), length).value)
        data = scope.context.make_array(array)(scope.context, scope.builder, value).data
        return array_at(scope, None, scope.builder.gep(data, [start]), length)

    return array if isinstance(array, LaneArray) else types.float64[::1], emit


def _triangular_product(*, transposed: bool) -> Operation:
    def product(lower: Any, vector: Any, row: Any) -> Planned:
        width = width_of([vector])

        def entry(matrix: Matrix, values: Elements, index: Vector) -> Vector:
            builder, i = matrix.scope.builder, index.integer
            first, length = (i, builder.sub(matrix.rows, i)) if transposed else (WORD(0), builder.add(i, WORD(1)))
            line = (matrix.transposed() if transposed else matrix).row(i)
            left, right = (each.reindexed(length, lambda j: builder.add(first, j)) for each in (line, values))
            return short_inner(left, right, width)

        return computed(Lanes(width) if width else types.float64, entry, [lower, vector, row])

    return Operation(product)


_IDENTITY = Operation(unchanged)
_PRIMITIVES: dict[Any, Any] = {
    primitives.fill_normal: _fill_normal,
    primitives.part: _part,
    primitives.lower_product: _triangular_product(transposed=False),
    primitives.upper_product: _triangular_product(transposed=True),
    primitives.each: _each,
    primitives.each_of: _IDENTITY,
    primitives.summed: _IDENTITY,
    primitives.where: where,
    primitives.everywhere: every_lane,
    primitives.lend: _lend,
    primitives.as_scalar: _as_scalar,
    primitives.as_vector: _as_vector,
}


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that is written as a kernel is, with its helpers. The user's functions come compiled."""

    def stand_in(value: Any) -> Any:
        if is_jitted(value):
            return value
        return rebinder.copy(_PRIMITIVES[value]) if isinstance(value, FunctionType) and value in _PRIMITIVES else None

    rebinder = CompilingRebinder(stand_in, _compile_part)
    return rebinder.copy(function)


def _compile_part(function: FunctionType) -> Any:
    # Nearly all of it ends up inlined, which lets LLVM drop the counting of borrowed arrays.
    if function.__code__ in primitives.MERGED:
        return compile_inner(function, inline="always")
    return compile_inner(function, forceinline=function.__code__ not in primitives.CALLED)
