"""Values that emit an LLVM instruction for each operation applied to them.

No fast-math flag is ever set and every fused multiply-add is explicit, so a lane's result is the
same bit pattern at any width.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numpy.lib.mixins import NDArrayOperatorsMixin

DOUBLE, WORD, FLAG = ir.DoubleType(), ir.IntType(64), ir.IntType(1)

#: The NumPy or SciPy function -> its version for `Vector`s.
ELEMENTWISE: dict[Any, Callable[..., Vector]] = {}

_F = TypeVar("_F", bound=Callable[..., Any])


def implements(*functions: Any) -> Callable[[_F], _F]:
    def register(implementation: _F) -> _F:
        ELEMENTWISE.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def _processor() -> tuple[str, list[str]]:
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, features.split(",")


@cache
def register_width() -> int:
    _, features = _processor()
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


@cache
def has_fma() -> bool:
    triple, features = _processor()
    return not triple.startswith("x86") or not {"+fma", "+fma4", "+avx512f"}.isdisjoint(features)


def llvm_type(element: ir.Type, width: int | None) -> ir.Type:
    """A width of None is a plain scalar: one value that all lanes share."""
    return element if width is None else ir.VectorType(element, width)


def float_bits(number: float) -> int:
    return struct.unpack("<q", struct.pack("<d", number))[0]


class _Splat(ir.Constant):
    """A vector constant in LLVM's short form, where llvmlite would print every lane."""

    def __init__(self, scalar: ir.Constant, width: int) -> None:
        self.type, self.constant = ir.VectorType(scalar.type, width), scalar

    def _get_reference(self) -> str:
        return f"splat ({self.constant})"


def constant(element: ir.Type, width: int | None, number: float) -> ir.Value:
    scalar = ir.Constant(element, float(number) if element == DOUBLE else int(number))
    return scalar if width is None else _Splat(scalar, width)


class Traced(NDArrayOperatorsMixin):
    """Routes Python's operators and NumPy's functions to `apply`, so that plain formulas trace."""

    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **_: Any) -> Any:
        return self.apply(ufunc, inputs)

    def __array_function__(self, function: Any, _types: Any, inputs: Any, _keywords: Any) -> Any:
        return self.apply(function, inputs)

    def apply(self, function: Any, operands: tuple[Any, ...]) -> Any:
        raise NotImplementedError


class _Register:
    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        is_vector = isinstance(value.type, ir.VectorType)
        self.width: int | None = value.type.count if is_vector else None
        self.element: ir.Type = value.type.element if is_vector else value.type


class Vector(_Register, Traced):
    """A float or a truth value on each lane."""

    #: The exact value, where this was converted from an integer.
    integer: ir.Value | None = None

    def apply(self, function: Any, operands: tuple[Any, ...]) -> Any:
        if any(isinstance(each, Traced) and not isinstance(each, Vector) for each in operands):
            return NotImplemented
        return ELEMENTWISE[function](*(self.lift(each) for each in operands))

    def lift(self, other: Vector | float) -> Vector:
        if isinstance(other, Vector):
            return other
        element = FLAG if isinstance(other, bool | np.bool_) else DOUBLE
        return Vector(self.builder, constant(element, None, other))

    def numbers(self, width: int | None) -> ir.Value:
        if self.element == FLAG:
            return self.builder.uitofp(self._spread(width), llvm_type(DOUBLE, width))
        return self._spread(width)

    def flags(self, width: int | None) -> ir.Value:
        return (self if self.element == FLAG else self != 0.0)._spread(width)

    def _spread(self, width: int | None) -> ir.Value:
        if width is None or self.width is not None:
            return self.value
        wide = llvm_type(self.element, width)
        if isinstance(self.value, ir.Constant):
            return _Splat(self.value, width)
        first = self.builder.insert_element(ir.Constant(wide, None), self.value, WORD(0))
        return self.builder.shuffle_vector(first, first, ir.Constant(llvm_type(ir.IntType(32), width), None))

    @property
    def bits(self) -> Bits:
        return Bits(self.builder, self.builder.bitcast(self.numbers(self.width), llvm_type(WORD, self.width)))


