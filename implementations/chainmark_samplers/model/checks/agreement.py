"""When a copy of the log density agrees with the original."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ...compiler.user_code.messages import show
from ...errors import Mismatch
from .. import originals
from ..target import Target
from .audit import Check

# An error this small in a log density changes no probability that a run could resolve. Sums of large terms
# that cancel, such as the log factorials of big counts, differ by nearly as much from the order of adding alone.
_HARMLESS, _ROUND_OFF = 1e-4, 1e-11
# So far below the best point there is no mass, and SciPy takes the logarithm of densities that have underflowed.
NO_MASS = 600.0


def are_close(original: float, copy: float, depth: float = 0.0) -> bool:
    """An error matters less at a point that is `depth` below the best."""
    allowed = _HARMLESS * (1 + depth) + _ROUND_OFF * min(abs(original), abs(copy))
    return original == copy or abs(copy - original) <= allowed


def mismatch(role: str, name: str, point: np.ndarray, original: object, copy: object) -> Mismatch:
    return Mismatch(f"at x = {show(point)}, {role} gives {original}, but its {name} copy gives {copy}")


class DensityAgreement:
    def __init__(self, target: Target, name: str) -> None:
        self._target, self._name, self._best = target, name, -np.inf

    def inside(self, points: np.ndarray) -> np.ndarray:
        return points[((points > self._target.low) & (points < self._target.high)).all(axis=1)]

    def check(self, points: np.ndarray, values: np.ndarray) -> Iterator[None]:
        """`values` are the copy's. It yields after each point."""
        density = originals.density(self._target)
        self._best = max(self._best, values[np.isfinite(values)].max(initial=-np.inf))
        for point, value in zip(points, values.tolist()):
            floor = self._best - NO_MASS - 1e-6 * abs(self._best)
            try:
                original = density(point)
            except ValueError:
                # Where the copy finds no mass, the user's code need not expect to be asked.
                if value > floor:
                    raise mismatch("log_density", self._name, point, "an error", value) from None
            else:
                depth = max(0.0, self._best - max(original, value))
                if (original > floor or value > floor) and not are_close(original, value, depth):
                    _refuse_if_unsteady(density, point, original)
                    raise mismatch("log_density", self._name, point, original, value)
            yield


def check_of(
    target: Target,
    name: str,
    copy: Callable[[np.ndarray], float],
    as_given: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Check:
    """For a copy that takes one point at a time. `as_given` rounds points as they are on their way into it."""
    agreement = DensityAgreement(target, name)

    def value_at(point: np.ndarray) -> float:
        try:
            return copy(point.copy())
        except Mismatch:
            raise
        except Exception:  # It counts as a rejection, which the original must bear out.
            return np.nan

    def check(points: np.ndarray) -> Iterator[None]:
        inside = agreement.inside(points)
        return agreement.check(as_given(inside), np.array([value_at(point) for point in inside]))

    return check


def _refuse_if_unsteady(density: Callable[[np.ndarray], float], point: np.ndarray, first: float) -> None:
    if not (are_close(first, again := density(point)) or (np.isnan(first) and np.isnan(again))):
        raise ValueError(
            f"log_density gave {first} and then {again} at x = {show(point)}. It must depend only on x, the data "
            "and constants."
        )
