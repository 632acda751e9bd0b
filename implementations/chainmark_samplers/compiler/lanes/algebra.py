"""Reductions and matrix products of lane arrays, for Numba."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from ..extension.plans import Planned, extends, method, unchanged
from ..vectors import reductions
from ..vectors.elements import Elements, Matrix, Scope
from ..vectors.vector import WORD, Vector
from .arithmetic import computed, deferred, elementwise
from .kinds import LaneArray, Lanes, LaneSequence, allocate, is_data, is_vector, trace, width_of


def _mean(array: Elements, width: int | None) -> Vector:
    return reductions.total(array, width) / array.scope.number(array.length)


def _folding(combine: Any, start: float) -> Callable[[Elements, int | None], Vector]:
    return lambda array, width: reductions.fold(array, width, combine, start)


def _register_reduction(name: str, reduce: Callable[[Elements, int | None], Vector], *also: Any) -> None:
    boolean = name in ("all", "any")

    @extends(getattr(np, name), *also)
    @method(LaneSequence, name)
    @method(Lanes, name)
    def plan(array: Any) -> Planned:
        if isinstance(array, Lanes):
            return unchanged(array) if array.boolean == boolean else None
        if not isinstance(array, LaneSequence):
            return None
        width = array.width or None
        result = Lanes(array.width, boolean=boolean) if width else types.float64
        return computed(result, lambda traced: reduce(traced, width), [array])


_register_reduction("sum", reductions.total, sum)
_register_reduction("mean", _mean)
_register_reduction("prod", _folding(np.multiply, 1.0))
_register_reduction("max", _folding(np.maximum, -math.inf))
_register_reduction("min", _folding(np.minimum, math.inf))
_register_reduction("all", _folding(np.logical_and, 1.0), all)
_register_reduction("any", _folding(np.logical_or, 0.0), any)


@cache
def _product(width: int, *, matrix_first: bool) -> Callable[[Any, Any], Elements]:
    def matmul(left: Any, right: Any) -> Elements:
        matrix: Matrix = left if matrix_first else right.transposed()
        return reductions.matrix_times(matrix, right if matrix_first else left, width)

    return matmul


@extends(operator.matmul, np.matmul, np.dot)
@method(LaneSequence, "dot")
def _matmul(left: Any, right: Any) -> Planned:
    width = width_of([left, right])
    if width is None:
        return None
    if is_vector(left) and is_vector(right):
        return computed(Lanes(width), partial(reductions.inner, width=width), [left, right])
    matrix_first = is_data(left, 2)
    matrix, vector = (left, right) if matrix_first else (right, left)
    if not (is_data(matrix, 2) and isinstance(vector, LaneSequence)):
        return None
    return deferred(_product(width, matrix_first=matrix_first), [left, right], boolean=False, costly=True)


@extends(np.diff)
def _diff(array: Any) -> Planned:
    is_numbers = isinstance(array, LaneSequence) and not array.boolean
    return elementwise(_differences, [array], cheap=True) if is_numbers else None


def _differences(array: Elements) -> Elements:
    builder = array.scope.builder
    length = builder.sub(array.length, builder.zext(cgutils.is_not_null(builder, array.length), WORD))
    later = array.reindexed(length, lambda index: builder.add(index, WORD(1)))
    return later - array.reindexed(length, lambda index: index)


@extends(np.cumsum)
@method(LaneSequence, "cumsum")
def _cumsum(array: Any) -> Planned:
    if not isinstance(array, LaneSequence):
        return None
    result = LaneArray(array.width)

    def emit(scope: Scope, value: Any) -> Any:
        source = trace(scope, array, value)
        memory = allocate(scope, result, source.length)
        running = reductions.Accumulator(scope.builder, array.width, 0.0)
        with cgutils.for_range(scope.builder, source.length) as loop:
            running.value = running.value + source.at(loop.index)
            memory.store(loop.index, running.value)
        return memory.value

    return result, emit


@extends(np.bincount)
def _bincount(groups: Any, weights: Any = None, minlength: Any = 0) -> Planned:
    """The gradient of `x[groups]`."""
    if not (isinstance(weights, LaneSequence) and is_data(groups, 1) and isinstance(groups.dtype, types.Integer)):
        return None
    result = LaneArray(weights.width)

    def emit(scope: Scope, group_values: Any, weight_values: Any, least: Any) -> Any:
        builder = scope.builder
        bins, terms = trace(scope, groups, group_values), trace(scope, weights, weight_values)
        scope.require_equal(bins.length, terms.length)
        scope.require(np.logical_not(_folding(np.minimum, 0.0)(bins, None) < 0.0).value, ValueError, "negative bin")
        count = np.maximum(_folding(np.maximum, -1.0)(bins, None) + 1.0, trace(scope, minlength, least))
        sums: Any = allocate(scope, result, builder.fptosi(count.value, WORD))
        sums.fill(count.lift(0.0))
        with cgutils.for_range(builder, bins.length) as loop:
            position = bins.at(loop.index).integer
            sums.store(position, sums.load(position) + terms.at(loop.index))
        return sums.value

    return result, emit
