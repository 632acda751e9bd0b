"""A fresh worker for each side, and timing them against each other."""

from __future__ import annotations

import os
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..cases.table import Case
from ..results.gate_records import PairTiming
from ..workers.process import P, R, TaskFailed, Worker
from ..workers.remote import RemoteModule
from . import import_paths
from .sides import PreparedSide, Side
from .trees import Tree

if TYPE_CHECKING:
    from . import tasks
else:
    tasks = RemoteModule("chainmark.gate.tasks")

__all__ = ["BLOCK_SECONDS", "Pair", "SideFailed", "fresh_pair", "tasks"]

# Short enough that both sides meet the same state of the machine.
BLOCK_SECONDS = 0.004
_SECONDS_A_SIDE, _LEAST_BLOCKS = 0.25, 5
# Whole runs are longer than blocks, so they take more time for the same noise.
_RUN_SECONDS_A_SIDE, _MOST_RUNS = 0.6, 60


class SideFailed(Exception):
    """Holds the failure of each side that had one."""

    def __init__(self, failures: dict[Side, TaskFailed]) -> None:
        self.base, self.head = failures.get(Side.BASE), failures.get(Side.HEAD)


def _gathered(waits: Sequence[Callable[[], R]]) -> tuple[R, R]:
    answers, failures = [], {}
    for side in Side:
        try:
            answers.append(waits[side]())
        except TaskFailed as failure:
            failures[side] = failure
    if failures:
        raise SideFailed(failures)
    return answers[Side.BASE], answers[Side.HEAD]


def _in_turns(turns: Iterable[int], ask: Callable[[Side, int], R], rng: random.Random) -> tuple[list[R], list[R]]:
    """Each side's answer in each turn. Which side goes first is random."""
    answers: tuple[list[R], list[R]] = [], []
    for turn in turns:
        for side in rng.sample(list(Side), 2):
            answers[side].append(ask(side, turn))
    return answers


@dataclass(frozen=True)
class Pair:
    workers: Sequence[Worker]

    def both(self, task: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs) -> tuple[R, R]:
        """Run on both sides at once."""
        return _gathered([worker.submit(task, *arguments, **keywords) for worker in self.workers])

    def only(self, side: Side, task: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return self.workers[side].call(task, *arguments, **keywords)
        except TaskFailed as failure:
            raise SideFailed({side: failure}) from None

    def prepare(self, case: Case, trees: Sequence[Tree], here: Path) -> tuple[PreparedSide, PreparedSide]:
        _gathered([worker.submit(import_paths.enter, here, tree) for worker, tree in zip(self.workers, trees)])
        return _gathered([worker.submit(tasks.prepare, case, tree) for worker, tree in zip(self.workers, trees)])

    def pin(self, rng: random.Random) -> None:
        """Both to one core, so that neither gets the better of two."""
        if hasattr(os, "sched_getaffinity"):
            self.both(tasks.pin, rng.choice(sorted(os.sched_getaffinity(0))))

    def time_blocks(self, case: Case, steps: int, block_seconds: float, rng: random.Random) -> PairTiming:
        count = max(_LEAST_BLOCKS, round(_SECONDS_A_SIDE / block_seconds))
        self.both(tasks.begin_blocks, steps, 1 + count // 10)
        base, head = _in_turns(range(count), lambda side, _: self.only(side, tasks.block), rng)
        return PairTiming(steps=steps * case.chains, base=base, head=head)

    def time_runs(self, case: Case, chains: int, rng: random.Random) -> PairTiming:
        """Whole runs of the case's length, and their set-up alone."""

        def run(side: Side, number: int) -> float:
            return self.only(side, tasks.whole_run, chains, case.fixed_tune, case.draws, case.seed + number)

        (base_set_up,), (head_set_up,) = _in_turns([0], lambda side, _: self.only(side, tasks.set_up, chains), rng)
        base, head = _in_turns([0], run, rng)
        count = min(int(_RUN_SECONDS_A_SIDE / max(*base, *head)), _MOST_RUNS)
        more_base, more_head = _in_turns(range(1, 1 + count), run, rng)
        return PairTiming(
            steps=(case.fixed_tune + case.draws) * chains,
            base=base + more_base,
            head=head + more_head,
            base_set_up_seconds=base_set_up,
            head_set_up_seconds=head_set_up,
        )


@contextmanager
def fresh_pair(trees: Sequence[Tree], number: int, patience: float) -> Iterator[Pair]:
    def environment(tree: Tree) -> dict[str, str]:
        return {
            # New for each pair, so that a user's `cache=True` neither goes stale nor hides the compile time.
            "NUMBA_CACHE_DIR": str(tree.folder.with_name(f"numba-{tree.side}-{number}")),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": str(number),
        }

    with ExitStack() as stack:
        yield Pair([stack.enter_context(Worker(patience=patience, environment=environment(tree))) for tree in trees])
