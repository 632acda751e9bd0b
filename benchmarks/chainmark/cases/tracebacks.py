"""An exception in a line of text, pointing at the user's code rather than through ours."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path

_NOT_THE_USERS = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")


def explain(error: BaseException, *, with_type: bool = False) -> str:
    """A ValueError is one of our own messages, complete as it stands, unless `with_type` says otherwise."""
    if isinstance(error, ValueError) and not with_type:
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
    if isinstance(error, SyntaxError) or not frames:
        return f"{type(error).__name__}: {error}"
    frame = (users or frames)[-1]
    return f"{type(error).__name__}: {error} at {frame.filename}:{frame.lineno} ({frame.line})"
