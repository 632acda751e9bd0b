"""The few operations whose best form differs between NumPy and compiled code, as NumPy wants them.

`front_end.primitives` has their compiled counterparts.
"""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

import numpy as np

_EVERYTHING = (slice(None),)
MERGED: set[CodeType] = set()
CALLED: set[CodeType] = set()
_F = TypeVar("_F", bound=Callable[..., Any])


def merged(function: _F) -> _F:
    """Marks a function to be compiled as part of its caller, which is quicker unless it is large and reused."""
    MERGED.add(function.__code__)
    return function


def called(function: _F) -> _F:
    """Marks a function that is large and slow enough to be called, where any other is copied into each caller."""
    CALLED.add(function.__code__)
    return function


def each(array: Any) -> Any:
    """Indices that cover the array: one slice here, and one integer at a time when compiled."""
    return _EVERYTHING


def each_of(indices: Any) -> Any:
    """Likewise for the coordinates in an array of indices."""
    return (indices,) if len(indices) else ()


def summed(terms: Any) -> Any:
    """The sum over what one index from `each` selected."""
    return np.add.reduce(terms)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, bool | np.bool_):
        return chosen if condition else otherwise
    return np.where(condition, chosen, otherwise)


def everywhere(condition: Any) -> Any:
    """On lanes, whether it holds on all of them, so that work which is rarely needed can be branched around."""
    return condition


def fill_normal(rng: Any, out: Any) -> None:
    out[:] = rng.standard_normal(len(out))


def lower_product(lower: Any, vector: Any, rows: Any) -> Any:
    """`(lower @ vector)[rows]`, for a lower triangular matrix and an index from `each`."""
    return lower @ vector


def upper_product(lower: Any, vector: Any, rows: Any) -> Any:
    """Likewise `(lower.T @ vector)[rows]`."""
    return vector @ lower


def part(array: Any, start: int, length: int) -> Any:
    """A slice that is known to fit."""
    return array[start : start + length]


def lend(array: Any) -> Any:
    """One of the chain's arrays, as the user's code may have it: to keep or to overwrite."""
    return array.copy()


def as_scalar(value: Any) -> Any:
    """A density's result, which may be an array of one element."""
    return value if type(value) is np.float64 else np.float64(np.asarray(value).item())


def as_vector(value: Any) -> Any:
    """A gradient or proposal, which may be a list, or a scalar in one dimension."""
    return np.atleast_1d(value)
