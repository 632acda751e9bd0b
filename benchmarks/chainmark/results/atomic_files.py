"""Write a file whole or not at all, and say why not."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class WriteFailed(OSError, ValueError):
    """A file could not be written. Whatever had its name is untouched."""

    @classmethod
    def of(cls, what: Path | str, error: OSError) -> WriteFailed:
        return cls(f"cannot write {what}: {error.strerror or error}")


def write_with(path: Path, fill: Callable[[Path], object]) -> None:
    """`fill` writes another file, which is then renamed, so that a failure leaves the last complete one."""
    real = Path(os.path.realpath(path))
    partial = real.with_name(f".chainmark-{os.getpid()}.partial")
    try:
        fill(partial)
        if real.exists():
            shutil.copymode(real, partial)
        partial.replace(real)
    except OSError as error:
        raise WriteFailed.of(path, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    write_with(path, lambda partial: partial.write_text(text, encoding=encoding, errors="replace"))
