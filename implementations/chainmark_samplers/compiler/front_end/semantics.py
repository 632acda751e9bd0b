"""Where Numba would compute something else than Python, refuse: when compiling, or failing that when running."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.errors import TypingError
from numba.core.typing import signature

from ..extension.ir_editor import Editor
from ..extension.plans import Operation
from ..lanes.kinds import LaneSequence, is_boolean, is_scalar, width_of
from . import integers
from .handlers import is_from_math
from .records import is_record

_DIVIDING = (operator.truediv, operator.floordiv, operator.mod, operator.pow)
_UNPACKING = ("getitem", "static_getitem", "exhaust_iter", "pair_first", "iternext", "getiter")


def refusal(reason: str, location: ir.Loc) -> TypingError:
    return TypingError(reason, loc=location)


def _operator(value: ir.Expr) -> Any:
    return value.immutable_fn if value.op == "inplace_binop" else value.fn if value.op in ("binop", "unary") else None


class TypedFunction:
    """One of the user's functions, once Numba has inferred its types."""

    def __init__(self, state: Any) -> None:
        self.editor, self.kinds, self._calls = Editor(state.func_ir), state.typemap, state.calltypes

    def expressions(self) -> list[tuple[ir.Assign, ir.Expr]]:
        return [(each, each.value) for each in self.editor.assignments if isinstance(each.value, ir.Expr)]

    def _compute_by(self, statement: ir.Assign, compute: Any, left: ir.Var, right: ir.Var) -> None:
        operands = {"lhs": left, "rhs": right, "static_lhs": ir.UNDEFINED, "static_rhs": ir.UNDEFINED}
        statement.value = ir.Expr("binop", statement.loc, fn=integers.checked(compute, statement.loc), **operands)
        self._calls[statement.value] = signature(types.int64, types.int64, types.int64)

    def correct_integer_arithmetic(self) -> None:
        """Python's integers never wrap around, `10 ** -1` is not 0, and NumPy's `True + True` is not 2."""
        for statement, value in self.expressions():
            typed = self._calls.get(value)
            if typed is None or typed.return_type != types.int64 or len(typed.args) != 2:
                continue
            function = self.editor.callee(value) if value.op == "call" else _operator(value)
            if self._adds_truth_values(value) and self._is_numpys(statement.target):
                self._compute_by(statement, integers.either, value.lhs, value.rhs)
            elif function in integers.ARITHMETIC and all(isinstance(each, types.Integer) for each in typed.args):
                operands = value.args if value.op == "call" else (value.lhs, value.rhs)
                self._compute_by(statement, integers.ARITHMETIC[function], *operands)

    def refuse_other_meanings(self, guarded_lines: set[int]) -> None:
        for statement, value in self.expressions():
            # Lanes add truth values as NumPy does.
            allowed = (True,) if width_of([self.kinds[statement.target.name]]) else (True, False)
            if self._adds_truth_values(value) and self._is_numpys(statement.target) not in allowed:
                reason = "True + True is 2 in Python but True in NumPy; write 1.0 * (a) + (b), or (a) | (b)"
            elif value.loc.line in guarded_lines and self._may_raise_in_python_alone(statement, value):
                reason = "inside a try, compiled code would not raise where Python does"
            elif self._asks_for_narrow_type(statement, value):
                reason = "a dtype of under 64 bits rounds and wraps around differently when compiled"
            elif self._uses_record_as_tuple(value):
                kinds = ", ".join(str(self.kinds[each.name]) for each in value.list_vars())
                reason = f"compiled code reads a dict or a DataFrame only by name, as data['y']\n{kinds}"
            else:
                continue
            raise refusal(reason, value.loc)

    def _is_numpys(self, variable: ir.Var) -> bool | None:
        """Whether Python would hold a value of NumPy's here, or one of its own. None if that cannot be told."""
        value = self.editor.origin(variable)
        if isinstance(self.kinds[variable.name], types.Array | LaneSequence):
            return True
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            return isinstance(value.value, np.generic) if np.isscalar(value.value) else None
        operation = getattr(value, "op", None)
        if operation in _UNPACKING:
            return self._is_numpys(value.value) or None
        if operation == "call":
            callee = self.editor.callee(value)
            if callee is not abs:
                is_plain = callee in (bool, float, int, len) or is_from_math(self.editor, value)
                return False if is_plain else self._calls_numpy(value) or None
        elif operation not in ("binop", "inplace_binop", "unary") or value.fn is operator.not_:
            return False if operation == "unary" else None
        operands = {self._is_numpys(each) for each in (value.args if operation == "call" else value.list_vars())}
        return True if True in operands else None if None in operands else False

    def _calls_numpy(self, call: ir.Expr) -> bool:
        """Or a stand-in for SciPy, or a method of an array."""
        kind, callee = self.kinds[call.func.name], self.editor.callee(call)
        if isinstance(kind, types.BoundFunction):
            return isinstance(kind.this, types.Array | LaneSequence) and self.editor.origin(call.func).attr != "item"
        is_stand_in = isinstance(getattr(kind, "typing_key", None), Operation)
        return is_stand_in or isinstance(callee, np.ufunc) or str(getattr(callee, "__module__", "")).startswith("numpy")

    def _may_raise_in_python_alone(self, statement: ir.Assign, value: ir.Expr) -> bool:
        if _operator(value) in _DIVIDING:
            return not self._is_numpys(statement.target)
        if value.op != "call" or self._calls_numpy(value) or is_from_math(self.editor, value):
            return False
        callee = self.editor.callee(value)
        is_numbas = str(getattr(callee, "__module__", "")).startswith("numba.core")
        return not (is_numbas or callee in (abs, bool, float, len, max, min, range, slice, sum))

    def _is_truth_value(self, variable: ir.Var) -> bool:
        """To Numba a sum or a product of two is an integer, but not to NumPy."""
        kind, value = self.kinds[variable.name], self.editor.origin(variable)
        if isinstance(value, ir.Expr) and _operator(value) in (operator.add, operator.mul):
            are_both = self._is_truth_value(value.lhs) and self._is_truth_value(value.rhs)
            return are_both and self._is_numpys(variable) is not False
        return is_scalar(kind) and is_boolean(kind)

    def _adds_truth_values(self, value: ir.Expr) -> bool:
        return _operator(value) is operator.add and all(map(self._is_truth_value, (value.lhs, value.rhs)))

    def _asks_for_narrow_type(self, statement: ir.Assign, value: ir.Expr) -> bool:
        result = self.kinds[statement.target.name]
        if value.op != "call" or getattr(getattr(result, "dtype", result), "bitwidth", 64) >= 64:
            return False
        return any(
            isinstance(self.kinds[each.name], types.DTypeSpec | types.StringLiteral) for each in value.list_vars()
        )

    def _uses_record_as_tuple(self, value: ir.Expr) -> bool:
        """Its length would be that of its fields, and a loop would get their values in place of their names."""
        if value.op in ("getattr", "cast", "phi", "build_tuple"):
            return False
        if value.op == "static_getitem" and isinstance(value.index, str):
            return False
        if value.op == "getitem" and isinstance(self.kinds[value.index.name], types.StringLiteral):
            return False
        if value.op == "call":
            callee = self.kinds[value.func.name]
            if isinstance(callee, types.Dispatcher) or isinstance(getattr(callee, "typing_key", None), Operation):
                return False
            if self.editor.callee_name(value) == "asarray" or isinstance(callee, types.BoundFunction):
                return False
        return any(is_record(self.kinds[each.name]) for each in value.list_vars())
