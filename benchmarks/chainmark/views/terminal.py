"""Blocks on a terminal. Users' text is printed as text, never as markup or control codes."""

from __future__ import annotations

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..results.verdict import Verdict
from . import blocks
from .blocks import Block, Content, Heading, Paragraph, Remarks, Tone

_TONES = {Tone.PLAIN: "", Tone.ANSWER: "bold", Tone.ADVICE: "yellow", Tone.ALARM: "bold red"}
_IN_ASCII = {"–": "-", "−": "-", "─": "-", "×": "x", "µ": "u", "±": "+-", "·": "|", "²": "^2", "…": "..."}
_SPELT_OUT = "chainmark"


def _spell_out(error: Any) -> tuple[str, int]:
    return "".join(_IN_ASCII.get(each, ascii(each)[1:-1]) for each in error.object[error.start : error.end]), error.end


codecs.register_error(_SPELT_OUT, _spell_out)


def spell_out_what_cannot_be_encoded() -> None:
    """For the rest of the process. On an ASCII or Latin-1 terminal, `µs` may then be `us`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELT_OUT)


def printable(value: str) -> str:
    """Likewise, for one string that is bound for standard output."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return value.encode(encoding, _SPELT_OUT).decode(encoding)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, before the files are written."""
        raise


def console(*, stderr: bool = False, file: Any = None) -> Console:
    # A stream that was closed before Python started is None.
    file = file or (sys.stderr if stderr else sys.stdout) or io.StringIO()
    plain = {"markup": False, "emoji": False, "highlight": False, "force_jupyter": False}
    return _Console(file=file, width=None if file.isatty() else 120, **plain)  # type: ignore[arg-type]


def without_controls(value: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", value)


def text(value: str, style: str = "") -> Text:
    return Text(without_controls(value), style)


def _cell(value: str, content: Content) -> Text:
    if content is not Content.VERDICT:
        return text(value)
    verdict = Verdict(value)
    is_open = verdict in (Verdict.UNVERIFIED, Verdict.INCONCLUSIVE)
    return text(value, "green" if verdict.is_good else "bold red" if verdict.is_bad else "yellow" if is_open else "dim")


def _table(block: blocks.Table) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, content in zip(block.headings, block.contents):
        table.add_column(text(heading), justify="right" if content is Content.NUMBER else "left", overflow="fold")
    for row in block.rows:
        table.add_row(*map(_cell, row, block.contents))
    return table


def print_blocks(out: Console, shown: Iterable[Block]) -> None:
    last: Block | None = None
    for block in shown:
        is_attached = isinstance(block, Remarks) or (isinstance(block, Paragraph) and block.tone is Tone.PLAIN)
        if not (is_attached or isinstance(last, Heading)):
            out.print()
        if isinstance(block, Heading):
            out.print(text(block.text, "bold underline"))
        elif isinstance(block, Paragraph):
            out.print(text(block.text + (f"\n    {block.code}" if block.code else ""), _TONES[block.tone]))
        elif isinstance(block, Remarks):
            for names, remark in block.items:
                out.print(Padding(Text.assemble(text(f"{names}: ", "bold"), text(remark)), (0, 0, 0, 2), expand=False))
        else:
            if block.caption:
                out.print(text(block.caption, "bold"))
            out.print(_table(block))
        last = block


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A line on standard error, on terminals only. It is drawn when told, so never during a timing."""
    from rich.live import Live

    errors = console(stderr=True)
    if not errors.is_terminal:
        yield lambda _: None
        return
    with Live(console=errors, auto_refresh=False, transient=True) as live:
        yield lambda message: live.update(text(message, "dim"), refresh=True)
