"""An error in the user's code, in words that point at the user's line."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .references import is_library

_PACKAGE = str(Path(__file__).parents[2])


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
