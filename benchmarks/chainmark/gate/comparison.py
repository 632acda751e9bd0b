"""Compare each case on two trees."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cases.faults import Fault
from ..cases.table import Case
from ..measure.step_times import steps_apart
from ..results.file_records import Command, GateResults
from ..results.gate_records import GateCase, PairTiming, Revision, SideCost, Sources, WholeRuns
from ..results.verdict import Verdict
from ..workers.case_loop import Progress, take_cases
from . import decision
from .decision import Ratio
from .efficiency_ratio import compare_mixing
from .pairs import BLOCK_SECONDS, Pair, SideFailed, fresh_pair, tasks
from .sides import PreparedSide, Side
from .trees import Tree

_SEEDED_RUN_SECONDS, _LEAST_SEEDED_STEPS, _MOST_SEEDED_VALUES = 0.5, 20, 2**20
# Runs longer than this come after a pilot, which tells a fresh worker's watch how long they may take.
_LONG_RUN_SECONDS = 0.5


@dataclass(frozen=True)
class Gate:
    base: Tree
    head: Tree
    #: The folder of the checkout that the cases' file names start from.
    here: Path
    threshold: float
    patience: float

    @property
    def trees(self) -> tuple[Tree, Tree]:
        return self.base, self.head


class _Settled(Exception):
    """A verdict and its evidence, reached without timing."""


def _alike(base: np.ndarray, head: np.ndarray) -> bool:
    """Up to round-off."""
    finite = base[np.isfinite(base)]
    return base.shape == head.shape and np.allclose(
        base, head, rtol=0, atol=1e-9 * np.ptp(finite) if finite.size else 0, equal_nan=True
    )


def _stored(ratio: Ratio | None) -> tuple[float | None, list[float] | None]:
    return (ratio.estimate, [ratio.low, ratio.high]) if ratio else (None, None)


def _blank(case: Case) -> GateCase:
    record = GateCase.blank(case, identical_draws=None, correctness=None)
    record.ratio = record.ratio_interval = record.efficiency_ratio = record.efficiency_ratio_interval = None
    record.compile_ratio = record.compile_ratio_interval = None
    return record


class _Comparison:
    def __init__(self, gate: Gate, case: Case, cases: int, numbers: Iterator[int]) -> None:
        self._gate, self._case, self._cases, self._numbers = gate, case, cases, numbers
        self._rng = random.Random()
        self._efficiency: Ratio | None = None
        self._steps, self._block_seconds = 0, 0.0
        #: The chains in a timed run, for a sampler that is not built in and so is timed in whole runs.
        self._run_chains: int | None = None
        self.record = _blank(case)

    def run(self, announce: Callable[[int], None]) -> GateCase:
        try:
            verdict, evidence = self._measure(announce)
        except _Settled as settled:
            verdict, evidence = settled.args
        except SideFailed as failed:
            verdict, evidence = self._explain(failed)
        for tree in self._gate.trees:
            evidence = evidence.replace(f"{tree.folder}/", "")
        self.record.verdict, self.record.evidence = verdict, evidence
        return self.record

    def _explain(self, failed: SideFailed) -> tuple[Verdict, str]:
        base, head = failed.base, failed.head
        if head is None:
            return Verdict.BROKEN, f"In the base: {base}"
        if head.fault.is_absence and base is None:
            return Verdict.MISSING, f"It ran in the base, but in the head {head}"
        if base is not None and base.fault.is_absence and head.fault.is_unsupported:
            return Verdict.UNSUPPORTED, str(head)
        return Verdict.WRONG if head.fault is Fault.DROPPED_DRAWS else Verdict.BROKEN, f"In the head: {head}"

    def _measure(self, announce: Callable[[int], None]) -> tuple[Verdict, str]:
        timings = self.record.timings

        def next_pair() -> decision.Blocks:
            announce(len(timings) + 1)
            timings.append(self._one_pair(is_first=not timings))
            return timings[-1].base, timings[-1].head

        cost = decision.measure_cost(next_pair, self._gate.threshold, self._cases)
        self.record.ratio, self.record.ratio_interval = _stored(cost)
        if self._run_chains:
            self.record.whole_runs = self._whole_runs(self._run_chains)
        return self._conclude(cost)

    def _one_pair(self, *, is_first: bool) -> PairTiming:
        with fresh_pair(self._gate.trees, next(self._numbers), self._gate.patience) as pair:
            base, head = self._prepare(pair)
            if is_first:
                self._check_sources(base, head)
                if not head.is_built_in:
                    # A plain function is called once a chain, so one chain is a whole run of it.
                    self._run_chains = 1 if base.is_function and head.is_function else self._case.chains
                self._compare_draws(pair)
            elif self._run_chains and self._block_seconds > _LONG_RUN_SECONDS:
                pair.both(tasks.cost)
            pair.pin(self._rng)
            if self._run_chains:
                timing = pair.time_runs(self._case, self._run_chains, self._rng)
                self._block_seconds = max(*timing.base, *timing.head)
            else:
                timing = pair.time_blocks(self._case, self._steps, self._block_seconds, self._rng)
        timing.base_compile_seconds = base.preparation.compile_seconds or 0.0
        timing.head_compile_seconds = head.preparation.compile_seconds or 0.0
        return timing

    def _whole_runs(self, chains: int) -> WholeRuns:
        """What a timed run was, and how each side's time splits into set-up and steps."""

        def cost(pairs: Sequence[tuple[Sequence[float], float | None]]) -> SideCost:
            run = float(np.median([np.median(runs) for runs, _ in pairs]))
            set_ups = [set_up for _, set_up in pairs if set_up is not None]
            set_up = float(np.median(set_ups)) if len(set_ups) == len(pairs) else None
            step = steps_apart(run, set_up or 0.0) / (chains * self._steps)
            return SideCost(set_up_seconds=set_up, ns_per_step=1e9 * step)

        base = cost([(each.base, each.base_set_up_seconds) for each in self.record.timings])
        head = cost([(each.head, each.head_set_up_seconds) for each in self.record.timings])
        return WholeRuns(chains=chains, steps=self._steps, base=base, head=head)

    def _prepare(self, pair: Pair) -> tuple[PreparedSide, PreparedSide]:
        try:
            return pair.prepare(self._case, self._gate.trees, self._gate.here)
        except SideFailed as failed:
            predates_samplers = self._gate.head.samplers_folders() and not self._gate.base.samplers_folders()
            if failed.head or not ((failed.base and failed.base.fault.is_absence) or predates_samplers):
                raise
            self._check_correctness(pair)
            raise _Settled(Verdict.NEW, f"In the base: {failed.base}") from None

    def _check_sources(self, base: PreparedSide, head: PreparedSide) -> None:
        record, prepared = self.record, head.preparation
        record.threads, record.notes, record.ran_as = prepared.threads, prepared.notes, prepared.ran_as
        record.versions, record.sources = prepared.versions, Sources(base=base.files, head=head.files)
        if not head.files:
            raise _Settled(
                Verdict.BROKEN, "None of this case's code comes from this repository, so no commit can change it."
            )
        if not base.files:
            raise _Settled(Verdict.NEW, "None of this case's code is in the base.")

    def _plan_timings(self, pair: Pair) -> tuple[int, int]:
        """Size the blocks or runs. It returns the tune and draws of the seeded run."""
        case = self._case
        (base_cost, values), (head_cost, _) = (pair.only(side, tasks.cost) for side in Side)
        if self._run_chains:
            self._steps = case.fixed_tune + case.draws
            return case.fixed_tune, case.draws
        slower = max(base_cost, head_cost)
        self._steps = max(1, round(BLOCK_SECONDS / slower))
        self._block_seconds = self._steps * slower
        affordable = min(case.fixed_tune + case.draws, _SEEDED_RUN_SECONDS / slower, _MOST_SEEDED_VALUES / values)
        steps = max(_LEAST_SEEDED_STEPS, int(affordable))
        tune = min(case.fixed_tune, steps // 2)
        return tune, steps - tune

    def _compare_draws(self, pair: Pair) -> None:
        self.record.identical_draws = _alike(*pair.both(tasks.seeded_draws, *self._plan_timings(pair)))
        if self.record.identical_draws:
            return
        self._check_correctness(pair)
        level = decision.level("efficiency", self._cases)
        mixing = compare_mixing(pair, self._case, level, is_whole=bool(self._run_chains))
        self._efficiency = mixing.ratio
        self.record.efficiency_ratio, self.record.efficiency_ratio_interval = _stored(mixing.ratio)
        if (
            self.record.correctness is not Verdict.PASS
            and mixing.disagreement
            and _alike(*pair.both(tasks.density_profile))
        ):
            raise _Settled(Verdict.WRONG, f"The density is unchanged, but {mixing.disagreement}.")

    def _check_correctness(self, pair: Pair) -> None:
        judged = pair.only(Side.HEAD, tasks.correctness)
        self.record.correctness = judged.verdict
        if judged.verdict.is_faulty:
            raise _Settled(Verdict.WRONG, judged.evidence)

    def _conclude(self, cost: Ratio) -> tuple[Verdict, str]:
        verdict = decision.overall(cost, self._efficiency, self._gate.threshold)
        said = [f"A {'whole run' if self._run_chains else 'step'} takes {cost.estimate:.3f}× the time"]
        if self._efficiency is not None:
            said.append(f"an effective draw takes {self._efficiency.estimate:.2f}× the steps")
            said.append(f"so {(cost * self._efficiency).estimate:.2f}× the time")
        elif not self.record.identical_draws:
            verdict = Verdict.SLOWER if verdict is Verdict.SLOWER else Verdict.INCONCLUSIVE
            said.append("the draws changed, and mix too slowly for their efficiency to be compared")
        base, head = np.array(
            [(each.base_compile_seconds, each.head_compile_seconds) for each in self.record.timings]
        ).T
        if np.median(np.maximum(base, head)) > decision.LEAST_COMPILE_CHANGE_SECONDS:
            compiling = Ratio.of(head / base, decision.level("compile", self._cases))
            self.record.compile_ratio, self.record.compile_ratio_interval = _stored(compiling)
            is_large = np.median(head - base) > decision.LEAST_COMPILE_CHANGE_SECONDS
            if is_large and compiling.verdict(decision.COMPILE_THRESHOLD, np.inf) is Verdict.SLOWER:
                verdict = Verdict.SLOWER
                said.append(f"compiling takes {np.median(head):.1f} s, where it took {np.median(base):.1f} s")
        return verdict, ", ".join(said) + "."


def compare_cases(gate: Gate, cases: Sequence[Case], dropped: Sequence[Case], progress: Progress) -> GateResults:
    """`dropped` are the cases that only the base lists."""
    base, head = (Revision(commit=tree.commit, description=tree.description) for tree in gate.trees)
    results = GateResults.begin(Command.GATE, base=base, head=head, threshold=gate.threshold)
    for case in dropped:
        results.cases.append(record := _blank(case))
        record.verdict = Verdict.MISSING
        record.evidence = "The base's pyproject.toml lists it, and the head's does not."
    numbers = itertools.count(1)

    def take(case: Case) -> GateCase:
        comparison = _Comparison(gate, case, len(cases), numbers)
        return comparison.run(lambda pair: progress.announce(f"{case.label}, pair {pair}"))

    take_cases(results, cases, take, progress)
    return results
