"""How the data is handed to the user's functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np

Function = Callable[..., Any]


def _accepts(function: Function, count: int) -> bool:
    """So many arguments after `x`."""
    try:
        inspect.signature(function).bind(*range(1 + count))
    except (TypeError, ValueError):
        return False
    return True


def _after_x(function: Function) -> list[inspect.Parameter]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []
    return [each for each in parameters[1:] if each.kind <= each.POSITIONAL_OR_KEYWORD]


def lists_arguments(data: list[Any], log_density: Function) -> bool:
    """emcee's `args` may be a list too, but here a list is usually one array."""
    if not _accepts(log_density, len(data)):
        return False
    # `[y]` would arrive as a matrix of one row, whose length is 1.
    has_arrays = any(hasattr(each, "__array__") and np.ndim(each) for each in data)
    if _accepts(log_density, 1) and (has_arrays or 1 < len(data) <= len(_after_x(log_density))):
        raise ValueError(
            "data is a list, which log_density could take stacked into one array or as separate arguments. "
            "Give tuple(data) for separate arguments, or np.array(data) for one."
        )
    return not _accepts(log_density, 1)


def for_density(data: Any, log_density: Function) -> tuple[Any, ...]:
    return data if isinstance(data, tuple) and _accepts(log_density, len(data)) else (data,)


def for_quantities(data: Any, log_density: Function, quantities: Function) -> tuple[Any, ...]:
    """It may need only some of the data, or none. Then it gets the parts that it names as `log_density` does."""
    parts = dict(zip((each.name for each in _after_x(log_density)), for_density(data, log_density)))
    wanted = _after_x(quantities)
    named = tuple(parts[each.name] for each in takewhile(lambda each: each.name in parts, wanted))
    is_optional = bool(wanted) and _accepts(quantities, 0)
    if not is_optional and isinstance(data, tuple) and _accepts(quantities, len(data)):
        return data
    if (wanted or not _accepts(quantities, 1)) and _accepts(quantities, len(named)):
        return named
    return (data,) if _accepts(quantities, 1) else ()
