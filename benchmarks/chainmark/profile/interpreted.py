"""Profile Python code with line_profiler, and sample its stacks meanwhile.

line_profiler times a line with everything that it calls. The stacks say which line called which function,
so that a line's own time can be had, and what it was spent in.
"""

from __future__ import annotations

import gc
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from types import FunctionType
from typing import Any

from line_profiler import LineProfiler

from .stack_samplers import PythonSampling
from .stacks import Sample, is_subject

Place = tuple[str, int]


@dataclass(frozen=True)
class TimedLine:
    function: str
    hits: int
    #: With everything that it calls, and without the profiled functions among those.
    seconds: float
    own_seconds: float


def _files_run_by(run: Callable[[], object]) -> set[str]:
    files: set[str] = set()
    sys.setprofile(lambda frame, _event, _argument: files.add(frame.f_code.co_filename))
    try:
        run()
    finally:
        sys.setprofile(None)
    return files


def _functions_in(files: set[str]) -> list[FunctionType]:
    """All that the files define, so helpers on a rare branch too."""
    return [each for each in gc.get_objects() if type(each) is FunctionType and each.__code__.co_filename in files]


def _tracing_seconds() -> float:
    """What tracing a line costs. line_profiler leaves it out of that line, but not out of the line that called it."""

    def inner() -> None:
        for _ in range(500):
            pass

    def outer() -> None:
        inner()

    def once() -> float:
        with (profiler := LineProfiler(inner, outer)):
            outer()
        stats = profiler.get_stats()
        of_inner, [(_, _, whole)] = (stats.timings[function] for function in sorted(stats.timings))
        return (whole - sum(time for _, _, time in of_inner)) * stats.unit / sum(hits for _, hits, _ in of_inner)

    return median(once() for _ in range(9))


def _own_times(stats: Any, samples: Sequence[Sample], tracing_seconds: float) -> dict[Place, TimedLine]:
    # A function is its file, first line and name.
    rows = {
        (function[0], line): (function, hits, time * stats.unit)
        for function, lines in stats.timings.items()
        for line, hits, time in lines
    }
    callers: dict[Any, Counter[Place]] = defaultdict(Counter)
    for sample in samples:
        for caller, callee in pairwise(place for frame in sample.frames if (place := frame[:2]) in rows):
            callers[rows[callee][0]][caller] += 1
    in_callees: dict[Place, float] = defaultdict(float)
    for function, hits, seconds in rows.values():
        for place, count in callers[function].items():
            in_callees[place] += (seconds + hits * tracing_seconds) * count / callers[function].total()
    return {
        place: TimedLine(function[2].rpartition(".")[2], hits, seconds, max(seconds - in_callees[place], 0.0))
        for place, (function, hits, seconds) in rows.items()
    }


def profile(
    trial: Callable[[], object], run: Callable[[], object], earlier: Sequence[Sample]
) -> tuple[dict[Place, TimedLine], Callable[[Path], object]]:
    """The lines, and a function that saves them as `.lprof`. `earlier` samples show files that only a long run uses."""
    files = _files_run_by(trial) | {frame.file for sample in set(earlier) for frame in sample.frames}
    profiler, sampling = LineProfiler(), PythonSampling()
    # It warns of each decorated function that its author may have meant the one inside, which is added too.
    with warnings.catch_warnings(action="ignore"):
        for function in _functions_in(set(filter(is_subject, files))):
            profiler.add_function(function)
    with sampling.running(), profiler:
        run()
    return _own_times(profiler.get_stats(), sampling.samples(), _tracing_seconds()), profiler.dump_stats
