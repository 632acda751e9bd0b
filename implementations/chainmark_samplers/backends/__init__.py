"""The six implementations. Each is imported when it is first asked for, as Numba takes a while to load."""

from __future__ import annotations

import importlib
from collections.abc import Iterator

from .shared.program import Backend

#: From the slowest to the fastest. Each is a file here, whose `IMPLEMENTATION` declares what it can do.
LADDER = ("scipy", "numpy", "vectorize", "njit", "parallel", "simd")


def get(name: str) -> Backend:
    if name not in LADDER:
        raise ValueError(f"unknown implementation {name!r}; choose auto, {', '.join(LADDER)}")
    return importlib.import_module(f"{__name__}.{name}").IMPLEMENTATION


def fastest_first() -> Iterator[Backend]:
    """Those that `auto` tries."""
    return (backend for backend in map(get, reversed(LADDER)) if backend.is_automatic)
