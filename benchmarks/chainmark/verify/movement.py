"""Faults that leave the distribution alone: chains that do not move, and chains that copy each other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import chainmark_samplers as samplers
from chainmark_samplers import Target

from ..results.verdict import Verdict
from .judgement import Judgement

# A chain that has not left the start after this many times the others' mean wait: a chance of 1e-13.
_PATIENCE = 30
_LIVELY_MOVES, _FROZEN_SHARE = 100, 0.1
_LEAST_LEVEL_CHANGE = 0.01
_MOST_CHAINS, _MOST_STEPS, _MOST_COORDINATES = 128, 2000, 3


def unmoved_coordinate(positions: np.ndarray, start: np.ndarray) -> int | None:
    still = np.flatnonzero((positions == start).all(axis=(0, 1)))
    return int(still[0]) if len(still) else None


def left_behind(positions: np.ndarray, start: np.ndarray, names: Sequence[str], thin: int) -> Judgement | None:
    """For chains that share a start, and so share the chance of leaving it."""
    chains, draws, _ = positions.shape
    for name, column, origin in zip(names, np.moveaxis(positions, -1, 0), start):
        has_left = column != origin
        movers = has_left.any(axis=1)
        # The chains that left show the typical wait only if the run is far longer than it.
        if 4 <= movers.sum() < chains and draws > _PATIENCE * (1 + has_left.argmax(axis=1)[movers]).mean() * _slack(
            movers.sum()
        ):
            return Judgement(
                Verdict.STUCK,
                f"{name} never moved in {chains - movers.sum()} of {chains} chains over {draws * thin:,} steps, "
                f"while the others moved within {(1 + has_left.argmax(axis=1)[movers]).max() * thin:,}.",
            )
    return None


def _slack(count: int) -> float:
    """A mean of few waits may be far too short."""
    return 1 + 30 / count


def frozen(positions: np.ndarray, names: Sequence[str], thin: int) -> Judgement | None:
    """Many chains at rest for half of a run, in which chains can move freely."""
    chains, draws, _ = positions.shape
    for name, column in zip(names, np.moveaxis(positions, -1, 0)):
        moved = column[:, 1:] != column[:, :-1]
        early, late = moved[:, : draws // 2].sum(axis=1), moved[:, draws // 2 :].sum(axis=1)
        at_rest = late == 0
        if at_rest.sum() >= max(3, _FROZEN_SHARE * chains) and np.quantile(early + late, 0.8) >= _LIVELY_MOVES:
            return Judgement(
                Verdict.STUCK,
                f"{name} did not move in the last {draws // 2 * thin:,} steps of {at_rest.sum()} of {chains} chains.",
            )
    return None


def level_bound(target: Target, positions: np.ndarray) -> Judgement | None:
    """Steps that land on the level they left, though the density changes on the way: x to -x, for one.

    A slow chain changes its level little, but changes it half as much by the midpoint.
    """
    chain, draw = np.nonzero((positions[:, 1:] != positions[:, :-1]).any(axis=2))
    if len(chain) < 30:
        return None
    chosen = np.linspace(0, len(chain) - 1, min(len(chain), 100)).astype(int)
    before, after = positions[chain[chosen], draw[chosen]], positions[chain[chosen], draw[chosen] + 1]
    start, middle, end = samplers.log_densities(target, np.vstack([before, (before + after) / 2, after])).reshape(3, -1)
    usable = np.isfinite(start) & np.isfinite(middle) & np.isfinite(end)
    if usable.sum() < 30:
        return None
    change, on_the_way = np.abs(end - start)[usable], np.abs(middle - start)[usable]
    if (
        change.max() < _LEAST_LEVEL_CHANGE * np.median(on_the_way)
        and np.median(on_the_way) > 1e-9 * np.abs(start).max()
    ):
        return Judgement(
            Verdict.STUCK,
            f"The log density does not move: a step changes it by at most {change.max():.2g}, though halfway along "
            f"it typically differs by {np.median(on_the_way):.2g}.",
        )
    return None


def copies(positions: np.ndarray, names: Sequence[str]) -> Judgement | None:
    """Chains that share a random stream need have no equal draws, but they step the same way together."""
    for name, column in list(zip(names, np.moveaxis(positions[:_MOST_CHAINS, :_MOST_STEPS], -1, 0)))[
        :_MOST_COORDINATES
    ]:
        signs = np.sign(np.diff(column, axis=1))
        signs -= signs.mean(axis=1, keepdims=True)
        together = np.triu(signs @ signs.T, 1)
        # The spread of that sum over all circular shifts, which allows for each chain's own rhythm.
        power = np.abs(np.fft.fft(signs)) ** 2
        spread = np.sqrt(power @ power.T) / signs.shape[1]
        # The constant covers chains that move so rarely that the sum is far from normal.
        excess = np.abs(together) - 7.5 * spread - 25
        first, second = np.unravel_index(np.argmax(excess), excess.shape)
        if excess[first, second] > 0:
            correlation = np.corrcoef(signs[first], signs[second])[0, 1]
            return Judgement(
                Verdict.WRONG,
                f"Chains {first} and {second} are not independent: their steps in {name} should not correlate, but "
                f"do at {correlation:.2f}. Do they share a random stream?",
            )
    return None
