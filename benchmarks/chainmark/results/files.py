"""Results files: JSON with a format number, the machine, the versions, and one record for each case."""

from __future__ import annotations

import json
import math
import os
import platform
import sys
import tempfile
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .atomic_files import WriteFailed, write_text

FORMAT = 1
_LIBRARIES = ("chainmark", "numpy", "scipy", "numba", "llvmlite", "arviz_stats", "jax", "blackjax", "nutpie", "emcee")

Record = dict[str, Any]


def label(case: Record) -> str:
    return f"{case['target']} / {case['sampler']} / {case['implementation']}"


def imported_versions() -> dict[str, str]:
    """Of what this process has really imported, whatever the installer's records say."""
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    return {"python": platform.python_version()} | {name: each for name, each in versions.items() if each}


def describe_machine() -> Record:
    import llvmlite.binding as llvm
    import psutil

    features = llvm.get_host_cpu_features()
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "processor": llvm.get_host_cpu_name(),
        "vectors": next((name for name in ("avx512f", "avx2", "sve", "neon") if features.get(name)), "basic"),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
    }


def new_results(command: str) -> Record:
    return {
        "format": FORMAT,
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": describe_machine(),
        "versions": imported_versions(),
        "complete": False,
        "cases": [],
    }


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity; a number that could not be had is null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(results: Record) -> str:
    kept = {key: each for key, each in results.items() if key != "unwritten"}
    return json.dumps(plain(kept), indent=1, allow_nan=False) + "\n"


def unwritten(results: Record) -> dict[str, str]:
    """Why files of these results could not be written, by their paths. It is not saved with them."""
    return results.setdefault("unwritten", {})


def save(results: Record, paths: Iterable[Path]) -> None:
    """A failure goes into `unwritten`, so that the measurements go on, and a later save may put it right."""
    text = as_json(results)
    for path in paths:
        try:
            write_text(path, text)
        except WriteFailed as failure:
            unwritten(results)[str(path)] = str(failure)
        else:
            results.get("unwritten", {}).pop(str(path), None)


def check_writable(path: Path) -> Path:
    """Failing now is better than after the measurements."""
    try:
        is_file = path.is_file() or not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_file:
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise WriteFailed.of(f"results in {path.parent}", error) from None
    if not is_file:
        raise WriteFailed(f"cannot write results to {path}, which is not a file")
    return path


def destinations(command: str, folder: Path | None, json_file: Path | None) -> list[Path]:
    """A new file in `folder`, and `json_file`."""
    name = f"{command}-{datetime.now():%Y%m%d-%H%M%S-%f}.json"
    return [check_writable(path) for path in (folder and folder / name, json_file) if path]


def load(path: str | Path) -> Record:
    try:
        results = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read results from {path}: {error}") from None
    if not isinstance(results, dict) or not isinstance(results.get("format"), int) or "cases" not in results:
        raise ValueError(f"{path} is not a chainmark results file")
    if results["format"] > FORMAT:
        raise ValueError(f"{path} has format {results['format']}, which needs a newer chainmark")
    if results.get("command") not in ("run", "verify", "profile", "gate"):
        raise ValueError(f"{path} is not a chainmark results file: it names no command")
    return results


def exit_status(command: str, cases: Sequence[Record]) -> int:
    verdicts = {case["verdict"] for case in cases}
    if "broken" in verdicts or verdicts <= {"unsupported", "new"}:
        return 2
    if verdicts & {"wrong", "stuck", "slower", "missing"}:
        return 1
    return 3 if "inconclusive" in verdicts or (command == "verify" and "unverified" in verdicts) else 0
