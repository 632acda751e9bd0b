"""An early `return -np.inf`, on lanes.

Lanes cannot part ways. Those that would have returned are marked and go on with the rest, and get the constant at
the end. The branch is really taken only once every lane is marked, so one that depends on data alone is as it was.
"""

from __future__ import annotations

import operator
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import ir

from ..extension.ir_editor import Editor
from ..extension.plans import Operation, Planned, unchanged
from ..vectors.vector import FLAG
from .arithmetic import elementwise, traced_call
from .kinds import Lanes, LaneSequence, is_scalar, width_of
from .streams import Streams

_UNKNOWN = object()


def _constant(value: Any, known: dict[str, Any]) -> Any:
    """Of an assignment that has no effect. Anything else raises `LookupError`."""
    if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
        return value.value
    if isinstance(value, ir.Var):
        return known.get(value.name, _UNKNOWN)
    if value.op == "cast":
        return known[value.value.name]
    if value.op == "getattr":
        return getattr(known[value.value.name], value.attr)
    if value.op == "unary" and value.fn is operator.neg:
        return -known[value.value.name]
    if value.op == "call" and known[value.func.name] is float:
        return float(known[value.args[0].name])
    raise LookupError


def _returned_at_once(blocks: dict[int, ir.Block], label: int) -> float | None:
    """The number, if all that follows `label` is to return one."""
    known: dict[str, Any] = {}
    with suppress(LookupError, AttributeError, TypeError, ValueError):
        for _ in blocks:
            *body, last = blocks[label].body
            for statement in body:
                known[statement.target.name] = _constant(statement.value, known)
            if isinstance(last, ir.Return):
                return number if isinstance(number := known[last.value.name], int | float) else None
            label = last.target
    return None


def _can_change(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_can_change, kind))
    return kind.writable if isinstance(kind, LaneSequence) else isinstance(kind, Streams) or kind.mutable


@Operation
def _has_effects(*arguments: Any) -> Planned:
    """The answer is in the type: None for no. A lane that went on might change such an argument."""
    return (types.boolean, lambda *_: FLAG(1)) if any(map(_can_change, arguments)) else (types.none, lambda *_: None)


def _marking(leaves_if: bool) -> Operation:
    def early_return(gone: Any, condition: Any, has_effects: Any) -> Planned:
        if isinstance(condition, LaneSequence) or (isinstance(condition, Lanes) and has_effects != types.none):
            return None
        truth = condition if isinstance(condition, Lanes) else types.boolean
        width = width_of([gone, truth])
        mark = traced_call(
            lambda old, holds: np.logical_or(old, holds if leaves_if else np.logical_not(holds)), [gone, truth]
        )
        result = types.boolean if width is None else Lanes(width, boolean=True)

        def emit(scope: Any, marks: Any, value: Any, _: Any) -> Any:
            holds = value if truth is condition else scope.context.is_true(scope.builder, condition, value)
            return mark(scope, marks, holds).flags(width)

        return result, emit

    return Operation(early_return)


@Operation
def every_lane(gone: Any) -> Planned:
    if not isinstance(gone, Lanes):
        return unchanged(gone)
    bits = llvm.IntType(gone.width)
    return types.boolean, lambda scope, marks: scope.builder.icmp_signed(
        "==", scope.builder.bitcast(marks, bits), bits(-1)
    )


@Operation
def _unless_gone(gone: Any, constant: Any, value: Any) -> Planned:
    if isinstance(gone, Lanes):
        return elementwise(np.where, [gone, constant, value]) if is_scalar(value) else None
    planned = unchanged(value)
    return planned and (planned[0], lambda scope, _gone, _constant, kept: planned[1](scope, kept))


def mask_early_returns(editor: Editor) -> None:
    """Before SSA form, as the marks are one variable. Of several constants, the least is the one that is masked."""
    blocks = editor.function.blocks
    returned = {label: number for label in blocks if (number := _returned_at_once(blocks, label)) is not None}
    constant = min(returned.values(), default=None)
    exits = {label for label, number in returned.items() if number == constant}
    branches = [each for each in editor.statements if isinstance(each, ir.Branch)]
    guards = [each for each in branches if (each.truebr in exits) != (each.falsebr in exits)]
    tests = {each.cond.name: editor.definitions.get(each.cond.name) for each in guards}
    if not (guards := [each for each in guards if getattr(tests[each.cond.name], "op", None) == "call"]):
        return
    arguments = [each.target for each in editor.assignments if isinstance(each.value, ir.Arg)]
    first = blocks[min(blocks)].body[len(arguments)]
    has_effects = editor.call_before(first, _has_effects, *arguments)
    gone = editor.define_before(first, ir.Const(False, first.loc))
    for guard in guards:
        test = next(each for each in editor.assignments if each.target.name == guard.cond.name)
        marks = editor.call_before(test, _marking(guard.truebr in exits), gone, test.value.args[0], has_effects)
        editor.assign_before(test, gone, marks)
        test.value.args = [editor.call_before(test, every_lane, marks)]
        if guard.falsebr in exits:
            guard.truebr, guard.falsebr = guard.falsebr, guard.truebr
    for label, block in blocks.items():
        if isinstance(block.terminator, ir.Return) and label not in exits:
            cast = next(each for each in editor.assignments if each.target.name == block.terminator.value.name)
            number = editor.define_before(cast, ir.Const(constant, cast.loc))
            cast.value.value = editor.call_before(cast, _unless_gone, gone, number, cast.value.value)
