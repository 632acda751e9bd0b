"""`chainmark gate`, from its arguments to its results."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..cases.options import CaseOptions
from ..cases.table import Case
from ..results import Record
from . import configuration as planning
from . import trees
from .comparison import Gate, compare_cases
from .trees import Tree


def run_gate(
    base: str,
    head: str | None,
    targets: tuple[str, ...],
    options: CaseOptions,
    threshold: str | None,
    paths: Sequence[Path],
    announce: Callable[[int, Case, int], None],
) -> Record:
    here = Path.cwd().resolve()
    root = trees.repository_root(here)
    commits = {"base": trees.resolve(root, base), "head": None if head is None else trees.resolve(root, head)}
    with tempfile.TemporaryDirectory(prefix="chainmark-") as scratch:
        before, after = (Tree.make(side, root, commit, Path(scratch)) for side, commit in commits.items())
        cases, dropped = planning.plan(after, here, targets, options), []
        with suppress(ValueError):  # The base may list what today's chainmark does not understand.
            labels = {case.label for case in cases}
            is_listed = planning.configured_folder(before, here)[1]
            dropped = [
                case for case in planning.plan(before, here, targets, options) if is_listed and case.label not in labels
            ]
        if not cases and not dropped:
            raise ValueError("there is no case to compare: name a target, or list targets under [tool.chainmark]")
        limit = planning.threshold(threshold, planning.configured_folder(after, here)[1])
        return compare_cases(Gate(before, after, here, limit, options.timeout), cases, dropped, paths, announce)
