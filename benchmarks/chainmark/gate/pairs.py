"""A fresh worker for each side, and timing them against each other."""

from __future__ import annotations

import itertools
import os
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cases.table import Case
from ..results import Record
from ..workers.process import TaskFailed, Worker
from .trees import Tree

SIDE = "chainmark.gate.tasks"
# Short enough that both sides meet the same state of the machine.
BLOCK_SECONDS = 0.004
_SECONDS_A_SIDE, _LEAST_BLOCKS = 0.25, 5
# Whole runs are longer than blocks, so they take more time for the same noise.
_RUN_SECONDS_A_SIDE, _MOST_RUNS = 0.6, 60


class SideFailed(Exception):
    """Holds each side's answer, or its `TaskFailed`."""

    def __init__(self, base: Any, head: Any) -> None:
        self.base, self.head = base, head


@dataclass(frozen=True)
class Pair:
    base: Worker
    head: Worker

    def both(self, function: str, *arguments: Any, last: Sequence[Any] = ()) -> tuple[Any, Any]:
        """Run on both sides at once. `last` has one more argument for each."""
        for index, worker in enumerate((self.base, self.head)):
            worker.submit(function, *arguments, *last[index : index + 1])
        answers = []
        for worker in (self.base, self.head):
            try:
                answers.append(worker.receive())
            except TaskFailed as failure:
                answers.append(failure)
        if any(isinstance(each, TaskFailed) for each in answers):
            raise SideFailed(*answers)
        return answers[0], answers[1]

    def only(self, side: str, function: str, *arguments: Any) -> Any:
        try:
            return getattr(self, side).call(function, *arguments)
        except TaskFailed as failure:
            raise SideFailed(*((failure, None) if side == "base" else (None, failure))) from None

    def prepare(self, case: Case, trees: Sequence[Tree], here: Path) -> tuple[Record, Record]:
        self.both("chainmark.gate.import_paths:enter", here, last=trees)
        return self.both(f"{SIDE}:prepare", case, last=trees)

    def pin(self, rng: random.Random) -> None:
        """Both to one core, so that neither gets the better of two."""
        if hasattr(os, "sched_getaffinity"):
            self.both(f"{SIDE}:pin", rng.choice(sorted(os.sched_getaffinity(0))))

    def _in_turns(self, function: str, turns: Iterable[Sequence[Any]], rng: random.Random) -> dict[str, list[Any]]:
        """Each side's answers to each turn's arguments. Which side goes first is random."""
        seconds: dict[str, list[Any]] = {"base": [], "head": []}
        for arguments in turns:
            for side in rng.sample(list(seconds), 2):
                seconds[side].append(self.only(side, function, *arguments))
        return seconds

    def time_blocks(self, steps: int, block_seconds: float, rng: random.Random) -> Record:
        count = max(_LEAST_BLOCKS, round(_SECONDS_A_SIDE / block_seconds))
        self.both(f"{SIDE}:begin_blocks", steps, 1 + count // 10)
        return self._in_turns(f"{SIDE}:block", [()] * count, rng)

    def time_runs(self, case: Case, chains: int, rng: random.Random) -> Record:
        """Whole runs of the case's length, and their set-up alone."""
        function = f"{SIDE}:whole_run"
        set_ups = self._in_turns(f"{SIDE}:set_up", [(chains,)], rng)
        runs = ((chains, case.fixed_tune, case.draws, case.seed + number) for number in itertools.count())
        seconds = self._in_turns(function, itertools.islice(runs, 1), rng)
        count = min(int(_RUN_SECONDS_A_SIDE / max(*seconds["base"], *seconds["head"])), _MOST_RUNS)
        more = self._in_turns(function, itertools.islice(runs, count), rng)
        return {side: seconds[side] + more[side] for side in seconds} | {
            f"{side}_set_up_seconds": each for side, (each,) in set_ups.items()
        }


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
        yield Pair(*(stack.enter_context(Worker(patience=patience, environment=environment(tree))) for tree in trees))
