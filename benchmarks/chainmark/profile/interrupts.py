"""Interrupt running machine code on a CPU timer, and note the call stack.

Python's own signal handlers wait for the interpreter, so this one is machine code too. It calls libgcc's
unwinder, which goes through libm and Numba's code alike.
"""

from __future__ import annotations

import ctypes
import platform
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm
import numpy as np

from .unwinder import LIBGCC, Unwinder, address_of

# The kernel rounds it up to its own tick.
INTERVAL_SECONDS = 0.002
# Memory is taken only as rows are filled.
_DEPTH, _CAPACITY = 48, 2**19
# The handler itself, and the kernel's return path from it.
_OWN_FRAMES = 2

# A row is the number of addresses, and then the addresses.
_HANDLER = """
define i32 @on_frame(ptr %context, ptr %row) uwtable {{
  %get_ip = inttoptr i64 {get_ip} to ptr
  %address = call i64 %get_ip(ptr %context)
  %before = load i64, ptr %row
  %filled = add i64 %before, 1
  store i64 %filled, ptr %row
  %slot = getelementptr i64, ptr %row, i64 %filled
  store i64 %address, ptr %slot
  %is_full = icmp eq i64 %filled, {depth}
  %stop = zext i1 %is_full to i32
  ret i32 %stop
}}

define void @on_signal(i32 %number) uwtable {{
  %count = inttoptr i64 {count} to ptr
  %index = atomicrmw add ptr %count, i64 1 monotonic
  %fits = icmp ult i64 %index, {capacity}
  br i1 %fits, label %record, label %done
record:
  %rows = inttoptr i64 {rows} to ptr
  %row = getelementptr [{width} x i64], ptr %rows, i64 %index
  %backtrace = inttoptr i64 {backtrace} to ptr
  notail call i32 %backtrace(ptr @on_frame, ptr %row)
  br i1 {wakes_python}, label %python, label %done
python:
  %interrupt = inttoptr i64 {interrupt} to ptr
  notail call i32 %interrupt(i32 %number)
  br label %done
done:
  ret void
}}
"""


def why_unavailable() -> str | None:
    if platform.system() != "Linux" or platform.libc_ver()[0] != "glibc":
        return "it needs Linux with glibc"
    if platform.machine() not in ("x86_64", "aarch64"):
        return f"it needs x86-64 or Arm, not {platform.machine()}"
    try:
        ctypes.CDLL(LIBGCC)
    except OSError:
        return "it needs libgcc_s"
    return None


class Interrupter:
    """It takes over SIGPROF for good, so it belongs in a worker. It can pass each signal on to Python's handler."""

    def __init__(self, *, wakes_python: bool) -> None:
        self.unwinder = Unwinder()
        self._count, self._rows = np.zeros(1, np.int64), np.zeros((_CAPACITY, 1 + _DEPTH), np.uint64)
        source = _HANDLER.format(
            count=self._count.ctypes.data,
            rows=self._rows.ctypes.data,
            capacity=_CAPACITY,
            depth=_DEPTH,
            width=1 + _DEPTH,
            backtrace=self.unwinder.backtrace,
            get_ip=self.unwinder.get_ip,
            wakes_python=int(wakes_python),
            interrupt=address_of(ctypes.pythonapi.PyErr_SetInterruptEx),
        )
        # Numba has not done this if it has compiled nothing.
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
        self._engine.finalize_object()
        on_frame, self._handler = map(self._engine.get_function_address, ("on_frame", "on_signal"))
        self.unwinder.learn([on_frame])
        # The unwinder sets itself up on first use, which must not be in a handler.
        scratch = np.zeros(1 + _DEPTH, np.uint64)
        ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(self.unwinder.backtrace)(on_frame, scratch.ctypes.data)

    @contextmanager
    def running(self) -> Iterator[None]:
        ctypes.CDLL(None).signal(signal.SIGPROF, ctypes.c_void_p(self._handler))
        with ticking():
            yield

    @property
    def count(self) -> int:
        return int(self._count[0])

    def stacks(self) -> list[list[int]]:
        """Innermost first."""
        return [row[row > 0].tolist() for row in self._rows[: self.count, 1 + _OWN_FRAMES :]]


@contextmanager
def ticking() -> Iterator[None]:
    if not hasattr(signal, "setitimer"):
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, INTERVAL_SECONDS, INTERVAL_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@contextmanager
def paused() -> Iterator[None]:
    timer = signal.setitimer(signal.ITIMER_PROF, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, *timer)
