"""`chainmark profile`: each case in a worker of its own, and the files for other viewers."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import results
from ..cases.table import Case
from ..results import Record
from ..run.command import blank_record, failure_record
from ..workers.process import TaskFailed, Worker

_QUICK_SECONDS, _LONGEST_SECONDS = 1.0, 120


def _profile(case: Case, seconds: float, lprof: Path | None, patience: float) -> Record:
    record: Record = blank_record(case) | {"mode": None, "lines": []}
    with tempfile.TemporaryDirectory() as cache:
        # Cached code has no line tables, and threads that spin while they wait would be sampled.
        environment = {"NUMBA_CACHE_DIR": cache, "OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
        try:
            with Worker(patience=patience, environment=environment) as worker:
                return record | worker.call("chainmark.profile.tasks:profile", case, seconds, lprof)
        except TaskFailed as failure:
            return record | failure_record(failure)


def quick_profile(case: Case, patience: float) -> Record:
    """With its lines, but without what only other viewers need."""
    record = _profile(case, _QUICK_SECONDS, None, patience)
    return {key: each for key, each in record.items() if key not in ("stacks", "versions")}


def profile_cases(
    cases: Sequence[Case], paths: Sequence[Path], seconds: float, patience: float, announce: Callable[[Case], None]
) -> Record:
    """The `.lprof` files go beside the first of `paths`, if any. On Ctrl-C it returns what it has."""
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise ValueError(f"--seconds must be above 0 and at most {_LONGEST_SECONDS}, not {seconds}")
    saved = results.new_results("profile")
    try:
        for case in cases:
            announce(case)
            name = re.sub(r"\W+", "-", f"{case.sampler} {case.implementation}")[-80:]
            lprof = paths[0].with_name(f"{paths[0].stem}-{name}.lprof") if paths else None
            record = _profile(case, seconds, lprof, patience)
            results.unwritten(saved).update(record.pop("unwritten", {}))
            saved["versions"] |= record.pop("versions", {})
            saved["cases"].append(record)
            saved["complete"] = len(saved["cases"]) == len(cases)
            results.save(saved, paths)
    except KeyboardInterrupt:
        pass
    return saved


def speedscope(saved: Record) -> str:
    """In speedscope's file format, with one sampled profile for each case."""
    frames: dict[str, int] = {}
    profiles = []
    for case in saved["cases"]:
        if stacks := case.get("stacks"):
            weights = [stack["samples"] for stack in stacks]
            samples = [
                [frames.setdefault(json.dumps(each), len(frames)) for each in stack["frames"]] for stack in stacks
            ]
            name = results.label(case)
            extent = {"unit": "none", "startValue": 0, "endValue": sum(weights)}
            profiles.append({"type": "sampled", "name": name, **extent, "samples": samples, "weights": weights})
    schema = "https://www.speedscope.app/file-format-schema.json"
    return json.dumps({"$schema": schema, "shared": {"frames": list(map(json.loads, frames))}, "profiles": profiles})