class Bits(_Register):
    """An unsigned 64-bit word on each lane."""

    def _with(self, instruction: str, other: Bits | int) -> Bits:
        right = other.value if isinstance(other, Bits) else constant(WORD, self.width, other)
        return Bits(self.builder, getattr(self.builder, instruction)(self.value, right))

    def __add__(self, other: Bits | int) -> Bits:
        return self._with("add", other)

    def __sub__(self, other: Bits | int) -> Bits:
        return self._with("sub", other)

    def __rsub__(self, other: int) -> Bits:
        return Bits(self.builder, constant(WORD, self.width, other)) - self

    def __and__(self, other: Bits | int) -> Bits:
        return self._with("and_", other)

    def __or__(self, other: Bits | int) -> Bits:
        return self._with("or_", other)

    def __xor__(self, other: Bits | int) -> Bits:
        return self._with("xor", other)

    def __lshift__(self, count: int) -> Bits:
        return self._with("shl", count)

    def __rshift__(self, count: int) -> Bits:
        return self._with("lshr", count)

    def rotated(self, count: int) -> Bits:
        return (self << count) | (self >> (64 - count))

    @property
    def odd(self) -> Vector:
        return Vector(self.builder, self.builder.trunc(self.value, llvm_type(FLAG, self.width)))

    @property
    def as_float(self) -> Vector:
        return Vector(self.builder, self.builder.bitcast(self.value, llvm_type(DOUBLE, self.width)))


def _common(operands: tuple[Vector | float, ...]) -> tuple[ir.IRBuilder, int | None, list[Vector]]:
    traced = [each for each in operands if isinstance(each, Vector)]
    width = next((each.width for each in traced if each.width is not None), None)
    return traced[0].builder, width, [traced[0].lift(each) for each in operands]


def llvm_call(name: str, *operands: Vector | float) -> Vector:
    """Call `llvm.<name>`. Where the processor has no such instruction, LLVM calls libm on each lane."""
    builder, width, vectors = _common(operands)
    kind = llvm_type(DOUBLE, width)
    suffix = "f64" if width is None else f"v{width}f64"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return Vector(builder, builder.call(function, [each.numbers(width) for each in vectors]))


def fma(left: Vector | float, right: Vector | float, addend: Vector | float) -> Vector:
    """Rounded twice where the processor cannot fuse them: doing so in software takes a hundred times as long."""
    if has_fma():
        return llvm_call("fma", left, right, addend)
    _, _, (first, second, third) = _common((left, right, addend))
    return first * second + third


@implements(np.where)
def select(condition: Vector, chosen: Vector | float, otherwise: Vector | float) -> Vector:
    builder, width, (mask, yes, no) = _common((condition, chosen, otherwise))
    return Vector(builder, builder.select(mask.flags(width), yes.numbers(width), no.numbers(width)))


def patch(rare: Vector, usual: Vector, slow: Callable[[], Vector]) -> Vector:
    """`select(rare, slow(), usual)`, branching around `slow` when no lane needs it."""
    builder = rare.builder
    packed = builder.bitcast(rare.value, ir.IntType(rare.width or 1))
    before = builder.block
    with builder.if_then(builder.icmp_unsigned("!=", packed, packed.type(0)), likely=False):
        patched = select(rare, slow(), usual)
        inside = builder.block
    merged = builder.phi(usual.value.type)
    merged.add_incoming(usual.value, before)
    merged.add_incoming(patched.value, inside)
    return Vector(builder, merged)


def _instruction(emit: Callable[..., ir.Value], *, logical: bool = False) -> Callable[..., Vector]:
    def operation(*operands: Vector) -> Vector:
        builder, width, vectors = _common(operands)
        values = [each.flags(width) if logical else each.numbers(width) for each in vectors]
        return Vector(builder, emit(builder, *values))

    return operation


def _comparison(symbol: str) -> Callable[..., Vector]:
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return _instruction(lambda builder, left, right: compare(builder, symbol, left, right))


def _negation(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    return builder.xor(flags, constant(FLAG, getattr(flags.type, "count", None), 1))


ELEMENTWISE.update(
    {
        np.add: _instruction(ir.IRBuilder.fadd),
        np.subtract: _instruction(ir.IRBuilder.fsub),
        np.multiply: _instruction(ir.IRBuilder.fmul),
        np.divide: _instruction(ir.IRBuilder.fdiv),
        np.negative: _instruction(ir.IRBuilder.fneg),
        np.less: _comparison("<"),
        np.less_equal: _comparison("<="),
        np.greater: _comparison(">"),
        np.greater_equal: _comparison(">="),
        np.equal: _comparison("=="),
        np.not_equal: _comparison("!="),
    }
)
implements(np.logical_and, np.bitwise_and)(_instruction(ir.IRBuilder.and_, logical=True))
implements(np.logical_or, np.bitwise_or)(_instruction(ir.IRBuilder.or_, logical=True))
implements(np.logical_not, np.invert)(_instruction(_negation, logical=True))
