"""Between NumPy's arrays and lanes: views of the one as the other, and the way back to one row a chain."""

from __future__ import annotations

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..extension.plans import Operation, Planned
from ..vectors.elements import Scope
from ..vectors.vector import DOUBLE, WORD
from .kinds import LaneArray, make_struct, shape_of
from .streams import Streams


def _data(scope: Scope, kind: Any, value: Any) -> Any:
    return scope.context.make_array(kind)(scope.context, scope.builder, value).data


@cache
def lanes_view(width: int) -> Operation:
    """A C-ordered (n, width) array as n lane values. The view does not keep the array alive."""

    def as_lanes(array: Any) -> Planned:
        result = LaneArray(width, writable=True)

        def emit(scope: Scope, value: Any) -> Any:
            length = shape_of(scope, array, value)[0]
            return make_struct(
                scope, result, [cgutils.voidptr_t(None), _data(scope, array, value), length, WORD(width)]
            )

        return result, emit

    return Operation(as_lanes)


@cache
def streams_view(width: int) -> Operation:
    def as_streams(array: Any) -> Planned:
        return Streams(width), lambda scope, value: _data(scope, array, value)

    return Operation(as_streams)


def _transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Interleave halves log2(n) times, which takes n log n shuffles and no loads."""
    count = len(rows)
    masks = [
        ir.Constant(ir.VectorType(ir.IntType(32), count), [start + n // 2 + count * (n % 2) for n in range(count)])
        for start in (0, count // 2)
    ]
    for _ in range(count.bit_length() - 1):
        pairs = zip(rows[: count // 2], rows[count // 2 :])
        rows = [builder.shuffle_vector(first, second, mask) for first, second in pairs for mask in masks]
    return rows


def _prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """For writing. It may point anywhere."""
    small = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, small, small, small])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), small(1), small(3), small(1)])


@cache
def scatter(width: int, block: int) -> Operation:
    """`scatter(tile, count, out, chain, offset)`: write lane `l` of `tile[:count]` to `out[chain + l, offset:]`.

    Lanes beyond the last row of `out` are spare, and are dropped. It moves `block` squared numbers at a time.
    """

    def scatter(tile: Any, _count: Any, out: Any, _chain: Any, _offset: Any) -> Planned:
        def emit(scope: Scope, tile_value: Any, count: Any, out_value: Any, chain: Any, offset: Any) -> None:
            builder, source = scope.builder, _data(scope, tile, tile_value)
            rows, columns = shape_of(scope, out, out_value)
            target = builder.gep(_data(scope, out, out_value), [builder.add(builder.mul(chain, columns), offset)])
            remaining = builder.sub(rows, chain)
            lanes = builder.select(builder.icmp_signed("<", remaining, WORD(width)), remaining, WORD(width))

            def move(size: int, lane_range: tuple[Any, Any], index_range: tuple[Any, Any]) -> None:
                def pointer(base: Any, row: Any, extra: int, stride: Any, column: Any) -> Any:
                    address = builder.gep(
                        base, [builder.add(builder.mul(builder.add(row, WORD(extra)), stride), column)]
                    )
                    return builder.bitcast(address, ir.VectorType(DOUBLE, size).as_pointer())

                with (
                    cgutils.for_range_slice(builder, *lane_range, WORD(size)) as (lane, _),
                    cgutils.for_range_slice(builder, *index_range, WORD(size)) as (index, _),
                ):
                    square = [builder.load(pointer(source, index, n, WORD(width), lane), align=8) for n in range(size)]
                    for n, row in enumerate(_transposed(builder, square)):
                        builder.store(row, pointer(target, lane, n, columns, index), align=8)
                        # The processor cannot follow this many streams, so ask for the next tile's lines now.
                        ahead = builder.add(index, builder.add(count, WORD(size - 1)))
                        _prefetch(builder, pointer(target, lane, n, columns, ahead))

            whole_lanes, whole_count = (builder.and_(each, WORD(-block)) for each in (lanes, count))
            move(block, (WORD(0), whole_lanes), (WORD(0), whole_count))
            move(1, (WORD(0), whole_lanes), (whole_count, count))
            move(1, (whole_lanes, lanes), (WORD(0), count))

        return types.none, emit

    return Operation(scatter)
