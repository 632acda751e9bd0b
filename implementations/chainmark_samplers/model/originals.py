"""The user's functions as they were written, called so that an error names the user's line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..compiler.user_code.messages import call_user
from .target import Target


class Proposal(Protocol):
    """Acts on the user's scale.

    It may also have `support`: the `(low, high)` that it can reach, or one such pair a dimension.
    """

    def draw(self, x: np.ndarray, rng: np.random.Generator, /) -> Any:
        """A new point, given the current one."""

    def log_density(self, new: np.ndarray, old: np.ndarray, /) -> Any:
        """The log density of proposing `new` from `old`, up to a constant."""


def _forgiving(function: Callable[..., Any], undefined: Callable[[Any], Any]) -> Callable[..., Any]:
    """Where Python's arithmetic raises, give the NaN that compiled code would."""

    def call(x: Any, *others: Any) -> Any:
        try:
            return function(x, *others)
        except (OverflowError, ZeroDivisionError):
            return undefined(x)
        except ValueError as error:
            if not str(error).startswith(("math domain error", "expected a")):
                raise
            return undefined(x)

    return call


def forgiving_density(function: Callable[..., Any]) -> Callable[..., Any]:
    return _forgiving(function, lambda _: np.nan)


def forgiving_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    return _forgiving(function, lambda x: np.full(len(x), np.nan))


def one_number(role: str, value: Any) -> float:
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{role} must return a real number, but returned {value!r}")
    if array.size != 1:
        raise ValueError(f"{role} must return one number, but returned shape {array.shape}. Is a .sum() missing?")
    return float(array.item())


def one_for_each(role: str, value: Any, dim: int) -> np.ndarray:
    try:
        array = np.array(value, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{role} must return {dim} numbers, but returned {value!r}") from None
    if array.shape != (dim,):
        raise ValueError(f"{role} must return shape ({dim},), as x has, but returned shape {array.shape}")
    return array


def density(target: Target) -> Callable[[np.ndarray], float]:
    function, arguments = forgiving_density(target.log_density), target.arguments()
    return lambda x: one_number("log_density", call_user("log_density", function, x, *arguments))


def gradient(target: Target) -> Callable[[np.ndarray], np.ndarray]:
    assert target.gradient is not None
    function, arguments = forgiving_gradient(target.gradient), target.arguments()
    return lambda x: one_for_each("gradient", call_user("gradient", function, x, *arguments), target.dim)


def draw(proposal: Proposal, x: np.ndarray, rng: Any) -> np.ndarray:
    return one_for_each("the proposal's draw", call_user("the proposal's draw", proposal.draw, x, rng), len(x))


def proposal_log_density(proposal: Proposal, new: np.ndarray, old: np.ndarray) -> float:
    role = "the proposal's log_density"
    return one_number(role, call_user(role, forgiving_density(proposal.log_density), new, old.copy()))
