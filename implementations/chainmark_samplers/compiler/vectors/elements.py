"""One-dimensional array expressions, emitted as one loop with no temporaries when they are consumed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from ..origins import emitting_at
from .vector import DOUBLE, FLAG, WORD, Traced, Vector, fma, llvm_type

#: Operations that cost less to repeat than to store and load again.
CHEAP = {
    *(np.add, np.subtract, np.multiply, np.negative, np.positive, np.square, np.absolute, np.where),
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
}


@dataclass(frozen=True)
class Scope:
    """The function that Numba is lowering."""

    context: Any
    builder: ir.IRBuilder

    def require(self, condition: ir.Value, error: type[Exception], message: str) -> None:
        with self.builder.if_then(self.builder.not_(condition), likely=False):
            self.context.call_conv.return_user_exc(self.builder, error, (message,))

    def require_equal(self, left: ir.Value, right: ir.Value) -> None:
        self.require(self.builder.icmp_signed("==", left, right), ValueError, "the arrays' lengths differ")

    def position(self, index: ir.Value, length: ir.Value, *, checked: bool = True) -> ir.Value:
        """Python's meaning of an index: negative counts from the end, and too far is an error."""
        builder = self.builder
        index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, length), index)
        if checked:
            self.require(builder.icmp_unsigned("<", index, length), IndexError, "index is out of bounds")
        return index

    def number(self, integer: ir.Value) -> Vector:
        return Vector(self.builder, self.builder.sitofp(integer, ir.DoubleType()))


@dataclass(frozen=True)
class Rows:
    """In place of one index: `count` of them side by side in a vector, each with its `width` lanes."""

    first: ir.Value
    #: Places from here on repeat the row before it.
    stop: ir.Value
    count: int
    width: int

    def gathered(self, builder: ir.IRBuilder, at: Callable[[ir.Value], Vector]) -> Vector:
        slot = cgutils.alloca_once(builder, llvm_type(DOUBLE, self.count * self.width))
        places = builder.bitcast(slot, llvm_type(DOUBLE, self.width).as_pointer())
        with cgutils.for_range(builder, WORD(self.count)) as loop:
            index, last = builder.add(self.first, loop.index), builder.sub(self.stop, WORD(1))
            value = at(builder.select(builder.icmp_signed("<", index, last), index, last))
            builder.store(value.numbers(self.width), builder.gep(places, [loop.index]))
        numbers = Vector(builder, builder.load(slot))
        return numbers != 0.0 if value.element == FLAG else numbers

    def repeated(self, invariant: Any) -> Any:
        if getattr(invariant, "width", None) is None:
            return invariant
        order = ir.Constant(llvm_type(ir.IntType(32), self.count * self.width), [*range(self.width)] * self.count)
        return Vector(invariant.builder, invariant.builder.shuffle_vector(invariant.value, invariant.value, order))


class Elements(Traced):
    """An array known by its length and by how to emit the element at an index."""

    def __init__(
        self, scope: Scope, length: ir.Value, at: Callable[[ir.Value], Vector], *, costly: bool = False
    ) -> None:
        self.scope, self.length, self.costly = scope, length, costly
        self._emit, self._origin = at, scope.builder.debug_metadata
        self._emitted: dict[int, tuple[ir.Value, Vector]] = {}

    @property
    def takes_rows(self) -> bool:
        return False

    def at(self, index: ir.Value | Rows) -> Vector:
        # A formula that reads one operand twice emits it once.
        if id(index) not in self._emitted:
            with emitting_at(self.scope.builder, self._origin):
                one_by_one = isinstance(index, Rows) and not self.takes_rows
                value = index.gathered(self.scope.builder, self.at) if one_by_one else self._emit(index)
                self._emitted[id(index)] = index, value
        return self._emitted[id(index)][1]

    def apply(self, function: Any, operands: tuple[Any, ...]) -> Any:
        return Mapped(function, operands)

    def stretched_to(self, length: ir.Value) -> Elements:
        """NumPy's broadcasting: an array of one element stands for any length."""
        if length is self.length:
            return self
        builder = self.scope.builder
        single = builder.icmp_signed("==", self.length, WORD(1))
        self.scope.require_equal(builder.select(single, length, self.length), length)
        step = builder.select(single, WORD(0), WORD(1))
        return self.reindexed(length, lambda index: builder.mul(index, step))

    def reindexed(self, length: ir.Value, source_index: Callable[[ir.Value], ir.Value]) -> Elements:
        return Elements(self.scope, length, lambda index: self.at(source_index(index)), costly=self.costly)


def common_length(arrays: Sequence[Elements]) -> ir.Value:
    builder = arrays[0].scope.builder
    length = arrays[0].length
    for other in arrays[1:]:
        if other.length is not length:
            length = builder.select(builder.icmp_signed("==", length, WORD(1)), other.length, length)
    return length


class Mapped(Elements):
    """A function applied to each element of its array operands; the other operands are loop invariants."""

    def __init__(self, function: Any, operands: Sequence[Any]) -> None:
        arrays = [each for each in operands if isinstance(each, Elements)]
        length = common_length(arrays)
        self.function = function
        self.operands = [each.stretched_to(length) if isinstance(each, Elements) else each for each in operands]
        costly = function not in CHEAP or any(each.costly for each in arrays)
        super().__init__(arrays[0].scope, length, self._element, costly=costly)

    @property
    def takes_rows(self) -> bool:
        # A power rounds otherwise when its exponent is the same on all lanes, as one from the data is.
        return not (self.function is np.power and isinstance(self.operands[1], Elements))

    def _element(self, index: ir.Value) -> Vector:
        if self.function in (np.add, np.subtract):
            left, right = self.operands
            sign = 1.0 if self.function is np.add else -1.0
            if is_product(right):
                return multiply_add(right, index, element(left, index), sign)
            if is_product(left):
                return multiply_add(left, index, sign * element(right, index))
        return self.function(*(element(each, index) for each in self.operands))

    def reindexed(self, length: ir.Value, source_index: Callable[[ir.Value], ir.Value]) -> Elements:
        # Pushed down to the leaves, so that sums can still see the shape of the expression.
        with emitting_at(self.scope.builder, self._origin):
            operands = [
                each.reindexed(length, source_index) if isinstance(each, Elements) else each for each in self.operands
            ]
            return Mapped(self.function, operands)


def element(operand: Any, index: ir.Value) -> Any:
    if isinstance(operand, Elements):
        return operand.at(index)
    return index.repeated(operand) if isinstance(index, Rows) else operand


def is_product(operand: Any) -> bool:
    return isinstance(operand, Mapped) and operand.function in (np.multiply, np.square)


def multiply_add(term: Elements, index: ir.Value, addend: Any, sign: float = 1.0) -> Vector:
    """`addend + sign * term[index]`, as one instruction when the term is a product."""
    if not is_product(term):
        return addend + sign * term.at(index)
    assert isinstance(term, Mapped)
    return fma(sign * element(term.operands[0], index), element(term.operands[-1], index), addend)


@dataclass(frozen=True)
class Matrix:
    """Two-dimensional data, which all lanes share."""

    scope: Scope
    rows: ir.Value
    columns: ir.Value
    at: Callable[[ir.Value, ir.Value], Vector]

    def row(self, row: ir.Value) -> Elements:
        return Elements(self.scope, self.columns, lambda column: self.at(row, column))

    def transposed(self) -> Matrix:
        return Matrix(self.scope, self.columns, self.rows, lambda row, column: self.at(column, row))
