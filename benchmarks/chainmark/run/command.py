"""`run` and `verify`: what each case goes through."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..cases.faults import Fault
from ..cases.option_values import checked_sweeps
from ..cases.options import RunOptions
from ..cases.selection import is_users
from ..cases.table import AS_WRITTEN, LADDER, PEERS, Case
from ..measure import efficiency
from ..profile.command import quick_profile
from ..results import agreement, ranking
from ..results.file_records import Command, RunResults
from ..results.files import check_writable, save
from ..results.profile_records import ProfileCase
from ..results.run_records import Location, RunCase
from ..results.verdict import Verdict
from ..workers.case_loop import Progress, take_cases
from ..workers.process import TaskFailed, Worker
from ..workers.remote import RemoteModule
from .draws_files import staging

if TYPE_CHECKING:
    from ..verify.judge import Witness
    from . import tasks
else:
    tasks = RemoteModule("chainmark.run.tasks")

_BUDGET_SECONDS = 1.0


def _location(record: RunCase, excerpt: efficiency.Excerpt) -> Location | None:
    """With no truth: that of the run that is ranked, or if that has not mixed, of the trial behind the verdict."""
    if record.has_truth or record.verdict is not Verdict.UNVERIFIED:
        return None
    if own := agreement.location(excerpt.thinned, record.names, record):
        own.mean = record.mean or own.mean
        return own
    if of_trial := copy.copy(record.location):
        of_trial.run_by = of_trial.run_by or record.ran_as
    return of_trial


@dataclass(frozen=True)
class RunPlan:
    """What `run` does, beyond what `verify` does."""

    budget: float | None
    sweeps: dict[str, list[int]]
    draws_file: Path | None
    profile: bool

    @classmethod
    def of(cls, options: RunOptions) -> RunPlan:
        sweeps = checked_sweeps(options.sweep or {})
        draws_file = check_writable(Path(options.save_draws).absolute()) if options.save_draws else None
        return cls(options.budget or (None if options.draws else _BUDGET_SECONDS), sweeps, draws_file, options.profile)

    def draws_path(self, target: str, targets: Sequence[str]) -> Path | None:
        if self.draws_file is None or len(targets) == 1:
            return self.draws_file
        name = re.sub(r"\W+", "-", target)[-60:]
        return self.draws_file.with_stem(f"{self.draws_file.stem}-{targets.index(target) + 1}-{name}")


def _in_working_order(cases: Sequence[Case]) -> list[Case]:
    groups = list(dict.fromkeys((case.target, case.sampler) for case in cases))

    def place(case: Case) -> tuple[int, int]:
        rung = LADDER.get(case.implementation)
        return groups.index((case.target, case.sampler)), rung.order if rung else 0

    return sorted(cases, key=place)


class _Runner:
    """Runs cases in turn. Nothing else of ours runs while one is compiled or timed."""

    def __init__(self, stack: ExitStack, cases: Sequence[Case], plan: RunPlan | None, patience: float) -> None:
        self._stack, self._plan, self._patience = stack, plan, patience
        self._targets = list(dict.fromkeys(case.target for case in cases))
        self.order = _in_working_order(cases)
        self._following = {case.label: after for case, after in zip(self.order, self.order[1:])}
        #: The next case's worker, and what waits until it has warmed up.
        self._ready: tuple[Worker, Callable[[], None]] | None = None
        self._witnesses: dict[tuple[str, str], Witness | None] = {}
        self._bad_targets: dict[tuple[str, str], TaskFailed] = {}
        self.done: dict[str, RunCase] = {}

    def _warm_up(self, case: Case, worker: Worker | None = None) -> tuple[Worker, Callable[[], None]]:
        worker = worker or self._stack.enter_context(Worker(patience=self._patience))
        return worker, worker.submit(tasks.warm_up, case.implementation)

    def take(self, case: Case) -> RunCase:
        record, group = RunCase.blank(case, timings=[]), (case.target, case.sampler)
        if self._plan:
            record.ns_per_step = record.compile_seconds = record.ess_per_second = record.mean = None
            record.converged = False
        try:
            if group in self._bad_targets:
                raise self._bad_targets[group]
            self._attempt(case, record)
        except TaskFailed as failure:
            record.fail(failure.fault, str(failure))
            if failure.fault is Fault.BAD_TARGET:
                self._bad_targets[group] = failure
        self.done[case.label] = record
        return record

    def _attempt(self, case: Case, record: RunCase) -> None:
        (worker, warmed_up), self._ready = self._ready or self._warm_up(case), None
        following = self._following.get(case.label)
        try:
            warmed_up()
            record.absorb(worker.call(tasks.prepare, case))
            if self._plan:
                self._measure_and_verify(worker, record, self._plan, following)
            else:
                self._start_verifying(worker, record)()
        except BaseException:
            worker.close()
            raise
        if self._plan or following is None or following.target != case.target:
            worker.close()
        else:
            self._ready = self._warm_up(following, worker)

    def _start_verifying(self, worker: Worker, record: RunCase) -> Callable[[], None]:
        """What this returns waits for the verdict, and records it."""
        group = record.target, record.sampler
        verified = worker.submit(tasks.verify, self._witnesses.get(group), is_measured=bool(self._plan))

        def wait() -> None:
            verification, witness = verified()
            record.absorb(verification)
            self._witnesses[group] = self._witnesses.get(group) or witness

        return wait

    def _measure_and_verify(self, worker: Worker, record: RunCase, plan: RunPlan, following: Case | None) -> None:
        measurement, excerpt, findings = worker.call(tasks.measure, plan.budget)
        sweeps = worker.call(tasks.sweep, plan.sweeps) if plan.sweeps else None
        record.absorb(measurement)
        if sweeps:
            record.sweeps = sweeps
        wait_for_verdict = self._start_verifying(worker, record)
        # The next case needs a fresh process for an honest compile time, and it can load meanwhile.
        self._ready = self._warm_up(following) if following else None
        record.absorb(efficiency.diagnose(excerpt))
        record.absorb(efficiency.rates(record, record.ess))
        record.absorb(efficiency.one_answer(findings, converged=record.converged and not record.unreached))
        wait_for_verdict()
        record.location = _location(record, excerpt)
        self._keep_if_best(worker, record, plan.draws_path(record.target, self._targets))

    def _keep_if_best(self, worker: Worker, record: RunCase, draws_path: Path | None) -> None:
        """The draws last only as long as their worker, so each case that takes the lead replaces the last."""
        rivals = [record, *(each for each in self.done.values() if each.target == record.target)]
        own, *_ = compared = ranking.compared(rivals)
        if ranking.is_worth_showing(own, compared):
            record.pictures = worker.call(tasks.picture)
        if draws_path and (ranking.best_of(compared) or own) is own:
            worker.call(tasks.save_draws, draws_path)
            for each in rivals:
                each.draws_file = str(draws_path) if each is record else None


def _hot_lines(cases: Sequence[Case], done: dict[str, RunCase], patience: float) -> Iterator[ProfileCase]:
    """A short profile of each of the user's own targets: as it was written if that ran, or else of the best case."""
    for target in dict.fromkeys(case.target for case in cases if is_users(case.target)):
        timed = [case for case in cases if case.target == target and done[case.label].ns_per_step]
        timed = [case for case in timed if case.implementation not in PEERS]
        best = ranking.best_of([done[case.label] for case in timed])
        chosen = [case for case in timed if case.implementation == AS_WRITTEN]
        for case in (chosen or [case for case in timed if done[case.label] is best])[:1]:
            yield quick_profile(case, patience)


def run_cases(cases: Sequence[Case], plan: RunPlan | None, patience: float, progress: Progress) -> RunResults:
    """With no plan it only verifies."""
    results, labels = RunResults.begin(Command.RUN if plan else Command.VERIFY), [case.label for case in cases]
    with staging(plan.draws_file if plan else None, results) as staged, ExitStack() as stack:
        runner = _Runner(stack, cases, replace(plan, draws_file=staged) if plan else None, patience)

        def as_asked(done: list[RunCase]) -> list[RunCase]:
            return ranking.compared(sorted(done, key=lambda record: labels.index(record.label)))

        def finish() -> None:
            stack.close()
            if plan and plan.profile:
                results.profiles = list(_hot_lines(cases, runner.done, patience))

        take_cases(results, runner.order, runner.take, progress, arrange=as_asked, finish=finish)
    if staged and results.cases:
        save(results, progress.paths)  # With where the draws are now.
    return results
