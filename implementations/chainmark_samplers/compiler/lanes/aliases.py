"""Refuse a write on lanes that NumPy would show through another name, and lanes would not.

`laziness` makes an array writable by copying it, before types are known. That is right only if nothing else
shares the array's memory, which the types now tell.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from numba import types
from numba.core import ir

from ..extension.ir_editor import Editor
from ..extension.plans import Operation
from .kinds import LaneSequence, is_scalar

_VIEWS = {"asanyarray", "asarray", "ascontiguousarray", "atleast_1d", "diagonal", "expand_dims", "flip", "ravel"}
_VIEWS |= {"real", "reshape", "squeeze", "swapaxes", "to_numpy", "transpose", "view", "enumerate", "zip"}
_COMPUTING = ("binop", "unary")


class SharedWrite(Exception):
    """Its argument is where."""


@dataclass
class Effects:
    """Of a function, on the arrays that it is given."""

    writes: bool = False
    returns_one: bool = False


def _is_writable(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_is_writable, kind))
    return kind.writable if isinstance(kind, LaneSequence) else kind.mutable


def _holds_arrays(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_holds_arrays, kind))
    return not (is_scalar(kind) or isinstance(kind, types.Callable | types.Module))


class _Aliases:
    def __init__(self, editor: Editor, kinds: Any, known: dict[CodeType, Effects]) -> None:
        self._editor, self._kinds, self._known = editor, kinds, known

    def effects_of(self, call: ir.Expr) -> Effects:
        dispatcher = getattr(self._kinds[call.func.name], "dispatcher", None)
        return self._known.get(dispatcher.py_func.__code__, Effects()) if dispatcher else Effects()

    def _is_inserted(self, value: Any) -> bool:
        """Whether it is a call that `laziness` wrapped round its first argument."""
        callee = self._editor.definitions.get(value.func.name) if getattr(value, "op", None) == "call" else None
        return isinstance(getattr(callee, "value", None), Operation) and value.func.name.startswith("$edit")

    def _shared_with(self, value: Any) -> list[ir.Var]:
        if isinstance(value, ir.Var):
            return [value]
        if not isinstance(value, ir.Expr) or value.op in _COMPUTING:
            return []
        if value.op == "inplace_binop":
            return [value.lhs]
        if value.op in ("getitem", "static_getitem"):
            is_gathered = value.op == "getitem" and isinstance(self._kinds[value.index.name], types.Array)
            return [] if is_gathered else [value.value]
        if value.op != "call":
            return value.list_vars()
        if self._is_inserted(value):
            return value.args[:1]
        name, callee = self._editor.callee_name(value), self._editor.definitions[value.func.name]
        if name is None and getattr(callee, "op", None) == "getattr":
            return [callee.value] if callee.attr in _VIEWS else []
        return self.arrays_given(value) if name in _VIEWS or self.effects_of(value).returns_one else []

    def arrays_given(self, call: ir.Expr) -> list[ir.Var]:
        return [each for each in call.list_vars() if _holds_arrays(self._kinds[each.name])]

    def sharers(self, variable: ir.Var) -> Iterator[tuple[Any, Any]]:
        """The type and the definition of all that may share its memory in NumPy, and that it was made from."""
        pending, seen = [variable.name], set()
        while pending:
            if (name := pending.pop()) not in seen and _holds_arrays(self._kinds[name]):
                seen.add(name)
                value = self._editor.definitions.get(name)
                yield self._kinds[name], value
                pending += [each.name for each in self._shared_with(value)]

    def is_parted(self, kind: Any, value: Any) -> bool:
        """Whether lanes may hold a copy here, where NumPy has the very array that something else has."""
        if isinstance(value, ir.Arg):
            # The caller's lazy expressions would see the write to a plain array.
            return isinstance(kind, types.Array)
        if getattr(value, "op", None) != "call":
            return False
        if not self._is_inserted(value):
            return self.effects_of(value).returns_one
        source = value.args[0]
        if kind == self._kinds[source.name]:
            return False
        # A copy of what was only just computed is as good as the original.
        origins = [each for _, each in self.sharers(source) if not self._is_inserted(each)]
        return len(origins) > 1 or isinstance(origins[0], ir.Arg)


def check_writes(editor: Editor, kinds: Any, known: dict[CodeType, Effects]) -> Effects:
    """`known` has the effects of the functions that this one calls."""
    aliases, effects = _Aliases(editor, kinds, known), Effects()
    for statement in editor.statements:
        value: Any = getattr(statement, "value", None)
        written = [statement.target] if isinstance(statement, ir.SetItem | ir.StaticSetItem) else []
        if getattr(value, "op", None) == "inplace_binop":
            written = [value.lhs]
        elif getattr(value, "op", None) == "call" and aliases.effects_of(value).writes:
            written = [each for each in aliases.arrays_given(value) if _is_writable(kinds[each.name])]
        sharers = [each for variable in written for each in aliases.sharers(variable)]
        if any(aliases.is_parted(*each) for each in sharers):
            raise SharedWrite(statement.loc)
        effects.writes |= any(isinstance(each, ir.Arg) for _, each in sharers)
        if isinstance(statement, ir.Return):
            effects.returns_one |= any(isinstance(each, ir.Arg) for _, each in aliases.sharers(statement.value))
    return effects
