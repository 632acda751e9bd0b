"""`try` in scalar code. Compiled arithmetic raises nothing, so `math`'s functions are made to, as Python's do."""

from __future__ import annotations

import dis
import math
from types import CodeType
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from ..extension.ir_editor import Editor
from ..extension.plans import Operation, Planned
from ..lanes.kinds import is_scalar, trace
from ..vectors.elements import Scope


def guarded_lines(code: CodeType) -> set[int]:
    """Those in the body of a `try` or a `with`, in inner functions too."""
    instructions = {each.offset: each for each in dis.get_instructions(code)}
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    spans = [range(each.start, each.end) for each in entries if instructions[each.target].opname == "PUSH_EXC_INFO"]
    places = [each.positions for offset, each in instructions.items() if any(offset in span for span in spans)]
    inner = (guarded_lines(each) for each in code.co_consts if isinstance(each, CodeType))
    return {each.lineno for each in places if each and each.lineno}.union(*inner)


@Operation
def _raise_if_undefined(result: Any, *arguments: Any) -> Planned:
    def emit(scope: Scope, *values: Any) -> None:
        value, *given = (trace(scope, *each) for each in zip((result, *arguments), values))
        is_fine = np.isfinite(value)
        for each in given:
            is_fine = is_fine | np.isnan(each) | (np.isinf(each) & np.isinf(value))
        scope.require(is_fine.value, ValueError, "math domain error")

    return (
        (types.none, emit)
        if isinstance(result, types.Float | types.Boolean) and all(map(is_scalar, arguments))
        else None
    )


def is_from_math(editor: Editor, call: ir.Expr) -> bool:
    return getattr(editor.callee(call), "__module__", None) == math.__name__


def make_math_raise(editor: Editor, lines: set[int]) -> None:
    for statement in editor.assignments:
        call = statement.value
        if statement.loc.line in lines and getattr(call, "op", None) == "call" and is_from_math(editor, call):
            statement.value = editor.define_before(statement, call)
            editor.call_before(statement, _raise_if_undefined, statement.value, *call.args)
