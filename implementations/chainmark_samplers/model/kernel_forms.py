"""The user's functions as a kernel sees them: on the unconstrained scale, with the data applied.

Each takes `point`, a vector in which it leaves `z` on the user's scale, and which the user's function may overwrite.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiler.assignment import assign
from ..compiler.primitives import as_scalar, as_vector, lend, merged, where
from .bounds import Bounds, constrain, pull_back

# As a share of a leapfrog step: the gradient then errs by 1e-4 of its change over one.
_DIFFERENCE_STEP = 1e-4


class Functions(NamedTuple):
    """The user's functions, in an implementation's form. Those that the sampler does not use are None."""

    log_density: Any
    gradient: Any = None
    draw_proposal: Any = None
    proposal_log_density: Any = None


class Context(NamedTuple):
    """What may change without a new compile."""

    dim: int
    data: tuple[Any, ...]
    bounds: Bounds


class Model(NamedTuple):
    locate: Callable[..., Any]
    log_density: Callable[..., Any]
    gradient: Callable[..., None]
    functions: Functions


@merged
def _locate_bounded(z: Any, point: Any, context: Context) -> Any:
    assign(point, z)
    return constrain(z, point, context.bounds)


@merged
def _locate_free(z: Any, point: Any, context: Context) -> Any:
    assign(point, z)
    return 0.0


def build(functions: Functions, *, transformed: bool) -> Model:
    locate = _locate_bounded if transformed else _locate_free
    user_density, user_gradient = functions.log_density, functions.gradient

    def log_density(z: Any, point: Any, context: Context) -> Any:
        log_jacobian = locate(z, point, context)
        return as_scalar(user_density(lend(point), *context.data)) + log_jacobian

    def exact_gradient(z: Any, out: Any, point: Any, context: Context, reach: Any) -> None:
        locate(z, point, context)
        assign(out, as_vector(user_gradient(lend(point), *context.data)))
        if transformed:
            pull_back(z, out, context.bounds)

    def differences(z: Any, out: Any, point: Any, context: Context, reach: Any) -> None:
        """Leapfrog is reversible and keeps volume for any function of position, so the chain stays exact."""
        here = log_density(z, point, context)
        for i in range(len(z)):
            old = z[i]
            least = 1e-11 * abs(old)
            z[i] = old + where(least > _DIFFERENCE_STEP * reach[i], least, _DIFFERENCE_STEP * reach[i])
            out[i] = (log_density(z, point, context) - here) / (z[i] - old)
            z[i] = old

    return Model(locate, log_density, differences if user_gradient is None else exact_gradient, functions)
