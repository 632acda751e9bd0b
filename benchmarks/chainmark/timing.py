"""How long a step takes, through `sample()` as a user would call it."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from chainmark_samplers import HMC, Result

from .subjects import Subject
from .workers import beat

_LEAST_TIMINGS, _MOST_TIMINGS = 8, 40
_PILOT_SECONDS, _REPEATED_SECONDS, _PEER_SECONDS = 0.02, 0.6, 4.0
_USUAL_LEAPFROGS = 3
# `sample()` aims at blocks of 0.1 s. Much shorter ones, at either end of a run, are mostly overhead.
_WHOLE_BLOCK_SECONDS = 0.02


class Timing(NamedTuple):
    #: Summed over the chains.
    steps: int
    seconds: float


@dataclass(frozen=True)
class Timed:
    result: Result
    timings: list[Timing]
    #: Of the whole run, where warm-up costs other than its share of the steps.
    run_seconds: float | None = None


def _seconds(subject: Subject, **sizes: Any) -> tuple[Result, float]:
    began = time.perf_counter()
    result = subject.sample(**sizes)
    return result, time.perf_counter() - began


def _timings_of(seconds: float) -> int:
    """How many to take of a run so long: more of a short one, as one stall of the machine can outlast a few."""
    return min(max(_LEAST_TIMINGS, int(0.3 / seconds)), _MOST_TIMINGS)


def seconds_per_step(subject: Subject, chains: int) -> float:
    """A rough cost of one step of one chain, from runs that grow until they can be timed."""
    fixed = _seconds(subject, draws=1, tune=0, chains=chains, rng=0)[1] if subject.is_tuning_peer else 0.0
    steps = 2
    while True:
        elapsed = _seconds(subject, draws=steps, tune=0, chains=chains, rng=0)[1] - fixed
        if elapsed > _PILOT_SECONDS + fixed / 2 or steps * chains * subject.target.dim > 2**22:
            return max(elapsed, fixed / 10) / (steps * chains)
        steps *= 4


def within_budget(subject: Subject, budget: float) -> tuple[int | None, int]:
    """The case's tune and draws, or as many as fit in `budget` seconds."""
    case, pilot = subject.case, subject
    if subject.is_tuned and isinstance(subject.sampler, HMC):
        pilot = replace(subject, sampler=HMC(1e-6, _USUAL_LEAPFROGS))
    affordable = max(2, int(budget / (case.chains * seconds_per_step(pilot, case.chains))))
    if affordable >= case.fixed_tune + case.draws or subject.is_tuning_peer:
        return case.tune, min(case.draws, affordable)
    if subject.is_tuned and case.tune is None and affordable >= case.fixed_tune:
        return None, min(case.draws, affordable - case.fixed_tune // 2)
    tune = min(case.fixed_tune, affordable // (2 if subject.is_tuned else 4))
    return tune, min(case.draws, affordable - tune)


def frozen(subject: Subject, budget: float) -> Subject:
    """Tuned now, if it is tuned at all, in about so many seconds at most."""
    if not subject.is_tuned:
        return subject
    tune, _ = within_budget(subject, budget)
    return subject.frozen_by(subject.sample(chains=subject.case.chains, tune=tune, draws=1, rng=subject.case.seed))


def time_case(subject: Subject, budget: float | None) -> Timed:
    case = subject.case
    tune, draws = (case.tune, case.draws) if budget is None else within_budget(subject, budget)
    if not (subject.is_tuned or subject.is_tuning_peer):
        return time_steps(subject, case.fixed_tune if tune is None else tune, draws)
    sizes = {"draws": draws, "tune": tune, "chains": case.chains, "rng": case.seed}
    result, first = _seconds(subject, **sizes)
    repeats = int((_PEER_SECONDS if subject.is_tuning_peer else _REPEATED_SECONDS) / first)
    runs = [first] + [_seconds(subject, **sizes)[1] for _ in range(min(repeats, _timings_of(first) - 1))]
    if subject.is_tuning_peer:
        timings = [Timing((result.tuning.steps + draws) * case.chains, each) for each in runs]
    else:
        timings = time_steps(subject.frozen_by(result), 0, math.ceil(draws * min(1.0, 0.1 / first))).timings
    return Timed(result, timings, float(np.median(runs)))


def time_steps(subject: Subject, tune: int, draws: int) -> Timed:
    """A long run is timed block by block, and a short one is repeated."""
    case = subject.case
    marks: list[tuple[int, float]] = []

    def mark(steps: int) -> None:
        marks.append((steps, time.perf_counter()))
        beat()

    def run(tune: int, draws: int) -> tuple[Result, Timing]:
        result, seconds = _seconds(subject, draws=draws, tune=tune, chains=case.chains, rng=case.seed, progress=mark)
        return result, Timing((tune + draws) * case.chains, seconds)

    result, whole = run(tune, draws)
    blocks = [Timing((after - before) * case.chains, end - start) for (before, start), (after, end) in pairwise(marks)]
    blocks = [block for block in blocks if block.seconds > _WHOLE_BLOCK_SECONDS]
    # A target's quantities are computed after the last block, and may be much of the time.
    if len(blocks) >= _LEAST_TIMINGS and sum(block.seconds for block in blocks) > 0.8 * whole.seconds:
        return Timed(result, blocks)
    share = min(1.0, 0.1 / whole.seconds)
    repeats = _timings_of(whole.seconds)
    return Timed(result, [run(int(tune * share), math.ceil(draws * share))[1] for _ in range(repeats)])


def ns_per_step(timings: Sequence[Timing]) -> dict[str, Any]:
    median, interval = median_with_interval([1e9 * each.seconds / each.steps for each in timings])
    return {"ns_per_step": median, "ns_per_step_interval": interval}


def median_with_interval(values: Sequence[float]) -> tuple[float, list[float] | None]:
    """A 95% interval from order statistics, which one disturbed timing cannot widen without limit."""
    ordered, count = np.sort(values), len(values)
    if count < 6:  # Even their whole range would cover the median less often.
        return float(np.median(ordered)), None
    below = np.cumsum([math.comb(count, k) / 2**count for k in range(count // 2)])
    skipped = max(int(np.searchsorted(below, 0.025, side="right")) - 1, 0)
    return float(np.median(ordered)), [float(ordered[skipped]), float(ordered[-1 - skipped])]
