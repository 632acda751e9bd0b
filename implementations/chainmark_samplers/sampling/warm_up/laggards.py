"""Chains that the shared settings do not suit: each gets its own step size, and the hopeless are moved."""

from __future__ import annotations

import math

import numpy as np

from ...protocol import TunableChains
from ...samplers.tuning.windows import Window, median
from .widths import log_volumes

# A chain has stalled if a window closes less than this share of its gap to the best one.
_STALLED = 0.03
# Stalled windows, less half of those in which it climbed, before a chain is moved.
_PATIENCE = 2


class Laggards:
    def __init__(self, chains: TunableChains, count: int, rng: np.random.Generator) -> None:
        self._chains, self._rng = chains, rng
        self._strides, self._waits = np.ones(count), np.zeros(count)
        #: For each chain, the log of how much wider its mode has been found to be than the best chain's.
        self._widths = np.zeros(count)
        self.rescued = 0

    def steer_each(self, factors: np.ndarray) -> float:
        """Multiply each chain's step size by its own factor, less the typical one, which is returned."""
        wanted = self._strides * factors
        typical = median(wanted)
        # What is within noise of the typical chain's step is taken to be the same.
        self._set_strides(np.where(np.abs(np.log(wanted / typical)) < 0.5, 1.0, wanted / typical))
        return typical

    def fall_in(self) -> None:
        if (self._strides != 1).any():
            self._set_strides(np.ones(len(self._strides)))

    def _set_strides(self, strides: np.ndarray) -> None:
        self._strides = strides
        self._chains.set_strides(strides)

    def rescue(self, window: Window, ends: np.ndarray, scale: np.ndarray) -> bool:
        """Move the chains that have stalled where the mass is negligible. True if none was even behind.

        `ends` is where the chains are, and `scale` a typical step, both on the kernel's own scale.
        """
        gaps = window.log_densities[:, -1].max() - window.log_densities[:, -1]
        # A lower mode holds as much mass if it is wider. Allow for ten times the width in every dimension, which
        # also covers the correlations that widths along the axes miss.
        allowed = 10 + 8 * window.level_spread + window.dim * math.log(10)
        is_behind = gaps > allowed + np.maximum(self._widths, window.dim * np.log(self._strides))
        if not is_behind.any():
            self._waits[:] = 0
            return True
        # A chain that has not moved may only need the smaller steps that it is about to get.
        delays = 0.2 + (window.moves > 0) * np.where(window.climbs < _STALLED * gaps, 1.0, -0.5)
        self._waits = is_behind * np.maximum(self._waits + delays, 0)
        stalled = np.flatnonzero(self._waits > _PATIENCE)
        if len(stalled) and window.is_level:
            best, *own = log_volumes(self._chains.levels_at, ends[[gaps.argmin(), *stalled]], scale)
            self._widths[stalled], self._waits[stalled] = np.maximum(np.array(own) - best, 0.0), 0
            stranded = stalled[gaps[stalled] > allowed + self._widths[stalled]]
            self._move(stranded, self._rng.choice(np.flatnonzero(~is_behind), len(stranded)))
        return False

    def _move(self, stranded: np.ndarray, sources: np.ndarray) -> None:
        self._chains.relocate(stranded, sources)
        self._strides[stranded], self._widths[stranded] = self._strides[sources], self._widths[sources]
        self._set_strides(self._strides)
        self.rescued += len(stranded)
