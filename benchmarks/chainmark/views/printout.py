"""What each command prints of its results."""

from __future__ import annotations

from collections.abc import Iterator
from io import StringIO

from rich.console import Console

from ..results.file_records import AnyResults, GateResults, ProfileResults
from . import gates, profiles, runs, terminal
from .answers import answer
from .blocks import Block, Heading
from .names import samplers_of


def _blocks(results: AnyResults) -> Iterator[Block]:
    if isinstance(results, GateResults):
        yield from (*gates.details(results), gates.answer(results))
    elif isinstance(results, ProfileResults):
        yield from profiles.details(results.cases, is_brief=True)
        yield from answer([], results.cases)
    else:
        for target, cases in results.by_target().items():
            yield Heading(f"{target}: {samplers_of(cases)}")
            yield from runs.details(cases)
            yield from answer(cases, [each for each in results.profiles if each.target == target])


def print_results(out: Console, results: AnyResults) -> None:
    if results.cases:
        terminal.print_blocks(out, _blocks(results))


def printed(results: AnyResults) -> str:
    print_results(terminal.console(file=(text := StringIO())), results)
    return terminal.printable(text.getvalue())
