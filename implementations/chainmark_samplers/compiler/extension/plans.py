"""Teach Numba an operation by emitting its instructions in place.

`numba.extending.overload` compiles a whole function for each operation and type, which costs tens of
milliseconds apiece; a density has dozens of them. A plan costs no compile of its own.

A plan is a function with the operation's signature. Given Numba types, it returns None if it does not
apply, or the result's type and a function `emit(scope, *llvm_values)`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from numba import typeof, types
from numba.core.typing import templates
from numba.extending import lower_builtin, lower_getattr, register_model, typeof_impl

from ..vectors.elements import Scope

Planned = tuple[Any, Callable[..., Any]] | None
Plan = Callable[..., Planned]
_P = TypeVar("_P", bound=Plan)


def _template(key: Any, plan: Plan, *, literals: bool = False, bound: bool = False) -> type:
    parameters = inspect.signature(plan)
    variadic = any(each.kind is each.VAR_POSITIONAL for each in parameters.parameters.values())
    unbound = parameters.replace(parameters=list(parameters.parameters.values())[bound:])
    lowering_key = object()

    def generic(template: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        receiver = (template.this,) if bound else ()
        try:
            given = unbound.bind(*args, **keywords).arguments
        except TypeError:
            return None
        if not variadic:
            args = tuple(
                given[name] if name in given else typeof(each.default) for name, each in unbound.parameters.items()
            )
        planned = plan(*receiver, *args)
        if planned is None:
            return None
        signature = templates.signature(planned[0], *args, recvr=template.this if bound else None)
        return signature if variadic else signature.replace(pysig=unbound)

    @lower_builtin(lowering_key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        planned = plan(*signature.args)
        assert planned is not None
        result = planned[1](Scope(context, builder), *values)
        return context.get_dummy_value() if result is None else result

    members = {
        "key": lowering_key if bound else key,
        "generic": generic,
        "prefer_literal": literals,
        "get_impl_key": lambda *_: lowering_key,
        # Naming the target puts a plan ahead of Numba's own implementations, some of which accept any type.
        "metadata": {"target": "cpu"},
    }
    return type("Planned", (templates.AbstractTemplate,), members)


def extends(*functions: Any, literals: bool = False) -> Callable[[_P], _P]:
    """Add a plan to functions or operators that may already have implementations."""

    def register(plan: _P) -> _P:
        for function in functions:
            templates.infer_global(function, types.Function(_template(function, plan, literals=literals)))
        return plan

    return register


class Operation:
    """A function that exists only in compiled code."""

    def __init__(self, plan: Plan, kind: Callable[[type], Any] = types.Function) -> None:
        self.__name__ = plan.__name__
        self.numba_type = kind(_template(self, plan))

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.__name__} can only be called from compiled code")

    def __repr__(self) -> str:
        return self.__name__


typeof_impl.register(Operation, lambda operation, _: operation.numba_type)


class _BoundPlan(types.BoundFunction):
    def unify(self, _context: Any, other: Any) -> Any:
        """Inference revisits `a.sum` when `a` widens from floats to lanes, and the later answer stands."""
        return other if isinstance(other, _BoundPlan) else self if isinstance(other, types.BoundFunction) else None


register_model(_BoundPlan)(lambda manager, kind: manager[kind.this])


def method(owner: type, name: str, applies: Callable[[Any], bool] = lambda _: True) -> Callable[[_P], _P]:
    """Add a method to a class of Numba types; the plan's first parameter is the receiver."""

    def register(plan: _P) -> _P:
        template = _template(name, plan, bound=True)
        _add_attribute(owner, name, lambda this: _BoundPlan(template, this) if applies(this) else None)
        return plan

    return register


def attribute(owner: type, name: str) -> Callable[[_P], _P]:
    def register(plan: _P) -> _P:
        def planned(this: Any) -> Any:
            return plan(this)

        _add_attribute(owner, name, lambda this: planned(this) and planned(this)[0])
        lower_getattr(owner, name)(
            lambda context, builder, this, value: planned(this)[1](Scope(context, builder), value)
        )
        return plan

    return register


def _add_attribute(owner: type, name: str, resolve: Callable[[Any], Any]) -> None:
    members = {"key": owner, f"resolve_{name}": lambda _, this: resolve(this)}
    templates.infer_getattr(type("PlannedAttribute", (templates.AttributeTemplate,), members))


def retained(scope: Scope, kind: Any, value: Any) -> Any:
    """Operations borrow their arguments but must own what they return."""
    scope.context.nrt.incref(scope.builder, kind, value)
    return value


def unchanged(kind: Any) -> Planned:
    return kind, lambda scope, value, *_: retained(scope, kind, value)
