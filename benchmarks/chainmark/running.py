"""`run` and `verify`: take each case through a worker, and save after each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import efficiency, ranking, results
from .cases import Case
from .results import Record
from .workers import PATIENCE, TaskFailed, Worker

_TASKS = "chainmark.tasks"
_VERDICT_OF_ERROR = {"Unsupported": "unsupported", "DroppedDraws": "wrong"}
# The interpreted implementations come last, to take over a verdict, and among them the fastest first.
_LATE = {"numpy": 1, "vectorize": 2, "scipy": 3}


def blank_record(case: Case) -> Record:
    return asdict(case) | {"verdict": "broken", "evidence": "", "notes": [], "timings": []}


def failure_record(failure: TaskFailed) -> Record:
    return {"verdict": _VERDICT_OF_ERROR.get(failure.kind, "broken"), "evidence": str(failure)}


class _Runner:
    """Runs cases in turn. Nothing else of ours runs while one is compiled or timed."""

    def __init__(self, stack: ExitStack, *, timed: bool, budget: float | None, patience: float) -> None:
        self._stack, self._timed, self._budget, self._patience = stack, timed, budget, patience
        self._ready: Worker | None = None
        self._witnesses: dict[tuple[str, str], Any] = {}
        self._bad_targets: dict[tuple[str, str], TaskFailed] = {}

    def _start_worker(self, case: Case) -> Worker:
        worker = self._stack.enter_context(Worker(patience=self._patience))
        worker.submit(f"{_TASKS}:warm_up", case.implementation)
        return worker

    def run(self, case: Case, following: Case | None) -> Record:
        record, group = blank_record(case), (case.target, case.sampler)
        if self._timed:
            record |= dict.fromkeys(("ns_per_step", "compile_seconds", "ess_per_second", "mean")) | {"converged": False}
        try:
            if group in self._bad_targets:
                raise self._bad_targets[group]
            self._attempt(case, following, record)
        except TaskFailed as failure:
            record |= failure_record(failure)
            if failure.kind == "BadTarget":
                self._bad_targets[group] = failure
        return record

    def _attempt(self, case: Case, following: Case | None, record: Record) -> None:
        worker, self._ready = self._ready or self._start_worker(case), None
        group = case.target, case.sampler
        try:
            worker.receive()
            record |= worker.call(f"{_TASKS}:prepare", case)
            if self._timed:
                measured, excerpt = worker.call(f"{_TASKS}:measure", self._budget)
                record |= measured
            worker.submit(f"{_TASKS}:verify", self._witnesses.get(group))
            if self._timed:
                # The next case needs a fresh process for an honest compile time, and it can load meanwhile.
                self._ready = self._start_worker(following) if following else None
                record |= efficiency.diagnose(excerpt)
                record |= efficiency.rates(record) | {"converged": record["converged"] and not record["unreached"]}
            judged, witness = worker.receive()
            record |= judged
            self._witnesses[group] = self._witnesses.get(group) or witness
        except BaseException:
            worker.close()
            raise
        if self._timed or following is None or following.target != case.target:
            worker.close()
        else:
            worker.submit(f"{_TASKS}:warm_up", following.implementation)
            self._ready = worker


def _in_working_order(cases: Sequence[Case]) -> Iterator[tuple[Case, Case | None]]:
    groups = list(dict.fromkeys((case.target, case.sampler) for case in cases))
    ordered = sorted(
        cases, key=lambda case: (groups.index((case.target, case.sampler)), _LATE.get(case.implementation, 0))
    )
    return zip(ordered, [*ordered[1:], None])


def run_cases(
    command: str,
    cases: Sequence[Case],
    paths: Sequence[Path],
    *,
    budget: float | None = None,
    patience: float = PATIENCE,
    announce: Callable[[int, Case], None] = lambda *_: None,
) -> Record:
    """`command` is `run` or `verify`. On Ctrl-C it returns what it has, with `complete` false."""
    saved, done = results.new_results(command), dict[str, Record]()
    try:
        with ExitStack() as stack:
            runner = _Runner(stack, timed=command == "run", budget=budget, patience=patience)
            for case, following in _in_working_order(cases):
                announce(len(done), case)
                done[case.label] = runner.run(case, following)
                saved["versions"] |= results.imported_versions() | done[case.label].pop("versions", {})
                saved["cases"] = ranking.compared([done[each.label] for each in cases if each.label in done])
                saved["complete"] = len(done) == len(cases)
                results.save(saved, paths)
    except KeyboardInterrupt:
        if done:
            results.save(saved, paths)
    return saved
