"""Where the chains begin."""

from __future__ import annotations

import numpy as np

from ...model.target import Target
from ...protocol import Tunable

# As Stan spreads its starts, on the log or logit scale where there are bounds.
_RADIUS = 2.0
_MOST_FALL, _SHRINK, _TRIES = 1e3, 0.2, 12


def spread_starts(prepared: Tunable, target: Target, chains: int, rng: np.random.Generator) -> np.ndarray:
    """Around `init`, so that chains can find different modes. A point that is far worse is drawn back."""
    centre = target.unconstrained(target.init)
    # In opposite pairs, so that even a few chains lie on both sides of any plane through `init`.
    half = rng.uniform(-_RADIUS, _RADIUS, (-(-chains // 2), target.dim))
    offsets = np.vstack([np.zeros(target.dim), half, -half[: chains // 2]])
    for _ in range(_TRIES):
        points = target.constrained(centre + offsets)
        levels = prepared.log_densities(points)
        is_bad = ~(levels > levels[0] - _MOST_FALL - abs(levels[0] - np.nanmax(levels)))
        if not is_bad.any():
            break
        offsets[is_bad] *= _SHRINK
    points[is_bad] = target.init
    # An `init` that beats them all may be in a narrow mode that none of them would find again.
    if (levels[1:] < levels[0]).all():
        points[1 + levels[1:].argmax()] = target.init
    return points[1:]
