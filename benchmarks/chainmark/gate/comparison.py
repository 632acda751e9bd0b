"""Compare each case on two trees."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import results
from ..cases.table import Case
from ..measure.step_timer import steps_apart
from ..results import Record
from ..run.command import blank_record
from ..workers.process import PATIENCE, TaskFailed
from . import decision
from .decision import Ratio
from .efficiency_ratio import compare_mixing
from .pairs import BLOCK_SECONDS, SIDE, Pair, SideFailed, fresh_pair
from .trees import Tree

_SEEDED_RUN_SECONDS, _LEAST_SEEDED_STEPS, _MOST_SEEDED_VALUES = 0.5, 20, 2**20
# Runs longer than this come after a pilot, which tells a fresh worker's watch how long they may take.
_LONG_RUN_SECONDS = 0.5
_ABSENT = ("Missing", "Unsupported")


@dataclass(frozen=True)
class Gate:
    base: Tree
    head: Tree
    #: The folder of the checkout that the cases' file names start from.
    here: Path
    threshold: float
    patience: float = PATIENCE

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


def _stored(name: str, ratio: Ratio | None) -> Record:
    return {name: ratio and ratio.estimate, f"{name}_interval": ratio and [ratio.low, ratio.high]}


class _Comparison:
    def __init__(self, gate: Gate, case: Case, cases: int, numbers: Iterator[int]) -> None:
        self._gate, self._case, self._cases, self._numbers = gate, case, cases, numbers
        self._rng = random.Random()
        self._efficiency: Ratio | None = None
        self._steps, self._block_seconds = 0, 0.0
        #: The chains in a timed run, for a sampler that is not built in and so is timed in whole runs.
        self._run_chains: int | None = None
        self.record: Record = blank_record(case) | dict.fromkeys(("identical_draws", "correctness"))
        for name in ("ratio", "efficiency_ratio", "compile_ratio"):
            self.record |= _stored(name, None)

    def run(self, announce: Callable[[int], None]) -> None:
        try:
            verdict, evidence = self._measure(announce)
        except _Settled as settled:
            verdict, evidence = settled.args
        except SideFailed as failed:
            verdict, evidence = self._explain(failed)
        for tree in self._gate.trees:
            evidence = evidence.replace(f"{tree.folder}/", "")
        self.record |= {"verdict": verdict, "evidence": evidence}

    def _explain(self, failed: SideFailed) -> tuple[str, str]:
        base, head = (each if isinstance(each, TaskFailed) else None for each in (failed.base, failed.head))
        if head is None:
            return "broken", f"In the base: {base}"
        if head.kind in _ABSENT and base is None:
            return "missing", f"It ran in the base, but in the head {head}"
        if base is not None and {head.kind, base.kind} <= {*_ABSENT} and head.kind == "Unsupported":
            return "unsupported", str(head)
        return "wrong" if head.kind == "DroppedDraws" else "broken", f"In the head: {head}"

    def _measure(self, announce: Callable[[int], None]) -> tuple[str, str]:
        timings = self.record["timings"]

        def next_pair() -> decision.Blocks:
            announce(len(timings) + 1)
            timings.append(self._one_pair(is_first=not timings))
            return timings[-1]["base"], timings[-1]["head"]

        cost = decision.measure_cost(next_pair, self._gate.threshold, self._cases)
        self.record |= _stored("ratio", cost)
        if self._run_chains:
            self.record["whole_runs"] = self._whole_runs(self._run_chains)
        return self._conclude(cost)

    def _one_pair(self, *, is_first: bool) -> Record:
        with fresh_pair(self._gate.trees, next(self._numbers), self._gate.patience) as pair:
            base, head = self._prepare(pair)
            if is_first:
                self._check_sources(base, head)
                if not head["is_built_in"]:
                    # A plain function is called once a chain, so one chain is a whole run of it.
                    self._run_chains = 1 if base["is_function"] and head["is_function"] else self._case.chains
                self._compare_draws(pair)
            elif self._run_chains and self._block_seconds > _LONG_RUN_SECONDS:
                pair.both(f"{SIDE}:cost")
            compiles = {
                "base_compile_seconds": base["compile_seconds"],
                "head_compile_seconds": head["compile_seconds"],
            }
            pair.pin(self._rng)
            if self._run_chains:
                blocks = pair.time_runs(self._case, self._run_chains, self._rng)
                self._block_seconds = max(*blocks["base"], *blocks["head"])
            else:
                blocks = pair.time_blocks(self._steps, self._block_seconds, self._rng)
        return {"steps": self._steps * (self._run_chains or self._case.chains)} | blocks | compiles

    def _whole_runs(self, chains: int) -> Record:
        """What a timed run was, and how each side's time splits into set-up and steps."""
        found: Record = {"chains": chains, "steps": self._steps}
        for side in ("base", "head"):
            run = float(np.median([np.median(each[side]) for each in self.record["timings"]]))
            set_ups = [each[f"{side}_set_up_seconds"] for each in self.record["timings"]]
            set_up = None if None in set_ups else float(np.median(set_ups))
            found[side] = {
                "set_up_seconds": set_up,
                "ns_per_step": 1e9 * steps_apart(run, set_up or 0.0) / (chains * self._steps),
            }
        return found

    def _prepare(self, pair: Pair) -> tuple[Record, Record]:
        try:
            return pair.prepare(self._case, self._gate.trees, self._gate.here)
        except SideFailed as failed:
            predates_samplers = self._gate.head.samplers_folders() and not self._gate.base.samplers_folders()
            if isinstance(failed.head, TaskFailed) or not (failed.base.kind in _ABSENT or predates_samplers):
                raise
            self._check_correctness(pair)
            raise _Settled("new", f"In the base: {failed.base}") from None

    def _check_sources(self, base: Record, head: Record) -> None:
        self.record |= {key: head[key] for key in ("threads", "notes", "ran_as", "versions")}
        self.record["sources"] = {"base": base["files"], "head": head["files"]}
        if not head["files"]:
            raise _Settled("broken", "None of this case's code comes from this repository, so no commit can change it.")
        if not base["files"]:
            raise _Settled("new", "None of this case's code is in the base.")

    def _plan_timings(self, pair: Pair) -> tuple[int, int]:
        """Size the blocks or runs. It returns the tune and draws of the seeded run."""
        case = self._case
        (base_cost, values), (head_cost, _) = (pair.only(side, f"{SIDE}:cost") for side in ("base", "head"))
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
        self.record["identical_draws"] = _alike(*pair.both(f"{SIDE}:seeded_draws", *self._plan_timings(pair)))
        if self.record["identical_draws"]:
            return
        self._check_correctness(pair)
        level = decision.level("efficiency", self._cases)
        mixing = compare_mixing(pair, self._case, level, is_whole=bool(self._run_chains))
        self._efficiency = mixing.ratio
        self.record |= _stored("efficiency_ratio", mixing.ratio)
        if (
            self.record["correctness"] != "pass"
            and mixing.disagreement
            and _alike(*pair.both(f"{SIDE}:density_profile"))
        ):
            raise _Settled("wrong", f"The density is unchanged, but {mixing.disagreement}.")

    def _check_correctness(self, pair: Pair) -> None:
        judged = pair.only("head", f"{SIDE}:correctness")
        self.record["correctness"] = judged["verdict"]
        if judged["verdict"] in ("wrong", "stuck"):
            raise _Settled("wrong", judged["evidence"])

    def _conclude(self, cost: Ratio) -> tuple[str, str]:
        verdict = decision.overall(cost, self._efficiency, self._gate.threshold)
        said = [f"A {'whole run' if self._run_chains else 'step'} takes {cost.estimate:.3f}× the time"]
        if self._efficiency is not None:
            said.append(f"an effective draw takes {self._efficiency.estimate:.2f}× the steps")
            said.append(f"so {(cost * self._efficiency).estimate:.2f}× the time")
        elif not self.record["identical_draws"]:
            verdict = "slower" if verdict == "slower" else "inconclusive"
            said.append("the draws changed, and mix too slowly for their efficiency to be compared")
        base, head = np.array(
            [(each["base_compile_seconds"], each["head_compile_seconds"]) for each in self.record["timings"]]
        ).T
        if np.median(np.maximum(base, head)) > decision.LEAST_COMPILE_CHANGE_SECONDS:
            compiling = Ratio.of(head / base, decision.level("compile", self._cases))
            self.record |= _stored("compile_ratio", compiling)
            is_large = np.median(head - base) > decision.LEAST_COMPILE_CHANGE_SECONDS
            if is_large and compiling.verdict(decision.COMPILE_THRESHOLD, np.inf) == "slower":
                verdict = "slower"
                said.append(f"compiling takes {np.median(head):.1f} s, where it took {np.median(base):.1f} s")
        return verdict, ", ".join(said) + "."


def _describe(tree: Tree) -> Record:
    return {"commit": tree.commit, "description": tree.description}


def compare_cases(
    gate: Gate,
    cases: Sequence[Case],
    dropped: Sequence[Case],
    paths: Sequence[Path],
    announce: Callable[[int, Case, int], None] = lambda *_: None,
) -> Record:
    """`dropped` are the cases that only the base lists. On Ctrl-C it returns what it has."""
    saved = results.new_results("gate")
    saved |= {"base": _describe(gate.base), "head": _describe(gate.head), "threshold": gate.threshold}
    gone: dict[str, Any] = {
        "verdict": "missing",
        "evidence": "The base's pyproject.toml lists it, and the head's does not.",
    }
    numbers = itertools.count(1)
    saved["cases"] = [_Comparison(gate, case, 1, numbers).record | gone for case in dropped]
    try:
        for done, case in enumerate(cases):
            comparison = _Comparison(gate, case, len(cases), numbers)
            comparison.run(partial(announce, done, case))
            saved["versions"] |= comparison.record.pop("versions", {})
            saved["cases"].append(comparison.record)
            results.save(saved, paths)
        saved["complete"] = True
    except KeyboardInterrupt:
        pass
    results.save(saved, paths)
    return saved
