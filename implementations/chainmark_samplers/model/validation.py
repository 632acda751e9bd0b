"""Checks of the numbers that users pass."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return operator.index(value)


def floats(name: str, value: Any) -> np.ndarray:
    """A new 1-D array of finite numbers, from a number or a sequence."""
    try:
        array = np.array(value, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or a sequence of numbers, not {value!r}") from None
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a number or a non-empty 1-D sequence, but has shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not {value!r}")
    return array


def positive(name: str, value: Any) -> np.ndarray:
    array = floats(name, value)
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive, not {value!r}")
    return array


def one_each(name: str, values: np.ndarray, dim: int) -> np.ndarray:
    if len(values) not in (1, dim):
        raise ValueError(f"{name} has {len(values)} values, but the target has {dim} dimensions")
    return np.full(dim, values)


def intervals(name: str, pairs: Any, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper limits from one `(low, high)` pair a dimension, where None is an open side."""
    try:
        low, high = np.array(
            [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in pairs],
            np.float64,
        ).T
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one (low, high) pair for each dimension, not {pairs!r}") from None
    if len(low) != dim:
        raise ValueError(f"{name} has {len(low)} pairs, but init has {dim} values")
    if not (low < high).all():
        wrong = int(np.argmin(low < high))
        raise ValueError(f"{name}[{wrong}] is ({low[wrong]}, {high[wrong]}): low must be below high")
    return low.copy(), high.copy()
