"""The schedule: short windows while the chains climb, longer ones for the metric, then the step size alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...protocol import Trace, TunableChains
from ...samplers.contract import Sampler
from ...samplers.tuning import geometry
from ...samplers.tuning.rule import Rule
from ...samplers.tuning.windows import Window
from .laggards import Laggards

# A window is thinned to about this many draws in all, or to 40 for each dimension of a dense metric.
_MOST_DRAWS = 4096
_CLOSING_WINDOWS, _CLOSING_DRAWS = 4, 1024
# Of each window, for plots.
_KEPT_CHAINS, _KEPT_POINTS = 4, 32
# After so many windows, even those of a climb begin to grow.
_SHORT_WINDOWS = 12
# The factor by which the metric still changes, beyond noise, when windows may grow and when it is final.
_STEADY, _FINAL = 3.0, 1.5

Advance = Callable[[int, Sampler, Trace | None], None]


@dataclass(frozen=True)
class Tuning:
    """What warm-up did."""

    steps: int
    #: How many times a chain was moved from a place of negligible mass.
    rescued: int = 0
    #: False if it ended while the chains were still climbing, or the metric was still changing.
    settled: bool = True
    #: If it tuned: some of the first four chains' points, as (chain, point, dim), and the step that gave each.
    positions: np.ndarray | None = field(default=None, repr=False, compare=False)
    taken_at: np.ndarray | None = field(default=None, repr=False, compare=False)


class WarmUp:
    def __init__(self, rule: Rule, chains: TunableChains, advance: Advance, rng: np.random.Generator) -> None:
        self._rule, self._chains, self._advance = rule, chains, advance
        self._accepted = np.array(chains.totals["accepted"])
        self._count, self._taken = len(self._accepted), 0
        self._laggards = Laggards(chains, self._count, rng)
        self._path: list[tuple[np.ndarray, np.ndarray]] = []
        #: Whether the chains are together, have stopped climbing, and have about the right step size.
        self._is_calm = False

    def run(self, budget: int, *, may_stop_early: bool) -> tuple[Sampler, Tuning]:
        shortest = max(self._rule.least_steps, -(-self._rule.least_in_all // self._count))
        closing = max(shortest, min(64, _CLOSING_DRAWS // self._count)) if may_stop_early else budget
        closing = min(closing, budget // (5 * _CLOSING_WINDOWS))
        first = max(4, min(shortest, budget // 40))
        settled = self._find_metric(first, budget - _CLOSING_WINDOWS * closing, may_stop_early=may_stop_early)
        self._laggards.fall_in()
        for number in range(_CLOSING_WINDOWS if closing else 0):
            if self._rule.refine(self._observe(closing), 0.8 / math.sqrt(1 + number)) and may_stop_early:
                break
        taken_at, positions = (np.concatenate(each, axis) for axis, each in enumerate(zip(*self._path)))
        return self._rule.sampler(), Tuning(self._taken, self._laggards.rescued, settled, positions, taken_at)

    def _find_metric(self, steps: int, budget: int, *, may_stop_early: bool) -> bool:
        rule, windows = self._rule, 0
        while True:
            # A last window that was cut short would throw away the better metric of the one before.
            left = budget - self._taken
            window = self._observe(left if left < 2 * steps else steps)
            change, worth, windows = self._learn(window), max(rule.worth(window), 1.0), windows + 1
            is_steady = self._is_calm and change < _STEADY
            # Chains in different modes never mix, and an awkward shape never stops changing the metric.
            is_final = is_steady and (worth > 8 * rule.enough or (change < _FINAL and window.has_mixed))
            if self._taken == budget or (may_stop_early and is_final and worth >= rule.enough):
                rule.finish(window)
                return is_steady
            if is_steady:
                steps = int(steps * (min(4, max(2, 1.2 * rule.enough / worth)) if is_final else 1.5))
            elif windows > _SHORT_WINDOWS:
                steps += -(-steps // 10)

    def _observe(self, steps: int) -> Window:
        sampler, dim = self._rule.sampler(), self._rule.dim
        carried, most = sampler.layout.carried, max(_MOST_DRAWS, 40 * dim * self._rule.metric.is_dense)
        thin = -(-steps // max(16, most // self._count))
        trace = Trace.empty(self._count, steps // thin, dim * (1 + len(carried)), len(sampler.statistics), thin)
        trace.internal = True
        self._advance(steps, sampler, trace)
        every = max(1, trace.draws.shape[1] // _KEPT_POINTS)
        taken_at = self._taken + thin * np.arange(1, trace.draws.shape[1] + 1, every)
        self._path.append((taken_at, trace.draws[:_KEPT_CHAINS, ::every, :dim].copy()))
        self._taken, self._ends = self._taken + steps, trace.draws[:, -1, :dim]
        before, self._accepted = self._accepted, np.array(self._chains.totals["accepted"])
        positions, *others = np.split(trace.draws, 1 + len(carried), axis=-1)
        named = dict(zip((*carried, *sampler.statistics), (*others, *np.moveaxis(trace.stats, -1, 0))))
        extras = (named.get(name) for name in ("gradient", "acceptance_rate", "diverging"))
        return Window(steps, self._rule.on_own_scale(positions), named["lp"], self._accepted - before, *extras)

    def _learn(self, window: Window) -> float:
        """Update every setting. Returns the factor by which the metric changed, beyond noise."""
        rule, acceptances = self._rule, self._rule.acceptances(window)
        if rule.has_strides and not self._is_calm:
            factor = self._laggards.steer_each(rule.called_for(acceptances, window.steps))
        else:
            self._laggards.fall_in()
            factor = float(rule.called_for(acceptances.mean(), window.steps * self._count))
        factor = rule.steer(window, factor)
        self._is_calm = (
            self._laggards.rescue(window, self._ends, rule.metric.scale) and window.is_level and 0.5 < factor < 2
        )
        moving = window.of(window.moves > 0)
        found = geometry.estimate(moving, rule.metric, rule.worth(moving), is_calm=self._is_calm)
        if found is None:
            return math.inf
        rule.adopt(found)
        return found.change
