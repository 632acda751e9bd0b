"""Decide where an array expression must be written to memory, before Numba infers types.

An expression stays lazy unless it is assigned into, meets another at a join of control flow, is
read many times by a matrix product, or is costly and used twice. This pass knows no types, so it wraps
every such value in an operation that leaves anything but a lane array alone.
"""

from __future__ import annotations

import operator
from collections import Counter
from functools import cache
from typing import Any

from numba import types
from numba.core import ir

from .. import origins
from ..extension.ir_editor import Editor
from ..extension.plans import Operation, Planned, unchanged
from .arithmetic import computed, stored
from .kinds import Expression, LaneArray, LaneSequence, is_data

_COMPUTING = ("binop", "unary", "call")


@cache
def _writable(width: int) -> Operation:
    def writable(kind: Any) -> Planned:
        if isinstance(kind, LaneSequence) and not kind.writable:
            return stored(kind, writable=True)
        if is_data(kind, 1) and isinstance(kind.dtype, types.Float):
            return computed(LaneArray(width, writable=True), lambda array: array, [kind])
        return unchanged(kind)

    return Operation(writable)


@Operation
def _settled(kind: Any) -> Planned:
    return stored(kind, writable=False) if isinstance(kind, Expression) else unchanged(kind)


@Operation
def _shared(kind: Any) -> Planned:
    return stored(kind, writable=False) if getattr(kind, "costly", False) else unchanged(kind)


def _sources(value: Any) -> list[ir.Var]:
    """The variables whose memory `value` may share."""
    if isinstance(value, ir.Var):
        return [value]
    operation = getattr(value, "op", None)
    if operation in ("getitem", "static_getitem", "getattr"):
        return [value.value]
    if operation == "inplace_binop":
        return [value.lhs]
    if operation == "phi":
        return [each for each in value.incoming_values if isinstance(each, ir.Var)]
    return []


def _written(editor: Editor) -> set[str]:
    pending = [each.target for each in editor.statements if isinstance(each, ir.SetItem | ir.StaticSetItem)]
    pending += [value.lhs for value in editor.definitions.values() if getattr(value, "op", None) == "inplace_binop"]
    written: set[str] = set()
    while pending:
        name = pending.pop().name
        if name not in written:
            written.add(name)
            pending += _sources(editor.definitions.get(name))
    return written


def _reused(editor: Editor) -> set[str]:
    uses: Counter[str] = Counter()
    for name, count in editor.uses.items():
        definition = editor.definitions.get(name)
        uses[name] += count
        if isinstance(definition, ir.Var):
            uses[definition.name] += count - 1
    return {name for name, count in uses.items() if count > 1}


def _is_matrix_product(editor: Editor, value: Any) -> bool:
    if getattr(value, "op", None) == "call":
        return editor.callee_name(value) in ("dot", "matmul")
    return getattr(value, "op", None) == "binop" and value.fn is operator.matmul


def _settle_factors(editor: Editor, statement: ir.Assign) -> None:
    """A matrix product reads its vector once for each row; an inner product only once."""
    value = statement.value
    if value.op == "binop":
        pair = [value.lhs, value.rhs]
    elif len(value.args) == 2:
        pair = list(value.args)
    else:
        return
    settled = [editor.call_before(statement, _settled_for, *order) for order in (pair, pair[::-1])]
    if value.op == "binop":
        value.lhs, value.rhs = settled
    else:
        value.args = settled


@Operation
def _settled_for(kind: Any, other: Any) -> Planned:
    planned = stored(kind, writable=False) if isinstance(kind, Expression) and is_data(other, 2) else unchanged(kind)
    return planned and (planned[0], lambda scope, value, _: planned[1](scope, value))


def _written_at(number: int) -> Operation:
    def located(kind: Any) -> Planned:
        if isinstance(kind, Expression) and kind.origin is None:
            kind = Expression(kind.function, kind.operands, boolean=kind.boolean, costly=kind.costly, origin=number)
        return unchanged(kind)

    return Operation(located)


def store_where_needed(editor: Editor, width: int) -> None:
    writable, written, reused = _writable(width), _written(editor), _reused(editor)
    several_returns = sum(isinstance(each, ir.Return) for each in editor.statements) > 1
    for statement in editor.assignments:
        name, value = statement.target.name, statement.value
        operation = getattr(value, "op", None)
        if _is_matrix_product(editor, value):
            _settle_factors(editor, statement)
        if origins.number_of is not None and operation in _COMPUTING:
            editor.wrap_result(statement, _written_at(origins.number_of(editor.function, statement)))
        if operation == "phi":
            editor.wrap_incoming(value, writable)
        elif operation == "cast" and several_returns:
            value.value = editor.call_before(statement, writable, value.value)
        elif operation in _COMPUTING and name in written:
            editor.wrap_result(statement, writable)
        elif operation in _COMPUTING and any(each.name in written for each in value.list_vars()):
            editor.wrap_result(statement, _settled)
        elif operation in _COMPUTING and name in reused:
            editor.wrap_result(statement, _shared)
