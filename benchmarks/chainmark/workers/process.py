"""Fresh processes that run the user's code, so that a crash or a hang cannot take the caller with it.

A worker is spawned, never forked: the user's code may use OpenMP, which kills a forked child.
 It runs tasks one at a time, and messages are pickled over its standard input and output.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, ParamSpec, TypeVar

from ..cases.faults import Fault, fault_of
from ..cases.options import PATIENCE
from ..cases.tracebacks import explain

P = ParamSpec("P")
R = TypeVar("R")
_LOOK_SECONDS = 0.5


class TaskFailed(Exception):
    """The task raised."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class WorkerLost(TaskFailed):
    """The process crashed, or hung and was killed."""


def _forward(stream: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


class Worker:
    """A context manager, which kills the process on leaving."""

    def __init__(self, *, patience: float = PATIENCE, environment: Mapping[str, str] | None = None) -> None:
        self._patience = patience
        descriptor, name = tempfile.mkstemp(prefix="chainmark-pulse-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(bytes(8))
        self._pulse = Path(name)
        # -P keeps the working folder off the path, where the user's own `numpy.py` could be.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict(environment or {}),
        )
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._reader = threading.Thread(target=_forward, args=(self._process.stdout, self._messages), daemon=True)
        self._reader.start()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pulse.unlink(missing_ok=True)
        with suppress(OSError):
            assert self._process.stdin is not None
            self._process.stdin.close()
        self._reader.join(1.0)
        if not self._reader.is_alive():  # A process of the user's may still hold the pipe.
            assert self._process.stdout is not None
            self._process.stdout.close()

    def submit(self, task: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs) -> Callable[[], R]:
        """Start a task. What this returns waits for its result, and must be called before the next is started."""
        assert self._process.stdin is not None
        with suppress(OSError):  # A dead worker is reported when its result is asked for.
            pickle.dump((task, arguments, keywords), self._process.stdin)
            self._process.stdin.flush()
        return self._receive

    def _next_message(self, expected_silence: float) -> Any:
        deadline, pulse = time.monotonic() + expected_silence + self._patience, None
        while (left := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                return self._messages.get(timeout=min(left, _LOOK_SECONDS))
            if pulse != (pulse := self._pulse.read_bytes()):
                deadline = max(deadline, time.monotonic() + self._patience)
        self.close()
        raise WorkerLost(Fault.OTHER, f"no progress in {self._patience:g} s; --timeout allows more")

    def _receive(self) -> Any:
        expected_silence = 0.0
        while True:
            message = self._next_message(expected_silence)
            if message is None:
                self._messages.put(None)
                raise WorkerLost(Fault.OTHER, f"the worker process {_ending(self._process.wait())}")
            if message[0] == "silence":
                expected_silence = message[1]
            if message[0] == "result":
                return message[1]
            if message[0] == "error":
                raise TaskFailed(*message[1:])

    def call(self, task: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self.submit(task, *arguments, **keywords)()


def _ending(status: int) -> str:
    return f"was killed: {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"


_replies: IO[bytes] | None = None
_pulse: Path | None = None
_last_beat = 0.0


def _reply(*message: Any) -> None:
    if _replies is not None:
        _replies.write(pickle.dumps(message))
        _replies.flush()


def beat() -> None:
    """Tell the parent that work is going on. Outside a worker it does nothing."""
    global _last_beat
    if time.monotonic() - _last_beat > 0.5:
        _last_beat = time.monotonic()
        _reply("beat")


@contextmanager
def silence(seconds: float) -> Iterator[None]:
    """Tell the parent that the work in this block may give no sign for so long, on top of its patience."""
    if seconds < _LOOK_SECONDS:  # A message would disturb the timing of a short run.
        yield
        return
    _reply("silence", seconds)
    try:
        yield
    finally:
        _reply("silence", 0.0)


def pulse_file() -> Path | None:
    """Eight bytes, any change in which the parent takes for a beat. Outside a worker there is none."""
    return _pulse


def serve() -> None:
    global _replies, _pulse
    _pulse = pulse = Path(sys.argv.pop())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The user's code may print or read, and must not reach the messages.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        _forward(requests, messages)
        pulse.unlink(missing_ok=True)
        os._exit(0)  # The parent is gone, even if a task is still running.

    threading.Thread(target=listen, daemon=True).start()
    while (request := messages.get()) is not None:
        task, arguments, keywords = request
        try:
            result = task(*arguments, **keywords)
            sys.stdout.flush()
            _reply("result", result)
        except (Exception, SystemExit) as error:
            _reply("error", fault_of(error), explain(error))
