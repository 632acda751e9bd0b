"""What one block of warm-up steps showed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np


def median(values: np.ndarray) -> float:
    """The upper one, in a tenth of NumPy's time. Calls such as this are most of a quick warm-up."""
    return float(np.sort(values)[len(values) // 2])


@dataclass(frozen=True)
class Window:
    """Its arrays are (chain, draw, ...), on the scale that the kernel works on. The draws may be thinned."""

    steps: int
    positions: np.ndarray
    log_densities: np.ndarray
    #: Accepted steps, one count a chain.
    moves: np.ndarray
    #: If the sampler has them: the gradients, each trajectory's acceptance probability, and whether it diverged.
    gradients: np.ndarray | None = None
    acceptances: np.ndarray | None = None
    diverging: np.ndarray | None = None

    @property
    def dim(self) -> int:
        return self.positions.shape[-1]

    @property
    def level_spread(self) -> float:
        """The standard deviation of a normal's log density, over its own draws."""
        return math.sqrt(self.dim / 2)

    @property
    def divergent_share(self) -> float:
        return 0.0 if self.diverging is None else float(self.diverging.sum() / self.diverging.size)

    def of(self, chains: np.ndarray) -> Window:
        if chains.all():
            return self
        arrays = self.positions, self.log_densities, self.moves, self.gradients, self.acceptances, self.diverging
        return Window(self.steps, *(each if each is None else each[chains] for each in arrays))  # type: ignore[arg-type]

    @cached_property
    def climbs(self) -> np.ndarray:
        """How much each chain's log density rose from the first half to the second."""
        half = max(1, self.log_densities.shape[1] // 2)
        return (self.log_densities[:, -half:] - self.log_densities[:, :half]).sum(axis=1) / half

    @property
    def has_mixed(self) -> bool:
        """Whether every coordinate varies well more within the chains than between them."""
        chains, draws, _ = self.positions.shape
        means = np.full(draws, 1 / draws) @ self.positions
        deviations = self.positions - means[:, None]
        return bool((3 * means.var(axis=0) <= np.einsum("cdi,cdi->i", deviations, deviations) / (chains * draws)).all())

    @property
    def least_turn(self) -> float:
        """The angle by which a move turns the slowest coordinate: its correlation across one is the cosine."""
        jumps = np.diff(self.positions, axis=1)
        variances = self.positions.var(axis=1, ddof=1).sum(axis=0)
        moves = max(int(jumps[..., 0].astype(bool).sum()), 1) / len(jumps)
        with np.errstate(all="ignore"):
            correlation = 1 - np.fmin.reduce(np.einsum("cdi,cdi->i", jumps, jumps) / (2 * moves * variances))
        # The largest of several is too large by chance.
        noise = math.sqrt(2 * math.log(1 + self.dim) / (moves * len(jumps)))
        return math.acos(max(0.0, float(correlation) - noise))

    @cached_property
    def is_level(self) -> bool:
        """Whether the typical chain moves, but neither climbs nor falls."""
        noise = self.level_spread * (0.2 + 2 / math.sqrt(len(self.climbs)))
        return median(self.moves) > 0 and abs(median(self.climbs)) < noise
