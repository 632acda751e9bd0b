"""Interrupt running machine code on a CPU timer, and note the call stack.

Python's own signal handlers wait for the interpreter, so this one is machine code too. It calls glibc's
`backtrace`, which unwinds through libm and Numba's code alike.
"""

from __future__ import annotations

import ctypes
import platform
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm
import numpy as np

# The kernel rounds it up to its own tick.
INTERVAL_SECONDS = 0.002
_DEPTH, _CAPACITY = 32, 2**16
# The handler itself, and the kernel's return path from it.
_OWN_FRAMES = 2

_HANDLER = """
define void @on_signal(i32 %number) uwtable {{
  %count = inttoptr i64 {count} to ptr
  %row = atomicrmw add ptr %count, i64 1 monotonic
  %fits = icmp ult i64 %row, {capacity}
  br i1 %fits, label %record, label %done
record:
  %rows = inttoptr i64 {rows} to ptr
  %addresses = getelementptr [{depth} x i64], ptr %rows, i64 %row
  %backtrace = inttoptr i64 {backtrace} to ptr
  notail call i32 %backtrace(ptr %addresses, i32 {depth})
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
        ctypes.CDLL("libgcc_s.so.1")
    except OSError:
        return "it needs libgcc_s"
    return None


class Interrupter:
    """It takes over SIGPROF for good, so it belongs in a worker."""

    def __init__(self, code_addresses: Iterable[int]) -> None:
        libc = ctypes.CDLL(None)
        self._count, self._rows = np.zeros(1, np.int64), np.zeros((_CAPACITY, _DEPTH), np.uint64)
        backtrace = ctypes.cast(libc.backtrace, ctypes.c_void_p).value
        source = _HANDLER.format(
            count=self._count.ctypes.data,
            rows=self._rows.ctypes.data,
            capacity=_CAPACITY,
            depth=_DEPTH,
            backtrace=backtrace,
        )
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
        self._engine.finalize_object()
        handler = self._engine.get_function_address("on_signal")
        # The unwinder loads itself, and sorts each table, on first use. That allocates, which a handler must not.
        libc.backtrace((ctypes.c_void_p * _DEPTH)(), _DEPTH)
        for address in (handler, *code_addresses):
            ctypes.CDLL("libgcc_s.so.1")._Unwind_Find_FDE(ctypes.c_void_p(address + 1), (ctypes.c_void_p * 3)())
        libc.signal(signal.SIGPROF, ctypes.c_void_p(handler))

    def stacks(self) -> list[list[int]]:
        """Innermost first."""
        return [row[row > 0].tolist() for row in self._rows[: self._count[0], _OWN_FRAMES:]]


@contextmanager
def ticking() -> Iterator[None]:
    signal.setitimer(signal.ITIMER_PROF, INTERVAL_SECONDS, INTERVAL_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
