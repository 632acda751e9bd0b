"""What differs between the samplers: how a step size is steered, and which settings it makes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.special import ndtri

from ..metrics import Metric
from ..proposals import LogNormalProposal
from ..samplers import HMC, Metropolis, Sampler
from ..target import Target
from .geometry import MOST_DENSE_DIMENSIONS, Estimate
from .windows import Window

_MOST_LEAPFROGS, _MOST_CLIMBING_LEAPFROGS, _JITTER = 256, 4, 0.3
# Any longer, and the coordinates that are normal would swing from one side to the other.
_MOST_STRETCH = 1.5
# An energy error of 5 is all but impossible on a normal. Where it is not rare, divergences will follow.
_SEVERE_ACCEPTANCE, _MOST_SEVERE_SHARE = math.exp(-5), 0.004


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
    def sampler(self) -> Sampler: ...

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


class _RandomWalk(Rule):
    order = 1

    def __init__(self, dim: int, *, may_be_dense: bool = True) -> None:
        super().__init__(dim, may_be_dense=may_be_dense)
        # The best rate falls from 0.44 in one dimension to 0.234 (Gelman, Roberts and Gilks 1996).
        self.step_size, self.goal = dim**-0.5, 0.234 + 0.206 / dim
        self.least_steps, self.least_in_all = 10 + 5 * dim, 50 + 30 * dim
        self.enough = 100 + 20 * dim if self.metric.is_dense else 100

    def sampler(self) -> Sampler:
        return Metropolis(self.step_size, metric=self.metric)

    def worth(self, window: Window) -> float:
        # However short, a path of a few moves shows a couple of directions.
        return float(np.minimum(window.moves, 2).sum() + window.moves.sum() / self.dim)


class _DefaultProposal(_RandomWalk):
    """Metropolis-Hastings' default proposal has one scale a dimension."""

    has_strides = False

    def __init__(self, dim: int, sampler: Any) -> None:
        super().__init__(dim, may_be_dense=False)
        self._sampler = sampler

    def sampler(self) -> Sampler:
        return replace(self._sampler, proposal=type(self._sampler.proposal)(self.step_size * self.metric.scale))

    def on_own_scale(self, positions: np.ndarray) -> np.ndarray:
        return np.log(positions) if isinstance(self._sampler.proposal, LogNormalProposal) else positions


class _Hamiltonian(Rule):
    order, least_steps, least_in_all = 2, 4, 12

    def __init__(self, dim: int, sampler: HMC) -> None:
        super().__init__(dim)
        self.goal, self.step_size = sampler.target_accept, 0.05 * dim**-0.25
        self.enough = 400 + 10 * dim if self.metric.is_dense else 400
        self._length, self._room, self._safe_step_size = math.inf, 1.0, math.inf
        self._quarter_period = math.inf
        self._most_steps, self._latest = 1, HMC(self.step_size, 1)

    def sampler(self) -> Sampler:
        length, step_size = self._length * self._room, min(self.step_size, self._safe_step_size)
        # A trajectory that is a little short costs less than another step would.
        steps = max(1, math.ceil(min(length / step_size - 0.15, self._most_steps)))
        step_size = min(step_size, length / steps)
        self._latest = HMC(step_size, steps, metric=self.metric, jitter=_JITTER, target_accept=self.goal)
        return self._latest

    def worth(self, window: Window) -> float:
        return float(window.moves.sum() * window.positions.shape[1] / window.steps)

    def acceptances(self, window: Window) -> np.ndarray:
        assert window.acceptances is not None
        assert window.diverging is not None
        # No step size keeps a trajectory from a wall, so divergences count only when they are nearly all.
        draws = window.diverging.shape[1]
        return window.acceptances.sum(axis=1) / np.maximum(draws - window.diverging.sum(axis=1), draws / 4)

    def steer(self, window: Window, factor: float) -> float:
        used, steps = cast(tuple[float, int], (self._latest.step_size, self._latest.steps))
        self.step_size = used * factor
        self._most_steps = min(2 * steps, _MOST_LEAPFROGS) if window.is_level else _MOST_CLIMBING_LEAPFROGS
        self._most_steps = max(self._most_steps, _MOST_CLIMBING_LEAPFROGS)
        # Where trajectories are accurate but many end beyond a wall, they are too long.
        meets_walls = window.is_level and factor > 0.9 and window.divergent_share > 0.3
        self._room = max(0.7 * self._room, 0.02) if meets_walls else min(1.1 * self._room, 1.0)
        return min(factor, max(1.0, self._length * self._room / (steps * used)))

    def refine(self, window: Window, gain: float) -> bool:
        assert window.acceptances is not None
        is_steady, severe = super().refine(window, gain), float((window.acceptances < _SEVERE_ACCEPTANCE).mean())
        if severe > _MOST_SEVERE_SHARE:
            self._safe_step_size = cast(float, self._latest.step_size) * (0.7 if severe > 0.02 else 0.85)
        # Away from a normal, a quarter of a period may leave a coordinate near where it was.
        travelled = cast(float, self._latest.step_size) * cast(int, self._latest.steps)
        wanted = travelled * math.pi / 2 / max(window.least_turn, 0.1)
        if wanted > 1.1 * travelled:
            self._length = max(self._length, min(wanted, _MOST_STRETCH * self._quarter_period))
        return is_steady and severe <= _MOST_SEVERE_SHARE

    def adopt(self, found: Estimate) -> None:
        super().adopt(found)
        # A quarter of a period of the widest direction takes a normal to an independent draw.
        self._length = self._quarter_period = math.pi / 2 * max(1.0, found.widest)


def rule_for(sampler: Sampler, target: Target) -> Rule:
    if isinstance(sampler, HMC):
        return _Hamiltonian(target.dim, sampler)
    if isinstance(sampler, Metropolis):
        return _RandomWalk(target.dim)
    return _DefaultProposal(target.dim, sampler.resolved(target))
