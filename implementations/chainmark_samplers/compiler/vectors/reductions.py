"""Sums and products of array expressions.

The order of additions depends on the expression alone, never on the width, so every width rounds alike.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from .elements import Elements, Mapped, Matrix, multiply_add
from .packed_rows import for_each
from .vector import DOUBLE, WORD, Vector, constant, select

# Independent running sums, so that a cheap loop is not limited by the latency of one addition.
_ACCUMULATORS = 4


class Accumulator:
    def __init__(self, builder: ir.IRBuilder, width: int | None, start: float) -> None:
        self._builder, self._width = builder, width
        initial = constant(DOUBLE, width, start)
        self._slot = cgutils.alloca_once(builder, initial.type)
        builder.store(initial, self._slot)

    @property
    def value(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, new: Vector) -> None:
        self._builder.store(new.numbers(self._width), self._slot)


def fold(array: Elements, width: int | None, combine: Callable[[Any, Any], Any], start: float) -> Vector:
    running = Accumulator(array.scope.builder, width, start)
    with cgutils.for_range(array.scope.builder, array.length) as loop:
        running.value = combine(running.value, array.at(loop.index))
    return running.value


def _plain_sum(array: Elements, width: int | None, *, is_short: bool = False) -> Vector:
    builder = array.scope.builder
    count = 1 if array.costly or is_short else _ACCUMULATORS
    sums = [Accumulator(builder, width, 0.0) for _ in range(count)]
    if count == 1:

        def add(terms: Elements, index: ir.Value) -> None:
            sums[0].value = multiply_add(terms, index, sums[0].value)

        for_each(array, width, add)
        return sums[0].value
    rounds = builder.udiv(array.length, WORD(count))
    with cgutils.for_range(builder, rounds) as loop:
        for offset, running in enumerate(sums):
            index = builder.add(builder.mul(loop.index, WORD(count)), WORD(offset))
            running.value = multiply_add(array, index, running.value)
    with cgutils.for_range(builder, array.length, start=builder.mul(rounds, WORD(count))) as loop:
        sums[0].value = multiply_add(array, loop.index, sums[0].value)
    first, second, third, fourth = (each.value for each in sums)
    return (first + second) + (third + fourth)


def _without_factor(operand: Any) -> tuple[Any, Elements | None]:
    """Split into a loop-invariant factor and what still varies along the array."""
    if not isinstance(operand, Elements):
        return operand, None
    if not isinstance(operand, Mapped):
        return 1.0, operand
    function, operands = operand.function, operand.operands
    if function is np.negative:
        factor, rest = _without_factor(operands[0])
        return -factor, rest
    if function is np.square:
        factor, rest = _without_factor(operands[0])
        return factor * factor, Mapped(np.square, [rest])
    if function is np.multiply or (function is np.divide and not isinstance(operands[1], Elements)):
        (left_factor, left), (right_factor, right) = map(_without_factor, operands)
        rest = left if right is None else right if left is None else Mapped(np.multiply, [left, right])
        return function(left_factor, right_factor), rest
    return 1.0, operand


def total(array: Elements, width: int | None) -> Vector:
    """The sum, with invariant factors and terms moved out of the loop.

    A normal log likelihood is left with one subtraction and one multiply-add for each observation.
    """
    count = array.scope.number(array.length)
    return select(count > 0.0, _total(array, width, count), 0.0)


def _total(array: Any, width: int | None, count: Vector) -> Vector:
    if not isinstance(array, Elements):
        return count * array
    factor, rest = _without_factor(array)
    assert rest is not None
    if isinstance(rest, Mapped) and rest.function in (np.add, np.subtract):
        varying = [each for each in rest.operands if isinstance(each, Elements)]
        # Raw data keeps its offset inside the loop, where the two cancel without losing digits.
        if len(varying) == 1 and isinstance(varying[0], Mapped):
            return factor * rest.function(*(_total(each, width, count) for each in rest.operands))
    return factor * _plain_sum(rest, width)


def inner(left: Elements, right: Elements, width: int | None) -> Vector:
    left.scope.require_equal(left.length, right.length)
    return total(left * right.reindexed(left.length, lambda index: index), width)


def short_inner(left: Elements, right: Elements, width: int | None) -> Vector:
    """With one running sum, which takes less code, and less time where there are few terms."""
    return _plain_sum(left * right, width, is_short=True)


def matrix_times(matrix: Matrix, vector: Elements, width: int | None) -> Elements:
    matrix.scope.require_equal(matrix.columns, vector.length)
    aligned = vector.reindexed(matrix.columns, lambda index: index)
    return Elements(matrix.scope, matrix.rows, lambda row: _plain_sum(matrix.row(row) * aligned, width), costly=True)
