"""The log density: its shape, its start, and its values at a few points for copies to be held to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ...compiler.user_code.messages import show
from ..target import Target

# Near enough to stay where the density is finite, and far enough to take other branches.
_PROBE_DISTANCES = (1e-3, 1e-2, 0.1, 0.3, 1.0, 1.0, 2.0)


def check_start(point: np.ndarray, log_density: float) -> None:
    if log_density == np.inf:
        raise ValueError(f"log_density is +inf at x = {show(point)}; it must be finite or -inf everywhere")
    if np.isnan(log_density):
        raise ValueError(f"log_density is nan at the start, x = {show(point)}. Check init and the data.")
    if log_density == -np.inf:
        raise ValueError(
            f"log_density is -inf (zero density) at the start, x = {show(point)}. Choose an init inside the "
            "support; if you multiply densities, add log densities instead, as the product underflows."
        )


def probe_points(target: Target) -> np.ndarray:
    """The start, and points around it within the bounds."""
    start = target.unconstrained(target.init)
    noise = np.random.default_rng(0).standard_normal((len(_PROBE_DISTANCES), target.dim))
    free = start + noise * np.array(_PROBE_DISTANCES)[:, None] * np.clip(np.abs(start), 0.5, None) ** 0.5
    return np.vstack([target.init, target.constrained(free)])


def check_every_coordinate_matters(target: Target, density: Callable[[np.ndarray], float]) -> None:
    """An `init` that is too long gives a coordinate that wanders for ever."""

    def matters(coordinate: int) -> bool:
        for distance in (0.7, -0.7, 1e3, -1e3, 1e9, -1e9):
            point = target.init.copy()
            point[coordinate] += distance
            if target.low[coordinate] < point[coordinate] < target.high[coordinate] and density(point) != at_start:
                return True
        return False

    if target.dim > 1 and not np.isfinite(target.high[-1] - target.low[-1]):
        at_start = density(target.init)
        if not matters(-1) and matters(0):
            raise ValueError(f"init has {target.dim} values, but log_density ignores x[{target.dim - 1}]")


def check_is_logarithm(target: Target, density: Callable[[np.ndarray], float], near_start: np.ndarray) -> None:
    """Far out, a log density falls without end, where a plain density settles at zero."""
    if not (near_start >= 0).all() or near_start.max() == 0:
        return
    for direction, edges in ((-1.0, target.low), (1.0, target.high)):
        if np.isinf(edges).any():
            far = target.init + direction * np.isinf(edges) * 1e7 * np.maximum(1.0, np.abs(target.init))
            with suppress(ValueError):  # The user's code need not expect such a point.
                if 0 <= density(far) < 1e-3 * near_start.max():
                    break
    else:
        return
    raise ValueError(
        "log_density looks like a plain density: it is never negative, and its tails do not fall below 0. "
        "Return its logarithm, or use Target.from_density (--density on the command line)."
    )
