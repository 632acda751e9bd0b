"""`chainmark gate`, from its arguments to its results."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..cases.options import Options
from ..results.file_records import GateResults
from ..workers.case_loop import Progress
from ..workers.git import repository_root
from . import configuration, trees
from .comparison import Gate, compare_cases
from .trees import Tree


def run_gate(
    base: str,
    head: str | None,
    targets: Sequence[str],
    written: Mapping[str, Any],
    threshold: str | None,
    progress: Progress,
) -> GateResults:
    """`written` has the options that the command line gives, as it gives them."""
    here = Path.cwd().resolve()
    root = repository_root(here)
    commits = {"base": trees.resolve(root, base), "head": None if head is None else trees.resolve(root, head)}
    with tempfile.TemporaryDirectory(prefix="chainmark-") as scratch:
        before, after = (Tree.make(side, root, commit, Path(scratch)) for side, commit in commits.items())
        cases, dropped = configuration.plan(after, here, targets, written), []
        with suppress(ValueError):  # The base may list what today's chainmark does not understand.
            labels = {case.label for case in cases}
            is_listed = configuration.configured_folder(before, here)[1]
            dropped = [
                case
                for case in configuration.plan(before, here, targets, written)
                if is_listed and case.label not in labels
            ]
        if not cases and not dropped:
            raise ValueError("there is no case to compare: name a target, or list targets under [tool.chainmark]")
        limit = configuration.threshold(threshold, configuration.configured_folder(after, here)[1])
        gate = Gate(before, after, here, limit, Options.parsed(written).timeout)
        return compare_cases(gate, cases, dropped, progress)
