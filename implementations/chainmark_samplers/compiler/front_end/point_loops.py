"""One of the user's functions in a compiled loop over points."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ...errors import Unsupported
from ..assignment import assign
from ..lanes.views import lanes_view
from ..primitives import as_vector, lend
from .entries import Compiler

_WIDTH = 8


def _on_lanes(compiled: Any) -> Callable[..., None]:
    as_lanes = lanes_view(_WIDTH)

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


def _one_by_one(compiled: Any) -> Callable[..., None]:
    def loop(points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]) -> None:
        point = np.empty(points.shape[1])
        for row in range(len(points)):
            assign(point, points[row])
            assign(out[row], as_vector(compiled(point, *data)))

    return loop


def compile_map(function: Callable[..., Any], example: tuple[Any, ...]) -> Any:
    """`loop(points, out, data)`, which fills a row of `out` for each point."""
    with suppress(Unsupported):
        return (lanes := Compiler(_WIDTH)).entry(_on_lanes(lanes.copy(function)), *example, on_lanes=True)
    return (scalars := Compiler()).entry(_one_by_one(scalars.copy(function)), *example)
