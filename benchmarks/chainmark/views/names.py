"""What a case and a line of source are called."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..cases.table import AUTO, OWN_SAMPLER
from ..results.case_records import CaseRecord
from ..results.profile_records import Line


def name_of(case: CaseRecord, among: Sequence[CaseRecord] = ()) -> str:
    name = f"{AUTO} ({case.ran_as})" if case.implementation == AUTO and case.ran_as else case.implementation
    return f"{name} ({case.sampler})" if len({each.sampler for each in among} - {OWN_SAMPLER}) > 1 else name


def samplers_of(cases: Sequence[CaseRecord]) -> str:
    return ", ".join(dict.fromkeys(case.sampler for case in cases))


def place_of(line: Line) -> str:
    return f"{Path(line.file).name}:{line.line}"
