"""Integer arithmetic that raises where 64 bits would give another answer than Python's integers."""

from __future__ import annotations

import operator
from collections.abc import Callable

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir

from ...errors import Mismatch
from ..extension.plans import Operation
from ..user_code.messages import source_line
from ..vectors.elements import Scope
from ..vectors.vector import FLAG, WORD

Check = Callable[[llvm.Value, str], None]
_OVERFLOW = "an integer outgrew 64 bits"


def _overflowing(instruction: str) -> Callable[..., llvm.Value]:
    def emit(builder: llvm.IRBuilder, check: Check, left: llvm.Value, right: llvm.Value) -> llvm.Value:
        pair = getattr(builder, f"{instruction}_with_overflow")(left, right)
        check(builder.extract_value(pair, 1), _OVERFLOW)
        return builder.extract_value(pair, 0)

    return emit


def _power(builder: llvm.IRBuilder, check: Check, base: llvm.Value, exponent: llvm.Value) -> llvm.Value:
    check(
        cgutils.is_neg_int(builder, exponent), "an integer was raised to a negative power (write the base as a float)"
    )
    # Only -1, 0 and 1 last for more than 63 rounds, and for them the parity is all that counts.
    folded = builder.or_(WORD(64), builder.and_(exponent, WORD(1)))
    rounds = builder.select(builder.icmp_signed(">", exponent, WORD(64)), folded, exponent)
    product = cgutils.alloca_once_value(builder, WORD(1))
    with cgutils.for_range(builder, rounds):
        builder.store(_overflowing("smul")(builder, check, builder.load(product), base), product)
    return builder.load(product)


def _shift(builder: llvm.IRBuilder, check: Check, value: llvm.Value, count: llvm.Value) -> llvm.Value:
    return _overflowing("smul")(builder, check, value, _power(builder, check, WORD(2), count))


def _dividing(part: int) -> Callable[..., llvm.Value]:
    def emit(builder: llvm.IRBuilder, check: Check, left: llvm.Value, right: llvm.Value) -> llvm.Value:
        check(cgutils.is_null(builder, right), "an integer was divided by zero")
        check(builder.icmp_signed("==", left, WORD(-(2**63))), _OVERFLOW)
        quotient, remainder = builder.sdiv(left, right), builder.srem(left, right)
        signs_differ = cgutils.is_neg_int(builder, builder.xor(remainder, right))
        rounds_down = builder.and_(cgutils.is_not_null(builder, remainder), signs_differ)
        floored = builder.sub(quotient, WORD(1)), builder.add(remainder, right)
        return builder.select(rounds_down, floored[part], (quotient, remainder)[part])

    return emit


ARITHMETIC = {
    operator.add: _overflowing("sadd"),
    operator.sub: _overflowing("ssub"),
    operator.mul: _overflowing("smul"),
    operator.pow: _power,
    pow: _power,
    operator.lshift: _shift,
    operator.floordiv: _dividing(0),
    operator.mod: _dividing(1),
}


def either(builder: llvm.IRBuilder, _: Check, left: llvm.Value, right: llvm.Value) -> llvm.Value:
    return builder.or_(left, right)


def checked(compute: Callable[..., llvm.Value], location: ir.Loc) -> Operation:
    place = source_line(location.filename, location.line)

    def emit(scope: Scope, *operands: llvm.Value) -> llvm.Value:
        def check(fails: llvm.Value, reason: str) -> None:
            scope.require(scope.builder.xor(fails, FLAG(1)), Mismatch, f"{reason}, at {place}")

        return compute(scope.builder, check, *operands)

    return Operation(lambda *kinds: (types.int64, emit) if kinds == (types.int64,) * 2 else None)
