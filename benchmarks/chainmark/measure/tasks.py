"""What `run` and `verify` ask of a worker."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from chainmark_samplers import Result, Target, Unsupported, backends

from .. import peers
from ..cases.table import PEERS, TABLE, Case
from ..results import Record, imported_versions
from ..run import draws_files
from ..run.plot_data import pictures
from ..verify.judge import Witness, judge_or_inherit
from ..verify.reference import reference_for, typical_values
from .efficiency import Excerpt
from .prepared_case import Subject, prepare_subject
from .step_timer import ns_per_step, set_up_note, time_case
from .sweeps import sweep_axis

_subject: Subject
_result: Result


def subject() -> Subject:
    """The case that this worker last prepared."""
    return _subject


def warm_up(implementation: str) -> None:
    """Import what the case will need, so that importing is not counted as compiling."""
    if implementation in PEERS:
        with suppress(Unsupported):  # `prepare` will say so.
            peers.module_of(implementation)
    # Whatever is not a rung has its density compiled, by what the last rung imports.
    backends.get(implementation if implementation in backends.LADDER else backends.LADDER[-1])


def prepare(case: Case) -> Record:
    global _subject
    _subject = prepare_subject(case)
    if case.implementation == "auto" and case.has_default_chains:
        _subject = replace(_subject, case=replace(case, chains=TABLE["chains"][_subject.name]))
    return {
        "chains": _subject.case.chains,
        "ran_as": _subject.name,
        "threads": _subject.prepared.threads,
        "notes": _subject.notes,
        "compile_seconds": _subject.compile_seconds,
        "versions": imported_versions(),
    }


def _acceptance_rate(result: Result) -> float:
    if "acceptance_rate" in result.stats:
        return float(result.stats["acceptance_rate"].mean())
    moved = np.diff(result.positions, axis=1).any(axis=2)
    return float(moved.mean()) if moved.size else np.nan


def _estimates(target: Target, result: Result) -> Record:
    statistic, truth = typical_values(target)
    mean = result.draws.mean(axis=(0, 1))
    estimate = mean if statistic == "mean" else np.median(result.draws, axis=(0, 1))
    return {"names": list(result.names), "mean": mean, "statistic": statistic, "estimate": estimate, "truth": truth}


def _tuned(result: Result) -> Record:
    return result.sampler.summary() | {"rescued": result.tuning.rescued, "settled": result.tuning.settled}


def measure(budget: float | None) -> tuple[Record, Excerpt]:
    global _result
    timed = time_case(_subject, budget)
    result, excerpt = (_result := timed.result), Excerpt.of(timed.result.draws)
    counts: dict[str, Any] = {
        name: int(result.stats[name].sum()) if name in result.stats else None
        for name in ("evaluations", "nan_proposals", "divergences")
    }
    record = {
        "tune": result.tuning.steps,
        "run_seconds": timed.run_seconds,
        "set_up_seconds": timed.set_up_seconds,
        "notes": [*_subject.notes, *set_up_note(timed.run_seconds, timed.set_up_seconds)],
        "tuned": _tuned(result) if _subject.is_tuned else None,
        "findings": list(result.findings),
        "draws": result.draws.shape[1],
        "timings": [each._asdict() for each in timed.timings],
        **ns_per_step(timed.timings),
        "acceptance_rate": _acceptance_rate(result),
        "unreached": reference_for(_subject.target).unreached(excerpt.thinned),
    }
    return record | counts | _estimates(_subject.target, result), excerpt


def sweep(sweeps: dict[str, list[int]]) -> Record:
    fixed = _subject.frozen_by(_result) if _subject.is_tuned else _subject
    if _subject.is_tuning_peer:
        return {}
    sizes = _result.tuning.steps, _result.draws.shape[1]
    return {"sweeps": {axis: sweep_axis(fixed, axis, values, *sizes) for axis, values in sweeps.items()}}


def picture() -> Record:
    return {"pictures": pictures(_subject, _result)}


def save_draws(path: Path) -> None:
    draws_files.stage(_result, path)


def verify(witness: Witness | None, is_measured: bool) -> tuple[Record, Witness | None]:
    """A case that `is_measured` has its R-hat from that run, so the evidence leaves out the trial's."""
    began = time.perf_counter()
    judgement, witness = judge_or_inherit(_subject, witness)
    record = judgement.record(with_diagnosis=not is_measured) | {"has_truth": reference_for(_subject.target).known}
    return record | {"verify_seconds": time.perf_counter() - began}, witness
