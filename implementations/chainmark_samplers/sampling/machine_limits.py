"""The processors and memory that this process may use, which in a container is less than the machine has."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of Linux's control groups: the limit, what is in use, and the part of that which is only cache.
_MEMORY_NAMES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, and those above them, whose limits apply too."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (_GROUPS / controllers / each for each in (group, *group.parents))


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in (group / name).read_text().split()]


@cache
def _processor_quota() -> float:
    quotas = [math.inf]
    for group in _groups("cpu"):
        for names in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
            # No limit is "max" in one version, and -1 in the other.
            with suppress(OSError, ValueError):
                quota, period = map(int, _words(group, *names))
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return min(quotas)


def available_threads() -> int:
    processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(processors, _processor_quota()))


def free_memory() -> int:
    """In bytes."""
    import psutil

    free = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        for *names, cached in _MEMORY_NAMES:
            with suppress(OSError, ValueError):
                (limit, used), details = map(int, _words(group, *names)), _words(group, "memory.stat")
                free.append(limit - used + int(details[details.index(cached) + 1]))
    return max(0, min(free))
