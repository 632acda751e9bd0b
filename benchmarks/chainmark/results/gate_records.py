"""What `gate` records of a case. Every ratio is head over base."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

from .case_records import CaseRecord
from .record import Record
from .verdict import Verdict


class Revision(Record):
    #: None is the working tree.
    commit: str | None
    description: str


class PairTiming(Record):
    """From one pair of processes: the seconds of each side's blocks, of so many steps."""

    steps: int
    base: Sequence[float]
    head: Sequence[float]
    base_compile_seconds: float = 0.0
    head_compile_seconds: float = 0.0
    base_set_up_seconds: float | None = None
    head_set_up_seconds: float | None = None


class SideCost(Record):
    set_up_seconds: float | None
    ns_per_step: float


class WholeRuns(Record):
    chains: int
    steps: int
    base: SideCost
    head: SideCost


class Sources(Record):
    base: Sequence[str]
    head: Sequence[str]


class GateCase(CaseRecord):
    timings: list[PairTiming] = field(default_factory=list)
    identical_draws: bool | None = None
    correctness: Verdict | None = None
    ratio: float | None = None
    ratio_interval: Sequence[float] | None = None
    efficiency_ratio: float | None = None
    efficiency_ratio_interval: Sequence[float] | None = None
    compile_ratio: float | None = None
    compile_ratio_interval: Sequence[float] | None = None
    sources: Sources | None = None
    whole_runs: WholeRuns | None = None
