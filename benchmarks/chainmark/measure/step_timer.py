"""How long a run and its steps take, through `sample()` as a user would call it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from chainmark_samplers import Result

from ..results.case_records import Timing
from ..workers.process import beat
from .prepared_case import Subject
from .step_times import LEAST_FOR_INTERVAL, ns_per_step, steps_apart

_LEAST_TIMINGS, _MOST_TIMINGS = 8, 40
_PILOT_SECONDS, _LONG_PILOT_SECONDS, _MOST_PILOT_VALUES = 0.02, 0.25, 2**22
_REPEATED_SECONDS, _WHOLE_RUNS_SECONDS = 0.6, 8.0
# Two lengths of run that are little but set-up, and between them show what the rest is.
_FEWEST_STEPS, _FEW_STEPS, _MOST_SET_UPS = 2, 10, 9
_ROUGH_SHARE = 0.9
# Parts of a run stand for the whole only if they add up to it, within this factor.
_MOST_MISFIT = 1.5
# `sample()` aims at blocks of 0.1 s. Much shorter ones, at either end of a run, are mostly overhead.
_WHOLE_BLOCK_SECONDS = 0.02


@dataclass(frozen=True)
class Timed:
    result: Result
    #: Of steps alone, where `set_up_seconds` is known.
    timings: list[Timing]
    #: Of the whole run that gave `result`: set-up, warm-up and draws. The median, if it was repeated.
    run_seconds: float
    set_up_seconds: float | None = None


class Cost(NamedTuple):
    """Rough, for sizing runs. The seconds are for all the chains together."""

    set_up: float
    #: The longest run that was tried, and its seconds without set-up.
    steps: int
    seconds: float
    #: Of one step near the end of that run.
    late_step: float

    def steps_within(self, seconds: float) -> int:
        if seconds <= self.seconds:
            return int(self.steps * seconds / self.seconds)
        return self.steps + int((seconds - self.seconds) / self.late_step)


def _seconds(subject: Subject, **sizes: Any) -> tuple[Result, float]:
    began = time.perf_counter()
    result = subject.sample(**sizes)
    return result, time.perf_counter() - began


def _timings_of(seconds: float) -> int:
    """How many to take of a run so long: more of a short one, as one stall of the machine can outlast a few."""
    return min(max(_LEAST_TIMINGS, int(0.3 / seconds)), _MOST_TIMINGS)


def pilot(subject: Subject, chains: int, seconds: float | None = None) -> Cost:
    """From runs that grow until their steps take `seconds`.

    A sampler that is not built in may change its pace as it goes, so its runs grow towards the case's length.
    """

    def run(steps: int) -> float:
        return _seconds(replace(subject, is_audited=False), draws=steps, tune=0, chains=chains, rng=0)[1]

    longest = _MOST_PILOT_VALUES // (chains * subject.target.dim)
    if subject.is_built_in or subject.is_tuning_peer:
        seconds = _PILOT_SECONDS
    else:
        seconds, longest = seconds or _LONG_PILOT_SECONDS, min(longest, subject.case.fixed_tune + subject.case.draws)
    set_up, steps, before = 0.0, _FEWEST_STEPS, Timing(steps=0, seconds=0.0)
    if not subject.is_built_in:
        set_up = run(1) if subject.is_tuning_peer else min(run(steps), run(steps))
        steps *= 4
    while True:
        elapsed = run(steps) - set_up
        if elapsed > seconds + set_up / 2 or steps >= longest:
            elapsed = max(elapsed, set_up / 10)
            late_step = (elapsed - before.seconds) / (steps - before.steps)
            return Cost(set_up, steps, elapsed, max(elapsed / steps, 0.0 if subject.is_built_in else late_step))
        # Each run pays for the set-up again.
        growth = 16 if set_up > seconds and elapsed < set_up / 10 else 4
        before, steps = Timing(steps=steps, seconds=max(elapsed, 0.0)), min(growth * steps, longest)


def seconds_per_step(subject: Subject, chains: int) -> float:
    """A rough cost of one step of one chain, set-up apart. If it rises along a run, the later cost."""
    return pilot(subject, chains).late_step / chains


def within_budget(subject: Subject, budget: float) -> tuple[int | None, int]:
    """The case's tune and draws, or as many as fit in `budget` seconds, set-up apart."""
    case, tried = subject.case, subject
    if subject.is_tuned:
        tried = replace(subject, sampler=subject.sampler.at_usual_cost())
    affordable = max(2, pilot(tried, case.chains, budget / 4).steps_within(budget))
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
    if not subject.is_built_in:
        if budget is None:
            pilot(subject, case.chains)  # It tells the watch how long a healthy run may take.
        return time_whole_runs(subject, tune, draws)
    if not subject.is_tuned:
        return time_steps(subject, case.fixed_tune if tune is None else tune, draws)
    sizes = {"draws": draws, "tune": tune, "chains": case.chains, "rng": case.seed}
    result, first = _seconds(subject, **sizes)
    timings = time_steps(subject.frozen_by(result), 0, math.ceil(draws * min(1.0, 0.1 / first))).timings
    return Timed(result, timings, float(np.median(_repeated(subject, sizes, first, _REPEATED_SECONDS))))


