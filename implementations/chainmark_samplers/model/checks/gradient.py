"""The user's gradient against central differences of the log density."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...compiler.user_code.messages import show
from .. import originals
from ..target import Target

# No one step suits every scale, so agreement at any of them counts.
_STEPS = (1e-5, 1e-7, 1e-3, 1e-9)
_TOLERANCE = 1e-3
_MOST_DIRECTIONS = 32


def _disagreement(
    target: Target,
    density: Callable[[np.ndarray], float],
    x: np.ndarray,
    claimed: np.ndarray,
    group: np.ndarray,
) -> float | None:
    """The slope that differences give along a direction within `group`, if the gradient contradicts it."""
    direction = np.zeros(target.dim)
    room = np.minimum(x - target.low, target.high - x)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(group))
    direction[group] = signs * np.minimum(np.maximum(np.abs(x), 0.1), room)[group]
    expected, contradicted = claimed[group] @ direction[group], None
    for step in _STEPS:
        ahead, behind = density(x + step * direction), density(x - step * direction)
        slope = (ahead - behind) / (2 * step)
        rounding = 1e-15 * max(abs(ahead), abs(behind), 1.0) / step
        error, allowed = abs(slope - expected), _TOLERANCE * np.abs(claimed[group] * direction[group]).sum()
        if not np.isfinite(slope):
            continue
        # A step so small that rounding could explain the whole slope proves nothing.
        if error <= allowed + rounding and (contradicted is None or rounding < 0.1 * abs(contradicted - expected)):
            return None
        if contradicted is None:
            contradicted = slope
    return None if contradicted is None else contradicted / direction[group[0]]


def check_gradient(target: Target, density: Callable[[np.ndarray], float], points: np.ndarray) -> None:
    gradient = originals.gradient(target)
    at_start = gradient(target.init)
    if not np.isfinite(at_start).all():
        raise ValueError(f"gradient is {show(at_start)} at the start, x = {show(target.init)}; it must be finite")
    for x in points:
        claimed = gradient(x)
        for group in np.array_split(np.arange(target.dim), min(target.dim, _MOST_DIRECTIONS)):
            if _disagreement(target, density, x, claimed, group) is None:
                continue
            for i in group:
                if (slope := _disagreement(target, density, x, claimed, np.array([i]))) is not None:
                    raise ValueError(
                        f"gradient does not match log_density at x = {show(x)}: gradient[{i}] is "
                        f"{claimed[i]:.6g}, but differences give {slope:.6g}"
                    )
