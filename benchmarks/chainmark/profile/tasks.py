"""What `profile` asks of a worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from numba.extending import is_jitted

from chainmark_samplers import Unsupported

from ..cases.selection import is_users
from ..cases.table import PEERS, UNCOMPILED, Case
from ..cases.user_code import load_implementation
from ..measure import tasks
from ..measure.step_timer import frozen
from ..results.atomic_files import WriteFailed, write_with
from ..results.case_records import Timing
from ..results.profile_records import Mode, ProfileCase
from ..results.verdict import Verdict
from . import interpreted, interrupts, numba_internals
from .runs import Runs
from .source_lines import interpret
from .stack_samplers import MachineSampling, PythonSampling
from .stacks import Sample, charged

# With fewer, the runs go on for up to so many seconds more.
_ENOUGH_SAMPLES, _EXTRA_SECONDS = 50, 1.0
# Tracing counts every line, so it needs less time than sampling does.
_TRACED_SHARE = 1 / 3
_NO_SAMPLES = (
    "no sample fell in the sampler or its density. Samples follow this process's CPU time, so code that sleeps, "
    "waits for another process or sets its own SIGPROF timer gets none"
)


def _why_no_compiled_profile() -> str | None:
    missing = numba_internals.missing_names()
    return f"this Numba has no {missing[0]}" if missing else interrupts.why_unavailable()


def _typical_seconds(timings: Sequence[Timing]) -> float:
    return statistics.median(each.seconds for each in timings)


def _sampled(runs: Runs, seconds: float, sampling: MachineSampling | PythonSampling) -> list[Timing]:
    timings: list[Timing] = []
    began = time.perf_counter()
    # One timer for all the runs: started afresh, it would miss the beginning of each, and all of a short one.
    with sampling.running():
        while not timings or time.perf_counter() - began < seconds + _EXTRA_SECONDS * (
            sampling.count < _ENOUGH_SAMPLES
        ):
            timings.append(runs.take())
    return timings


def _add_compiled(record: ProfileCase, runs: Runs, timings: list[Timing], samples: list[Sample]) -> None:
    if all(charged(sample) is None for sample in samples):
        raise ValueError(_NO_SAMPLES)
    plain = [runs.take() for _ in timings[::3]]
    record.mode, record.timings = Mode.COMPILED, timings
    record.slowdown = _typical_seconds(timings) / _typical_seconds(plain)
    record.absorb(interpret(samples, None))


def _add_interpreted(
    record: ProfileCase, runs: Runs, seconds: float, timings: list[Timing], samples: list[Sample], lprof: Path | None
) -> None:
    traced: list[Timing] = []

    def repeat() -> None:
        began = time.perf_counter()
        while not traced or time.perf_counter() - began < _TRACED_SHARE * seconds:
            traced.append(runs.take())

    lines, dump = interpreted.profile(runs.trial, repeat, samples)
    if not lines:
        raise ValueError("none of the code that ran has source lines to profile")
    record.mode, record.timings = Mode.INTERPRETED, traced
    record.slowdown = _typical_seconds(traced) / _typical_seconds(timings)
    record.absorb(interpret(samples, lines))
    if lprof is not None:
        try:
            write_with(lprof, dump)
            record.lprof = str(lprof)
        except WriteFailed as failure:
            record.unwritten[str(lprof)] = str(failure)


def profile(case: Case, seconds: float, lprof: Path | None) -> ProfileCase:
    if case.implementation in PEERS:
        raise Unsupported(f"{case.implementation} runs its own machine code, which has no lines to profile")
    obstacle = _why_no_compiled_profile()
    if obstacle is None:
        numba_internals.record_compiles()
    record = ProfileCase.blank(case)
    record.absorb(tasks.prepare(case))
    record.verdict, record.evidence = Verdict.UNVERIFIED, "A profile does not check the draws."
    subject = tasks.subject()
    record.notes = notes = list(record.notes)
    own = load_implementation(case) if is_users(case.implementation) else None
    is_python = not subject.can.compiled if own is None else not is_jitted(getattr(own, "function", None))
    if obstacle is not None and not is_python:
        notes.append(
            f"compiled code cannot be profiled here: {obstacle}. This is the interpreted profile of {UNCOMPILED}, "
            "which may rank the lines differently"
        )
        subject, own, is_python = subject.run_by(UNCOMPILED), None, True
    runs = Runs.of(replace(frozen(subject, seconds), is_audited=False))
    runs.trial()
    sampling = (
        PythonSampling() if obstacle else MachineSampling(with_python=is_python, lends_density=subject.can.is_function)
    )
    timings, samples = _sampled(runs, seconds, sampling), sampling.samples()
    if runs.are_whole:
        record.whole_run = runs.set_up_and_steps(timings)
    # A sampler written in Python may still spend its time in compiled code.
    is_mostly_compiled = own is not None and sum(sample.compiled > 0 for sample in samples) > 0.8 * len(samples)
    if not is_python or is_mostly_compiled:
        _add_compiled(record, runs, timings, samples)
        return record
    if all(charged(sample) is None for sample in samples):
        notes.append(f"there is no split, because {_NO_SAMPLES}")
        samples = []
    elif obstacle is not None:
        notes.append(f"random numbers and compiled calls count as the rest of the kernel: to tell them, {obstacle}")
    _add_interpreted(record, runs, seconds, timings, samples, lprof)
    return record
