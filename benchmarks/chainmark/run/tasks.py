"""What `run` and `verify` ask of a worker."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chainmark_samplers import Finding, Result

from ..measure.efficiency import Excerpt
from ..measure.step_timer import set_up_note, time_case
from ..measure.step_times import ns_per_step
from ..measure.sweeps import sweep_axis
from ..measure.tasks import prepare, subject, warm_up
from ..results.run_records import Measurement, Picture, SweepPoint, Verification
from ..verify.judge import Witness, judge_or_inherit
from ..verify.reference import reference_for, typical_values
from . import draws_files
from .plot_data import pictures

__all__ = ["measure", "picture", "prepare", "save_draws", "sweep", "verify", "warm_up"]

_result: Result


class Measured(NamedTuple):
    measurement: Measurement
    # The parent diagnoses the run from these, while the worker verifies.
    excerpt: Excerpt
    findings: list[Finding]


def _acceptance_rate(result: Result) -> float:
    if "acceptance_rate" in result.stats:
        return float(result.stats["acceptance_rate"].mean())
    moved = np.diff(result.positions, axis=1).any(axis=2)
    return float(moved.mean()) if moved.size else np.nan


def _total(result: Result, name: str) -> int | None:
    return int(result.stats[name].sum()) if name in result.stats else None


def measure(budget: float | None) -> Measured:
    global _result
    timed, target = time_case(subject(), budget), subject().target
    result, excerpt = (_result := timed.result), Excerpt.of(timed.result.draws)
    (step, interval), (statistic, truth) = ns_per_step(timed.timings), typical_values(target)
    mean = result.draws.mean(axis=(0, 1))
    tuning = {"rescued": result.tuning.rescued, "settled": result.tuning.settled}
    measurement = Measurement(
        tune=result.tuning.steps,
        run_seconds=timed.run_seconds,
        set_up_seconds=timed.set_up_seconds,
        notes=[*subject().notes, *set_up_note(timed)],
        tuned=result.sampler.summary() | tuning if subject().is_tuned else None,
        draws=result.draws.shape[1],
        timings=timed.timings,
        ns_per_step=step,
        ns_per_step_interval=interval,
        acceptance_rate=_acceptance_rate(result),
        unreached=reference_for(target).unreached(excerpt.thinned),
        evaluations=_total(result, "evaluations"),
        nan_proposals=_total(result, "nan_proposals"),
        divergences=_total(result, "divergences"),
        names=list(result.names),
        mean=mean.tolist(),
        statistic=statistic,
        estimate=(mean if statistic == "mean" else np.median(result.draws, axis=(0, 1))).tolist(),
        truth=None if truth is None else np.asarray(truth).tolist(),
    )
    return Measured(measurement, excerpt, list(result.findings))


def sweep(sweeps: dict[str, list[int]]) -> dict[str, list[SweepPoint]]:
    if subject().is_tuning_peer:
        return {}
    fixed = subject().frozen_by(_result) if subject().is_tuned else subject()
    sizes = _result.tuning.steps, _result.draws.shape[1]
    return {axis: sweep_axis(fixed, axis, values, *sizes) for axis, values in sweeps.items()}


def picture() -> list[Picture]:
    return pictures(subject(), _result)


def save_draws(path: Path) -> None:
    draws_files.stage(_result, path)


def verify(witness: Witness | None, *, is_measured: bool) -> tuple[Verification, Witness | None]:
    """A case that `is_measured` has its R-hat from that run, so the evidence leaves out the trial's."""
    began = time.perf_counter()
    judgement, witness = judge_or_inherit(subject(), witness)
    record = judgement.record(with_diagnosis=not is_measured)
    record.has_truth, record.verify_seconds = reference_for(subject().target).known, time.perf_counter() - began
    return record, witness
