"""The tables and remarks of `profile`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..results.profile_records import THE_LINE_ITSELF, Line, Mode, ProfileCase, Share, WholeRun
from .blocks import Block, Column, Content, Heading, Paragraph, Remarks, Table, Tone
from .names import name_of, place_of
from .numbers import BLANK, duration, formatted

_HOTTEST, _SIDE_BY_SIDE_EACH, _LEAST_SHARE = 8, 3, 0.01
_HOT_FUNCTIONS, _LEAST_FUNCTION_SHARE, _FUNCTION_LINES, _LONGEST_SOURCE = 4, 0.02, 40, 400
_Column = Column[Line]


def _percent(measured: Share) -> str:
    return f"{measured.share:.1%}" + (f" ± {100 * measured.error:.1f}" if measured.error else "")


def _source(line: Line) -> str:
    return line.source.expandtabs(4)[:_LONGEST_SOURCE]


def _callees(line: Line) -> str:
    named = {name: share for name, share in line.callees.items() if share >= _LEAST_SHARE}
    if set(named) <= {THE_LINE_ITSELF}:
        return ""
    return "\n  in " + ", ".join(f"{name} {share:.0%}" for name, share in named.items())


_PLACE = _Column("line", place_of, Content.NAME)
_TRACED = (
    _Column("hits", lambda line: formatted(line.hits, "{:,}")),
    _Column("with callees", lambda line: duration(line.seconds)),
)


def _lines(case: ProfileCase, lines: Sequence[Line], source: _Column, caption: str = "") -> Table:
    columns = [_Column("share", _percent), *_TRACED * (case.mode is Mode.INTERPRETED), _PLACE, source]
    return Table.of(lines, columns, caption, [line.share for line in lines])


def _hot_functions(case: ProfileCase) -> Iterator[Table]:
    functions: dict[tuple[str, str], list[Line]] = defaultdict(list)
    for line in case.lines:
        functions[line.file, line.function].append(line)
    shares = {key: sum(line.share for line in lines) for key, lines in functions.items()}
    for file, function in sorted(shares, key=shares.__getitem__, reverse=True)[:_HOT_FUNCTIONS]:
        if (share := shares[file, function]) >= _LEAST_FUNCTION_SHARE:
            lines = sorted(functions[file, function][:_FUNCTION_LINES], key=lambda line: line.line)
            caption = f"{function} in {Path(file).name}: {share:.0%}".removeprefix(" in ")
            yield _lines(case, lines, _Column("source", _source, Content.CODE), caption)


def _whole_run(run: WholeRun) -> str:
    chains = "one chain" if run.chains == 1 else f"{run.chains} chains"
    whole, set_up = run.seconds, run.set_up_seconds
    step = (whole - set_up) / (run.steps * run.chains)
    # Each is a difference between two timings, which noise would swamp.
    first = f"{duration(set_up)} ({set_up / whole:.0%})" if set_up > 2 * step * run.chains else "next to nothing"
    then = f"a step {duration(step)}" if set_up < 0.8 * whole else "the steps too little to tell from it"
    return f"Each run is {run.steps:,} steps of {chains}, in {duration(whole)}. Set-up takes {first}, and {then}."


def _findings(case: ProfileCase, mode: Mode) -> Iterator[Block]:
    how = "taken" if mode is Mode.COMPILED else "and lines traced"
    slowdown = formatted(case.slowdown, "{:.2f}×")
    yield Paragraph(f"{mode.capitalize()}: {case.samples:,} samples, {how} at {slowdown} the usual time.")
    if case.whole_run:
        yield Paragraph(_whole_run(case.whole_run))
    if case.split:
        yield Paragraph(" · ".join(f"{name} {_percent(each)}" for name, each in case.split.items() if each.share))
    if hottest := [line for line in case.lines[:_HOTTEST] if line.share >= _LEAST_SHARE] or case.lines[:1]:
        yield _lines(
            case, hottest, _Column("source", lambda line: _source(line).strip() + _callees(line), Content.CODE)
        )
    else:
        yield Paragraph("No sample fell on a line.")
    for cause in case.causes:
        yield Paragraph(f"{_percent(cause)} goes to {cause.cause}. {cause.advice}", Tone.ADVICE)


def _side_by_side(cases: Sequence[ProfileCase]) -> Table:
    hottest = {(line.file, line.line): line for case in cases for line in case.lines[:_SIDE_BY_SIDE_EACH]}

    def shares_in(case: ProfileCase) -> _Column:
        shares = {(line.file, line.line): f"{line.share:.0%}" for line in case.lines}
        return _Column(name_of(case, cases), lambda line: shares.get((line.file, line.line), BLANK))

    rows = [hottest[place] for place in sorted(hottest, reverse=True, key=lambda place: (place[0], -place[1]))]
    source = _Column("source", lambda line: _source(line).strip(), Content.CODE)
    return Table.of(rows, [*map(shares_in, cases), _PLACE, source])


def details(cases: Sequence[ProfileCase], *, is_brief: bool = False) -> Iterator[Block]:
    """With `is_brief`, a compiled profile among several goes without its listing of each hot function."""
    for case in cases:
        yield Heading(f"{case.target} / {case.sampler} / {name_of(case)}")
        if case.mode is None:
            yield Paragraph(f"{case.verdict}. {case.evidence}")
        else:
            yield from _findings(case, case.mode)
        if not is_brief or case.mode is Mode.INTERPRETED or len(cases) == 1:
            yield from _hot_functions(case)
        yield Remarks.of(("note", note) for note in case.notes)
    if len(profiled := [case for case in cases if case.mode]) > 1:
        yield Heading("Side by side")
        yield _side_by_side(profiled)
