"""A target's functions in the forms that an outside sampler needs, so that it works on the very same density."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from .checks.agreement import check_of
from .checks.audit import Audited
from .checks.examination import examine, target_key
from .errors import Unsupported
from .kernels import model, primitives, state, transforms
from .rebinding.copies import Rebinder
from .samplers import Metropolis
from .target import Target

# With no metric to go by, differences take a step that suits a standard deviation of this or more.
_REACH = 1e-3
_LENT: dict[Hashable, Audited] = {}


def rebound(function: Any, stand_in: Callable[[Any], Any]) -> Any:
    """A copy in which each library object that it reaches is `stand_in(object)`, unless that is None."""
    return Rebinder(stand_in).copy(function)


def bound_maps(target: Target, stand_in: Callable[[Any], Any]) -> list[tuple[np.ndarray, Callable[[Any], Any]]]:
    """`target.constrained` in another array library, as `rebound` would have it.

    For each kind of bound: its coordinates, and a function from their values to their images and log Jacobians.
    """
    rebinder = Rebinder(lambda value: stand_in(np.where if value is primitives.where else value))
    return [
        (i, partial(rebinder.copy(each), i=i, bounds=target.transform)) for i, each in transforms.maps(target.transform)
    ]


def compiled(target: Target) -> Any:
    """A Numba function `evaluate(z, out)`, on the scale of `target.unconstrained`.

    It returns the log density, and writes the gradient to `out` unless that is empty. `sample` holds it to the
    original after each run on this target.
    """
    from .compiling.copies import user_rebinder
    from .compiling.pipeline import UserCompiler, compile_entry, compiling
    from .compiling.primitives import compile_kernel
    from .compiling.records import compiled_data

    compiler, size, reach = UserCompiler(None), state.state_size(target.dim), np.full(target.dim, _REACH)
    functions = user_rebinder(compiler).copy(model.Functions(target.log_density, target.gradient))
    _, log_density, gradient, _ = model.build(functions, transformed=target.transform.any)
    context, unpack = model.Context(target.dim, compiled_data(target.arguments()), target.transform), state.unpack

    def evaluate(z: np.ndarray, out: np.ndarray) -> Any:
        numbers = np.empty(size)
        chain = unpack(numbers, len(z))
        if len(out):
            gradient(z, out, chain, context, reach)
        # Stored, because the chain's views do not keep their array alive.
        numbers[0] = log_density(z, chain, context)
        return numbers[0]

    entry = compile_entry(compile_kernel(evaluate).py_func)
    try:
        with compiling():
            entry.compile("(float64[::1], float64[::1])")
    except Exception as error:
        raise Unsupported(f"Numba cannot compile {compiler.failures[0] if compiler.failures else error}") from error

    def on_users_scale(point: np.ndarray) -> float:
        free = target.unconstrained(point)
        return entry(free, np.empty(0)) - target.log_jacobians(free[None])[0]

    check = check_of(
        target, "compiled", on_users_scale, lambda points: target.constrained(target.unconstrained(points))
    )
    _LENT[target_key(target)] = Audited(examine(target, Metropolis()).audit_of("lent", check), check)
    return entry


def audited(target: Target) -> Audited | None:
    """The compiled density, if it has been lent."""
    return _LENT.get(target_key(target)) if _LENT else None
