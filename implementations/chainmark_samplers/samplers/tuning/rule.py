"""How warm-up steers a sampler's step size and metric. Each sampler fills in what is its own."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..metrics import Metric
from .geometry import MOST_DENSE_DIMENSIONS, Estimate
from .windows import Window


class Rule(ABC):
    #: On a normal, the acceptance rate is 2 Φ(-c × step size ** order), for some c.
    order: int
    #: Whether the kernel heeds a chain's own stride.
    has_strides = True
    #: The fewest steps on each chain, and on all together, that make a window.
    least_steps: int
    least_in_all: int
    #: The independent draws that a window must be worth before its metric is final.
    enough: float
    step_size: float
    goal: float

    def __init__(self, dim: int, *, may_be_dense: bool = True) -> None:
        self.dim, is_dense = dim, may_be_dense and 1 < dim <= MOST_DENSE_DIMENSIONS
        self.metric = Metric.dense(np.eye(dim)) if is_dense else Metric.unit(dim)

    @abstractmethod
    def sampler(self) -> Any:
        """The settings to take the next window with."""

    @abstractmethod
    def worth(self, window: Window) -> float:
        """Roughly how many independent draws it holds."""

    def acceptances(self, window: Window) -> np.ndarray:
        """One rate a chain."""
        return window.moves / window.steps

    def on_own_scale(self, positions: np.ndarray) -> np.ndarray:
        return positions

    def called_for(self, acceptance: Any, steps: int) -> Any:
        """The factor on the step size that should reach the goal, from the acceptance rate of so many steps."""
        bounded = np.clip(acceptance, 1e-6, 1 - (0.3 / steps if self.order == 1 else 1e-4))
        factor = np.minimum((ndtri(self.goal / 2) / ndtri(bounded / 2)) ** (1 / self.order), 4.0)
        # That law says little when nothing is accepted.
        return np.where(acceptance < 1e-4, 0.15, factor)

    def steer(self, window: Window, factor: float) -> float:
        """Multiply the step size, and return as much of the factor as will take effect."""
        self.step_size *= factor
        return factor

    def refine(self, window: Window, gain: float) -> bool:
        """Steer once the metric is final, and say whether that will do."""
        factor = float(self.called_for(self.acceptances(window).mean(), window.steps * len(window.moves)))
        return 0.8 < self.steer(window, factor**gain) < 1.25

    def adopt(self, found: Estimate) -> None:
        """Take a new metric, with the step size that should keep the acceptance rate."""
        self.metric = found.metric
        self.step_size *= float((found.old_variances**self.order).mean()) ** (0.5 / self.order)

    def finish(self, window: Window) -> None:
        """Drop a dense metric whose correlations are too weak to pay for themselves."""
        if self.metric.is_dense:
            values = np.linalg.svd(self.metric.factor / self.metric.scale[:, None], compute_uv=False)
            noise = math.sqrt(self.dim / max(self.worth(window), 4 * self.dim))
            if values[0] < values[-1] * 1.2 * (1 + 2 * noise):
                self.metric = Metric.diagonal(self.metric.scale)
