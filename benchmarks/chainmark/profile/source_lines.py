"""From samples to source lines, the split between parts, and causes."""

from __future__ import annotations

import linecache
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from chainmark_samplers import instrumentation
from chainmark_samplers.instrumentation import Part, Role

from ..results.profile_records import THE_LINE_ITSELF, Attribution, Cause, Line, Share, Stack, StackFrame
from .interpreted import Place, TimedLine
from .stacks import Frame, Sample, charged, is_subject

_RANDOM_METHODS = {"rvs", "random", "normal", "uniform", "standard_normal", "standard_exponential", "standard_cauchy"}
_RANDOM_FILES = ("/numba/np/random/", "/numba/cpython/randomimpl.py", random.__file__)
PARTS = ("density", "gradient", "random numbers", "rest of the kernel", "not attributed")
_LEAST_CAUSE = 0.08


def _inside(sample: Sample, *parts: Part) -> bool:
    return any(instrumentation.part_of(frame.file, frame.function) in parts for frame in sample.frames)


def _draws_random(frame: Frame) -> bool:
    is_library = not is_subject(frame.file)
    return frame.operation in _RANDOM_METHODS or (
        is_library and (frame.function in _RANDOM_METHODS or any(each in frame.file for each in _RANDOM_FILES))
    )


def _is_random(sample: Sample) -> bool:
    return sample.native == "random numbers" or any(map(_draws_random, sample.frames))


def part_of(sample: Sample) -> str:
    if charged(sample) is None:
        return "not attributed"
    if _inside(sample, Part.GRADIENT, Part.DIFFERENCES):
        return "gradient"
    if _inside(sample, Part.DENSITY):
        return "density"
    return "random numbers" if _is_random(sample) and not _compiles(sample) else "rest of the kernel"


def _builds_distribution(sample: Sample) -> bool:
    return any(
        frame.function == "freeze" and Path(frame.file).parts[-3:-1] == ("scipy", "stats") for frame in sample.frames
    )


def _compiles(sample: Sample) -> bool:
    return any(
        frame.function in ("compile", "_compile_for_args", "compile_extra") and "/numba/" in frame.file
        for frame in sample.frames
    )


def _callee(sample: Sample, index: int) -> str:
    if _builds_distribution(sample):
        return "building a frozen distribution"
    if _compiles(sample):
        return "compiling"
    deeper = [frame.function for frame in sample.frames[index + 1 :] if not frame.function.startswith(("_", "<"))]
    name = sample.frames[index].operation or next(iter(deeper), "")
    # From Python, a compiled function is one callee, whatever it calls in turn.
    is_from_python = index < len(sample.frames) - sample.compiled
    return (
        f"{name} ({sample.native})"
        if name and sample.native and not is_from_python
        else name or sample.native or THE_LINE_ITSELF
    )


_CAUSES: list[tuple[str, Callable[[Sample], bool], str]] = [
    (
        "building scipy.stats objects inside the loop",
        _builds_distribution,
        "Call stats.norm.logpdf(x, loc, scale) directly, or use any implementation but scipy.",
    ),
    (
        "compiling in every run",
        _compiles,
        "Define the @njit function once, outside the sampler, and pass it what it needs as arguments.",
    ),
    (
        "allocating temporary arrays",
        lambda sample: sample.native == "allocation",
        "Loop over the data, or sum an expression where it is made, which in simd needs no array.",
    ),
    (
        "scalar calls of exp, log and their kin",
        lambda sample: sample.native == "libm",
        "Move those that depend only on the data out of the density; on lanes, simd computes most in vectors.",
    ),
    (
        "functions that run lane by lane",
        lambda sample: _inside(sample, Part.LANE_BY_LANE),
        "Rewrite the line that the note names; np.where or bounds can replace an if.",
    ),
    (
        "finite-difference gradients",
        lambda sample: _inside(sample, Part.DIFFERENCES),
        "Give the target a gradient.",
    ),
]


def _share(count: int, total: int) -> Share:
    share = count / total
    return Share(share=share, error=math.sqrt(share * (1 - share) / total))


