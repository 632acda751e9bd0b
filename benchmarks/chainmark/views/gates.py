"""The table and remarks of `gate`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..results.file_records import GateResults
from ..results.gate_records import GateCase, Revision, WholeRuns
from ..results.verdict import Verdict
from .blocks import Block, Column, Content, Paragraph, Remarks, Table, Tone
from .numbers import BLANK, duration, formatted, is_blank

_MOST_FILES = 4
_Column = Column[GateCase]


def _ratio(estimate: float | None, interval: Sequence[float] | None, digits: int) -> str:
    if is_blank(estimate) or interval is None:
        return BLANK
    low, high = (formatted(each, f"{{:.{digits}f}}") for each in interval)
    return f"{estimate:.{digits}f} ({low}–{high})"


def _efficiency(case: GateCase) -> str:
    return "same draws" if case.identical_draws else _ratio(case.efficiency_ratio, case.efficiency_ratio_interval, 2)


_COLUMNS = (
    _Column("case", lambda case: case.label, Content.NAME),
    _Column("verdict", lambda case: case.verdict, Content.VERDICT),
    _Column("time per step", lambda case: _ratio(case.ratio, case.ratio_interval, 3)),
    _Column("steps per ESS", _efficiency),
    _Column("compile", lambda case: _ratio(case.compile_ratio, case.compile_ratio_interval, 2)),
    _Column("pairs", lambda case: str(len(case.timings))),
)


def _side(revision: Revision, imported: Sequence[Sequence[str]]) -> str:
    files = sorted({file for each in imported for file in each})
    if len(files) > _MOST_FILES:
        files = [f"{len(files)} files under {os.path.commonpath(files) or 'its root'}"]
    return revision.description + (f" ({', '.join(files)})" if files else "")


def summary(results: GateResults) -> str:
    counts = Counter(case.verdict for case in results.cases)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def answer(results: GateResults) -> Paragraph:
    said = f"{summary(results)} in {results.head.description}, against {results.base.description}."
    return Paragraph(said, Tone.ANSWER)


def _whole_runs(runs: WholeRuns) -> str:
    base, head = runs.base, runs.head
    said = f"its ratio is that of whole runs of {runs.chains} × {runs.steps:,} steps, set-up included."
    if head.set_up_seconds is None:
        return said
    return (
        f"{said} Set-up took {duration(base.set_up_seconds)} and takes {duration(head.set_up_seconds)}; a step "
        f"took {duration(1e-9 * base.ns_per_step)} and takes {duration(1e-9 * head.ns_per_step)}."
    )


def _remarks(cases: Sequence[GateCase]) -> Iterator[tuple[str, str]]:
    for case in cases:
        if case.verdict is not Verdict.SAME:
            yield case.label, f"{case.verdict}. {case.evidence}"
        if case.whole_runs:
            yield case.label, _whole_runs(case.whole_runs)
        if case.correctness is Verdict.UNVERIFIED:
            yield case.label, "its draws could not be verified; chainmark verify says why"
    if not any(case.timings or case.verdict not in (Verdict.NEW, Verdict.UNSUPPORTED) for case in cases):
        yield "all cases", "nothing could be compared"


def details(results: GateResults) -> list[Block]:
    sources = [case.sources for case in results.cases if case.sources]
    base = _side(results.base, [each.base for each in sources])
    head = _side(results.head, [each.head for each in sources])
    return [
        Remarks([("base", base), ("head", head)]),
        Paragraph(f"Ratios are head over base, with their intervals; the threshold is {100 * results.threshold:g}%."),
        Table.of(results.cases, _COLUMNS),
        Remarks.of(_remarks(results.cases)),
    ]
