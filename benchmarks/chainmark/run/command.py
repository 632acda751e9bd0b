"""`run` and `verify`: take each case through a worker, and save after each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .. import results
from ..cases.selection import is_users
from ..cases.table import PEERS, Case
from ..measure import efficiency
from ..results import Record, agreement, ranking
from ..workers.process import PATIENCE, TaskFailed, Worker

_TASKS = "chainmark.measure.tasks"
_BUDGET_SECONDS = 1.0
_VERDICT_OF_ERROR = {"Unsupported": "unsupported", "DroppedDraws": "wrong"}
# The interpreted implementations come last, to take over a verdict, and among them the fastest first.
_LATE = {"numpy": 1, "vectorize": 2, "scipy": 3}


def blank_record(case: Case) -> Record:
    record = {each.name: getattr(case, each.name) for each in fields(case) if each.repr}
    return record | {"verdict": "broken", "evidence": "", "notes": [], "timings": []}


def failure_record(failure: TaskFailed) -> Record:
    return {"verdict": _VERDICT_OF_ERROR.get(failure.kind, "broken"), "evidence": str(failure)}


def _location(record: Record, excerpt: efficiency.Excerpt) -> Record | None:
    """With no truth: that of the run that is ranked, or if that has not mixed, of the trial behind the verdict."""
    if record["has_truth"] or record["verdict"] != "unverified":
        return None
    of_trial = record["location"] and {"run_by": record["ran_as"]} | record["location"]
    own = agreement.location(excerpt.thinned, record["names"], record)
    return own | {"mean": record["mean"]} if own else of_trial


@dataclass(frozen=True)
class RunPlan:
    """What `run` does, beyond what `verify` does."""

    budget: float | None
    sweeps: dict[str, list[int]]
    draws_file: Path | None
    profile: bool

    @classmethod
    def asked(
        cls, budget: float | None, draws: int | None, sweeps: dict[str, list[int]], draws_file: Any, *, profile: bool
    ) -> RunPlan:
        if budget is not None and not 0 < budget < 1e9:
            raise ValueError(f"--budget must be a positive number of seconds, not {budget}")
        draws_file = draws_file and results.check_writable(Path(draws_file).absolute())
        return cls(budget or (None if draws else _BUDGET_SECONDS), sweeps, draws_file, profile)

    def draws_path(self, target: str, targets: Sequence[str]) -> Path | None:
        if self.draws_file is None or len(targets) == 1:
            return self.draws_file
        name = re.sub(r"\W+", "-", target)[-60:]
        return self.draws_file.with_stem(f"{self.draws_file.stem}-{targets.index(target) + 1}-{name}")


class _Runner:
    """Runs cases in turn. Nothing else of ours runs while one is compiled or timed."""

    def __init__(self, stack: ExitStack, plan: RunPlan | None, targets: Sequence[str], patience: float) -> None:
        self._stack, self._plan, self._targets, self._patience = stack, plan, targets, patience
        self._ready: Worker | None = None
        self._witnesses: dict[tuple[str, str], Any] = {}
        self._bad_targets: dict[tuple[str, str], TaskFailed] = {}
        self.done: dict[str, Record] = {}

    def _start_worker(self, case: Case) -> Worker:
        worker = self._stack.enter_context(Worker(patience=self._patience))
        worker.submit(f"{_TASKS}:warm_up", case.implementation)
        return worker

    def run(self, case: Case, following: Case | None) -> Record:
        record, group = blank_record(case), (case.target, case.sampler)
        if self._plan:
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

    def _keep_if_best(self, worker: Worker, record: Record, draws_path: Path | None) -> None:
        """The draws last only as long as their worker, so each case that takes the lead replaces the last."""
        rivals = [record, *(each for each in self.done.values() if each["target"] == record["target"])]
        own, *_ = compared = ranking.compared(rivals)
        if ranking.is_worth_showing(own, compared):
            record |= worker.call(f"{_TASKS}:picture")
        if draws_path and (ranking.best_of(compared) or own) is own:
            worker.call(f"{_TASKS}:save_draws", draws_path)
            for each in rivals:
                each["draws_file"] = str(draws_path) if each is record else None

    def _attempt(self, case: Case, following: Case | None, record: Record) -> None:
        worker, self._ready = self._ready or self._start_worker(case), None
        group = case.target, case.sampler
        try:
            worker.receive()
            record |= worker.call(f"{_TASKS}:prepare", case)
            if self._plan:
                measured, excerpt = worker.call(f"{_TASKS}:measure", self._plan.budget)
                record |= measured | (worker.call(f"{_TASKS}:sweep", self._plan.sweeps) if self._plan.sweeps else {})
            worker.submit(f"{_TASKS}:verify", self._witnesses.get(group), bool(self._plan))
            if self._plan:
                # The next case needs a fresh process for an honest compile time, and it can load meanwhile.
                self._ready = self._start_worker(following) if following else None
                record |= efficiency.diagnose(excerpt)
                converged = record["converged"] and not record["unreached"]
                record |= efficiency.rates(record) | efficiency.one_answer(record.pop("findings"), converged=converged)
            judged, witness = worker.receive()
            record |= judged
            self._witnesses[group] = self._witnesses.get(group) or witness
            if self._plan:
                record["location"] = _location(record, excerpt)
                self._keep_if_best(worker, record, self._plan.draws_path(case.target, self._targets))
        except BaseException:
            worker.close()
            raise
        if self._plan or following is None or following.target != case.target:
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


def _hot_lines(cases: Sequence[Case], done: dict[str, Record], patience: float) -> Iterator[Record]:
    """A short profile of each of the user's own targets: as it was written if that ran, or else of the best case."""
    from ..profile.command import quick_profile

    for target in dict.fromkeys(case.target for case in cases if is_users(case.target)):
        timed = [case for case in cases if case.target == target and done[case.label].get("ns_per_step")]
        timed = [case for case in timed if case.implementation not in PEERS]
        best = ranking.best_of([done[case.label] for case in timed])
        chosen = [case for case in timed if case.implementation == "scipy"]
        for case in (chosen or [case for case in timed if done[case.label] is best])[:1]:
            yield quick_profile(case, patience)


def run_cases(
    cases: Sequence[Case],
    paths: Sequence[Path],
    plan: RunPlan | None,
    *,
    patience: float = PATIENCE,
    announce: Callable[[int, Case], None] = lambda *_: None,
) -> Record:
    """With no plan it only verifies. On Ctrl-C it returns what it has, with `complete` false."""
    saved = results.new_results("run" if plan else "verify")
    try:
        with ExitStack() as stack:
            runner = _Runner(stack, plan, list(dict.fromkeys(case.target for case in cases)), patience)
            done = runner.done
            for case, following in _in_working_order(cases):
                announce(len(done), case)
                done[case.label] = runner.run(case, following)
                saved["versions"] |= results.imported_versions() | done[case.label].pop("versions", {})
                saved["cases"] = ranking.compared([done[each.label] for each in cases if each.label in done])
                results.save(saved, paths)
        if plan and plan.profile:
            saved["profiles"] = list(_hot_lines(cases, done, patience))
        saved["complete"] = True
    except KeyboardInterrupt:
        pass
    if saved["cases"]:
        results.save(saved, paths)
    return saved
