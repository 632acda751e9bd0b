"""Stand-ins for `scipy.stats` and `scipy.special` in compiled code, on scalars, arrays and lanes alike."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from scipy import special

from ..distributions import formulas
from ..distributions.families import FORMULAS, Formula, arguments_of, method_names
from ..extension.plans import Operation, Plan, Planned, attribute, method, retained
from ..lanes.arithmetic import deferred, elementwise
from ..lanes.kinds import is_scalar, is_vector, width_of
from ..user_code.references import scipy_family
from ..vectors import special as lane_special

# Their sums reduce to a multiply-add or two for each element.
_CHEAP = (formulas.norm, formulas.laplace)
#: `logpdf` where the result is only summed. Costlier formulas are better stored, by a loop that LLVM vectorises.
LAZY_LOGPDF = "logpdf_to_be_summed"


def _any_shape(function: Formula, kinds: Sequence[Any], *, lazy: bool = False) -> Planned:
    if all(is_scalar(kind) or is_vector(kind) for kind in kinds):
        if lazy and function in _CHEAP and any(map(is_vector, kinds)):
            return deferred(function, kinds, boolean=False, costly=False)
        return elementwise(function, kinds, cheap=function in _CHEAP)
    if width_of(kinds) is None and all(is_scalar(kind) or isinstance(kind, types.Array) for kind in kinds):
        return _broadcast(function, tuple(kinds))
    return None


@cache
def _broadcast(function: Formula, kinds: tuple[Any, ...]) -> Planned:
    """Two or more dimensions go through a ufunc, which broadcasts as NumPy does."""
    ufunc = as_ufunc(function, len(kinds))
    call = numba.njit(lambda operands: ufunc(*operands))
    packed = types.Tuple(kinds)
    call.compile((packed,))
    signature = call.nopython_signatures[0]

    def emit(scope: Any, *values: Any) -> Any:
        operands = scope.context.make_tuple(scope.builder, packed, values)
        return scope.context.compile_internal(scope.builder, call.py_func, signature, [operands])

    return signature.return_type, emit


@cache
def as_ufunc(function: Formula, arity: int) -> Any:
    scalar = Operation(lambda *kinds: elementwise(function, kinds))
    # `numba.vectorize` needs a function with a fixed number of parameters.
    kernels = (
        lambda a: scalar(a),
        lambda a, b: scalar(a, b),
        lambda a, b, c: scalar(a, b, c),
        lambda a, b, c, d: scalar(a, b, c, d),
        lambda a, b, c, d, e: scalar(a, b, c, d, e),
    )
    return numba.vectorize([types.float64(*[types.float64] * arity)])(kernels[arity - 1])


def _with_signature(plan: Plan, parameters: Sequence[inspect.Parameter], name: str) -> Plan:
    plan.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    plan.__name__ = name
    return plan


class _FamilyType(types.Function):
    """`stats.norm`: a function that freezes its parameters, with the densities as attributes."""


register_model(_FamilyType)(models.OpaqueModel)


class Family(Operation):
    def __init__(self, formula: Formula) -> None:
        self._frozen = arguments_of(formula, 1)
        parameters = list(inspect.signature(formula).parameters.values())

        def exponential(*operands: Any) -> Any:
            return np.exp(formula(*operands))

        def freeze(*kinds: Any) -> Planned:
            frozen = types.BaseTuple.from_types(kinds, self._frozen)
            return frozen, lambda scope, *values: retained(
                scope, frozen, scope.context.make_tuple(scope.builder, frozen, values)
            )

        super().__init__(_with_signature(freeze, parameters[1:], formula.__name__), _FamilyType)
        self.numba_type.family = self
        for name, function in zip(method_names(formula), (formula, exponential)):
            self._add_density(name, function, parameters)
        if hasattr(self, "logpdf"):
            self._add_density(LAZY_LOGPDF, formula, parameters)

    def _add_density(self, name: str, function: Formula, parameters: list[inspect.Parameter]) -> None:
        def direct(*kinds: Any) -> Planned:
            return _any_shape(function, kinds, lazy=name == LAZY_LOGPDF)

        def of_frozen(frozen: Any, point: Any) -> Planned:
            planned = direct(point, *frozen)
            return planned and (
                planned[0],
                lambda scope, this, x: planned[1](scope, x, *cgutils.unpack_tuple(scope.builder, this, len(frozen))),
            )

        setattr(self, name, Operation(_with_signature(direct, parameters, f"{self.__name__}.{name}")))
        receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        register = method(types.BaseNamedTuple, name, lambda this: this.instance_class is self._frozen)
        register(_with_signature(of_frozen, [receiver, parameters[0]], name))

    def freeze(self, *args: Any, **keywords: Any) -> Any:
        parameters = self._frozen(*args, **keywords)
        return self._frozen(*(np.array(each, float) if np.ndim(each) else float(each) for each in parameters))


def _density_attribute(name: str) -> None:
    @attribute(_FamilyType, name)
    def plan(this: Any) -> Planned:
        operation = getattr(this.family, name, None)
        return operation and (operation.numba_type, lambda scope, _: scope.context.get_dummy_value())


for _name in ("logpdf", "pdf", "logpmf", "pmf", LAZY_LOGPDF):
    _density_attribute(_name)


@cache
def _family(name: str) -> Family:
    return Family(FORMULAS[name])


def _special(function: Any) -> Operation:
    def plan(*kinds: Any) -> Planned:
        return _any_shape(function, kinds) if len(kinds) == function.nin else None

    plan.__name__ = function.__name__
    return Operation(plan)


def _logsumexp(a: Any) -> Any:
    terms = np.asarray(a)
    largest = np.max(terms)
    shift = np.where(np.isfinite(largest), largest, 0.0) + 0.0
    return shift + np.log(np.sum(np.exp(terms - shift)))


_SPECIAL: dict[int, Any] = {id(function): _special(function) for function in lane_special.FUNCTIONS}


def stand_in(value: Any, compile_helper: Callable[[Any], Any]) -> Any:
    if value is special.logsumexp:
        return compile_helper(_logsumexp)
    name = scipy_family(value)
    return _family(name) if name in FORMULAS else _SPECIAL.get(id(value))
