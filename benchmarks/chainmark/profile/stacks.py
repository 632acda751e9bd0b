"""What a sample is, in interpreted and compiled code alike, and whose code a frame is."""

from __future__ import annotations

import linecache
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from chainmark_samplers.instrumentation import PLAIN_DENSITY, Role, role_of

_LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "pandas", "line_profiler", "chainmark")


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    #: In compiled code, the call or operator within the line.
    operation: str = ""


class Sample(NamedTuple):
    #: Outermost first. Empty if the sample fell outside the code that is profiled.
    frames: tuple[Frame, ...]
    #: What was running below the last frame, if it has no source: `libm`, `allocation`, `random numbers` or a library.
    #: Under Python, only `random numbers`, or `dispatch` on the way into Numba's code.
    native: str = ""
    #: How many of the last frames are of compiled code.
    compiled: int = 0


#: The `log_density` that a plain sampler is given.
LENT_DENSITY = Frame(PLAIN_DENSITY[0], 0, PLAIN_DENSITY[1])


def is_lent_density(frame: Frame) -> bool:
    return (frame.file, frame.function) == PLAIN_DENSITY


@cache
def _library_folders() -> list[Path]:
    specs = (find_spec(name) for name in _LIBRARIES)
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


@cache
def is_subject(file: str) -> bool:
    """Whether time should be charged to lines of this file, rather than to the line that called it."""
    path = Path(file)
    if role := role_of(file):
        return role in (Role.MODEL, Role.KERNEL)
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in path.parts
    # A notebook's cell may be named so too, but has its source.
    is_generated = file == "<string>" or (file.startswith("<") and not linecache.getlines(file))
    return not (is_standard or is_generated or any(map(path.is_relative_to, _library_folders())))


def charged(sample: Sample) -> int | None:
    """The index of the frame that pays for a sample."""
    for belongs in (is_subject, lambda file: role_of(file) is Role.LOOP):
        for index in reversed(range(len(sample.frames))):
            if belongs(sample.frames[index].file):
                return index
    return None
