"""Loops over costly array expressions, in which too few chains to fill a register take several rows at once.

Each element is computed by the same operations and used in the same order, so no bit of a result changes.
"""

from __future__ import annotations

from collections.abc import Callable

from llvmlite import ir
from numba.core import cgutils

from .elements import Elements, Mapped, Rows, is_product
from .vector import DOUBLE, WORD, Vector, llvm_type, register_width


def _computed_ahead(array: Elements, rows: Rows) -> Elements:
    builder, values = array.scope.builder, array.at(rows).numbers(rows.count * rows.width)
    slot = builder.bitcast(cgutils.alloca_once_value(builder, values), llvm_type(DOUBLE, rows.width).as_pointer())

    def at(index: ir.Value) -> Vector:
        return Vector(builder, builder.load(builder.gep(slot, [builder.sub(index, rows.first)])))

    return Elements(array.scope, array.length, at)


def _staged(array: Mapped, rows: Rows) -> Elements:
    if not is_product(array):
        return _computed_ahead(array, rows)
    # A sum takes the two factors into one multiply-add.
    return Mapped(array.function, [_computed_ahead(f, rows) if isinstance(f, Elements) else f for f in array.operands])


def for_each(array: Elements, width: int | None, use: Callable[[Elements, ir.Value], None]) -> None:
    """Emit `use(values, index)` for every index, where `values` is as good as `array` at that index."""
    builder, count = array.scope.builder, register_width() // width if width else 1
    if count < 2 or not (isinstance(array, Mapped) and array.costly):
        with cgutils.for_range(builder, array.length) as loop:
            use(array, loop.index)
        return
    assert width is not None
    with cgutils.for_range_slice(builder, WORD(0), array.length, WORD(count)) as (first, _):
        end = builder.add(first, WORD(count))
        stop = builder.select(builder.icmp_signed("<", end, array.length), end, array.length)
        values = _staged(array, Rows(first, stop, count, width))
        with cgutils.for_range(builder, stop, start=first) as loop:
            use(values, loop.index)
