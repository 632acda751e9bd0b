"""A target's functions in the forms that an outside sampler needs, so that it works on the very same density."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .compiler import primitives
from .compiler.user_code.copies import Rebinder
from .model import bounds
from .model.checks.agreement import check_of
from .model.density import Density
from .model.target import Target


def rebound(function: Any, stand_in: Callable[[Any], Any]) -> Any:
    """A copy in which each library object that it reaches is `stand_in(object)`, unless that is None."""
    return Rebinder(stand_in).copy(function)


def bound_maps(target: Target, stand_in: Callable[[Any], Any]) -> list[tuple[np.ndarray, Callable[[Any], Any]]]:
    """`target.constrained` in another array library, as `rebound` would have it.

    For each kind of bound: its coordinates, and a function from their values to their images and log Jacobians.
    """
    rebinder = Rebinder(lambda value: stand_in(np.where if value is primitives.where else value))
    return [
        (i, partial(rebinder.copy(each), i=i, bounds=target.transform)) for i, each in bounds.maps(target.transform)
    ]


def compiled(target: Target) -> Any:
    """A Numba function `evaluate(z, out)`, on the scale of `target.unconstrained`.

    It returns the log density, and writes the gradient to `out` unless that is empty. `sample` holds it to the
    original after each run on this target.
    """
    density = Density(target, uses_gradient=True)
    entry = density.compiled_without_bounds()

    def on_users_scale(point: np.ndarray) -> float:
        free = target.unconstrained(point)
        return entry(free, np.empty(0)) - target.log_jacobians(free[None])[0]

    check = check_of(
        target, "compiled", on_users_scale, lambda points: target.constrained(target.unconstrained(points))
    )
    density.lend(check)
    return entry
