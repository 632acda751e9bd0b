"""Arrays that start where the hardware likes them to."""

from __future__ import annotations

import math

import numpy as np

_CACHE_LINE, _HUGE_PAGE = 64, 2**21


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
