"""Profiles on a terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console

from ..results import Record
from . import terminal
from .numbers import BLANK, duration

_HOTTEST, _SIDE_BY_SIDE_EACH, _LEAST_SHARE, _ANNOTATED = 8, 3, 0.01, 3


def _percent(measured: Record) -> str:
    return f"{measured['share']:.1%}" + (f" ± {100 * measured['error']:.1f}" if measured.get("error") else "")


def _place(line: Record) -> str:
    return f"{Path(line['file']).name}:{line['line']}"


def _name(case: Record, cases: Sequence[Record]) -> str:
    name = (
        f"auto ({case['ran_as']})" if case["implementation"] == "auto" and "ran_as" in case else case["implementation"]
    )
    return name if len({each["sampler"] for each in cases}) == 1 else f"{name} ({case['sampler']})"


def _callees(line: Record) -> str:
    named = {name: share for name, share in line["callees"].items() if share >= _LEAST_SHARE}
    if set(named) <= {"the line itself"}:
        return ""
    return "\n  in " + ", ".join(f"{name} {share:.0%}" for name, share in named.items())


def _columns(case: Record, source: Callable[[Record], str]) -> dict[str, Callable[[Record], str]]:
    columns: dict[str, Callable[[Record], str]] = {"share": _percent}
    if case["mode"] == "interpreted":
        columns |= {"hits": lambda line: f"{line['hits']:,}", "with callees": lambda line: duration(line["seconds"])}
    return columns | {"line": _place, "source": source}


def _hot_functions(case: Record) -> Iterator[tuple[str, list[Record]]]:
    functions: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for line in case["lines"]:
        functions[line["file"], line["function"]].append(line)
    ranked = sorted(functions.items(), key=lambda item: -sum(line["share"] for line in item[1]))
    for (file, function), lines in ranked[:_ANNOTATED]:
        share = sum(line["share"] for line in lines)
        if share >= 5 * _LEAST_SHARE:
            yield (
                f"{function} in {Path(file).name}: {share:.0%}".removeprefix(" in "),
                sorted(lines, key=lambda line: line["line"]),
            )


def _whole_run(run: Record) -> str:
    chains = "one chain" if run["chains"] == 1 else f"{run['chains']} chains"
    whole, set_up = run["seconds"], run["set_up_seconds"]
    step = (whole - set_up) / (run["steps"] * run["chains"])
    # Each is a difference between two timings, which noise would swamp.
    first = f"{duration(set_up)} ({set_up / whole:.0%})" if set_up > 2 * step * run["chains"] else "next to nothing"
    then = f"a step {duration(step)}" if set_up < 0.8 * whole else "the steps too little to tell from it"
    return f"Each run is {run['steps']:,} steps of {chains}, in {duration(whole)}. Set-up takes {first}, and {then}."


def _print_case(out: Console, case: Record, *, annotate: bool) -> None:
    how = "taken" if case["mode"] == "compiled" else "and lines traced"
    out.print(
        f"{case['mode'].capitalize()}: {case['samples']:,} samples, {how} at {case['slowdown']:.2f}× the usual time."
    )
    if "whole_run" in case:
        out.print(_whole_run(case["whole_run"]))
    out.print(" · ".join(f"{name} {_percent(each)}" for name, each in case["split"].items() if each["share"]) + "\n")
    hottest = [line for line in case["lines"][:_HOTTEST] if line["share"] >= _LEAST_SHARE] or case["lines"][:1]
    out.print(
        terminal.table(hottest, _columns(case, lambda line: line["source"].strip() + _callees(line)))
        if hottest
        else "No sample fell on a line."
    )
    for cause in case["causes"]:
        out.print(terminal.text(f"\n{_percent(cause)} goes to {cause['cause']}. {cause['advice']}", "yellow"))
    for heading, lines in _hot_functions(case) if annotate else ():
        out.print(terminal.text(f"\n{heading}", "bold"))
        out.print(terminal.table(lines, _columns(case, lambda line: line["source"])))


def _print_side_by_side(out: Console, cases: Sequence[Record]) -> None:
    hottest = {(line["file"], line["line"]): line for case in cases for line in case["lines"][:_SIDE_BY_SIDE_EACH]}

    def share_in(case: Record) -> Callable[[Record], str]:
        shares = {(line["file"], line["line"]): f"{line['share']:.0%}" for line in case["lines"]}
        return lambda line: shares.get((line["file"], line["line"]), BLANK)

    columns = {_name(case, cases): share_in(case) for case in cases}
    out.print(terminal.text("\nSide by side", "bold underline"))
    rows = [hottest[place] for place in sorted(hottest, reverse=True, key=lambda place: (place[0], -place[1]))]
    out.print(terminal.table(rows, columns | {"line": _place, "source": lambda line: line["source"].strip()}))


def print_profiles(out: Console, results: Record) -> None:
    cases = results["cases"]
    for case in cases:
        out.print(terminal.text(f"\n{case['target']} / {case['sampler']} / {_name(case, [case])}", "bold underline"))
        if case["mode"] is None:
            out.print(terminal.text(f"{case['verdict']}. {case['evidence']}"))
        else:
            _print_case(out, case, annotate=case["mode"] == "interpreted" or len(cases) == 1)
        terminal.remarks(out, [("note", note) for note in case["notes"]])
    if len(profiled := [case for case in cases if case["mode"]]) > 1:
        _print_side_by_side(out, profiled)
