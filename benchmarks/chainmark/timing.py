"""How long a step takes, through `sample()` as a user would call it."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chainmark_samplers import Result

from .loading import Subject
from .workers import beat

_LEAST_TIMINGS, _MOST_TIMINGS = 8, 40
_PILOT_SECONDS = 0.02
# `sample()` aims at blocks of 0.1 s. Much shorter ones, at either end of a run, are mostly overhead.
_WHOLE_BLOCK_SECONDS = 0.02


class Timing(NamedTuple):
    #: Summed over the chains.
    steps: int
    seconds: float


@dataclass(frozen=True)
class Timed:
    result: Result
    tune: int
    timings: list[Timing]


def seconds_per_step(subject: Subject, chains: int) -> float:
    """A rough cost of one step of one chain, from runs that grow until they can be timed."""
    steps = 2
    while True:
        began = time.perf_counter()
        subject.sample(draws=steps, tune=0, chains=chains, rng=0)
        elapsed = time.perf_counter() - began
        if elapsed > _PILOT_SECONDS or steps * chains * subject.target.dim > 2**22:
            return elapsed / (steps * chains)
        steps *= 4


def _within_budget(subject: Subject, budget: float) -> tuple[int, int]:
    case = subject.case
    affordable = max(2, int(budget / (case.chains * seconds_per_step(subject, case.chains))))
    if affordable >= case.tune + case.draws:
        return case.tune, case.draws
    tune = min(case.tune, affordable // 4)
    return tune, min(case.draws, affordable - tune)


def time_case(subject: Subject, budget: float | None) -> Timed:
    """Take the case's steps, or as many as fit in `budget` seconds.

    A long run is timed block by block, and a short one is repeated.
    """
    case = subject.case
    tune, draws = (case.tune, case.draws) if budget is None else _within_budget(subject, budget)
    marks: list[tuple[int, float]] = []

    def mark(steps: int) -> None:
        marks.append((steps, time.perf_counter()))
        beat()

    def run(tune: int, draws: int) -> tuple[Result, Timing]:
        began = time.perf_counter()
        result = subject.sample(draws=draws, tune=tune, chains=case.chains, rng=case.seed, progress=mark)
        return result, Timing((tune + draws) * case.chains, time.perf_counter() - began)

    result, whole = run(tune, draws)
    blocks = [Timing((after - before) * case.chains, end - start) for (before, start), (after, end) in pairwise(marks)]
    blocks = [block for block in blocks if block.seconds > _WHOLE_BLOCK_SECONDS]
    # A target's quantities are computed after the last block, and may be much of the time.
    if len(blocks) >= _LEAST_TIMINGS and sum(block.seconds for block in blocks) > 0.8 * whole.seconds:
        return Timed(result, tune, blocks)
    share = min(1.0, 0.1 / whole.seconds)
    repeats = min(max(_LEAST_TIMINGS, int(0.3 / whole.seconds)), _MOST_TIMINGS)
    return Timed(result, tune, [run(int(tune * share), math.ceil(draws * share))[1] for _ in range(repeats)])


def median_with_interval(values: Sequence[float]) -> tuple[float, list[float]]:
    """A 95% interval from order statistics, which one disturbed timing cannot widen without limit."""
    ordered, count = np.sort(values), len(values)
    below = np.cumsum([math.comb(count, k) / 2**count for k in range(count // 2)])
    skipped = max(int(np.searchsorted(below, 0.025, side="right")) - 1, 0)
    return float(np.median(ordered)), [float(ordered[skipped]), float(ordered[-1 - skipped])]
