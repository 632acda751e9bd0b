"""`--save-draws`: workers write netCDF files in a hidden folder, and the best case's is moved into place at the end.

So a failed write costs no case its verdict, and never leaves one case's draws under another's name.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..results.atomic_files import WriteFailed, write_with
from ..results.file_records import RunResults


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


def _deliver(staged: Path, path: Path, unwritten: dict[str, str]) -> str | None:
    if not staged.exists():
        unwritten[str(path)] = f"cannot write {path}; check that its folder exists and that the disk has room"
        return None
    try:
        return str(staged.replace(path))
    except OSError as error:
        unwritten[str(path)] = str(WriteFailed.of(path, error))
        return None


@contextmanager
def staging(path: Path | None, results: RunResults) -> Iterator[Path | None]:
    """The path that workers write to in place of `path`. Afterwards a case has a `draws_file` only if it is there."""
    if path is None:
        yield None
        return
    with TemporaryDirectory(prefix=".chainmark-", dir=path.parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder, path.name)
        for case in results.cases:
            if case.draws_file:
                staged = Path(case.draws_file)
                case.draws_file = _deliver(staged, path.with_name(staged.name), results.unwritten)
