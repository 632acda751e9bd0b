"""A case's time per step, with one size varied."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chainmark_samplers import Target

from ..results.run_records import SweepPoint
from .prepared_case import Subject, prepare_subject
from .step_timer import pilot, seconds_per_step, time_steps, time_whole_runs
from .step_times import ns_per_step

_SECONDS_A_TIMING, _SECONDS_OF_REPEATS, _MOST_VALUES = 0.03, 2.0, 2**23


def _rows(data: Any) -> int:
    if isinstance(data, Mapping | tuple):
        return max(map(_rows, data.values() if isinstance(data, Mapping) else data), default=0)
    return len(data) if np.ndim(data) else 0


def _resized(data: Any, had: int, rows: int) -> Any:
    """The first rows, repeated if there are too few. A count of them, as Stan's N, follows."""
    if isinstance(data, Mapping):
        return {name: _resized(each, had, rows) for name, each in data.items()}
    if isinstance(data, tuple):
        return getattr(type(data), "_make", tuple)(_resized(each, had, rows) for each in data)
    if not np.ndim(data):
        return rows if isinstance(data, int) and data == had else data
    return getattr(data, "iloc", np.asarray(data))[np.arange(rows) % had] if len(data) == had else data


def _with_rows(target: Target, rows: int) -> Target:
    if not (had := _rows(target.data)):
        raise ValueError("the target has no data")
    resized = copy.copy(target)
    resized.data = _resized(target.data, had, rows)
    return resized


def _varied(subject: Subject, axis: str, value: int) -> Subject:
    case = subject.case
    if axis in ("chains", "threads"):
        varied = prepare_subject(replace(case, **{axis: value}), subject.target)  # type: ignore[arg-type]
    elif axis == "rows":
        varied = prepare_subject(case, _with_rows(subject.target, value))
    else:
        varied = prepare_subject(replace(case, options=case.options | {axis: value}))
    is_alike = varied.target.dim == subject.target.dim
    return replace(varied, sampler=subject.sampler, start=subject.start) if is_alike else varied


def _timed(subject: Subject, value: int, tune: int, draws: int) -> SweepPoint:
    chains, point = subject.case.chains, SweepPoint(value=value, threads=subject.prepared.threads)
    if subject.is_built_in:
        affordable = _SECONDS_A_TIMING / (chains * seconds_per_step(subject, chains))
        timed = time_steps(subject, 0, max(2, int(min(affordable, _MOST_VALUES / (chains * subject.target.dim)))))
    else:
        pilot(subject, chains)  # It tells the watch how long a healthy run may take.
        timed = time_whole_runs(subject, tune, draws, _SECONDS_OF_REPEATS)
        point.set_up_seconds = timed.set_up_seconds
    point.ns_per_step, point.ns_per_step_interval = ns_per_step(timed.timings)
    return point


def sweep_axis(subject: Subject, axis: str, values: Sequence[int], tune: int, draws: int) -> list[SweepPoint]:
    """`subject` has its settings fixed, and its run had `tune` and `draws`.

    A size that cannot run gets the reason in place of a time.
    """
    points: list[SweepPoint] = []
    for value in values:
        try:
            points.append(_timed(_varied(subject, axis, value), value, tune, draws))
        except ValueError as error:
            points.append(SweepPoint(value=value, ns_per_step=None, reason=str(error)))
    return points
