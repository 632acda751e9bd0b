"""The gate's results, on a terminal and in Markdown."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator

from rich.console import Console

from ..results import Record, label
from . import terminal
from .numbers import BLANK, duration, is_blank

_MOST_FILES = 4


def _ratio(case: Record, key: str, digits: int) -> str:
    if is_blank(case[key]):
        return BLANK
    low, high = case[f"{key}_interval"]
    return f"{case[key]:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


MEASURES: dict[str, Callable[[Record], str]] = {
    "time per step": lambda case: _ratio(case, "ratio", 3),
    "steps per ESS": lambda case: "same draws" if case["identical_draws"] else _ratio(case, "efficiency_ratio", 2),
    "compile": lambda case: _ratio(case, "compile_ratio", 2),
    "pairs": lambda case: str(len(case["timings"])),
}


def _sources(results: Record, side: str) -> str:
    files = sorted({file for case in results["cases"] for file in case.get("sources", {}).get(side, ())})
    if len(files) > _MOST_FILES:
        files = [f"{len(files)} files under {os.path.commonpath(files) or 'its root'}"]
    return f"{results[side]['description']}" + (f" ({', '.join(files)})" if files else "")


def summary(results: Record) -> str:
    counts = Counter(case["verdict"] for case in results["cases"])
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def method(results: Record) -> str:
    return f"Ratios are head over base, with their intervals; the threshold is {100 * results['threshold']:g}%."


def _whole_runs(runs: Record) -> str:
    base, head = runs["base"], runs["head"]
    said = f"its ratio is that of whole runs of {runs['chains']} × {runs['steps']:,} steps, set-up included."
    if head["set_up_seconds"] is None:
        return said
    return (
        f"{said} Set-up took {duration(base['set_up_seconds'])} and takes {duration(head['set_up_seconds'])}; a step "
        f"took {duration(1e-9 * base['ns_per_step'])} and takes {duration(1e-9 * head['ns_per_step'])}."
    )


def remarks(results: Record) -> Iterator[tuple[str, str]]:
    for case in results["cases"]:
        if case["verdict"] != "same":
            yield label(case), f"{case['verdict']}. {case['evidence']}"
        if case.get("whole_runs"):
            yield label(case), _whole_runs(case["whole_runs"])
        if case["correctness"] == "unverified":
            yield label(case), "its draws could not be verified; chainmark verify says why"
    if not any(case["timings"] or case["verdict"] not in ("new", "unsupported") for case in results["cases"]):
        yield "all cases", "nothing could be compared"


def print_gate(out: Console, results: Record) -> None:
    for side in ("base", "head"):
        out.print(terminal.text(f"{side}: {_sources(results, side)}"))
    out.print(terminal.text(f"{method(results)}\n"))
    out.print(
        terminal.table(
            results["cases"], {"case": label, "verdict": lambda case: terminal.verdict(case["verdict"]), **MEASURES}
        )
    )
    terminal.remarks(out, list(remarks(results)))
    out.print(terminal.text(f"\n{summary(results)}", "bold"))


def _literal(text: str) -> str:
    """As a code span, where nothing is markup, a link or a mention."""
    line = terminal.text(" ".join(text.split())).plain
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


def markdown(results: Record) -> str:
    lines = [f"### chainmark gate: {summary(results)}" + ("" if results["complete"] else " (interrupted)"), ""]
    lines += [f"| case | verdict | {' | '.join(MEASURES)} |", "|---|---|" + "---:|" * len(MEASURES)]
    for case in results["cases"]:
        verdict = case["verdict"] if case["verdict"] == "same" else f"**{case['verdict']}**"
        # A bar ends a cell even inside a code span, and a backslash before it would undo the escape.
        name = _literal(label(case)).replace("\\|", "\\ |").replace("|", "\\|")
        lines.append(f"| {' | '.join([name, verdict, *(cell(case) for cell in MEASURES.values())])} |")
    lines += ["", *(f"- {_literal(name)}: {_literal(remark)}" for name, remark in remarks(results)), ""]
    sides = " ".join(f"{side.capitalize()}: {_literal(_sources(results, side))}." for side in ("base", "head"))
    return "\n".join([*lines, f"{method(results)} {sides}", ""])
