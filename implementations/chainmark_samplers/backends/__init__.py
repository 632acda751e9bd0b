"""The six implementations. Each is imported when it is first asked for, as Numba takes a while to load."""

from __future__ import annotations

import importlib

from ..protocol import Implementation

LADDER = ("scipy", "numpy", "vectorize", "njit", "parallel", "simd")


def get(name: str) -> Implementation:
    if name not in LADDER:
        raise ValueError(f"unknown implementation {name!r}; choose auto, {', '.join(LADDER)}")
    return importlib.import_module(f"{__name__}.{name}").IMPLEMENTATION
