"""Bounds, as maps from the whole real line: exp for one side, and the logistic function for two."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler.primitives import called, each_of, merged, summed, where

# In multiples of `init`. Measured from a bound that is further away, a coordinate would keep under 8 digits.
_FURTHEST_ORIGIN = 1e7


class Bounds(NamedTuple):
    #: The nearest floats inside each bound. A point rounded onto a bound could have infinite density.
    low: np.ndarray
    high: np.ndarray
    #: The coordinates with one bound, and with two.
    one_sided: np.ndarray
    two_sided: np.ndarray
    #: Those whose bounds are all very far from `init`. They keep their own scale, and have no density beyond.
    walled: np.ndarray
    #: A coordinate is `origin + extent * map(z)`. With two bounds, `end` is the upper one.
    origin: np.ndarray
    extent: np.ndarray
    end: np.ndarray

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray, init: np.ndarray) -> Bounds:
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        with np.errstate(over="ignore"):
            extent = np.where(has_low & has_high, high - low, np.where(has_low, 1.0, -1.0))
            is_near = np.minimum(init - low, high - init) < _FURTHEST_ORIGIN * np.maximum(1.0, np.abs(init))
        is_mapped = is_near & np.isfinite(extent)
        return cls(
            np.nextafter(low, np.inf),
            np.nextafter(high, -np.inf),
            np.flatnonzero((has_low ^ has_high) & is_mapped),
            np.flatnonzero(has_low & has_high & is_mapped),
            np.flatnonzero((has_low | has_high) & ~is_mapped),
            np.where(has_low, low, high),
            extent,
            high,
        )

    @property
    def any(self) -> bool:
        return bool(len(self.one_sided) or len(self.two_sided) or len(self.walled))


def unconstrained(points: np.ndarray, bounds: Bounds) -> np.ndarray:
    """The inverse of `constrain`, for an array with one point in each row."""
    free = points.copy()
    if len(i := bounds.one_sided):
        free[:, i] = np.log((points[:, i] - bounds.origin[i]) / bounds.extent[i])
    if len(i := bounds.two_sided):
        below, above = points[:, i] - bounds.origin[i], bounds.end[i] - points[:, i]
        free[:, i] = np.log(below) - np.log(above)
    return free


def constrained(free: np.ndarray, bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """`constrain`, for an array with one point in each row: the points, and their log Jacobians."""
    points = free.copy()
    by_coordinate = ("low", "high", "origin", "extent", "end")
    columns = bounds._replace(**{name: getattr(bounds, name)[:, None] for name in by_coordinate})
    with np.errstate(over="ignore"):
        return points, constrain(free.T, points.T, columns) + np.zeros(len(free))


def _inside(value: Any, low: Any, high: Any) -> Any:
    return where(value < low, low, where(value > high, high, value))


# Each map gives a coordinate, and its log Jacobian up to a constant. They are plain formulas, so that any array
# library can run them.
@merged
def _one_sided(z: Any, i: Any, bounds: Bounds) -> tuple[Any, Any]:
    return bounds.origin[i] + bounds.extent[i] * np.exp(z), z


@merged
def _two_sided(z: Any, i: Any, bounds: Bounds) -> tuple[Any, Any]:
    size = where(z > 0.0, z, -z)
    tail = np.exp(-size)
    # From the nearer bound, so that a far one costs no digits.
    gap = bounds.extent[i] * (tail / (1.0 + tail))
    return where(z > 0.0, bounds.end[i] - gap, bounds.origin[i] + gap), -(size + 2.0 * np.log1p(tail))


@merged
def _walled(z: Any, i: Any, bounds: Bounds) -> tuple[Any, Any]:
    return z, where((z >= bounds.low[i]) & (z <= bounds.high[i]), 0.0, -np.inf)


def maps(bounds: Bounds) -> list[tuple[np.ndarray, Callable[..., tuple[Any, Any]]]]:
    """For each kind of bound that there is, its coordinates `i` and `map(z[i], i, bounds)`."""
    kinds = (bounds.one_sided, _one_sided), (bounds.two_sided, _two_sided), (bounds.walled, _walled)
    return [kind for kind in kinds if len(kind[0])]


@merged
def _put(mapped: tuple[Any, Any], x: Any, i: Any, bounds: Bounds) -> Any:
    x[i] = _inside(mapped[0], bounds.low[i], bounds.high[i])
    return summed(mapped[1])


@called
def constrain(z: Any, x: Any, bounds: Bounds) -> Any:
    """Overwrite the bounded coordinates of `x`, and return the log Jacobian up to a constant."""
    log_jacobian = 0.0
    for i in each_of(bounds.one_sided):
        log_jacobian += _put(_one_sided(z[i], i, bounds), x, i, bounds)
    for i in each_of(bounds.two_sided):
        log_jacobian += _put(_two_sided(z[i], i, bounds), x, i, bounds)
    for i in each_of(bounds.walled):
        log_jacobian += _put(_walled(z[i], i, bounds), x, i, bounds)
    return log_jacobian


def pull_back(z: Any, gradient: Any, bounds: Bounds) -> None:
    """Turn a gradient in `x` into that of the transformed log density in `z`."""
    for i in each_of(bounds.one_sided):
        gradient[i] = gradient[i] * bounds.extent[i] * np.exp(z[i]) + 1.0
    for i in each_of(bounds.two_sided):
        tail = np.exp(-np.abs(z[i]))
        slope = (1.0 - tail) / (1.0 + tail)
        gradient[i] = gradient[i] * bounds.extent[i] * tail / (1.0 + tail) ** 2 - where(z[i] > 0.0, slope, -slope)
