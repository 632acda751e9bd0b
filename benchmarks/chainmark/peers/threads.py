"""Find how many threads are quickest for a short parallel call, and keep checking.

Every such call waits for its slowest thread. If another program has that thread's core, the wait is a whole time
slice, which can be a hundred times the work.
"""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

_ROUND_CALLS, _ROUND_SECONDS = 32, 0.01
# The most of the time that goes to trying counts that were slower when last tried.
_TRIAL_SHARE = 0.03


class QuickestThreads:
    """Calls `function(points)` in rounds, each on the number of threads that has lately cost least for a point."""

    def __init__(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        most: int,
        set_threads: Callable[[int], None],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._function, self._set_threads, self._clock = function, set_threads, clock
        counts = [most >> halvings for halvings in range(most.bit_length())]
        self._costs, self._next_trials = dict.fromkeys(counts, 0.0), dict.fromkeys(counts, -np.inf)
        self._begin_round(1)

    def take_this_thread(self) -> None:
        """Numba keeps a count for each calling thread, so a new caller must set it."""
        self._set_threads(self._threads)

    def _begin_round(self, threads: int) -> None:
        self._threads, self._calls, self._points, self._seconds = threads, 0, 0, 0.0
        self._set_threads(threads)

    def _end_round(self, now: float) -> None:
        self._costs[self._threads] = self._seconds / self._points
        self._next_trials[self._threads] = now + self._seconds * (len(self._costs) - 1) / _TRIAL_SHARE
        due = (threads for threads, when in self._next_trials.items() if when <= now)
        self._begin_round(next(due, min(self._costs, key=self._costs.__getitem__)))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        began = self._clock()
        values = self._function(points)
        now = self._clock()
        self._calls, self._points, self._seconds = (
            self._calls + 1,
            self._points + len(points),
            self._seconds + now - began,
        )
        if self._calls == _ROUND_CALLS or self._seconds > _ROUND_SECONDS:
            self._end_round(now)
        return values
