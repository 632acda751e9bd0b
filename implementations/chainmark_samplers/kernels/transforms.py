"""Bounds, as maps from the whole real line: exp for one side, and the logistic function for two."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .primitives import called, each_of, summed, where


class Bounds(NamedTuple):
    #: The nearest floats inside each bound. A point rounded onto a bound could have infinite density.
    low: np.ndarray
    high: np.ndarray
    #: The coordinates with one bound, and with two.
    one_sided: np.ndarray
    two_sided: np.ndarray
    #: A coordinate is `origin + extent * map(z)`.
    origin: np.ndarray
    extent: np.ndarray

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray) -> Bounds:
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        return cls(
            np.nextafter(low, np.inf),
            np.nextafter(high, -np.inf),
            np.flatnonzero(has_low ^ has_high),
            np.flatnonzero(has_low & has_high),
            np.where(has_low, low, high),
            np.where(has_low & has_high, high - low, np.where(has_low, 1.0, -1.0)),
        )

    @property
    def any(self) -> bool:
        return bool(len(self.one_sided) or len(self.two_sided))


def unconstrained(points: np.ndarray, bounds: Bounds) -> np.ndarray:
    """The inverse of `constrain`, for an array with one point in each row."""
    free = points.copy()
    for indices, inverse in ((bounds.one_sided, np.log), (bounds.two_sided, _logit)):
        if len(indices):
            free[:, indices] = inverse((points[:, indices] - bounds.origin[indices]) / bounds.extent[indices])
    return free


def constrained(free: np.ndarray, bounds: Bounds) -> np.ndarray:
    """`constrain`, for an array with one point in each row."""
    points = free.copy()
    columns = bounds._replace(**{name: getattr(bounds, name)[:, None] for name in ("low", "high", "origin", "extent")})
    with np.errstate(over="ignore"):
        constrain(free.T, points.T, columns)
    return points


def _logit(share: np.ndarray) -> np.ndarray:
    return np.log(share) - np.log1p(-np.minimum(share, 1 - 2.0**-53))


def _inside(value: Any, low: Any, high: Any) -> Any:
    return where(value < low, low, where(value > high, high, value))


@called
def constrain(z: Any, x: Any, bounds: Bounds) -> Any:
    """Overwrite the bounded coordinates of `x`, and return the log Jacobian up to a constant."""
    log_jacobian = 0.0
    for i in each_of(bounds.one_sided):
        x[i] = _inside(bounds.origin[i] + bounds.extent[i] * np.exp(z[i]), bounds.low[i], bounds.high[i])
        log_jacobian += summed(z[i])
    for i in each_of(bounds.two_sided):
        tail = np.exp(-np.abs(z[i]))
        share = where(z[i] > 0.0, 1.0, tail) / (1.0 + tail)
        x[i] = _inside(bounds.origin[i] + bounds.extent[i] * share, bounds.low[i], bounds.high[i])
        log_jacobian -= summed(np.abs(z[i]) + 2.0 * np.log1p(tail))
    return log_jacobian


def pull_back(z: Any, gradient: Any, bounds: Bounds) -> None:
    """Turn a gradient in `x` into that of the transformed log density in `z`."""
    for i in each_of(bounds.one_sided):
        gradient[i] = gradient[i] * bounds.extent[i] * np.exp(z[i]) + 1.0
    for i in each_of(bounds.two_sided):
        tail = np.exp(-np.abs(z[i]))
        slope = (1.0 - tail) / (1.0 + tail)
        gradient[i] = gradient[i] * bounds.extent[i] * tail / (1.0 + tail) ** 2 - where(z[i] > 0.0, slope, -slope)
