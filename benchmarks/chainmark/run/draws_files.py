"""`--save-draws`: workers write netCDF files in a hidden folder, and the best case's is moved into place at the end.

So a failed write costs no case its verdict, and never leaves one case's draws under another's name.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..results import Record, unwritten
from ..results.atomic_files import WriteFailed, write_with

if TYPE_CHECKING:
    from .command import RunPlan


def stage(result: Any, path: Path) -> None:
    """In a worker. If it fails there is no file, not even that of the case that led before."""
    try:
        path.unlink(missing_ok=True)
        # Made in memory, because HDF5 can crash the process when the disk fills.
        content = result.to_arviz().to_netcdf(engine="h5netcdf")
        write_with(path, lambda partial: partial.write_bytes(content))
    except (OSError, MemoryError) as error:
        with suppress(OSError):
            reason = "out of memory" if isinstance(error, MemoryError) else str(error).rpartition(": ")[2]
            print(f"chainmark: saving the draws failed: {reason}", file=sys.stderr, flush=True)


def _deliver(saved: Record, case: Record, folder: Path) -> None:
    staged, case["draws_file"] = Path(case["draws_file"]), None
    path = folder / staged.name
    if not staged.exists():
        unwritten(saved)[str(path)] = f"cannot write {path}; check that its folder exists and that the disk has room"
        return
    try:
        case["draws_file"] = str(staged.replace(path))
    except OSError as error:
        unwritten(saved)[str(path)] = str(WriteFailed.of(path, error))


def run_and_deliver(plan: RunPlan, run: Callable[[RunPlan], Record]) -> Record:
    """The results of `run`, in which a case has a `draws_file` only if its draws are in it."""
    if (path := plan.draws_file) is None:
        return run(plan)
    with TemporaryDirectory(prefix=".chainmark-", dir=path.parent, ignore_cleanup_errors=True) as folder:
        saved = run(replace(plan, draws_file=Path(folder, path.name)))
        for case in saved["cases"]:
            if case.get("draws_file"):
                _deliver(saved, case, path.parent)
    return saved
