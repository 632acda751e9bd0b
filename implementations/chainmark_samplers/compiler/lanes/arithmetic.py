"""Operators and elementwise functions on lanes, for Numba."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types

from ..extension.plans import Operation, Plan, Planned, extends, retained
from ..vectors import maths
from ..vectors.elements import CHEAP, Elements, Scope
from ..vectors.vector import ELEMENTWISE
from .kinds import (
    Expression,
    LaneArray,
    Lanes,
    LaneSequence,
    is_boolean,
    is_scalar,
    is_vector,
    make_struct,
    trace,
    untrace,
    width_of,
)

_LOGICAL = {np.logical_and, np.logical_or, np.logical_not}
_BITWISE = {np.bitwise_and, np.bitwise_or, np.invert}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_PREDICATES = {*_LOGICAL, *_BITWISE, *_COMPARISONS, np.isnan, np.isinf, np.isfinite}
# Of truth values NumPy makes truth values with these, where lanes would make numbers.
_KEEPS_TYPE = {np.where, np.minimum, np.maximum, np.clip, np.absolute}

_OPERATORS: dict[Any, tuple[Any, ...]] = {
    np.add: (operator.add, operator.iadd),
    np.subtract: (operator.sub, operator.isub),
    np.multiply: (operator.mul, operator.imul),
    np.divide: (operator.truediv, operator.itruediv),
    np.power: (operator.pow, operator.ipow),
    np.bitwise_and: (operator.and_, operator.iand),
    np.bitwise_or: (operator.or_, operator.ior),
}
_SYNONYMS: dict[Any, tuple[Any, ...]] = {
    np.negative: (operator.neg,),
    np.positive: (operator.pos,),
    np.invert: (operator.invert,),
    np.absolute: (abs, math.fabs),
    np.less: (operator.lt,),
    np.less_equal: (operator.le,),
    np.greater: (operator.gt,),
    np.greater_equal: (operator.ge,),
    np.equal: (operator.eq,),
    np.not_equal: (operator.ne,),
    np.power: (pow, math.pow),
    **{
        getattr(np, name): (getattr(math, name),)
        for name in (
            "exp",
            "expm1",
            "log",
            "log1p",
            "sqrt",
            "sin",
            "cos",
            "tanh",
            "isnan",
            "isinf",
            "isfinite",
        )
    },
}


def traced_call(function: Callable[..., Any], kinds: Sequence[Any]) -> Callable[..., Any]:
    return lambda scope, *values: function(*(trace(scope, *each) for each in zip(kinds, values)))


def computed(result: Any, function: Callable[..., Any], kinds: Sequence[Any]) -> Planned:
    """Plan `function`, of tracing objects, to run at once."""
    call = traced_call(function, kinds)
    return result, lambda scope, *values: untrace(scope, result, call(scope, *values))


def deferred(function: Callable[..., Any], kinds: Sequence[Any], *, boolean: bool, costly: bool) -> Planned:
    """Plan an array-valued `function` to run when its elements are needed."""
    expression = Expression(function, kinds, boolean=boolean, costly=costly)
    if any(getattr(kind, "writable", False) for kind in kinds):
        # The operand could change before then.
        return computed(LaneArray(expression.width, boolean=boolean), function, kinds)
    return expression, lambda scope, *values: retained(scope, expression, make_struct(scope, expression, values))


def elementwise(function: Callable[..., Any], kinds: Sequence[Any], *, cheap: bool = False) -> Planned:
    """Plan a function of scalars and 1-D arrays, whether on lanes or not."""
    if not all(is_scalar(kind) or is_vector(kind) for kind in kinds):
        return None
    if function in _BITWISE and not all(map(is_boolean, kinds)):
        return None
    width, boolean = width_of(kinds), function in _PREDICATES
    if not any(map(is_vector, kinds)):
        return computed(types.float64 if width is None else Lanes(width, boolean=boolean), function, kinds)
    if width is None:
        return computed(types.float64[::1], function, kinds)
    return deferred(function, kinds, boolean=boolean, costly=not cheap and function not in CHEAP)


def _on_lanes(function: Any) -> Plan:
    arity = getattr(function, "nin", 3)

    def plan(*kinds: Any) -> Planned:
        if width_of(kinds) is None or len(kinds) != arity:
            return None
        if function in (np.add, np.multiply) and all(map(is_boolean, kinds)):
            return elementwise(np.logical_or if function is np.add else np.logical_and, kinds)
        if function in _KEEPS_TYPE and all(map(is_boolean, kinds[function is np.where :])):
            return None
        if function is np.power and isinstance(kinds[1], types.IntegerLiteral):
            exponent = kinds[1].literal_value
            planned = elementwise(maths.whole_power(exponent), kinds[:1], cheap=1 <= exponent <= 4)
            return planned and (planned[0], lambda scope, base, _: planned[1](scope, base))
        return elementwise(function, [types.unliteral(kind) for kind in kinds])

    return plan


def unaliased(scope: Scope, kind: Any, value: Any, use: Callable[[Any], None]) -> None:
    """Call `use` with the traced value, copied first if it could overlap the array being written."""
    traced = trace(scope, kind, value)
    if not getattr(kind, "writable", False):
        use(traced)
        return
    copy = untrace(scope, kind, traced)
    use(trace(scope, kind, copy))
    scope.context.nrt.decref(scope.builder, kind, copy)


def _in_place(function: Any) -> Plan:
    def plan(target: Any, operand: Any) -> Planned:
        if not is_vector(target):
            return _on_lanes(function)(target, operand)
        if not getattr(target, "writable", False) or not (is_scalar(operand) or is_vector(operand)):
            return None

        def emit(scope: Scope, array: Any, value: Any) -> Any:
            memory = trace(scope, target, array)
            unaliased(scope, operand, value, lambda traced: memory.fill(function(memory, traced)))
            return retained(scope, target, array)

        return target, emit

    return plan


for _function in ELEMENTWISE:
    if getattr(np, _function.__name__, None) is _function:
        _spellings = (_function, *_SYNONYMS.get(_function, ()), *_OPERATORS.get(_function, ())[:1])
        extends(*_spellings, literals=_function is np.power)(_on_lanes(_function))
for _function, (_, _augmented) in _OPERATORS.items():
    extends(_augmented)(_in_place(_function))


def _extend_for_scalars(spelling: Any, function: Callable[..., Any], arity: int = 1) -> None:
    @extends(spelling)
    def plan(*kinds: Any) -> Planned:
        applies = len(kinds) == arity and width_of(kinds) is not None and all(map(is_scalar, kinds))
        return elementwise(function, kinds) if applies else None


_extend_for_scalars(float, np.positive)
_extend_for_scalars(operator.not_, np.logical_not)
# Python's min and max keep the first argument when a comparison with NaN fails.
_extend_for_scalars(max, lambda first, second: np.where(second > first, second, first), 2)
_extend_for_scalars(min, lambda first, second: np.where(second < first, second, first), 2)


def stored(kind: Any, *, writable: bool) -> Planned:
    def copy(array: Elements) -> Elements:
        return array

    assert isinstance(kind, LaneSequence)
    return computed(LaneArray(kind.width, boolean=kind.boolean, writable=writable), copy, [kind])


@Operation
def where(condition: Any, chosen: Any, otherwise: Any) -> Planned:
    """`np.where` that gives a scalar for scalars."""
    return elementwise(np.where, [condition, chosen, otherwise])
