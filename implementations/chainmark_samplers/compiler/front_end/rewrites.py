"""Common NumPy idioms, rewritten in Numba's IR so that they compile, or run faster."""

from __future__ import annotations

from typing import Any

from numba.core import ir

from ..extension.ir_editor import Editor
from .distributions import LAZY_LOGPDF

_TAKES_SEQUENCE = {"array", "asarray", "concatenate", "hstack", "append", "logsumexp"}


def lists_to_tuples(editor: Editor) -> None:
    """A literal list that only feeds an array needs no allocation, and may then mix types."""

    def convert(variable: ir.Var) -> None:
        value: Any = editor.definitions.get(variable.name)
        if editor.uses[variable.name] == 1 and getattr(value, "op", None) in ("build_list", "build_tuple"):
            editor.redefine(variable, ir.Expr.build_tuple(value.items, value.loc))
            for item in value.items:
                convert(item)

    for value in editor.definitions.values():
        if getattr(value, "op", None) == "call" and editor.callee_name(value) in _TAKES_SEQUENCE:
            for argument in value.args:
                convert(argument)


def fuse_summed_densities(editor: Editor) -> None:
    """In `d.logpdf(y).sum()` nothing else can see the array, so it need not be made."""
    for value in editor.definitions.values():
        operation = getattr(value, "op", None)
        if operation == "getattr" and value.attr == "sum":
            summed = value.value
        elif operation == "call" and editor.callee_name(value) == "sum" and len(value.args) == 1 and not value.kws:
            summed = value.args[0]
        else:
            continue
        call: Any = editor.definitions.get(summed.name)
        if editor.uses[summed.name] == 1 and getattr(call, "op", None) == "call":
            density: Any = editor.definitions.get(call.func.name)
            if getattr(density, "op", None) == "getattr" and density.attr == "logpdf":
                density.attr = LAZY_LOGPDF


def give_integers_a_low(editor: Editor) -> None:
    """Numba's `rng.integers` needs both limits."""
    for statement in editor.assignments:
        call = statement.value
        if getattr(call, "op", None) == "call" and len(call.args) == 1 and "high" not in dict(call.kws):
            callee: Any = editor.definitions.get(call.func.name)
            if getattr(callee, "op", None) == "getattr" and callee.attr == "integers":
                call.args = [editor.define_before(statement, ir.Const(0, statement.loc)), *call.args]
