"""The Numba types of lane values, and the way between their LLVM values and the tracing objects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model

from .. import origins
from ..vectors.elements import Elements, Matrix, Scope
from ..vectors.packed_rows import for_each
from ..vectors.vector import DOUBLE, FLAG, WORD, Vector, llvm_type

NUMBERS = (types.Integer, types.Float, types.Boolean)


class Lanes(types.Type):
    """One float, or one truth value, for each of `width` chains."""

    def __init__(self, width: int, *, boolean: bool = False) -> None:
        self.width, self.boolean = width, boolean
        super().__init__(f"{'bool' if boolean else 'float64'} on {width} lanes")

    def unify(self, _context: Any, other: Any) -> Lanes | None:
        if is_scalar(other):
            return Lanes(self.width, boolean=self.boolean and is_boolean(other))
        return None


class LaneSequence(types.IterableType):
    """A 1-D array whose elements are `Lanes`."""

    width: int
    boolean: bool
    costly = False
    writable = False
    # Without this Numba turns `a += b` into `a = a + b`, which an alias of `a` would not see.
    mutable = True

    @property
    def dtype(self) -> Lanes:
        return Lanes(self.width, boolean=self.boolean)

    @property
    def iterator_type(self) -> LaneIterator:
        return LaneIterator(self)

    def unify(self, _context: Any, other: Any) -> LaneSequence | None:
        # Inference revisits an operation when an operand widens from float to lanes, and the later
        # answer stands. Arrays that really meet are stored first, by `laziness`, and so are equal.
        if isinstance(other, LaneSequence):
            return other
        return self if is_data(other, 1) else None


class LaneArray(LaneSequence):
    """Elements held in memory."""

    def __init__(self, width: int, *, boolean: bool = False, writable: bool = False) -> None:
        self.width, self.boolean, self.writable = width, boolean, writable
        super().__init__(f"{'' if writable else 'read-only '}array of {self.dtype}")


class Expression(LaneSequence):
    """Elements not computed yet: a function of tracing objects, and its operands."""

    def __init__(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        *,
        boolean: bool,
        costly: bool,
        origin: int | None = None,
    ) -> None:
        self.function, self.operands, self.origin = function, tuple(operands), origin
        self.width = width_of(operands) or 0  # Zero: scalar code, where it is summed at once.
        self.boolean = boolean
        self.costly = costly or any(getattr(each, "costly", False) for each in operands)
        super().__init__(f"array of {self.dtype} from {function.__name__}")

    @property
    def key(self) -> tuple[Any, ...]:
        return self.function, self.operands, self.origin


class LaneIterator(types.SimpleIteratorType):
    def __init__(self, sequence: LaneSequence) -> None:
        self.sequence = sequence
        super().__init__(f"iterator over {sequence}", sequence.dtype)

    @property
    def key(self) -> LaneSequence:
        return self.sequence


def width_of(kinds: Sequence[Any]) -> int | None:
    return next((kind.width for kind in kinds if isinstance(kind, Lanes | LaneSequence)), None)


def is_data(kind: Any, ndim: int) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == ndim and isinstance(kind.dtype, NUMBERS)


def is_scalar(kind: Any) -> bool:
    return isinstance(kind, (Lanes, *NUMBERS)) or is_data(kind, 0)


def is_vector(kind: Any) -> bool:
    return isinstance(kind, LaneSequence) or is_data(kind, 1)


def is_boolean(kind: Any) -> bool:
    return getattr(kind, "boolean", False) or isinstance(getattr(kind, "dtype", kind), types.Boolean)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """A vector in registers. In lists and tuples it is a plain array, which needs no special alignment."""

    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, llvm_type(FLAG if kind.boolean else DOUBLE, kind.width))

    def get_data_type(self) -> ir.Type:
        return ir.ArrayType(self.be_type.element, self.be_type.count)

    def as_data(self, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        lanes = [builder.extract_element(value, WORD(lane)) for lane in range(self.be_type.count)]
        return cgutils.pack_array(builder, lanes)

    def from_data(self, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        vector = ir.Constant(self.be_type, None)
        for lane, each in enumerate(cgutils.unpack_tuple(builder, value)):
            vector = builder.insert_element(vector, each, WORD(lane))
        return vector


def struct_model(kind: type, members: Callable[[Any], list[tuple[str, Any]]]) -> None:
    def initialise(model: Any, manager: Any, instance: Any) -> None:
        models.StructModel.__init__(model, manager, instance, members(instance))

    register_model(kind)(type(f"{kind.__name__}Model", (models.StructModel,), {"__init__": initialise}))


struct_model(
    LaneArray,
    lambda _: [
        ("meminfo", types.MemInfoPointer(types.float64)),
        ("data", types.CPointer(types.float64)),
        ("length", types.intp),
        ("stride", types.intp),
    ],
)
struct_model(Expression, lambda kind: [(f"operand{n}", each) for n, each in enumerate(kind.operands)])
struct_model(LaneIterator, lambda kind: [("index", types.EphemeralPointer(types.intp)), ("sequence", kind.sequence)])


def make_struct(scope: Scope, kind: Any, members: Sequence[ir.Value]) -> ir.Value:
    return cgutils.make_anonymous_struct(scope.builder, members, scope.context.get_value_type(kind))


class Memory(Elements):
    """The elements of a `LaneArray`. Truth values are held as 0.0 and 1.0."""

    def __init__(self, scope: Scope, kind: LaneArray, value: ir.Value) -> None:
        self.kind, self.value = kind, value
        self.meminfo, self._data, length, self.stride = cgutils.unpack_tuple(scope.builder, value, 4)
        super().__init__(scope, length, self.load)

    def address(self, index: ir.Value) -> ir.Value:
        return self.scope.builder.gep(self._data, [self.scope.builder.mul(index, self.stride)])

    def _pointer(self, index: ir.Value) -> ir.Value:
        return self.scope.builder.bitcast(self.address(index), llvm_type(DOUBLE, self.kind.width).as_pointer())

    def load(self, index: ir.Value) -> Vector:
        loaded = Vector(self.scope.builder, self.scope.builder.load(self._pointer(index), align=8))
        return loaded != 0.0 if self.kind.boolean else loaded

    def store(self, index: ir.Value, value: Vector) -> None:
        self.scope.builder.store(value.numbers(self.kind.width), self._pointer(index), align=8)

    def fill(self, source: Elements | Vector) -> None:
        if isinstance(source, Elements):
            for_each(source.stretched_to(self.length), self.kind.width, lambda values, i: self.store(i, values.at(i)))
            return
        with cgutils.for_range(self.scope.builder, self.length) as loop:
            self.store(loop.index, source)

    def view(self, start: ir.Value, step: ir.Value, length: ir.Value) -> Memory:
        members = [self.meminfo, self.address(start), length, self.scope.builder.mul(self.stride, step)]
        return Memory(self.scope, self.kind, make_struct(self.scope, self.kind, members))


def load_data(scope: Scope, kind: Any, value: ir.Value, *indices: ir.Value) -> ir.Value:
    array = scope.context.make_array(kind)(scope.context, scope.builder, value)
    pointer = cgutils.get_item_pointer(scope.context, scope.builder, kind, array, indices)
    return scope.context.unpack_value(scope.builder, kind.dtype, pointer)


def shape_of(scope: Scope, kind: Any, value: ir.Value) -> list[ir.Value]:
    array = scope.context.make_array(kind)(scope.context, scope.builder, value)
    return cgutils.unpack_tuple(scope.builder, array.shape)


def trace(scope: Scope, kind: Any, value: ir.Value) -> Any:
    """The tracing object for a Numba value."""
    if isinstance(kind, Lanes | types.Boolean):
        return Vector(scope.builder, value)
    if isinstance(kind, NUMBERS):
        number = Vector(scope.builder, scope.context.cast(scope.builder, value, kind, types.float64))
        if isinstance(kind, types.Integer):
            number.integer = scope.context.cast(scope.builder, value, kind, types.intp)
        return number
    if isinstance(kind, LaneArray):
        return Memory(scope, kind, value)
    if isinstance(kind, Expression):
        operands = cgutils.unpack_tuple(scope.builder, value, len(kind.operands))
        with origins.emitting_at(scope.builder, origins.location(scope.builder, kind.origin)):
            return kind.function(*(trace(scope, *each) for each in zip(kind.operands, operands)))
    if not isinstance(kind, types.Array):
        return value

    def at(*indices: ir.Value) -> Vector:
        return trace(scope, kind.dtype, load_data(scope, kind, value, *indices))

    shape = shape_of(scope, kind, value)
    if kind.ndim == 2:
        return Matrix(scope, shape[0], shape[1], at)
    return Elements(scope, shape[0], at) if kind.ndim else at()


def array_at(scope: Scope, meminfo: ir.Value | None, data: ir.Value, length: ir.Value) -> ir.Value:
    """A contiguous 1-D NumPy array of floats."""
    array = scope.context.make_array(types.float64[::1])(scope.context, scope.builder)
    scope.context.populate_array(array, data=data, shape=[length], strides=[WORD(8)], itemsize=WORD(8), meminfo=meminfo)
    return array._getvalue()


class _PlainMemory:
    """A new NumPy array of floats, for results that do not depend on the lane."""

    def __init__(self, scope: Scope, length: ir.Value) -> None:
        self._builder = scope.builder
        meminfo, self._data = _allocate(scope, length, 1)
        self.value = array_at(scope, meminfo, self._data, length)

    def store(self, index: ir.Value, value: Vector) -> None:
        self._builder.store(value.numbers(None), self._builder.gep(self._data, [index]))


def _allocate(scope: Scope, length: ir.Value, width: int) -> tuple[ir.Value, ir.Value]:
    builder, runtime = scope.builder, scope.context.nrt
    scope.require(builder.icmp_unsigned("<", length, WORD(2**48)), ValueError, "impossible array size")
    meminfo = runtime.meminfo_alloc_aligned(builder, builder.mul(length, WORD(8 * width)), 64)
    return meminfo, builder.bitcast(runtime.meminfo_data(builder, meminfo), DOUBLE.as_pointer())


def allocate(scope: Scope, kind: Any, length: ir.Value) -> Memory | _PlainMemory:
    if not isinstance(kind, LaneArray):
        return _PlainMemory(scope, length)
    members = [*_allocate(scope, length, kind.width), length, WORD(kind.width)]
    return Memory(scope, kind, make_struct(scope, kind, members))


def joined(scope: Scope, kind: Any, pieces: Sequence[Elements | Vector]) -> ir.Value:
    """A new array of type `kind` that holds the pieces end to end."""
    builder = scope.builder
    offsets = [WORD(0)]
    for piece in pieces:
        offsets.append(builder.add(offsets[-1], piece.length if isinstance(piece, Elements) else WORD(1)))
    memory = allocate(scope, kind, offsets[-1])

    def copy(offset: ir.Value, values: Elements, index: ir.Value) -> None:
        memory.store(builder.add(offset, index), values.at(index))

    for piece, offset in zip(pieces, offsets):
        if isinstance(piece, Elements):
            for_each(piece, width_of([kind]), partial(copy, offset))
        else:
            memory.store(offset, piece)
    return memory.value


def untrace(scope: Scope, kind: Any, traced: Any) -> ir.Value:
    """A new Numba value of type `kind` that holds a tracing object's result."""
    if isinstance(traced, Elements):
        return joined(scope, kind, [traced])
    width = width_of([kind])
    return traced.flags(width) if is_boolean(kind) else traced.numbers(width)


def _cast(context: Any, builder: ir.IRBuilder, source: Any, target: Any, value: ir.Value) -> ir.Value:
    scope = Scope(context, builder)
    return untrace(scope, target, trace(scope, source, value))


# Only scalars: Numba treats a cast's result as borrowed, so a cast that allocated would leak.
for _source in (Lanes, *NUMBERS):
    lower_cast(_source, Lanes)(_cast)
