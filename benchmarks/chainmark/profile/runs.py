"""The runs that a profile is taken over."""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass, field

import numpy as np

from ..measure.prepared_case import Subject
from ..measure.step_timer import seconds_per_step, set_up_seconds
from ..results.case_records import Timing
from ..results.profile_records import WholeRun

_RUN_SECONDS, _MOST_VALUES = 0.2, 2**23
_FEWEST_STEPS = 2


@dataclass
class Runs:
    subject: Subject
    chains: int
    tune: int
    draws: int
    #: Each run has other random numbers, so that the profile is not of one chain's luck.
    _taken: int = field(default=0, init=False)

    @classmethod
    def of(cls, subject: Subject) -> Runs:
        """Of a fifth of a second; or whole, if the sampler takes a run in one call, as its steps may then differ."""
        case = subject.case
        if subject.can.single_block:
            # A plain function is called once for each chain, so one chain is a whole run of it.
            return cls(subject, 1 if subject.can.is_function else case.chains, case.fixed_tune, case.draws)
        affordable = int(_RUN_SECONDS / (case.chains * seconds_per_step(subject, case.chains)))
        most = _MOST_VALUES // (case.chains * subject.target.dim)
        return cls(subject, case.chains, 0, max(_FEWEST_STEPS, min(affordable, most)))

    @property
    def are_whole(self) -> bool:
        return self.subject.can.single_block

    def take(self) -> Timing:
        began = time.perf_counter()
        self.subject.sample(
            chains=self.chains, tune=self.tune, draws=self.draws, rng=self.subject.case.seed + self._taken
        )
        self._taken += 1
        return Timing(steps=(self.tune + self.draws) * self.chains, seconds=time.perf_counter() - began)

    def trial(self) -> None:
        """A run of next to no steps."""
        subject = self.subject
        points, settings = np.tile(subject.target.init, (self.chains, 1)), subject.sampler.resolved(subject.target)
        chains = subject.prepared.start(points, np.random.default_rng(subject.case.seed))
        chains.advance(_FEWEST_STEPS, settings)

    def set_up_and_steps(self, timings: list[Timing]) -> WholeRun:
        """What a whole run costs however short it is, and what each step adds."""
        whole = statistics.median(each.seconds for each in timings)
        set_up = min(set_up_seconds(self.subject, self.chains), whole)
        return WholeRun(chains=self.chains, steps=self.tune + self.draws, seconds=whole, set_up_seconds=set_up)
