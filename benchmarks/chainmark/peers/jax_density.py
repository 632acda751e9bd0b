"""The target's own source as a JAX function: NumPy, SciPy and `math` are rebound to JAX's."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import jax.scipy.stats
import numpy as np
import scipy.special
import scipy.stats

from chainmark_samplers import Target, Unsupported, lending

jax.config.update("jax_enable_x64", True)
# Each thread then runs its own chains, as ours do.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def _folded(family: Any) -> Any:
    def logpdf(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        return jnp.where(x >= loc, family.logpdf(x, loc, scale) + math.log(2), -jnp.inf)

    return SimpleNamespace(logpdf=logpdf)


def _log_normal(x: Any, s: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return jax.scipy.stats.norm.logpdf(jnp.log(x - loc), jnp.log(scale), s) - jnp.log(x - loc)


_NOT_IN_JAX = {
    "halfnorm": _folded(jax.scipy.stats.norm),
    "halfcauchy": _folded(jax.scipy.stats.cauchy),
    "lognorm": SimpleNamespace(logpdf=_log_normal),
}


class _Family:
    """One of JAX's distributions, which can also be frozen as SciPy's can."""

    def __init__(self, functions: Any, *args: Any, **keywords: Any) -> None:
        self._functions, self._args, self._keywords = functions, args, keywords

    def freeze(self, *args: Any, **keywords: Any) -> _Family:
        return _Family(self._functions, *args, **keywords)

    __call__ = freeze

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._functions, name)
        return lambda *args, **keywords: function(*args, *self._args, **keywords, **self._keywords)


def _stand_in(value: Any) -> Any:
    if isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
        functions = _NOT_IN_JAX.get(value.name) or getattr(jax.scipy.stats, value.name, None)
        return functions and _Family(functions)
    if hasattr(value, "py_func"):
        return lending.rebound(value.py_func, _stand_in)
    name = getattr(value, "__name__", "") if callable(value) else ""
    if value is scipy.special.log_expit:
        return jax.nn.log_sigmoid
    for original, replacement in ((np, jnp), (math, jnp), (scipy.special, jax.scipy.special)):
        if getattr(original, name, None) is value:
            return getattr(replacement, name, None)
    return None


def _constrained(target: Target, z: Any) -> tuple[Any, Any]:
    x, log_jacobian = z, 0.0
    for i, bound_map in lending.bound_maps(target, _stand_in):
        image, log_jacobians = bound_map(z[i])
        x, log_jacobian = x.at[i].set(image), log_jacobian + log_jacobians.sum()
    return x, log_jacobian


def _traces(function: Callable[[Any], Any], target: Target) -> bool:
    with suppress(Exception):
        return jax.eval_shape(function, target.init).shape == (target.dim,)
    return False


def jax_density(target: Target, *, given_gradient: bool) -> Callable[[Any], Any]:
    """On the unconstrained scale. JAX differentiates it, unless it is to use the target's own gradient, and can."""
    density, gradient = lending.rebound((target.log_density, target.gradient), _stand_in)
    data = [
        {name: column.to_numpy() for name, column in each.items()} if hasattr(each, "columns") else each
        for each in target.arguments()
    ]

    def on_own_scale(x: Any) -> Any:
        return jnp.reshape(density(x, *data), ())

    inner: Any = on_own_scale
    if given_gradient and gradient is not None and _traces(lambda x: jnp.asarray(gradient(x, *data)), target):
        inner = jax.custom_vjp(on_own_scale)
        inner.defvjp(lambda x: (on_own_scale(x), jnp.asarray(gradient(x, *data))), lambda slope, by: (by * slope,))

    def log_density(z: Any) -> Any:
        x, log_jacobian = _constrained(target, z)
        return inner(x) + log_jacobian

    try:
        value = float(jax.jit(on_own_scale)(target.init))
    except Exception as error:
        raise Unsupported(f"JAX cannot trace log_density: {str(error).splitlines()[0]}") from error
    expected = float(np.asarray(target.log_density(target.init.copy(), *target.arguments())).item())
    if not math.isclose(value, expected, rel_tol=1e-8, abs_tol=1e-8):
        raise Unsupported(f"log_density is {expected!r} at init, but its JAX copy gives {value!r}")
    # Traced once, however many times BlackJAX calls it.
    return jax.jit(log_density)
