"""The machine and the libraries behind a measurement."""

from __future__ import annotations

import os
import platform
import sys

from .record import Record

_LIBRARIES = ("chainmark", "numpy", "scipy", "numba", "llvmlite", "arviz_stats", "jax", "blackjax", "nutpie", "emcee")


class Machine(Record):
    system: str
    architecture: str
    processor: str
    vectors: str
    cores: int | None
    memory_bytes: int


def imported_versions() -> dict[str, str]:
    """Of what this process has really imported, whatever the installer's records say."""
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    return {"python": platform.python_version()} | {name: each for name, each in versions.items() if each}


def describe_machine() -> Machine:
    import llvmlite.binding as llvm
    import psutil

    features = llvm.get_host_cpu_features()
    return Machine(
        system=platform.system(),
        architecture=platform.machine(),
        processor=llvm.get_host_cpu_name(),
        vectors=next((name for name in ("avx512f", "avx2", "sve", "neon") if features.get(name)), "basic"),
        cores=os.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
    )
