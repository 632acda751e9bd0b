"""The tables and remarks of `run` and `verify`, for one target's cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from ..cases.table import AS_WRITTEN, AUTO, UNCOMPILED
from ..results.run_records import RunCase, StepTime
from ..results.verdict import Verdict
from .blocks import Block, Column, Content, Paragraph, Remarks, Table
from .names import name_of
from .numbers import BLANK, amount, duration, figures, formatted, is_blank

_Column = Column[RunCase]


def _step_time(timed: StepTime, *, with_interval: bool = True) -> str:
    interval = timed.ns_per_step_interval if with_interval else None
    return duration(timed.ns_per_step and 1e-9 * timed.ns_per_step, interval and [1e-9 * each for each in interval])


def _of_sound(heading: str, cell: Callable[[RunCase], str]) -> _Column:
    """A saved file may hold the ESS of draws that cannot be trusted."""
    return _Column(heading, lambda case: cell(case) if case.verdict.is_sound else BLANK)


def _name(cases: Sequence[RunCase]) -> _Column:
    return _Column("implementation", lambda case: name_of(case, cases), Content.NAME)


_VERDICT = _Column("verdict", lambda case: case.verdict, Content.VERDICT)
_RANK = _Column("rank", lambda case: formatted(case.rank, "{:.0f}"))
_STEP_TIME = _Column("time per step (95%)", _step_time)
_SET_UP = _Column("set-up", lambda case: duration(case.set_up_seconds))
_SPEED = (
    _Column(f"vs {AS_WRITTEN}", lambda case: BLANK if is_blank(case.speed_up) else f"{figures(case.speed_up)}×"),
    _Column("compile", lambda case: formatted(case.compile_seconds, "{:.1f} s")),
    _Column("pays off at", lambda case: amount(case.payback_draws)),
    _Column("threads", lambda case: formatted(case.threads, "{}")),
    _Column("chains × draws", lambda case: f"{case.chains} × {case.draws:,}"),
)
_WORTH = (
    _of_sound("ESS/s", lambda case: amount(case.ess_per_second)),
    _of_sound("bulk", lambda case: amount(case.ess_bulk)),
    _of_sound("tail", lambda case: amount(case.ess_tail)),
    _Column("R-hat", lambda case: formatted(case.r_hat, "{:.3f}")),
    _of_sound("ESS/eval", lambda case: figures(case.ess_per_evaluation, 2)),
    _Column("accept", lambda case: formatted(case.acceptance_rate, "{:.0%}")),
    _Column("estimate", lambda case: formatted(case.estimate[0], "{:.4g}") if case.estimate else BLANK),
)
_EVIDENCE = (
    _Column("resolution", lambda case: BLANK if is_blank(case.resolution) else f"{figures(case.resolution, 2)} sd"),
    _Column("took", lambda case: formatted(case.verify_seconds, "{:.1f} s")),
    _Column("evidence", lambda case: " ".join(filter(None, (case.evidence, case.agreement))), Content.PROSE),
)


def _remarks(case: RunCase, *, with_evidence: bool) -> Iterator[str]:
    if with_evidence and (case.verdict is not Verdict.PASS or case.verdict_from):
        yield f"{case.verdict}. {case.evidence}"
    if case.interpreted_only:
        yield f"--implementation {AUTO} or {UNCOMPILED} runs it interpreted."
    if with_evidence and case.disagreements and case.agreement:
        yield case.agreement
    if case.unranked:
        yield f"no rank: {case.unranked}"
    if case.nan_proposals:
        yield f"{case.nan_proposals / (case.chains * case.draws):.2%} of proposals had a NaN density"
    yield from (*case.warnings, *case.notes)


def _truth(case: RunCase) -> Paragraph:
    truth = formatted(case.truth[0], "{:.4g}") if case.truth else "not known"
    return Paragraph(f"The estimate is the {case.statistic} of {case.names[0]}; the truth is {truth}.")


def _sweeps(cases: Sequence[RunCase]) -> Iterator[Block]:
    for axis in dict.fromkeys(axis for case in cases for axis in case.sweeps or ()):
        swept = {name_of(case, cases): case.sweeps[axis] for case in cases if case.sweeps and axis in case.sweeps}
        sizes = [f"{point.value:,}" for point in next(iter(swept.values()))]
        rows = [[name, *(_step_time(each, with_interval=False) for each in points)] for name, points in swept.items()]
        contents = [Content.NAME, *[Content.NUMBER] * len(sizes)]
        yield Table([_name(cases).heading, *sizes], contents, rows, f"Time per step, by {axis}")
        yield Remarks.of((name, each.reason) for name, points in swept.items() for each in points if each.reason)


def evidence_table(cases: Sequence[RunCase]) -> Table:
    return Table.of(cases, [_name(cases), _VERDICT, *_EVIDENCE])


def details(cases: Sequence[RunCase]) -> Iterator[Block]:
    """Where nothing was timed, the evidence is the table."""
    if timed := [case for case in cases if case.ns_per_step]:
        set_up = [_SET_UP] * any(case.set_up_seconds for case in cases)
        yield Table.of(timed, [_name(cases), _STEP_TIME, *set_up, *_SPEED])
        yield Table.of(sorted(cases, key=lambda case: case.rank or math.inf), [_RANK, _name(cases), _VERDICT, *_WORTH])
        yield _truth(timed[0])
    else:
        yield evidence_table(cases)
    yield Remarks.of(
        (name_of(case, cases), each) for case in cases for each in _remarks(case, with_evidence=bool(timed))
    )
    yield from _sweeps(cases)
