"""Share a job's chains among threads. Compiled code holds no lock, so Python's own threads will do.

Numba's `prange` would start OpenMP, which kills a forked child, and whose idle threads spin.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="chainmark")


def share_out(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Call `work(first, stop)` on even shares of `range(count)`, one of them on this thread."""
    own, *shares = pairwise(count * n // threads for n in range(threads + 1))
    others = [_pool(os.getpid()).submit(work, *share) for share in shares]
    try:
        work(*own)
    finally:
        if others:
            wait(others)
    for each in others:
        each.result()
