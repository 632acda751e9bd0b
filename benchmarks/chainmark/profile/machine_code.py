"""From addresses in compiled code to source frames, through the object code's DWARF tables."""

from __future__ import annotations

import bisect
import io
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from .numba_internals import FRAMES, Library
from .stacks import Frame, Sample
from .unwinder import shared_object

_NATIVE_KINDS = {
    "random numbers": r"^random_|/numpy/random/|/_random\.|[Rr]andom.*Generator",
    "libm": r"/libm[.-]",
    "allocation": r"^_?(NRT|nrt)_|_nrt_python|alloc|^c?free$",
}
_DISPATCHER, _INTERPRETER = "/numba/_dispatcher.", "_PyEval_EvalFrameDefault"


class _Elf(ELFFile):
    def get_section_by_name(self, name: str) -> Any:
        # pyelftools cannot apply this section's relocations, and only the unwinder needs it.
        return None if name == ".eh_frame" else super().get_section_by_name(name)


class _Code:
    """One library's code, where it lies in memory."""

    def __init__(self, library: Library) -> None:
        self._elf = _Elf(io.BytesIO(library.object_code))
        table: Any = self._elf.get_section_by_name(".symtab")
        functions = [each for each in table.iter_symbols() if each["st_info"]["type"] == "STT_FUNC" and each["st_size"]]
        # A weak symbol may have been resolved to another library's copy.
        anchor = next((each for each in functions if each["st_info"]["bind"] == "STB_GLOBAL"), None)
        self.start = self.end = 0
        self._symbols: list[tuple[int, str]] = []
        if anchor is not None:
            self.start = library.address_of(anchor.name) - anchor["st_value"]
            self.end = self.start + self._elf.get_section(anchor["st_shndx"])["sh_size"]
            self._symbols = sorted(
                (each["st_value"], each.name) for each in functions if each["st_shndx"] == anchor["st_shndx"]
            )

    @property
    def functions(self) -> list[int]:
        return [self.start + offset for offset, _ in self._symbols]

    def symbol(self, address: int) -> str:
        return self._symbols[bisect.bisect(self._symbols, address - self.start, key=lambda each: each[0]) - 1][1]

    @cached_property
    def _tables(self) -> tuple[list[tuple[int, int]], list[tuple[int, int, int]]]:
        """Rows of (offset, frame), and (low, high, calling frame) for each inlined call, outermost first."""
        rows: list[tuple[int, int]] = []
        inlined: list[tuple[int, int, int]] = []
        if not self._elf.has_section(".debug_info"):
            return rows, inlined
        dwarf: Any = self._elf.get_dwarf_info()
        for unit in dwarf.iter_CUs():
            for entry in dwarf.line_program_for_CU(unit).get_entries():
                # Code that the optimiser gave no line stays with the line before it.
                if (state := entry.state) and (state.line or state.end_sequence):
                    rows.append((state.address, 0 if state.end_sequence else state.line))
            for entry in unit.iter_DIEs():
                if entry.tag == "DW_TAG_inlined_subroutine":
                    caller = getattr(entry.attributes.get("DW_AT_call_line"), "value", 0)
                    inlined += [(low, high, caller) for low, high in _ranges(dwarf, unit, entry)]
        return sorted(rows, key=lambda row: (row[0], row[1] > 0)), inlined

    def frames(self, address: int) -> list[Frame]:
        (rows, inlined), offset = self._tables, address - self.start
        row = bisect.bisect(rows, offset, key=lambda each: each[0])
        indices = [caller for low, high, caller in inlined if low <= offset < high] + [rows[row - 1][1] if row else 0]
        return [FRAMES[index] for index in indices if 0 < index < len(FRAMES)]


def _ranges(dwarf: Any, unit: Any, entry: Any) -> Iterator[tuple[int, int]]:
    attributes = entry.attributes
    if "DW_AT_low_pc" in attributes:
        yield attributes["DW_AT_low_pc"].value, attributes["DW_AT_low_pc"].value + attributes["DW_AT_high_pc"].value
        return
    base = unit.get_top_DIE().attributes["DW_AT_low_pc"].value
    for each in dwarf.range_lists().get_range_list_at_offset(attributes["DW_AT_ranges"].value, unit):
        if hasattr(each, "base_address"):
            base = each.base_address
        else:
            yield base + each.begin_offset, base + each.end_offset


def _kind(names: Sequence[str]) -> str:
    for kind, pattern in _NATIVE_KINDS.items():
        if any(re.search(pattern, name) for name in names):
            return kind
    return next((Path(name).name.partition(".")[0] for name in names if "/" in name), "")


def _kind_under_python(names: Sequence[str]) -> str:
    """What Python called. A generator's method may call Python in turn, and that is still its time."""
    if _kind(names) == "random numbers":
        return "random numbers"
    called = takewhile(lambda name: name != _INTERPRETER, names)
    return "dispatch" if any(_DISPATCHER in name for name in called) else ""


class AddressMap:
    def __init__(self) -> None:
        self._codes: list[_Code] = []
        self._resolve = cache(self._look_up)

    def add(self, library: Library) -> list[int]:
        """Returns the addresses of its functions."""
        code = _Code(library)
        bisect.insort(self._codes, code, key=lambda each: each.start)
        return code.functions

    def _look_up(self, address: int) -> tuple[list[Frame], Sequence[str]]:
        """Its frames if it has any, and otherwise the names that it goes by."""
        index = bisect.bisect(self._codes, address, key=lambda each: each.start)
        if not index or address >= (code := self._codes[index - 1]).end:
            return [], shared_object(address)
        symbol = code.symbol(address)
        # These are emitted with no source, so the line table would lend them a neighbour's.
        return ([], [symbol]) if _kind([symbol]) and not symbol.startswith("_Z") else (code.frames(address), [])

    def sample(self, addresses: Sequence[int]) -> Sample:
        """From the interrupted instruction and the return addresses behind it."""
        frames: list[Frame] = []
        below: list[str] = []
        for depth, address in enumerate(addresses):
            # A return address is that of the instruction after the call.
            found, names = self._resolve(address - (depth > 0))
            below += [] if frames else names
            frames[:0] = found
        return Sample(tuple(frames), (_kind if frames else _kind_under_python)(below), len(frames))
