"""The results of one command, as one file holds them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Annotated, Any, Generic, Self, TypeVar

from .case_records import CaseRecord
from .gate_records import GateCase, Revision
from .machine import Machine, describe_machine, imported_versions
from .profile_records import ProfileCase
from .record import UNSAVED, Record
from .run_records import RunCase
from .verdict import Verdict

FORMAT = 1
C = TypeVar("C", bound=CaseRecord)


class Command(StrEnum):
    RUN = auto()
    VERIFY = auto()
    PROFILE = auto()
    GATE = auto()


class ResultsFile(Record, Generic[C]):
    format: int
    command: Command
    created: str
    machine: Machine
    versions: dict[str, str]
    #: False if it was interrupted.
    complete: bool
    cases: list[C]
    #: Why files of these results could not be written, by their paths.
    unwritten: Annotated[dict[str, str], UNSAVED] = field(default_factory=dict)

    @classmethod
    def begin(cls, command: Command, **others: Any) -> Self:
        return cls(
            format=FORMAT,
            command=command,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            machine=describe_machine(),
            versions=imported_versions(),
            complete=False,
            cases=[],
            **others,
        )

    def other_files(self) -> list[str]:
        """Those that were written beside the results while measuring."""
        return []


class RunResults(ResultsFile[RunCase]):
    """Of `run` or `verify`."""

    cases: list[RunCase]
    profiles: Sequence[ProfileCase] = ()

    def other_files(self) -> list[str]:
        return [case.draws_file for case in self.cases if case.draws_file]

    def by_target(self) -> dict[str, list[RunCase]]:
        return {each.target: [case for case in self.cases if case.target == each.target] for each in self.cases}


class ProfileResults(ResultsFile[ProfileCase]):
    cases: list[ProfileCase]

    def other_files(self) -> list[str]:
        return [case.lprof for case in self.cases if case.lprof]


class GateResults(ResultsFile[GateCase]):
    cases: list[GateCase]
    base: Revision
    head: Revision
    threshold: float


AnyResults = RunResults | ProfileResults | GateResults
KINDS: dict[Command, type[AnyResults]] = {
    Command.RUN: RunResults,
    Command.VERIFY: RunResults,
    Command.PROFILE: ProfileResults,
    Command.GATE: GateResults,
}


def exit_status(command: Command, verdicts: Sequence[Verdict]) -> int:
    if Verdict.BROKEN in verdicts or {*verdicts} <= {Verdict.UNSUPPORTED, Verdict.NEW}:
        return 2
    if any(each.is_bad for each in verdicts):
        return 1
    is_unverified = command is Command.VERIFY and Verdict.UNVERIFIED in verdicts
    return 3 if is_unverified or Verdict.INCONCLUSIVE in verdicts else 0
