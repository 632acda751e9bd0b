"""How much room there is around a chain, so that a low mode that is wide is not taken for one of no mass."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

_FALL, _FACTOR, _MOST_ROUNDS, _MOST_AXES = 2.0, 4.0, 24, 32


def log_volumes(levels_at: Callable[[np.ndarray], np.ndarray], points: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """At each point, the sum over the axes of the log distance at which the log density has fallen on both sides.

    Each distance starts at `guess`, and is found to within a factor of four.
    """
    count, dim = points.shape
    axes = np.unique(np.linspace(0, dim - 1, _MOST_AXES).astype(int))
    floors, distances = levels_at(points) - _FALL, np.tile(guess[axes], (count, 1))
    is_open, grows = np.ones(distances.shape, bool), None
    for _ in range(_MOST_ROUNDS):
        rows, columns = np.nonzero(is_open)
        offsets = np.zeros((len(rows), dim))
        offsets[np.arange(len(rows)), axes[columns]] = distances[is_open]
        sides = levels_at(np.vstack([points[rows] + offsets, points[rows] - offsets])).reshape(2, -1)
        is_within = (sides > floors[rows]).any(axis=0)
        grows = is_within.reshape(distances.shape) if grows is None else grows
        is_open[rows, columns] = is_within == grows[rows, columns]
        # One that shrinks ends inside, and one that grows outside, so the first is put back.
        distances[rows, columns] *= np.where(is_within, _FACTOR, np.where(is_open[rows, columns], 1 / _FACTOR, 1.0))
        if not is_open.any():
            break
    return np.log(distances).mean(axis=1) * dim
