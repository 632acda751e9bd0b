"""What `profile` records of a case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from enum import StrEnum, auto

from .case_records import CaseRecord, Timing
from .record import Record

#: Among a line's callees, the time that is in none of them.
THE_LINE_ITSELF = "the line itself"


class Mode(StrEnum):
    INTERPRETED = auto()
    COMPILED = auto()


class Share(Record):
    share: float
    #: One standard error.
    error: float | None = None


class Line(Share):
    file: str
    line: int
    function: str
    source: str
    #: Whether it belongs to a built-in sampler, rather than to the model or to the user's own code.
    is_kernel: bool = False
    callees: dict[str, float] = field(default_factory=dict)
    # If it was traced. The seconds include its callees.
    hits: int | None = None
    seconds: float | None = None


class Cause(Share):
    cause: str
    advice: str


class StackFrame(Record):
    name: str
    file: str | None = None
    line: int | None = None


class Stack(Record):
    frames: Sequence[StackFrame]
    samples: int


class WholeRun(Record):
    chains: int
    steps: int
    seconds: float
    set_up_seconds: float


class Attribution(Record):
    samples: int = 0
    split: dict[str, Share] | None = None
    #: Hottest first.
    lines: Sequence[Line] = ()
    causes: Sequence[Cause] = ()
    stacks: Sequence[Stack] = ()


class ProfileCase(CaseRecord, Attribution):
    #: None if the case failed.
    mode: Mode | None = None
    timings: Sequence[Timing] = ()
    slowdown: float | None = None
    whole_run: WholeRun | None = None
    lprof: str | None = None