def _repeated(subject: Subject, sizes: dict[str, Any], first: float, seconds: float) -> list[float]:
    """The seconds of a run that took `first`, and of as many repeats, with its seed, as fit in `seconds`."""
    repeats = min(int(seconds / first), _timings_of(first) - 1)
    return [first, *(_seconds(subject, **sizes)[1] for _ in range(repeats))]


def time_set_up(run: Callable[[int], float]) -> float:
    """What a run of no steps would take, given a function that times a run of so many."""
    pairs = [(run(_FEWEST_STEPS), run(_FEW_STEPS))]
    pairs += [(run(_FEWEST_STEPS), run(_FEW_STEPS)) for _ in range(min(int(0.5 / sum(pairs[0])), _MOST_SET_UPS - 1))]
    fewest, few = np.median(pairs, axis=0)
    return float(max(fewest - _FEWEST_STEPS * max(few - fewest, 0) / (_FEW_STEPS - _FEWEST_STEPS), 0))


def set_up_seconds(subject: Subject, chains: int) -> float:
    """Of a run through `sample()`."""
    unaudited = replace(subject, is_audited=False)
    return time_set_up(lambda few: _seconds(unaudited, draws=few, tune=0, chains=chains, rng=subject.case.seed)[1])


def set_up_note(timed: Timed) -> list[str]:
    is_swamped = timed.set_up_seconds is not None and timed.set_up_seconds > _ROUGH_SHARE * timed.run_seconds
    return ["its run is nearly all set-up, so its time per step is rough; give more --draws"] * is_swamped


def time_whole_runs(subject: Subject, tune: int | None, draws: int, seconds: float = _WHOLE_RUNS_SECONDS) -> Timed:
    """For a sampler that is not built in, where no part of a run can stand for the rest."""
    case = subject.case
    sizes = {"draws": draws, "tune": tune if subject.is_tuned or tune is not None else case.fixed_tune}
    sizes |= {"chains": case.chains, "rng": case.seed}
    result, first = _seconds(subject, **sizes)
    # Repeats that could give no interval are not worth their time.
    runs = _repeated(subject, sizes, first, seconds if (LEAST_FOR_INTERVAL - 1) * first < seconds else seconds / 2)
    whole, steps = float(np.median(runs)), result.tuning.steps + draws
    if subject.is_tuning_peer:  # Its shortest run has the whole warm-up, so its set-up cannot be timed apart.
        return Timed(result, [Timing(steps=steps * case.chains, seconds=each) for each in runs], whole)
    set_up = set_up_seconds(subject, case.chains)
    return Timed(
        result, [Timing(steps=steps * case.chains, seconds=steps_apart(each, set_up)) for each in runs], whole, set_up
    )


def time_steps(subject: Subject, tune: int, draws: int) -> Timed:
    """For a built-in sampler. A long run is timed block by block, and a short one is repeated."""
    case = subject.case
    marks: list[tuple[int, float]] = []

    def mark(steps: int) -> None:
        marks.append((steps, time.perf_counter()))
        beat()

    sizes = {"draws": draws, "tune": tune, "chains": case.chains, "rng": case.seed}
    result, first = _seconds(subject, **sizes, progress=mark)
    steps, count = (tune + draws) * case.chains, _timings_of(first)
    runs = _repeated(subject, sizes, first, max(_REPEATED_SECONDS, 0.1 * count))
    whole = float(np.median(runs))
    if len(runs) == count:
        return Timed(result, [Timing(steps=steps, seconds=each) for each in runs], whole)
    parts = [
        Timing(steps=(after - before) * case.chains, seconds=end - start)
        for (before, start), (after, end) in pairwise(marks)
    ]
    parts = [block for block in parts if block.seconds > _WHOLE_BLOCK_SECONDS]
    # A target's quantities are computed after the last block, and may be much of the time.
    if len(parts) < _LEAST_TIMINGS or sum(block.seconds for block in parts) < 0.8 * first:
        tune, draws = int(tune * min(1.0, 0.1 / whole)), math.ceil(draws * min(1.0, 0.1 / whole))
        shorter = sizes | {"tune": tune, "draws": draws}
        parts = [
            Timing(steps=(tune + draws) * case.chains, seconds=_seconds(subject, **shorter)[1]) for _ in range(count)
        ]
    # A density may cost more in some places than in others.
    if not 1 / _MOST_MISFIT < 1e-9 * ns_per_step(parts)[0] * steps / whole < _MOST_MISFIT:
        runs += _repeated(subject, sizes, whole, _WHOLE_RUNS_SECONDS)[1:]
        parts, whole = [Timing(steps=steps, seconds=each) for each in runs], float(np.median(runs))
    return Timed(result, parts, whole)
