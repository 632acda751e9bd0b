"""What `run` and `verify` record of a case: one class for each stage, which `RunCase` puts together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .case_records import CaseRecord, Outcome, Timing
from .record import Record


class StepTime(Record):
    ns_per_step: float | None = None
    ns_per_step_interval: Sequence[float] | None = None
    #: For a sampler that is not built in, the part of a run before any step.
    set_up_seconds: float | None = None


class Measurement(StepTime):
    tune: int | None = None
    draws: int
    notes: Sequence[str] = ()
    timings: Sequence[Timing] = ()
    run_seconds: float | None = None
    #: The sampler's own summary of the settings that it was tuned to, with `rescued` and `settled`.
    tuned: dict[str, Any] | None = None
    acceptance_rate: float | None = None
    evaluations: int | None = None
    nan_proposals: int | None = None
    divergences: int | None = None
    #: A stretch of the truth that the run missed, in words.
    unreached: str | None = None
    names: Sequence[str] = ()
    mean: Sequence[float] | None = None
    statistic: str | None = None
    estimate: Sequence[float] | None = None
    truth: Sequence[float] | None = None


class Convergence(Record):
    converged: bool = False
    warnings: Sequence[str] = ()
    #: Whether a warning says that chains never moved, or that only the limits of float64 held them.
    chains_held: bool = False


class Diagnosis(Record):
    """On the worst quantity."""

    ess_bulk: float | None = None
    ess_tail: float | None = None
    ess_reason: str | None = None
    r_hat: float | None = None
    converged: bool = False

    @property
    def ess(self) -> float:
        """The smaller of bulk and tail, or NaN."""
        if self.ess_bulk is None or self.ess_tail is None or math.isnan(self.ess_bulk + self.ess_tail):
            return math.nan
        return min(self.ess_bulk, self.ess_tail)


class Rates(Record):
    ess_per_second: float | None = None
    ess_per_evaluation: float | None = None


class Location(Record):
    """With no truth: each quantity's mean and spread, with their errors, for comparing implementations."""

    names: Sequence[str] = ()
    mean: Sequence[float]
    error: Sequence[float]
    spread: Sequence[float] = ()
    spread_error: Sequence[float] = ()
    #: The implementation behind them, if they come from a separate run.
    run_by: str | None = None


class Verification(Outcome):
    resolution: float | None = None
    location: Location | None = None
    verdict_from: str | None = None
    has_truth: bool = False
    verify_seconds: float | None = None


class SweepPoint(StepTime):
    value: int
    threads: int | None = None
    #: Why it has no time.
    reason: str | None = None


class Paths(Record):
    steps: Sequence[int]
    chains: Sequence[Sequence[float]]


class Histogram(Record):
    edges: Sequence[float]
    density: Sequence[float]


class Curve(Record):
    at: Sequence[float]
    density: Sequence[float]


class Picture(Record):
    """What the report draws of one quantity."""

    name: str
    warm_up: Paths
    trace: Paths
    histogram: Histogram
    #: The share of the draws beyond the histogram.
    outside: float
    truth: Curve | None
    autocorrelation: Sequence[float]
    ranks: Sequence[Sequence[float]]


class Disagreement(Record):
    with_: str
    quantity: str | None = None
    statistic: str | None = None
    own: float | None = None
    theirs: float | None = None


class RunCase(CaseRecord, Measurement, Diagnosis, Convergence, Rates, Verification):
    sweeps: dict[str, list[SweepPoint]] | None = None
    pictures: Sequence[Picture] = ()
    draws_file: str | None = None
    # From comparing the cases of one target.
    disagreements: Sequence[Disagreement] = ()
    agreement: str | None = None
    speed_up: float | None = None
    payback_draws: int | None = None
    rank: int | None = None
    unranked: str | None = None
