"""Small edits to Numba's intermediate representation of a function."""

from __future__ import annotations

from collections import Counter
from types import ModuleType
from typing import Any

from numba.core import ir, ir_utils


class Editor:
    """Its views describe the function as it was given; `commit` applies the insertions."""

    def __init__(self, function: ir.FunctionIR) -> None:
        self.function = function
        self.statements = [statement for block in function.blocks.values() for statement in block.body]
        self.assignments = [each for each in self.statements if isinstance(each, ir.Assign)]
        self.definitions = {each.target.name: each.value for each in self.assignments}
        self.uses = Counter(variable.name for each in self.statements for variable in self._read_by(each))
        self._scope = next(iter(function.blocks.values())).scope
        self._before: dict[int, list[ir.Assign]] = {}

    @staticmethod
    def _read_by(statement: Any) -> list[ir.Var]:
        target = statement.target if isinstance(statement, ir.Assign) else None
        return [variable for variable in statement.list_vars() if variable is not target]

    def origin(self, variable: ir.Var) -> Any:
        """Its definition, behind any renamings."""
        value = self.definitions.get(variable.name)
        return self.origin(value) if isinstance(value, ir.Var) else value

    def callee(self, call: ir.Expr) -> Any:
        """The object that is called, if it is a global or an attribute of one."""

        def constant(variable: ir.Var) -> Any:
            value = self.origin(variable)
            if getattr(value, "op", None) == "getattr":
                return getattr(constant(value.value), value.attr, None)
            return value.value if isinstance(value, ir.Global | ir.FreeVar) else None

        return constant(call.func)

    def callee_name(self, call: ir.Expr) -> str | None:
        """`f` for a call of `f` or `module.f`; None for a method or a local variable."""
        callee: Any = self.definitions.get(call.func.name)
        if isinstance(callee, ir.Global | ir.FreeVar):
            return callee.name
        if getattr(callee, "op", None) != "getattr":
            return None
        owner: Any = self.definitions.get(callee.value.name)
        while getattr(owner, "op", None) == "getattr":
            owner = self.definitions.get(owner.value.name)
        return (
            callee.attr if isinstance(owner, ir.Global | ir.FreeVar) and isinstance(owner.value, ModuleType) else None
        )

    def define_before(self, statement: Any, value: Any) -> ir.Var:
        variable = self._scope.redefine(ir_utils.mk_unique_var("$edit"), statement.loc)
        self.assign_before(statement, variable, value)
        return variable

    def assign_before(self, statement: Any, variable: ir.Var, value: Any) -> None:
        self._before.setdefault(id(statement), []).append(ir.Assign(value, variable, statement.loc))

    def call_before(self, statement: Any, function: Any, *arguments: ir.Var) -> ir.Var:
        callee = self.define_before(statement, ir.Global(function.__name__, function, statement.loc))
        return self.define_before(statement, ir.Expr.call(callee, list(arguments), (), statement.loc))

    def redefine(self, variable: ir.Var, value: ir.Expr) -> None:
        next(each for each in self.assignments if each.target.name == variable.name).value = value

    def wrap_result(self, statement: ir.Assign, function: Any) -> None:
        statement.value = self.call_before(statement, function, self.define_before(statement, statement.value))

    def wrap_incoming(self, phi: ir.Expr, function: Any) -> None:
        for n, (label, variable) in enumerate(zip(phi.incoming_blocks, phi.incoming_values)):
            if isinstance(variable, ir.Var):
                terminator = self.function.blocks[label].terminator
                phi.incoming_values[n] = self.call_before(terminator, function, variable)

    def commit(self) -> None:
        for block in self.function.blocks.values():
            block.body = [each for old in block.body for each in (*self._before.get(id(old), ()), old)]
        self.function._definitions = ir_utils.build_definitions(self.function.blocks)
