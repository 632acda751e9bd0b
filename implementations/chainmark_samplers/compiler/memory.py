"""Arrays as compiled code likes them: aligned, and in 64 bits."""

from __future__ import annotations

import math

import numpy as np

_CACHE_LINE, _HUGE_PAGE = 64, 2**21
WIDE: dict[str, type] = {"f": np.float64, "i": np.int64, "u": np.int64}


def _aligned(raw: np.ndarray, count: int, boundary: int) -> np.ndarray:
    skip = -raw.__array_interface__["data"][0] % boundary // raw.itemsize
    return raw[skip : skip + count]


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """On a cache line, so that no vector straddles two and no two threads share one."""
    count = math.prod(shape)
    return _aligned(np.zeros(count + _CACHE_LINE // 8, dtype), count, _CACHE_LINE).reshape(shape)


def large_empty(count: int) -> np.ndarray:
    """On whole huge pages: faulting in small ones costs more than the fastest sampler's steps."""
    if 8 * count < _HUGE_PAGE:
        return np.empty(count)
    return _aligned(np.empty(count + 2 * _HUGE_PAGE // 8), count, _HUGE_PAGE)


def numeric(array: np.ndarray) -> np.ndarray:
    """A read-only view in 64 bits, so that arithmetic neither wraps around nor differs when compiled."""
    wide = WIDE.get(array.dtype.kind, array.dtype)
    view = np.asarray(array, wide, order="C").view()
    view.flags.writeable = False
    return view
