"""Where, and for how long, a copy of the user's function is held to its original after a run.

An original can take a thousand times as long as its copy, so a run that goes nowhere new pays only a share of
its own time, and the points that are likeliest to differ come first.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ...errors import Mismatch

#: Takes points, and raises `Mismatch`. It yields after each call of an original, so that it can be cut short.
Check = Callable[[np.ndarray], Iterator[None]]

_SHARE_OF_A_RUN, _NEW_GROUND_SECONDS, _WORTH_STARTING_SECONDS = 0.02, 0.02, 0.005
_LEAST_POINTS, _FIRST_BATCH, _KEPT_DRAWS, _MOST_COORDINATES = 3, 8, 128, 64
# Searching every draw for its extremes would take as long as lanes take to make them.
_QUICK_VALUES, _THOROUGH_VALUES = 2**11, 2**19
# Of the draws' range. Proposals go this far beyond it, and a copy that wrongly rejects them leaves no draw there.
_REACH = 0.15


def some_rows(draws: np.ndarray, values: int) -> np.ndarray:
    """About so many values of (chain, draw, dim), evenly spread, as (row, dim)."""
    rows = draws.reshape(-1, draws.shape[-1])
    return rows[:: max(1, len(rows) // max(32, values // rows.shape[1])) | 1]


def extreme_indices(rows: np.ndarray) -> np.ndarray:
    """Of the least and the greatest in each column, or of a NaN."""
    columns = np.ascontiguousarray(rows.T)
    return np.column_stack([columns.argmax(axis=1), columns.argmin(axis=1)]).ravel()


class _Box:
    def __init__(self) -> None:
        self._low: float | np.ndarray = np.inf
        self._high: float | np.ndarray = -np.inf

    def holds(self, points: np.ndarray) -> bool:
        return not len(points) or bool(((points >= self._low) & (points <= self._high)).all())

    def stretch_to(self, points: np.ndarray) -> None:
        if len(points):
            self._low, self._high = np.fmin(self._low, points.min(axis=0)), np.fmax(self._high, points.max(axis=0))


class Audit:
    """What is known of one copy, on one set of data."""

    def __init__(self) -> None:
        self._is_admitted = False
        self._fault: str | None = None
        self._kept, self._suspects, self._most_draws = _Box(), _Box(), 0
        self._credit, self._rng = 0.0, np.random.default_rng(0)

    def admit(self, check: Check, points: np.ndarray) -> None:
        """Before its first run, it must agree at these points. Once it has disagreed anywhere, it never runs again."""
        if self._fault is not None:
            raise Mismatch(self._fault)
        if not self._is_admitted:
            with self.noting_faults(), np.errstate(all="ignore"):
                list(check(points))
            self._is_admitted = True

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Mismatch as fault:
            self._fault = str(fault)
            raise

    def review(self, check: Check, draws: np.ndarray, suspects: Callable[[int], np.ndarray], seconds: float) -> None:
        """After a run that took `seconds`. `suspects(values)` gives other points to try, from a search so large."""
        began, count = time.perf_counter(), draws.size // draws.shape[-1]
        self._credit += _SHARE_OF_A_RUN * seconds
        is_new = count > 4 * self._most_draws or not (
            self._kept.holds(some_rows(draws, _QUICK_VALUES)) and self._suspects.holds(suspects(_QUICK_VALUES))
        )
        if not is_new and self._credit < _WORTH_STARTING_SECONDS:
            return
        allowance = max(
            min(self._credit, _NEW_GROUND_SECONDS + _SHARE_OF_A_RUN * seconds), _NEW_GROUND_SECONDS * is_new
        )
        values = _THOROUGH_VALUES if allowance >= _NEW_GROUND_SECONDS else _QUICK_VALUES
        with self.noting_faults(), np.errstate(all="ignore"):
            points = self._in_order_of_suspicion(some_rows(draws, values), suspects(values))
            self._kept.stretch_to(some_rows(draws, _QUICK_VALUES))
            self._suspects.stretch_to(suspects(_QUICK_VALUES))
            for done, _ in enumerate(_in_batches(check, points), 1):
                if done >= _LEAST_POINTS * is_new and time.perf_counter() - began > allowance:
                    break
        self._most_draws = max(self._most_draws, count)
        # What an original too slow for the allowance overspent is owed by later runs.
        self._credit = min(0.0, max(self._credit, allowance) - (time.perf_counter() - began))

    def _in_order_of_suspicion(self, rows: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        kept = rows[self._rng.integers(len(rows), size=min(len(rows), _KEPT_DRAWS))]
        extremes = rows[self._some_extremes(rows)]
        beyond = extremes + 2 * _REACH * (extremes - np.median(kept, axis=0))
        if len(suspects):
            # One far out may be wrong in a way that most are not, and one near the draws matters most.
            suspects = suspects[
                _in_turn(self._rng.permutation(len(suspects))[:_KEPT_DRAWS], self._some_extremes(suspects))
            ]
        for each in (extremes, beyond):
            self._kept.stretch_to(each)
        self._suspects.stretch_to(suspects)
        points = _in_turn(suspects, extremes, kept, beyond)
        return points[np.sort(np.unique(points, axis=0, return_index=True)[1])]

    def _some_extremes(self, rows: np.ndarray) -> np.ndarray:
        return extreme_indices(rows[:, self._rng.permutation(rows.shape[1])[:_MOST_COORDINATES]])


class Audited(NamedTuple):
    """A copy that a run uses."""

    audit: Audit
    check: Check


def _in_turn(*groups: np.ndarray) -> np.ndarray:
    return np.array([each for turn in zip_longest(*groups) for each in turn if each is not None])


def _in_batches(check: Check, points: np.ndarray) -> Iterator[None]:
    """Growing ones, as the copy may be slow too."""
    first = 0
    while first < len(points):
        stop = 2 * first + _FIRST_BATCH
        yield from check(points[first:stop])
        first = stop
