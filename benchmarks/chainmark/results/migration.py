"""Fill in the fields that an older file lacks. Only here may a fact be read from a sentence or a path."""

from __future__ import annotations

import re

from .file_records import AnyResults, ProfileResults, RunResults
from .profile_records import ProfileCase
from .ranking import why_unranked
from .run_records import Disagreement, RunCase
from .verdict import Verdict

_OLD_KERNEL_FILE = re.compile(r"chainmark_samplers[/\\](.*[/\\])?(kernels|backends|tuning)[/\\]")


def _migrate_run(case: RunCase) -> None:
    if case.verdict is Verdict.UNSUPPORTED and not case.has("interpreted_only"):
        case.interpreted_only = case.evidence.startswith("Numba")
    if case.has("verify_seconds") and not case.has("has_truth"):
        case.has_truth = case.location is None
    if not case.has("disagreements") and (
        said := re.search(r"disagrees(?: with (.+?)(?:: |\.$|$))?", case.agreement or "")
    ):
        case.disagreements = [Disagreement(with_=said[1] or "another case")]
    if case.warnings and not case.has("chains_held"):
        case.chains_held = any(each.startswith("The run has not converged") for each in case.warnings)
    if case.ns_per_step and not case.has("unranked"):
        case.unranked = why_unranked(case)


def _migrate_profile(case: ProfileCase) -> None:
    for line in case.lines:
        if not line.has("is_kernel"):
            line.is_kernel = bool(_OLD_KERNEL_FILE.search(line.file))


def migrate(results: AnyResults) -> None:
    if isinstance(results, RunResults):
        for case in results.cases:
            _migrate_run(case)
        for profile in results.profiles:
            _migrate_profile(profile)
    elif isinstance(results, ProfileResults):
        for profile in results.cases:
            _migrate_profile(profile)
