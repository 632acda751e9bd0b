"""One random stream for each lane, with `numpy.random.Generator`'s method names.

The generator is xoshiro256++ (Blackman and Vigna 2021) and normals come from Box-Muller. A lane's
numbers depend only on its own seed and on the order of calls.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from ..extension.plans import Operation, Planned, method
from ..vectors.elements import Elements, Scope, common_length, element
from ..vectors.maths import log_of_normal, small_sin_cos
from ..vectors.vector import WORD, Bits, Vector, float_bits, fma, llvm_type, select
from .generators import ADDRESS_WORDS, GENERATOR, make_generator
from .kinds import LaneArray, Lanes, allocate, is_scalar, is_vector, trace

# Numbers are made this many at a time. One at a time, the processor would mostly wait for results.
BATCH = 32
_TRANSFORM_WIDTH = 16


def xoshiro(a: Bits, b: Bits, c: Bits, d: Bits) -> tuple[Bits, tuple[Bits, ...]]:
    """The next word and the next state."""
    mixed_c, mixed_d = c ^ a, d ^ b
    return (a + d).rotated(23) + a, (a ^ mixed_d, b ^ mixed_c, mixed_c ^ (b << 17), mixed_d.rotated(45))


def _one_to_two(word: Bits) -> Vector:
    return ((word >> 12) | float_bits(1.0)).as_float


def _open_uniform(word: Bits, bits: int = 52) -> Vector:
    """From a word whose top `bits` alone are set. Centred in its cell, it is never 0 or 1."""
    return _one_to_two(word) - (1.0 - 2.0 ** -(bits + 1))


def _uniforms(first: Bits, second: Bits) -> tuple[Vector, Vector]:
    return _one_to_two(first) - 1.0, _one_to_two(second) - 1.0


def _exponentials(first: Bits, second: Bits) -> tuple[Vector, Vector]:
    """A sum of two, cut at a uniform point, gives two again for one logarithm."""
    total = -log_of_normal(_open_uniform(first) * _open_uniform(second << 32, 32))
    share = _open_uniform(second & -(2**32), 32)
    return total * share, fma(-total, share, total)


def _normals(first: Bits, second: Bits) -> tuple[Vector, Vector]:
    radius = np.sqrt(-2.0 * log_of_normal(_open_uniform(first)))
    sine, cosine = small_sin_cos(fma(_one_to_two(second), math.pi / 2, -0.75 * math.pi))
    # The angle covers a quarter of the circle; two of the bits it left unused pick which.
    signed = (radius.bits ^ ((second >> 1) << 63)).as_float
    return signed * select(second.odd, cosine, sine), signed * select(second.odd, sine, cosine)


_KINDS = (_uniforms, _exponentials, _normals)

# A stream's memory has one word a lane in each row: the state, how much of each batch is used, the
# batches, and the addresses of a NumPy generator.
STATE_WORDS = 4
_FIRST_BATCH_ROW = STATE_WORDS + len(_KINDS)
GENERATOR_ROW = _FIRST_BATCH_ROW + len(_KINDS) * BATCH
STREAM_ROWS = GENERATOR_ROW + ADDRESS_WORDS


class Streams(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"random streams on {width} lanes")


@register_model(Streams)
class _StreamsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Streams) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


class _Stream:
    def __init__(self, builder: ir.IRBuilder, width: int, memory: ir.Value) -> None:
        self._builder, self._width, self._memory = builder, width, memory

    def _pointer(self, offset: ir.Value, width: int | None) -> ir.Value:
        return self._builder.bitcast(self._builder.gep(self._memory, [offset]), llvm_type(WORD, width).as_pointer())

    def _load(self, offset: ir.Value, width: int) -> Bits:
        return Bits(self._builder, self._builder.load(self._pointer(offset, width), align=8))

    def _store(self, offset: ir.Value, bits: Bits) -> None:
        self._builder.store(bits.value, self._pointer(offset, bits.width), align=8)

    def _row(self, row: int) -> ir.Value:
        return WORD(row * self._width)

    def _write_words(self, first_row: int) -> None:
        builder, rows = self._builder, [self._row(row) for row in range(STATE_WORDS)]
        slots = [cgutils.alloca_once_value(builder, self._load(row, self._width).value) for row in rows]
        span = self._row(first_row), self._row(first_row + BATCH), WORD(self._width)
        with cgutils.for_range_slice(builder, *span) as (offset, _):
            word, state = xoshiro(*(Bits(builder, builder.load(slot)) for slot in slots))
            self._store(offset, word)
            for slot, bits in zip(slots, state):
                builder.store(bits.value, slot)
        for row, slot in zip(rows, slots):
            self._store(row, Bits(builder, builder.load(slot)))

    def _transform(self, first_row: int, convert: Callable[[Bits, Bits], tuple[Vector, Vector]]) -> None:
        """Word n of a lane is paired with word n + BATCH / 2, however the batch is cut into vectors."""
        builder, half = self._builder, self._row(BATCH // 2)
        span = self._row(first_row), self._row(first_row + BATCH // 2), WORD(_TRANSFORM_WIDTH)
        with cgutils.for_range_slice(builder, *span) as (offset, _):
            offsets = offset, builder.add(offset, half)
            for each, result in zip(offsets, convert(*(self._load(each, _TRANSFORM_WIDTH) for each in offsets))):
                self._store(each, result.bits)

    def _refill_function(self, kind: int, first_row: int) -> ir.Function:
        signature = ir.FunctionType(ir.VoidType(), [self._memory.type])
        function = cgutils.get_or_insert_function(
            self._builder.module, signature, f"random_{_KINDS[kind].__name__.strip('_')}_{self._width}"
        )
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            inner = _Stream(ir.IRBuilder(function.append_basic_block()), self._width, function.args[0])
            inner._write_words(first_row)
            inner._transform(first_row, _KINDS[kind])
            inner._builder.ret_void()
        return function

    def _next(self, convert: Any) -> Vector:
        builder, kind = self._builder, _KINDS.index(convert)
        first_row = _FIRST_BATCH_ROW + kind * BATCH
        counter = self._pointer(self._row(STATE_WORDS + kind), None)
        used = builder.load(counter)
        builder.store(builder.and_(builder.add(used, WORD(1)), WORD(BATCH - 1)), counter)
        with builder.if_then(cgutils.is_null(builder, used), likely=False):
            builder.call(self._refill_function(kind, first_row), [self._memory])
        return self._load(builder.add(self._row(first_row), builder.mul(used, WORD(self._width))), self._width).as_float

    def random(self) -> Vector:
        return self._next(_uniforms)

    def standard_exponential(self) -> Vector:
        return self._next(_exponentials)

    def standard_normal(self) -> Vector:
        return self._next(_normals)


DISTRIBUTIONS: dict[str, Any] = {
    "random": lambda stream: stream.random(),
    "standard_normal": lambda stream: stream.standard_normal(),
    "standard_exponential": lambda stream: stream.standard_exponential(),
    "standard_cauchy": lambda stream: stream.standard_normal() / stream.standard_normal(),
    "normal": lambda stream, loc=0.0, scale=1.0: loc + scale * stream.standard_normal(),
    "lognormal": lambda stream, mean=0.0, sigma=1.0: np.exp(mean + sigma * stream.standard_normal()),
    "uniform": lambda stream, low=0.0, high=1.0: low + (high - low) * stream.random(),
    "exponential": lambda stream, scale=1.0: scale * stream.standard_exponential(),
}


def _register(name: str, draw: Callable[..., Vector]) -> None:
    def plan(streams: Streams, *kinds: Any) -> Planned:
        *parameters, size = kinds
        is_shape = isinstance(size, types.BaseTuple) and len(size) == 1
        sized = is_shape or isinstance(size, types.Integer)
        if not (sized or size == types.none) or not all(is_scalar(each) or is_vector(each) for each in parameters):
            return None
        is_array = sized or any(map(is_vector, parameters))
        result = LaneArray(streams.width) if is_array else Lanes(streams.width)

        def emit(scope: Scope, memory: Any, *values: Any) -> Any:
            stream = _Stream(scope.builder, streams.width, memory)
            traced = [trace(scope, *each) for each in zip(parameters, values)]
            if not is_array:
                return draw(stream, *traced).value
            if sized:
                length = scope.builder.extract_value(values[-1], 0) if is_shape else values[-1]
            else:
                length = common_length([each for each in traced if isinstance(each, Elements)])
            traced = [each.stretched_to(length) if isinstance(each, Elements) else each for each in traced]
            out = allocate(scope, result, length)
            with cgutils.for_range(scope.builder, length) as loop:
                out.store(loop.index, draw(stream, *(element(each, loop.index) for each in traced)))
            return out.value

        return result, emit

    signature = inspect.signature(draw)
    size = inspect.Parameter("size", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
    plan.__signature__ = signature.replace(parameters=[*signature.parameters.values(), size])  # type: ignore[attr-defined]
    method(Streams, name)(plan)


for _name, _draw in DISTRIBUTIONS.items():
    _register(_name, _draw)


@Operation
def lane_generator(streams: Any, lane: Any) -> Planned:
    """The NumPy generator kept beside a lane's stream, for code that runs lane by lane."""

    def emit(scope: Scope, memory: Any, index: Any) -> Any:
        builder = scope.builder
        rows = range(GENERATOR_ROW, STREAM_ROWS)
        addresses = [builder.gep(memory, [builder.add(WORD(row * streams.width), index)]) for row in rows]
        return make_generator(scope, [builder.load(each) for each in addresses])

    return GENERATOR, emit
