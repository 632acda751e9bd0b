"""Cut a run into blocks short enough for Ctrl-C and a progress bar."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_BLOCK_SECONDS = 0.1
# A guard against a first block that was cheap by chance.
_MOST_GROWTH = 4096
_PROGRESS_AFTER_SECONDS = 1.0


def _in_background(call: Callable[[], None]) -> None:
    """Compiled code is deaf to Ctrl-C, but a thread that waits for it is not."""
    done: Future[None] = Future()

    def work() -> None:
        try:
            call()
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    done.result()


class Pacer:
    """A context manager. The draws do not depend on where it cuts."""

    def __init__(self, total_steps: int, seconds_per_step: float, *, progress: bool | Callable[[int], None]) -> None:
        self.total, self._done, self._cost = total_steps, 0, 1
        self._seconds_per_step, self._last_block = seconds_per_step, 1
        self._show_at = time.perf_counter() + _PROGRESS_AFTER_SECONDS if progress is True else float("inf")
        self._bar: Any = None
        self._report = progress if callable(progress) else None

    def __enter__(self) -> Pacer:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def run(self, advance: Callable[[int], None], steps: int, cost: int = 1) -> None:
        """`cost` is in evaluations for a step, which tuning may change."""
        self._seconds_per_step, self._cost = self._seconds_per_step * cost / self._cost, cost
        while steps:
            affordable = int(_BLOCK_SECONDS / self._seconds_per_step)
            block = max(1, min(steps, affordable, _MOST_GROWTH * self._last_block))
            began = time.perf_counter()
            if self._seconds_per_step > 2 * _BLOCK_SECONDS:
                _in_background(lambda: advance(1))
            else:
                advance(block)
            now = time.perf_counter()
            self._seconds_per_step, self._last_block = max(now - began, 1e-9) / block, block
            steps, self._done = steps - block, self._done + block
            if self._report is not None:
                self._report(self._done)
            if now > self._show_at:
                self._show()

    def _show(self) -> None:
        if self._bar is None:
            if not (sys.stderr and sys.stderr.isatty()):
                self._show_at = float("inf")
                return
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            self._bar.start()
            self._bar.add_task("Sampling")
        self._bar.update(self._bar.task_ids[0], completed=self._done, total=self.total, refresh=True)
