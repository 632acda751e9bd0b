"""What `profile` asks of a worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from numba.extending import is_jitted

from chainmark_samplers import FunctionSampler, Unsupported

from ..cases.selection import is_users
from ..cases.table import INTERPRETED, PEERS, Case
from ..cases.user_code import load_implementation
from ..measure import tasks
from ..measure.step_timer import frozen
from ..results import Record
from ..results.atomic_files import WriteFailed, write_with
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


def _seconds(timings: Sequence[Record]) -> list[float]:
    return [each["seconds"] for each in timings]


def _sampled(runs: Runs, seconds: float, sampling: MachineSampling | PythonSampling) -> list[Record]:
    timings: list[Record] = []
    began = time.perf_counter()
    # One timer for all the runs: started afresh, it would miss the beginning of each, and all of a short one.
    with sampling.running():
        while not timings or time.perf_counter() - began < seconds + _EXTRA_SECONDS * (
            sampling.count < _ENOUGH_SAMPLES
        ):
            timings.append(runs.take())
    return timings


def _compiled(runs: Runs, timings: list[Record], samples: list[Sample]) -> Record:
    if all(charged(sample) is None for sample in samples):
        raise ValueError(_NO_SAMPLES)
    plain = [runs.take() for _ in timings[::3]]
    slowdown = statistics.median(_seconds(timings)) / statistics.median(_seconds(plain))
    return {"mode": "compiled", "timings": timings, "slowdown": slowdown} | interpret(samples, None)


def _interpreted(
    runs: Runs, seconds: float, timings: list[Record], samples: list[Sample], lprof: Path | None
) -> Record:
    traced: list[Record] = []

    def repeat() -> None:
        began = time.perf_counter()
        while not traced or time.perf_counter() - began < _TRACED_SHARE * seconds:
            traced.append(runs.take())

    lines, dump = interpreted.profile(runs.trial, repeat, samples)
    if not lines:
        raise ValueError("none of the code that ran has source lines to profile")
    slowdown = statistics.median(_seconds(traced)) / statistics.median(_seconds(timings))
    record = {"mode": "interpreted", "timings": traced, "slowdown": slowdown} | interpret(samples, lines)
    if lprof is not None:
        try:
            write_with(lprof, dump)
            record["lprof"] = str(lprof)
        except WriteFailed as failure:
            record["unwritten"] = {str(lprof): str(failure)}
    return record


def profile(case: Case, seconds: float, lprof: Path | None) -> Record:
    if case.implementation in PEERS:
        raise Unsupported(f"{case.implementation} runs its own machine code, which has no lines to profile")
    obstacle = _why_no_compiled_profile()
    if obstacle is None:
        numba_internals.record_compiles()
    record: Record = tasks.prepare(case) | {"verdict": "unverified", "evidence": "A profile does not check the draws."}
    subject, notes = tasks.subject(), record["notes"]
    own = load_implementation(case) if is_users(case.implementation) else None
    is_python = subject.name in INTERPRETED if own is None else not is_jitted(getattr(own, "function", None))
    if obstacle is not None and not is_python:
        notes.append(
            f"compiled code cannot be profiled here: {obstacle}. This is the interpreted profile of numpy, "
            "which may rank the lines differently"
        )
        subject, own, is_python = subject.run_by("numpy"), None, True
    is_function = isinstance(own, FunctionSampler)
    runs = Runs.of(replace(frozen(subject, seconds), is_audited=False), is_function=is_function)
    runs.trial()
    sampling = PythonSampling() if obstacle else MachineSampling(with_python=is_python, lends_density=is_function)
    timings, samples = _sampled(runs, seconds, sampling), sampling.samples()
    if runs.are_whole:
        record["whole_run"] = runs.set_up_and_steps(timings)
    # A sampler written in Python may still spend its time in compiled code.
    is_mostly_compiled = own is not None and sum(sample.compiled > 0 for sample in samples) > 0.8 * len(samples)
    if not is_python or is_mostly_compiled:
        return record | _compiled(runs, timings, samples)
    if all(charged(sample) is None for sample in samples):
        notes.append(f"there is no split, because {_NO_SAMPLES}")
        samples = []
    elif obstacle is not None:
        notes.append(f"random numbers and compiled calls count as the rest of the kernel: to tell them, {obstacle}")
    return record | _interpreted(runs, seconds, timings, samples, lprof)