def _line(place: Place, function: str, share: Share) -> Line:
    return Line(
        function=function,
        share=share.share,
        error=share.error,
        file=place[0],
        line=place[1],
        source=linecache.getline(*place).rstrip(),
        is_kernel=instrumentation.role_of(place[0]) not in (None, Role.MODEL),
    )


def _on_traced_lines(sample: Sample, timed: Mapping[Place, TimedLine]) -> Sample:
    """line_profiler misses compiled functions and those made during the run, so the line that called them pays."""
    first_compiled = len(sample.frames) - sample.compiled
    frames = (
        frame._replace(file="<string>")
        if is_subject(frame.file) and (index >= first_compiled or frame[:2] not in timed)
        else frame
        for index, frame in enumerate(sample.frames)
    )
    return sample._replace(frames=tuple(frames))


def _callee_shares(counts: Counter[str], total: int, share: float) -> dict[str, float]:
    """As sampled, like the split, but no more than the line's own share, which may be from tracing."""
    named = {name: count / total for name, count in counts.items() if name != THE_LINE_ITSELF}
    called = sum(named.values())
    shares = {name: each * min(1.0, share / called) for name, each in named.items()}
    shares |= {THE_LINE_ITSELF: share - called} if share - called > 1e-12 else {}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def interpret(samples: Sequence[Sample], timed: Mapping[Place, TimedLine] | None) -> Attribution:
    """With `timed`, the lines' shares are line_profiler's rather than the samples'."""
    counts, total = (
        Counter(samples if timed is None else (_on_traced_lines(each, timed) for each in samples)),
        max(len(samples), 1),
    )
    callees: dict[Place, Counter[str]] = defaultdict(Counter)
    functions: dict[Place, str] = {}
    parts: Counter[str] = Counter()
    for sample, count in counts.items():
        parts[part_of(sample)] += count
        if (index := charged(sample)) is not None:
            frame = sample.frames[index]
            callees[frame.file, frame.line][_callee(sample, index)] += count
            functions[frame.file, frame.line] = frame.function
    if timed is None:
        lines = [_line(place, functions[place], _share(each.total(), total)) for place, each in callees.items()]
    else:
        lines, whole = [], sum(each.own_seconds for each in timed.values())
        for place, each in timed.items():
            lines.append(line := _line(place, each.function, Share(share=each.own_seconds / whole)))
            line.hits, line.seconds = each.hits, each.seconds
    for line in lines:
        line.callees = _callee_shares(callees[line.file, line.line], total, line.share)
    causes = []
    for cause, shows, advice in _CAUSES:
        found = _share(sum(count for sample, count in counts.items() if shows(sample)), total)
        if found.share >= _LEAST_CAUSE:
            causes.append(Cause(cause=cause, advice=advice, share=found.share, error=found.error))
    return Attribution(
        samples=len(samples),
        split={name: _share(parts[name], total) for name in PARTS if samples},
        lines=sorted(lines, key=lambda line: -line.share),
        causes=sorted(causes, key=lambda each: -each.share),
        stacks=[Stack(frames=_named(sample), samples=count) for sample, count in _by_lines(counts).items()],
    )


def _by_lines(counts: Counter[Sample]) -> Counter[Sample]:
    """Each stack down to the line that pays, with its callee in place of the rest."""
    merged: Counter[Sample] = Counter()
    for sample, count in counts.items():
        index = charged(sample)
        if index is None:
            merged[Sample((), "not attributed")] += count
        else:
            frames = tuple(
                Frame(*frame[:3])
                for frame in sample.frames[: index + 1]
                if is_subject(frame.file) or frame is sample.frames[index]
            )
            merged[Sample(frames, _callee(sample, index))] += count
    return merged


def _named(sample: Sample) -> list[StackFrame]:
    frames = [
        StackFrame(name=f"{Path(each.file).name}:{each.line} {each.function}".strip(), file=each.file, line=each.line)
        for each in sample.frames
    ]
    return frames + ([] if sample.native == THE_LINE_ITSELF else [StackFrame(name=sample.native)])
