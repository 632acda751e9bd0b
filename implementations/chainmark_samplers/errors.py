"""What `sample` raises, and how an error in the user's code is located."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .rebinding.references import is_library

_PACKAGE = str(Path(__file__).parent)


class Unsupported(ValueError):
    """An implementation or proposal cannot run this target. The message gives the reason."""


class DroppedDraws(ValueError):
    """A sampler left its rejected steps out, which changes the distribution."""


class Mismatch(Unsupported):
    """An implementation's copy of a function computes something else than the original."""


class ConvergenceWarning(UserWarning):
    """The draws may not represent the target. The message says why, and what to try."""


def source_line(filename: str, line: int) -> str:
    text = linecache.getline(filename, line).strip()
    return f"{filename}:{line}" + (f" ({text})" if text else "")


def describe(error: BaseException) -> str:
    """The error and the user's innermost line, without the frames of ours and of libraries."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_library(frame.f_globals.get("__name__"))
        and not frame.f_globals.get("__name__", "").startswith("chainmark.")
        and not frame.f_code.co_filename.startswith(_PACKAGE)
    ]
    where = f" at {source_line(*places[-1])}" if places else ""
    return f"{type(error).__name__}: {error}{where}"


def call_user(role: str, function: Callable[..., Any], x: Any, *others: Any) -> Any:
    try:
        return function(x.copy(), *others)
    except Exception as error:
        raise ValueError(f"{role} failed at x = {show(x)}, of length {len(x)}. {describe(error)}") from error


def show(point: Any) -> str:
    shown = [f"{value:.6g}" for value in point[:8]]
    return "[" + ", ".join(shown + ["..."] * (len(point) > 8)) + "]"
