"""Call a function that does not compile on lanes in its scalar form, once for each lane."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from ..extension.plans import Operation, Planned
from ..primitives import as_scalar, as_vector
from ..vectors.elements import Elements, Scope, element
from ..vectors.vector import WORD, Vector
from .construction import zeros_on
from .kinds import array_at, trace, untrace
from .streams import lane_generator


@Operation
def _lane_of(array: Any, _lane: Any) -> Planned:
    """A new NumPy array holding one lane."""
    result = types.float64[::1]

    def emit(scope: Scope, value: Any, lane: Any) -> Any:
        memory, builder = trace(scope, array, value), scope.builder

        def at(index: Any) -> Vector:
            return Vector(builder, builder.load(builder.gep(memory.address(index), [lane])))

        return untrace(scope, result, Elements(scope, memory.length, at))

    return result, emit


@Operation
def _only_lane(array: Any, _lane: Any) -> Planned:
    """A view of a contiguous array on one lane."""

    def emit(scope: Scope, value: Any, _: Any) -> Any:
        memory = trace(scope, array, value)
        return array_at(scope, None, memory.address(WORD(0)), memory.length)

    return types.float64[::1], emit


@Operation
def _set_lane(array: Any, _lane: Any, values: Any) -> Planned:
    def emit(scope: Scope, value: Any, lane: Any, new: Any) -> None:
        memory, source, builder = trace(scope, array, value), trace(scope, values, new), scope.builder
        if isinstance(source, Elements):
            scope.require_equal(memory.length, source.length)
        with cgutils.for_range(builder, memory.length) as loop:
            builder.store(element(source, loop.index).numbers(None), builder.gep(memory.address(loop.index), [lane]))

    return types.none, emit


@Operation
def _with_lane(lanes: Any, _lane: Any, number: Any) -> Planned:
    def emit(scope: Scope, value: Any, lane: Any, new: Any) -> Any:
        return scope.builder.insert_element(value, trace(scope, number, new).numbers(None), lane)

    return lanes, emit


def lane_by_lane(role: str, function: Any, width: int) -> Callable[..., Any]:
    """A function of lanes that calls the scalar `function` once for each. `role` is its field in `Functions`."""
    zeros = zeros_on(width)
    # The chain's point is scratch memory, which the function may overwrite.
    point_of = _only_lane if width == 1 else _lane_of

    def log_density(x: Any, *data: Any) -> Any:
        out = x[0]
        for lane in range(width):
            out = _with_lane(out, lane, as_scalar(function(point_of(x, lane), *data)))
        return out

    def gradient(x: Any, *data: Any) -> Any:
        out = zeros(len(x))
        for lane in range(width):
            _set_lane(out, lane, as_vector(function(point_of(x, lane), *data)))
        return out

    def draw_proposal(owner: Any, x: Any, rng: Any) -> Any:
        out = zeros(len(x))
        for lane in range(width):
            _set_lane(out, lane, as_vector(function(owner, _lane_of(x, lane), lane_generator(rng, lane))))
        return out

    def proposal_log_density(owner: Any, new: Any, old: Any) -> Any:
        out = new[0]
        for lane in range(width):
            out = _with_lane(out, lane, as_scalar(function(owner, _lane_of(new, lane), _lane_of(old, lane))))
        return out

    return {each.__name__: each for each in (log_density, gradient, draw_proposal, proposal_log_density)}[role]
