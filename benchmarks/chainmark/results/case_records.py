"""What every command records of a case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, fields
from typing import Annotated, Any, Self

from ..cases.faults import Fault
from ..cases.table import Case
from .record import UNSAVED, Record
from .verdict import Verdict


class Timing(Record):
    #: Summed over the chains.
    steps: int
    seconds: float


class Preparation(Record):
    chains: int
    threads: int | None = None
    #: The implementation that `auto` chose.
    ran_as: str | None = None
    notes: Sequence[str] = ()
    compile_seconds: float | None = None
    #: Of what the worker imported. They are saved once, with the file.
    versions: Annotated[dict[str, str], UNSAVED] = field(default_factory=dict)


class Outcome(Record):
    verdict: Verdict
    evidence: str


class CaseRecord(Preparation, Outcome):
    target: str
    sampler: str
    implementation: str
    draws: int
    tune: int | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    adaptive: bool = False
    #: Whether it is `unsupported` only because its target does not compile.
    interpreted_only: bool = False
    #: Why files of this case could not be written, by their paths.
    unwritten: Annotated[dict[str, str], UNSAVED] = field(default_factory=dict)

    @classmethod
    def blank(cls, case: Case, **others: Any) -> Self:
        """It is `broken` until something else is found."""
        asked = {each.name: getattr(case, each.name) for each in fields(case) if each.repr}
        return cls(**asked, verdict=Verdict.BROKEN, evidence="", notes=[], **others)

    @property
    def label(self) -> str:
        return f"{self.target} / {self.sampler} / {self.implementation}"

    def fail(self, fault: Fault, evidence: str) -> None:
        otherwise = Verdict.WRONG if fault is Fault.DROPPED_DRAWS else Verdict.BROKEN
        self.verdict, self.evidence = Verdict.UNSUPPORTED if fault.is_unsupported else otherwise, evidence
        if fault.is_unsupported:
            self.interpreted_only = fault is Fault.INTERPRETED_ONLY
