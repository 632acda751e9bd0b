"""The runs that a profile is taken over."""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass, field

import numpy as np

from ..measure.prepared_case import Subject
from ..measure.step_timer import seconds_per_step
from ..results import Record

_RUN_SECONDS, _MOST_VALUES = 0.2, 2**23
_FEWEST_STEPS, _SET_UP_SECONDS, _MOST_SET_UPS = 2, 0.1, 9


@dataclass
class Runs:
    subject: Subject
    chains: int
    tune: int
    draws: int
    #: Each run has other random numbers, so that the profile is not of one chain's luck.
    _taken: int = field(default=0, init=False)

    @classmethod
    def of(cls, subject: Subject, *, is_function: bool) -> Runs:
        """Of a fifth of a second; or whole, if the sampler takes a run in one call, as its steps may then differ."""
        case = subject.case
        if getattr(subject.prepared, "single_block", False):
            # A plain function is called once for each chain, so one chain is a whole run of it.
            return cls(subject, 1 if is_function else case.chains, case.fixed_tune, case.draws)
        affordable = int(_RUN_SECONDS / (case.chains * seconds_per_step(subject, case.chains)))
        most = _MOST_VALUES // (case.chains * subject.target.dim)
        return cls(subject, case.chains, 0, max(_FEWEST_STEPS, min(affordable, most)))

    @property
    def are_whole(self) -> bool:
        return getattr(self.subject.prepared, "single_block", False)

    def take(self) -> Record:
        began = time.perf_counter()
        self.subject.sample(
            chains=self.chains, tune=self.tune, draws=self.draws, rng=self.subject.case.seed + self._taken
        )
        self._taken += 1
        return {"steps": (self.tune + self.draws) * self.chains, "seconds": time.perf_counter() - began}

    def trial(self) -> float:
        """Seconds for a run of next to no steps."""
        subject = self.subject
        points, settings = np.tile(subject.target.init, (self.chains, 1)), subject.sampler.resolved(subject.target)
        chains = subject.prepared.start(points, np.random.default_rng(subject.case.seed))
        began = time.perf_counter()
        chains.advance(_FEWEST_STEPS, settings)
        return time.perf_counter() - began

    def set_up_and_steps(self, timings: list[Record]) -> Record:
        """What a whole run costs however short it is, and what each step adds."""
        trials = [self.trial()]
        while sum(trials) < _SET_UP_SECONDS and len(trials) < _MOST_SET_UPS:
            trials.append(self.trial())
        steps, whole = self.tune + self.draws, statistics.median(each["seconds"] for each in timings)
        short = min(statistics.median(trials), whole)
        set_up = max(short - _FEWEST_STEPS * (whole - short) / max(steps - _FEWEST_STEPS, 1), 0.0)
        return {"chains": self.chains, "steps": steps, "seconds": whole, "set_up_seconds": set_up}
