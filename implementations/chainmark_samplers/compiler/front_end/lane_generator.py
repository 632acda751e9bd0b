"""One lane's random numbers, for Python, so that a proposal's original can take the step that its copy took."""

from __future__ import annotations

import inspect
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..lanes.streams import DISTRIBUTIONS, STATE_WORDS, STREAM_ROWS
from ..lanes.views import lanes_view, streams_view
from .pipeline import compile_entry

_BASIC = ("random", "standard_normal", "standard_exponential")


@cache
def _tap() -> Any:
    as_lanes, as_streams = lanes_view(1), streams_view(1)

    def tap(memory: np.ndarray, kind: int, out: np.ndarray) -> None:
        rng = as_streams(memory)
        as_lanes(out)[0] = (
            rng.random() if kind == 0 else rng.standard_normal() if kind == 1 else rng.standard_exponential()
        )

    return compile_entry(tap)


class LaneGenerator:
    """It has those of `numpy.random.Generator`'s methods that lanes have."""

    def __init__(self, seed: np.ndarray) -> None:
        self._memory = np.zeros((STREAM_ROWS, 1), np.uint64)
        self._memory[:STATE_WORDS, 0] = seed
        self._stream = SimpleNamespace(**{name: partial(self._next, kind) for kind, name in enumerate(_BASIC)})
        vars(self).update({name: partial(self._draw, draw) for name, draw in DISTRIBUTIONS.items()})

    def _next(self, kind: int) -> float:
        out = np.empty((1, 1))
        _tap()(self._memory, kind, out)
        return out[0, 0]

    def _draw(self, draw: Any, *args: Any, size: Any = None, **keywords: Any) -> Any:
        count = len(inspect.signature(draw).parameters) - 1
        (size,), parameters = args[count:] or (size,), args[:count]
        shape = np.broadcast_shapes(*map(np.shape, (*parameters, *keywords.values())), () if size is None else size)

        def one(_: float, *values: float, **named: float) -> float:
            return draw(self._stream, *values, **named)

        return np.vectorize(one, [float])(np.empty(shape), *parameters, **keywords)[()]
