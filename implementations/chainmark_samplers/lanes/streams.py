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
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from ..compiling.generators import ADDRESS_WORDS, GENERATOR, make_generator
from ..compiling.plans import Operation, Planned, method
from .elements import Elements, Scope, common_length, element
from .kinds import LaneArray, Lanes, allocate, is_scalar, is_vector, trace
from .maths import log_of_normal, small_sin_cos
from .vector import WORD, Bits, Vector, constant, float_bits, fma, llvm_type, select

# Rows of a stream's memory, each one word a lane.
STATE_WORDS = 4
_SPARE, _HAS_SPARE, GENERATOR_ROW = 4, 5, 6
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
    def __init__(self, scope: Scope, width: int, memory: Any) -> None:
        self._builder, self._width, self._memory = scope.builder, width, memory

    def _row(self, row: int) -> Any:
        address = self._builder.gep(self._memory, [WORD(row * self._width)])
        return self._builder.bitcast(address, llvm_type(WORD, self._width).as_pointer())

    def _load(self, row: int) -> Bits:
        return Bits(self._builder, self._builder.load(self._row(row), align=8))

    def _store(self, row: int, bits: Bits) -> None:
        self._builder.store(bits.value, self._row(row), align=8)

    def word(self) -> Bits:
        a, b, c, d = (self._load(row) for row in range(STATE_WORDS))
        mixed_c, mixed_d = c ^ a, d ^ b
        for row, bits in enumerate((a ^ mixed_d, b ^ mixed_c, mixed_c ^ (b << 17), mixed_d.rotated(45))):
            self._store(row, bits)
        return (a + d).rotated(23) + a

    @staticmethod
    def _one_to_two(word: Bits) -> Vector:
        return ((word >> 12) | float_bits(1.0)).as_float

    def random(self) -> Vector:
        return self._one_to_two(self.word()) - 1.0

    def standard_exponential(self) -> Vector:
        # Centred in its cell, the uniform is never 0 or 1.
        return -log_of_normal(self._one_to_two(self.word()) - (1.0 - 2.0**-53))

    def _normal_pair(self) -> tuple[Vector, Vector]:
        radius = np.sqrt(2.0 * self.standard_exponential())
        word = self.word()
        sine, cosine = small_sin_cos(fma(self._one_to_two(word), math.pi / 2, -0.75 * math.pi))
        # The angle covers a quarter of the circle; two of the bits it left unused pick which.
        signed = (radius.bits ^ ((word >> 1) << 63)).as_float
        return signed * select(word.odd, cosine, sine), signed * select(word.odd, sine, cosine)

    def standard_normal(self) -> Vector:
        builder = self._builder
        flag = builder.gep(self._memory, [WORD(_HAS_SPARE * self._width)])
        has_spare = builder.load(flag)
        builder.store(builder.xor(has_spare, WORD(1)), flag)
        result = cgutils.alloca_once(builder, constant(WORD, self._width, 0).type)
        with builder.if_else(cgutils.is_not_null(builder, has_spare)) as (use_spare, make_pair):
            with use_spare:
                builder.store(self._load(_SPARE).value, result)
            with make_pair:
                first, second = self._normal_pair()
                builder.store(first.bits.value, result)
                self._store(_SPARE, second.bits)
        return Bits(builder, builder.load(result)).as_float


_DISTRIBUTIONS: dict[str, Callable[..., Vector]] = {
    "random": _Stream.random,
    "standard_normal": _Stream.standard_normal,
    "standard_exponential": _Stream.standard_exponential,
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
            stream = _Stream(scope, streams.width, memory)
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


for _name, _draw in _DISTRIBUTIONS.items():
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
