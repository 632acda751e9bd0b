"""A stack unwinder that a signal handler can always call.

libgcc's takes a lock on its list of compiled code. So does anything that compiles, Numba and JAX alike, and any C++
exception, and a handler that interrupted one of those would wait for itself for ever. So this loads a second copy
of libgcc, with a list and a lock that nothing else uses.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

LIBGCC = "libgcc_s.so.1"


def shared_object(address: int) -> tuple[str, str]:
    """The file and the exported symbol at an address, from `dladdr`."""
    info = (ctypes.c_void_p * 4)()
    ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), info)
    file, symbol = (os.fsdecode(ctypes.string_at(info[n] or b"")) for n in (0, 2))
    return file, symbol


def address_of(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def _entry(libgcc: ctypes.CDLL, function: int) -> int | None:
    """Where a function's entry in the unwinding tables is."""
    libgcc._Unwind_Find_FDE.restype = ctypes.c_void_p
    return libgcc._Unwind_Find_FDE(ctypes.c_void_p(function + 1), (ctypes.c_void_p * 3)())


class Unwinder:
    def __init__(self) -> None:
        self._usual = ctypes.CDLL(LIBGCC)
        # It stays open: the loader would take a later file with the same number for this one.
        copy = Path(f"/proc/self/fd/{os.memfd_create(LIBGCC)}")
        copy.write_bytes(Path(shared_object(address_of(self._usual._Unwind_Backtrace))[0]).read_bytes())
        self._own = ctypes.CDLL(str(copy), os.RTLD_LOCAL | os.RTLD_DEEPBIND)
        self.backtrace, self.get_ip = address_of(self._own._Unwind_Backtrace), address_of(self._own._Unwind_GetIP)

    def learn(self, functions: Iterable[int]) -> None:
        """From the addresses of one compiled library's functions, in order. No signal may come meanwhile."""
        for function in functions:
            if entry := _entry(self._usual, function):
                # An entry's second word says how far back the table's header is.
                header = entry + 4 - ctypes.c_uint32.from_address(entry + 4).value
                self._own["__register_frame"](ctypes.c_void_p(header))
                # A table is sorted on first use. That allocates, which a handler must not.
                _entry(self._own, function)
                return
