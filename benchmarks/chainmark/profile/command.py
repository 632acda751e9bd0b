"""`chainmark profile`: each case in a worker of its own."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..cases.options import ProfileOptions
from ..cases.table import Case
from ..results.file_records import Command, ProfileResults
from ..results.profile_records import ProfileCase
from ..workers.case_loop import Progress, take_cases
from ..workers.process import TaskFailed, Worker
from ..workers.remote import RemoteModule

if TYPE_CHECKING:
    from . import tasks
else:
    tasks = RemoteModule("chainmark.profile.tasks")

_QUICK_SECONDS = 1.0


def _profile(case: Case, seconds: float, lprof: Path | None, patience: float) -> ProfileCase:
    with tempfile.TemporaryDirectory() as cache:
        # Cached code has no line tables, and threads that spin while they wait would be sampled.
        environment = {"NUMBA_CACHE_DIR": cache, "OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
        try:
            with Worker(patience=patience, environment=environment) as worker:
                return worker.call(tasks.profile, case, seconds, lprof)
        except TaskFailed as failure:
            record = ProfileCase.blank(case, timings=[], mode=None, lines=[])
            record.fail(failure.fault, str(failure))
            return record


def quick_profile(case: Case, patience: float) -> ProfileCase:
    """With its lines, but without what only other viewers need."""
    record = _profile(case, _QUICK_SECONDS, None, patience)
    record.unset("stacks")
    return record


def profile_cases(cases: Sequence[Case], options: ProfileOptions, progress: Progress) -> ProfileResults:
    """The `.lprof` files go beside the first results file, if any."""

    def take(case: Case) -> ProfileCase:
        name = re.sub(r"\W+", "-", f"{case.sampler} {case.implementation}")[-80:]
        lprof = next((path.with_name(f"{path.stem}-{name}.lprof") for path in progress.paths), None)
        return _profile(case, options.seconds, lprof, options.timeout)

    results = ProfileResults.begin(Command.PROFILE)
    take_cases(results, cases, take, progress)
    return results
