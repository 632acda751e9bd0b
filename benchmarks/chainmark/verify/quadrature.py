"""The truth of a one-dimensional target, from its density alone."""

from __future__ import annotations

import time

import numpy as np

import chainmark_samplers as samplers
from chainmark_samplers import Target, Truth

from ..workers.process import beat

_FIRST_POINTS, _MOST_POINTS, _MOST_SECONDS = 4001, 200_000, 30.0
# The grid is logarithmic in the distance from the start, between these multiples of the start's size.
_NEAREST, _FARTHEST, _TOO_FAR = 1e-6, 1e15, 1e12
# A bound is approached on a log scale too. Mass nearer than exp(-this) suggests that it is infinite.
_TOO_CLOSE = 300.0
# Shares of the total mass: misplaced within one cell, misplaced in all, and out where the grid ends.
_CELL_ERROR, _TOTAL_ERROR, _OUTER_MASS = 1e-7, 5e-3, 1e-6


class Untrustworthy(Exception):
    pass


class _Line:
    """The target on the whole real line."""

    def __init__(self, target: Target) -> None:
        self._target, self._size = target, max(1.0, abs(target.init[0]))
        # With an upper bound alone, the target's own scale runs backwards.
        self._sign = np.sign(target.transform.extent[0]) if len(target.transform.one_sided) else 1.0
        self._start = self._sign * target.unconstrained(target.init).item()
        self._is_mapped = bool(len(target.transform.one_sided) or len(target.transform.two_sided))

    def first_grid(self) -> np.ndarray:
        reach = np.arcsinh(_FARTHEST / _NEAREST)
        offsets = _NEAREST * np.sinh(np.linspace(-reach, reach, _FIRST_POINTS))
        if not self._is_mapped:
            return self._start + self._size * offsets
        # Even steps too, which on this scale are the logarithmic ones.
        z = self._start + np.union1d(offsets[np.abs(offsets) < 2 * _TOO_CLOSE], np.linspace(-40, 40, _FIRST_POINTS))
        return z[np.abs(self.points(z)) < _FARTHEST * self._size]

    def points(self, z: np.ndarray) -> np.ndarray:
        return self._target.constrained(self._sign * z[:, None])[:, 0]

    def log_density(self, z: np.ndarray) -> np.ndarray:
        values = []
        for block in np.array_split(self.points(z), -(-len(z) // 1000)):
            beat()
            values.append(samplers.log_densities(self._target, block[:, None]))
        levels = np.concatenate(values) + self._target.log_jacobians(self._sign * z[:, None])
        # As in a sampler, NaN means no mass.
        return np.nan_to_num(levels, nan=-np.inf, neginf=-np.inf, posinf=np.inf)

    def is_outermost(self, z: np.ndarray) -> np.ndarray:
        return (np.abs(self.points(z)) > _TOO_FAR * self._size) | ((np.abs(z) > _TOO_CLOSE) & self._is_mapped)


def _cells(z: np.ndarray, log_density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's share of the mass, and how much a flat density within it would misplace."""
    if not np.isfinite(log_density.max()):
        raise Untrustworthy(f"the largest log density on its grid is {log_density.max()}")
    density, widths = np.exp(log_density - log_density.max()), np.diff(z)
    masses = widths * (density[1:] + density[:-1]) / 2
    return masses / masses.sum(), widths * np.abs(np.diff(density)) / (4 * masses.sum())


def _beside_sharp_peaks(log_density: np.ndarray) -> np.ndarray:
    """A narrow mode between two points shows as a peak in the logarithm, long before it has any mass."""
    middle, left, right = log_density[1:-1], log_density[:-2], log_density[2:]
    drop = middle - np.minimum(left, right)
    could_matter = middle + np.where(np.isfinite(drop), drop, 700.0) > log_density.max() - 12
    peaks = np.pad((middle >= left) & (middle >= right) & (drop > 1) & could_matter, 1)
    return peaks[1:] | peaks[:-1]


def _refined(line: _Line) -> tuple[np.ndarray, np.ndarray]:
    deadline, z = time.monotonic() + _MOST_SECONDS, line.first_grid()
    log_density = line.log_density(z)
    while len(z) < _MOST_POINTS and time.monotonic() < deadline:
        middles = (z[1:] + z[:-1]) / 2
        coarse = (_cells(z, log_density)[1] > _CELL_ERROR) | _beside_sharp_peaks(log_density)
        split = np.flatnonzero(coarse & (z[:-1] < middles) & (middles < z[1:]))
        if not len(split):
            break
        log_density = np.insert(log_density, split + 1, line.log_density(middles[split]))
        z = np.insert(z, split + 1, middles[split])
    return z, log_density


def by_quadrature(target: Target) -> Truth:
    line = _Line(target)
    with np.errstate(all="ignore"):
        try:
            z, log_density = _refined(line)
        except ValueError as error:
            raise Untrustworthy(str(error)) from error
        masses, errors = _cells(z, log_density)
        if masses[line.is_outermost(z[1:]) | line.is_outermost(z[:-1])].sum() > _OUTER_MASS:
            raise Untrustworthy("the density does not fall off, so its integral may be infinite")
    if errors.sum() > _TOTAL_ERROR:
        raise Untrustworthy(f"the density is still rough on a grid of {len(z):,} points")
    cumulative = np.concatenate([[0.0], np.cumsum(masses)])

    def quantile(probabilities: np.ndarray) -> np.ndarray:
        return line.points(np.interp(probabilities, cumulative, z))[:, None]

    return Truth(exact=lambda count, rng: quantile(rng.random(count)), quantile=None if target.quantities else quantile)
