"""One of the user's functions in a compiled loop over points."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import typeof

from ..errors import Unsupported
from ..kernels.primitives import as_vector, lend
from ..kernels.state import assign
from ..lanes.crossing import lanes_view
from .copies import user_rebinder
from .pipeline import UserCompiler, compile_entry, compile_lanes_entry, compiling
from .primitives import compile_kernel

_WIDTH = 8


def _on_lanes(function: Callable[..., Any]) -> Callable[..., None]:
    compiled, as_lanes = user_rebinder(UserCompiler(_WIDTH)).copy(function), lanes_view(_WIDTH)

    def loop(points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]) -> None:
        given, results = np.empty((points.shape[1], _WIDTH)), np.empty((out.shape[1], _WIDTH))
        for first in range(0, len(points), _WIDTH):
            for lane in range(_WIDTH):
                row = first + lane if first + lane < len(points) else first
                for i in range(len(given)):
                    given[i, lane] = points[row, i]
            assign(as_lanes(results), as_vector(compiled(lend(as_lanes(given)), *data)))
            for lane in range(_WIDTH if first + _WIDTH < len(points) else len(points) - first):
                for i in range(len(results)):
                    out[first + lane, i] = results[i, lane]

    return loop


def _one_by_one(function: Callable[..., Any]) -> Callable[..., None]:
    compiled = user_rebinder(UserCompiler(None)).copy(function)

    def loop(points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]) -> None:
        point = np.empty(points.shape[1])
        for row in range(len(points)):
            assign(point, points[row])
            assign(out[row], as_vector(compiled(point, *data)))

    return loop


def compile_map(function: Callable[..., Any], example: tuple[Any, ...]) -> Any:
    """`loop(points, out, data)`, which fills a row of `out` for each point."""
    for build, compile_loop in ((_on_lanes, compile_lanes_entry), (_one_by_one, compile_entry)):
        # Numba raises many kinds of error for code that it cannot handle.
        with suppress(Exception), compiling():
            entry = compile_loop(compile_kernel(build(function)).py_func)
            entry.compile(tuple(map(typeof, example)))
            return entry
    raise Unsupported("it does not compile")
