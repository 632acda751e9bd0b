"""Profile Python code with line_profiler, and sample its stacks meanwhile.

line_profiler times a line with everything that it calls. The stacks say which line called which function,
so that a line's own time can be had, and what it was spent in.
"""

from __future__ import annotations

import gc
import linecache
import re
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from types import CodeType, FrameType, FunctionType
from typing import Any

from line_profiler import LineProfiler

from .interrupts import ticking
from .stacks import Frame, Sample, is_subject

Place = tuple[str, int]
_DRAWS_RANDOM = re.compile(r"\b(rng|random)\.\w+\(")


@dataclass(frozen=True)
class TimedLine:
    function: str
    hits: int
    #: With everything that it calls, and without the profiled functions among those.
    seconds: float
    own_seconds: float


def _functions_called_by(run: Callable[[], object]) -> list[FunctionType]:
    codes: set[CodeType] = set()
    sys.setprofile(lambda frame, _event, _argument: codes.add(frame.f_code))
    try:
        run()
    finally:
        sys.setprofile(None)
    # Helpers on a rare branch too: whatever else the same files define.
    files = {code.co_filename for code in codes if is_subject(code.co_filename)}
    return [each for each in gc.get_objects() if type(each) is FunctionType and each.__code__.co_filename in files]


def _sample(frame: FrameType | None) -> Sample:
    frames = []
    while frame is not None and frame.f_code is not profile.__code__:
        frames.append(Frame(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    # A generator's methods are C, and leave no frame.
    is_random = frames and _DRAWS_RANDOM.search(linecache.getline(frames[0].file, frames[0].line))
    return Sample(tuple(reversed(frames)), "random numbers" if is_random else "")


@contextmanager
def _sampling(samples: list[Sample]) -> Iterator[None]:
    if not hasattr(signal, "SIGPROF"):
        yield
        return
    signal.signal(signal.SIGPROF, lambda _, frame: samples.append(_sample(frame)))
    with ticking():
        yield


def _own_times(stats: Any, samples: Sequence[Sample]) -> dict[Place, TimedLine]:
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
    for function, _, seconds in rows.values():
        for place, count in callers[function].items():
            in_callees[place] += seconds * count / callers[function].total()
    return {
        place: TimedLine(function[2].rpartition(".")[2], hits, seconds, max(seconds - in_callees[place], 0.0))
        for place, (function, hits, seconds) in rows.items()
    }


def profile(
    trial: Callable[[], object], run: Callable[[], object], lprof: str
) -> tuple[dict[Place, TimedLine], list[Sample]]:
    profiler, samples = LineProfiler(), list[Sample]()
    for function in _functions_called_by(trial):
        profiler.add_function(function)
    with _sampling(samples), profiler:
        run()
    profiler.dump_stats(lprof)
    return _own_times(profiler.get_stats(), samples), samples
