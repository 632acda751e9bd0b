"""Python's own call stack, as a signal handler that is written in Python sees it."""

from __future__ import annotations

import dis
import signal
from collections.abc import Callable
from types import FrameType

from .stacks import Frame

Stack = tuple[Frame, ...]
_RESUME = dis.opmap["RESUME"]


def _stack(frame: FrameType | None) -> Stack:
    # Python looks for signals as a function begins, but the time went to whatever came before the call.
    if frame is not None and frame.f_code.co_code[frame.f_lasti] == _RESUME:
        frame = frame.f_back
    frames = []
    while frame is not None:
        frames.append(Frame(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return tuple(reversed(frames))


def on_each_tick(note: Callable[[Stack], object]) -> None:
    """Python runs it when the call that was interrupted returns, once for however many ticks that took."""
    if hasattr(signal, "SIGPROF"):
        signal.signal(signal.SIGPROF, lambda _, frame: note(_stack(frame)))
