"""Chains that the shared settings do not suit: each gets its own step size, and the hopeless are moved."""

from __future__ import annotations

import numpy as np

from ..protocol import TunableChains
from .windows import Window, median

# A chain has stalled if a window closes less than this share of its gap to the best one.
_STALLED = 0.03
# Stalled windows, less half of those in which it climbed, before a chain is moved.
_PATIENCE = 2


class Laggards:
    def __init__(self, chains: TunableChains, count: int, rng: np.random.Generator) -> None:
        self._chains, self._rng = chains, rng
        self._strides, self._waits = np.ones(count), np.zeros(count)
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

    def rescue(self, window: Window) -> bool:
        """Move the chains that have stalled where the mass is negligible. True if none was even behind."""
        gaps = window.log_densities[:, -1].max() - window.log_densities[:, -1]
        # A lower mode holds as much mass if it is wider. Allow for ten times the width that the chain's own
        # steps suggest, in every dimension.
        is_behind = gaps > 10 + 8 * window.level_spread + window.dim * np.log(np.maximum(10 * self._strides, 1.0))
        if not is_behind.any():
            self._waits[:] = 0
            return True
        # A chain that has not moved may only need the smaller steps that it is about to get.
        delays = 0.2 + (window.moves > 0) * np.where(window.climbs < _STALLED * gaps, 1.0, -0.5)
        self._waits = is_behind * np.maximum(self._waits + delays, 0)
        stranded = np.flatnonzero(self._waits > _PATIENCE)
        if len(stranded) and window.is_level:
            sources = self._rng.choice(np.flatnonzero(~is_behind), len(stranded))
            self._chains.relocate(stranded, sources)
            self._strides[stranded], self._waits[stranded] = self._strides[sources], 0
            self._set_strides(self._strides)
            self.rescued += len(stranded)
        return False
