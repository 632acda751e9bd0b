"""The one loop that takes a command's cases through workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..cases.table import Case
from ..results.file_records import C, ResultsFile
from ..results.files import save
from ..results.machine import imported_versions


@dataclass(frozen=True)
class Progress:
    """Where results are saved as they come, and who is told of the case in hand."""

    paths: Sequence[Path] = ()
    announce: Callable[[str], None] = lambda _: None


def take_cases(
    results: ResultsFile[C],
    cases: Sequence[Case],
    take: Callable[[Case], C],
    progress: Progress,
    *,
    arrange: Callable[[list[C]], list[C]] = list,
    finish: Callable[[], None] = lambda: None,
) -> None:
    """Add each case's record to `results`, and save after each. On Ctrl-C it stops, and leaves `complete` false.

    `arrange` makes the saved cases from all the records so far. `finish` runs after the last.
    """
    done = list(results.cases)
    with suppress(KeyboardInterrupt):
        for number, case in enumerate(cases, 1):
            progress.announce(f"{number}/{len(cases)}  {case.label}")
            done.append(record := take(case))
            results.versions |= imported_versions() | record.versions
            results.unwritten |= record.unwritten
            results.cases = arrange(done)
            save(results, progress.paths)
        finish()
        results.complete = True
    if results.cases:
        save(results, progress.paths)
