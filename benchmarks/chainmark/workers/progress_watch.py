"""Signs of progress from a sampler that takes a whole run in one call, and so cannot report its steps.

Such a run may stay silent for a few times as long as shorter runs suggest. Beyond that, its evaluations of
the density count as progress, but only so many of them: a sampler that loops for ever may keep evaluating.
"""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np

from . import process

# Multiples of what shorter runs suggest.
_MOST_TIME, _MOST_EVALUATIONS = 3, 100
_LOOK_MICROSECONDS = 200_000


@cache
def _lookout() -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    """A sampler under `@njit` holds the GIL for its whole run, so whatever watches it must do without."""
    import numba

    new_lock = ctypes.CFUNCTYPE(ctypes.c_size_t)(("PyThread_allocate_lock", ctypes.pythonapi))
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_longlong, ctypes.c_int)
    acquire = signature(("PyThread_acquire_lock_timed", ctypes.pythonapi))

    @numba.njit("(int64[::1], int64[::1], int64[::1])", nogil=True)
    def look(calls: np.ndarray, limit: np.ndarray, pulse: np.ndarray) -> None:
        lock, seen = new_lock(), calls[0]
        limit[0] = 0
        while True:
            acquire(lock, _LOOK_MICROSECONDS, 0)  # Nothing releases it, so this sleeps.
            if seen < calls[0] <= limit[0]:
                pulse[0] += 1
            seen = calls[0]

    return look


def _relay(calls: np.ndarray, pulse: np.ndarray) -> np.ndarray:
    """From now on the pulse follows `calls`, up to the count in the array that this returns."""
    limit = np.full(1, -1, np.int64)
    threading.Thread(target=_lookout(), args=(calls, limit, pulse), daemon=True).start()
    while limit[0] < 0:  # It needs the GIL to get going.
        time.sleep(0.001)
    return limit


class _Run(NamedTuple):
    steps: int
    chains: int
    seconds: float
    evaluations: float


class Watch:
    """For one prepared sampler. `calls` counts its evaluations of the density, if anything does."""

    def __init__(self, calls: np.ndarray | None) -> None:
        self._calls = np.zeros(1, np.int64) if calls is None else calls
        pulse = process.pulse_file()
        is_relayed = calls is not None and pulse is not None
        self._limit = _relay(self._calls, np.memmap(str(pulse), np.int64)) if is_relayed else np.zeros(1, np.int64)
        # Until there is a run to go by: the trial that came with preparing it.
        self._shortest = self._longest = _Run(0, 1, 0.0, float(self._calls[0]))

    def _expected(self, chains: int, steps: int, measure: Callable[[_Run], float]) -> float:
        """On the line through the shortest run so far and the longest, which keeps set-up from being scaled."""
        shortest, longest = self._shortest, self._longest
        low, high = (measure(run) * max(1, chains / run.chains) for run in (shortest, longest))
        slope = max(high - low, 0) / (longest.steps - shortest.steps) if longest.steps > shortest.steps else 0.0
        return max(high + slope * (steps - longest.steps), min(low, high))

    @contextmanager
    def over(self, chains: int, steps: int) -> Iterator[None]:
        evaluations = max(self._expected(chains, steps, lambda run: run.evaluations), chains * steps)
        before = int(self._calls[0])
        self._limit[0] = min(before + int(_MOST_EVALUATIONS * evaluations), 2**62)
        with process.silence(_MOST_TIME * self._expected(chains, steps, lambda run: run.seconds)):
            began = time.perf_counter()
            try:
                yield
            finally:
                self._limit[0] = 0
            run = _Run(steps, chains, time.perf_counter() - began, float(self._calls[0] - before))
        if steps <= self._shortest.steps or not self._shortest.steps:
            self._shortest = run
        if steps >= self._longest.steps:
            self._longest = run
