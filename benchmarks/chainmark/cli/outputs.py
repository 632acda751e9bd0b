"""All that one command writes. A file or a terminal that fails does not stop the others."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..results.atomic_files import WriteFailed
from ..views import terminal

_NEXT_PATH = "\n     and "


def _printed(show: Callable[[Any], object], *, stderr: bool) -> OSError | None:
    try:
        show(terminal.console(stderr=stderr))
    except OSError as error:
        # Python would try what is left in the buffer again as it exits, and then exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if stderr else sys.stdout).fileno())
        return error
    return None


def complain(message: str) -> None:
    _printed(lambda out: out.print(terminal.text(message), soft_wrap=True), stderr=True)


class Outputs:
    def __init__(self) -> None:
        self._written: list[Path] = []
        self._failures: list[str] = []

    def show(self, print_on: Callable[[Any], object]) -> None:
        if error := _printed(print_on, stderr=False):
            self._failures.append(str(WriteFailed.of("to standard output", error)))

    def say(self, message: str) -> None:
        self.show(lambda out: out.print(terminal.text(message), soft_wrap=True))

    def write(self, path: Path, writer: Callable[[Path], object]) -> None:
        try:
            writer(path)
        except WriteFailed as failure:
            self._failures.append(str(failure))
        else:
            self._written.append(path)

    def add(self, paths: Iterable[Path], failures: dict[str, str]) -> None:
        """Files that were written during the measurements, and why some were not, by their paths."""
        self._written[:0] = [path for path in paths if str(path) not in failures]
        self._failures[:0] = failures.values()

    def close(self, status: int = 0, *, gap: str = "") -> int:
        """Say what was and was not written. The exit status is 2 if anything was not."""
        if self._written:
            self.say(f"{gap}Saved in {_NEXT_PATH.join(map(str, self._written))}")
        for failure in self._failures:
            complain(f"chainmark: {failure}")
        return 2 if self._failures else status
