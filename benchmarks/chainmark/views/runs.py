"""The tables of `run` and `verify`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.text import Text

from ..results import Record
from ..results.ranking import best_of, why_unranked
from . import answers, terminal
from .numbers import BLANK, amount, duration, figures, formatted, is_blank

_OPTIONAL = [
    *("ns_per_step", "ns_per_step_interval", "speed_up", "compile_seconds", "payback_draws", "acceptance_rate"),
    *("rank", "ess_bulk", "ess_tail", "r_hat", "ess_per_second", "ess_per_evaluation", "ess_reason", "resolution"),
    *("estimate", "truth", "agreement", "nan_proposals", "divergences", "verify_seconds", "ran_as", "unreached"),
    *("warnings", "tuned", "set_up_seconds", "verdict_from"),
]
Columns = dict[str, Callable[[Any], str | Text]]


def frame(results: Record) -> pd.DataFrame:
    """One row for each case."""
    table = pd.DataFrame(results["cases"])
    return table.reindex(columns=list(dict.fromkeys([*table.columns, *_OPTIONAL])))


def _name(row: Any) -> str:
    return f"auto ({row.ran_as})" if row.implementation == "auto" and not is_blank(row.ran_as) else row.implementation


def _time_per_step(row: Any) -> str:
    interval = None if is_blank(row.ns_per_step_interval) else 1e-9 * np.array(row.ns_per_step_interval)
    return duration(1e-9 * row.ns_per_step, interval)


def _estimate(row: Any) -> str:
    return formatted(row.estimate[0], "{:.4g}")


_SPEED: Columns = {
    "implementation": _name,
    "time per step (95%)": _time_per_step,
    "set-up": lambda row: duration(row.set_up_seconds),
    "vs scipy": lambda row: BLANK if is_blank(row.speed_up) else f"{figures(row.speed_up)}×",
    "compile": lambda row: f"{row.compile_seconds:.1f} s",
    "pays off at": lambda row: amount(row.payback_draws),
    "threads": lambda row: f"{row.threads:.0f}",
    "chains × draws": lambda row: f"{row.chains} × {row.draws:,}",
}
_WORTH: Columns = {
    "rank": lambda row: formatted(row.rank, "{:.0f}"),
    "implementation": _name,
    "verdict": lambda row: terminal.verdict(row.verdict),
    "ESS/s": lambda row: amount(row.ess_per_second),
    "bulk": lambda row: amount(row.ess_bulk),
    "tail": lambda row: amount(row.ess_tail),
    "R-hat": lambda row: formatted(row.r_hat, "{:.3f}"),
    "ESS/eval": lambda row: figures(row.ess_per_evaluation, 2),
    "accept": lambda row: formatted(row.acceptance_rate, "{:.0%}"),
    "estimate": lambda row: _estimate(row) if isinstance(row.estimate, list | np.ndarray) else BLANK,
}
_VERDICTS: Columns = {
    "implementation": _name,
    "verdict": lambda row: terminal.verdict(row.verdict),
    "resolution": lambda row: BLANK if is_blank(row.resolution) else f"{figures(row.resolution, 2)} sd",
    "took": lambda row: formatted(row.verify_seconds, "{:.1f} s"),
    "evidence": lambda row: " ".join(each for each in (row.evidence, row.agreement) if not is_blank(each)),
}


def _run_remarks(row: Any, case: Record) -> Iterator[str]:
    if row.verdict != "pass" or not is_blank(row.verdict_from):
        yield f"{row.verdict}. {row.evidence}"
    if row.verdict == "unsupported" and row.evidence.startswith("Numba"):
        yield "--implementation auto or numpy runs it interpreted."
    if answers.disagrees(case):
        yield row.agreement
    if reason := why_unranked(case):
        yield f"no rank: {reason}"
    if not is_blank(row.nan_proposals) and row.nan_proposals:
        yield f"{row.nan_proposals / (row.chains * row.draws):.2%} of proposals had a NaN density"
    yield from () if is_blank(row.warnings) else row.warnings
    yield from row.notes


def _with_sampler(columns: Columns, rows: pd.DataFrame) -> tuple[Columns, Callable[[Any], str]]:
    if rows["sampler"].nunique() == 1:
        return columns, _name
    first = {key: columns[key] for key in ("rank", "implementation") if key in columns}
    return first | {"sampler": lambda row: row.sampler} | columns, lambda row: f"{_name(row)} ({row.sampler})"


def _heading(out: Console, target: str, rows: pd.DataFrame) -> None:
    out.print()
    out.print(terminal.text(f"{target}: {', '.join(rows['sampler'].unique())}", "bold underline"))


def _truth_line(row: Any) -> str:
    what = f"The estimate is the {row.statistic} of {row.names[0]}"
    if not isinstance(row.truth, list | np.ndarray):
        return f"{what}; the truth is not known."
    return f"{what}; the truth is {row.truth[0]:.4g}."


def _print_sweeps(out: Console, cases: list[Record]) -> None:
    for axis in dict.fromkeys(axis for case in cases for axis in case.get("sweeps", ())):
        swept = {answers.name_of(case, cases): case["sweeps"][axis] for case in cases if case.get("sweeps")}
        columns: Columns = {"implementation": lambda row: row[0]}
        for index, point in enumerate(next(iter(swept.values()))):
            columns[f"{point['value']:,}"] = partial(_swept_time, index)
        out.print(terminal.text(f"\nTime per step, by {axis}"))
        out.print(terminal.table(swept.items(), columns))
        terminal.remarks(out, [(name, each["reason"]) for name in swept for each in swept[name] if "reason" in each])


def _swept_time(index: int, row: tuple[str, list[Record]]) -> str:
    nanoseconds = row[1][index]["ns_per_step"]
    return duration(nanoseconds and 1e-9 * nanoseconds)


def print_run(out: Console, results: Record) -> None:
    for target, rows in frame(results).groupby("target", sort=False):
        _heading(out, target, rows)
        columns, label = _with_sampler(_WORTH, rows)
        timed = rows[rows["ns_per_step"].notna()]
        if len(timed):
            speed = {key: each for key, each in _SPEED.items() if key != "set-up" or rows["set_up_seconds"].any()}
            out.print(terminal.table(timed.itertuples(), _with_sampler(speed, rows)[0]))
            out.print()
            out.print(terminal.table(rows.sort_values("rank", kind="stable").itertuples(), columns))
            out.print(terminal.text(f"  {_truth_line(next(timed.itertuples()))}"))
        cases = [case for case in results["cases"] if case["target"] == target]
        said = [(label(row), each) for row, case in zip(rows.itertuples(), cases) for each in _run_remarks(row, case)]
        terminal.remarks(out, said)
        _print_sweeps(out, cases)
        if best_of(cases):
            profiles = [case for case in results.get("profiles", ()) if case["target"] == target]
            out.print(terminal.text(f"\n{' '.join(answers.of_best(cases))}", "bold"))
            if hottest := answers.hottest_line(profiles):
                out.print(terminal.text("\n    ".join(hottest), "bold"))
        if disagreement := answers.of_disagreement(cases):
            out.print(terminal.text(f"\n{disagreement}", "bold red"))


def print_verify(out: Console, results: Record) -> None:
    for target, rows in frame(results).groupby("target", sort=False):
        _heading(out, target, rows)
        columns, label = _with_sampler(_VERDICTS, rows)
        out.print(terminal.table(rows.itertuples(), columns))
        terminal.remarks(out, [(label(row), note) for row in rows.itertuples() for note in row.notes])
