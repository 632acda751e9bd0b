"""What `profile` asks of a worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from functools import partial

from numba.extending import is_jitted

from chainmark_samplers import Unsupported

from .. import tasks
from ..cases import INTERPRETED, PEERS, Case
from ..loading import load_implementation
from ..results import Record
from ..selection import is_users
from ..subjects import Subject
from ..timing import frozen, seconds_per_step
from . import interpreted, interrupts, numba_internals
from .machine_code import AddressMap
from .meaning import interpret
from .stacks import Sample

_RUN_SECONDS, _MOST_VALUES = 0.2, 2**23


def _why_no_compiled_profile() -> str | None:
    missing = numba_internals.missing_names()
    return f"this Numba has no {missing[0]}" if missing else interrupts.why_unavailable()


def _one_run(subject: Subject) -> tuple[Callable[[], Record], Callable[[], object]]:
    """A run of a fifth of a second, and one of a few steps."""
    case = subject.case
    affordable = int(_RUN_SECONDS / (case.chains * seconds_per_step(subject, case.chains)))
    draws = max(2, min(affordable, _MOST_VALUES // (case.chains * subject.target.dim)))
    call = partial(subject.sample, chains=case.chains, tune=0, rng=case.seed)

    def run() -> Record:
        began = time.perf_counter()
        call(draws=draws)
        return {"steps": draws * case.chains, "seconds": time.perf_counter() - began}

    return run, partial(call, draws=2)


def _repeat(run: Callable[[], Record], seconds: float, timings: list[Record]) -> None:
    while sum(each["seconds"] for each in timings) < seconds:
        timings.append(run())


def _compiled(subject: Subject, seconds: float) -> tuple[Record, list[Sample]]:
    run, _ = _one_run(subject)
    run()
    addresses = AddressMap(numba_internals.LIBRARIES)
    interrupter = interrupts.Interrupter(addresses.starts)
    timings: list[Record] = []
    ratios = []
    while sum(each["seconds"] for each in timings) < seconds:
        with interrupts.ticking():
            timings.append(run())
        if len(timings) % 3 == 1:
            ratios.append(timings[-1]["seconds"] / run()["seconds"])
    record = {"mode": "compiled", "timings": timings, "slowdown": statistics.median(ratios)}
    return record, [addresses.sample(stack) for stack in interrupter.stacks()]


def _is_mostly_compiled(subject: Subject, seconds: float) -> bool:
    """A sampler written in Python may still spend its time in compiled code, which a short look shows."""
    _, samples = _compiled(subject, seconds)
    return sum(bool(sample.frames) for sample in samples) > 0.8 * len(samples)


def _interpreted(subject: Subject, seconds: float, lprof: str) -> Record:
    run, trial = _one_run(subject)
    plain, timings = run()["seconds"], list[Record]()
    lines, samples = interpreted.profile(trial, partial(_repeat, run, seconds, timings), lprof)
    slowdown = statistics.median(each["seconds"] for each in timings) / plain
    return {"mode": "interpreted", "timings": timings, "slowdown": slowdown, "lprof": lprof} | interpret(samples, lines)


def profile(case: Case, seconds: float, lprof: str) -> Record:
    if case.implementation in PEERS:
        raise Unsupported(f"{case.implementation} runs its own machine code, which has no lines to profile")
    obstacle = _why_no_compiled_profile()
    if obstacle is None:
        numba_internals.record_compiles()
    record: Record = tasks.prepare(case) | {"verdict": "unverified", "evidence": "A profile does not check the draws."}
    subject, is_own = frozen(tasks.subject(), seconds), is_users(case.implementation)
    if subject.name in INTERPRETED:
        return record | _interpreted(subject, seconds, lprof)
    is_python = is_own and not is_jitted(getattr(load_implementation(case), "function", None))
    if obstacle is None and (not is_python or _is_mostly_compiled(subject, seconds / 8)):
        measured, samples = _compiled(subject, seconds)
        return record | measured | interpret(samples, None)
    if is_python:
        record["notes"].append("log_density is compiled, so its time is charged to the line that calls it")
    else:
        record["notes"].append(
            f"compiled code cannot be profiled here: {obstacle}. This is the interpreted profile of numpy, "
            "which may rank the lines differently"
        )
        subject = frozen(subject.run_by("numpy"), seconds)
    return record | _interpreted(subject, seconds, lprof)
