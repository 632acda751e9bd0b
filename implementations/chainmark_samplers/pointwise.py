"""Apply one of the user's functions to many points: compiled when that pays and works, else in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .checks.density import forgiving_density
from .distributions.families import stand_ins
from .errors import Unsupported, call_user
from .memo import Memo
from .memory import large_empty
from .rebinding.copies import Rebinder
from .rebinding.references import fingerprint
from .target import Target

_WORTH_COMPILING, _BLOCK = 10_000, 50_000
_LOOPS: Memo[Any] = Memo()


def _evaluate(
    role: str, function: Callable[..., Any], points: np.ndarray, data: tuple[Any, ...], guard: Any = lambda each: each
) -> np.ndarray:
    """One row of results for each row of `points`. `guard` wraps whichever form Python calls."""

    def interpreted(form: Callable[..., Any], rows: np.ndarray) -> np.ndarray:
        guarded = guard(form)
        return np.array([call_user(role, guarded, row, *data) for row in rows], np.float64).reshape(len(rows), -1)

    with np.errstate(all="ignore"):
        probes = slice(None, None, max(1, len(points) // 2))
        expected = interpreted(function, points[probes])
        if len(expected) == len(points):
            return expected
        faster_ways: tuple[Callable[[], np.ndarray], ...] = (
            lambda: _compiled(function, np.ascontiguousarray(points), expected.shape[1], data),
            lambda: interpreted(Rebinder(stand_ins(lambda formula: formula)).copy(function), points),
        )
        for faster in faster_ways:
            # Any failure that matters shows again, with the user's line, when the original runs.
            with suppress(Exception):
                values = faster()
                if np.allclose(values[probes], expected, rtol=1e-9, atol=1e-12, equal_nan=True):
                    return values
        return interpreted(function, points)


def _compiled(function: Callable[..., Any], points: np.ndarray, count: int, data: tuple[Any, ...]) -> np.ndarray:
    if len(points) < _WORTH_COMPILING:
        raise Unsupported("too few points")
    from .compiling.mapping import compile_map
    from .compiling.records import compiled_data

    out = large_empty(len(points) * count).reshape(-1, count)
    arguments = points, out, compiled_data(data)
    loop = _LOOPS.get(fingerprint(function), lambda: compile_map(function, arguments))
    for first in range(0, len(points), _BLOCK):  # In blocks, for Ctrl-C.
        block = slice(first, first + _BLOCK)
        loop(points[block], out[block], arguments[2])
    return out


def reported(target: Target, positions: np.ndarray) -> np.ndarray:
    """The target's quantities at each point along the last axis of `positions`."""
    if target.quantities is None:
        return positions
    points = positions.reshape(-1, target.dim)
    values = _evaluate("quantities", target.quantities, points, target.arguments(target.quantities))
    return values.reshape(*positions.shape[:-1], -1)


def reported_names(target: Target) -> Sequence[str]:
    count = reported(target, target.init[None]).shape[-1]
    if target.names is not None and len(target.names) != count:
        raise ValueError(f"names has {len(target.names)} entries, but quantities returns {count} values")
    return target.names or [f"{'x' if target.quantities is None else 'q'}[{i}]" for i in range(count)]


def log_densities(target: Target, points: np.ndarray) -> np.ndarray:
    """At each row of `points`, and -inf outside the bounds."""
    inside = ((points >= target.low) & (points <= target.high)).all(axis=1)
    values = np.full(len(points), -np.inf)
    if inside.any():
        values[inside] = _evaluate(
            "log_density", target.log_density, points[inside], target.arguments(), forgiving_density
        )[:, 0]
    return values
